"""Hold'em's cards, its 1,326 combos of two, and which of two hands is stronger.

A card is 4 × rank + suit. Combos are numbered by their higher card, and then by their lower one.
"""

import enum
import functools
import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.core.errors import InputError

RANKS, SUITS = "23456789TJQKA", "cdhs"
STREETS = ("flop", "turn", "river")
CARD_NAMES = tuple(rank + suit for rank in RANKS for suit in SUITS)
COMBOS = np.stack(np.tril_indices(52, -1), axis=1)
COMBO_NAMES = tuple(CARD_NAMES[high] + CARD_NAMES[low] for high, low in COMBOS)
_SYMBOLS = str.maketrans("♣♦♥♠♧♢♡♤‐‑‒–—−", "cdhscdhs------", "\ufe0f\ufe0e\u200b\ufeff")


def plain(text: str) -> str:
    """Pasted text in lower case, with letters for suit symbols and one kind of dash."""
    return unicodedata.normalize("NFKC", text).translate(_SYMBOLS).lower()


def rank_of(letter: str) -> int:
    return RANKS.index("T" if letter == "10" else letter.upper())


def read_cards(text: str) -> list[int]:
    """The cards in "AhTd7c", "ah 10d 7c" or "[A♥, T♦, 7♣]"."""
    letters = re.sub(r"[\s,;/|\[\]()'\"-]", "", plain(text))
    cards = []
    for word in re.findall(r"(?:10|.).?", letters):
        if not re.fullmatch(r"(10|[2-9tjqka])[cdhs]", word):
            raise InputError(
                f"unknown card {word.capitalize()!r} in {text!r}; write a rank from {RANKS} and a "
                f"suit from {SUITS}, as in Ah"
            )
        card = 4 * rank_of(word[:-1]) + SUITS.index(word[-1])
        if card in cards:
            raise InputError(f"duplicate card: {CARD_NAMES[card]} appears twice in {text!r}")
        cards.append(card)
    return cards


def grid_cells(combos: np.ndarray) -> np.ndarray:
    """Each combo's cell of the 13 × 13 grid, row by row: aces first, suited above the diagonal."""
    ranks, suits = np.divmod(COMBOS[combos].T, 4)
    high, low = 12 - ranks
    return np.where(suits[0] == suits[1], 13 * high + low, 13 * low + high)


def cell_name(cell: int) -> str:
    """The hand in a cell of the grid, such as "AKs"."""
    row, column = divmod(cell, 13)
    ranks = RANKS[12 - min(row, column)] + RANKS[12 - max(row, column)]
    if row == column:
        return ranks
    return ranks + ("s" if row < column else "o")


class Category(enum.IntEnum):
    HIGH_CARD = 0
    PAIR = 1
    TWO_PAIR = 2
    THREE_OF_A_KIND = 3
    STRAIGHT = 4
    FLUSH = 5
    FULL_HOUSE = 6
    QUADS = 7
    STRAIGHT_FLUSH = 8


class BestFive(NamedTuple):
    """The best five of some cards. Hands compare by these fields in turn.

    A set of ranks is a mask of 13 bits, so sets of one size compare as kickers do.
    """

    category: np.ndarray
    made: np.ndarray  # the ranks that make the hand; for a straight, its height
    kickers: np.ndarray  # the other ranks that play; for a full house, its pair

    @property
    def strength(self) -> np.ndarray:
        """The three fields as one number, which is higher for the better hand."""
        return self.category << 26 | self.made << 13 | self.kickers


def strength(cards: np.ndarray) -> np.ndarray:
    """A number that orders hands of 5 to 7 cards, along the last axis, as the best five do."""
    return best_five(ranks_by_suit(cards)).strength


def rank_set(cards: np.ndarray) -> np.ndarray:
    """The set of ranks among the cards along the last axis."""
    return np.bitwise_or.reduce(1 << (cards // 4), axis=-1)


def ranks_by_suit(cards: np.ndarray) -> list[np.ndarray]:
    """For each suit, the set of its ranks among the cards along the last axis."""
    ranks, suits = np.divmod(cards, 4)
    return [
        np.bitwise_or.reduce(np.where(suits == suit, 1 << ranks, 0), axis=-1) for suit in range(4)
    ]


def best_five(suits: Sequence[np.ndarray]) -> BestFive:
    """The best hand in up to seven cards, which are given as by `ranks_by_suit`."""
    clubs, diamonds, hearts, spades = suits
    minors, majors = clubs | diamonds, hearts | spades
    both_minors = clubs & diamonds
    both_majors = hearts & spades
    once = minors | majors
    twice = both_minors | both_majors | (minors & majors)
    trips = highest((both_minors & majors) | (both_majors & minors), 1)
    quads = both_minors & both_majors
    flush = np.sum([np.where(np.bitwise_count(suit) >= 5, suit, 0) for suit in suits], axis=0)
    pairs = highest(twice, 2)
    pair_beside_trips = highest(twice & ~trips, 1)
    two_pairs = np.where(np.bitwise_count(pairs) == 2, pairs, 0)

    # From the best down: what makes each hand, which is 0 where it is not made, and its kickers.
    candidates: dict[Category, tuple[Any, Any]] = {
        Category.STRAIGHT_FLUSH: (straight_height(flush), 0),
        Category.QUADS: (quads, highest(once & ~quads, 1)),
        Category.FULL_HOUSE: (np.where(pair_beside_trips > 0, trips, 0), pair_beside_trips),
        Category.FLUSH: (highest(flush, 5), 0),
        Category.STRAIGHT: (straight_height(once), 0),
        Category.THREE_OF_A_KIND: (trips, highest(once & ~trips, 2)),
        Category.TWO_PAIR: (two_pairs, highest(once & ~pairs, 1)),
        Category.PAIR: (pairs, highest(once & ~pairs, 3)),
        Category.HIGH_CARD: (highest(once, 5), 0),
    }
    is_made = [made > 0 for made, _ in candidates.values()]
    return BestFive(
        category=np.select(is_made, [int(category) for category in candidates]),
        made=np.select(is_made, [made for made, _ in candidates.values()]),
        kickers=np.select(is_made, [kickers for _, kickers in candidates.values()]),
    )


def highest(ranks: np.ndarray, count: int) -> np.ndarray:
    """The `count` highest of a set of ranks, up to five."""
    return _highest_ranks()[count, ranks]


def straight_height(ranks: np.ndarray) -> np.ndarray:
    """From 1 for a five-high straight to 10 for an ace-high one; 0 for a set without a straight."""
    return _straight_heights()[ranks]


@functools.cache
def _highest_ranks() -> np.ndarray:
    """`[count, set of ranks]`"""
    has_rank = (np.arange(1 << 13)[:, None] >> np.arange(13)) & 1
    place_from_top = np.cumsum(has_rank[:, ::-1], axis=1)[:, ::-1]
    is_kept = place_from_top <= np.arange(6)[:, None, None]
    return np.where(is_kept, has_rank, 0) @ (1 << np.arange(13))


@functools.cache
def _straight_heights() -> np.ndarray:
    ranks = np.arange(1 << 13)[:, None]
    with_low_ace = (ranks << 1) | (ranks >> 12)
    has_five_in_a_row = ((with_low_ace >> np.arange(10)) & 0b11111) == 0b11111
    return np.where(has_five_in_a_row, np.arange(1, 11), 0).max(1)
