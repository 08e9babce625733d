"""A hand's strength by looking it up, one card at a time, so that a program can do it.

A flop has over a thousand final boards, with a strength for each combo on each. They are worked
out from the board where they are needed, and are never stored.

The functions here take arrays of JAX's, and also the loops' pointers and registers.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.games.poker.holdem import cards

LEVELS = 8192
"""Strengths are whole numbers below this."""

_RANKS = 13
_SUITS = 4
_CARDS_IN_A_HAND = 7
_CARDS_IN_A_FLUSH = 5


class StrengthTables(NamedTuple):
    """Flat arrays of whole numbers.

    Attributes:
        with_rank: `[ranks, rank]`. Each bag of ranks has a number, and this is the number of the
            bag with one more. For a seventh card it is the strength, if there is no flush.
        rank_of: `[card]`.
        suit_bits: `[card, suit]`, the bit of the card's rank in its own suit, and 0 in the others.
        flushes: for each set of bits, the strength of the flush that they make, or 0.
    """

    with_rank: Any
    rank_of: Any
    suit_bits: Any
    flushes: Any


class Holding(NamedTuple):
    """Some cards, as far as their strength depends on them."""

    ranks: Any = 0
    suits: tuple[Any, ...] = (0,) * _SUITS

    def with_card(self, tables: StrengthTables, card: Any) -> "Holding":
        ranks = tables.with_rank[self.ranks * _RANKS + tables.rank_of[card]]
        suits = (tables.suit_bits[card * _SUITS + k] | bits for k, bits in enumerate(self.suits))
        return Holding(ranks, tuple(suits))

    def strength(self, tables: StrengthTables, maximum: Callable[[Any, Any], Any]) -> Any:
        """Of seven cards."""
        return functools.reduce(maximum, [tables.flushes[bits] for bits in self.suits], self.ranks)


def strength_of(seven: Sequence[Any]) -> Array:
    """In JAX, from seven arrays of cards that broadcast together."""
    tables = StrengthTables(*map(jnp.asarray, strength_tables()))
    holding = Holding()
    for card in seven:
        holding = holding.with_card(tables, card)
    return holding.strength(tables, jnp.maximum)


@functools.cache
def strength_tables() -> StrengthTables:
    # A bag is known by how often it has each rank, as the digits of a number. A hand that the board
    # blocks has a card twice, so a rank may occur more than four times.
    digits = (_CARDS_IN_A_HAND + 1) ** np.arange(_RANKS, dtype=np.int64)
    keys = np.zeros(1, np.int64)
    bags = np.zeros((1, 0), int)
    steps: list[np.ndarray] = []
    for _ in range(_CARDS_IN_A_HAND):
        grown = (keys[:, None] + digits).ravel()
        keys, examples, step = np.unique(grown, return_index=True, return_inverse=True)
        bags = np.column_stack([bags[examples // _RANKS], examples % _RANKS])
        steps.append(step)

    # Dealing the suits in turn to the sorted ranks makes no flush and no card twice.
    unsuited = cards.strength(_SUITS * np.sort(bags) + np.arange(_CARDS_IN_A_HAND) % _SUITS)
    suited = _flush_codes()
    _, levels = np.unique(np.concatenate([suited, unsuited]), return_inverse=True)
    flushes, plain_levels = np.split(levels, [len(suited)])

    first_bags = np.cumsum([len(step) // _RANKS for step in steps])
    with_rank = [first + step for first, step in zip(first_bags, steps[:-1])]
    rank_of, suit_of = np.divmod(np.arange(len(cards.CARD_NAMES)), _SUITS)
    suit_bits = np.where(suit_of[:, None] == np.arange(_SUITS), 1 << rank_of[:, None], 0)
    tables = (np.concatenate([*with_rank, plain_levels[steps[-1]]]), rank_of, suit_bits, flushes)
    return StrengthTables(*(table.ravel().astype(np.int32) for table in tables))


def _flush_codes() -> np.ndarray:
    """`cards.strength` of each set of ranks in one suit, and 0 where they are too few."""
    ranks = np.arange(_RANKS)
    has_rank = (np.arange(1 << _RANKS)[:, None] >> ranks) & 1 == 1
    # A card that is given twice counts once, so the missing ranks repeat the lowest one.
    clubs = _SUITS * np.where(has_rank, ranks, has_rank.argmax(1, keepdims=True))
    return np.where(has_rank.sum(1) >= _CARDS_IN_A_FLUSH, cards.strength(clubs), 0)
