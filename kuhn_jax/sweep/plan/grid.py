"""The runs of a config, in groups that share a compiled program."""

import dataclasses
import functools
import itertools
import re
from typing import Any, NamedTuple

import jax
import numpy as np
import pyarrow as pa

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.policy import uniform_policy
from kuhn_jax.engine.metrics import BUILT_IN, Metric
from kuhn_jax.engine.schedule import checkpoint_iterations
from kuhn_jax.engine.solution import convergence_note
from kuhn_jax.formats.calls import user_error
from kuhn_jax.formats.yaml_file import YamlFile
from kuhn_jax.sweep.config.model import MAX_RUNS, Config
from kuhn_jax.sweep.plan import identity, lookup
from kuhn_jax.sweep.plan.fingerprint import fingerprint
from kuhn_jax.sweep.plan.variants import Stack, stacks
from kuhn_jax.sweep.storage.parts import DEFAULT_CHECKPOINTS
from kuhn_jax.sweep.storage.selection import Selection


class Shard(NamedTuple):
    """Share `number` of `total`, counting from 0."""

    number: int = 0
    total: int = 1

    @classmethod
    def parse(cls, text: str | None) -> "Shard":
        match = re.fullmatch(
            r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", "0/1" if text is None else str(text)
        )
        if not match or int(match[1]) >= int(match[2]):
            raise InputError(f"shard must be I/N with I from 0 to N - 1, such as 0/4, not {text!r}")
        return cls(int(match[1]), int(match[2]))


@dataclasses.dataclass(frozen=True)
class Settings:
    """What all runs of a sweep have in common."""

    dtype: str
    engine: str
    target: float | None
    chosen: tuple[int, ...] | None  # checkpoints
    metrics: tuple[Metric, ...]
    analyses: tuple[str, ...]
    asked: dict[str, list[str]]  # for each data set that is kept, what its parts must have

    def checkpoints(self, iterations: int) -> np.ndarray:
        return checkpoint_iterations(
            iterations, self.chosen and [x for x in self.chosen if x < iterations]
        )

    def is_default(self, iterations: int) -> bool:
        return np.array_equal(self.checkpoints(iterations), checkpoint_iterations(iterations))

    def hash(self, iterations: int) -> np.ndarray:
        """Checkpoints decide a result only where a run may freeze at one."""
        matter = self.target is not None and not self.is_default(iterations)
        checkpoints = [self.checkpoints(iterations)] * matter
        return identity.of_value(iterations, self.dtype, self.target, *checkpoints)

    @property
    def recorded(self) -> list[str]:
        """What a part has if it holds the metrics."""
        return [has for has in self.asked["runs"] if has not in self.analyses]


