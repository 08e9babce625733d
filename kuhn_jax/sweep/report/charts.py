"""The findings as charts. These are only their data: the page has Plotly draw them."""

import dataclasses
import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kuhn_jax.display import curves, numbers
from kuhn_jax.sweep.report import labels
from kuhn_jax.sweep.report.answers import chips, value_text
from kuhn_jax.sweep.report.findings import Findings
from kuhn_jax.sweep.report.findings.boards import Aggregate
from kuhn_jax.sweep.report.findings.games import GameFinding, Line
from kuhn_jax.sweep.report.summary import Summary

MOST_GAMES = 12
_MOST_HYPERPARAMETERS = 9
_MOST_LINES = 6
_MOST_OWN_TICKS = 5


@dataclasses.dataclass
class Series:
    """A line or a set of dots. `low` and `high` give a range at each point, and `notes` a name."""

    name: str
    x: list[Any]
    y: list[float | None]
    low: list[float | None] | None = None
    high: list[float | None] | None = None
    notes: list[str] | None = None
    style: int = 0  # It picks the colour and the dashes.


@dataclasses.dataclass
class Mark:
    """A point that the chart names."""

    text: str
    x: Any
    y: float


@dataclasses.dataclass
class Axis:
    """An axis with `categories` lists them down the side, where long names have room."""

    title: str
    is_log: bool = False
    is_share: bool = False
    unit: str = ""
    ticks: list[float] | None = None
    categories: list[str] | None = None


@dataclasses.dataclass
class Chart:
    """`level` draws a dotted line across it."""

    title: str
    x: Axis
    y: Axis
    series: list[Series]
    marks: list[Mark] = dataclasses.field(default_factory=list)
    level: Mark | None = None


class _Placing(NamedTuple):
    """The axis for a parameter, and where each of its values lies on it."""

    axis: Axis
    places: dict[Any, Any]

    def of(self, values: pd.Series) -> list[Any]:
        return [self.places[labels.label(x, 12)] for x in values.tolist()]


def _placing(column: str, values: pd.Series) -> _Placing:
    """Labels such as "33%" lie on a line of numbers, if all of them can."""
    title = labels.in_words(column)
    distinct = values.drop_duplicates().sort_values().tolist()
    texts = [labels.label(x, 12) for x in distinct]
    if values.dtype.kind in "iuf" and np.isfinite(distinct).all():
        places, unit = np.array(distinct, float), ""
    else:
        read = [x for x in map(labels.as_number, texts) if x is not None]
        if len(read) < len(texts) or len({unit for _, unit in read}) > 1:
            return _Placing(Axis(title, categories=texts), dict(zip(texts, texts)))
        places = np.array([number for number, _ in read])
        unit = read[0][1]
    # Values that are spread over a factor of 30, and crowd at the low end, were spaced by logs.
    is_log = 0 < 30 * places.min() < places.max() and places.max() > 4 * np.median(places)
    axis = Axis(title, is_log=bool(is_log), unit=unit)
    if len(places) <= _MOST_OWN_TICKS:
        axis.ticks = places.tolist()
    return _Placing(axis, dict(zip(texts, places.tolist())))


def _plain(values: Iterable[float]) -> list[float | None]:
    """Numbers for JSON, which has no NaN."""
    return [float(f"{x:.6g}") if np.isfinite(x) else None for x in values]


def by_parameter(game: GameFinding, parameter: str) -> list[Chart]:
    """The value along one parameter with its extremes marked, and then any other measures."""
    lines = game.lines(parameter)
    placing = _placing(parameter, pd.concat([line.runs[parameter] for line in lines]))

    def chart(measure: str, axis: Axis) -> Chart:
        series = []
        for number, (name, runs) in enumerate(lines):
            line = Series(name, placing.of(runs[parameter]), _plain(runs[measure]), style=number)
            if measure == "bluff_frequency" and "bluff_low" in runs:
                line.low = _plain(runs.bluff_low)
                line.high = _plain(runs.bluff_high)
            series.append(line)
        return Chart(f"{axis.title} by {placing.axis.title}", placing.axis, axis, series)

    value = chart("value", Axis("OOP's EV" if game.is_spot else "value to player 0"))
    if game.highest.value > game.lowest.value:
        for word, extreme in (("highest", game.highest), ("lowest", game.lowest)):
            (place,) = placing.of(game.variants.loc[[extreme.row], parameter])
            text = f"{word}: {value_text(game, extreme.value)}"
            value.marks.append(Mark(text, place, extreme.value))

    others = {"bluff_frequency": Axis("bluffing frequency", is_share=True)}
    others["index"] = Axis("skill index")
    measured = game.variants.dropna(axis=1, how="all")
    return [value, *(chart(name, axis) for name, axis in others.items() if name in measured)]


def actions(line: Line, parameter: str, probabilities: pd.DataFrame) -> Chart:
    """Some actions' probabilities along a line of variants."""
    values = line.runs[parameter][line.runs.index.isin(probabilities.index)]
    placing = _placing(parameter, values)
    series = [
        Series(name, placing.of(values), _plain(column[values.index]), style=number)
        for number, (name, column) in enumerate(probabilities.items())
    ]
    title = f"the moves that change most with {placing.axis.title}"
    if line.name:
        title += f", at {line.name}"
    return Chart(title, placing.axis, Axis("probability", is_share=True), series)


