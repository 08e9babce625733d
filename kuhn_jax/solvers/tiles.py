"""Concrete runs, cut into tiles of lanes and driven from the host.

A tile advances in launches of about a second. Between them the host can be interrupted, or save
the tile's progress. How a run is cut into launches does not change its result.
"""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np

from kuhn_jax.core.batch import is_key
from kuhn_jax.core.checks import float_dtype, is_x64
from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import Policy, from_blocks
from kuhn_jax.core.shape import Shape
from kuhn_jax.solvers import loop, one_kernel, programs
from kuhn_jax.solvers.base import Solver
from kuhn_jax.solvers.schedule import legs_through

_LEGS_PER_LAUNCH = 24
_LAUNCH_SECONDS = 1.0
_CACHE_BYTES = 300_000  # of `Shape.work` per tile; the working set is several times that
_VECTOR_LANES = 16
_MOST_CPU_LANES = 256
_COPIES_PER_LANE = 48  # of `Shape.work`, with room for an optimizer's state and the results


class Runs(NamedTuple):
    """Inputs with one leading axis of runs. Without a state, runs start from their seeds."""

    game: Game
    solver: Solver
    seed: Any
    target: Any = None
    state: Any = None


class Outcome(NamedTuple):
    """Results with one leading axis of runs."""

    state: Any
    record: loop.Record
    policy: Policy
    last_policy: Policy


def move_lanes(tree: Any, source: int, destination: int) -> Any:
    """Move every leaf's lane axis between first (0) and last (-1)."""

    def move(leaf: Any) -> Any:  # `moveaxis` checks its arguments for longer than a tile can spare
        axes = [*range(leaf.ndim)]
        return leaf.transpose(axes[1:] + axes[:1] if source == 0 else axes[-1:] + axes[:-1])

    return tree if source == destination else jax.tree.map(move, tree)


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def lane_bytes(shape: Shape) -> int:
    """A generous estimate of one lane's memory."""
    return max(shape.work, 8) * float_dtype().itemsize * _COPIES_PER_LANE


