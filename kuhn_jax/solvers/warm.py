"""Warm starts for regret minimizers, after Brown and Sandholm (2016).

A policy alone is forgotten in one step. So, as in their paper, it stands for many iterations, the
more the better it is, and the regrets are set too. Theirs come from substitute values. Ours are in
proportion to the policy, so that play goes on from it, and an equilibrium is a fixed point.

A policy's *head start* says how many times nearer an equilibrium it is than uniform play. The
larger an infoset's regrets are, the less one iteration moves its policy. Iteration t weighs tᵞ in
the average, where γ is `gamma`. The constants were tuned on Leduc.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from kuhn_jax.core.game import Game
from kuhn_jax.core.indexing import largest, total
from kuhn_jax.core.policy import Policy, at_each_infoset, uniform_policy
from kuhn_jax.solvers import rules
from kuhn_jax.solvers.building_blocks import realization_plan, regrets
from kuhn_jax.solvers.schedules import value_at
from kuhn_jax.solvers.start import head_start

_ITERATIONS_AHEAD = 0.25  # Each unit of `head_start` stands for this many iterations.
_LATER_IF_FADING = 8
_AHEAD_IF_FADING = 100
_REGRET_SIZE = 1.8
_MISTAKES = 0.1  # This share of play is made uniform, so that every infoset is reached.
_FLOOR = 1e-9  # No infoset's regrets or reach count as less, so that none starts from 0.


class WarmStart(NamedTuple):
    """Where a run would stand after some `iterations`, of which the last weighs 1 in `plans`."""

    plans: Policy
    regrets: Policy
    iterations: Array


def start(game: Game, policy: Policy, rule: rules.Rule, gamma: Any) -> WarmStart:
    """For a method that walks the whole tree."""
    ahead = head_start(game, policy)
    iterations = _ITERATIONS_AHEAD * (ahead - 1)
    # Regrets that fade would not last, so they start later and larger.
    fades = _fades(rule, iterations + 1)
    iterations *= jnp.where(fades, _LATER_IF_FADING, 1)
    ahead *= jnp.where(fades, _AHEAD_IF_FADING, 1)
    if isinstance(rule, rules.PCFRPlus | rules.PDCFRPlus):
        ahead *= 5  # A predictive step moves twice as far, so it needs larger starting regrets.
    plans = _summed_plans(game, policy, iterations, gamma)
    return WarmStart(plans, _regrets(game, policy, ahead), iterations)


def sampled_start(game: Game, policy: Policy, gamma: Any) -> WarmStart:
    """For a method that samples, whose error falls only as the root of the iterations."""
    ahead = head_start(game, policy) ** 2
    plans = _summed_plans(game, policy, ahead - 1, gamma)
    return WarmStart(plans, _regrets(game, policy, ahead), ahead - 1)


def _fades(rule: rules.Rule, t: Array) -> Any:
    """Whether the share that early regrets have in the sum falls to nothing."""
    if isinstance(rule, rules.DCFR | rules.DCFRPlus | rules.PDCFRPlus):
        return value_at(rule.alpha, t) <= 1
    return isinstance(rule, rules.LinearCFR)


def summed_weight(iterations: Array, gamma: Any) -> Array:
    """What so many iterations weigh together in the average, where the last weighs 1."""
    return iterations / (value_at(gamma, iterations + 1) + 1)


def _summed_plans(game: Game, policy: Policy, iterations: Array, gamma: Any) -> Policy:
    weight = summed_weight(iterations, gamma)
    return jax.tree.map(lambda plan: weight * plan, realization_plan(game, policy))


def _regrets(game: Game, policy: Policy, ahead: Array) -> Policy:
    """Starting regrets, in proportion to the policy within each infoset.

    They grow as the square root of the head start, and slowly with what is at stake at the infoset.
    They are smaller where the player seldom arrives, since a policy is least settled there. Stakes
    and reach are both measured with everyone erring now and then.
    """
    noisy = [p + _MISTAKES * (even - p) for p, even in zip(policy, uniform_policy(game))]
    stakes = at_each_infoset(_widest, regrets(game, noisy))
    reaches = at_each_infoset(_summed, realization_plan(game, noisy))
    found = []
    for own, stake, reach in zip(policy, stakes, reaches):
        stake = stake / game.payoff_range + _FLOOR
        mean_stake = stake.sum() / max(len(stake), 1)
        scale = game.payoff_range * mean_stake * jnp.sqrt(jnp.sqrt(stake / mean_stake))
        found.append(_REGRET_SIZE * jnp.sqrt(ahead) * scale * (reach + _FLOOR) * own)
    return Policy(found, game.shape)


def _widest(gaps: Array) -> Array:
    """The infoset's largest regret in size, in each of its rows."""
    return jnp.broadcast_to(largest(abs(gaps)), gaps.shape)


def _summed(plan: Array) -> Array:
    """The infoset's reach, in each of its rows."""
    return jnp.broadcast_to(total(plan), plan.shape)
