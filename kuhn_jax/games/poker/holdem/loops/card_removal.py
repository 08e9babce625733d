"""`card_removal` as the compiler's loops: the ranking of a river, and the values of its endings.

A running sum by strength cannot take a vector of hands. So the reach of a few endings is
transposed, the sums take a vector of endings, and the values are transposed back.
"""

from typing import Any, NamedTuple

import jax
import numpy as np

from kuhn_jax.compiler.builder import Builder, Pointer, Register
from kuhn_jax.games.poker.holdem.card_removal import LISTS, Facing, Payoffs
from kuhn_jax.games.poker.holdem.loops.hand_rows import (
    Rows,
    lane_numbers,
    read,
    vector_at,
    vector_width,
)
from kuhn_jax.games.poker.holdem.run_outs import Ending, Sizes, Stage

_SLOTS = 4096  # A `Facing` has fewer.
_WEAKER, _NO_STRONGER, _LAST = range(3)  # The last axis of `Ranking.ends`.


class Lists(NamedTuple):
    """The arrays of a `Facing` that the sums need."""

    starts: Any
    same: Any

    @classmethod
    def of(cls, facing: Facing) -> "Lists":
        return cls(facing.starts.astype(np.int32), facing.same.astype(np.int32))


class SumsMemory(NamedTuple):
    """Working memory, in which each item is a vector of endings."""

    reach: Any  # for each of the other's hands
    running: Any  # for each slot
    values: Any  # for each own hand

    @classmethod
    def like(cls, facing: Facing, dtype: Any) -> "SumsMemory":
        width = vector_width(dtype)
        counts = (facing.others + width, len(facing.slots), len(facing.same) + width)
        return cls(*(jax.ShapeDtypeStruct((count, width), dtype) for count in counts))


class EndingSums:
    """Writes the code that adds the values of a run-out's endings to the own player's rows."""

    def __init__(self, sizes: Sizes, payoffs: Payoffs, lists: Lists, memory: SumsMemory) -> None:
        self.sizes, self.payoffs, self.lists = sizes, payoffs, lists
        self.builder: Builder = payoffs.stakes.builder
        self.kind = payoffs.stakes.kind
        self.width = vector_width(self.kind)
        self.memory = SumsMemory(*(array.view(self.kind, self.width) for array in memory))

    def add(self, stage: Stage, endings: Pointer, reach: Rows, values: Rows) -> None:
        builder, last = self.builder, stage.ending_stop - 1
        with builder.loop(stage.ending_stop, stage.first_ending, self.width) as first:
            # Lanes past the last ending repeat it, with nothing at stake.
            stakes = levels = builder.constant(0, self.kind, self.width)
            sources, targets = [], []
            for lane in range(self.width):
                is_used = first + lane <= last
                ending = read(Ending, endings, is_used.pick(first + lane, last))
                stake, level = (x[ending.terminal] for x in self.payoffs[:2])
                stakes = stakes.with_lane(lane, is_used.pick(stake, 0))
                levels = levels.with_lane(lane, is_used.pick(level, 0))
                sources.append(reach[ending.other_row])
                targets.append(values[ending.own_row])

            self._read_reach(stage, sources)
            self._sum_lists(stage)
            self._value_hands(stage, stakes, levels)
            self._add_values(targets)

    def _read_reach(self, stage: Stage, sources: list[Pointer]) -> None:
        others = self.sizes.other_hands
        weights = self.payoffs.other_weights + stage.run_out * others
        with self.builder.loop(others, step=self.width) as hand:
            weight = vector_at(weights, hand)[0]
            by_ending = [vector_at(source, hand)[0] * weight for source in sources]
            for k, by_hand in enumerate(_transposed(by_ending)):
                self.memory.reach[hand + k] = by_hand
        self.memory.reach[others] = 0  # This is the blank.

    def _sum_lists(self, stage: Stage) -> None:
        builder, starts = self.builder, self.lists.starts
        order = self.payoffs.order + stage.river * self.sizes.slots
        total = builder.allocate(self.kind, self.width)
        with builder.loop(LISTS) as number:
            total[0] = 0
            start, stop = starts[number].astype("i8"), starts[number + 1].astype("i8")
            with builder.loop(stop, start) as slot:
                total[0] += self.memory.reach[order[slot]]
                self.memory.running[slot] = total[0]

    def _value_hands(self, stage: Stage, stakes: Register, levels: Register) -> None:
        hands, running = self.sizes.own_hands, self.memory.running
        weights = self.payoffs.own_weights + stage.run_out * hands

        def compatible(hand: Register, end: int) -> Register:
            """The sum up to one kind of end in the list of all, less those of the hand's cards."""
            ends = self.payoffs.ends + ((stage.river * hands + hand) * 9 + end)
            return running[ends[0]] - (running[ends[3]] + running[ends[6]])

        for has_showdowns in self.builder.switch(stakes.differs(0).any().astype("i4"), 2):
            with self.builder.loop(hands) as hand:
                others = compatible(hand, _LAST)
                value = levels * (others + self.memory.reach[self.lists.same[hand]])
                if has_showdowns:
                    stronger = others - compatible(hand, _NO_STRONGER)
                    value += stakes * (compatible(hand, _WEAKER) - stronger)
                self.memory.values[hand] = weights[hand].splat(self.width) * value
        for k in range(self.width):
            self.memory.values[hands + k] = 0

    def _add_values(self, targets: list[Pointer]) -> None:
        with self.builder.loop(self.sizes.own_hands, step=self.width) as hand:
            by_hand = [self.memory.values[hand + k] for k in range(self.width)]
            for target, by_ending in zip(targets, _transposed(by_hand)):
                vector_at(target, hand)[0] += by_ending


