"""Swaps of suits, under which two run-outs may be the same game.

There are 24 ways to rename the suits. A spot's *symmetries* are those that change neither its board
nor its ranges nor its locks. They are kept as the bits of one whole number, which is traced like
any other, so the spots of a batch may each have their own.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core.indexing import take
from kuhn_jax.games.poker.holdem.cards import COMBOS

SWAPS = np.array(list(itertools.permutations(range(4))))
"""`[swap, suit]`. The first changes nothing."""

NO_CARD = 52
NO_SYMMETRY = np.int32(1)
"""Only the swap that changes nothing."""

_CARDS = np.arange(NO_CARD)
CARD_IMAGES = np.insert(_CARDS // 4 * 4 + SWAPS[:, _CARDS % 4], NO_CARD, NO_CARD, axis=1)
"""`[swap, card]`, what each card becomes. `NO_CARD` stays."""


def hand_images(held: np.ndarray) -> np.ndarray:
    """`[swap, hand]`, where each of these combos goes among them; -1 if it is not there."""
    low, high = np.sort(CARD_IMAGES[:, COMBOS[held]], axis=-1).transpose(2, 0, 1)
    place_of_combo = np.full(len(COMBOS), -1)
    place_of_combo[held] = np.arange(len(held))
    return place_of_combo[high * (high - 1) // 2 + low]


def symmetries_of(
    deck: np.ndarray, held: Sequence[np.ndarray], is_live: Array, weights: Sequence[Array]
) -> Array:
    """The swaps that keep the deck, the cards that `is_live`, and each player's weights."""
    is_in_deck = np.isin(np.arange(NO_CARD + 1), deck)
    holds: Any = (is_in_deck[CARD_IMAGES] == is_in_deck).all(1)
    holds &= (take(is_live, CARD_IMAGES) == is_live[None]).all(1)
    for own_held, own_weights in zip(held, weights):
        images = hand_images(own_held)
        is_kept = take(own_weights, np.maximum(images, 0)) == own_weights[None]
        holds &= is_kept.all(1) & (images >= 0).all(1)
    bits = (1 << np.arange(len(SWAPS))).astype(np.int32)
    return jnp.where(holds, bits, 0).sum(dtype=np.int32) | NO_SYMMETRY
