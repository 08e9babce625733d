"""The findings as tables of text, which the page and the terminal both show."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kuhn_jax.display import numbers
from kuhn_jax.sweep.report import labels
from kuhn_jax.sweep.report.answers import chips, value_text
from kuhn_jax.sweep.report.findings.boards import BOARD, FIGURES, Aggregate, Spots
from kuhn_jax.sweep.report.findings.games import GameFinding
from kuhn_jax.sweep.report.findings.strategies import Mix
from kuhn_jax.sweep.report.findings.trees import TreeCost
from kuhn_jax.sweep.report.summary import Summary

_MOST_ROWS = 2000
_MOST_SETTINGS_OF_A_GAME = 20


class Cell(NamedTuple):
    """Its `text`, the number by which it sorts, and how dark it is, from 0 to 1."""

    text: str
    key: float | None = None
    shade: float = 0.0


class Column(NamedTuple):
    name: str
    cells: list[Cell]
    is_number: bool = False


class Table(NamedTuple):
    """`left_out` counts the rows that did not fit."""

    columns: list[Column]
    left_out: int = 0

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        return list(zip(*(column.cells for column in self.columns)))


def _texts(name: str, texts: Iterable[Any]) -> Column:
    return Column(name, [Cell(str(text)) for text in texts])


def _numbers(name: str, values: Any, written: Callable[[float], str], shades: Any = None) -> Column:
    values = np.asarray(values, float)
    shades = np.zeros(len(values)) if shades is None else shades
    cells = [
        Cell(numbers.MISSING) if np.isnan(value) else Cell(written(value), value, shade)
        for value, shade in zip(values.tolist(), shades.tolist())
    ]
    return Column(name, cells, is_number=True)


def _shades(values: Any, least_span: float = 0.0) -> pd.Series:
    """From 0 at the least value to 1 at the greatest. Closer values than the span stay pale."""
    values = pd.Series(np.asarray(values, float))
    span = max(values.max() - values.min(), least_span)
    return ((values - values.min()) / (span or 1)).fillna(0)


def _counts(name: str, values: Any) -> Column:
    return _numbers(name, values, lambda x: "never" if x == np.inf else f"{x:,.0f}")


def _shares(name: str, values: Any) -> Column:
    return _numbers(name, values, numbers.percent, _shades(values, least_span=0.05))


def _errors(name: str, values: pd.Series) -> Column:
    """Exploitabilities are shaded on a log scale, on which 0 stands below all others."""
    positive = values[values > 0]
    stands_for_zero = positive.min() / 10 if len(positive) else 1.0
    logs = np.log(values.clip(lower=stands_for_zero))
    return _numbers(
        name, values, functools.partial(numbers.error_size, scale=0), _shades(logs, least_span=1)
    )


def _parameter(column: str, values: pd.Series) -> Column:
    """Labels sort in their own order, so that 25% comes before 100%."""
    keys = values.cat.codes if values.dtype == "category" else values.fillna(-np.inf)
    cells = [Cell(labels.label(x), key) for x, key in zip(values.tolist(), keys.tolist())]
    return Column(labels.in_words(column), cells)


def values(games: list[GameFinding]) -> Table:
    """Each game's highest and lowest value."""
    columns = [_texts("game", (game.name for game in games))]
    if not any(game.swept for game in games):
        cells = [Cell(value_text(x, x.highest.value), x.highest.value) for x in games]
        return Table([*columns, Column("value", cells, is_number=True)])
    columns.append(_counts("variants", [len(game.variants) for game in games]))
    for word in ("highest", "lowest"):
        extremes = [getattr(game, word) for game in games]
        cells = [Cell(value_text(game, x.value), x.value) for game, x in zip(games, extremes)]
        columns.append(Column(f"{word} value", cells, is_number=True))
        columns.append(_texts("at", (x.place for x in extremes)))
    return Table(columns)


def variants(game: GameFinding) -> Table:
    """Every variant of one game, with the highest value first."""
    runs = game.variants.nlargest(_MOST_ROWS, "value")
    columns = [_parameter(name, runs[name]) for name in game.swept]
    written = functools.partial(value_text, game)
    columns.append(_numbers("value", runs.value, written, _shades(runs.value)))
    if "bluff_frequency" in runs and runs.bluff_frequency.notna().any():
        columns.append(_shares("bluffing frequency", runs.bluff_frequency))
    return Table(columns, len(game.variants) - len(runs))


def strategy(mixes: list[Mix]) -> Table:
    shown = mixes[:_MOST_ROWS]
    columns = [
        _texts("infoset", (mix.infoset for mix in shown)),
        _counts("player", [mix.player for mix in shown]),
        _texts("plays", (mix.plays for mix in shown)),
    ]
    return Table(columns, len(mixes) - len(shown))


