"""Games by skill and luck. Each figure takes results of `kj.skill_luck` by the games' names.

A batch stands for the variants of one game. Results of `kj.estimate_skill_luck` are drawn hollow.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import numpy as np
import textalloc
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from kuhn_jax.analysis.skill.estimate import Estimate, SkillLuckEstimate
from kuhn_jax.core.errors import InputError
from kuhn_jax.plot import style

_INDEX = "skill index S, from pure chance (−1) to pure skill (1)"
_MEASURES = {"skill": "skill K", "luck": "luck L", "volatility": "volatility Σ"}
_EXACT = style.color(0)
_ESTIMATED = style.color(1)
_ARROWS = style.color(1)
_MOST_NAMES = 40


def skill_map(games: Mapping[str, Any], ax: Axes | None = None) -> Axes:
    """Games by skill index and volatility, from `kj.skill_luck` results by name.

    Results of `kj.estimate_skill_luck` are hollow, with their intervals.

    Returns:
        The axes.
    """
    ax, points = style.axes(ax, (8.0, 5.0)), {}
    for name, result in games.items():
        if isinstance(result, SkillLuckEstimate):
            x, y = result.index, result.volatility
            ax.hlines(y.value, x.low, x.high, color=_ESTIMATED, alpha=0.4)
            ax.vlines(x.value, y.low, y.high, color=_ESTIMATED, alpha=0.4)
            ax.scatter(x.value, y.value, facecolor="white", edgecolor=_ESTIMATED, zorder=3)
            points[_title(name, result)] = (x.value, y.value)
        else:
            index = np.ravel(result.index)
            volatility = np.ravel(result.volatility)
            size = 6 if len(index) == 1 else 3
            ax.plot(index, volatility, "o", markersize=size, color=_EXACT)
            points[name] = (index[len(index) // 2], volatility[len(index) // 2])
    top = max(1.15 * ax.dataLim.y1, 0.05)
    ax.set(xlim=(-1.08, 1.08), ylim=(-0.03 * top, top), xlabel=_INDEX)
    ax.set_ylabel("volatility Σ: variance of an outcome on [0, 1]")
    ax.axvline(0, color="0.85", linewidth=0.8, zorder=0)
    _name_points(ax, points)
    return ax


def skill_ranking(games: Mapping[str, Any], ax: Axes | None = None) -> Axes:
    """Games in the order of their skill index, from `kj.skill_luck` results by name.

    A batch is drawn at its median, with the range over its games. An estimate is hollow, with its
    95% interval. One exact game has no interval.

    Returns:
        The axes.
    """
    ax = style.axes(ax, (8.0, 1.2 + 0.24 * len(games)))
    ranked = sorted(games.items(), key=lambda item: _spread(item[1].index).value)
    for row, (_, result) in enumerate(ranked):
        index = _spread(result.index)
        color = face = _EXACT
        if isinstance(result, SkillLuckEstimate):
            color, face = _ESTIMATED, "white"
        ax.plot([index.low, index.high], [row, row], "|-", color=color)
        ax.plot(index.value, row, "o", color=color, markerfacecolor=face)
    ax.set_yticks(range(len(ranked)), [style.text(_title(*x)) for x in ranked], fontsize=8)
    ax.grid(axis="y", color="0.93")
    ax.axvline(0, color="0.8", linewidth=0.8, zorder=0)
    note = "bars: the range over a game's variants, or an estimate's 95% interval"
    ax.set(xlim=(-1.05, 1.05), ylim=(-0.7, len(ranked) - 0.3), xlabel=f"{_INDEX}\n{note}")
    return ax


def skill_biplot(games: Mapping[str, Any], ax: Axes | None = None) -> Axes:
    """Games on the first two principal components of K, L and Σ, coloured by the index S.

    Each measure is standardized over the games, of which there must be three or more. Arrows show
    where each one grows. A batch stands at its median.

    Returns:
        The axes.
    """
    if len(games) < 3:
        raise InputError(f"a biplot needs at least 3 games, not {len(games)}")
    components = _principal_components(games)
    ax = style.axes(ax, (9.0, 7.0))
    indices = [_spread(result.index).value for result in games.values()]
    x, y = components.scores.T
    dots = ax.scatter(x, y, c=indices, cmap="viridis", vmin=-1, vmax=1, edgecolor="0.2", zorder=3)
    ax.figure.colorbar(dots, ax=ax, label=_INDEX, shrink=0.7)

    tips = components.directions * 0.6 * (abs(components.scores).max() or 1)
    for tip in tips:
        ax.annotate("", tip, (0, 0), arrowprops={"arrowstyle": "->", "color": _ARROWS})
    ax.update_datalim(1.12 * tips)
    ax.margins(0.22)
    first, second = components.shares
    ax.set_xlabel(f"first component: {first:.0%} of the variance, in standard deviations")
    ax.set_ylabel(f"second component: {second:.0%}")
    arrows = dict(zip(_MEASURES.values(), tips))
    names = {_title(*item): place for item, place in zip(games.items(), components.scores)}
    _name_points(ax, arrows | names, colors=dict.fromkeys(arrows, _ARROWS))
    return ax


class _Components(NamedTuple):
    """The first two principal components."""

    scores: np.ndarray  # [game, component]
    directions: np.ndarray  # [measure, component]
    shares: np.ndarray  # of the variance, [component]


def _principal_components(games: Mapping[str, Any]) -> _Components:
    table = np.array([[_spread(getattr(x, k)).value for k in _MEASURES] for x in games.values()])
    deviations = table.std(axis=0)
    standardized = (table - table.mean(axis=0)) / np.where(deviations > 1e-12, deviations, 1)
    _, sizes, directions = np.linalg.svd(standardized, full_matrices=False)
    # A component's sign is arbitrary. Its largest entry is made positive, so that it never flips.
    for direction in directions:
        direction *= np.sign(direction[abs(direction).argmax()])
    shares = sizes**2 / ((sizes**2).sum() or 1)
    return _Components(standardized @ directions[:2].T, directions[:2].T, shares[:2])


def _name_points(
    ax: Axes, points: Mapping[str, Any], colors: Mapping[str, str] | None = None
) -> None:
    """Put each name in a free place near its point. Call this last, once the axes are whole."""
    if not points:
        return
    ax.figure.figure.draw_without_rendering()  # This settles the size of the axes.
    x, y = np.transpose(list(points.values()))
    names = list(points)[:_MOST_NAMES]
    *_, texts, lines = textalloc.allocate(
        _blank_copy(ax),
        x[: len(names)],
        y[: len(names)],
        [style.text(name) for name in names],
        x_scatter=x,
        y_scatter=y,
        textsize=8,
        textcolor=[(colors or {}).get(name, "black") for name in names],
        margin=0.004,
        max_distance=0.6,
        nbr_candidates=3000,
    )
    for text in cast(list[Text], texts):
        ax.text(
            *text.get_position(),
            text.get_text(),
            size=8,
            color=text.get_color(),
            horizontalalignment=text.get_horizontalalignment(),
            verticalalignment=text.get_verticalalignment(),
            in_layout=False,
        )
    for line in cast(list[Line2D | None], lines):
        if line is not None:
            ax.plot(*line.get_data(), color="0.7", linewidth=0.6, scalex=False, scaley=False)


def _blank_copy(ax: Axes) -> Axes:
    """Empty axes of the same size and limits. textalloc cannot work in axes of a subfigure."""
    dpi = ax.figure.dpi
    figure = Figure(figsize=(ax.bbox.width / dpi, ax.bbox.height / dpi), dpi=dpi)
    return figure.add_axes((0, 0, 1, 1), xlim=ax.get_xlim(), ylim=ax.get_ylim())


def _spread(figure: Any) -> Estimate:
    """An estimate as it is; or the median of a batch, between its least and its greatest."""
    if isinstance(figure, Estimate):
        return figure
    return Estimate(*np.quantile(np.asarray(figure), [0.5, 0, 1]).tolist())


def _title(name: str, result: Any) -> str:
    return f"{name} (estimate)" if isinstance(result, SkillLuckEstimate) else name
