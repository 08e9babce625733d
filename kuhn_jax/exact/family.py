"""Each player's equilibrium strategies. In a zero-sum game, any two go together."""

import functools
from typing import NamedTuple

import numpy as np

from kuhn_jax.core.game import Game, is_zero_sum
from kuhn_jax.exact.faces import Face, with_some_cap
from kuhn_jax.exact.linear_program import SequenceForm, UnsolvedError

_SAME = 1e-6  # Probabilities that are closer than this count as equal.
_FEW_ACTIONS = 150  # Each action takes two linear programs, so larger games are left alone.


class Family(NamedTuple):
    """All equilibrium strategies of one player. Arrays are by row of the player's policy table.

    Attributes:
        low: the least probability over the equilibria in which the player's own play gets there.
        high: the greatest.
        varies: whether the row differs between those equilibria. In each infoset the first such
            row is left out, since it takes what the others leave.
        pivot: if the equilibria form a line, the row whose probability says where on it one is.
        lines: then, `[row, (slope, offset)]` in that probability; NaN for a row that curves.
    """

    low: np.ndarray
    high: np.ndarray
    varies: np.ndarray
    pivot: int | None = None
    lines: np.ndarray | None = None


@functools.lru_cache(maxsize=1)
def known_families(game: Game) -> list[Family]:
    """Each player's family. The list is empty unless finding them is quick and sure."""
    is_small = game.shape.rows <= _FEW_ACTIONS and game.shape.quick_to_walk
    if not (is_small and is_zero_sum(game)):
        return []
    try:
        form = SequenceForm.of(game)
        return [with_some_cap(functools.partial(_family, form, player)) for player in (0, 1)]
    except UnsolvedError:
        return []


def _family(form: SequenceForm, player: int, cap: float) -> Family:
    face = Face(form, player, cap)
    space = face.space
    low, high = face.all_action_ranges().T
    is_real = _real_choices(form, player)
    varies = (high - low > _SAME) & is_real[1:]
    for parent, first_action, count in zip(space.parents, space.first_actions, space.actions):
        rows = varies[first_action - 1 : first_action - 1 + count]  # This is a view.
        if not face.reaches(parent):
            rows[:] = False
        rows[rows.argmax()] = False
    if not varies.any():
        return Family(low, high, varies)

    # The equilibria furthest apart in a random direction are the ends of a line.
    along, across = np.random.default_rng(0).normal(size=(2, space.size)) * is_real
    start = face.best(along)
    line = (face.best(-along) - start) * is_real
    # All equilibria lie on that line if they have no width in a random direction across it.
    across -= line * (across @ line) / (line @ line or 1)
    width = across @ (face.best(across) - face.best(-across))
    if width > _SAME:
        return Family(low, high, varies)

    # Two points of the line give each row's slope, and a third shows whether the row is straight.
    first, middle, last = (space.policy(start + part * line) for part in (0.25, 0.5, 0.75))
    pivot = int(varies.argmax())
    slopes = (last - first) / (last - first)[pivot]
    offsets = first - slopes * first[pivot]
    is_straight = abs(slopes * middle[pivot] + offsets - middle) <= _SAME
    lines = np.where(is_straight, [slopes, offsets], np.nan).T
    return Family(low, high, varies, pivot, lines)


def _real_choices(form: SequenceForm, player: int) -> np.ndarray:
    """By sequence: whether it is a choice that can come up.

    A locked infoset is no choice. Nor is one that a lock or a card of weight 0 keeps from arising.
    """
    space, endings = form.spaces[player], form.endings
    is_real = np.bincount(endings.last[player], endings.odds, space.size) > 0
    for infoset in reversed(range(len(space.actions))):
        first = space.first_actions[infoset]
        if is_real[first : first + space.actions[infoset]].any():
            is_real[space.parents[infoset]] = True
    return is_real
