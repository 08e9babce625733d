"""A user's solver, for paper.yaml: predictive discounted CFR+ (Xu et al., arXiv 2404.13891)."""

from typing import Any, NamedTuple

import jax.numpy as jnp

import kuhn_jax as kj


class PDCFR(NamedTuple):
    """Regrets are discounted and floored at 0, and play expects the last regret to repeat."""

    alpha: float
    gamma: float

    def init(self, game: kj.Game, key: Any, horizon: int) -> Any:
        policy = list(kj.solvers.first_policy(game, key, "random"))
        zeros = [0 * own for own in policy]
        return jnp.zeros(()), zeros, policy, zeros

    def step(self, game: kj.Game, state: Any) -> Any:
        t, regrets, policy = state[0] + 1, list(state[1]), list(state[2])
        pairs = zip(state[3], kj.realization_plan(game, policy))
        plans = [past * ((t - 1) / t) ** self.gamma + plan for past, plan in pairs]
        for p in range(game.players):
            instant = kj.regrets(game, policy)[p]
            regrets[p] = jnp.maximum(regrets[p] + instant, 0) / (1 + t**-self.alpha)
            policy[p] = kj.regret_matching(
                game, [*regrets[:p], regrets[p] + instant, *regrets[p + 1 :]]
            )[p]
        return t, regrets, policy, plans

    def policy(self, game: kj.Game, state: Any) -> Any:
        return kj.policy_from_plan(game, state[3])

    def last_policy(self, game: kj.Game, state: Any) -> Any:
        return state[2]


def pdcfr(alpha: float = 2.3, gamma: float = 5.0) -> PDCFR:
    return PDCFR(alpha, gamma)