def _transposed(square: list[Register]) -> list[Register]:
    """Each round swaps the two off-diagonal quarters of every block, and then halves the blocks."""
    square, width = list(square), len(square)
    half = width // 2
    while half:
        upper = [width + k - half if k & half else k for k in range(width)]
        lower = [width + k if k & half else k + half for k in range(width)]
        for row in (row for row in range(width) if not row & half):
            first, second = square[row], square[row + half]
            square[row] = first.shuffled(second, upper)
            square[row + half] = first.shuffled(second, lower)
        half //= 2
    return square


def write_ending_values(
    builder: Builder,
    operands: list[Pointer],
    results: list[Pointer],
    data: list[Pointer],
    scratch: list[Pointer],
) -> None:
    """`ending_values`, for an operator that is not part of a whole pass."""
    (reach, *payoffs), (values,), (counts, stages, endings, *lists) = operands, results, data
    sizes = read(Sizes, counts)
    sums = EndingSums(sizes, Payoffs(*payoffs), Lists(*lists), SumsMemory(*scratch))
    with builder.loop(sizes.endings * sizes.own_hands, step=sums.width) as place:
        vector_at(values, place)[0] = 0
    with builder.loop(sizes.stages) as index:
        stage = read(Stage, stages, index)
        with builder.when(stage.is_leaving.equals(0)):
            sums.add(stage, endings, Rows(reach, sizes.other_hands), Rows(values, sizes.own_hands))


class RankingData(NamedTuple):
    """What `write_ranking` is told: the numbers of rivers and of both's hands, and the `Facing`."""

    counts: Any
    slots: Any
    starts: Any
    lists: Any


def write_ranking(
    builder: Builder,
    operands: list[Pointer],
    results: list[Pointer],
    data: list[Pointer],
    scratch: list[Pointer],
) -> None:
    """`Ranking.of`. A combo's place in a list is the number of smaller keys in that list."""
    (own_strengths, other_strengths), (order, ends), (keys,) = operands, results, scratch
    facing, width = RankingData(*data), vector_width("i4")
    rivers, hands, others = (facing.counts[k].astype("i8") for k in range(3))
    slots = facing.starts[LISTS].astype("i8")

    def span(number: Register) -> tuple[Register, Register]:
        return facing.starts[number].astype("i8"), facing.starts[number + 1].astype("i8")

    def first_from(limit: Register, start: Register, stop: Register) -> Register:
        """Where the keys from this one on would start, if the list were sorted."""
        smaller = builder.allocate("i4", width)
        smaller[0] = 0
        with builder.loop(stop, start, width) as slot:
            is_listed = lane_numbers(builder, width) < (stop - slot).astype("i4").splat(width)
            is_smaller = vector_at(keys, slot)[0] < limit.splat(width)
            smaller[0] += (is_listed & is_smaller).astype("i4")
        return start.astype("i4") + builder.intrinsic("vector.reduce.add", [smaller[0]], "i4")

    with builder.loop(rivers) as river:
        # The blank is the weakest of all, and the slot breaks ties.
        with builder.loop(slots) as slot:
            combo = facing.slots[slot].astype("i8")
            level = other_strengths[river * others + combo].astype("i4") + 1
            keys[slot] = (combo < others).pick(level, 0) * _SLOTS + slot.astype("i4")

        with builder.loop(LISTS) as number:
            start, stop = span(number)
            with builder.loop(stop, start) as slot:
                (order + river * slots)[first_from(keys[slot], start, stop)] = facing.slots[slot]

        with builder.loop(hands * 3) as place:
            level = own_strengths[river * hands + place / 3].astype("i4") + 1
            start, stop = span(facing.lists[place])
            own_ends = ends + (river * hands * 3 + place) * 3
            own_ends[_WEAKER] = first_from(level * _SLOTS, start, stop) - 1
            own_ends[_NO_STRONGER] = first_from((level + 1) * _SLOTS, start, stop) - 1
            own_ends[_LAST] = stop.astype("i4") - 1
