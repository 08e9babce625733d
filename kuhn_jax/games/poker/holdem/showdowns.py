"""Sums over the other player's combos that share no card with one's own, in NumPy.

Such a sum is that over all combos, less those over the holders of each of one's two cards. That
takes away the combo with both cards, one's own *twin*, twice. So the twin is added back once.
"""

import numpy as np
from jaxtyping import Float, Int

from kuhn_jax.games.poker.holdem.cards import COMBOS

_CARDS = 52
_ROUNDING = 1e-10  # A smaller part of a sum is what is left when its terms cancel.


class Meetings:
    """One player's combos against the other's."""

    def __init__(self, own: np.ndarray, other: np.ndarray) -> None:
        self.own_cards = COMBOS[own].T
        self.other_cards = COMBOS[other].T
        # The other's combos, listed once under each of their two cards.
        cards = self.other_cards.ravel()
        by_card = np.argsort(cards, kind="stable")
        self._holders = np.tile(np.arange(len(other)), 2)[by_card]
        self._held_cards, self._first_holders = np.unique(cards[by_card], return_index=True)
        self._has_twin = np.isin(own, other)
        self._twin = np.where(self._has_twin, np.searchsorted(other, own), 0)

    def twins(self, reach: Float[np.ndarray, "... other"]) -> Float[np.ndarray, "... own"]:
        return reach.take(self._twin, axis=-1) * self._has_twin

    def met(self, reach: Float[np.ndarray, "... other"]) -> Float[np.ndarray, "... own"]:
        """For each own combo, the sum of `reach` over the combos that it can meet."""
        everyone = reach.sum(axis=-1, keepdims=True)
        by_card = self._sums_by_card(reach)
        high, low = (by_card.take(cards, axis=-1) for cards in self.own_cards)
        met = everyone - high - low + self.twins(reach)
        return np.where(met > _ROUNDING * everyone, met, 0)

    def _sums_by_card(self, reach: Float[np.ndarray, "... other"]) -> Float[np.ndarray, "... card"]:
        """The reach of each card's holders.

        This is no matrix product, because BLAS would hand each one to its threads. On a busy
        machine, waiting for those takes several times as long as a whole walk of the tree.
        """
        listed = reach.take(self._holders, axis=-1)
        sums = np.zeros((*reach.shape[:-1], _CARDS))
        sums[..., self._held_cards] = np.add.reduceat(listed, self._first_holders, axis=-1)
        return sums


class Showdowns:
    """One player's combos against the other's, on each of some complete boards.

    For each board, the other's combos are listed from the weakest up: once all of them, and once
    the holders of each card. A running sum along a list is the reach that each strength beats.
    """

    def __init__(
        self,
        meetings: Meetings,
        own_strengths: Int[np.ndarray, "board own"],
        other_strengths: Int[np.ndarray, "board other"],
    ) -> None:
        self._meetings = meetings
        strengths = 1 + max(own_strengths.max(), other_strengths.max())
        own_lists = strengths * _lists(meetings.own_cards, len(own_strengths))
        other_lists = strengths * _lists(meetings.other_cards, len(own_strengths))

        # All lists lie end to end. Combos of one strength share a place in a list.
        keys, places = np.unique(other_lists + other_strengths, return_inverse=True)
        self._places = 1 + places.ravel()  # A running sum starts with 0.
        self._list_start = np.searchsorted(keys, own_lists)
        self._weaker = np.searchsorted(keys, own_lists + own_strengths, side="left")
        self._no_stronger = np.searchsorted(keys, own_lists + own_strengths, side="right")

    def won(self, reach: Float[np.ndarray, "board other"]) -> Float[np.ndarray, "board own"]:
        """For each own combo, the reach that it beats, and half of the reach that it ties with."""
        running = np.bincount(self._places, np.tile(reach.ravel(), 3)).cumsum()
        halfway = (running.take(self._weaker) + running.take(self._no_stronger)) / 2
        everyone, high, low = halfway - running.take(self._list_start)
        return everyone - high - low + self._meetings.twins(reach) / 2


def _lists(cards: np.ndarray, boards: int) -> Int[np.ndarray, "3 board combo"]:
    """The numbers of each combo's lists: that of all combos, and those of its two cards."""
    on_one_board = np.vstack([np.full(cards.shape[1], _CARDS), cards])
    return on_one_board[:, None] + (_CARDS + 1) * np.arange(boards)[:, None]
