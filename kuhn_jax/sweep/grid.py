"""The runs of a config, in groups that share a compiled program, cut into chunks."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from kuhn_jax.engine.hyperparameters import Hyperparameters
from kuhn_jax.engine.recipe import Setup
from kuhn_jax.engine.solution import convergence_note
from kuhn_jax.solvers.sampling import MCCFR
from kuhn_jax.sweep import identity
from kuhn_jax.sweep.axes import MAX_RUNS
from kuhn_jax.sweep.config import Config, Settings
from kuhn_jax.sweep.entries import read_entry
from kuhn_jax.sweep.tables import beside
from kuhn_jax.sweep.variants import Family, Stack, stacks

_PAGE = 2**18  # runs whose ids are computed at once
_CHUNK_WORK = 1e9  # `Shape.work` × iterations: about a second
_CHUNK_TILES = 32
_CHUNK_ROWS = 2**20  # of the policies data set


class Shard(NamedTuple):
    """Share `number` of `total`, counting from 0."""

    number: int = 0
    total: int = 1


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
    setup: Setup | None  # by solve; None if the game could not be built
    seeds: np.ndarray  # by solve
    group_solves: int  # in the whole config, which is what decides the engine
    lanes: int
    resumes: bool = False  # its runs are those of one checkpoint, so they form one tile


@dataclasses.dataclass(frozen=True, eq=False)
class Group:
    """Every game × every solver × every seed of two stacks, seeds changing fastest."""

    games: Stack
    solvers: Stack
    seeds: np.ndarray
    settings: Settings

    @property
    def runs(self) -> int:
        return len(self.games) * len(self.solvers) * len(self.seeds)

    @property
    def rows_per_solve(self) -> int:
        return 1 if self.solvers.example.uses_seed else len(self.seeds)

    @property
    def solves(self) -> int:
        return self.runs // self.rows_per_solve

    def _positions(self, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        return np.unravel_index(rows, (len(self.games), len(self.solvers), len(self.seeds)))

    def pages(self, shard: Shard) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The shard's rows and their ids. Rows that share a solve fall in the same shard."""
        s = self.settings
        common = identity.of_value(s.iterations, s.dtype, s.target_exploitability)
        size = max(
            _PAGE // self.rows_per_solve * self.rows_per_solve, min(self.rows_per_solve, _PAGE)
        )
        for first in range(0, self.runs, size):
            rows = np.arange(first, min(first + size, self.runs))
            game, solver, seed = self._positions(rows)
            hashes = (common, self.games.hashes(game), self.solvers.hashes(solver))
            ids = identity.of_runs(*hashes, self.seeds[seed])
            if shard.total > 1:
                owner = ids if self.solvers.example.uses_seed else identity.of_runs(*hashes, 0)
                rows, ids = (x[owner % shard.total == shard.number] for x in (rows, ids))
            yield rows, ids

    def solves_left(self, shard: Shard, done: np.ndarray) -> int:
        pages = self._waiting(shard, done)
        return sum(len(np.unique(rows // self.rows_per_solve)) for rows, _ in pages)

    def _waiting(self, shard: Shard, done: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for rows, ids in self.pages(shard):
            waiting = ~identity.contains(done, ids)
            yield rows[waiting], ids[waiting]

    def chunks(
        self, shard: Shard, done: np.ndarray, checkpoints: Sequence[np.ndarray], lanes: int
    ) -> Iterator[Chunk]:
        """The shard's unfinished runs. Those that a checkpoint holds stay together."""
        for rows, ids in list(self._resumed(shard, done, checkpoints)):
            done = np.sort(np.concatenate([done, ids]))
            yield self._chunk(rows, ids, lanes, resumes=True)
        rows, ids, size = np.zeros(0, int), np.zeros(0, np.uint64), self._chunk_solves(lanes)
        for page in self._waiting(shard, done):  # what a page leaves over fills the next chunk
            rows, ids = (np.concatenate(pair) for pair in zip((rows, ids), page))
            starts = np.unique(rows // self.rows_per_solve, return_index=True)[1][::size]
            for start, stop in itertools.pairwise(starts):
                yield self._chunk(rows[start:stop], ids[start:stop], lanes)
            rows, ids = (x[starts.max(initial=0) :] for x in (rows, ids))
        if len(rows):
            yield self._chunk(rows, ids, lanes)

    def _resumed(
        self, shard: Shard, done: np.ndarray, checkpoints: Sequence[np.ndarray]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The rows and ids of each checkpoint whose runs are all the shard's, and unfinished."""
        if not checkpoints:
            return
        saved = np.sort(np.concatenate(checkpoints))
        pages = ((*page, identity.contains(saved, page[1])) for page in self._waiting(shard, done))
        rows, ids = map(np.concatenate, zip(*((r[held], i[held]) for r, i, held in pages)))
        for own in checkpoints:
            if np.array_equal(ids[held := np.isin(ids, own)], own):
                yield rows[held], own
                rows, ids = rows[~held], ids[~held]

    def _chunk_solves(self, lanes: int) -> int:
        if self.games.error:
            return _PAGE
        work = self.games.example.shape.work * lanes
        slowness = 100 if isinstance(self.solvers.example, MCCFR) else 1
        tiles = min(
            _CHUNK_WORK / (work * self.settings.iterations * slowness),
            _CHUNK_ROWS / (work * self.rows_per_solve),
        )
        return lanes * int(np.clip(tiles, 1, _CHUNK_TILES))

    def _chunk(self, rows: np.ndarray, ids: np.ndarray, lanes: int, resumes: bool = False) -> Chunk:
        game, solver, seed = self._positions(rows)
        seeds = pa.table({"seed": self.seeds[seed].astype(np.int64)})
        labels = beside(self.games.columns(game), self.solvers.columns(solver), seeds)
        _, first, solve_of_row = np.unique(
            rows // self.rows_per_solve, return_index=True, return_inverse=True
        )
        games, game_of_row = np.unique(game, return_inverse=True)
        setup = None
        if not self.games.error:
            setup = Setup(
                self.games.build(game[first]),
                Hyperparameters.of(self.solvers.build(solver[first])),
                self.settings.target_exploitability,
            )
        return Chunk(
            ids,
            labels,
            solve_of_row,
            game_of_row,
            list(self.games.split(games)),
            setup,
            self.seeds[seed[first]],
            self.solves,
            lanes,
            resumes,
        )


class Grid:
    """Building one checks the whole config."""

    def __init__(self, config: Config) -> None:
        games, solvers = (
            [read_entry(config.document, (key, k), entry) for k, entry in enumerate(entries)]
            for key, entries in (("games", config.games), ("solvers", config.solvers))
        )
        runs = sum(e.size for e in games) * sum(e.size for e in solvers) * len(config.seeds)
        if runs > MAX_RUNS:
            raise config.document.error(
                ("games",), f"the grid has {runs:,} runs; the limit is {MAX_RUNS:,}"
            )
        solver_stacks, game_stacks = (
            stacks([f for e in side for f in e.families()]) for side in (solvers, games)
        )
        self.groups = [
            Group(g, s, config.seeds, config.settings) for g in game_stacks for s in solver_stacks
        ]
        self.runs = sum(group.runs for group in self.groups)
        self._repeats = runs - self.runs
        self.solves = sum(group.solves for group in self.groups)

    def ids(self, shard: Shard) -> np.ndarray:
        """The sorted ids of the shard's runs."""
        return np.sort(
            np.concatenate([ids for group in self.groups for _, ids in group.pages(shard)])
        )

    @functools.cached_property
    def notes(self) -> list[str]:
        """What a reader of the results should know, each said once."""
        notes = []
        for group in (group for group in self.groups if not group.games.error):
            games = group.games.build(np.arange(min(len(group.games), 16)))
            if note := convergence_note(games, group.solvers.example):
                notes.append(note.replace("This game", group.games.families[0].source.name))
        broken = [group.games.error for group in self.groups if group.games.error]
        notes += [f"Cannot be built, so its runs fail: {error}" for error in broken[:3]]
        if self._repeats:
            notes.append(
                f"{self._repeats:,} runs repeat others (games count by content), and are made once."
            )
        if self.solves < self.runs:
            notes.append(
                "Seeds cannot matter to a deterministic solver from the uniform start, so "
                "those were "
                f"solved once: {self.solves:,} solves serve {self.runs:,} runs."
            )
        return list(dict.fromkeys(notes))
