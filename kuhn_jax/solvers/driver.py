"""`solve`: broadcast the inputs into runs, drive them, and shape the results."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from kuhn_jax.core import batch, checks
from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import from_blocks
from kuhn_jax.solvers import loop
from kuhn_jax.solvers.base import Solver, planned_horizon
from kuhn_jax.solvers.regret import cfr_plus
from kuhn_jax.solvers.schedule import checkpoint_iterations, legs_through
from kuhn_jax.solvers.solution import History, Solution, convergence_note, from_history
from kuhn_jax.solvers.tiles import Outcome, Runs, move_lanes, solve_in_tiles


def solve(
    game: Game,
    solver: Solver | None = None,
    iterations: int = 1000,
    seed: ArrayLike | Sequence[int] = 0,
    *,
    state: Any = None,
    horizon: int | None = None,
    checkpoints: Sequence[int] | None = None,
    target_exploitability: ArrayLike | None = None,
) -> Solution:
    """Run a solver on a game.

    The game's numbers, the solver's hyperparameters, the seed and the target broadcast like NumPy
    arrays, and every result carries those batch axes first. Concrete batches use all cores. The
    call also works under `jit`, `vmap` and `grad`.

    Args:
        game: a game, or a batch of games.
        solver: one of `kj.solvers` or your own `Solver`; CFR+ by default.
        iterations: how many to run, on top of those behind `state`.
        seed: whole numbers in [0, 2³²), for random starts and sampling.
        state: an earlier solution's `state`, to go on from exactly there.
        horizon: the length that schedules plan for, `iterations` by default. A state keeps it.
        checkpoints: after which of this call's iterations the history is recorded; by default
            1, 2, 3, 5, 7, 10, 20, ... The last iteration always is.
        target_exploitability: freeze each run at the first checkpoint that meets it.

    >>> games = kj.games.kuhn(bet=jnp.linspace(0.1, 3, 5))
    >>> kj.solve(games, kj.solvers.dcfr(init="random"), 100, jnp.arange(8)[:, None]).value.shape
    (8, 5)
    """
    solver = cfr_plus() if solver is None else solver
    return drive(
        Runs(game, solver, seed, target_exploitability, state), iterations, horizon, checkpoints
    )


def drive(
    inputs: Runs,
    iterations: int,
    horizon: int | None,
    checkpoints: Sequence[int] | None,
    reversible: bool = True,
) -> Solution:
    """`solve`. A caller that never differentiates through it saves memory with `reversible` off."""
    game, solver, seed, target, state = inputs
    _check_types(game, solver)
    iterations = checks.count("iterations", iterations, 0)
    horizon = iterations if horizon is None else checks.count("horizon", horizon, 1)
    horizon = planned_horizon(solver, horizon)
    stops = checkpoint_iterations(iterations, checkpoints)
    if target is not None:
        target = checks.real("target_exploitability", target, at_least=0)

    runs = Runs(Game(game.shape, game.numbers), solver, seeds(seed), target, state)
    axes = batch.own_axes(runs)._replace(game=batch.own_axes(game))
    if state is not None:
        axes = axes._replace(state=_state_axes(runs, axes, horizon))
    shape = batch.batch_shape(runs, axes)
    if math.prod(shape) == 0:
        raise ValueError(f"there is nothing to solve: the batch has shape {shape}")

    eager = batch.is_eager(runs) and not jax.config.values["jax_disable_jit"]
    runs = batch.flatten(runs, axes, shape, np if eager else jnp)
    if eager:
        outcome = solve_in_tiles(runs, stops, horizon)
    else:
        outcome = _solve_traced(runs, stops, horizon, math.isqrt(iterations) if reversible else 0)

    steps, value, nash_conv = outcome.record
    if hasattr(runs.state, "iteration"):
        steps = steps + runs.state.iteration[:, None]
    history = History(steps, value, nash_conv / game.players, nash_conv)
    solution = from_history(history, outcome.policy, outcome.last_policy, outcome.state, "")
    solution = batch.unflatten(
        dataclasses.replace(solution, note=convergence_note(game, solver)), shape
    )
    return jax.device_put(solution) if eager else solution


def seeds(seed: Any) -> Any:
    """Seeds as uint32, so that a seed means the same in either precision."""
    if checks.is_traced(seed):
        return jnp.asarray(seed).astype(np.uint32)
    try:
        array = np.asarray(seed)
        valid = array.dtype.kind in "iu" and bool(((array >= 0) & (array < 2**32)).all())
    except (TypeError, ValueError):
        valid = False
    if not valid:
        raise checks.ArgumentError(
            f"seed must be whole numbers from 0 to 2**32 - 1, not {seed!r}", "seed"
        )
    return array.astype(np.uint32)


def _check_types(game: Any, solver: Any) -> None:
    if not isinstance(game, Game):
        raise ValueError(
            f"game must be a game, such as kj.games.kuhn() or kj.load_game(...), not {game!r}"
        )
    if not all(callable(getattr(solver, name, None)) for name in ("init", "step", "policy")):
        raise ValueError(f"solver must be a solver, such as kj.solvers.cfr_plus(), not {solver!r}")
    if any(leaf is solver for leaf in jax.tree.leaves(solver)):
        raise ValueError(
            f"{type(solver).__name__} must be a pytree: make it a NamedTuple, or a dataclass "
            "under @jax.tree_util.register_dataclass"
        )


def _state_axes(runs: Runs, axes: Runs, horizon: int) -> Any:
    """The own axes of a given state, learnt from the shape of a fresh one."""
    inputs, own = runs[:3], axes[:3]
    one = jax.tree.map(
        lambda x, n: jax.ShapeDtypeStruct((*np.shape(x)[np.ndim(x) - n :], 1), jnp.result_type(x)),
        inputs,
        own,
    )
    fresh = jax.tree.leaves(
        jax.eval_shape(lambda *xs: loop.start(*xs, horizon=max(horizon, 1)), *one)
    )
    shapes = [x.shape[:-1] if loop.state_axis(runs.solver) else x.shape[1:] for x in fresh]
    leaves = jax.tree.leaves(runs.state)
    tails = [np.shape(x)[max(np.ndim(x) - len(s), 0) :] for x, s in zip(leaves, shapes)]
    if len(leaves) != len(shapes) or tails != shapes:
        raise ValueError("state does not come from this solver on a game of this shape")
    return jax.tree.unflatten(jax.tree.structure(runs.state), map(len, shapes))


_start = jax.jit(loop.start, static_argnames="horizon")
_advance = jax.jit(loop.advance, static_argnames="longest")


def _solve_traced(runs: Runs, checkpoints: np.ndarray, horizon: int, longest: int) -> Outcome:
    """All runs as one tile. A derivative redoes legs, so `longest`, unless 0, caps their steps."""
    game, solver, target = move_lanes((runs.game, runs.solver, runs.target), 0, -1)
    axis, count = loop.state_axis(solver), len(runs.seed)
    if runs.state is None:
        state = _start(game, solver, runs.seed, horizon=horizon)
    else:
        state = move_lanes(runs.state, 0, axis)
    cuts = np.arange(longest, checkpoints[-1], longest) if longest else checkpoints
    legs = legs_through(np.union1d(checkpoints, cuts), checkpoints, 0)
    progress = loop.Progress(state, jnp.zeros(count, np.int32), jnp.zeros(count, bool))
    progress, record, *profiles = _advance(game, solver, progress, legs, target, longest=longest)
    policies = (from_blocks(game, profile) for profile in profiles)
    record = jax.tree.map(lambda x: x[np.flatnonzero(legs.measured)], record)
    return Outcome(move_lanes(progress.state, axis, 0), *move_lanes((record, *policies), -1, 0))
