"""A hold'em range as the 13 × 13 grid, and the EVs of all next cards."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from kuhn_jax.analysis.holdem.next_cards import NextCards
from kuhn_jax.analysis.holdem.node import Node
from kuhn_jax.analysis.holdem.opening import spot_report
from kuhn_jax.core.game import Game
from kuhn_jax.display import numbers
from kuhn_jax.games.poker.holdem.cards import RANKS, SUITS
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.plot import style

_SIDE = len(RANKS)
_GRID_INCHES = (8.4, 6.4)
_CARDS_INCHES = (9.0, 3.4)


def range_grid(game: Game, policy: Sequence[Any], node: str = "", ax: Axes | None = None) -> Axes:
    """The strategy at one decision of a hold'em spot, such as that after "check bet_1".

    Aces are at the top left, and suited hands above the diagonal. Colours show the actions, and a
    cell is filled as high as the share of the hand that gets there.

    Returns:
        The axes.
    """
    return draw_node(spot_report(game, policy).node(node), ax)


def figure_of(found: Node | NextCards) -> Figure:
    """A new figure: the grid for a decision, or the EV of each next card at the end of a street."""
    if isinstance(found, Node):
        figure = style.figure(*_GRID_INCHES)
        draw_node(found, figure.add_subplot())
    else:
        figure = style.figure(*_CARDS_INCHES)
        _draw_next_cards(found, figure.add_subplot())
    return figure


def draw_node(node: Node, ax: Axes | None = None) -> Axes:
    """Draw the grid that `range_grid` describes."""
    ax = style.axes(ax, _GRID_INCHES)
    hands = node.by_hand()
    rows, columns = np.divmod(np.arange(len(hands)), _SIDE)
    heights = np.array([hand.share for hand in hands])
    widths = np.nan_to_num([hand.frequencies for hand in hands]).T  # [action, hand]

    # The y axis points down, so a negative height makes a bar grow up from the bottom of its cell.
    left = columns.astype(float)
    colors = style.action_colors(node.actions)
    for action, text, frequency, width in zip(node.actions, node.texts, node.frequencies, widths):
        label = text if np.isnan(frequency) else f"{text}: {numbers.percent(frequency)}"
        look = {"align": "edge", "linewidth": 0, "color": colors[action], "label": label}
        ax.bar(left, -heights, width, bottom=rows + 1, **look)  # type: ignore[arg-type]
        left += width
    for row, column, hand in zip(rows, columns, hands):
        alpha = 1 if hand.share else 0.3
        ax.text(column + 0.5, row + 0.5, hand.name, ha="center", va="center", size=7.5, alpha=alpha)
    for draw_lines in (ax.hlines, ax.vlines):
        draw_lines(range(_SIDE + 1), 0, _SIDE, color="#555555", linewidth=0.5, clip_on=False)

    ax.set(xlim=(0, _SIDE), ylim=(_SIDE, 0), aspect="equal")
    ax.set_axis_off()
    after = f"after {node.line}" if node.line else "opens"
    ax.set_title(style.text(f"{node.board}: {SEATS[node.player].upper()} {after}"))
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _draw_next_cards(table: NextCards, ax: Axes) -> None:
    """OOP's EV on each card, by suit and rank. Blue is above the average, and red below it."""
    ranks = RANKS[::-1]
    evs = np.full((len(SUITS), _SIDE), np.nan)
    for figures in table.cards:
        row = SUITS.index(figures.card[1])
        column = ranks.index(figures.card[0])
        evs[row, column] = figures.evs[0]
        text = numbers.amount(figures.evs[0], table.pot, digits=3)
        ax.text(column, row, text, ha="center", va="center", size=8)
    average = table.average.evs[0]
    ax.imshow(evs, cmap="RdBu", norm=CenteredNorm(np.nan_to_num(average)), alpha=0.6)
    ax.set_xticks(range(_SIDE), list(ranks))
    ax.set_yticks(range(len(SUITS)), list(SUITS))
    title = f"{table.board}: OOP's EV on each {table.street} after {table.line}"
    ax.set_title(style.text(f"{title} (average {numbers.amount(average, table.pot)})", width=90))
