"""How often each board is dealt, which is its weight in an average over boards.

Two things decide that. A board stands for those that differ from it only by a swap of suits: a
rainbow flop for 24, and a monotone one for 4. And a card falls less often if the players' ranges
tend to hold it.
"""

import collections
import itertools
from collections.abc import Sequence

import numpy as np

from kuhn_jax.games.poker.holdem.cards import COMBOS

_CARDS = np.arange(52)


def board_weights(
    boards: Sequence[Sequence[int]], dealt: Sequence[int], ranges: Sequence[np.ndarray]
) -> np.ndarray:
    """Weights that add up to 1.

    Args:
        boards: each board's cards.
        dealt: the cards that fell on earlier streets, and are on every board.
        ranges: each player's weights for the 1,326 combos.
    """
    swaps = _harmless_swaps(dealt, ranges)
    alike = [frozenset(frozenset(swap[list(board)]) for swap in swaps) for board in boards]
    # Boards that are listed under several suits share the weight between them.
    listed = collections.Counter(alike)
    weights = [len(x) / listed[x] * _deals(board, ranges) for board, x in zip(boards, alike)]
    return np.array(weights) / sum(weights)


def _harmless_swaps(dealt: Sequence[int], ranges: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The swaps of suits that change neither the dealt cards nor a range, as maps of the cards."""
    swaps = []
    for suits in itertools.permutations(range(4)):
        swap = _CARDS - _CARDS % 4 + np.take(suits, _CARDS % 4)
        high = swap[COMBOS].max(axis=1)
        low = swap[COMBOS].min(axis=1)
        swapped_combos = high * (high - 1) // 2 + low
        keeps_ranges = all(np.array_equal(own[swapped_combos], own) for own in ranges)
        if keeps_ranges and set(swap[list(dealt)]) == set(dealt):
            swaps.append(swap)
    return swaps


def _deals(board: Sequence[int], ranges: Sequence[np.ndarray]) -> float:
    """The weight of the pairs of hands that share no card with each other or with the board."""
    is_live = ~np.isin(_CARDS, board)[COMBOS].any(axis=1)
    first, second = (own * is_live for own in ranges)
    by_card = [np.bincount(COMBOS.ravel(), own.repeat(2), 52) for own in (first, second)]
    # Pairs of equal combos share two cards, so they are taken off twice and added back once.
    return float(first.sum() * second.sum() - by_card[0] @ by_card[1] + first @ second)