@dataclasses.dataclass(frozen=True, eq=False)
class Group:
    """Every game × every solver × every seed of two stacks, seeds changing fastest."""

    games: Stack
    solvers: Stack
    seeds: np.ndarray
    iterations: int
    settings: Settings

    @property
    def error(self) -> str:
        return self.games.error or self.solvers.error

    @property
    def runs(self) -> int:
        return len(self.games) * len(self.solvers) * len(self.seeds)

    @property
    def uses_seed(self) -> bool:
        return bool(self.solvers.error) or getattr(self.solvers.example.solver, "uses_seed", True)

    @property
    def rows_per_solve(self) -> int:
        return 1 if self.uses_seed else len(self.seeds)

    @property
    def solves(self) -> int:
        return self.runs // self.rows_per_solve

    def positions(self, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        return np.unravel_index(rows, (len(self.games), len(self.solvers), len(self.seeds)))

    def ids(self, iterations: int | None = None, seeds: Any = None) -> np.ndarray:
        """By row; or those that the runs would have with other iterations or seeds."""
        games, solvers = (x.hashes(np.arange(len(x))) for x in (self.games, self.solvers))
        common = self.settings.hash(iterations or self.iterations)
        return identity.of_runs(common, games, solvers, self.seeds if seeds is None else seeds)

    def rows(self, shard: Shard) -> np.ndarray:
        """Rows that share a solve fall in the same shard."""
        owners = self.ids(seeds=None if self.uses_seed else 0 * self.seeds)
        return np.flatnonzero(owners % shard.total == shard.number)


class Grid:
    """Building one checks the whole config."""

    def __init__(self, config: Config, file: YamlFile) -> None:
        games, solvers = (lookup.entries(file, x, getattr(config, x)) for x in ("games", "solvers"))
        runs = sum(e.size for e in games) * sum(e.size for e in solvers)
        if (runs := runs * len(config.seeds) * len(config.iterations)) > MAX_RUNS:
            raise file.error(("games",), f"the grid has {runs:,} runs; the limit is {MAX_RUNS:,}")
        self.solvers, self.games = (
            stacks([f for entry in side for f in entry.families()]) for side in (solvers, games)
        )
        self.settings = _settings(config, lookup.metrics(file, config.metrics))
        self._try_metrics(file)
        self._seeds, self._iterations = config.seeds, config.iterations
        self.groups = [
            Group(game, solver, config.seeds, count, self.settings)
            for game, solver, count in itertools.product(
                self.games, self.solvers, config.iterations
            )
        ]
        self.runs = sum(group.runs for group in self.groups)
        self.solves = sum(group.solves for group in self.groups)
        self._repeats = runs - self.runs

    def _try_metrics(self, file: YamlFile) -> None:
        own = (
            metric
            for metric in self.settings.metrics
            if not (metric.of_play or metric.name in BUILT_IN)
        )
        for metric, stack in itertools.product(own, (x for x in self.games if not x.error)):
            try:
                jax.eval_shape(lambda game, f=metric: f(game, uniform_policy(game)), stack.example)
            except Exception as error:
                cause = (
                    error if isinstance(error, InputError) else user_error(error).partition("\n")[0]
                )
                name = stack.families[0].source.name
                raise file.error(("metrics",), f"{metric.name} fails on {name}: {cause}") from error

    def ids(self, shard: Shard) -> np.ndarray:
        """The sorted ids of the shard's runs."""
        return np.sort(np.concatenate([group.ids()[group.rows(shard)] for group in self.groups]))

    @functools.cached_property
    def selection(self) -> Selection:
        seeds, iterations = self._seeds, self._iterations
        sides = [
            [stack.listing for stack in self.games],
            [stack.listing for stack in self.solvers],
            [pa.table({"iterations": [count]}) for count in iterations],
            [pa.table({"seed": seeds.astype(np.int64)})],
        ]
        ids = [
            identity.of_runs(self.settings.hash(count), games["hash"], solvers["hash"], seeds)
            for games, solvers, count in itertools.product(*sides[:2], iterations)
        ]
        return Selection.of(np.concatenate(ids), sides)

    @functools.cached_property
    def notes(self) -> list[str]:
        """What a reader of the results should know, each said once."""
        notes = []
        for group in (group for group in self.groups if not group.error):
            games = group.games.build(np.arange(min(len(group.games), 16)))
            if note := convergence_note(games, group.solvers.example.solver):
                notes.append(note.replace("This game", group.games.families[0].source.name))
        broken = [stack.error for stack in (*self.games, *self.solvers) if stack.error]
        notes += [f"Cannot be built, so its runs fail: {error}" for error in broken[:3]]
        if self._repeats:
            notes.append(f"{self._repeats:,} runs have the content of others, and are solved once.")
        if self.solves < self.runs:
            notes.append(
                "Seeds cannot matter to a deterministic solver from the uniform start, so those "
                f"were solved once: {self.solves:,} solves serve {self.runs:,} runs."
            )
        return list(dict.fromkeys(notes))


def _settings(config: Config, metrics: tuple[Metric, ...]) -> Settings:
    target, asked = config.target_exploitability, dict[str, list[str]]()
    settings = Settings(
        config.dtype, config.engine, target, config.checkpoints, metrics, config.analyses, asked
    )
    recorded = [f"metric {x.name} {x.of_last} {fingerprint(x.function)[:16]}" for x in metrics]
    spacing = f"checkpoints {identity.of_value(config.checkpoints)[0]:x}"
    spacing = DEFAULT_CHECKPOINTS if all(map(settings.is_default, config.iterations)) else spacing
    asked |= {name: [*recorded, spacing] if name == "curves" else [] for name in config.save}
    asked["runs"] = [*recorded, *config.analyses]
    return settings
