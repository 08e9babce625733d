"""A range in order from its weakest hand to its strongest.

On the river a hand is as strong as its best five cards. Before it, a hand is as strong as its
equity against the range with which the other player began the spot, so draws count.
"""

import itertools

import numpy as np

from kuhn_jax.games.poker.holdem import cards
from kuhn_jax.games.poker.holdem.cards import COMBOS
from kuhn_jax.games.poker.holdem.showdowns import Meetings, Showdowns

_SAME_EQUITY = 1e-10  # Equities that are closer than this differ only by rounding.
_BOARDS_AT_ONCE = 64


def hand_order(
    boards: np.ndarray, own: np.ndarray, other: np.ndarray, other_weights: np.ndarray
) -> np.ndarray:
    """The place of each of the combos `own` on each board, from 0 up: `[board, combo]`.

    Equal hands have the same place. `other` are the opponent's combos.
    """
    if boards.shape[-1] == 5:
        return _places(_strengths(boards, own), tolerance=0)
    equities = [_equities(board, own, other, other_weights) for board in boards]
    return _places(np.array(equities), _SAME_EQUITY)


def _equities(
    board: np.ndarray, own: np.ndarray, other: np.ndarray, other_weights: np.ndarray
) -> np.ndarray:
    """Each combo's share of the pot if the hand is checked down; 0 if it meets no other."""
    cards_left = np.setdiff1d(np.arange(52), board)
    endings = np.array(list(itertools.combinations(cards_left, 5 - len(board))))
    whole_boards = np.hstack([np.tile(board, (len(endings), 1)), endings])
    meetings = Meetings(own, other)

    won, met = np.zeros(len(own)), np.zeros(len(own))
    for first in range(0, len(whole_boards), _BOARDS_AT_ONCE):
        boards = whole_boards[first : first + _BOARDS_AT_ONCE]
        places = _places(_strengths(boards, np.concatenate([own, other])), tolerance=0)
        showdowns = Showdowns(meetings, places[:, : len(own)], places[:, len(own) :])
        reach = np.where(_is_live(boards, other), other_weights, 0)
        is_live = _is_live(boards, own)
        won += showdowns.won(reach).sum(axis=0, where=is_live)
        met += meetings.met(reach).sum(axis=0, where=is_live)
    return np.divide(won, met, out=np.zeros(len(own)), where=met > 0)


def _strengths(boards: np.ndarray, combos: np.ndarray) -> np.ndarray:
    suits = zip(cards.ranks_by_suit(boards[:, None]), cards.ranks_by_suit(COMBOS[combos]))
    return cards.best_five([shared | own for shared, own in suits]).strength


def _is_live(boards: np.ndarray, combos: np.ndarray) -> np.ndarray:
    is_dealt = (boards[..., None] == np.arange(52)).any(axis=1)
    return ~is_dealt[:, COMBOS[combos]].any(axis=-1)


def _places(values: np.ndarray, tolerance: float) -> np.ndarray:
    """For each value, how many distinct values in its row are lower."""
    ascending = np.argsort(values, axis=-1)
    in_order = np.take_along_axis(values, ascending, axis=-1)
    is_higher = np.diff(in_order, axis=-1, prepend=in_order[:, :1]) > tolerance
    places = np.empty(values.shape, int)
    np.put_along_axis(places, ascending, is_higher.cumsum(axis=-1), axis=-1)
    return places
