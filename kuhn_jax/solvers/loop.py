"""The one loop that drives every solver, as pure functions of lanes.

Games and hyperparameters arrive with their lanes last. So does the state of a solver that can
take it; any other solver is vmapped, and its state has its lanes first.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from kuhn_jax.core.evaluation import Figures, measure
from kuhn_jax.core.game import Game, prepared
from kuhn_jax.core.policy import Policy, as_policy, to_blocks
from kuhn_jax.core.rows import lift
from kuhn_jax.solvers.base import Solver


class Progress(NamedTuple):
    """Where each lane stands. A lane that has met its target is `frozen`."""

    state: Any
    iterations: Int[Array, " lane"]
    frozen: Bool[Array, " lane"]


class Legs(NamedTuple):
    """A stretch of the run: each leg takes some steps, and then may measure the policy."""

    steps: Int[Array, " leg"]
    measured: Bool[Array, " leg"]


class Record(NamedTuple):
    """What was measured after each leg."""

    iterations: Int[Array, "leg lane"]
    value: Float[Array, "leg lane"]
    nash_conv: Float[Array, "leg lane"]


def state_axis(solver: Solver) -> int:
    """Where the lanes lie in the solver's state."""
    return -1 if getattr(solver, "lanes_last", False) else 0


def start(game: Game, solver: Solver, seed: Array, *, horizon: int) -> Any:
    """Each lane's state before the first iteration."""

    def one(game: Game, solver: Solver, seed: Array) -> Any:
        return solver.init(game, jax.random.key(seed), horizon)

    return jax.vmap(one, in_axes=-1, out_axes=state_axis(solver))(game, solver, seed)


def advance(
    game: Game,
    solver: Solver,
    progress: Progress,
    legs: Legs,
    target: Array | None,
    *,
    longest: int = 0,
) -> tuple[Progress, Record, Policy, Policy]:
    """Run the legs; return the progress, the record, and the solver's policy and last policy.

    The legs are data, so one program serves any number of iterations. Only reverse-mode
    differentiation needs to know the `longest` of them.
    """
    game, axis = prepared(game), state_axis(solver)

    def measured(state: Any) -> Figures:
        return measure(game, to_blocks(game, _policy("policy", game, solver, state)))

    def skipped(state: Any) -> Figures:
        return Figures(*jnp.full((2, len(progress.frozen)), jnp.nan, float))

    def leg(before: Progress, leg: Legs) -> tuple[Progress, Record]:
        state, frozen = before.state, before.frozen
        if target is None:
            state = _repeat(longest, game, solver, state, leg.steps)
        else:
            moved = _repeat(longest, game, solver, state, jnp.where(frozen.all(), 0, leg.steps))
            state = jax.tree.map(functools.partial(_select, frozen, axis), state, moved)
        iterations = before.iterations + jnp.where(frozen, 0, leg.steps)
        figures = lax.cond(leg.measured, measured, skipped, state)
        if target is not None:
            frozen |= figures.nash_conv <= target * game.players
        return Progress(state, iterations, frozen), Record(iterations, *figures)

    progress, record = lax.scan(jax.checkpoint(leg) if longest else leg, progress, legs)
    policy = last = _policy("policy", game, solver, progress.state)
    if hasattr(solver, "last_policy"):
        last = _policy("last_policy", game, solver, progress.state)
    return progress, record, policy, last


def _select(frozen: Array, axis: int, old: Array, new: Array) -> Array:
    mask = lift(frozen, old.ndim) if axis == 0 else jnp.expand_dims(frozen, range(old.ndim - 1))
    return jnp.where(mask, old, new)


def _method(name: str, game: Game, solver: Solver, out_axis: int) -> Callable[[Any], Any]:
    """One of the solver's methods, as a function of all lanes' state."""
    if state_axis(solver) == -1:
        return functools.partial(getattr(solver, name), game)
    mapped = jax.vmap(getattr(type(solver), name), in_axes=(-1, -1, 0), out_axes=out_axis)
    return functools.partial(mapped, solver, Game(game.shape, game.numbers))


def _policy(name: str, game: Game, solver: Solver, state: Any) -> Policy:
    policy = _method(name, game, solver, 0)(state)
    if state_axis(solver) == -1:
        return policy
    return jax.tree.map(jnp.transpose, as_policy(game, policy, f"the solver's {name}"))


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _repeat(longest: int, game: Game, solver: Solver, state: Any, steps: Array) -> Any:
    step = _method("step", game, solver, 0)
    return lax.fori_loop(0, steps, lambda _, state: step(state), state)


@_repeat.defjvp
def _repeat_jvp(longest: int, primals: tuple, tangents: tuple) -> tuple[Any, Any]:
    """A loop of unknown length cannot be reversed, so derivatives take a fixed one and skip."""

    def bounded(game: Game, solver: Solver, state: Any) -> Any:
        step = _method("step", game, solver, 0)
        return lax.fori_loop(
            0, longest, lambda i, s: lax.cond(i < primals[3], step, lambda s: s, s), state
        )

    return jax.jvp(bounded, primals[:3], tangents[:3])