def tile_lanes(shape: Shape, runs: int, device: jax.Device, workers: int = 1) -> int:
    """Lanes per tile: what fits a CPU's cache, or half of an accelerator's memory.

    It is a power of two, so that batches of similar size share a program.
    """
    if device.platform == "cpu":
        fits = _CACHE_BYTES * _COPIES_PER_LANE // lane_bytes(shape)
        fits = min(max(fits, _VECTOR_LANES), _MOST_CPU_LANES, 2**28 // lane_bytes(shape))
    else:
        memory = (device.memory_stats() or {}).get("bytes_limit", 2**33)
        fits = min(memory // 2 // lane_bytes(shape), 2**18)
    wanted = min(runs, max(-(-runs // workers), _VECTOR_LANES))
    return min(1 << (max(fits, 1).bit_length() - 1), 1 << (wanted - 1).bit_length())


class Tile:
    """Some runs on their way through the checkpoints, padded to `lanes`."""

    def __init__(
        self, runs: Runs, lanes: int, checkpoints: np.ndarray, horizon: int, device: jax.Device
    ) -> None:
        self.runs, self.checkpoints, self.device = len(runs.seed), checkpoints, device
        self.done = 0
        self.records: list[loop.Record] = []

        self._padded = np.minimum(np.arange(lanes), self.runs - 1)
        runs = jax.tree.map(lambda x: x[self._padded], runs)
        self._game, self._solver, self._target = move_lanes(
            (runs.game, runs.solver, runs.target), 0, -1
        )
        self._axis = loop.state_axis(runs.solver)
        if runs.state is not None:
            state = move_lanes(runs.state, 0, self._axis)
        elif getattr(runs.solver, "starts_on_host", False):
            state = self._solver.init(self._game, np.stack([0 * runs.seed, runs.seed]), horizon)
        else:
            inputs = (self._game, self._solver, runs.seed)
            state = programs.compiled(loop.start, device, *inputs, horizon=horizon)(*inputs)
        self.progress = loop.Progress(state, np.zeros(lanes, np.int32), np.zeros(lanes, bool))
        self._one_kernel = device.platform == "cpu" and one_kernel.suits(
            runs.game.shape, runs.solver, lanes
        )
        self._stride = max(int(2e8 / (runs.game.shape.work * lanes + 2000)), 1)

    @property
    def finished(self) -> bool:
        return self._measured == len(self.checkpoints)

    @property
    def _measured(self) -> int:
        return sum(len(record.value) for record in self.records)

    def launch(self) -> None:
        """Advance by about a second's work, or to the end."""
        ahead = self.checkpoints[self._measured :][:_LEGS_PER_LAUNCH]
        until = min(self.done + self._stride, int(ahead[-1]))
        legs = legs_through(
            np.union1d(ahead[ahead <= until], [until]), ahead, self.done, _LEGS_PER_LAUNCH
        )
        inputs = (self._game, self._solver, self.progress, legs, self._target)
        program = programs.compiled(loop.advance, self.device, *inputs, one_kernel=self._one_kernel)

        started = time.perf_counter()
        self.progress, record, *self._profiles = program(*inputs)
        self.records.append(loop.Record(*(np.asarray(x)[legs.measured] for x in record)))
        rate = (until - self.done + 1) / (time.perf_counter() - started)
        self.done, self._stride = until, max(int(rate * _LAUNCH_SECONDS), 1)

    def snapshot(self) -> list[np.ndarray]:
        """Everything that `restore` needs, without the padding."""
        record = loop.Record(*(np.concatenate(x).T for x in zip(*self.records)))
        progress = jax.tree.map(np.asarray, self.progress)
        progress = progress._replace(state=move_lanes(progress.state, self._axis, 0))
        return [np.array(self.done), *(x[: self.runs] for x in jax.tree.leaves((progress, record)))]

    def restore(self, snapshot: list[np.ndarray]) -> None:
        """Go on from a snapshot of the same runs."""
        structure: Any = jax.tree.structure((self.progress, loop.Record(*snapshot[:3])))
        progress, record = structure.unflatten(x[self._padded] for x in snapshot[1:])
        progress = progress._replace(state=move_lanes(progress.state, 0, self._axis))
        if jax.tree.map(np.shape, progress) != jax.tree.map(np.shape, self.progress):
            raise ValueError("the snapshot comes from other runs")
        self.done = int(snapshot[0])
        self.progress = progress
        self.records = [move_lanes(record, 0, -1)]

    def outcome(self, with_state: bool = True) -> Outcome:
        record = loop.Record(*map(np.concatenate, zip(*self.records)))
        policies = (from_blocks(self._game, jax.tree.map(np.asarray, p)) for p in self._profiles)
        results = move_lanes((record, *policies), -1, 0)
        state = jax.tree.map(_to_host, self.progress.state) if with_state else None
        return jax.tree.map(
            lambda x: x[: self.runs], Outcome(move_lanes(state, self._axis, 0), *results)
        )


def _to_host(leaf: Any) -> Any:
    return leaf if is_key(leaf) else np.asarray(leaf)


def solve_in_tiles(runs: Runs, checkpoints: np.ndarray, horizon: int) -> Outcome:
    """All runs, on the default device: one tile at a time on a GPU, one per core on a CPU."""
    device, total = programs.default_device(), len(runs.seed)
    workers = cores() if device.platform == "cpu" else 1
    lanes = tile_lanes(runs.game.shape, total, device, workers)
    x64, interrupted = is_x64(), threading.Event()

    def solve_tile(first: int) -> Outcome | None:
        with jax.enable_x64(x64):  # the setting is per thread
            tile = Tile(
                jax.tree.map(lambda x: x[first : first + lanes], runs),
                lanes,
                checkpoints,
                horizon,
                device,
            )
            while not (tile.finished or interrupted.is_set()):
                tile.launch()
            return tile.outcome() if tile.finished else None

    firsts = range(0, total, lanes)
    if workers == 1 or len(firsts) == 1:
        outcomes = list(map(solve_tile, firsts))
    else:
        with ThreadPoolExecutor(workers) as pool:
            try:
                outcomes = list(pool.map(solve_tile, firsts))
            finally:
                interrupted.set()
    return jax.tree.map(_concatenate, *outcomes)


def _concatenate(*parts: Any) -> Any:
    return (np if isinstance(parts[0], np.ndarray) else jax.numpy).concatenate(parts)
