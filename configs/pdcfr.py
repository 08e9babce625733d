"""A user's solver, for paper.yaml: predictive discounted CFR+ (Xu et al., arXiv 2404.13891)."""

from typing import Any, NamedTuple

import jax.numpy as jnp

import kuhn_jax as kj


class State(NamedTuple):
    """Each list has one array for each player, with a number for each action of each infoset."""

    iteration: Any
    regrets: list[Any]
    policy: list[Any]
    plan_sums: list[Any]


class PDCFR(NamedTuple):
    """Regrets are discounted and floored at 0, and play expects the last regret to repeat."""

    alpha: float
    gamma: float

    def init(self, game: kj.Game, key: Any, horizon: int) -> State:
        policy = list(kj.solvers.first_policy(game, key, "random"))
        zeros = [jnp.zeros_like(own) for own in policy]
        return State(jnp.zeros(()), zeros, policy, zeros)

    def step(self, game: kj.Game, state: State) -> State:
        t = state.iteration + 1
        plans = kj.realization_plan(game, state.policy)
        kept = ((t - 1) / t) ** self.gamma
        plan_sums = [past * kept + plan for past, plan in zip(state.plan_sums, plans)]

        # The players take turns, so the second one meets the first one's new policy.
        regrets, policy = list(state.regrets), list(state.policy)
        for player in range(game.players):
            latest = kj.regrets(game, policy)[player]
            regrets[player] = jnp.maximum(regrets[player] + latest, 0) / (1 + t**-self.alpha)
            forecast = list(regrets)
            forecast[player] = regrets[player] + latest
            policy[player] = kj.regret_matching(game, forecast)[player]
        return State(t, regrets, policy, plan_sums)

    def policy(self, game: kj.Game, state: State) -> Any:
        return kj.policy_from_plan(game, state.plan_sums)

    def last_policy(self, game: kj.Game, state: State) -> Any:
        return state.policy


def pdcfr(alpha: float = 2.3, gamma: float = 5.0) -> PDCFR:
    return PDCFR(alpha, gamma)
