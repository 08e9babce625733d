"""Warm starts for regret minimizers, after Brown and Sandholm (2016).

A policy alone is forgotten in one step. So, as in their paper, it stands for many iterations, the
more the better it is, and the regrets are set too. Theirs come from substitute values. Ours are in
proportion to the policy, so that play goes on from it, and an equilibrium is a fixed point.

The size of an infoset's regrets is the inverse of its step. The constants were tuned on Leduc.
"""

import jax.numpy as jnp
from jax import Array

from kuhn_jax.core.game import Game
from kuhn_jax.core.indexing import largest, total
from kuhn_jax.core.policy import Policy, at_each_infoset, uniform_policy
from kuhn_jax.solvers.building_blocks import realization_plan, regrets

ITERATIONS_AHEAD = 0.25  # for each unit of `head_start`
_SIZE, _MISTAKES = 1.8, 0.1
_FLOOR = 1e-9  # of the payoff range


def warm_regrets(game: Game, policy: Policy, ahead: Array) -> Policy:
    """They grow as the root of the head start. They are smaller where the player seldom arrives,
    since a policy is least settled there. Both are measured with everyone erring now and then.
    """
    noisy = [p + _MISTAKES * (even - p) for p, even in zip(policy, uniform_policy(game))]
    widths = at_each_infoset(_widest, regrets(game, noisy))
    reaches = at_each_infoset(_summed, realization_plan(game, noisy))
    found = []
    for own, width, reach in zip(policy, widths, reaches):
        width = width / game.payoff_range + _FLOOR
        usual = width.sum() / max(len(width), 1)
        scale = game.payoff_range * usual * jnp.sqrt(jnp.sqrt(width / usual))
        found.append(_SIZE * jnp.sqrt(ahead) * scale * (reach + _FLOOR) * own)
    return Policy(found, game.shape)


def _widest(gaps: Array) -> Array:
    return jnp.broadcast_to(largest(abs(gaps)), gaps.shape)


def _summed(plan: Array) -> Array:
    return jnp.broadcast_to(total(plan), plan.shape)
