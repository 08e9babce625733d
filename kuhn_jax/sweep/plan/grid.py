"""The runs of a config, in groups that share a compiled program."""

import dataclasses
import functools
import itertools
import re
import uuid
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from kuhn_jax.compiler.freshness import tracing_afresh
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.shape import Shape
from kuhn_jax.engine.metrics import Metric
from kuhn_jax.engine.solution import convergence_note
from kuhn_jax.formats.calls import user_error
from kuhn_jax.formats.yaml_file import YamlFile
from kuhn_jax.sweep.config.model import MAX_RUNS, Config
from kuhn_jax.sweep.plan import identity, lookup, traces
from kuhn_jax.sweep.plan.entry import Entry
from kuhn_jax.sweep.plan.settings import Settings, built_in_name, metric_mark
from kuhn_jax.sweep.plan.stacks import Stack, stacks
from kuhn_jax.sweep.storage.selection import Selection

MAX_POLICY_ROWS = 20_000_000


class Shard(NamedTuple):
    """Share `number` of `total`, counting from 0."""

    number: int = 0
    total: int = 1

    @classmethod
    def parse(cls, text: str | None) -> "Shard":
        if text is None:
            return cls()
        match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", str(text))
        if not match or int(match[1]) >= int(match[2]):
            raise InputError(f"shard must be I/N with I from 0 to N - 1, such as 0/4, not {text!r}")
        return cls(number=int(match[1]), total=int(match[2]))


class Code(NamedTuple):
    """The hash of a solver's trace, which is empty for a built-in one; and why tracing failed."""

    hash: str = ""
    error: str = ""


@dataclasses.dataclass(frozen=True, eq=False)
class Group:
    """Every game × every solver × every seed of two stacks, seeds changing fastest."""

    games: Stack
    solvers: Stack
    seeds: np.ndarray
    iterations: int
    settings: Settings
    _codes: dict[int, Code] = dataclasses.field(default_factory=dict)  # The key is the iterations.

    @property
    def error(self) -> str:
        """Why all of the runs fail, if that is known beforehand."""
        return self.games.error or self.solvers.error or self.code(self.iterations).error

    @property
    def shape(self) -> Shape:
        """That of all its games. A group with an `error` may have none."""
        return self.games.example.shape

    @property
    def keeps_policies(self) -> bool:
        """Whether a finished run has stored rows of a policy. A game with no decision has none."""
        if self.error:
            return True
        return "policies" in self.settings.saved and self.shape.rows > 0

    def code(self, iterations: int) -> Code:
        """What a user's solver traces to on these games, in a run of so many iterations."""
        if self.solvers.is_built_in or self.games.error or self.solvers.error:
            return Code()
        if iterations not in self._codes:
            try:
                with self.settings.applied():
                    traced = traces.of_solver(self.games.example, self.solvers.example, iterations)
                self._codes[iterations] = Code(traced)
            except Exception as error:
                self._codes[iterations] = Code("cannot be traced", user_error(error))
        return self._codes[iterations]

    def shared_hash(self, iterations: int) -> np.ndarray:
        """What the ids of all the runs have in common."""
        shared = self.settings.hash(iterations)
        code = self.code(iterations)
        return shared ^ identity.of_value(code.hash) if code.hash else shared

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
        """Each row's game, solver and seed, as places in the two stacks and in `seeds`."""
        return np.unravel_index(rows, (len(self.games), len(self.solvers), len(self.seeds)))

    def ids(self, iterations: int | None = None, seeds: Any = None) -> np.ndarray:
        """By row; or those that the runs would have with other iterations or seeds."""
        games = self.games.hashes(np.arange(len(self.games)))
        solvers = self.solvers.hashes(np.arange(len(self.solvers)))
        shared = self.shared_hash(iterations or self.iterations)
        return identity.of_runs(shared, games, solvers, self.seeds if seeds is None else seeds)

    def rows(self, shard: Shard) -> np.ndarray:
        """The shard's rows. Those that share a solve fall in the same shard."""
        if shard.total == 1:
            return np.arange(self.runs)
        owners = self.ids(seeds=self.seeds if self.uses_seed else np.zeros_like(self.seeds))
        return np.flatnonzero(owners % shard.total == shard.number)


