"""The symmetries of a spot, in its loops. `suits` says what they are.

Of the run-outs that symmetries turn into each other, the one with the lowest cards is solved. The
others are its *mirror images*.
"""

import contextlib
from collections.abc import Iterator

from kuhn_jax.compiler.builder import Pointer, Register
from kuhn_jax.games.poker.holdem.loops.hand_rows import Rows
from kuhn_jax.games.poker.holdem.run_outs import Route, Sizes, Stage
from kuhn_jax.games.poker.holdem.suits import NO_CARD, NO_SYMMETRY, SWAPS


@contextlib.contextmanager
def each_swap(swaps: Register) -> Iterator[Register]:
    """A loop over the swaps whose bits are set."""
    builder = swaps.builder
    with builder.loop(len(SWAPS)) as swap, builder.when((swaps & bit_of(swap)).differs(0)):
        yield swap


def bit_of(swap: Register) -> Register:
    return swap.builder.apply("shl", swap.builder.constant(1, "i4"), swap.astype("i4"))


class Images:
    """What some symmetries make of one run-out.

    Attributes:
        to_solved: a swap that turns it into the run-out that is solved; 0 if it is that one.
        keeping: the bits of the swaps that leave it as it is.
        count: how many different run-outs it can become.
    """

    def __init__(self, route: Route, sizes: Sizes, stage: Stage, symmetries: Register) -> None:
        self.route = route
        self.sizes = sizes
        self.stage = stage
        self.builder = builder = symmetries.builder
        own_order = self._order(builder.constant(0, "i8"))
        lowest = builder.variable(own_order)
        keeping = builder.variable(builder.constant(0, "i4"))
        to_solved, swaps, kept = (builder.variable(builder.constant(0, "i8")) for _ in range(3))
        with each_swap(symmetries) as swap:
            order = self._order(swap)
            swaps[0] += 1
            with builder.when(order.equals(own_order)):
                kept[0] += 1
                keeping[0] |= bit_of(swap)
            with builder.when(order < lowest[0]):
                lowest[0], to_solved[0] = order, swap
        self.to_solved = to_solved[0]
        self.keeping = keeping[0]
        self.count = swaps[0] / kept[0]
        self._kept = kept[0]

    def places(self, swap: Register) -> tuple[Register, Register]:
        """`Nodes.places` of the run-out after a swap."""
        first, second = (
            card.equals(NO_CARD).pick(0, self.route.places[card % NO_CARD].astype("i8"))
            for card in self._cards(swap)
        )
        return first, (second > first).pick(second - 1, second)

    def hands(self, swap: Register) -> Pointer:
        """Where a swap takes each own hand."""
        return self.route.hand_images + swap * self.sizes.row_length

    def find_leaders(self, leaders: Pointer) -> None:
        """For each own hand, the first that is the same as it on this run-out."""
        builder = self.builder
        with builder.loop(self.sizes.row_length) as hand:
            leaders[hand] = self.hands(builder.constant(0, "i8"))[hand]
        with each_swap(self.keeping & ~int(NO_SYMMETRY)) as swap:
            images = self.hands(swap)
            with builder.loop(self.sizes.own_hands) as hand:
                leaders[hand] = (images[hand] < leaders[hand]).pick(images[hand], leaders[hand])

    def average(self, rows: Rows, first: Register, stop: Register, leaders: Pointer) -> None:
        """Give hands that are the same their mean, in some rows.

        A run-out's values were added once for each of its mirror images, which would have added
        them with the hands swapped. The mean makes up for that.
        """
        builder, kind = self.builder, rows.first.kind
        with builder.when(self._kept > 1):
            self.find_leaders(leaders)
            with builder.loop(stop, first) as number, builder.loop(self.sizes.own_hands) as hand:
                row = rows[number]
                leader = leaders[hand].astype("i8")
                with builder.when(leader.equals(hand)):
                    total = builder.variable(builder.constant(0, kind))
                    with each_swap(self.keeping) as swap:
                        total[0] += row[self.hands(swap)[hand]]
                    row[hand] = total[0] / self._kept.astype(kind)
                row[hand] = row[leader]

    def _cards(self, swap: Register) -> list[Register]:
        images = self.route.card_images + swap * (NO_CARD + 1)
        dealt = (self.stage.first_card, self.stage.second_card)
        return [images[card].astype("i8") for card in dealt]

    def _order(self, swap: Register) -> Register:
        first, second = self._cards(swap)
        return first * (NO_CARD + 1) + second
