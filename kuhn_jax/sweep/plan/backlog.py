"""What a folder lacks of a shard's runs, cut into chunks that go on from what it holds."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from kuhn_jax.engine.metrics import Metrics, as_metrics
from kuhn_jax.engine.run_data import Setup
from kuhn_jax.solvers.sampling import SampledMinimizer
from kuhn_jax.sweep.plan.grid import Grid, Group, Shard
from kuhn_jax.sweep.plan.settings import Settings
from kuhn_jax.sweep.plan.variants import Family
from kuhn_jax.sweep.storage import checkpoints
from kuhn_jax.sweep.storage.ids import Index, contains, distinct, from_text, joined
from kuhn_jax.sweep.storage.parts import Part, Parts
from kuhn_jax.sweep.storage.tables import beside

_CHUNK_WORK = 1e9  # This much `Shape.work` × iterations takes about a second.
_SAMPLING_SLOWNESS = 100
_CHUNK_TILES = 32
_CHUNK_ROWS = 2**20  # This bounds a chunk's rows of the policies data set.


class StoredRows(NamedTuple):
    """Some rows of a stored part, one for each run of a chunk."""

    part: Part
    table: pa.Table


@dataclasses.dataclass(frozen=True)
class Chunk:
    """One worker's task, complete in itself so that it can be sent to another machine.

    A *row* is one of its runs. Several rows share a *solve* when their seeds cannot matter.

    Attributes:
        labels: for each row, the game, the solver, their parameters and the seed.
        game_of_row: each row's place among the variants in `families`, laid end to end.
        setup: the games and solvers, by solve. It is None if they have an `error`.
        seeds: by solve.
        group_solves: how many solves the whole group has, which is what decides the engine.
        code: what a user's solver traces to.
        resumes: whether the runs are those of one checkpoint, and so must form one tile.
        to_analyse: the finished runs, if all that they lack is an analysis.
        to_continue: the states of shorter runs to go on from.
    """

    ids: np.ndarray
    labels: pa.Table
    solve_of_row: np.ndarray
    game_of_row: np.ndarray
    families: list[tuple[Family, np.ndarray]]
    setup: Setup | None
    error: str
    seeds: np.ndarray
    iterations: int
    group_solves: int
    lanes: int
    settings: Settings
    code: str
    resumes: bool = False
    to_analyse: StoredRows | None = None
    to_continue: StoredRows | None = None

    def rows(self, solves: slice) -> slice:
        """The rows that these solves serve."""
        first, end = np.searchsorted(self.solve_of_row, [solves.start, solves.stop]).tolist()
        return slice(first, end)


class Backlog:
    """Which of a shard's runs a folder holds. Each of these attributes is a sorted array of ids.

    Attributes:
        ids: all of the shard's runs.
        solved: those that are stored, but may lack an analysis.
        done: those that have all that the config asks for.
    """

    def __init__(self, grid: Grid, shard: Shard, parts: Parts) -> None:
        self.shard = shard
        self.parts = parts
        self.settings = grid.settings
        self.ids = self.solved = grid.ids(shard)
        asked = self.settings.asked
        for name, marks in (asked | {"runs": self.settings.recorded}).items():
            is_held = contains(parts.held(name, marks), self.solved)
            if name == "policies":
                excused = [group.ids() for group in grid.groups if not group.keeps_policies]
                is_held |= np.isin(self.solved, joined(excused))
            self.solved = self.solved[is_held]
        self.done = self.solved[contains(parts.held("runs", asked["runs"]), self.solved)]
        self._read = functools.lru_cache(maxsize=2)(self._read_with_index)

    def solves_left(self, group: Group) -> int:
        return len(distinct(self._rows_to_do(group) // group.rows_per_solve))

    def chunks(self, group: Group, lanes: int) -> Iterator[Chunk]:
        """The group's runs that are not done. Each goes on from the most that the folder holds."""
        waiting = _Waiting(group, self._rows_to_do(group), lanes)
        if not len(waiting.rows):
            return
        is_solved = contains(self.solved, waiting.ids)
        if is_solved.any():
            for part in reversed(self.parts.of("runs", self.settings.recorded)):
                found = waiting.held_by(part, group.iterations)
                for positions in waiting.take(found[is_solved[found]]):
                    stored = self._stored(part, waiting.ids[positions])
                    yield waiting.chunk(positions, to_analyse=stored)
        for positions in self._under_way(waiting):
            yield waiting.chunk(positions, resumes=True)
        for part in self._shorter_states(group):
            iterations = part.facts["iterations"]
            for positions in waiting.take(waiting.held_by(part, iterations)):
                stored = self._stored(part, waiting.index(iterations).ids[positions])
                yield waiting.chunk(positions, to_continue=stored)
        for positions in waiting.take(np.flatnonzero(waiting.is_left)):
            yield waiting.chunk(positions)

    def _rows_to_do(self, group: Group) -> np.ndarray:
        rows = group.rows(self.shard)
        return rows[~contains(self.done, group.ids()[rows])]

    def _read_with_index(self, part: Part) -> tuple[pa.Table, Index]:
        table = self.parts.read(part)
        return table, Index(from_text(table["run_id"]))

    def _stored(self, part: Part, ids: np.ndarray) -> StoredRows | None:
        try:
            table, index = self._read(part)
        except FileNotFoundError:  # Another process has moved it, so these runs start afresh.
            return None
        return StoredRows(part, table.take(index.find(ids)))

    @functools.cached_property
    def _checkpoints(self) -> list[checkpoints.Checkpoint]:
        return checkpoints.under_way(self.parts.store, self.solved)

    def _under_way(self, waiting: "_Waiting") -> Iterator[np.ndarray]:
        """For each checkpoint, take the waiting runs that can go on from it.

        A checkpoint may also hold other runs, if the config or the grouping has changed since. Then
        this group's runs are copied to a checkpoint of their own.
        """
        group = waiting.group
        is_left = waiting.is_left
        mixed = []
        for checkpoint in self._checkpoints:
            if checkpoint.path != group.settings.snapshot_path(checkpoint.ids, group.iterations):
                continue  # It has recorded other metrics, or at other iterations.
            positions = waiting.index(group.iterations).find(checkpoint.ids)
            is_in_order = (np.diff(positions) > 0).all()
            if (positions >= 0).all() and is_left[positions].all() and is_in_order:
                is_left[positions] = False
                yield positions
            elif len(positions) == checkpoint.solves * group.rows_per_solve:
                mixed.append((checkpoint, positions.reshape(checkpoint.solves, -1)))

        for checkpoint, by_solve in mixed:
            is_wanted = ((by_solve >= 0) & is_left[by_solve]).all(axis=1)
            is_one_solve = np.ptp(by_solve, axis=1) == group.rows_per_solve - 1
            solves = np.flatnonzero(is_wanted & is_one_solve)
            if len(solves):
                solves = solves[np.argsort(by_solve[solves, 0])]
                positions = np.sort(by_solve[solves], axis=None)
                ids = waiting.ids[positions]
                target = group.settings.snapshot_path(ids, group.iterations)
                checkpoints.copy_some(self.parts.store, checkpoint.path, solves, ids, target)
                is_left[positions] = False
                yield positions

    def _shorter_states(self, group: Group) -> list[Part]:
        """The states of shorter runs that recorded all that these must, longest first."""
        wanted = group.settings.checkpoints(group.iterations)
        found = []
        for part in self.parts.of("state", self.settings.recorded):
            done = part.facts["iterations"]
            has_checkpoints = np.isin(wanted[wanted <= done], part.facts["checkpoints"]).all()
            if done < group.iterations and has_checkpoints:
                found.append(part)
        return sorted(found, key=lambda part: -part.facts["iterations"])


