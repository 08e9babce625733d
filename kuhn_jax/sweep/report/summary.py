"""A sweep's runs, with the names by which a report speaks of their games and solvers."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kuhn_jax import games
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.formats.load import find_game
from kuhn_jax.sweep.plan.grid import Grid
from kuhn_jax.sweep.rebuild import Rebuilder
from kuhn_jax.sweep.report import labels, sizes
from kuhn_jax.sweep.storage import ids
from kuhn_jax.sweep.storage.reader import Reader

_MOST_KINDS_OF_A_GAME = 6
_NAME_DIGITS = 12  # Names must tell settings apart, however close those are.
_ROUNDING = {"float32": 1e-6, "float64": 1e-14}
_TINY_PAYOFFS = 1e-4
_SET_BY_THE_SWEEP = ("game.keep_blocked",)


class Summary:
    """What every part of a report starts from.

    Attributes:
        runs: the stored columns, such as `game.bet`. Parameters that are not numbers are ordered
            categories of labels. Four columns are added. `variant` numbers the games. `title` is a
            game's name. `kind` adds the parameters that make it another game, as in
            `kuhn(cards=5)`. `setting` is the solver with the parameters that vary.
        ok: the runs that did not fail.
        written: for each column of labels, the value that each label stands for.
        target: the exploitability at which runs stop, or None.
    """

    def __init__(
        self, reader: Reader, where: Mapping[str, Any] | None = None, grid: Grid | None = None
    ) -> None:
        self.reader = reader
        self._rebuilder = Rebuilder(reader, grid)
        table = reader.runs(where, compact=True)
        self._ids = table["run_id"].to_numpy()
        self.game_parameters = _parameters(table.schema, "game")
        self.solver_parameters = _parameters(table.schema, "solver")
        self.runs = runs = _as_frame(table)
        discrete = [x for x in self.game_parameters if _is_discrete(table.schema.field(x).type)]
        del table
        pa.default_memory_pool().release_unused()

        target = runs.target_exploitability.max()
        self.target = None if pd.isna(target) else float(target)
        runs["stopped_at"] = runs.stopped_at.astype(float).fillna(np.inf)
        runs["variant"] = numbered(runs, ["game", *self.game_parameters])
        self.written: dict[str, dict[str, Any]] = {}
        for column in (*self.game_parameters, *self.solver_parameters):
            if runs[column].dtype.kind not in "iuf":
                self._label(column)
        runs["title"] = self._titles(named(runs, "game", set(discrete) & {"game.players"}))
        runs["kind"] = self._kinds(discrete)
        runs["setting"] = named(runs, "solver", [*self.solver_parameters, "iterations"])
        is_ok = runs.status == "ok"
        self.ok = runs if is_ok.all() else runs[is_ok]

    @property
    def missing(self) -> int:
        """How many of the config's runs are not solved yet."""
        return max(self.reader.manifest["runs"] - len(self.runs), 0)

    @property
    def notes(self) -> list[str]:
        """The config's notes, and why an analysis has left gaps in these games."""
        mentions = [f" of {game}:" for game in self.runs.game.cat.categories]
        gaps = [note for note in self.reader.notes if any(x in note for x in mentions)]
        return [*self.reader.manifest["notes"], *gaps]

    @property
    def metrics(self) -> list[str]:
        """The names of the metrics that the config asked for."""
        marks = self.reader.manifest["has"].get("runs", ())
        metrics = [mark.removeprefix("metric ") for mark in marks if mark.startswith("metric ")]
        return list(dict.fromkeys(mark.rsplit(" ", 2)[0] for mark in metrics))

    @functools.cached_property
    def is_spot(self) -> pd.Series:
        """For each run, whether its game is a hold'em spot."""
        if "oop_equity" not in self.runs:
            return self.runs.game == "holdem"
        return (self.runs.game == "holdem") | self.runs.oop_equity.notna()

    def varied(self, runs: pd.DataFrame) -> list[str]:
        """The games' parameters that differ among some runs, those with most values first."""
        counts = runs[self.game_parameters].nunique(dropna=False)
        return list(counts[counts > 1].sort_values(ascending=False, kind="stable").index)

    def rounding(self, runs: pd.DataFrame) -> float:
        """The size below which a value or an exploitability of one game's runs counts as 0."""
        return _ROUNDING[runs.dtype.iloc[0]] * self._stakes(runs)

    def _stakes(self, runs: pd.DataFrame) -> float:
        """The rough size of a game's payoffs."""
        largest = runs.value.abs().max()
        if not max(largest, runs.nash_conv.max()) < _TINY_PAYOFFS:
            return max(1.0, largest)
        # Either the stakes are tiny, or the game is fair and solved. Only the game can say which.
        try:
            return float(self.game(runs.index[0]).payoff_range)
        except InputError:  # Its file has changed or moved.
            return 1.0

    def run_ids(self, rows: pd.Index) -> list[str]:
        return ids.to_text(self._ids[rows]).to_pylist()

    def game(self, row: int) -> Game:
        """The game of a row of `runs`, built again."""
        return self._rebuilder.variant("game", self.run_ids(pd.Index([row]))[0])

    def stored(self, name: str, runs: pd.DataFrame) -> pd.DataFrame:
        """The curves or the policies of some of `runs`, whose index becomes the column `row`."""
        rows = pd.DataFrame({"run_id": self.run_ids(runs.index), "row": runs.index}, dtype=object)
        found = self.reader.table(name, self._ids[runs.index]).to_pandas()
        return rows.astype({"run_id": found.run_id.dtype, "row": int}).merge(found)

    def _label(self, column: str) -> None:
        """Turn a column of texts, lists or truth values into ordered labels."""
        codes, stored = pd.factorize(self.runs[column])
        values = [labels.parsed(x) for x in stored.tolist()]
        if column in sizes.SIZE_COLUMNS and self.is_spot[codes >= 0].all():
            values = [sizes.spelled(x) for x in values]
            texts = [labels.label(x) for x in values]
            order = labels.in_numeric_order(dict.fromkeys(texts))
        else:
            texts = labels.shortened([labels.label(x, _NAME_DIGITS) for x in values])
            order = list(dict.fromkeys(texts))
            if all(map(labels.as_number, order)):
                order = labels.in_numeric_order(order)
        self.written[column] = dict(zip(texts, values))
        # A missing value has the code -1, and so picks the -1 at the end.
        places = np.append(pd.Index(order).get_indexer(texts), -1)
        self.runs[column] = pd.Categorical.from_codes(places[codes], order, ordered=True)

    def _kinds(self, discrete: list[str]) -> pd.Series:
        """A game is split by its discrete parameters, if they give only a few kinds of it."""
        kinds = self._titles(named(self.runs, "game", discrete))
        counts = kinds.cat.codes.groupby(self.runs.game, observed=True).transform("nunique")
        is_split = (counts <= _MOST_KINDS_OF_A_GAME) & ~self.is_spot
        titles = self.runs.title
        names = kinds.cat.categories.union(titles.cat.categories, sort=False)
        return kinds.cat.set_categories(names).where(is_split, titles.cat.set_categories(names))

    def _titles(self, names: pd.Series) -> pd.Series:
        """Add to a built-in game's bare name the numbers that are set for all of its runs."""
        return names.cat.rename_categories(self._title)

    def _title(self, name: str) -> str:
        if name not in games.REGISTRY or name == "holdem":
            return name
        own = self.runs.game == name
        shown = []
        for key, default in find_game(name).defaults({}).items():
            column = f"game.{key}"
            if isinstance(default, int | float) and column in self.game_parameters:
                values = [labels.label(x) for x in self.runs[column][own].unique().tolist()[:2]]
                if len(values) == 1 and values[0] not in (labels.label(default), "none"):
                    shown.append(f"{key}={values[0]}")
        return f"{name}({', '.join(shown)})" if shown else name


