"""The one loop that drives every solver, as pure functions of lanes.

Games and hyperparameters arrive with their lanes last. So does the state of a solver that can
take it; any other solver is vmapped, and its state has its lanes first.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from kuhn_jax.core.evaluation import Figures, measure
from kuhn_jax.core.game import Game, prepared
from kuhn_jax.core.policy import as_policy, to_blocks
from kuhn_jax.core.rows import lift
from kuhn_jax.solvers.base import BuiltIn, Profile, Solver
from kuhn_jax.solvers.one_kernel import in_one_kernel


class Progress(NamedTuple):
    """Where each lane stands. A lane that has met its target is `frozen`."""

    state: Any
    iterations: Int[Any, " lane"]
    frozen: Bool[Any, " lane"]


class Legs(NamedTuple):
    """A stretch of the run: each leg takes some steps, and then may measure the policy."""

    steps: Int[Any, " leg"]
    measured: Bool[Any, " leg"]


class Record(NamedTuple):
    """What was measured after each leg."""

    iterations: Int[Any, "leg lane"]
    value: Float[Any, "leg lane"]
    nash_conv: Float[Any, "leg lane"]


def state_axis(solver: Solver) -> int:
    """Where the lanes lie in the solver's state."""
    return -1 if getattr(solver, "lanes_last", False) else 0


def start(game: Game, solver: Solver, seed: Array, *, horizon: int) -> Any:
    """Each lane's state before the first iteration."""

    def one(game: Game, solver: Solver, seed: Array) -> Any:
        return solver.init(game, jax.random.key(seed, impl="threefry2x32"), horizon)

    return jax.vmap(one, in_axes=-1, out_axes=state_axis(solver))(game, solver, seed)


def advance(
    game: Game,
    solver: Solver,
    progress: Progress,
    legs: Legs,
    target: Array | None,
    *,
    longest: int = 0,
    one_kernel: bool = False,
) -> tuple[Any, ...]:
    """Run the legs; return the progress, the record, and the policy and last policy in blocks.

    The legs are data, so one program serves any number of iterations. Only reverse-mode
    differentiation needs to know the `longest` of them. `one_kernel` is a hint to XLA's CPU
    compiler that changes only the speed.
    """
    game, axis = prepared(game), state_axis(solver)
    repeat = partial(in_one_kernel, _steps) if one_kernel else partial(_repeat, longest)

    def measured(state: Any) -> Figures:
        return measure(game, _profile(game, solver, state))

    def skipped(state: Any) -> Figures:
        return Figures(*jnp.full((2, len(progress.frozen)), jnp.nan, float))

    def leg(before: Progress, leg: Legs) -> tuple[Progress, Record]:
        state, frozen = before.state, before.frozen
        if target is None:
            state = repeat(game, solver, state, leg.steps)
        else:
            moved = repeat(game, solver, state, jnp.where(frozen.all(), 0, leg.steps))
            state = jax.tree.map(partial(_select, frozen, axis), state, moved)
        iterations = before.iterations + jnp.where(frozen, 0, leg.steps)
        figures = lax.cond(leg.measured, measured, skipped, state)
        if target is not None:
            frozen |= figures.nash_conv <= target * game.players
        return Progress(state, iterations, frozen), Record(iterations, *figures)

    progress, record = lax.scan(jax.checkpoint(leg) if longest else leg, progress, legs)
    profiles = (_profile(game, solver, progress.state, last) for last in (False, True))
    return progress, record, *profiles


def _select(frozen: Array, axis: int, old: Array, new: Array) -> Array:
    mask = lift(frozen, old.ndim) if axis == 0 else jnp.expand_dims(frozen, range(old.ndim - 1))
    return jnp.where(mask, old, new)


def _method(name: str, game: Game, solver: Solver, out_axis: int) -> Callable[[Any], Any]:
    """One of the solver's methods, as a function of all lanes' state."""
    if state_axis(solver) == -1:
        return partial(getattr(solver, name), game)
    mapped = jax.vmap(getattr(type(solver), name), in_axes=(-1, -1, 0), out_axes=out_axis)
    return partial(mapped, solver, Game(game.shape, game.numbers))


def _profile(game: Game, solver: Solver, state: Any, last: bool = False) -> Profile:
    """The solver's policy, or its last one, in blocks with the lanes last."""
    if isinstance(solver, BuiltIn):
        return _method("last_profile" if last else "profile", game, solver, -1)(state)
    name = "last_policy" if last and hasattr(solver, "last_policy") else "policy"
    policy = as_policy(game, _method(name, game, solver, 0)(state), f"the solver's {name}")
    return to_blocks(game, [array.T for array in policy])


def _steps(game: Game, solver: Solver, state: Any, steps: Array) -> Any:
    step = _method("step", game, solver, 0)
    return lax.fori_loop(0, steps, lambda _, state: step(state), state)


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _repeat(longest: int, game: Game, solver: Solver, state: Any, steps: Array) -> Any:
    return _steps(game, solver, state, steps)


@_repeat.defjvp
def _repeat_jvp(longest: int, primals: tuple, tangents: tuple) -> tuple[Any, Any]:
    """A loop of unknown length cannot be reversed, so derivatives take a fixed one and skip."""

    def bounded(game: Game, solver: Solver, state: Any) -> Any:
        step = _method("step", game, solver, 0)
        return lax.fori_loop(
            0, longest, lambda i, s: lax.cond(i < primals[3], step, lambda s: s, s), state
        )

    return jax.jvp(bounded, primals[:3], tangents[:3])
