"""A strategy by hand."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from kuhn_jax.analysis.playout import host_policy
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.core.points import points
from kuhn_jax.games.poker.spot_shape import SpotShape
from kuhn_jax.plot import style

_ROWS = 12


def strategy(
    game: Game,
    policy: Sequence[Any],
    ax: Axes | None = None,
    *,
    histories: Sequence[str] | None = None,
) -> Axes:
    """One strip for each decision: hands run from weak to strong, and colour shows the actions.

    Args:
        histories: which decisions to draw, as in the policy table; by default the first 12. In a
            game without hands, these are infosets.
    """
    shape, arrays = game.shape, host_policy(game, policy, "plot.strategy")
    if isinstance(shape, SpotShape):
        raise InputError("hold'em's combos have no one order; draw them with plot.range_grid")
    strips = [
        (player, point)
        for player in range(game.players)
        for point in points(shape, player)
        if histories is None or point.history in histories
    ]
    if not strips:
        raise InputError(
            f"{game.name} has no decision to draw" + (f" after {histories}" if histories else "")
        )
    strips.sort(key=lambda strip: len(strip[1].title.split()))
    strips = strips[: _ROWS if histories is None else None]
    shown = np.unique(np.concatenate([point.hands for _, point in strips]))
    hands, colors = len(shown), style.action_colors(x for _, p in strips for x in p.actions)

    ax, edges = style.axes(ax, (7.0, 1.3 + 0.75 * len(strips))), np.linspace(0, 1, hands + 1)
    unlisted = set(colors)
    for row, (player, point) in enumerate(strips):
        table = np.zeros((1 + len(point.actions), hands))
        table[:0:-1, np.searchsorted(shown, point.hands)] = arrays[player][point.rows].T
        levels = 0.42 + row - 0.84 * np.cumsum(table, axis=0)
        levels = np.hstack([levels, levels[:, -1:]])
        for action, bottom, top in zip(point.actions[::-1], levels, levels[1:]):
            label, color = style.text(action) * (action in unlisted), colors[action]
            ax.fill_between(edges, bottom, top, step="post", linewidth=0, color=color, label=label)
            unlisted.discard(action)
    titles = (f"player {player}: {point.title or 'opening'}" for player, point in strips)
    ax.set_yticks(range(len(strips)), [style.text(title, 32) for title in titles])
    ax.set(
        xlim=(0, 1),
        ylim=(len(strips) - 0.5, -0.5),
        xlabel="hand, from weakest to strongest" if hands > 1 else "",
    )
    if hands <= 20:
        ax.set_xticks((edges[:-1] + edges[1:]) / 2, [shape.hand_name(hand) for hand in shown])
        ax.vlines(edges[1:-1], -0.5, len(strips) - 0.5, color="white")
    else:
        ax.set_xticks(np.linspace(0, 1, 11))
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
