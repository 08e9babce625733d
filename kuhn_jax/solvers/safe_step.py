"""A default step for first-order methods, from how strongly a game's values react to play."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.flatten_util import ravel_pytree

from kuhn_jax.core.evaluation import counterfactual_values
from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import at_each_infoset, uniform_policy

_STEP_SHARE = 0.4  # Optimistic steps diverge on a matrix game above a share of 0.58.
_POWER_STEPS = 20


def safe_step(game: Game) -> Array:
    """A share of 1/L, where L is the norm of the values' Jacobian at uniform play.

    No fixed rate serves all games: chance scales poker's values down, so a rate that suits it
    makes matching pennies diverge.
    """
    even = uniform_policy(game)
    point, unravel = ravel_pytree(even)

    def field(vector: Array) -> Array:
        policy = jax.tree.map(jnp.add, even, at_each_infoset(_centred, unravel(vector)))
        values = at_each_infoset(_centred, counterfactual_values(game, policy))
        return ravel_pytree(values)[0] / game.payoff_range

    _, jacobian = jax.linearize(field, jnp.zeros_like(point))
    transposed = jax.linear_transpose(jacobian, point)

    def power_step(_: int, vector: Array) -> Array:
        return transposed(jacobian(vector / _length(vector)))[0]

    # Power iteration on JᵀJ, from a vector with no pattern, gives one of length L².
    irregular = jnp.sin(jnp.arange(len(point), dtype=float) ** 2 + 1)
    vector = jax.lax.fori_loop(0, _POWER_STEPS, power_step, irregular)
    return _STEP_SHARE / (game.payoff_range * jnp.sqrt(_length(vector)))


def _length(vector: Array) -> Array:
    """At least 1e-12. The floor is under the root, whose slope at 0 would be infinite."""
    return jnp.sqrt(jnp.maximum(jnp.sum(vector * vector), 1e-24))


def _centred(values: Array) -> Array:
    return values - values.mean(0, keepdims=True)
