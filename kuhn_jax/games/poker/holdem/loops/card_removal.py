"""`card_removal` as the compiler's loops: the values of a run-out's endings.

The other's hands are added up from the weakest, into one sum of all and one for each card. An own
hand reads the sums just before its equals are added, and just after.

That cannot take a vector of hands. So the reach of some endings is transposed, the sums take
vectors of endings, and the values are transposed back.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax

from kuhn_jax.compiler.builder import Builder, Pointer, Register
from kuhn_jax.core.loops.vectors import least
from kuhn_jax.games.poker.holdem.card_removal import ALL_COMBOS, TIERS, Payoffs
from kuhn_jax.games.poker.holdem.loops import hand_rows
from kuhn_jax.games.poker.holdem.loops.hand_rows import Rows, read, vector_at, vector_width
from kuhn_jax.games.poker.holdem.loops.ranking import each_tier
from kuhn_jax.games.poker.holdem.loops.symmetry import Images
from kuhn_jax.games.poker.holdem.run_outs import Ending, Hand, Route, Sizes, Stage, Street
from kuhn_jax.games.poker.holdem.suits import NO_SYMMETRY

_VECTORS = 2  # So many vectors of endings are summed at once, and fill a line of the cache.


class SumsMemory(NamedTuple):
    """Working memory. In the first three, each item has a number for each ending of a group."""

    reach: Any  # for each of the other's hands, and the blank
    margins: Any  # for each own hand: the reach that is weaker, plus the reach that is no stronger
    by_card: Any
    own_weights: Any  # on the run-out
    other_weights: Any
    leaders: Any  # as in `Images.find_leaders`

    @classmethod
    def like(cls, row_length: int, dtype: Any) -> "SumsMemory":
        group = _VECTORS * vector_width(dtype)
        by_hand = jax.ShapeDtypeStruct((row_length + 1, group), dtype)
        by_card = jax.ShapeDtypeStruct((ALL_COMBOS, group), dtype)
        row = jax.ShapeDtypeStruct((row_length,), dtype)
        return cls(by_hand, by_hand, by_card, row, row, jax.ShapeDtypeStruct(row.shape, "int32"))


class EndingSums:
    """Writes the code that adds the values of a run-out's endings to the own player's rows."""

    def __init__(self, route: Route, sizes: Sizes, payoffs: Payoffs, memory: SumsMemory) -> None:
        self.route = route
        self.sizes = sizes
        self.payoffs = payoffs
        self.memory = memory
        self.builder: Builder = payoffs.stakes.builder
        self.kind = payoffs.stakes.kind
        self.width = vector_width(self.kind)
        self.group = _VECTORS * self.width
        self.reach = memory.reach.view(self.kind, self.group)
        self.margins = memory.margins.view(self.kind, self.group)
        self.by_card = memory.by_card.view(self.kind, self.group)
        self.total = self.builder.allocate(self.kind, self.group)

    def add(self, stage: Stage, images: Images, reach: Rows, values: Rows) -> None:
        """The values count once for each of the run-out's `images`."""
        builder = self.builder
        street = read(Street, self.route.streets, stage.street)
        self._weigh_hands(stage, images.count)
        images.find_leaders(self.memory.leaders)
        with builder.loop(street.ending_stop, street.first_ending, self.group) as first:
            stop = least(first + self.group, street.ending_stop)
            for vector, endings in self._each_vector(first, stop):
                self._read_reach(vector, [reach[self._ending(k).other_row] for k in endings])
            self.reach[self.sizes.other_hands] = 0  # This is the blank.

            has_stakes = builder.variable(builder.constant(False, "b1"))
            with builder.loop(stop, first) as ending:
                has_stakes[0] |= self.payoffs.stakes[ending].differs(0)
            for is_shown in builder.branches(has_stakes[0]):
                self._sum_reach(stage, is_shown)
                for vector, endings in self._each_vector(first, stop):
                    self._add_values(vector, endings, stop, values, is_shown)

    def odds(self, stage: Stage) -> Register:
        """0 if the run-out deals a card of the board, and else 1."""
        return self.payoffs.is_live[stage.first_card] * self.payoffs.is_live[stage.second_card]

    def _each_vector(
        self, first: Register, stop: Register
    ) -> Iterator[tuple[Register, list[Register]]]:
        """A loop over a group's vectors, with their endings. Lanes past the last one repeat it."""
        with self.builder.loop(stop, first, self.width) as start:
            yield start - first, [least(start + lane, stop - 1) for lane in range(self.width)]

    def _ending(self, index: Register) -> Ending:
        return read(Ending, self.route.endings, index)

    def _weigh_hands(self, stage: Stage, count: Register) -> None:
        """Take out the hands that the run-out blocks."""
        sizes = self.sizes
        payoffs = self.payoffs
        route = self.route
        memory = self.memory

        def weigh(given: Pointer, hands: Register, unblocked: Pointer, factor: Register) -> Any:
            first, second = (
                (unblocked + card * sizes.row_length + hand).view("i4", self.width)[0]
                for card in (stage.first_card, stage.second_card)
            )
            weights = hand_rows.load_some(vector_at(given, hand), hands - hand)
            return (first & second).differs(0).pick(weights * factor.splat(self.width), 0)

        with self.builder.loop(sizes.row_length, step=self.width) as hand:
            vector_at(memory.own_weights, hand)[0] = weigh(
                payoffs.own_weights, sizes.own_hands, route.unblocked_own, count.astype(self.kind)
            )
            vector_at(memory.other_weights, hand)[0] = weigh(
                payoffs.other_weights, sizes.other_hands, route.unblocked_other, self.odds(stage)
            )

    def _read_reach(self, vector: Register, sources: list[Pointer]) -> None:
        with self.builder.loop(self.sizes.other_hands, step=self.width) as hand:
            weight = vector_at(self.memory.other_weights, hand)[0]
            by_ending = [vector_at(source, hand)[0] * weight for source in sources]
            for k, by_hand in enumerate(hand_rows.transposed(by_ending)):
                self._part(self.reach + hand + k, vector)[0] = by_hand

    def _sum_reach(self, stage: Stage, is_shown: bool) -> None:
        builder = self.builder
        sizes = self.sizes
        ranking = self.payoffs.ranking
        self.total[0] = 0
        with builder.loop(ALL_COMBOS) as card:
            self.by_card[card] = 0
        if not is_shown:
            with builder.loop(sizes.other_hands) as hand:
                self._add_reach(hand)
            return

        # The list of all of the other's combos is the last of the `Facing`.
        other_order = ranking.order + ((stage.board + 1) * sizes.slots - sizes.other_hands)
        own_order = ranking.own_order + stage.board * sizes.own_hands
        for tier in each_tier(ranking.tiers + stage.board * TIERS * 2, sizes):
            with builder.loop(tier.own_stop, tier.first_own) as place:
                self.margins[own_order[place]] = self._compatible(own_order[place])
            with builder.loop(tier.other_stop, tier.first_other) as place:
                self._add_reach(other_order[place])
            with builder.loop(tier.own_stop, tier.first_own) as place:
                self.margins[own_order[place]] += self._compatible(own_order[place])

    def _add_reach(self, index: Register) -> None:
        hand = read(Hand, self.route.other_hands, index)
        reach = self.reach[index]
        self.total[0] += reach
        self.by_card[hand.high_card] += reach
        self.by_card[hand.low_card] += reach

    def _compatible(self, index: Register) -> Register:
        """The reach so far that an own hand can meet, less that of its twin."""
        hand = read(Hand, self.route.own_hands, index)
        return self.total[0] - (self.by_card[hand.high_card] + self.by_card[hand.low_card])

    def _add_values(
        self, vector: Register, endings: list[Register], stop: Register, rows: Rows, is_shown: bool
    ) -> None:
        builder = self.builder
        stakes = levels = builder.constant(0, self.kind, self.width)
        for lane, ending in enumerate(endings):
            is_used = endings[0] + lane < stop
            stakes = stakes.with_lane(lane, is_used.pick(self.payoffs.stakes[ending], 0))
            levels = levels.with_lane(lane, is_used.pick(self.payoffs.levels[ending], 0))
        targets = [rows[self._ending(ending).value_row] for ending in endings]
        totals = builder.variable(self.total[0])
        total = self._part(totals, vector)[0]

        def value_of(index: Register) -> Register:
            hand = read(Hand, self.route.own_hands, index)
            high = self._part(self.by_card + hand.high_card, vector)[0]
            low = self._part(self.by_card + hand.low_card, vector)[0]
            others = total - (high + low)
            value = levels * (others + self._part(self.reach + hand.twin, vector)[0])
            if is_shown:
                value += stakes * (self._part(self.margins + index, vector)[0] - others)
            return value

        with builder.loop(self.sizes.own_hands, step=self.width) as first:
            # Hands that are the same take their leader's value, so that rounding cannot part them.
            by_hand = [value_of(self.memory.leaders[first + k]) for k in range(self.width)]
            weight = vector_at(self.memory.own_weights, first)[0]
            for target, by_ending in zip(targets, hand_rows.transposed(by_hand)):
                vector_at(target, first)[0] += weight * by_ending

    def _part(self, group: Pointer, first: Register) -> Pointer:
        """One vector of a group of endings."""
        return vector_at(group.view(self.kind), first)


def write_ending_values(
    route: Route, payoffs: Payoffs, reach: Pointer, values: Pointer, memory: SumsMemory
) -> None:
    """`ending_values`, for an operator that is not part of a whole pass."""
    builder = reach.builder
    sizes = read(Sizes, route.sizes)
    sums = EndingSums(route, sizes, payoffs, memory)
    with builder.loop(sizes.terminals * sizes.own_hands, step=sums.width) as place:
        vector_at(values, place)[0] = 0
    with builder.loop(sizes.stages) as index:
        stage = read(Stage, route.stages, index)
        with builder.when(stage.is_leaving.equals(0)):
            images = Images(route, sizes, stage, builder.constant(NO_SYMMETRY, "i4"))
            first = stage.first_terminal - read(Street, route.streets, stage.street).first_ending
            own_reach = Rows(reach, sizes.other_hands).onward(first)
            sums.add(stage, images, own_reach, Rows(values, sizes.own_hands).onward(first))
