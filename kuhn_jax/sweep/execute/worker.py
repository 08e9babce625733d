"""Solving one chunk on one device, and saving what is finished as it comes."""

import collections
import contextlib
import dataclasses
import functools
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from kuhn_jax.engine.choice import choose_engine
from kuhn_jax.engine.driver import Driver, Watcher
from kuhn_jax.engine.memo import compile_seconds
from kuhn_jax.engine.run_data import Setup
from kuhn_jax.engine.runs import flatten_runs
from kuhn_jax.engine.seeds import from_seeds
from kuhn_jax.engine.tiles import Outcome, Tile, concatenate
from kuhn_jax.formats.calls import user_error
from kuhn_jax.sweep.execute import states
from kuhn_jax.sweep.execute.saving import Saver
from kuhn_jax.sweep.plan.backlog import Chunk, StoredRows
from kuhn_jax.sweep.storage import checkpoints, tables
from kuhn_jax.sweep.storage.parts import Parts
from kuhn_jax.sweep.storage.store import StoreError

SAVE_SECONDS = 20.0
"""A long run is saved this often, and finished runs twice as often."""

_WORK_PER_CHECKPOINT = 20  # A run works so many times as long as its last checkpoint took to write.


@dataclasses.dataclass
class Tally:
    """Summed over workers: seconds by phase, and runs by engine and by how they were finished."""

    seconds: Any = dataclasses.field(default_factory=collections.Counter)
    engines: Any = dataclasses.field(default_factory=collections.Counter)
    runs: Any = dataclasses.field(default_factory=collections.Counter)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.seconds + other.seconds, self.engines + other.engines, self.runs + other.runs
        )

    @contextlib.contextmanager
    def timing(self, phase: str) -> Iterator[None]:
        """Count this time under `phase`, apart from what goes into compiling."""
        started = time.perf_counter()
        compiled_before = compile_seconds()
        yield
        compiling = compile_seconds() - compiled_before
        self.seconds["compiling"] += compiling
        self.seconds[phase] += time.perf_counter() - started - compiling


@dataclasses.dataclass
class Worker:
    """`advance` is told of runs as they progress, in fractions where a run is long."""

    parts: Parts
    device: Any
    stop: Any = dataclasses.field(default_factory=threading.Event)
    advance: Callable[[float], None] = lambda runs: None
    tally: Tally = dataclasses.field(default_factory=Tally)
    _lane_limits: dict[Any, int] = dataclasses.field(default_factory=dict)

    def run(self, chunk: Chunk) -> None:
        """Solve and save the chunk. Trouble with the runs becomes their status."""
        saver = Saver(self.parts, chunk, self.tally.timing)
        if chunk.setup is None:
            return self.advance(saver.fail(chunk.error))
        with chunk.settings.applied(), jax.default_device(self.device):
            if chunk.to_analyse is not None:
                saver.amend(chunk.to_analyse)
                self.tally.runs["analysed"] += len(chunk.ids)
                self.advance(len(chunk.ids))
            else:
                self._solve(chunk, chunk.setup, saver)

    def _solve(self, chunk: Chunk, setup: Setup, saver: Saver) -> None:
        progress = _Progress(self, chunk)
        unsaved: list[Outcome] = []
        saved_at, cause = time.monotonic(), ""

        def save() -> None:
            saver.save(jax.tree.map(functools.partial(concatenate, np, 0), *unsaved))
            unsaved.clear()
            while progress.spent:
                self.parts.store.remove(progress.spent.pop())

        try:
            for outcome in self._outcomes(chunk, setup, progress):
                unsaved.append(outcome)
                if time.monotonic() - saved_at > SAVE_SECONDS / 2:
                    save()
                    saved_at = time.monotonic()
        except StoreError:
            raise
        except Exception as error:
            cause = user_error(error)
        if unsaved:
            save()
        if cause:
            self.advance(saver.fail(cause))

    def _outcomes(self, chunk: Chunk, setup: Setup, watcher: "_Progress") -> Iterator[Outcome]:
        """Each tile's results. Lanes that memory has halved stay so for later chunks."""
        settings, shape = chunk.settings, setup.game.shape
        stops = settings.checkpoints(chunk.iterations)
        measured = settings.measured(chunk.iterations)
        with self.tally.timing("solving"):
            runs, _ = flatten_runs(setup, from_seeds(chunk.seeds), chunk.iterations, outline=True)
            engine = choose_engine(
                settings.engine, runs.traced_solver, self.device, chunk.group_solves, measured
            )
        wanted = chunk.lanes if engine.fixed_lanes else engine.lanes(shape, len(runs), 1)
        lanes = min(wanted, self._lane_limits.get(shape, wanted))
        driver = Driver(
            runs, engine, lanes, stops, measured, is_one_tile=chunk.resumes, stop=self.stop
        )
        tiles = driver.finished_tiles(watcher)
        while True:
            with self.tally.timing("solving"):
                _, tile = next(tiles, (None, None))
            if driver.lanes < lanes:
                self._lane_limits[shape] = driver.lanes
            if tile is None:
                return
            yield tile.outcome(with_state="state" in settings.asked)


