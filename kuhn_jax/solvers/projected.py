"""Projected ascent on counterfactual values: against each other, or against best responses."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.flatten_util import ravel_pytree
from jax.typing import ArrayLike

from kuhn_jax.core import checks, simplex
from kuhn_jax.core.evaluation import best_values, measure, own_values, play_values
from kuhn_jax.core.game import Game, plans, prepared, treeplexes
from kuhn_jax.core.operators import STATIC
from kuhn_jax.solvers.base import BuiltIn, Profile, per_lane, zeros_like

_STEP_SHARE = 0.4  # of 1/L; optimistic steps diverge above 0.58 on a matrix game


def _ascend(policy: Profile, values: Profile, step: Array) -> Profile:
    return jax.tree.map(lambda p, q: simplex.project(p + per_lane(step) * q), policy, values)


class PlayState(NamedTuple):
    iteration: Array
    policy: Profile
    last_values: Profile
    safe_step: Array


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class GradientPlay(BuiltIn):
    learning_rate: Array | None
    method: str = dataclasses.field(metadata=STATIC)

    @property
    def caveat(self) -> str:
        cycles = "Simultaneous gradient play has no guarantee of convergence: it usually cycles."
        return cycles if self.method == "simultaneous" else ""

    def init(self, game: Game, key: Array, horizon: int) -> PlayState:
        policy = self.first_policy(game, key)
        safe_step = _safe_step(game) if self.learning_rate is None else jnp.zeros(())
        return PlayState(jnp.int32(0), policy, zeros_like(policy), safe_step)

    def step(self, game: Game, state: PlayState) -> PlayState:
        step, probe = state.safe_step, state.policy
        if self.learning_rate is not None:
            step = self.learning_rate / game.payoff_range
        if self.method == "optimistic":
            probe = _ascend(probe, state.last_values, step)
        elif self.method == "extragradient":
            probe = _ascend(probe, _values(game, probe), step)
        values = _values(game, probe)
        policy = _ascend(state.policy, values, step)
        return PlayState(state.iteration + 1, policy, values, state.safe_step)

    def profile(self, game: Game, state: PlayState) -> Profile:
        return state.policy


def _values(game: Game, policy: Profile) -> Profile:
    return [backup.actions for backup in play_values(game, policy)]


def _safe_step(game: Game) -> Array:
    """A share of 1/L, where L is the norm of the values' Jacobian at uniform play.

    No fixed rate serves all games: chance scales poker's values down, so a rate that suits it
    makes matching pennies diverge.
    """
    game = prepared(game)
    even = [
        tuple(jnp.full(r.shape, 1 / len(r)) for r in t.layout.table_rows) for t in treeplexes(game)
    ]
    point, unravel = ravel_pytree(even)

    def centred(profile: Profile) -> Profile:
        return jax.tree.map(lambda x: x - x.mean(0, keepdims=True), profile)

    def field(vector: Array) -> Array:
        policy = jax.tree.map(jnp.add, even, centred(unravel(vector)))
        return ravel_pytree(centred(_values(game, policy)))[0] / game.payoff_range

    _, jacobian = jax.linearize(field, jnp.zeros_like(point))
    transposed = jax.linear_transpose(jacobian, point)

    def power_step(_: int, vector: Array) -> Array:
        return transposed(jacobian(vector / jnp.maximum(jnp.linalg.norm(vector), 1e-12)))[0]

    vector = jax.lax.fori_loop(
        0, 20, power_step, jnp.sin(jnp.arange(len(point), dtype=float) ** 2 + 1)
    )
    return _STEP_SHARE / (game.payoff_range * jnp.sqrt(jnp.maximum(jnp.linalg.norm(vector), 1e-12)))


def gradient_play(
    method: str = "optimistic", learning_rate: ArrayLike | None = None, *, init: str = "uniform"
) -> GradientPlay:
    """All players take a projected step along their own counterfactual values at once.

    Args:
        method: where the values are taken. "simultaneous": at the current policy, which cycles.
            "extragradient": one step ahead. "optimistic": one step ahead by the last values.
        learning_rate: the step, for payoffs divided by their range. By default it is set from
            how strongly the values react to the policy.
        init: the first policy: "uniform" or "random".
    """
    method = checks.one_of("method", method, ("simultaneous", "optimistic", "extragradient"))
    rate = None if learning_rate is None else checks.real("learning_rate", learning_rate, above=0)
    return GradientPlay(init, rate, method)


class ExploitabilityDescentState(NamedTuple):
    iteration: Array
    policy: Profile
    best_policy: Profile
    best_nash_conv: Array


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class ExploitabilityDescent(BuiltIn):
    learning_rate: Array

    def init(self, game: Game, key: Array, horizon: int) -> ExploitabilityDescentState:
        policy = self.first_policy(game, key)
        return ExploitabilityDescentState(jnp.int32(0), policy, policy, jnp.array(jnp.inf, float))

    def step(self, game: Game, state: ExploitabilityDescentState) -> ExploitabilityDescentState:
        t, reach = state.iteration + 1, plans(game, state.policy)
        best = [best_values(game, player, reach).actions for player in range(game.players)]
        responses = plans(game, jax.tree.map(simplex.greedy, best))
        values = [own_values(game, p, own, responses).actions for p, own in enumerate(state.policy)]
        step = self.learning_rate / (game.payoff_range * jnp.sqrt(t.astype(float)))

        nash_conv = measure(game, state.policy).nash_conv
        worse = per_lane(nash_conv >= state.best_nash_conv)  # false for NaN, which must show
        best_policy = jax.tree.map(
            lambda a, b: jnp.where(worse, a, b), state.best_policy, state.policy
        )
        lowest = jnp.minimum(nash_conv, state.best_nash_conv)
        return ExploitabilityDescentState(
            t, _ascend(state.policy, values, step), best_policy, lowest
        )

    def profile(self, game: Game, state: ExploitabilityDescentState) -> Profile:
        return state.best_policy

    def last_profile(self, game: Game, state: ExploitabilityDescentState) -> Profile:
        return state.policy


def exploitability_descent(
    learning_rate: ArrayLike = 12.0, *, init: str = "uniform"
) -> ExploitabilityDescent:
    """Exploitability descent (Lockhart et al., 2019): projected steps against best responses.

    Step t is `learning_rate`/√t, for payoffs divided by their range. The guarantee is about the
    best iterate, so that is the solution's policy.
    """
    return ExploitabilityDescent(init, checks.real("learning_rate", learning_rate, above=0))
