"""A strategy by hand."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from kuhn_jax.analysis.explain import words
from kuhn_jax.analysis.playout import host_policy
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.core.points import RARE, own_reach, points
from kuhn_jax.games.poker.holdem.shape import SpotShape
from kuhn_jax.plot import style

_ROWS = 12


def size_for(game: Game, strips: int | None = None) -> tuple[float, float]:
    """Inches for a figure of so many strips, or of those that are drawn by default."""
    every = sum(len(points(game.shape, player)) for player in range(game.players))
    return 7.5, 1.5 + 0.75 * (strips or min(every, _ROWS))


def strategy(
    game: Game,
    policy: Sequence[Any],
    ax: Axes | None = None,
    *,
    histories: Sequence[str] | None = None,
) -> Axes:
    """One strip for each decision: hands run from weak to strong, and colour shows the actions.

    A hand that its own play never brings to a decision is left blank there.

    Args:
        histories: which decisions to draw, as in the policy table; by default the first 12. In a
            game without hands, these are infosets.

    Returns:
        The axes.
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
    every, strips = len(strips), strips[: _ROWS if histories is None else None]
    labels, shown = (
        words.spoken_labels(game),
        np.unique(np.concatenate([x.hands for _, x in strips])),
    )
    reach = [own_reach(shape, player, own) for player, own in enumerate(arrays)]
    hands, colors = len(shown), style.action_colors(x for _, p in strips for x in p.actions)

    ax, edges = style.axes(ax, size_for(game, len(strips))), np.linspace(0, 1, hands + 1)
    listed = set[str]()
    for row, (player, point) in enumerate(strips):
        table = np.zeros((1 + len(point.actions), hands))
        table[:0:-1, np.searchsorted(shown, point.hands)] = arrays[player][point.rows].T * (
            reach[player][point.infosets] >= RARE
        )
        levels = 0.42 + row - 0.84 * np.cumsum(table, axis=0)
        levels = np.hstack([levels, levels[:, -1:]])
        names = zip(point.actions[::-1], labels[player].actions[point.infosets[0]][::-1])
        for (action, name), bottom, top in zip(names, levels, levels[1:]):
            label, color = style.text(name, 24) * (name not in listed), colors[action]
            ax.fill_between(edges, bottom, top, step="post", linewidth=0, color=color, label=label)
            listed.add(name)
    titles = (f"player {p}: {words.line_of(game, labels[p], x) or 'opening'}" for p, x in strips)
    ax.set_yticks(range(len(strips)), [style.text(title, 32) for title in titles])
    notes = ["hand, from weakest to strongest"] * (hands > 1)
    if any((reach[player][point.infosets] < RARE).any() for player, point in strips):
        notes.append("blank: the player's own play never gets there")
    if every > len(strips):
        notes.append(f"{len(strips)} of {every:,} decisions; choose others with histories=[...]")
    ax.set(xlim=(0, 1), ylim=(len(strips) - 0.5, -0.5), xlabel="\n".join(notes))
    if hands <= 20:
        ax.set_xticks((edges[:-1] + edges[1:]) / 2, [style.text(shape.hand_name(x)) for x in shown])
        ax.vlines(edges[1:-1], -0.5, len(strips) - 0.5, color="white")
    else:
        ax.set_xticks(np.linspace(0, 1, 11))
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
