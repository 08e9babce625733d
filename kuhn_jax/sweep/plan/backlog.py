"""What a folder lacks of a shard's runs, cut into chunks that go on from what it holds."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any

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

_CHUNK_WORK = 1e9  # `Shape.work` × iterations: about a second
_CHUNK_TILES = 32
_CHUNK_ROWS = 2**20  # of the policies data set


@dataclasses.dataclass(frozen=True)
class Chunk:
    """One worker's task, complete in itself so that it can be sent to another machine.

    Several rows share a solve when their seeds cannot matter.
    """

    ids: np.ndarray
    labels: pa.Table  # by row: the game, the solver, their parameters and the seed
    solve_of_row: np.ndarray
    game_of_row: np.ndarray  # among the variants in `families`, end to end
    families: list[tuple[Family, np.ndarray]]
    setup: Setup | str  # by solve; or why there is none
    seeds: np.ndarray  # by solve
    iterations: int
    group_solves: int  # in the whole config, which is what decides the engine
    lanes: int
    settings: Settings
    code: str  # what a user's solver traces to
    resumes: bool = False  # its runs are those of one checkpoint, so they form one tile
    earlier: tuple[Part, pa.Table] | None = None  # by row: runs to analyse, or states to go on from

    def rows(self, solves: slice) -> slice:
        return slice(*np.searchsorted(self.solve_of_row, [solves.start, solves.stop]).tolist())


class Backlog:
    """`done` are the runs that have all that is asked. Those only `solved` lack an analysis."""

    def __init__(self, grid: Grid, shard: Shard, parts: Parts) -> None:
        self.shard, self.parts, self.settings = shard, parts, grid.settings
        self.ids = self.solved = grid.ids(shard)
        asked = self.settings.asked
        idle = (x for x in grid.groups if not (x.error or x.games.example.shape.rows))
        no_policy = joined([group.ids() for group in idle])
        for name, has in (asked | {"runs": self.settings.recorded}).items():
            is_excused = np.isin(self.solved, no_policy) if name == "policies" else False
            self.solved = self.solved[contains(parts.held(name, has), self.solved) | is_excused]
        self.done = self.solved[contains(parts.held("runs", asked["runs"]), self.solved)]
        self._read = functools.lru_cache(maxsize=2)(self._indexed)

    def _indexed(self, part: Part) -> tuple[pa.Table, Index]:
        return (table := self.parts.read(part)), Index(from_text(table["run_id"]))

    def _waiting(self, group: Group) -> tuple[np.ndarray, np.ndarray]:
        ids = group.ids()[rows := group.rows(self.shard)]
        waiting = ~contains(self.done, ids)
        return rows[waiting], ids[waiting]

    def solves_left(self, group: Group) -> int:
        return len(distinct(self._waiting(group)[0] // group.rows_per_solve))

    @functools.cached_property
    def _checkpoints(self) -> list[checkpoints.Checkpoint]:
        return checkpoints.under_way(self.parts.store, self.solved)

    def chunks(self, group: Group, lanes: int) -> Iterator[Chunk]:
        rows, ids = self._waiting(group)
        if not len(rows):
            return
        left, size = np.ones(len(rows), bool), _chunk_solves(group, lanes)

        def cut(at: np.ndarray) -> list[np.ndarray]:
            left[at] = False
            starts = np.unique(rows[at] // group.rows_per_solve, return_index=True)[1][::size]
            return np.split(at, starts[1:]) if len(at) else []

        @functools.cache
        def index(iterations: int) -> Index:
            return Index(group.ids(iterations)[rows])

        def going_on(part: Part, iterations: int, allowed: Any = True) -> Iterator[Chunk]:
            found = index(iterations).find(part.ids[part.ok])
            found = np.unique(found[found >= 0])
            for at in cut(found[(left & allowed)[found]]):
                try:
                    table, own = self._read(part)
                    earlier = part, table.take(own.find(index(iterations).ids[at]))
                except FileNotFoundError:  # another process has moved it
                    earlier = None
                yield _chunk(group, rows[at], ids[at], lanes, earlier=earlier)

        if (is_solved := contains(self.solved, ids)).any():
            for part in self.parts.of("runs", self.settings.recorded)[::-1]:
                yield from going_on(part, group.iterations, is_solved)
        for at in self._under_way(group, index(group.iterations), left):
            yield _chunk(group, rows[at], ids[at], lanes, resumes=True)
        for part in self._states(group):
            yield from going_on(part, part.facts["iterations"])
        for at in cut(np.flatnonzero(left)):
            yield _chunk(group, rows[at], ids[at], lanes)

    def _under_way(self, group: Group, waiting: Index, left: np.ndarray) -> Iterator[np.ndarray]:
        """For each checkpoint, the positions of the waiting runs that can go on from it.

        They are crossed off `left`. A checkpoint may also hold other runs, if the config or the
        grouping has changed since. Then this group's runs are copied to a checkpoint of their own.
        """
        mixed = []
        for checkpoint in self._checkpoints:
            if checkpoint.path != group.settings.snapshot_path(checkpoint.ids, group.iterations):
                continue  # It has recorded other metrics, or at other iterations.
            at = waiting.find(checkpoint.ids)
            if (at >= 0).all() and left[at].all() and (np.diff(at) > 0).all():
                left[at] = False
                yield at
            elif len(at) == checkpoint.solves * group.rows_per_solve:
                mixed.append((checkpoint, at.reshape(checkpoint.solves, -1)))

        for checkpoint, by_solve in mixed:
            is_wanted = ((by_solve >= 0) & left[by_solve]).all(axis=1)
            is_one_solve = np.ptp(by_solve, axis=1) == group.rows_per_solve - 1
            solves = np.flatnonzero(is_wanted & is_one_solve)
            if len(solves):
                solves = solves[np.argsort(by_solve[solves, 0])]
                at = np.sort(by_solve[solves], axis=None)
                ids = waiting.ids[at]
                target = group.settings.snapshot_path(ids, group.iterations)
                checkpoints.copy_some(self.parts.store, checkpoint.path, solves, ids, target)
                left[at] = False
                yield at

    def _states(self, group: Group) -> list[Part]:
        """Those of shorter runs that recorded all that these must, longest first."""
        wanted = self.settings.checkpoints(group.iterations)
        found = [
            part
            for part in self.parts.of("state", self.settings.recorded)
            if (done := part.facts["iterations"]) < group.iterations
            and np.isin(wanted[wanted <= done], part.facts["checkpoints"]).all()
        ]
        return sorted(found, key=lambda part: -part.facts["iterations"])


def _chunk_solves(group: Group, lanes: int) -> int:
    if group.error:
        return _CHUNK_ROWS
    work = max(group.games.example.shape.work, 1) * lanes
    slowness = 100 if isinstance(group.solvers.example.solver, SampledMinimizer) else 1
    by_time = _CHUNK_WORK / (work * group.iterations * slowness)
    by_size = _CHUNK_ROWS / (work * group.rows_per_solve)
    return lanes * int(np.clip(min(by_time, by_size), 1, _CHUNK_TILES))


def _chunk(group: Group, rows: np.ndarray, ids: np.ndarray, lanes: int, **more: Any) -> Chunk:
    game, solver, seed = group.positions(rows)
    seeds = pa.table({"seed": group.seeds[seed].astype(np.int64)})
    labels = beside(group.games.columns(game), group.solvers.columns(solver), seeds)
    solves = rows // group.rows_per_solve
    _, first, solve_of_row = np.unique(solves, return_index=True, return_inverse=True)
    variants, game_of_row = np.unique(game, return_inverse=True)
    setup: Setup | str = group.error
    if not setup:
        games, settings = group.games.build(game[first]), group.settings
        metrics = Metrics.of(
            (*dict.fromkeys(as_metrics(games.shape.metrics) + settings.metrics),), games
        )
        setup = Setup(games, group.solvers.build(solver[first]), settings.target, metrics=metrics)
    return Chunk(
        ids=ids,
        labels=labels,
        solve_of_row=solve_of_row,
        game_of_row=game_of_row,
        families=list(group.games.split(variants)),
        setup=setup,
        seeds=group.seeds[seed[first]],
        iterations=group.iterations,
        group_solves=group.solves,
        lanes=lanes,
        settings=group.settings,
        code=group.code(group.iterations).hash,
        **more,
    )
