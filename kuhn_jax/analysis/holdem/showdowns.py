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
        self.own_cards, self.other_cards = COMBOS[own].T, COMBOS[other].T
        self._holds = np.zeros((len(other), _CARDS))
        np.put_along_axis(self._holds, COMBOS[other], 1, axis=1)
        _, self._with_twin, self._twin = np.intersect1d(own, other, return_indices=True)

    def twins(self, reach: Float[np.ndarray, "... other"]) -> Float[np.ndarray, "... own"]:
        twins = np.zeros((*reach.shape[:-1], self.own_cards.shape[1]))
        twins[..., self._with_twin] = reach[..., self._twin]
        return twins

    def met(self, reach: Float[np.ndarray, "... other"]) -> Float[np.ndarray, "... own"]:
        """For each own combo, the sum of `reach` over the combos that it can meet."""
        everyone = reach.sum(axis=-1, keepdims=True)
        holders = reach @ self._holds
        high, low = self.own_cards
        met = everyone - holders[..., high] - holders[..., low] + self.twins(reach)
        return np.where(met > _ROUNDING * everyone, met, 0)


class Showdowns:
    """One player's combos against the other's, on each of some complete boards.

    The other's reach is gathered in histograms by strength: one for the holders of each card, and
    one for all combos. A histogram's running sum is then the reach that each strength beats.
    """

    def __init__(
        self,
        meetings: Meetings,
        own_strengths: Int[np.ndarray, "board own"],
        other_strengths: Int[np.ndarray, "board other"],
    ) -> None:
        self._meetings = meetings
        strengths = 1 + max(own_strengths.max(), other_strengths.max())
        self._shape = (len(own_strengths), _CARDS + 1, strengths)
        self._own_bins = self._bins(meetings.own_cards, own_strengths)
        self._other_bins = self._bins(meetings.other_cards, other_strengths).ravel()

    def _bins(self, cards: np.ndarray, strengths: np.ndarray) -> Int[np.ndarray, "3 board combo"]:
        """Where each combo lies in the histogram of all, and in those of its two cards."""
        boards, histograms, length = self._shape
        own_histograms = np.vstack([np.full(cards.shape[1], _CARDS), cards])
        first_of_board = histograms * np.arange(boards)[:, None]
        return (first_of_board + own_histograms[:, None]) * length + strengths

    def won(self, reach: Float[np.ndarray, "board other"]) -> Float[np.ndarray, "board own"]:
        """For each own combo, the reach that it beats, and half of the reach that it ties with."""
        counts = np.bincount(self._other_bins, np.tile(reach.ravel(), 3), np.prod(self._shape))
        no_stronger = counts.reshape(self._shape).cumsum(axis=-1).ravel()
        everyone, high, low = no_stronger[self._own_bins] - counts[self._own_bins] / 2
        return everyone - high - low + self._meetings.twins(reach) / 2
