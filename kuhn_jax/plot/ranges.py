"""A hold'em range as the 13 × 13 grid."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from kuhn_jax.analysis.holdem.node import Node
from kuhn_jax.analysis.holdem.report import spot_report
from kuhn_jax.core.game import Game
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.plot import style


def range_grid(game: Game, policy: Sequence[Any], node: str = "", ax: Axes | None = None) -> Axes:
    """The strategy at one decision of a hold'em spot, such as that after "check bet_1".

    Aces are at the top left, and suited hands above the diagonal. Colours show the actions, and a
    cell is filled as high as the share of the hand that gets there.

    Returns:
        The axes.
    """
    return draw_node(spot_report(game, policy).node(node), ax)


def draw_node(node: Node, ax: Axes | None = None) -> Axes:
    ax, grid = style.axes(ax, (8.4, 6.4)), node.grid
    row, column = np.divmod(np.arange(169), 13)
    left, colors = column.astype(float), style.action_colors(node.actions)
    for name, text, frequency in zip(node.actions, node.texts, node.frequencies):
        width = grid[name].fillna(0).to_numpy()
        label = text if np.isnan(frequency) else f"{text}: {frequency:.1%}"
        options: dict[str, Any] = {"align": "edge", "color": colors[name], "label": label}
        ax.bar(left, -grid.share, width, row + 1, linewidth=0, **options)
        left += width
    for x, y, (hand, share) in zip(column, row, grid.share.items()):
        ax.text(
            x + 0.5, y + 0.5, hand, ha="center", va="center", size=7.5, alpha=1 if share else 0.3
        )
    for lines in (ax.hlines, ax.vlines):
        lines(range(14), 0, 13, color="#555555", linewidth=0.5, clip_on=False)
    ax.set(xlim=(0, 13), ylim=(13, 0), aspect="equal")
    ax.set_axis_off()
    after = f"after {node.line}" if node.line else "opens"
    ax.set_title(style.text(f"{node.board}: {SEATS[node.player].upper()} {after}"))
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
