"""Solving one chunk on one device, and saving what is finished as it comes."""

import collections
import contextlib
import dataclasses
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
import pyarrow as pa

from kuhn_jax.core.policy import Policy
from kuhn_jax.engine.choice import choose_engine
from kuhn_jax.engine.memo import compile_seconds
from kuhn_jax.engine.recipe import Setup
from kuhn_jax.engine.runs import flatten_runs, from_seeds
from kuhn_jax.engine.schedule import checkpoint_iterations
from kuhn_jax.engine.solution import STATUSES, is_finite, status_codes
from kuhn_jax.engine.tiles import Outcome, Tile
from kuhn_jax.games.poker_shape import PokerShape
from kuhn_jax.sweep import identity, parts, tables
from kuhn_jax.sweep.analyses import analyse
from kuhn_jax.sweep.config import Settings
from kuhn_jax.sweep.grid import Chunk
from kuhn_jax.sweep.store import CHECKPOINTS, Store, StoreError, checksum

SAVE_SECONDS = 20.0  # a kill loses at most two of these: finished tiles, and the current one


@dataclasses.dataclass
class Timing:
    """Seconds spent, and the runs that each engine solved, summed over workers."""

    compiling: float = 0.0
    solving: float = 0.0
    analysing: float = 0.0
    writing: float = 0.0
    engines: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)

    def __add__(self, other: "Timing") -> "Timing":
        return Timing(*(a + b for a, b in zip(vars(self).values(), vars(other).values())))

    @property
    def seconds(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if name != "engines"}


