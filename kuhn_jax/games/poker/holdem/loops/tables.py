"""Loops over one player's tables in a spot, which need no payoffs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from kuhn_jax.compiler.builder import Pointer, Register
from kuhn_jax.compiler.inlining import inline
from kuhn_jax.compiler.tracing import Trace
from kuhn_jax.games.poker.holdem.loops.hand_rows import (
    Rows,
    lane_numbers,
    read,
    vector_at,
    vector_width,
)
from kuhn_jax.games.poker.holdem.loops.infosets import Infosets, Point, each_vector
from kuhn_jax.games.poker.holdem.loops.symmetry import Images, bit_of, each_swap
from kuhn_jax.games.poker.holdem.run_outs import Route, Sizes, Stage, Street
from kuhn_jax.games.poker.holdem.suits import NO_SYMMETRY

_SAME = 1e-6  # Probabilities that are this close differ by rounding.


class TableMemory(NamedTuple):
    rows: Any  # `working_rows`
    spare: Any  # for `Infosets`


class Pair(NamedTuple):
    """A number of a table, and the one that a swap of suits takes it to."""

    own: Pointer
    image: Pointer


class TableLoops:
    """Each public method writes the loops of one routine."""

    def __init__(self, route: Route, memory: TableMemory) -> None:
        self.route = route
        self.memory = memory
        self.sizes = read(Sizes, route.sizes)
        self.builder = memory.spare.builder
        self.kind = memory.spare.kind
        self.width = vector_width(self.kind)

    def normalize(self, weights: Pointer, policy: Pointer) -> None:
        for infosets in self._all_infosets():
            infosets.store(policy, infosets.normalized(infosets.load(weights)))

    def plan(self, policy: Pointer, plan: Pointer) -> None:
        rows = Rows(self.memory.rows, self.sizes.row_length)
        with self.builder.loop(rows.length, step=self.width) as hand:
            vector_at(rows.first, hand)[0] = 1
        for infosets in self._all_infosets():
            infosets.store(plan, infosets.extend(rows, infosets.load(policy)))

    def apply(self, traces: dict[int, Trace], tables: list[Pointer], result: Pointer) -> None:
        """A function of each infoset, which has a trace for each number of actions."""
        for infosets in self._all_infosets():
            for actions in filter(infosets.may_have, traces):
                with self.builder.when(infosets.point.actions.equals(actions)):
                    given = [infosets.load(table) for table in tables]
                    arguments = [[vectors[k] for k in range(actions)] for vectors in given]
                    (found,) = inline(self.builder, traces[actions], arguments, self.width)
                    for action, vector in enumerate(found):
                        given[0][action] = vector
                    infosets.store(result, given[0])

    def flaw(self, policy: Pointer, flaw: Pointer) -> None:
        builder = self.builder
        worst = builder.variable(builder.constant(0, self.kind, self.width))
        is_nan = builder.variable(builder.constant(False, "b1", self.width))
        for infosets in self._all_infosets():
            own = self._flaw_of(infosets, policy)
            worst[0] = (own > worst[0]).pick(own, worst[0])
            is_nan[0] |= own.differs(own)
        largest = builder.intrinsic("vector.reduce.fmax", [worst[0]], self.kind)
        flaw[0] = is_nan[0].any().pick(float("nan"), largest)

    def _flaw_of(self, infosets: Infosets, table: Pointer) -> Register:
        policy = infosets.load(table)
        off = self.builder.apply("abs", infosets.total(lambda action: policy[action]) - 1)
        below = infosets.largest(infosets.map(lambda action: -policy[action]))
        hands_left = infosets.hands_left.astype("i4").splat(self.width)
        is_hand = lane_numbers(self.builder, self.width) < hands_left
        return is_hand.pick((below > off).pick(below, off), 0)

    def mirror(self, table: Pointer, symmetries: Pointer, _same_table: Pointer) -> None:
        """Fill in the rows of each mirror image, from the run-out that was solved."""
        with self.builder.when(symmetries[0].differs(int(NO_SYMMETRY))):
            for stage in self._each_run_out():
                images = Images(self.route, self.sizes, stage, symmetries[0])
                with self.builder.when(images.to_solved.differs(0)):
                    for pair in self._each_pair(table, stage, images, images.to_solved):
                        pair.own[0] = pair.image[0]

    def keep_symmetries(self, table: Pointer, candidates: Pointer, kept: Pointer) -> None:
        """Find the swaps that leave the table as it is."""
        builder = self.builder
        kept[0] = candidates[0]
        for stage in self._each_run_out():
            images = Images(self.route, self.sizes, stage, builder.constant(NO_SYMMETRY, "i4"))
            with each_swap(kept[0] & ~int(NO_SYMMETRY)) as swap:
                is_same = builder.variable(builder.constant(True, "b1"))
                for pair in self._each_pair(table, stage, images, swap):
                    is_same[0] &= builder.apply("abs", pair.own[0] - pair.image[0]) <= _SAME
                kept[0] = is_same[0].pick(kept[0], kept[0] & ~bit_of(swap))

    def _each_pair(
        self, table: Pointer, stage: Stage, images: Images, swap: Register
    ) -> Iterator[Pair]:
        """A loop over the numbers of one run-out."""
        builder = self.builder
        points = self.route.own_points
        hands = images.hands(swap)
        street = read(Street, self.route.streets, stage.street)
        places = images.places(swap)
        with builder.loop(street.own_stop, street.first_own) as index:
            own = Point.at(points, index, stage.first_place, stage.second_place)
            own_rows = Rows(table + own.table_row, own.actions)
            image_rows = Rows(table + Point.at(points, index, *places).table_row, own.actions)
            with builder.loop(own.actions) as action, builder.loop(self.sizes.own_hands) as hand:
                yield Pair(own_rows[hand] + action, image_rows[hands[hand].astype("i8")] + action)

    def _each_run_out(self) -> Iterator[Stage]:
        with self.builder.loop(self.sizes.stages) as index:
            stage = read(Stage, self.route.stages, index)
            with self.builder.when(stage.is_leaving.equals(0)):
                yield stage

    def _all_infosets(self) -> Iterator[Infosets]:
        """A loop in which parents come before their children."""
        for stage in self._each_run_out():
            street = read(Street, self.route.streets, stage.street)
            with self.builder.loop(street.own_stop, street.first_own) as index:
                places = (stage.first_place, stage.second_place)
                point = Point.at(self.route.own_points, index, *places)
                yield from each_vector(point, self.sizes.own_hands, self.memory.spare)
