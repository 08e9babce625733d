"""CFR+ as a user would write it, from the building blocks, as a rule, and in plain JAX."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

import kuhn_jax as kj


class CFRPlus(NamedTuple):
    """A whole solver. Its state is the iteration, the regrets and the sums of the plans."""

    def init(self, game: kj.Game, key: Any, horizon: int) -> Any:
        zeros = [0 * x for x in kj.uniform_policy(game)]
        return jnp.zeros(()), zeros, zeros

    def step(self, game: kj.Game, state: Any) -> Any:
        t, regrets, plans = state
        t = t + 1
        regrets = list(regrets)
        plans = list(plans)
        for p in range(len(regrets)):
            policy = kj.regret_matching(game, regrets)
            plans[p] = plans[p] + t * kj.realization_plan(game, policy)[p]
            regrets[p] = jnp.maximum(regrets[p] + kj.regrets(game, policy)[p], 0)
        return t, regrets, plans

    def policy(self, game: kj.Game, state: Any) -> kj.Policy:
        _, _, plans = state
        return kj.policy_from_plan(game, plans)


class FlooredRegrets(NamedTuple):
    """CFR+ as a rule for one infoset."""

    def init(self, actions: int) -> jax.Array:
        return jnp.zeros(actions)

    def update(self, state: jax.Array, regrets: jax.Array, t: jax.Array) -> jax.Array:
        return jnp.maximum(state + regrets, 0)

    def weights(self, state: jax.Array) -> jax.Array:
        return state


@jax.jit
def solve_matrix(payoffs: jax.Array, iterations: int) -> list[jax.Array]:
    """Both players' average strategies in a zero-sum matrix game."""

    def step(t: jax.Array, state: Any) -> Any:
        regrets, strategies, sums = map(list, state)
        for player in (0, 1):
            if player == 0:
                values = jnp.matmul(payoffs, strategies[1], precision="highest")
            else:
                values = -jnp.matmul(strategies[0], payoffs, precision="highest")
            sums[player] += t * strategies[player]
            gains = values - (values * strategies[player]).sum()
            regrets[player] = jnp.maximum(regrets[player] + gains, 0)
            strategies[player] = regrets[player] / regrets[player].sum()
        return regrets, strategies, sums

    zeros = [jnp.zeros(count) for count in payoffs.shape]
    uniform = [own + 1 / len(own) for own in zeros]
    _, _, sums = jax.lax.fori_loop(1, iterations + 1, step, (zeros, uniform, zeros))
    return [own / own.sum() for own in sums]