class Grid:
    """Building one checks the whole config."""

    def __init__(self, config: Config, file: YamlFile) -> None:
        games = lookup.entries(file, "games", config.games)
        solvers = lookup.entries(file, "solvers", config.solvers)
        pairs = sum(entry.size for entry in games) * sum(entry.size for entry in solvers)
        runs = pairs * len(config.seeds) * len(config.iterations)
        if runs > MAX_RUNS:
            raise file.error(("games",), f"the grid has {runs:,} runs; the limit is {MAX_RUNS:,}")
        settings = _settings(config, lookup.metrics(file, config.metrics), [*games, *solvers])
        with tracing_afresh(settings.token):
            self.solvers = stacks([family for entry in solvers for family in entry.families()])
            self.games = stacks([family for entry in games for family in entry.families()])
        with settings.applied():
            marks = {stack: _metric_marks(settings, stack, file) for stack in self.games}
            if "gradient" in settings.analyses:
                settings = dataclasses.replace(settings, slopes=_slopes(self.games))

        all_marks = dict.fromkeys(itertools.chain(*marks.values()))
        self.settings = dataclasses.replace(settings, recorded=tuple(all_marks))
        self._seeds = config.seeds
        self.groups = []
        for game, solver, count in itertools.product(self.games, self.solvers, config.iterations):
            own = dataclasses.replace(_suited_to(game, settings, file), recorded=marks[game])
            self.groups.append(Group(game, solver, config.seeds, count, own))
        self.runs = sum(group.runs for group in self.groups)
        self.solves = sum(group.solves for group in self.groups)
        self._repeats = runs - self.runs

    def is_repeatable(self) -> bool:
        """Whether planning again gives the same ids and marks, which shards rely on."""
        for group in (group for group in self.groups if not group.error):
            code = group.code(group.iterations).hash
            game = group.games.example
            with self.settings.applied():
                if code and code != traces.of_solver(game, group.solvers.example, group.iterations):
                    return False
                marks = tuple(metric_mark(metric, game) for metric in self.settings.metrics)
            if marks != group.settings.recorded:
                return False
        return True

    def ids(self, shard: Shard) -> np.ndarray:
        """The sorted ids of the shard's runs."""
        return np.sort(np.concatenate([group.ids()[group.rows(shard)] for group in self.groups]))

    @functools.cached_property
    def selection(self) -> Selection:
        """The runs to show. It has one block for each group, in the same order."""
        sides = [
            [stack.listing for stack in self.games],
            [stack.listing for stack in self.solvers],
            [pa.table({"iterations": [count]}) for count in self.settings.lengths],
            [pa.table({"seed": self._seeds.astype(np.int64)})],
        ]
        ids = []
        for group in self.groups:
            games = group.games.listing["hash"]
            solvers = group.solvers.listing["hash"]
            shared = group.shared_hash(group.iterations)
            ids.append(identity.of_runs(shared, games, solvers, group.seeds))
        return Selection.of(np.concatenate(ids), sides)

    @functools.cached_property
    def notes(self) -> list[str]:
        """What a reader of the results should know, each said once."""
        notes = []
        for group in (group for group in self.groups if not group.error):
            games = group.games.build(np.arange(min(len(group.games), 16)))
            note = convergence_note(games, group.solvers.example.solver)
            if note:
                notes.append(note.replace("This game", group.games.families[0].source.name))
        broken = [stack.error for stack in (*self.games, *self.solvers) if stack.error]
        notes += [f"Cannot be built, so its runs fail: {error}" for error in broken[:3]]
        if any(group.settings.saved != self.settings.saved for group in self.groups):
            notes.append(
                "The policies of flops and other large games are not kept, since they would fill "
                "the disk. To study one, solve it with `kuhn-jax solve --output`."
            )
        if self._repeats:
            notes.append(f"{self._repeats:,} runs have the content of others, and are solved once.")
        if self.solves < self.runs:
            notes.append(
                "Seeds cannot matter to a deterministic solver from the uniform start, so those "
                f"were solved once: {self.solves:,} solves serve {self.runs:,} runs."
            )
        return list(dict.fromkeys(notes))


def _settings(config: Config, metrics: tuple[Metric, ...], entries: list[Entry]) -> Settings:
    is_all_built_in = all(x.source.built_in for x in entries) and all(map(built_in_name, metrics))
    return Settings(
        dtype=config.dtype,
        engine=config.engine,
        target=config.target_exploitability,
        chosen=config.checkpoints,
        lengths=tuple(config.iterations),
        metrics=metrics,
        analyses=config.analyses,
        saved=config.save,
        token=None if is_all_built_in else uuid.uuid4().hex,
    )


def _suited_to(games: Stack, settings: Settings, file: YamlFile) -> Settings:
    """A large game is measured less often, and keeps its policy only if the config insists."""
    if games.error:
        return settings
    shape = games.example.shape
    if not shape.is_large:
        return settings
    saved = settings.saved
    written = file.data.get("save", {})
    if isinstance(written, dict) and "policies" not in written:
        saved = tuple(name for name in saved if name != "policies")
    if "policies" in saved and shape.rows > MAX_POLICY_ROWS:
        raise file.error(
            ("save",),
            f"a policy of {shape.rows:,} rows is past the limit of {MAX_POLICY_ROWS:,} for a "
            "table; save `state`, from which `results.solution` gives the policy",
        )
    return dataclasses.replace(settings, is_large=True, saved=saved)


def _metric_marks(settings: Settings, games: Stack, file: YamlFile) -> tuple[str, ...]:
    """A metric that cannot be traced on the games is a mistake in the config."""
    marks = []
    for metric in settings.metrics:
        try:
            marks.append(metric_mark(metric, games.example))
        except Exception as error:
            cause = str(error)
            if not isinstance(error, InputError):
                cause = user_error(error).partition("\n")[0]
            name = games.families[0].source.name
            raise file.error(("metrics",), f"{metric.name} fails on {name}: {cause}") from error
    return tuple(marks)


def _slopes(games: list[Stack]) -> str:
    """One hash of the derivatives of all the user's games; empty if there are none."""
    families = [family for stack in games for family in stack.families]
    found = {(family.hashes(np.arange(1))[0], family.slopes()) for family in families}
    named = sorted(f"{game:x} {slopes}" for game, slopes in found if slopes)
    return identity.as_text(named) if named else ""
