"""Curves in their bands, on one set of axes or in a panel for each game and metric."""

import math
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kuhn_jax.display.colors import color, dashes
from kuhn_jax.display.curves import Curve, above_zero, axis_name, has_log_scale
from kuhn_jax.plot import style

_MOST_GAMES = 12
_LEGEND_INCHES = 0.8


def draw_curve(ax: Axes, curve: Curve, label: str, index: int) -> None:
    """A line in its band. `index` picks the colour."""
    is_log = has_log_scale(curve.metric, curve.quantiles)
    low, middle, high = above_zero(curve.quantiles) if is_log else curve.quantiles
    ax.plot(
        curve.places,
        middle,
        linestyle=dashes(index),
        marker="o" if len(middle) == 1 else "",
        color=color(index),
        label=style.text(label),
    )
    ax.fill_between(curve.places, low, high, color=color(index), alpha=0.15, linewidth=0)
    ax.set(xscale="log", yscale="log" if is_log else "linear")
    ax.set_xlabel(style.text(axis_name(curve.against)))
    ax.set_ylabel(style.text(axis_name(curve.metric)))
    style.plain_log_ticks(ax.xaxis)
    if is_log:
        style.plain_log_ticks(ax.yaxis)
    ax.grid(True, alpha=0.25)


class Grid(NamedTuple):
    """The panels of a figure. Games run across, and each has its metrics one below the other."""

    games: list[str]
    metrics: list[str]
    columns: int

    @property
    def rows(self) -> int:
        return math.ceil(len(self.games) / self.columns) * len(self.metrics)

    @property
    def inches(self) -> tuple[float, float]:
        return max(3.7 * self.columns, 6), 2.9 * self.rows + _LEGEND_INCHES


def grid_for(curves: list[Curve]) -> Grid:
    games = list(dict.fromkeys(curve.game for curve in curves))[:_MOST_GAMES]
    metrics = list(dict.fromkeys(curve.metric for curve in curves))
    is_square = len(games) == 4 and len(metrics) == 1
    return Grid(games, metrics, columns=2 if is_square else min(len(games), 3))


def draw_panels(figure: Figure, curves: list[Curve]) -> list[Axes]:
    """A panel for each game and each metric, over one legend. A panel's gid is its metric."""
    grid = grid_for(curves)
    solvers = list(dict.fromkeys(curve.solver for curve in curves))
    panels, lines = [], {}
    for metric_number, metric in enumerate(grid.metrics):
        for game_number, game in enumerate(grid.games):
            row_of_games, column = divmod(game_number, grid.columns)
            row = row_of_games * len(grid.metrics) + metric_number
            position = row * grid.columns + column + 1
            ax = style.axes(figure.add_subplot(grid.rows, grid.columns, position, gid=metric))
            for curve in curves:
                if (curve.game, curve.metric) == (game, metric):
                    draw_curve(ax, curve, curve.solver, solvers.index(curve.solver))
                    lines[curve.solver] = ax.lines[-1]
            if metric == grid.metrics[0]:
                ax.set_title(style.text(game, 40), fontsize=11)
            if metric != grid.metrics[-1]:
                ax.set_xlabel("")
            if column > 0:
                ax.set_ylabel("")
            panels.append(ax)
    _add_legend(figure, list(lines.values()), max(map(len, solvers)))
    return panels


def _add_legend(figure: Figure, lines: list, letters: int) -> None:
    """Under the panels. A long legend makes the figure taller, so that it does not squeeze them."""
    entry_inches = 0.7 + 0.075 * min(letters, 60)
    rows = math.ceil(len(lines) / max(int(figure.get_figwidth() / entry_inches), 1))
    legend = figure.legend(
        handles=lines,
        loc="outside lower center",
        ncols=math.ceil(len(lines) / rows),
        frameon=False,
        fontsize=9,
    )
    inches = legend.get_window_extent().height / figure.dpi
    figure.set_figheight(figure.get_figheight() + max(inches - _LEGEND_INCHES, 0))
