"""Two players with one card each and no board, as the sums that a person would do by hand.

They need no history tree, which could not be made for a deck of thousands.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kuhn_jax.core.points import Point, points
from kuhn_jax.core.shape import Numbers
from kuhn_jax.core.tree import TERMINAL

if TYPE_CHECKING:
    from kuhn_jax.games.poker.ranks import RanksShape


class Payoffs(NamedTuple):
    """What an ending pays a player, by how their card compares with the other's."""

    ahead: float
    tied: float
    behind: float


class HeadsUp:
    """One game, whose `numbers` are on the host. Nodes are those of its public tree.

    Attributes:
        decks: for each player, each card's share of the weight in their range.
        left_of_own_rank: the share of a rank that is left, once one card of it is dealt.
    """

    def __init__(self, shape: "RanksShape", numbers: Numbers) -> None:
        self._shape = shape
        self._numbers = numbers
        self._tree = shape.public.tree
        self.decks = [np.asarray(weights) for weights in shape.hand_weights(numbers)]
        self.left_of_own_rank = 1 - 1 / (shape.rules.deck.copies or np.inf)

    def node_of(self, player: int, point: Point) -> int:
        nodes = np.flatnonzero(self._tree.player == player)
        return int(nodes[point.infosets[0] // len(point.hands)])

    def after(self, node: int, action: int) -> int:
        return int(self._tree.first_child[node] + action)

    def arriving(self, policy: Sequence[np.ndarray], player: int, node: int) -> np.ndarray:
        """By card: the player's chance to be dealt it, and then to make their moves to the node."""
        tree = self._tree
        weights = self.decks[player].copy()
        for step in tree.path(node):
            if tree.mover[step] == player:
                before = tree.parent[step]
                point = points(self._shape, player)[tree.infoset[before]]
                weights[point.hands] *= policy[player][
                    point.rows[:, step - tree.first_child[before]]
                ]
        return weights

    def payoffs(self, player: int, node: int) -> Payoffs | None:
        """What the hand pays if it ends at the node; None if it goes on."""
        if self._tree.player[node] != TERMINAL:
            return None
        table = self._shape.table(node)
        seats = np.arange(2)
        if len(table.active) == 1:
            winners = np.array([seats == table.active[0]] * 3)
        else:
            winners = np.array([seats == player, [True, True], seats != player])
        paid = np.asarray(self._shape.amounts(self._numbers))[None, list(table.chips)]
        in_each_case: Any = np.repeat(paid, len(winners), axis=0)
        settled = self._shape.settled(self._numbers, in_each_case, winners)
        return Payoffs(*np.asarray(settled)[:, player].tolist())
