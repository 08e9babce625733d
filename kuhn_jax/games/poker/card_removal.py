"""Sums over the other player's combos that share no card with one's own, in linear time.

Such a sum is that over all combos, less that over the combos with each of the two cards. For a
showdown each of the three is the weaker combos less the stronger: a running sum by strength.
"""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from kuhn_jax.core.indexing import take
from kuhn_jax.core.operators import STATIC
from kuhn_jax.games.poker.cards import COMBOS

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
        member = np.ones((53, 1 + len(other)), bool)
        member[:52, 1:] = (COMBOS[other] == np.arange(52)[:, None, None]).any(2)
        self.owner, place = np.nonzero(member)
        self.others, self.slots = len(other), np.where(place, place - 1, len(other))
        self.starts = np.searchsorted(self.owner, np.arange(54))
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


def portable_sums(facing: Facing, reach: Array, shown: Array, ranking: Ranking) -> Array:
    """`sums`, in plain JAX."""

    def one(reach: Array, order: Array, ends: Array) -> Array:
        rows = jnp.pad(reach.T, [(0, 1), (0, 0)])
        running = jnp.cumsum(take(rows, order), axis=0)
        running -= take(running, facing.starts[facing.owner])
        weaker, no_stronger, met = _removed(take(running, ends.transpose(1, 2, 0)))
        twins = take(rows, facing.same)
        return jnp.where(shown[None] > 0, weaker - (met - no_stronger), met + twins).T

    return jax.vmap(one)(reach, *ranking)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def sums(
    facing: Facing,
    reach: Float[Array, "river terminal other"],
    shown: Float[Array, " terminal"],
    ranking: Ranking,
) -> Float[Array, "river terminal hand"]:
    """The reach that each own hand meets; where `shown`, what it beats less what beats it."""
    from kuhn_jax.games.poker import card_removal_cpu  # LLVM is loaded only when it is used

    fewest = min(facing.others, len(facing.same))
    portable = functools.partial(portable_sums, facing, reach, shown, ranking)
    if (kernel := card_removal_cpu.kernel(reach.dtype, fewest)) is None:
        return portable()
    fixed = (x.astype(np.int32) for x in (facing.starts, facing.same))
    on_cpu = functools.partial(kernel, reach, shown, *ranking, *fixed)
    return lax.platform_dependent(cpu=on_cpu, default=portable)


@sums.defjvp
def _sums_jvp(facing: Facing, primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    return sums(facing, *primals), portable_sums(facing, tangents[0], *primals[1:])


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class CardRemoval:
    """The kernels of `ByHands` for hold'em.

    Terminals are the `early` folds, before the river, and then the same run of endings on each
    river. `unblocked` says for each player which combos a river leaves, if one is dealt.
    """

    facings: tuple[Facing, ...] = dataclasses.field(metadata=STATIC)
    early: int = dataclasses.field(metadata=STATIC)
    shown: Float[Array, " ending"]
    unblocked: Sequence[Bool[Array, "river 1 hand"]] | None
    rankings: Sequence[Ranking]

    def __call__(self, reach: Float[Array, "terminal hand"], player: int) -> Array:
        facing, late = self.facings[player], reach[self.early :]
        late = late.reshape(-1, len(self.shown), facing.others)
        if self.unblocked is not None:
            late = jnp.where(self.unblocked[1 - player], late, 0)
        values = sums(facing, late, self.shown, self.rankings[player])
        if self.unblocked is not None:
            values = jnp.where(self.unblocked[player], values, 0)
        values = lax.collapse(values * (1 - 2 * player * self.shown)[None, :, None], 0, 2)
        if not self.early:
            return values
        return jnp.concatenate([facing.compatible(reach[: self.early].T).T, values])
