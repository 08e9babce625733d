"""The loop that takes concrete runs through their tiles, for `solve` and for a sweep alike."""

import dataclasses
import itertools
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from kuhn_jax.compiler.alignment import aligned_array
from kuhn_jax.core.checks import is_x64
from kuhn_jax.engine import devices, memory
from kuhn_jax.engine.choice import choose_engine
from kuhn_jax.engine.memo import built_once
from kuhn_jax.engine.progress import Progress, Reporter
from kuhn_jax.engine.protocol import Engine
from kuhn_jax.engine.run_data import Record
from kuhn_jax.engine.runs import Runs
from kuhn_jax.engine.schedule import Measurements
from kuhn_jax.engine.tiles import Outcome, Solved, Tile, concatenate

# Whoever calls `solve` on one program a second time is expected to call it this often.
_REPEATED_CALLS = 30
_earlier_calls = built_once(lambda step: itertools.count())


class Watcher:
    """Is told how tiles get on. A sweep's watcher restores them, and saves their progress."""

    def starting(self, tile: Tile, runs: slice) -> None:
        """The tile for these runs has not been launched yet."""

    def launched(self, tile: Tile, is_stopping: bool) -> None:
        """The tile has advanced. If the driver `is_stopping`, it will advance no further."""


@dataclasses.dataclass
class Driver:
    """Hands out the runs a tile at a time, to one thread or to several.

    Attributes:
        lanes: the runs in a tile. Where memory runs out it shrinks, and stays so.
        is_one_tile: whether all runs go in one tile, which is then launched `lanes` at a time.
        stop: once it is set, every thread ends after its current launch.
    """

    runs: Runs
    engine: Engine
    lanes: int
    checkpoints: np.ndarray
    measured: np.ndarray
    xp: Any = np
    is_one_tile: bool = False
    stop: Any = dataclasses.field(default_factory=threading.Event)
    _handed_out: int = 0
    _lock: Any = dataclasses.field(default_factory=threading.Lock)

    def finished_tiles(self, watcher: Watcher) -> Iterator[tuple[slice, Tile]]:
        """The tiles that this thread finishes, each with the place of its runs."""
        while not self.stop.is_set():
            some = self._next_runs()
            if some is None:
                return
            runs = self.runs[some]
            tile = Tile(runs, self.engine, self.lanes, self.checkpoints, self.xp, self.measured)
            watcher.starting(tile, some)
            is_stopping = False
            while not (tile.finished or is_stopping):
                tile.launch()
                is_stopping = self.stop.is_set()
                watcher.launched(tile, is_stopping)
            self.lanes = min(self.lanes, tile.lanes)
            if tile.finished:
                yield some, tile

    def _next_runs(self) -> slice | None:
        with self._lock:
            first, total = self._handed_out, len(self.runs)
            self._handed_out = total if self.is_one_tile else min(first + self.lanes, total)
            return slice(first, self._handed_out) if first < total else None


@dataclasses.dataclass
class _Reporting(Watcher):
    """Reports one thread's progress. Once the caller has had enough, each tile ends where it is."""

    reporter: Reporter
    enough: threading.Event

    def starting(self, tile: Tile, runs: slice) -> None:
        self._runs = runs
        if self.enough.is_set():
            tile.stop()

    def launched(self, tile: Tile, is_stopping: bool) -> None:
        if not self.enough.is_set() and self.reporter.wants_to_stop(tile, self._runs):
            self.enough.set()
        if self.enough.is_set() and not tile.finished:
            tile.stop()


def solve_in_tiles(
    runs: Runs,
    when: Measurements,
    wanted: str,
    progress: Callable[[Progress], Any] | None = None,
) -> Solved:
    """All runs: a tile at a time on a GPU, one per core on a CPU."""
    device = devices.default_device()
    xp: Any
    if device.platform == "cpu":
        workers, xp = devices.cores(), np
        state = runs.traced_solver.state.arrays
        inputs = runs.traced_solver.setup.arrays
        sizes = memory.RunBytes(memory.bytes_of(state), memory.bytes_of(inputs))
        memory.check_room(runs.shape, len(runs), workers, sizes)
    else:
        workers, xp = 1, jnp
    is_repeated = next(_earlier_calls(runs.traced_solver.step_function)) > 0
    calls = _REPEATED_CALLS if is_repeated else 1
    engine = choose_engine(wanted, runs.traced_solver, device, len(runs), when.measured, calls)
    lanes = engine.lanes(runs.shape, len(runs), workers)
    driver = Driver(runs, engine, lanes, when.checkpoints, when.measured, xp)

    reporter = None if progress is None else Reporter(progress, len(runs))
    enough, x64 = threading.Event(), is_x64()
    outcomes: dict[int, Outcome] = {}

    def work() -> None:
        watcher = Watcher() if reporter is None else _Reporting(reporter, enough)
        with jax.enable_x64(x64):  # The setting is per thread.
            for some, tile in driver.finished_tiles(watcher):
                outcomes[some.start] = tile.outcome()

    if workers == 1 or len(runs) <= lanes:
        work()
    else:
        with ThreadPoolExecutor(workers) as pool:
            try:
                for thread in as_completed([pool.submit(work) for _ in range(workers)]):
                    thread.result()
            finally:
                driver.stop.set()
    outcome = _joined(outcomes, xp)
    last = Record.of(array[:, -1] for array in outcome.record.arrays)
    return Solved(outcome, last, engine.name)


def _joined(outcomes: dict[int, Outcome], xp: Any) -> Outcome:
    """The tiles' outcomes as one. They are used up, so that each array goes once it is copied.

    Where a policy is an array of the state, as in a large game, the two stay one array.
    """
    if len(outcomes) == 1:
        return outcomes[0]
    structure: Any = jax.tree.structure(outcomes[0])
    by_tile = [jax.tree.leaves(outcomes.pop(first)) for first in sorted(outcomes)]
    if xp is not np:
        return structure.unflatten(concatenate(xp, 0, *parts) for parts in zip(*by_tile))

    identities = [(x.ctypes.data, x.shape, x.strides, x.dtype) for x in by_tile[0]]
    joined: dict[Any, np.ndarray] = {}
    for identity in identities:
        parts = [arrays.pop(0) for arrays in by_tile]
        if identity not in joined:
            # JAX takes over an aligned array with no copy.
            whole = aligned_array((sum(map(len, parts)), *parts[0].shape[1:]), parts[0].dtype)
            joined[identity] = np.concatenate(parts, out=whole)
    return structure.unflatten(joined[identity] for identity in identities)
