"""Skill against luck: the map of games, and bankrolls over a match."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from kuhn_jax.analysis.estimate import SkillLuckEstimate
from kuhn_jax.analysis.matches import Match
from kuhn_jax.plot import style

_NAMED_POINTS = 40


def skill_map(games: Mapping[str, Any], ax: Axes | None = None) -> Axes:
    """Games by skill index and volatility, from `kj.skill_luck` results by name.

    Results of `kj.estimate_skill_luck` are hollow, with their intervals.
    """
    ax, points = style.axes(ax, (8.0, 5.0)), {}
    for name, result in games.items():
        if isinstance(result, SkillLuckEstimate):
            x, y = result.index, result.volatility
            ax.hlines(y.value, x.low, x.high, color=style.color(1), alpha=0.4)
            ax.vlines(x.value, y.low, y.high, color=style.color(1), alpha=0.4)
            ax.scatter(x.value, y.value, facecolor="white", edgecolor=style.color(1), zorder=3)
            points[f"{name} (estimate)"] = (x.value, y.value)
        else:
            index, volatility = np.ravel(result.index), np.ravel(result.volatility)
            ax.plot(
                index, volatility, "o", markersize=6 if len(index) == 1 else 3, color=style.color(0)
            )
            points[name] = (index[len(index) // 2], volatility[len(index) // 2])
    top = max(1.15 * ax.dataLim.y1, 0.05)
    ax.set(xlim=(-1.08, 1.08), ylim=(-0.03 * top, top), ylabel="volatility")
    ax.set_xlabel("skill index, from pure chance (−1) to pure skill (1)")
    ax.axvline(0, color="0.85", linewidth=0.8, zorder=0)
    _name_points(ax, dict(list(points.items())[:_NAMED_POINTS]), top)
    return ax


def _name_points(ax: Axes, points: dict[str, tuple[float, float]], top: float) -> None:
    """Put each name at the nearest height where it covers no other, on a thin line if need be."""
    box = ax.get_window_extent()
    per_point = ax.figure.dpi / 72
    letter, line = 4.6 * per_point * 2.16 / box.width, 11.5 * per_point * top / box.height
    taken = [(x - letter, x + letter, y) for x, y in points.values()]
    for name, (x, y) in sorted(
        points.items(), key=lambda item: -item[1][0] if item[1][0] < 0.6 else item[1][0]
    ):
        width, leftward = letter * min(len(name), 60), x > 0.6
        left = x - width if leftward else x
        heights = (y + line * k * sign for k in range(1, 40) for sign in (1, -1))
        free = (
            h
            for h in heights
            if 0 < h < top
            and not any(
                a < left + width and left < b and abs(h - c) < 0.95 * line for a, b, c in taken
            )
        )
        height = next(free, y)
        taken.append((left - letter, left + width + letter, height))
        leader = {
            "arrowstyle": "-",
            "color": "0.75",
            "linewidth": 0.6,
            "relpos": (float(leftward), 0.5),
            "shrinkA": 0,
        }
        ax.annotate(
            style.text(name),
            (x, y),
            (x, height),
            fontsize=8,
            ha="right" if leftward else "left",
            va="center",
            arrowprops=leader,
        )


def bankrolls(match: Match, ax: Axes | None = None) -> Axes:
    """Up to 50 simulated bankrolls, over the expected one and its 90% band."""
    ax = style.axes(ax)
    hands = np.unique(np.linspace(1, match.hands, 1000).astype(np.int64))
    if len(match.bankrolls):
        ax.plot(
            hands,
            match.bankrolls[:50, hands - 1].T,
            color=style.color(0),
            alpha=0.25,
            linewidth=0.6,
        )
    mean, margin = match.edge * hands, 1.645 * match.deviation * np.sqrt(hands)
    ax.plot(hands, mean, color=style.color(1), label="expected")
    ax.fill_between(
        hands,
        mean - margin,
        mean + margin,
        color=style.color(1),
        alpha=0.12,
        linewidth=0,
        label="90% of matches",
    )
    ax.axhline(0, color="0.3", linewidth=0.8)
    if match.hands_for_95 <= match.hands:
        ax.axvline(
            match.hands_for_95,
            color="0.3",
            linestyle=":",
            label=f"95% sure after {match.hands_for_95:,.0f} hands",
        )
    ax.set(xlabel="hands played", ylabel="winnings", xlim=(0, match.hands))
    ax.legend(frameon=False, loc="upper left" if match.edge >= 0 else "lower left")
    return ax
