"""Sums over the other player's combos that share no card with one's own, in linear time.

Such a sum is that over all combos, less that over the combos with each of the two cards. For a
showdown each of the three is the weaker combos less the stronger: a running sum by strength.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from kuhn_jax.core.indexing import take
from kuhn_jax.games.poker.holdem.cards import COMBOS
from kuhn_jax.games.poker.holdem.strength_tables import LEVELS

LISTS = 53  # There is one for each card, and one of all combos.
ALL_COMBOS = 52
TIERS = 192
"""On one board, the combos have fewer different strengths than this."""

WEAKER, NO_STRONGER = range(2)  # The last axis of `Ranking.ends`.


class Facing:
    """One player's combos against the other's, which lie in 53 *lists*, end to end.

    There is a list for each card, and then one of all combos. Each opens with a blank: the index
    after the other's last combo.

    Attributes:
        slots: the other's combo in each place of the lists.
        owner: each slot's list.
        starts: each list's first slot, and then the number of slots.
        lists: `[hand, 3]`, the list of all, and those of an own combo's cards.
        same: the other's index of each own combo, or the blank.
    """

    def __init__(self, own: np.ndarray, other: np.ndarray) -> None:
        self.others = blank = len(other)
        self._members = np.ones((LISTS, len(other)), bool)
        self._members[:ALL_COMBOS] = (COMBOS[other] == np.arange(ALL_COMBOS)[:, None, None]).any(2)
        self.owner, place = np.nonzero(np.insert(self._members, 0, True, axis=1))
        self.slots = np.where(place > 0, place - 1, blank)
        self.starts = np.searchsorted(self.owner, np.arange(LISTS + 1))
        self.lists = np.insert(COMBOS[own], 0, ALL_COMBOS, axis=1)
        self.same = np.where(np.isin(own, other), np.searchsorted(other, own), blank)

    def compatible(self, reach: Any) -> Any:
        """From the other's `[hand, ...]` to each own hand's sum over the combos it can meet."""
        members = self._members.astype(reach.dtype)
        totals: Any
        with_blank: Any
        if isinstance(reach, np.ndarray):
            totals = np.tensordot(members, reach, 1)
            with_blank = np.concatenate([reach, np.zeros_like(reach[:1])])
        else:
            totals = jnp.tensordot(members, reach, 1, precision="highest")
            with_blank = jnp.concatenate([reach, jnp.zeros_like(reach[:1])])
        # The same combo is in the lists of both cards, so it has been taken away twice.
        return _removed(take(totals, self.lists.T)) + take(with_blank, self.same)


class Ranking(NamedTuple):
    """Both players' combos in order of strength, on each final board: arrays, or pointers to them.

    Attributes:
        order: `[board, slot]`, the slots of the `Facing`, with each list's weakest combos first.
        ends: `[board, hand, 3, 2]`. In each of an own hand's lists, it is the last weaker slot and
            the last no stronger one.
        own_order: `[board, hand]`, the own hands from the weakest.
        tiers: `[board, tier, 2]`. For each strength that anyone has, it is how many own hands and
            how many of the other's are no stronger.
    """

    order: Any
    ends: Any
    own_order: Any
    tiers: Any

    @classmethod
    def of(cls, facing: Facing, own: Array, other: Array) -> "Ranking":
        """On one board, from the strength of each own hand and of each of the other's."""
        # A list's blank is weaker than all its combos.
        span = LEVELS + 1
        keys = (facing.owner * span).astype(np.int32) + take(jnp.append(other + 1, 0), facing.slots)
        keys, order = lax.sort_key_val(keys, facing.slots.astype(np.int32))
        limits = (facing.lists * span).astype(np.int32) + own[:, None]
        ends = jnp.searchsorted(keys, jnp.stack([limits + 1, limits + 2], axis=-1)) - 1

        strengths = jnp.unique(jnp.concatenate([own, other]), size=TIERS, fill_value=LEVELS)
        tiers = [(hands[None] <= strengths[:, None]).sum(1) for hands in (own, other)]
        parts = (order, ends, jnp.argsort(own), jnp.stack(tiers, axis=-1))
        return cls(*(part.astype(np.int32) for part in parts))


def _removed(by_list: Any) -> Any:
    """The sum over all combos, less those over the holders of each of a hand's cards."""
    everything, first_card, second_card = by_list
    return everything - (first_card + second_card)


class Payoffs(NamedTuple):
    """What the endings pay one player, times chance's odds: arrays, or the loops' pointers to them.

    Attributes:
        stakes: for each of `Nodes.endings`, what a hand gets for each combo that it beats, and
            loses for each that beats it. It is 0 at a fold.
        levels: likewise, what it gets for each combo that it meets.
        own_weights, other_weights: `[hand]`, without the combos that the spot's board blocks.
        is_live: `[card]`, 0 for a card of the spot's board and else 1. The last is `NO_CARD`.
        ranking: the player's `Ranking`.
    """

    stakes: Any
    levels: Any
    own_weights: Any
    other_weights: Any
    is_live: Any
    ranking: Ranking


def fold_values(
    facing: Facing, reach: Float[Array, "run_out ending other"]
) -> Float[Array, "run_out ending hand"]:
    """The reach that each own hand meets."""
    return jnp.moveaxis(facing.compatible(jnp.moveaxis(reach, -1, 0)), 0, -1)


def showdown_values(
    facing: Facing, reach: Float[Array, "run_out ending other"], ranking: Ranking
) -> Float[Array, "run_out ending hand"]:
    """The reach that each own hand beats, less that which beats it. Each run-out has a ranking."""
    return jax.vmap(functools.partial(_margins, facing))(reach, ranking.order, ranking.ends)


def _margins(facing: Facing, reach: Array, order: Array, ends: Array) -> Array:
    with_blank = jnp.pad(reach.T, [(0, 1), (0, 0)])
    running = jnp.cumsum(take(with_blank, order), axis=0)
    running -= take(running, facing.starts[facing.owner])
    weaker, no_stronger = _removed(take(running, ends.transpose(1, 2, 0)))
    met = _removed(take(running, facing.starts[facing.lists.T + 1] - 1))
    return (weaker - (met - no_stronger)).T