def _parameters(schema: pa.Schema, kind: str) -> list[str]:
    return [x for x in schema.names if x.startswith(f"{kind}.") and x not in _SET_BY_THE_SWEEP]


def _is_discrete(kind: pa.DataType) -> bool:
    return not (pa.types.is_floating(kind) or pa.types.is_nested(kind))


def _as_frame(table: pa.Table) -> pd.DataFrame:
    """The runs without their ids. A parameter that is a list becomes its text."""
    runs = table.drop_columns(["run_id"]).to_pandas(split_blocks=True)
    for field in table.schema:
        if "." in field.name and pa.types.is_nested(field.type):
            lists = table[field.name].to_pylist()
            runs[field.name] = pd.Categorical([None if x is None else str(x) for x in lists])
    return runs


def numbered(runs: pd.DataFrame, columns: list[str]) -> pd.Series:
    """For each run, a number that it shares with the runs that are equal in these columns."""
    if not columns:
        return pd.Series(0, runs.index)
    return runs.groupby(columns, observed=True, dropna=False, sort=False).ngroup()


def named(runs: pd.DataFrame, kind: str, parameters: Any) -> pd.Series:
    """Each run's game or solver, with those of the parameters that vary under its name."""
    columns = [kind, *parameters]
    number = numbered(runs, columns)
    distinct = runs.loc[number.drop_duplicates().index, columns]
    counts = distinct.groupby(kind, observed=True).nunique(dropna=False).to_dict("index")
    names = []
    for row in distinct.to_dict("records"):
        shown = ", ".join(
            f"{labels.parameter(column)}={labels.label(row[column], _NAME_DIGITS)}"
            for column, count in counts.get(row[kind], {}).items()
            if count > 1
        )
        names.append(f"{row[kind]}({shown})" if shown else row[kind])
    codes, categories = pd.factorize(pd.Series(names, dtype=object))
    return pd.Series(pd.Categorical.from_codes(codes[number], categories), runs.index)
