"""A strategy by hand."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from kuhn_jax.analysis.explain import words
from kuhn_jax.analysis.explain.deck import deck_of, edges_of, is_told_on_a_scale
from kuhn_jax.analysis.explain.stretches import play_by_stretches
from kuhn_jax.analysis.playout import host_policy
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.core.points import RARE, Point, own_reach, points
from kuhn_jax.display.numbers import amount
from kuhn_jax.games.poker.holdem.shape import SpotShape
from kuhn_jax.plot import style

_ROWS = 12
_STRIP_HEIGHT = 0.84
_MOST_NAMED_HANDS = 20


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
    cutoffs: bool = True,
) -> Axes:
    """One strip for each decision: hands run from weak to strong, and colour shows the actions.

    A hand that its own play never brings to a decision is left blank there.

    Args:
        histories: which decisions to draw, as in the policy table; by default the first 12. In a
            game without hands, these are infosets.
        cutoffs: whether an equilibrium over many ranked hands is drawn as `kj.thresholds` sorts it,
            if that is an equilibrium too. Any other policy is drawn as it is.

    Returns:
        The axes.
    """
    shape = game.shape
    arrays = host_policy(game, policy, "plot.strategy")
    if isinstance(shape, SpotShape):
        raise InputError("hold'em's combos have no one order; draw them with plot.range_grid")
    in_order = _as_cutoffs(game, arrays) if cutoffs else None
    if in_order is not None:
        arrays = in_order
    every = _strips(game, histories)
    strips = every[:_ROWS] if histories is None else every
    hands = np.unique(np.concatenate([strip.point.hands for strip in strips]))
    narrator = words.narrator_of(game)
    reach = [own_reach(shape, player, own) for player, own in enumerate(arrays)]
    colors = style.action_colors(action for strip in strips for action in strip.point.actions)

    ax = style.axes(ax, size_for(game, len(strips)))
    edges = np.linspace(0, 1, len(hands) + 1)
    in_legend = set[str]()
    titles = []
    has_blanks = False
    for row, (player, point) in enumerate(strips):
        if in_order is not None and len(hands) == len(deck_of(game, player)):
            edges = edges_of(game, player)
        is_reached = reach[player][point.infosets] >= RARE
        has_blanks |= not is_reached.all()
        mix = np.zeros((len(hands), len(point.actions)))
        mix[np.searchsorted(hands, point.hands[is_reached])] = arrays[player][
            point.rows[is_reached]
        ]
        names = narrator.labels[player].actions[point.infosets[0]]

        # The last action, which is the boldest, lies at the bottom. The y axis points down.
        bottom = np.full(len(edges), row + _STRIP_HEIGHT / 2)
        for action, name, shares in reversed(list(zip(point.actions, names, mix.T))):
            top = bottom - _STRIP_HEIGHT * np.append(shares, shares[-1])
            label = "" if name in in_legend else style.text(name, 24)
            in_legend.add(name)
            ax.fill_between(
                edges, bottom, top, step="post", linewidth=0, color=colors[action], label=label
            )
            bottom = top
        moment = narrator.moment(player, point.infosets[0])
        titles.append(style.text(f"{narrator.players[player]}, {moment}", 32))

    notes = []
    if in_order is not None:
        _label_cutoffs(ax, game, in_order, strips)
    if len(hands) > 1:
        notes.append("hand, from weakest to strongest")
    if in_order is not None:
        notes.append("hands that are indifferent are sorted into cut-offs")
    if has_blanks:
        notes.append("blank: the player's own play never gets there")
    if len(every) > len(strips):
        notes.append(
            f"{len(strips)} of {len(every):,} decisions; choose others with histories=[...]"
        )
    ax.set_yticks(range(len(strips)), titles)
    ax.set(xlim=(0, 1), ylim=(len(strips) - 0.5, -0.5), xlabel="\n".join(notes))
    if len(hands) <= _MOST_NAMED_HANDS:
        ax.set_xticks((edges[:-1] + edges[1:]) / 2, [style.text(shape.hand_name(x)) for x in hands])
        ax.vlines(edges[1:-1], -0.5, len(strips) - 0.5, color="white")
    else:
        ax.set_xticks(np.linspace(0, 1, 11))
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


class _Strip(NamedTuple):
    player: int
    point: Point


def _strips(game: Game, histories: Sequence[str] | None) -> list[_Strip]:
    """The decisions after these histories, or all of them, with the earliest first."""
    strips = [
        _Strip(player, point)
        for player in range(game.players)
        for point in points(game.shape, player)
        if histories is None or point.history in histories
    ]
    if not strips:
        after = f" after {histories}" if histories else ""
        raise InputError(f"{game.name} has no decision to draw{after}")
    return sorted(strips, key=lambda strip: len(strip.point.title.split()))


def _as_cutoffs(game: Game, policy: list[np.ndarray]) -> list[np.ndarray] | None:
    if not is_told_on_a_scale(game):
        return None
    # These bring in the solvers, which other plots do without.
    from kuhn_jax.analysis.accuracy import accuracy_of, usual_tolerance
    from kuhn_jax.analysis.explain.cutoffs import accurate_cutoffs

    if accuracy_of(game, policy).error > usual_tolerance(game):
        return None
    found = accurate_cutoffs(game, policy)
    return None if found is None else host_policy(game, found.policy, "plot.strategy")


def _label_cutoffs(ax: Axes, game: Game, policy: list[np.ndarray], strips: list[_Strip]) -> None:
    rows = {(player, point.title): row for row, (player, point) in enumerate(strips)}
    box = {"facecolor": "white", "linewidth": 0, "pad": 1.5}
    for play in play_by_stretches(game, policy):
        row = rows.get((play.player, play.point.title))
        if row is None:
            continue
        for below, above in itertools.pairwise(play.stretches):
            if not (below.is_rare or above.is_rare):
                label = amount(round(below.high, 3))
                ax.text(below.high, row, label, ha="center", va="center", fontsize=8, bbox=box)
