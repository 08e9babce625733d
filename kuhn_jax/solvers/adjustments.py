"""Second-order corrections to simultaneous gradient play, for games that need not be zero-sum.

Each gives the direction to step in. The papers' gradients are unconstrained. Here the `field` is
the step that projection leaves, over its length. That is the gradient inside the simplex, and is 0
at an equilibrium on its edge, so that the corrections vanish there too.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from kuhn_jax.core.evaluation import counterfactual_values, expected_value
from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import Policy
from kuhn_jax.solvers.building_blocks import nearest_policy


def _field(game: Game, values: Callable[[Policy], Policy], step: Array) -> Callable:
    def field(policy: Policy) -> Policy:
        moved = nearest_policy(game, [own + step * q for own, q in zip(policy, values(policy))])
        return jax.tree.map(lambda new, old: (new - old) / step, moved, policy)

    return field


def consensus(game: Game, policy: Policy, step: Array, weight: Array) -> Policy:
    """Consensus optimization (Mescheder et al., 2017): also descend on ½‖field‖²."""
    field, pull_back = jax.vjp(_field(game, lambda x: counterfactual_values(game, x), step), policy)
    return jax.tree.map(lambda g, back: g - weight * back, field, pull_back(field)[0])


def sga(game: Game, policy: Policy, step: Array, weight: Array) -> Policy:
    """Symplectic gradient adjustment (Balduzzi et al., 2018): undo the Jacobian's rotation."""
    field, push = jax.linearize(
        _field(game, lambda x: counterfactual_values(game, x), step), policy
    )
    (back,) = jax.linear_transpose(push, policy)(field)
    return jax.tree.map(lambda g, a, b: g - weight * (a - b) / 2, field, back, push(field))


def lola(game: Game, policy: Policy, step: Array, weight: Array) -> Policy:
    """Learning with opponent-learning awareness (Foerster et al., 2018): also ascend what the
    others' next step will earn oneself.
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


ADJUSTMENTS = {method.__name__: method for method in (lola, sga, consensus)}
