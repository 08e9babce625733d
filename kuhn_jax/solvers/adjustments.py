"""Second-order corrections to simultaneous gradient play, for games that need not be zero-sum.

Each gives the direction to step in. The papers' gradients are unconstrained. Here the `field` is
the step that projection leaves, over its length. That is the gradient inside the simplex, and is 0
at an equilibrium on its edge, so that the corrections vanish there too.
"""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from kuhn_jax.core.evaluation import counterfactual_values, expected_value
from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import Policy
from kuhn_jax.solvers.building_blocks import nearest_policy


def _field(game: Game, values: Callable[[Policy], Policy], step: Array) -> Callable:
    """The function from a policy to its projected step along `values`, over the step's length."""

    def field(policy: Policy) -> Policy:
        moved = nearest_policy(game, [own + step * q for own, q in zip(policy, values(policy))])
        return jax.tree.map(lambda new, old: (new - old) / step, moved, policy)

    return field


def consensus(game: Game, policy: Policy, step: Array, weight: Array) -> Policy:
    """Consensus optimization (Mescheder et al., 2017): also descend on ½‖field‖².

    With J for the field's Jacobian, the direction is field − weight × Jᵀ field.
    """
    field_at = _field(game, functools.partial(counterfactual_values, game), step)
    field, times_transpose = jax.vjp(field_at, policy)
    (norm_gradient,) = times_transpose(field)
    return jax.tree.map(lambda plain, slope: plain - weight * slope, field, norm_gradient)


def sga(game: Game, policy: Policy, step: Array, weight: Array) -> Policy:
    """Symplectic gradient adjustment (Balduzzi et al., 2018): undo the Jacobian's rotation.

    With J for the field's Jacobian, the direction is field − weight × (Jᵀ − J) field / 2.
    """
    field_at = _field(game, functools.partial(counterfactual_values, game), step)
    field, times_jacobian = jax.linearize(field_at, policy)
    (backward,) = jax.linear_transpose(times_jacobian, policy)(field)
    forward = times_jacobian(field)

    def adjusted(plain: Array, backward: Array, forward: Array) -> Array:
        return plain - weight * (backward - forward) / 2

    return jax.tree.map(adjusted, field, backward, forward)


def lola(game: Game, policy: Policy, step: Array, weight: Array) -> Policy:
    """Learning with opponent-learning awareness (Foerster et al., 2018).

    Each player also moves so that the others' next step earns that player more.
    """

    def gradient(player: int, policy: Policy) -> Policy:
        return jax.grad(lambda x: expected_value(game, x)[player])(policy)

    def own_gradients(policy: Policy) -> Policy:
        return Policy((gradient(p, policy)[p] for p in range(game.players)), game.shape)

    _, pull_back = jax.vjp(_field(game, own_gradients, step), policy)
    directions = []
    for player in range(game.players):
        slopes = gradient(player, policy)
        others = (jnp.zeros_like(x) if p == player else x for p, x in enumerate(slopes))
        (shaping,) = pull_back(Policy(others, game.shape))
        directions.append(slopes[player] + weight * shaping[player])
    return Policy(directions, game.shape)


ADJUSTMENTS = {"lola": lola, "sga": sga, "consensus": consensus}
