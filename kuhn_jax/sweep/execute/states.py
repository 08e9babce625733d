"""Finished runs' states, stored so that longer runs can go on from them."""

from typing import Any

import numpy as np

from kuhn_jax.engine.pytree_layout import PytreeLayout
from kuhn_jax.engine.run_data import Carry, Record, Setup
from kuhn_jax.engine.runs import are_batches_of
from kuhn_jax.engine.tiles import Outcome, Tile
from kuhn_jax.engine.traced_solver import Start


def arrays(outcome: Outcome, metrics: list[str], players: int) -> dict[str, np.ndarray]:
    """All that is stored of some runs, by name."""
    record = dict(zip(_records(metrics), outcome.record.arrays))
    names = (f"{kind} {p}" for kind in ("policy", "last_policy") for p in range(players))
    return (
        {f"state {k}": x for k, x in enumerate(outcome.state)}
        | record
        | dict(zip(names, outcome.policies))
    )


def own_state(stored: dict[str, np.ndarray], setup: Setup, form: PytreeLayout) -> list[np.ndarray]:
    """The arrays of the solver's state, as the solver keeps them today."""
    state = [array for name, array in stored.items() if name.startswith("state ")]
    if are_batches_of(state, form.arrays):
        return state
    from kuhn_jax.migrations import states

    return states.current_arrays(state, setup, form)


def current_snapshot(snapshot: list[np.ndarray], tile: Tile) -> list[np.ndarray]:
    """A checkpoint's arrays, as the tile keeps them today."""
    if tile.can_restore(snapshot):
        return snapshot
    from kuhn_jax.migrations import checkpoints

    return checkpoints.upgraded(snapshot, tile.runs)


def go_on(tile: Tile, stored: dict[str, np.ndarray], facts: dict[str, Any]) -> bool:
    """Put a tile where its runs would stand after the stored iterations, if the method allows."""
    runs = tile.runs
    done = facts["iterations"]
    setup = tile.runs.setup
    state = own_state(stored, setup, runs.traced_solver.state)
    found = [(array.dtype, array.shape[1:]) for array in state]
    wanted = [(like.dtype, like.shape) for like in runs.traced_solver.state.arrays]
    if found != wanted or _plans_ahead(tile, done):
        return False

    metrics = [metric.name for metric in setup.metrics.each]
    record = Record.of(stored[name] for name in _records(metrics))
    last = Record.of(array[:, -1] for array in record.arrays)
    frozen = np.zeros(len(runs), bool)
    if setup.target is not None:
        # A run that met its target at its very end goes on, unless a longer one is measured there.
        has_met = last.nash_conv / setup.game.players <= setup.target
        frozen = has_met & ((last.iterations < done) | (done in tile.measured))
    carry = Carry(state, last.iterations, frozen)
    kept = record.columns(np.flatnonzero(np.isin(facts["checkpoints"], tile.checkpoints)))
    tile.restore([np.array([done]), *carry.arrays, *kept.arrays])
    return True


def _records(metrics: list[str]) -> list[str]:
    return ["iterations", "value", "nash_conv", *(f"metric {name}" for name in metrics)]


def _plans_ahead(tile: Tile, shorter: int) -> bool:
    """Whether the runs start differently when they are to be shorter, as on a schedule."""
    runs = tile.runs
    if not runs.start.horizon:
        return False
    starts = (runs.start, Start(runs.start.setup, shorter))
    one, other = (tile.engine.start(start, [*runs.inputs, runs.keys]) for start in starts)
    is_same = starts[0].state == starts[1].state
    return not (is_same and all(np.array_equal(x, y, equal_nan=True) for x, y in zip(one, other)))
