"""How much is put in, and who gets it. The same code runs on the host and in a program."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core.checks import numpy_for
from kuhn_jax.core.indexing import take
from kuhn_jax.games.poker.sizes import CHIPS, GEOMETRIC, POT, TIMES, CappedGeometric, Unit

SAME_AMOUNT = 1e-9  # Amounts that are relatively this close differ only by rounding.


class Stakes(NamedTuple):
    """The numbers from which all amounts follow.

    An *amount* is all that a player has put in during the hand. A game has one list of them: first
    the given ones, and then one for each wager in its tree. A *place* is an index into that list.

    Attributes:
        given: the amounts that no bet decides: the ante, that with each blind, and any stack.
        sizes: the number of each bet size, in its own unit.
        all_in_threshold: heads-up, a wager becomes all-in if a call would leave at most this part
            of the pot behind.
    """

    given: Sequence[Any]
    sizes: Sequence[Any]
    has_stack: bool
    all_in_threshold: Any = None

    @property
    def stack(self) -> Any:
        """The amount of a player who is all-in."""
        return self.given[-1]


class Wager(NamedTuple):
    """A bet or a raise. From `highest` to `table`, its fields are places in the list of amounts."""

    unit: Unit
    size: int  # a place in `Stakes.sizes`
    streets: int  # that are left, this one included
    highest: int  # what there is to call
    previous: int  # what there was before that; `highest` itself where raises have no minimum
    start: int  # what everyone had put in as the street began
    table: tuple[int, ...]  # each player's, once the wagerer has called
    earlier_raises: int = 0  # on this street; counted only for a geometric size


def amount_of(wager: Wager, stakes: Stakes, size: Any, known: Callable[[Any], Any]) -> Any:
    """What the wagerer has put in afterwards. `known(place)` gives an earlier amount."""
    xp = numpy_for(stakes, size)
    highest = known(wager.highest)
    pot = sum(known(place) for place in wager.table)

    def geometric(streets: Any) -> Any:
        """The wager that puts the stack in, if as much of the pot is bet on each street."""
        growth = 1 + 2 * (stakes.stack - highest) / pot
        streets = xp.where(streets > 0, streets, wager.streets)
        # Each raise that was already made has grown the pot as one street's bet would.
        steps = xp.maximum(streets - wager.earlier_raises, 1)
        return pot * (growth ** (1 / steps) - 1) / 2

    if wager.unit == CHIPS:
        amount = highest + size
    elif wager.unit == POT:
        amount = highest + size * pot
    elif wager.unit == TIMES:
        amount = known(wager.start) + size * (highest - known(wager.start))
    elif isinstance(wager.unit, CappedGeometric):
        amount = highest + xp.minimum(geometric(wager.unit.streets), size * pot)
    else:
        assert wager.unit == GEOMETRIC
        amount = highest + geometric(size)

    if np.any(wager.previous != wager.highest):
        minimum_raise = 2 * highest - known(wager.previous)
        amount = xp.maximum(amount, minimum_raise)
    if not stakes.has_stack:
        return amount
    if stakes.all_in_threshold is not None:
        # A wager that is exactly at the threshold is all-in, however its amount was rounded.
        rounding = max(SAME_AMOUNT, 4 * float(np.finfo(amount.dtype).eps)) * stakes.stack
        left = stakes.stack - amount
        called_pot = 2 * amount
        is_committed = left <= stakes.all_in_threshold * called_pot + rounding
        amount = xp.where(is_committed, stakes.stack, amount)
    return xp.minimum(amount, stakes.stack)


def all_amounts(wagers: Sequence[Wager], stakes: Stakes) -> Any:
    """One game's list of amounts: the given ones, and then each wager's.

    The wagers are worked out a layer at a time, so that a large tree makes a small program.
    """
    xp = numpy_for(stakes)
    given = len(stakes.given)
    amounts = xp.stack(list(stakes.given))
    # The amounts are found in another order than the list's. This says where each place lies.
    position = np.arange(given + len(wagers))

    def known(places: Any) -> Any:
        return take(amounts, position[places])

    for members in _layers(wagers, given):
        layer = _stacked([wagers[k] for k in members])
        sizes = take(xp.stack(list(stakes.sizes)), layer.size)
        found = amount_of(layer, stakes, sizes, known)
        position[given + np.array(members)] = len(amounts) + np.arange(len(members))
        amounts = xp.concatenate([amounts, found])
    return take(amounts, position)


def _layers(wagers: Sequence[Wager], given: int) -> list[list[int]]:
    """Groups of wagers that have one unit, and depend only on the groups before them."""
    depths = [0] * given
    layers: dict[tuple[int, str], list[int]] = {}
    for index, wager in enumerate(wagers):
        depth = 1 + max(depths[place] for place in (wager.highest, *wager.table))
        depths.append(depth)
        layers.setdefault((depth, str(wager.unit)), []).append(index)
    return [layers[key] for key in sorted(layers)]


def _stacked(wagers: Sequence[Wager]) -> Wager:
    """Wagers of one unit as one wager, whose other fields are arrays."""
    fields: dict[str, Any] = {
        name: np.array([getattr(wager, name) for wager in wagers])
        for name in Wager._fields
        if name != "unit"
    }
    fields["table"] = tuple(fields["table"].T)
    return Wager(unit=wagers[0].unit, **fields)


def settle(paid: Array, wins: Any, rake: Any = None, cap: Any = None) -> Array:
    """Payoffs, from what each has `paid` and who `wins`; all three are `[terminal, player]`.

    Winners have paid the same, and share the rest. The rake is a part of the pot once an uncalled
    bet has gone back, up to the cap.
    """
    lost = jnp.where(wins, 0, paid)
    prize = lost.sum(1, keepdims=True)
    winners = wins.sum(1, keepdims=True)
    if rake is not None:
        # A lone winner's bet was called only as far as the most that a loser has paid.
        called = jnp.where(winners > 1, paid, lost).max(1, keepdims=True)
        taken = rake * (prize + winners * called)
        prize -= taken if cap is None else jnp.minimum(taken, cap)
    return jnp.where(wins, prize / winners, -paid)
