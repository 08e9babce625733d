"""Hold'em's cards, its 1,326 combos of two, and which of two hands is stronger.

A card is 4 × rank + suit. Combos are numbered by their higher card, and then by their lower one.
"""

import functools
import re
import unicodedata

import numpy as np

from kuhn_jax.core.errors import InputError

RANKS, SUITS = "23456789TJQKA", "cdhs"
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
    cards = []
    for word in re.findall(r"(?:10|.).?", re.sub(r"[\s,;/|\[\]()'\"-]", "", plain(text))):
        if not re.fullmatch(r"(10|[2-9tjqka])[cdhs]", word):
            raise InputError(
                f"unknown card {word.capitalize()!r} in {text!r}; write a rank from {RANKS} and a "
                f"suit from {SUITS}, as in Ah"
            )
        if (card := 4 * rank_of(word[:-1]) + SUITS.index(word[-1])) in cards:
            raise InputError(f"duplicate card: {CARD_NAMES[card]} appears twice in {text!r}")
        cards.append(card)
    return cards


def grid_cells(combos: np.ndarray) -> np.ndarray:
    """Each combo's cell of the 13 × 13 grid, row by row: aces first, suited above the diagonal."""
    (high, low), (suit, other) = 12 - COMBOS[combos].T // 4, COMBOS[combos].T % 4
    return np.where(suit == other, 13 * high + low, 13 * low + high)


def cell_name(cell: int) -> str:
    row, column = divmod(cell, 13)
    ranks = RANKS[12 - min(row, column)] + RANKS[12 - max(row, column)]
    return ranks + ("s" if row < column else "o" if row > column else "")


def strength(cards: np.ndarray) -> np.ndarray:
    """A number that orders hands of 5 to 7 cards, along the last axis, as the best five do.

    Sets of ranks are 13-bit masks, which compare as kickers do.
    """
    top, straight = _tables()
    bits = 1 << (cards >> 2)
    suits = [np.bitwise_or.reduce(bits * (cards & 3 == suit), axis=-1) for suit in range(4)]
    c, d, h, s = suits
    once, twice = c | d | h | s, (c & d) | (h & s) | ((c | d) & (h | s))
    trips, quads = top[1, (c & d & (h | s)) | (h & s & (c | d))], c & d & h & s
    flush = sum(np.where(np.bitwise_count(suit) >= 5, suit, 0) for suit in suits)
    pairs, under = top[2, twice], top[1, twice & ~trips]
    best_first = [  # what makes the hand, which is 0 where it is not made, and its kickers
        (straight[flush], 0),
        (quads, top[1, once & ~quads]),
        (trips * (under > 0), under),
        (top[5, flush], 0),
        (straight[once], 0),
        (trips, top[2, once & ~trips]),
        (pairs * (np.bitwise_count(pairs) == 2), top[1, once & ~pairs]),
        (pairs, top[3, once & ~pairs]),
        (top[5, once], 0),
    ]
    codes = [(8 - k) << 26 | made << 13 | kickers for k, (made, kickers) in enumerate(best_first)]
    return np.select([made > 0 for made, _ in best_first], codes)


@functools.cache
def _tables() -> tuple[np.ndarray, np.ndarray]:
    """For each mask: its n highest ranks, `[n, mask]`, and how high its straight is, or 0."""
    masks = np.arange(1 << 13)
    has = masks[:, None] >> np.arange(13) & 1
    place = np.cumsum(has[:, ::-1], axis=1)[:, ::-1]
    top = (has * (place <= np.arange(6)[:, None, None])) @ (1 << np.arange(13))
    with_low_ace = masks[:, None] << 1 | masks[:, None] >> 12
    runs = with_low_ace >> np.arange(10) & 0b11111 == 0b11111
    return top, (runs * np.arange(1, 11)).max(1)
