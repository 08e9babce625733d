"""Loops over one player's policy table in a spot, a vector of hands at a time.

They need no payoffs. `spot_loops` builds the whole passes from the same steps.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from kuhn_jax.compiler.builder import Builder, Pointer, Register
from kuhn_jax.games.poker.holdem.loops import hand_rows
from kuhn_jax.games.poker.holdem.loops.hand_rows import (
    Rows,
    lane_numbers,
    read,
    vector_at,
    vector_width,
)
from kuhn_jax.games.poker.holdem.run_outs import Point, Route, Sizes, Stage


class PointSteps:
    """Writes the code for what is done at one of the own player's points."""

    def __init__(self, route: Route, kind: str) -> None:
        self.builder: Builder = route.sizes.builder
        self.route, self.kind, self.width = route, kind, vector_width(kind)
        self.sizes = read(Sizes, route.sizes)
        self.hands = self.sizes.own_hands
        hand_rows.define_moves(self.builder, kind)

    def rows_in(self, memory: Pointer) -> Rows:
        return Rows(memory, self.sizes.row_length)

    @contextlib.contextmanager
    def each_point(self) -> Iterator[Point]:
        """A loop over the own points, in the order in which a pass enters them."""
        with self.builder.loop(self.sizes.stages) as index:
            stage = read(Stage, self.route.stages, index)
            stop = stage.is_leaving.equals(0).pick(stage.own_stop, stage.first_own)
            with self.builder.loop(stop, stage.first_own) as k:
                yield read(Point, self.route.own_points, k)

    def each_vector(self, count: Register) -> contextlib.AbstractContextManager[Register]:
        return self.builder.loop(count, step=self.width)

    def lanes_before(self, stop: Register, first: Register) -> Register:
        """Which lanes of the vector that starts at `first` lie before `stop`."""
        left = (stop - first).astype("i4").splat(self.width)
        return lane_numbers(self.builder, self.width) < left

    def split(self, table: Pointer, point: Point, rows: Rows) -> None:
        hand_rows.split(table + point.table_row, rows, point.actions, self.hands)

    def join(self, rows: Rows, point: Point, table: Pointer) -> None:
        hand_rows.join(rows, table + point.table_row, point.actions, self.hands)

    def fill(self, rows: Rows, count: Register | int, value: Register | float) -> None:
        with self.each_vector(rows.length * count) as place:
            vector_at(rows.first, place)[0] = value

    def total(self, point: Point, term: Callable[[Any], Register]) -> Register:
        """The sum of a vector over the point's actions."""
        total = self.builder.allocate(self.kind, self.width)
        total[0] = term(0)
        with self.builder.loop(point.actions, 1) as action:
            total[0] += term(action)
        return total[0]

    def normalize(self, point: Point, weights: Rows, hands: Register) -> None:
        """`simplex.normalize`, in place."""
        even = (1 / point.actions.astype(self.kind)).splat(self.width)
        with self.each_vector(hands) as hand:
            mass = self.total(point, lambda action: weights.vector(action, hand)[0])
            with self.builder.loop(point.actions) as action:
                weight = weights.vector(action, hand)
                weight[0] = mass.equals(0).pick(even, weight[0] / mass)

    def extend_plan(self, point: Point, policy: Rows, plan: Rows, hands: Register) -> None:
        """Set the plan of the point's actions, from their rows of the policy."""
        own_plan = plan.onward(point.first_row)
        with self.builder.loop(point.actions) as action, self.each_vector(hands) as hand:
            reach = plan.vector(point.parent_row, hand)[0]
            own_plan.vector(action, hand)[0] = policy.vector(action, hand)[0] * reach


def write_normalized(steps: PointSteps, weights: Pointer, policy: Pointer, rows: Rows) -> None:
    with steps.each_point() as point:
        steps.split(weights, point, rows)
        steps.normalize(point, rows, steps.hands)
        steps.join(rows, point, policy)


def write_plan(steps: PointSteps, policy: Pointer, plan: Pointer, rows: Rows) -> None:
    steps.fill(rows, 1, value=1)
    with steps.each_point() as point:
        own = rows.onward(point.first_row)
        steps.split(policy, point, own)
        steps.extend_plan(point, own, rows, steps.hands)
        steps.join(own, point, plan)


def write_flaw(steps: PointSteps, policy: Pointer, flaw: Pointer, rows: Rows) -> None:
    builder = steps.builder
    worst, lowest = (builder.allocate(steps.kind, steps.width) for _ in range(2))
    worst[0] = lowest[0] = 0
    is_nan = builder.allocate("b1", steps.width)
    is_nan[0] = False
    with steps.each_point() as point:
        steps.split(policy, point, rows)
        with steps.each_vector(steps.hands) as hand:
            is_hand = steps.lanes_before(steps.hands, hand)
            total = steps.total(point, lambda action: rows.vector(action, hand)[0])
            off = is_hand.pick(builder.apply("abs", total - 1), 0)
            worst[0] = (off > worst[0]).pick(off, worst[0])
            is_nan[0] |= off.differs(off)
            with builder.loop(point.actions) as action:
                probability = is_hand.pick(rows.vector(action, hand)[0], 0)
                lowest[0] = (probability < lowest[0]).pick(probability, lowest[0])
    both = (-lowest[0] > worst[0]).pick(-lowest[0], worst[0])
    largest = builder.intrinsic("vector.reduce.fmax", [both], steps.kind)
    flaw[0] = is_nan[0].any().pick(float("nan"), largest)