def skill_ranking(games: list[GameFinding]) -> Chart | None:
    """Each game's median skill index, with the range over its variants."""
    indices = {x.name: x.variants["index"].dropna() for x in games if "index" in x.variants}
    names = [name for name, index in indices.items() if len(index)]
    if len(names) < 2:
        return None
    names.sort(key=lambda name: -indices[name].median())
    low, middle, high = np.transpose([indices[x].quantile([0, 0.5, 1]) for x in names])
    series = Series("", names, _plain(middle), _plain(low), _plain(high))
    axes = Axis("game", categories=names), Axis("skill index")
    return Chart("from pure skill (1) to pure chance (-1)", *axes, [series])


def boards(aggregate: Aggregate) -> Chart:
    """OOP's EV on each board, in a row for each kind. A flop is drawn under its high card."""
    table = aggregate.boards
    kinds = [kinds[0] for kinds in aggregate.boards.kinds]
    rows = aggregate.kinds[aggregate.kinds.index.isin(kinds)]
    rows = rows.sort_values("oop_ev", ascending=False)
    series = [
        Series(f"one {aggregate.street}", kinds, _plain(table.oop_ev), notes=table.card.tolist()),
        Series("mean of the kind", rows.index.tolist(), _plain(rows.oop_ev), style=1),
    ]
    marks = []
    for word, position in (("best", 0), ("worst", -1)):
        board = table.iloc[position]
        text = f"{word}: {board.card}, {chips(board.oop_ev, board['game.pot'])}"
        marks.append(Mark(text, kinds[position], float(board.oop_ev)))
    axes = Axis("kind", categories=rows.index.tolist()), Axis("OOP's EV")
    return Chart(f"OOP's EV by kind of {aggregate.street}", *axes, series, marks)


def convergence(found: Findings) -> dict[str, list[Chart]]:
    """For each game, its exploitability with the best solver marked, and then other metrics."""
    drawn = found.curves.drawn
    styles = {name: k for k, name in enumerate(dict.fromkeys(curve.solver for curve in drawn))}
    charts = {}
    for game in list(dict.fromkeys(curve.game for curve in drawn))[:MOST_GAMES]:
        by_metric = itertools.groupby((x for x in drawn if x.game == game), lambda x: x.metric)
        charts[game] = [_progress(list(own), styles) for _, own in by_metric]
        exploitability = charts[game][0]
        exploitability.marks = _best_solver(found, game, exploitability)
        if found.summary.target:
            exploitability.level = Mark("target", None, found.summary.target)
    return charts


def _progress(lines: list[curves.Curve], styles: dict[str, int]) -> Chart:
    """One metric on one game."""
    metric, against = lines[0].metric, lines[0].against
    is_log = all(curves.has_log_scale(metric, line.quantiles) for line in lines)
    series = []
    for line in lines:
        is_shown = line.places > 0  # A log scale has no place for the start.
        quantiles = curves.above_zero(line.quantiles) if is_log else line.quantiles
        low, median, high = map(_plain, quantiles[:, is_shown])
        places = _plain(line.places[is_shown])
        series.append(Series(line.solver, places, median, low, high, style=styles[line.solver]))
    x = Axis(curves.axis_name(against), is_log=True)
    y = Axis(curves.axis_name(metric), is_log)
    return Chart(f"{y.title} by {x.title}", x, y, series)


def _best_solver(found: Findings, game: str, chart: Chart) -> list[Mark]:
    """A mark on the winner's line, where it met the target or else where it ended."""
    if len(chart.series) < 2:
        return []
    for leader in found.curves.leaders():
        if leader.game == game:
            return [Mark(f"best: {leader.solver}", leader.nodes, leader.exploitability)]
    standings = found.standings[found.standings.game == game]
    best = standings.iloc[0]
    name = found.curves.line_of(standings.setting.iloc[0])
    word = "best" if (standings.place == 1).sum() == 1 else "tied best"
    for line in (line for line in chart.series if line.name == name and line.x):
        point = min(np.searchsorted(line.x, best.stopped_at), len(line.x) - 1)
        height = line.y[point]
        if height is not None:
            return [Mark(f"{word}: {best.setting}", line.x[point], height)]
    return []


def hyperparameters(summary: Summary) -> list[Chart]:
    """Exploitability against each swept parameter of a solver, in a band over the seeds."""
    columns = [*summary.solver_parameters, "iterations"]
    counts = summary.ok.groupby("solver", observed=True)[columns].nunique().stack()
    swept = counts[counts > 1].index[:_MOST_HYPERPARAMETERS]
    return [_hyperparameter(summary.ok[summary.ok.solver == name], x) for name, x in swept]


def _hyperparameter(runs: pd.DataFrame, column: str) -> Chart:
    placing = _placing(column, runs[column].dropna())
    series = []
    for number, (kind, own) in zip(range(_MOST_LINES), runs.groupby("kind", observed=True)):
        by_seed = own.groupby([column, "seed"], observed=True).exploitability.median().unstack()
        quantiles = curves.above_zero(by_seed.quantile([0.1, 0.5, 0.9], axis=1).to_numpy())
        low, median, high = map(_plain, quantiles)
        places = placing.of(by_seed.index.to_series())
        series.append(Series(kind, places, median, low, high, style=number))
    least, place = min((y, x) for line in series for x, y in zip(line.x, line.y) if y is not None)
    mark = Mark(f"lowest: {numbers.error_size(least, scale=0)}", place, least)
    title = f"exploitability of {runs.solver.iloc[0]} by {placing.axis.title}"
    return Chart(title, placing.axis, Axis("exploitability", is_log=True), series, [mark])
