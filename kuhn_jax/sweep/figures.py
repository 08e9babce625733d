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
_MEASURES = {"value": "value", "bluff_frequency": "bluffing frequency"}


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
        measures = [name for name in _MEASURES if runs[name].notna().any()]
        levels = {name: _levels(runs[name]) for name in swept}
        pairs = list(itertools.combinations(swept, 2))[:3]
        figure, panels = _grid((len(swept) + len(pairs)) * len(measures), len(measures), 4.6, 2.8)
        axes = iter(panels)
        for name, measure in itertools.product(swept, measures):
            _profile(next(axes), runs[measure], *levels[name], name)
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
        _profile(ax, runs.exploitability.clip(lower=1e-17), *_levels(runs[name]), name)
        ax.set(yscale="log", title=style.text(solver))
    return figure


def _swept(runs: pd.DataFrame, names: list[str]) -> list[str]:
    return [name for name in names if runs[name].nunique(dropna=False) > 1]


def _levels(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each run's level, and the levels' values. Many values are merged into bins."""
    if (
        not pd.api.types.is_numeric_dtype(column)
        or column.dtype == bool
        or not np.isfinite(column).all()
    ):
        column = column.astype(object).map(short)
    codes, values = pd.factorize(column, sort=True)
    bins = min(len(values), _MAX_LEVELS)
    return codes * bins // len(values), np.asarray(values)[
        (2 * np.arange(bins) + 1) * len(values) // (2 * bins)
    ]


def _profile(
    ax: Axes, measure: pd.Series, codes: np.ndarray, values: np.ndarray, name: str
) -> None:
    low, middle, high = measure.groupby(codes).quantile([0.1, 0.5, 0.9]).unstack().to_numpy().T
    if values.dtype.kind in "iuf":
        ax.plot(values, middle, "o-", markersize=3, color=style.color(0))
        ax.fill_between(values, low, high, color=style.color(0), alpha=0.15, linewidth=0)
        if (
            len(values) > 2
            and values[0] > 0
            and values[-1] > 30 * values[0]
            and np.median(values) < values[-1] / 4
        ):
            ax.set_xscale("log")
    else:
        ax.errorbar(
            range(len(values)), middle, [middle - low, high - middle], fmt="o", color=style.color(0)
        )
        _ticks(ax.xaxis, values)
    ax.set(xlabel=style.text(name), ylabel=_MEASURES.get(str(measure.name), str(measure.name)))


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
