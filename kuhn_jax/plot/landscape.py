"""Games by skill and luck. Each figure takes results of `kj.skill_luck` by the games' names.

A batch stands for the variants of one game. Results of `kj.estimate_skill_luck` are drawn hollow.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from kuhn_jax.analysis.skill.estimate import Estimate, SkillLuckEstimate
from kuhn_jax.core.errors import InputError
from kuhn_jax.plot import style
from kuhn_jax.plot.names import name_points

_INDEX = "skill index S, from pure chance (−1) to pure skill (1)"
_MEASURES = {"skill": "skill K", "luck": "luck L", "volatility": "volatility Σ"}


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
            ax.hlines(y.value, x.low, x.high, color=style.color(1), alpha=0.4)
            ax.vlines(x.value, y.low, y.high, color=style.color(1), alpha=0.4)
            ax.scatter(x.value, y.value, facecolor="white", edgecolor=style.color(1), zorder=3)
            points[_title(name, result)] = (x.value, y.value)
        else:
            index, volatility = np.ravel(result.index), np.ravel(result.volatility)
            size = 6 if len(index) == 1 else 3
            ax.plot(index, volatility, "o", markersize=size, color=style.color(0))
            points[name] = (index[len(index) // 2], volatility[len(index) // 2])
    top = max(1.15 * ax.dataLim.y1, 0.05)
    ax.set(xlim=(-1.08, 1.08), ylim=(-0.03 * top, top), xlabel=_INDEX)
    ax.set_ylabel("volatility Σ: variance of an outcome on [0, 1]")
    ax.axvline(0, color="0.85", linewidth=0.8, zorder=0)
    name_points(ax, points)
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
        (value, low, high), is_estimate = (
            _spread(result.index),
            isinstance(result, SkillLuckEstimate),
        )
        color = style.color(is_estimate)
        ax.plot([low, high], [row, row], "|-", color=color)
        ax.plot(value, row, "o", color=color, markerfacecolor="white" if is_estimate else color)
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
    table = np.array([[_spread(getattr(x, k)).value for k in _MEASURES] for x in games.values()])
    table = (table - table.mean(0)) / np.where(table.std(0) > 1e-12, table.std(0), 1)
    _, sizes, axes = np.linalg.svd(table, full_matrices=False)
    axes *= np.sign(axes[np.arange(3), abs(axes).argmax(1)])[:, None]
    scores, shares = table @ axes[:2].T, sizes**2 / ((sizes**2).sum() or 1)

    ax, index = style.axes(ax, (9.0, 7.0)), [_spread(x.index).value for x in games.values()]
    dots = ax.scatter(
        scores[:, 0],
        scores[:, 1],
        c=index,
        cmap="viridis",
        vmin=-1,
        vmax=1,
        edgecolor="0.2",
        zorder=3,
    )
    ax.figure.colorbar(dots, ax=ax, label=_INDEX, shrink=0.7)
    tips = axes[:2].T * 0.6 * (abs(scores).max() or 1)
    for tip in tips:
        ax.annotate("", tip, (0, 0), arrowprops={"arrowstyle": "->", "color": style.color(1)})
    ax.update_datalim(1.12 * tips)
    ax.margins(0.22)
    ax.set_xlabel(f"first component: {shares[0]:.0%} of the variance, in standard deviations")
    ax.set_ylabel(f"second component: {shares[1]:.0%}")
    names = {_title(*item): tuple(x) for item, x in zip(games.items(), scores)}
    arrows = dict(zip(_MEASURES.values(), map(tuple, tips)))
    name_points(ax, arrows | names, dict.fromkeys(arrows, style.color(1)))
    return ax


def _spread(figure: Any) -> Estimate:
    if isinstance(figure, Estimate):
        return figure
    return Estimate(*np.quantile(np.asarray(figure), [0.5, 0, 1]).tolist())


def _title(name: str, result: Any) -> str:
    return name + " (estimate)" * isinstance(result, SkillLuckEstimate)
