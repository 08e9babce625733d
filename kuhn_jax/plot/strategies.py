"""A strategy by hand."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from kuhn_jax.analysis.playout import host_policy
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.games.public import HandsShape
from kuhn_jax.plot import style

_ROWS = 12
_POKER_COLORS = {
    "check": "#C9D6DF",
    "fold": "#8A8F94",
    "call": "#009E73",
    "bet": "#D55E00",
    "raise": "#CC79A7",
}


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
    names = shape.hand_names if isinstance(shape, HandsShape) else [""]
    hands, strips = len(names), []
    for player, labels in enumerate(shape.labels):
        starts = np.cumsum([0, *map(len, labels.actions)])
        for first in range(0, len(labels.infosets), hands):
            title = (
                labels.infosets[first].partition(": ")[2]
                if labels.history
                else labels.infosets[first]
            )
            if histories is None or (labels.history or labels.infosets)[first] in histories:
                table = arrays[player][starts[first] : starts[first + hands]].reshape(hands, -1)
                strips.append(
                    (
                        len(title.split()),
                        f"player {player}: {title or 'opening'}",
                        labels.actions[first],
                        table,
                    )
                )
    if not strips:
        raise InputError(
            f"{game.name} has no decision to draw" + (f" after {histories}" if histories else "")
        )
    strips = sorted(strips, key=lambda strip: strip[0])[: _ROWS if histories is None else None]

    ax, edges = style.axes(ax, (7.0, 1.3 + 0.75 * len(strips))), np.linspace(0, 1, hands + 1)
    colors: dict[str, str] = {}
    for row, (_, _, actions, table) in enumerate(strips):
        levels = 0.42 + row - 0.84 * np.cumsum(np.vstack([np.zeros(hands), table.T[::-1]]), axis=0)
        levels = np.hstack([levels, levels[:, -1:]])
        for action, bottom, top in zip(actions[::-1], levels, levels[1:]):
            label = "" if action in colors else style.text(action)
            color = colors.setdefault(action, _POKER_COLORS.get(action) or style.color(len(colors)))
            ax.fill_between(edges, bottom, top, step="post", color=color, linewidth=0, label=label)
    ax.set_yticks(range(len(strips)), [style.text(strip[1], 32) for strip in strips])
    ax.set(
        xlim=(0, 1),
        ylim=(len(strips) - 0.5, -0.5),
        xlabel="hand, from weakest to strongest" if hands > 1 else "",
    )
    if hands <= 20:
        ax.set_xticks((edges[:-1] + edges[1:]) / 2, names)
        ax.vlines(edges[1:-1], -0.5, len(strips) - 0.5, color="white")
    else:
        ax.set_xticks(np.linspace(0, 1, 11))
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