class _Progress(Watcher):
    """Puts each tile of a chunk where an earlier sweep left it, and keeps its checkpoint fresh.

    Attributes:
        spent: the checkpoints of finished tiles, which can go once their results are saved.
    """

    def __init__(self, worker: Worker, chunk: Chunk) -> None:
        self.worker = worker
        self.chunk = chunk
        self.store = worker.parts.store
        self.spent: list[str] = []
        self._in_folder = set(checkpoints.paths(self.store))

    def starting(self, tile: Tile, runs: slice) -> None:
        chunk = self.chunk
        self._ids = chunk.ids[chunk.rows(runs)]
        self._path = chunk.settings.snapshot_path(self._ids, chunk.iterations)
        self._reported = 0
        self._save_at = time.monotonic() + SAVE_SECONDS
        if chunk.to_continue is not None:
            self._go_on_from_states(tile, runs, chunk.to_continue)
        if self._path in self._in_folder:
            self._go_on_from_checkpoint(tile)

    def launched(self, tile: Tile, is_stopping: bool) -> None:
        self.worker.advance(len(self._ids) * (tile.done - self._reported) / self.chunk.iterations)
        self._reported = tile.done
        if tile.finished:
            self.worker.tally.engines[tile.engine.name] += len(self._ids)
            if self._path in self._in_folder:
                self.spent.append(self._path)
        elif is_stopping or time.monotonic() >= self._save_at:
            self._write_checkpoint(tile)

    def _go_on_from_states(self, tile: Tile, runs: slice, shorter: StoredRows) -> None:
        first_rows = np.searchsorted(self.chunk.solve_of_row, np.arange(runs.start, runs.stop))
        facts = shorter.part.facts
        stored = tables.unpacked(shorter.table.take(first_rows), facts["forms"])
        if states.go_on(tile, stored, facts):
            self.worker.tally.runs["continued"] += len(self._ids)

    def _go_on_from_checkpoint(self, tile: Tile) -> None:
        arrays = self.store.read_arrays(self._path)
        if arrays is not None:
            _ids, *snapshot = arrays
            with contextlib.suppress(ValueError):  # A state that does not fit starts afresh.
                tile.restore(states.current_snapshot(snapshot, tile))

    def _write_checkpoint(self, tile: Tile) -> None:
        """A flop's checkpoint may be a gigabyte, so it is written less often than a small one."""
        snapshot = tile.snapshot()
        started = time.monotonic()
        self.store.write_arrays(self._path, self._ids, *snapshot)
        self._in_folder.add(self._path)
        pause = SAVE_SECONDS
        if tile.runs.shape.is_large:
            pause = max(pause, _WORK_PER_CHECKPOINT * (time.monotonic() - started))
        self._save_at = time.monotonic() + pause
