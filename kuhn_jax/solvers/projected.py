"""Projected ascent on counterfactual values: against each other, or against best responses."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from kuhn_jax.core import checks
from kuhn_jax.core.evaluation import counterfactual_values, nash_conv
from kuhn_jax.core.game import Game
from kuhn_jax.core.operators import STATIC
from kuhn_jax.core.policy import Policy
from kuhn_jax.solvers.adjustments import ADJUSTMENTS
from kuhn_jax.solvers.building_blocks import best_responses, nearest_policy
from kuhn_jax.solvers.safe_step import safe_step
from kuhn_jax.solvers.schedules import Schedule, number_or_schedule, value_at
from kuhn_jax.solvers.start import HasStart, Init


def _ascend(game: Game, policy: Policy, values: Sequence[Array], step: Array) -> Policy:
    return nearest_policy(game, [own + step * q for own, q in zip(policy, values)])


class PlayState(NamedTuple):
    iteration: Array
    policy: Policy
    last_values: Policy
    safe_step: Array


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class GradientPlay(HasStart):
    learning_rate: Array | Schedule | None
    method: str = dataclasses.field(metadata=STATIC)
    adjustment: Array | Schedule | None = None

    @property
    def caveat(self) -> str:
        if self.method == "simultaneous":
            return "Simultaneous gradient play has no guarantee of convergence: it usually cycles."
        if self.method == "lola":
            return (
                "LOLA's fixed points need not be equilibria; NashConv says how close this one is."
            )
        return ""

    def init(self, game: Game, key: Array, horizon: int) -> PlayState:
        policy = self.first_policy(game, key)
        step = safe_step(game) if self.learning_rate is None else jnp.zeros(())
        return PlayState(jnp.int32(0), policy, jax.tree.map(jnp.zeros_like, policy), step)

    def step(self, game: Game, state: PlayState) -> PlayState:
        t = (state.iteration + 1).astype(float)
        step = state.safe_step
        if self.learning_rate is not None:
            step = value_at(self.learning_rate, t) / game.payoff_range
        probe = state.policy  # This is where the values are taken.
        if self.method == "optimistic":
            probe = _ascend(game, probe, state.last_values, step)
        elif self.method == "extragradient":
            probe = _ascend(game, probe, counterfactual_values(game, probe), step)
        if self.adjustment is None:
            values = counterfactual_values(game, probe)
        else:
            weight = step * value_at(self.adjustment, t)
            values = ADJUSTMENTS[self.method](game, probe, step, weight)
        policy = _ascend(game, state.policy, values, step)
        return PlayState(state.iteration + 1, policy, values, state.safe_step)

    def policy(self, game: Game, state: PlayState) -> Policy:
        return state.policy


def gradient_play(
    method: str = "optimistic",
    learning_rate: ArrayLike | Schedule | None = None,
    *,
    init: Init = "uniform",
    adjustment: ArrayLike | Schedule = 1.0,
) -> GradientPlay:
    """All players take a projected step along their own counterfactual values at once.

    Args:
        method: where the values are taken. "simultaneous": at the current policy, which cycles.
            "extragradient": one step ahead. "optimistic": one step ahead by the last values.
            Or a second-order correction, for general-sum games: "lola" shapes the others' next
            step, "sga" undoes rotation, and "consensus" also descends on the gradients' norm.
        learning_rate: the step, for payoffs divided by their range; or a schedule. By default it
            is set from how strongly the values react to the policy.
        init: the first policy: "uniform", "random", or a policy.
        adjustment: the weight of a correction, in steps; or a schedule.

    Returns:
        A solver, batched over the rate and a correction's `adjustment`. Its policy is the last
        iterate.
    """
    plain = ("simultaneous", "optimistic", "extragradient")
    method = checks.one_of("method", method, (*plain, *ADJUSTMENTS))
    weight = number_or_schedule("adjustment", adjustment, at_least=0)
    rate = None
    if learning_rate is not None:
        rate = number_or_schedule("learning_rate", learning_rate, above=0)
    return GradientPlay(init, rate, method, None if method in plain else weight)


class ExploitabilityDescentState(NamedTuple):
    iteration: Array
    policy: Policy
    best_policy: Policy
    best_nash_conv: Array


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class ExploitabilityDescent(HasStart):
    learning_rate: Array | Schedule

    def init(self, game: Game, key: Array, horizon: int) -> ExploitabilityDescentState:
        policy = self.first_policy(game, key)
        return ExploitabilityDescentState(jnp.int32(0), policy, policy, jnp.array(jnp.inf, float))

    def step(self, game: Game, state: ExploitabilityDescentState) -> ExploitabilityDescentState:
        t = state.iteration + 1
        responses = best_responses(game, state.policy)
        values = []
        for player in range(game.players):
            against_responses = list(responses)
            against_responses[player] = state.policy[player]
            values.append(counterfactual_values(game, against_responses)[player])
        rate = value_at(self.learning_rate, t.astype(float))
        step = rate / (game.payoff_range * jnp.sqrt(t.astype(float)))

        gap = nash_conv(game, state.policy)
        is_worse = gap >= state.best_nash_conv  # NaN is not worse, so that it shows in the result.
        best_policy = jax.tree.map(
            lambda best, new: jnp.where(is_worse, best, new), state.best_policy, state.policy
        )
        return ExploitabilityDescentState(
            iteration=t,
            policy=_ascend(game, state.policy, values, step),
            best_policy=best_policy,
            best_nash_conv=jnp.minimum(gap, state.best_nash_conv),
        )

    def policy(self, game: Game, state: ExploitabilityDescentState) -> Policy:
        return state.best_policy

    def last_policy(self, game: Game, state: ExploitabilityDescentState) -> Policy:
        return state.policy


def exploitability_descent(
    learning_rate: ArrayLike | Schedule = 12.0, *, init: Init = "uniform"
) -> ExploitabilityDescent:
    """Exploitability descent (Lockhart et al., 2019): projected steps against best responses.

    Step t is `learning_rate`/√t, for payoffs divided by their range, and the rate may be a
    schedule. The guarantee is about the best iterate, so that is the solution's policy.

    Returns:
        A solver, batched over the rate.
    """
    return ExploitabilityDescent(init, number_or_schedule("learning_rate", learning_rate, above=0))
