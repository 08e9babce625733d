"""The figures of a sweep's report. Their number and their points are capped."""

import itertools
import types
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kuhn_jax.plot import skill_map, style
from kuhn_jax.plot.learning import band
from kuhn_jax.sweep.digest import Digest, short

MAX_GAMES = 12
_MAX_PARAMETERS = 4
_MAX_LEVELS = 48
_MAX_LINES = 4
_MEASURES = {"value": "value", "bluff_frequency": "bluffing frequency", "index": "skill index"}


def _grid(
    count: int, columns: int, width: float = 4.0, height: float = 3.0
) -> tuple[Figure, list[Axes]]:
    columns = min(count, columns)
    rows = -(-count // columns)
    figure = style.figure(max(width * columns, 6), height * rows + 0.6)
    return figure, [style.axes(figure.add_subplot(rows, columns, k + 1)) for k in range(count)]


def convergence(digest: Digest) -> Figure | None:
    if not (bands := digest.bands()):
        return None
    games, lines = (sorted(set(names)) for names in zip(*bands))
    figure, panels = _grid(min(len(games), MAX_GAMES), 2 if len(games) in (2, 4) else 3, 4.6, 3.3)
    handles = {}
    for game, ax in zip(games, panels):
        ax.set_title(style.text(game, 40), fontsize=11)
        if digest.target > 0:
            ax.axhline(digest.target, color="0.4", linestyle=":")
        for index, line in enumerate(lines):
            if (game, line) in bands:
                band(ax, *bands[game, line], line, index)
                handles[line] = ax.lines[-1]
    columns = 2 if max(map(len, lines)) > 20 or len(panels) == 1 else 4
    figure.legend(
        handles=list(handles.values()),
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        fontsize=9,
    )
    return figure


def landscape(digest: Digest) -> Figure | None:
    """The map of skill against luck, if that analysis was asked for."""
    if not {"index", "volatility"} <= set(digest.ok):
        return None
    points: dict[str, Any] = {}
    for game, runs in digest.ok.dropna(subset="index").groupby("game", observed=True):
        swept = _swept(runs, digest.parameters["game"])
        variants = runs.drop_duplicates(swept or "game").head(2000)
        for row in variants.to_dict("records") if len(variants) <= 4 else ():
            arguments = ", ".join(f"{name}={short(row[name])}" for name in swept)
            points[_point_name(game) + (f"({arguments})" if swept else "")] = types.SimpleNamespace(
                index=row["index"], volatility=row["volatility"]
            )
        if len(variants) > 4:
            points[_point_name(game)] = types.SimpleNamespace(
                index=variants["index"], volatility=variants.volatility
            )
    if not points:
        return None
    figure = style.figure(10, 6.2)
    skill_map(points, figure.add_subplot())
    return figure


def _point_name(game: str) -> str:
    return game.removeprefix("openspiel:").rpartition(".py:")[2]


def by_parameter(digest: Digest) -> Iterator[tuple[str, Figure]]:
    """Per game: each measure against each swept parameter, then heat maps for pairs of them."""
    shown = 0
    for game, runs in digest.ok.groupby("game", observed=True):
        swept = _swept(runs, digest.parameters["game"])[:_MAX_PARAMETERS]
        if not swept or (shown := shown + 1) > MAX_GAMES:
            continue
        measures = [name for name in _MEASURES if name in runs and runs[name].notna().any()]
        levels = {name: _levels(runs[name]) for name in swept}
        pairs = list(itertools.combinations(swept, 2))[:3]
        figure, panels = _grid((len(swept) + len(pairs)) * len(measures), len(measures), 4.6, 2.8)
        axes = iter(panels)
        for name, measure in itertools.product(swept, measures):
            others = [other for other in swept if other != name]
            _profiles(next(axes), runs, measure, name, others[0] if len(others) == 1 else "")
        for (y, x), measure in itertools.product(pairs, measures):
            _heat_map(next(axes), runs[measure], levels[x], levels[y], (x, y))
        yield game, figure


def by_solver_parameter(digest: Digest) -> Figure | None:
    """Exploitability against each swept hyperparameter."""
    by_solver = digest.ok.groupby("solver", observed=True)
    swept = [
        (solver, runs, name)
        for solver, runs in by_solver
        for name in _swept(runs, digest.parameters["solver"])
    ]
    if not swept:
        return None
    figure, panels = _grid(min(len(swept), 9), 3)
    for ax, (solver, runs, name) in zip(panels, swept):
        floor = runs.exploitability[runs.exploitability > 0].min()  # for the log scale
        _profiles(
            ax, runs.assign(exploitability=runs.exploitability.clip(floor)), "exploitability", name
        )
        ax.set(yscale="log", title=style.text(solver))
    return figure


def _swept(runs: pd.DataFrame, names: list[str]) -> list[str]:
    return [name for name in names if runs[name].nunique(dropna=False) > 1]


def _levels(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each run's level, and the levels' values. Many values are merged into bins."""
    if column.dtype.kind not in "iuf" or not np.isfinite(column).all():
        column = column.astype(object).map(short)
    codes, values = pd.factorize(column, sort=True)
    bins = min(len(values), _MAX_LEVELS)
    middles = (2 * np.arange(bins) + 1) * len(values) // (2 * bins)
    return codes * bins // len(values), np.asarray(values)[middles]


def _profiles(ax: Axes, runs: pd.DataFrame, measure: str, name: str, other: str = "") -> None:
    """A measure against a parameter, with a line for each of a few values of the `other`."""
    codes, values = _levels(runs[name])
    numeric = values.dtype.kind in "iuf"
    x = values if numeric else np.arange(len(values))
    lines: Any = [("", np.ones(len(runs), bool))]
    if other:
        distinct = runs[other].drop_duplicates().dropna().sort_values().to_numpy()
        shown = np.unique(np.linspace(0, len(distinct) - 1, _MAX_LINES).round().astype(int))
        lines = [
            (f"{other} {short(v)}", (runs[other] == v).to_numpy()) for v in distinct[shown].tolist()
        ]
    for k, (label, mask) in enumerate(lines):
        by_level, color = runs[mask].groupby(codes[mask]), style.color(k)
        spread = by_level[measure].quantile([0.1, 0.5, 0.9]).unstack()
        at, (low, middle, high) = x[spread.index], spread.to_numpy().T
        ax.plot(
            at,
            middle,
            "o-" if numeric else "o",
            markersize=3,
            color=color,
            label=style.text(label, 30),
        )
        if measure == "bluff_frequency" and "bluff_low" in runs:
            ax.vlines(
                at,
                by_level.bluff_low.median(),
                by_level.bluff_high.median(),
                color=color,
                alpha=0.35,
            )
        ax.fill_between(at, low, high, color=color, alpha=0.15, linewidth=0)
    if other:
        ax.legend(frameon=False, fontsize=8)
    if not numeric:
        _ticks(ax.xaxis, values)
    elif values[0] > 0 and values[-1] > 30 * values[0] and np.median(values) < values[-1] / 4:
        ax.set_xscale("log")
    elif not (values % 1).any():
        ax.locator_params("x", integer=True)
    ax.set(xlabel=style.text(name), ylabel=_MEASURES.get(measure, measure))


def _heat_map(ax: Axes, measure: pd.Series, x: tuple, y: tuple, names: tuple[str, str]) -> None:
    cells = measure.groupby([y[0], x[0]]).median().unstack()
    image = ax.imshow(cells, origin="lower", aspect="auto", cmap="viridis", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label=_MEASURES[str(measure.name)])
    _ticks(ax.xaxis, x[1])
    _ticks(ax.yaxis, y[1])
    ax.set(xlabel=style.text(names[0]), ylabel=style.text(names[1]))


def _ticks(axis: Any, values: np.ndarray) -> None:
    positions = np.arange(0, len(values), -(-len(values) // 6))
    labels = (
        f"{v:.3g}" if isinstance(v, float) and v % 1 else short(v)
        for v in values[positions].tolist()
    )
    axis.set_ticks(positions, [style.text(label, 14) for label in labels], fontsize=9)
