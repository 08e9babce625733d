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
    """Each comes after those that lead to it."""
    labels, groups = shape.labels[player], dict[tuple, list[int]]()
    count = len(labels.infosets)
    hands = np.zeros(count, int) if labels.hand is None else labels.hand
    boards = range(count) if labels.board is None else labels.board.tolist()
    for k, key in enumerate(zip(labels.history or labels.infosets, labels.actions, boards)):
        groups.setdefault(key, []).append(k)
    starts, found = np.cumsum([0, *map(len, labels.actions)]), []
    for (history, actions, board), members in groups.items():
        infosets = np.array(members)[np.argsort(hands[members])]
        has_board = labels.hand is not None and board >= 0
        title = labels.infosets[members[0]].partition(": ")[2] if has_board else history
        rows = starts[infosets, None] + np.arange(len(actions))
        found.append(Point(title, history, actions, hands[infosets], infosets, rows))
    return found


def own_reach(shape: Shape, player: int, policy: np.ndarray) -> np.ndarray:
    """For each infoset, how likely the player's own moves are to lead there."""
    treeplex = shape.treeplexes[player]
    tables = np.split(np.asarray(policy), np.cumsum(treeplex.actions * treeplex.hands))
    plan = [np.ones(treeplex.hands)]
    for parent, table in zip(treeplex.parent, tables):
        plan += list(plan[parent] * table.reshape(treeplex.hands, -1).T)
    return np.ravel([plan[parent] for parent in treeplex.parent])
