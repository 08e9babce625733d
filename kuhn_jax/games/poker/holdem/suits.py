"""Swaps of suits, under which two run-outs may be the same game.

There are 24 ways to rename the suits. A spot's *symmetries* are those that change neither its board
nor its ranges nor its locks. They are kept as one whole number, whose bit `k` is set if `SWAPS[k]`
is a symmetry. JAX traces that number, so the spots of a batch may each have their own symmetries.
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
"""`[swap, suit]`, what each suit becomes. The first swap changes nothing."""

NO_CARD = 52
"""Stands for a card that has not been dealt. A real card is `4 * rank + suit`."""

NO_SYMMETRY = np.int32(1)
"""Only the swap that changes nothing."""

_CARDS = np.arange(NO_CARD)
CARD_IMAGES = np.insert(_CARDS // 4 * 4 + SWAPS[:, _CARDS % 4], NO_CARD, NO_CARD, axis=1)
"""`[swap, card]`, what each card becomes. `NO_CARD` stays."""


def hand_images(held: np.ndarray) -> np.ndarray:
    """`[swap, hand]`, the place in `held` of the combo that each becomes; -1 if it is not held.

    `held` lists one player's combos by their numbers in `COMBOS`.
    """
    low, high = np.sort(CARD_IMAGES[:, COMBOS[held]], axis=-1).transpose(2, 0, 1)
    place_of_combo = np.full(len(COMBOS), -1)
    place_of_combo[held] = np.arange(len(held))
    combo_numbers = high * (high - 1) // 2 + low  # This is the order of `COMBOS`.
    return place_of_combo[combo_numbers]


def symmetries_of(
    deck: np.ndarray, held: Sequence[np.ndarray], is_live: Array, weights: Sequence[Array]
) -> Array:
    """The bits of the swaps that change neither the cards to come nor a player's range.

    `is_live` is 0 for each card of the board. `held` and `weights` are by player.
    """
    is_in_deck = np.isin(np.arange(NO_CARD + 1), deck)
    is_symmetry: Any = (is_in_deck[CARD_IMAGES] == is_in_deck).all(1)
    is_symmetry &= (take(is_live, CARD_IMAGES) == is_live[None]).all(1)
    for own_held, own_weights in zip(held, weights):
        images = hand_images(own_held)
        is_kept = take(own_weights, np.maximum(images, 0)) == own_weights[None]
        is_symmetry &= is_kept.all(1) & (images >= 0).all(1)
    bits = (1 << np.arange(len(SWAPS))).astype(np.int32)
    return jnp.where(is_symmetry, bits, 0).sum(dtype=np.int32) | NO_SYMMETRY