def standings(table: pd.DataFrame, has_target: bool, *, with_seeds: bool = True) -> Table:
    """The solver settings of one game or of several, from `Findings.standings`."""
    shown = table.groupby("game", sort=False).head(_MOST_SETTINGS_OF_A_GAME).head(_MOST_ROWS)
    columns = [_texts("solver", shown.setting)]
    if shown.game.nunique() > 1:
        columns.append(_texts("game", shown.game))
    if shown.setting.nunique() > 1:
        columns.append(_counts("place", shown.place))
    if has_target:
        columns.append(_counts("median iterations", shown.stopped_at))
        columns.append(_shares("met target", shown.met))
    columns.append(_errors("median exploitability", shown["median"]))
    if with_seeds and (shown.best_seed < shown.worst_seed).any():
        columns.append(_errors("best seed", shown.best_seed))
        columns.append(_errors("worst seed", shown.worst_seed))
    columns.append(_errors("worst run", shown.worst))
    columns.append(_counts("runs", shown.runs))
    if shown.failed.any():
        columns.append(_counts("failed", shown.failed))
    return Table(columns, len(table) - len(shown))


def failures(table: pd.DataFrame) -> Table:
    shown = table.head(_MOST_ROWS)
    columns = [
        _texts("game", shown.game),
        _texts("solver", shown.setting),
        _texts("cause", shown.status),
        _counts("runs", shown.runs),
        _texts("one run's id", shown.example),
    ]
    return Table(columns, len(table) - len(shown))


def boards(spots: Spots) -> Table:
    """Every spot in the order of its parameters, and then with OOP's best board first."""
    runs = spots.table.sort_values("oop_ev", ascending=False)
    runs = runs.sort_values(spots.varied, kind="stable").head(_MOST_ROWS)
    columns = [_parameter(name, runs[name]) for name in spots.varied]
    has_boards = runs[BOARD].nunique() > 1
    if has_boards or not columns:
        names = runs[BOARD].astype(object).fillna(runs.game.astype(str))
        columns.insert(0, _texts("board", names))
    oop_ev, *other_figures = _spot_figures(runs, spots.frequencies)
    columns.append(oop_ev)  # A phone has room for only one figure beside the board.
    if has_boards:
        columns.append(_texts("kind", (", ".join(kinds) for kinds in runs.kinds)))
    columns += other_figures
    finely = functools.partial(numbers.percent, decimals=3)
    columns.append(_numbers("accuracy", runs.exploitability_percent / 100, finely))
    if has_boards:
        columns.append(_numbers("weight", runs.weight, finely))
    return Table(columns, len(spots.table) - len(runs))


def board_kinds(aggregate: Aggregate, frequencies: list[str]) -> Table:
    kinds = aggregate.kinds
    columns = [
        _texts(f"kind of {aggregate.street}", kinds.index),
        _counts("boards", kinds.boards),
        _numbers("weight", kinds.weight, numbers.percent),
    ]
    return Table(columns + _spot_figures(kinds, frequencies))


def _spot_figures(rows: pd.DataFrame, frequencies: list[str]) -> list[Column]:
    columns = []
    for name in FIGURES:
        if name.endswith("_ev"):
            written = functools.partial(chips, pot=rows["game.pot"].min())
            columns.append(
                _numbers(labels.in_words(name), rows[name], written, _shades(rows[name]))
            )
        else:
            columns.append(_shares(labels.in_words(name), rows[name]))
    return columns + [_shares(name, rows[name]) for name in frequencies if rows[name].notna().any()]


def tree_costs(costs: list[TreeCost]) -> Table:
    written = functools.partial(chips, pot=min(cost.pot for cost in costs))
    losses = [cost.cost for cost in costs]
    columns = [
        _texts("sizes", (cost.sizes for cost in costs)),
        _texts("whose", (cost.seat.upper() if cost.seat else "both" for cost in costs)),
    ]
    if any(cost.against for cost in costs):
        columns.append(_texts("against", (cost.against for cost in costs)))
    if any(cost.place for cost in costs):
        columns.append(_texts("with", (cost.place for cost in costs)))
    shares = [cost.cost / cost.pot for cost in costs]
    columns += [
        _numbers("EV", [cost.ev for cost in costs], written),
        _numbers("cost in chips", losses, written, _shades(losses)),
        _numbers("% of pot", shares, functools.partial(numbers.percent, decimals=2)),
        _numbers("accuracy", [cost.accuracy for cost in costs], numbers.error_size),
        _texts("verdict", map(_verdict, costs)),
    ]
    return Table(columns)


def _verdict(cost: TreeCost) -> str:
    if cost.is_reference:
        return "the reference"
    if cost.is_within_accuracy:
        return "within the solver's accuracy"
    if cost.seat is None:
        return "worse for OOP" if cost.cost > 0 else "better for OOP"
    return "a real loss" if cost.cost > 0 else "a real gain"


def long_values(summary: Summary) -> Table | None:
    """The full text of each value that the report shows cut short; None if there is none."""
    rows = [
        (text, labels.in_words(column), labels.label(value))
        for column, values in summary.written.items()
        for text, value in values.items()
        if "…" in text and len(values) > 1
    ]
    if not rows:
        return None
    names = ("shown as", "parameter", "in full")
    columns = [_texts(name, texts) for name, texts in zip(names, zip(*rows[:_MOST_ROWS]))]
    return Table(columns, max(len(rows) - _MOST_ROWS, 0))
