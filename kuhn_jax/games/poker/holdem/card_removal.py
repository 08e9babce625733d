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
from jaxtyping import Bool, Float, Int

from kuhn_jax.core.indexing import take
from kuhn_jax.games.poker.holdem.cards import COMBOS

LISTS = 53  # one for each card, and one of all combos
_STRENGTHS = 2**16  # there are fewer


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
        member = np.ones((LISTS, 1 + len(other)), bool)
        member[:52, 1:] = (COMBOS[other] == np.arange(52)[:, None, None]).any(2)
        self.owner, place = np.nonzero(member)
        self.others, self.slots = len(other), np.where(place, place - 1, len(other))
        self.starts = np.searchsorted(self.owner, np.arange(LISTS + 1))
        self.lists = np.insert(COMBOS[own], 0, 52, axis=1)
        self.same = np.where(np.isin(own, other), np.searchsorted(other, own), len(other))
        self._members = member[:, 1:]

    def compatible(self, reach: Any) -> Any:
        """From the other's `[hand, ...]` to each own hand's sum over the combos it can meet."""
        xp: Any = np if isinstance(reach, np.ndarray) else jnp
        exactly = {} if xp is np else {"precision": "highest"}
        totals = xp.tensordot(self._members.astype(reach.dtype), reach, 1, **exactly)
        twins = take(xp.concatenate([reach, xp.zeros_like(reach[:1])]), self.same)
        return _removed(take(totals, self.lists.T)) + twins


class Ranking(NamedTuple):
    """A `Facing` in order of strength, on each river.

    Attributes:
        order: its slots, with each list's weakest combos first.
        ends: in each of a hand's lists, the last weaker slot, the last no stronger, and the last.
    """

    order: Int[Array, "river slot"]
    ends: Int[Array, "river hand 3 3"]

    @classmethod
    def of(cls, facing: Facing, own: Array, other: Array) -> "Ranking":
        """From both players' strengths, which are whole numbers: `[river, hand]`."""

        def one(own: Array, other: Array) -> tuple[Array, Array]:
            levels = take(jnp.append(other.astype(np.int32) + 1, 0), facing.slots)
            keys = (facing.owner * _STRENGTHS).astype(np.int32) + levels
            keys, order = lax.sort_key_val(keys, facing.slots.astype(np.int32))
            limits = own.astype(np.int32)[:, None] * np.array([[1, 1, 0]], np.int32)
            lists = facing.lists[:, :, None] * _STRENGTHS + np.array([1, 2, _STRENGTHS])
            return order, jnp.searchsorted(keys, lists.astype(np.int32) + limits[:, None]) - 1

        return cls(*(x.astype(np.int32) for x in jax.vmap(one)(own, other)))


def _removed(by_list: Any) -> Any:
    return by_list[0] - (by_list[1] + by_list[2])


class Payoffs(NamedTuple):
    """What the endings pay one player, times chance's odds: arrays, or the loops' pointers to them.

    The terminals are the folds before the river, and then the same endings on each river.

    Attributes:
        stakes: `[terminal]`, for each combo that a hand beats, less each that beats it. It is 0 at
            a fold.
        levels: `[terminal]`, for each combo that a hand meets.
        own_weights, other_weights: `[run_out, hand]`, without the combos that a run-out blocks.
            Run-out 0 is the board as it was given.
        order, ends: the player's `Ranking`.
    """

    stakes: Any
    levels: Any
    own_weights: Any
    other_weights: Any
    order: Any
    ends: Any


class Endings(NamedTuple):
    """What the rules alone say of each terminal."""

    run_outs: Int[np.ndarray, " terminal"]
    is_shown: Bool[np.ndarray, " terminal"]


def ending_values(
    facing: Facing, endings: Endings, reach: Float[Array, "terminal other"], payoffs: Payoffs
) -> Float[Array, "terminal hand"]:
    """Each own hand's counterfactual value at each terminal."""
    reach = reach * take(payoffs.other_weights, endings.run_outs)
    met = facing.compatible(reach.T).T

    rivers, showdowns = len(payoffs.order), np.flatnonzero(endings.is_shown)
    shown = take(reach, showdowns).reshape(rivers, -1, facing.others)
    margins = jax.vmap(functools.partial(_margins, facing))(shown, payoffs.order, payoffs.ends)
    # A fold takes the margins of some showdown, which count for nothing without a stake.
    places = np.maximum(np.cumsum(endings.is_shown) - 1, 0)
    margins = take(lax.collapse(margins, 0, 2), places)

    stakes = jnp.where(endings.is_shown, payoffs.stakes, 0)
    values = stakes[:, None] * margins + payoffs.levels[:, None] * met
    return take(payoffs.own_weights, endings.run_outs) * values


def _margins(facing: Facing, reach: Array, order: Array, ends: Array) -> Array:
    """On one river: the reach that each own hand beats, less the reach that beats it."""
    running = jnp.cumsum(take(jnp.pad(reach.T, [(0, 1), (0, 0)]), order), axis=0)
    running -= take(running, facing.starts[facing.owner])
    weaker, no_stronger, met = _removed(take(running, ends.transpose(1, 2, 0)))
    return (weaker - (met - no_stronger)).T
