"""CFR+ as a user would write it, from the public building blocks alone."""

from typing import Any, NamedTuple

import jax.numpy as jnp

import kuhn_jax as kj


class CFRPlus(NamedTuple):
    def init(self, game: kj.Game, key: Any, horizon: int) -> Any:
        zeros = [0 * x for x in kj.uniform_policy(game)]
        return jnp.zeros(()), zeros, zeros

    def step(self, game: kj.Game, state: Any) -> Any:
        t, regrets, plans = state[0] + 1, list(state[1]), list(state[2])
        for p in range(len(regrets)):
            policy = kj.regret_matching(game, regrets)
            plans[p] = plans[p] + t * kj.realization_plan(game, policy)[p]
            regrets[p] = jnp.maximum(regrets[p] + kj.regrets(game, policy)[p], 0)
        return t, regrets, plans

    def policy(self, game: kj.Game, state: Any) -> kj.Policy:
        return kj.policy_from_plan(game, state[2])
