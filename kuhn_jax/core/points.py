"""A player's infosets as a poker player sees them: one table of hands for each place to decide."""

import functools
from typing import NamedTuple

import numpy as np

from kuhn_jax.core.shape import Shape

PASSIVE = ("call", "check", "see", "pass")
"""What games call the action that neither gives up nor puts more at stake."""

RARE = 1e-3
"""A hand that its own player's moves bring to a decision less often hardly matters there."""


class Point(NamedTuple):
    """Infosets that differ only in the hand, weakest first. Without hands, each is a point.

    Attributes:
        title: the history with any board cards, or else the infoset's name.
        rows: `[hand, action]`, in the player's part of the policy table.
    """

    title: str
    history: str
    actions: tuple[str, ...]
    hands: np.ndarray
    infosets: np.ndarray
    rows: np.ndarray


@functools.lru_cache(maxsize=4)
def points(shape: Shape, player: int) -> list[Point]:
    """The player's points. Each comes after those that lead to it."""
    labels = shape.labels[player]
    count = len(labels.infosets)
    hands = np.zeros(count, int) if labels.hand is None else labels.hand
    histories = labels.history or labels.infosets
    # In a game without boards, a board of its own keeps each infoset apart from the others.
    boards = range(count) if labels.board is None else labels.board.tolist()

    infosets_by_place: dict[tuple, list[int]] = {}
    for infoset, place in enumerate(zip(histories, labels.actions, boards)):
        infosets_by_place.setdefault(place, []).append(infoset)

    first_rows = np.cumsum([0, *map(len, labels.actions)])
    found = []
    for (history, actions, board), members in infosets_by_place.items():
        title = history
        if labels.hand is not None and board >= 0:
            # An infoset's name is the hand, a colon, and then the history with its board cards.
            _, _, title = labels.infosets[members[0]].partition(": ")
        infosets = np.array(members)[np.argsort(hands[members])]
        rows = first_rows[infosets, None] + np.arange(len(actions))
        found.append(Point(title, history, actions, hands[infosets], infosets, rows))
    return found


def own_reach(shape: Shape, player: int, policy: np.ndarray) -> np.ndarray:
    """For each infoset, how likely the player's own moves are to lead there."""
    treeplex = shape.treeplexes[player]
    tables = np.split(np.asarray(policy), np.cumsum(treeplex.actions * treeplex.hands))
    plan = [np.ones(treeplex.hands)]  # Each sequence's probability by hand, the empty one first.
    for parent, table in zip(treeplex.parent, tables):
        by_action = table.reshape(treeplex.hands, -1).T
        plan.extend(plan[parent] * by_action)
    return np.ravel([plan[parent] for parent in treeplex.parent])