@dataclasses.dataclass
class Worker:
    """`advance` is told of runs as they progress, in fractions where a run is long."""

    store: Store
    settings: Settings
    device: Any
    stop: Any = dataclasses.field(default_factory=threading.Event)
    advance: Callable[[float], None] = lambda runs: None
    timing: Timing = dataclasses.field(default_factory=Timing)
    _lane_limits: dict[Any, int] = dataclasses.field(default_factory=dict)
    _checkpoints: set[str] = dataclasses.field(default_factory=set)  # in the folder
    _spent: list[str] = dataclasses.field(default_factory=list)  # those of finished tiles

    def run(self, chunk: Chunk) -> None:
        """Solve and save the chunk. Trouble with the runs becomes their status."""
        if chunk.setup is None:
            return self.fail(chunk, chunk.families[0][0].error)
        with jax.enable_x64(self.settings.dtype == "float64"), jax.default_device(self.device):
            saved, saved_at = 0, time.monotonic()
            finished: list[Outcome] = []
            self._checkpoints, self._spent = set(self.store.names(CHECKPOINTS)), []
            cause = ""
            try:
                for solved, outcome in self._tiles(chunk, chunk.setup):
                    finished.append(outcome)
                    if time.monotonic() - saved_at > SAVE_SECONDS / 2:
                        self._save(chunk, slice(saved, solved), finished)
                        saved, saved_at, finished = solved, time.monotonic(), []
            except StoreError:
                raise
            except Exception as error:
                cause = f"{type(error).__name__}: {error}"
            solved = saved + sum(len(outcome.record.value) for outcome in finished)
            if finished:
                self._save(chunk, slice(saved, solved), finished)
            if cause:
                self.fail(chunk, cause, slice(solved, len(chunk.seeds)))

    def _tiles(self, chunk: Chunk, setup: Setup) -> Iterator[tuple[int, Outcome]]:
        """Each tile's results, with the solves so far. Lanes that memory has halved stay so."""
        compiling, shape = compile_seconds(), setup.game.shape
        stops = checkpoint_iterations(self.settings.iterations)
        runs = flatten_runs(setup, from_seeds(chunk.seeds), self.settings.iterations)[0]
        engine = choose_engine(
            self.settings.engine, runs.recipe, self.device, chunk.group_solves, stops
        )
        self.timing += Timing(compiling=compile_seconds() - compiling)

        solved, wanted = 0, chunk.lanes if engine.fixed_lanes else engine.lanes(shape, len(runs), 1)
        while solved < len(runs) and not self.stop.is_set():
            lanes = min(wanted, self._lane_limits.get(shape, wanted))
            solves = slice(solved, len(runs) if chunk.resumes else min(solved + lanes, len(runs)))
            tile = Tile(runs[solves], engine, lanes, stops)
            self._solve(tile, chunk.ids[_rows(chunk, solves)])
            if tile.lanes < lanes:
                self._lane_limits[shape] = tile.lanes
            if tile.finished:
                yield (solved := solves.stop), tile.outcome(with_state=False)

    def _solve(self, tile: Tile, ids: np.ndarray) -> None:
        """Launch the tile until it is finished, or stopped."""
        started, compiling = time.perf_counter(), compile_seconds()
        file = f"{checksum(ids.tobytes())}-{ids[0]:016x}.npz"
        name, has_checkpoint = f"{CHECKPOINTS}/{file}", file in self._checkpoints
        if has_checkpoint and (snapshot := self.store.read_arrays(name)) is not None:
            with contextlib.suppress(ValueError):  # a state that does not fit starts afresh
                tile.restore(snapshot[1:])

        reported, saved_at = 0, time.monotonic()
        while not tile.finished and not (self.stop.is_set() and reported):
            tile.launch()
            self.advance(len(ids) * (tile.done - reported) / self.settings.iterations)
            reported = tile.done
            if not tile.finished and (
                self.stop.is_set() or time.monotonic() - saved_at > SAVE_SECONDS
            ):
                self.store.write_arrays(name, ids, *tile.snapshot())
                has_checkpoint, saved_at = True, time.monotonic()
        self._spent += [name] * (has_checkpoint and tile.finished)

        compiling = compile_seconds() - compiling
        self.timing += Timing(compiling, time.perf_counter() - started - compiling)
        self.timing.engines[tile.engine.name] += len(ids) * tile.finished

    def _save(self, chunk: Chunk, solves: slice, outcomes: list[Outcome]) -> None:
        outcome = jax.tree.map(lambda *parts: np.concatenate(parts), *outcomes)
        started, rows, shape = (
            time.perf_counter(),
            _rows(chunk, solves),
            chunk.families[0][0].example.shape,
        )
        analysed = [analyse(name, chunk.families) for name in self.settings.analyses]
        by_game = [
            table.take(chunk.game_of_row[rows]) for table, _ in analysed if table is not None
        ]
        analysed_at = time.perf_counter()

        ids, solve = identity.to_text(chunk.ids[rows]), chunk.solve_of_row[rows] - solves.start
        iteration, value, nash_conv = (x[solve] for x in outcome.record[:3])
        exploitability, target = nash_conv / shape.players, self.settings.target_exploitability
        ok = is_finite(*(x[:, -1] for x in outcome.record[1:3]))
        codes = status_codes(ok, Policy(outcome.policies[: shape.players], shape))
        columns = {
            "status": pa.array(STATUSES).take(codes[solve]),
            "value": value[:, -1],
            "exploitability": exploitability[:, -1],
            "nash_conv": nash_conv[:, -1],
        }
        if isinstance(shape, PokerShape):
            columns["bluff_frequency"] = outcome.policies[0][
                solve, 1 : shape.treeplexes[0].actions[0]
            ].sum(1)
        if target is not None:
            columns["stopped_at"] = pa.array(
                iteration[:, -1], mask=~(exploitability[:, -1] <= target)
            )
        data_sets = {"runs": tables.beside(self._run_table(chunk, rows, columns), *by_game)}
        if "curves" in self.settings.save:
            data_sets["curves"] = tables.curves(ids, iteration, value, exploitability)
        if "policies" in self.settings.save:
            data_sets["policies"] = tables.policies(
                ids, shape, np.concatenate(outcome.policies[: shape.players], axis=1)[solve]
            )
        parts.write(
            self.store,
            data_sets,
            self.settings.asked,
            [note for _, notes in analysed for note in notes],
        )
        while self._spent:
            self.store.remove(self._spent.pop())
        self.timing += Timing(
            analysing=analysed_at - started, writing=time.perf_counter() - analysed_at
        )

    def fail(self, chunk: Chunk, cause: str, solves: slice | None = None) -> None:
        """Save runs as failed."""
        rows = slice(0, len(chunk.ids)) if solves is None else _rows(chunk, solves)
        status = pa.repeat(" ".join(cause.split())[:500], rows.stop - rows.start)
        parts.write(
            self.store,
            {"runs": self._run_table(chunk, rows, {"status": status})},
            self.settings.asked,
            [],
        )
        self.advance(len(status))

    def _run_table(self, chunk: Chunk, rows: slice, columns: dict[str, Any]) -> pa.Table:
        ids = identity.to_text(chunk.ids[rows])
        for name in ("iterations", "dtype", "target_exploitability"):
            columns[name] = pa.repeat(getattr(self.settings, name), len(ids))
        table = tables.beside(pa.table({"run_id": ids, **columns}), chunk.labels[rows])
        return tables.conform(
            table, tables.common_schema([tables.empty("runs").schema, table.schema])
        )


def _rows(chunk: Chunk, solves: slice) -> slice:
    return slice(*np.searchsorted(chunk.solve_of_row, [solves.start, solves.stop]).tolist())