class _Waiting:
    """The rows of a group that are still to do. A *position* is a place among those."""

    def __init__(self, group: Group, rows: np.ndarray, lanes: int) -> None:
        self.group = group
        self.rows = rows
        self.lanes = lanes
        self.ids = group.ids()[rows]
        self.is_left = np.ones(len(rows), bool)
        self._indices: dict[int, Index] = {}

    def index(self, iterations: int) -> Index:
        """Finds the runs by the ids that they would have with so many iterations."""
        if iterations not in self._indices:
            self._indices[iterations] = Index(self.group.ids(iterations)[self.rows])
        return self._indices[iterations]

    def held_by(self, part: Part, iterations: int) -> np.ndarray:
        """The positions of the runs that are left, and that the part holds at these iterations."""
        found = self.index(iterations).find(part.ids[part.ok])
        found = np.unique(found[found >= 0])
        return found[self.is_left[found]]

    def take(self, positions: np.ndarray) -> list[np.ndarray]:
        """Cross these runs off, and cut them into the positions of each chunk."""
        if not len(positions):
            return []
        self.is_left[positions] = False
        solves = self.rows[positions] // self.group.rows_per_solve
        _, first_of_solve = np.unique(solves, return_index=True)
        chunk_starts = first_of_solve[:: _chunk_solves(self.group, self.lanes)]
        return np.split(positions, chunk_starts[1:])

    def chunk(self, positions: np.ndarray, **origin: Any) -> Chunk:
        """`origin` says what the runs go on from, in the fields of `Chunk` for that."""
        group, rows = self.group, self.rows[positions]
        game, solver, seed = group.positions(rows)
        seeds = pa.table({"seed": group.seeds[seed].astype(np.int64)})
        solves = rows // group.rows_per_solve
        _, first, solve_of_row = np.unique(solves, return_index=True, return_inverse=True)
        variants, game_of_row = np.unique(game, return_inverse=True)
        return Chunk(
            ids=self.ids[positions],
            labels=beside(group.games.columns(game), group.solvers.columns(solver), seeds),
            solve_of_row=solve_of_row,
            game_of_row=game_of_row,
            families=list(group.games.split(variants)),
            setup=None if group.error else _setup(group, game[first], solver[first]),
            error=group.error,
            seeds=group.seeds[seed[first]],
            iterations=group.iterations,
            group_solves=group.solves,
            lanes=self.lanes,
            settings=group.settings,
            code=group.code(group.iterations).hash,
            **origin,
        )


def _chunk_solves(group: Group, lanes: int) -> int:
    """A chunk is some whole tiles, as far as its time and the size of its policies allow."""
    if group.error:
        return _CHUNK_ROWS
    tile_work = max(group.shape.work, 1) * lanes
    tiles_by_time = _CHUNK_WORK / (tile_work * group.iterations)
    if isinstance(group.solvers.example.solver, SampledMinimizer):
        tiles_by_time /= _SAMPLING_SLOWNESS
    tiles_by_size = _CHUNK_ROWS / (tile_work * group.rows_per_solve)
    return lanes * int(np.clip(min(tiles_by_time, tiles_by_size), 1, _CHUNK_TILES))


def _setup(group: Group, game_numbers: np.ndarray, solver_numbers: np.ndarray) -> Setup:
    games = group.games.build(game_numbers)
    solvers = group.solvers.build(solver_numbers)
    # A game's own metrics, such as a spot's EVs, come before those of the config.
    metrics = tuple(dict.fromkeys(as_metrics(games.shape.metrics) + group.settings.metrics))
    return Setup(games, solvers, group.settings.target, metrics=Metrics.of(metrics, games))
