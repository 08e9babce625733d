"""One player's pass over a spot, as the compiler's loops.

On entering a run-out, the other's plan goes down to its endings, and their values are added to the
own player's sequences. On leaving it, the values go up. `Walk` does that much, and its subclasses
add what each routine of `spot_passes` does at the own player's points.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from kuhn_jax.compiler.builder import Pointer, Register
from kuhn_jax.games.poker.holdem.card_removal import Payoffs
from kuhn_jax.games.poker.holdem.loops import hand_rows
from kuhn_jax.games.poker.holdem.loops.card_removal import EndingSums, Lists, SumsMemory
from kuhn_jax.games.poker.holdem.loops.hand_rows import Rows, read
from kuhn_jax.games.poker.holdem.loops.tables import PointSteps
from kuhn_jax.games.poker.holdem.run_outs import Point, Route, Stage


class Facts(NamedTuple):
    """The operands of every pass."""

    own_policy: Any
    other_policy: Any
    payoffs: Payoffs

    @property
    def arrays(self) -> list[Any]:
        return [self.own_policy, self.other_policy, *self.payoffs]

    @classmethod
    def split(cls, operands: Sequence[Any]) -> tuple["Facts", list[Any]]:
        """The facts, and the operands that follow them."""
        own_policy, other_policy, *rest = operands
        count = len(Payoffs._fields)
        return cls(own_policy, other_policy, Payoffs(*rest[:count])), rest[count:]


class Data(NamedTuple):
    route: Route
    lists: Lists


class Memory(NamedTuple):
    """Working memory. The first five have one row for each sequence of the lines."""

    other_plan: Any
    own_policy: Any
    values: Any
    extra: Any  # for a subclass
    past_plan: Any  # for an iteration
    point: Any  # one point's numbers, as rows or as a part of a table
    sums: SumsMemory


class Walk(PointSteps):
    def __init__(self, facts: Facts, data: Data, memory: Memory) -> None:
        super().__init__(data.route, facts.own_policy.kind)
        self.facts, self.memory = facts, memory
        self.other_plan = self.rows_in(memory.other_plan)
        self.own_policy = self.rows_in(memory.own_policy)
        self.values = self.rows_in(memory.values)
        self.sums = EndingSums(self.sizes, facts.payoffs, data.lists, memory.sums)

    def write(self) -> None:
        builder, route = self.builder, self.route
        self.fill(self.other_plan, 1, value=1)
        self.fill(self.values, 1, value=0)
        with builder.loop(self.sizes.stages) as index:
            stage = read(Stage, route.stages, index)
            with builder.when(stage.is_leaving.equals(0)):
                with builder.loop(stage.other_stop, stage.first_other) as k:
                    self._enter_others(read(Point, route.other_points, k))
                with builder.loop(stage.own_stop, stage.first_own) as k:
                    self.enter(read(Point, route.own_points, k))
                self.sums.add(stage, route.endings, self.other_plan, self.values)
            with builder.when(stage.is_leaving.equals(1)):
                last = stage.own_stop - 1
                with builder.loop(stage.own_stop - stage.first_own) as k:
                    self.leave(read(Point, route.own_points, last - k))

    def _enter_others(self, point: Point) -> None:
        hands, plan = self.sizes.other_hands, self.other_plan.onward(point.first_row)
        self.read_other_policy(point, plan)
        self.extend_plan(point, plan, self.other_plan, hands)

    def read_other_policy(self, point: Point, rows: Rows) -> None:
        table, hands = self.facts.other_policy + point.table_row, self.sizes.other_hands
        hand_rows.split(table, rows, point.actions, hands)

    def read_own_policy(self, point: Point, rows: Rows) -> None:
        self.split(self.facts.own_policy, point, rows)

    def enter(self, point: Point) -> None:
        self.read_own_policy(point, self.own_policy.onward(point.first_row))
        self.fill(self.values.onward(point.first_row), point.actions, value=0)

    def leave(self, point: Point) -> None:
        """Add the point's value to its parent's, and turn its actions' values into regrets."""
        policy, values = (rows.onward(point.first_row) for rows in (self.own_policy, self.values))
        with self.each_vector(self.hands) as hand:
            mean = self.total(
                point, lambda k: policy.vector(k, hand)[0] * values.vector(k, hand)[0]
            )
            self.values.vector(point.parent_row, hand)[0] += mean
            with self.builder.loop(point.actions) as action:
                values.vector(action, hand)[0] -= mean

    @contextlib.contextmanager
    def updating(self, count: Register) -> Iterator[tuple[Register, Callable[..., None]]]:
        """A loop over so many numbers, with a function that stores a vector but none past them."""
        with self.each_vector(count) as place:
            is_inside = self.lanes_before(count, place)

            def store(target: Pointer, vector: Register) -> None:
                hand_rows.fetch_ahead(target)
                target[0] = is_inside.pick(vector, target[0])

            yield place, store


class RegretsWalk(Walk):
    """Writes the table of the own player's regrets."""

    def __init__(self, facts: Facts, data: Data, memory: Memory, regrets: Pointer) -> None:
        super().__init__(facts, data, memory)
        self.regrets = regrets

    def leave(self, point: Point) -> None:
        super().leave(point)
        self.join(self.values.onward(point.first_row), point, self.regrets)


class MeasuringWalk(Walk):
    """Finds the own player's expected payoff, and what a best response would gain.

    A sequence's row of `extra` is what the best play after it gains. An action's advantage is its
    regret plus that gain.
    """

    def __init__(
        self, facts: Facts, data: Data, memory: Memory, lock: Pointer | None = None
    ) -> None:
        super().__init__(facts, data, memory)
        self.gains, self.lock = self.rows_in(memory.extra), lock

    def write_figures(self, value: Pointer, gain: Pointer) -> None:
        self.fill(self.gains, 1, value=0)
        self.write()
        for rows, result in ((self.values, value), (self.gains, gain)):
            total = self.builder.allocate("f8")
            total[0] = 0
            with self.builder.loop(self.hands) as hand:
                total[0] += rows[0][hand].astype("f8")
            result[0] = total[0].astype(self.kind)

    def enter(self, point: Point) -> None:
        super().enter(point)
        self.fill(self.gains.onward(point.first_row), point.actions, value=0)

    def leave(self, point: Point) -> None:
        super().leave(point)
        regrets, gains = self.values.onward(point.first_row), self.gains.onward(point.first_row)
        policy, lock = self.own_policy.onward(point.first_row), self.rows_in(self.memory.point)
        if self.lock is not None:
            self.split(self.lock, point, lock)
        with self.each_vector(self.hands) as hand:
            best = self.builder.allocate(self.kind, self.width)
            best[0] = regrets.vector(0, hand)[0] + gains.vector(0, hand)[0]
            with self.builder.loop(point.actions, 1) as action:
                advantage = regrets.vector(action, hand)[0] + gains.vector(action, hand)[0]
                best[0] = (advantage > best[0]).pick(advantage, best[0])
            if self.lock is not None:
                held = self.total(
                    point, lambda k: policy.vector(k, hand)[0] * gains.vector(k, hand)[0]
                )
                best[0] = (lock.vector(0, hand)[0] < 0).pick(best[0], held)
            self.gains.vector(point.parent_row, hand)[0] += best[0]


class LearningSteps(NamedTuple):
    """What an iteration does with the rule. Each takes the walk, a point, some rows and the hands.

    Attributes:
        own_policy, other_policy: put a player's current policy at the point into the rows.
        update: updates the own player's state at the point, from rows of regrets.
    """

    own_policy: Callable[[Walk, Point, Rows, Register], None]
    other_policy: Callable[[Walk, Point, Rows, Register], None]
    update: Callable[[Walk, Point, Rows, Register], None]


class LearningWalk(Walk):
    """One player's share of an iteration of CFR, which updates their tables in place.

    The policies among the facts are the averages. The own average is updated through its plan:
    `past_plan` is that plan times its weight, and `own_plan` is the current policy's.
    """

    def __init__(
        self, facts: Facts, data: Data, memory: Memory, past_weight: Register, steps: LearningSteps
    ) -> None:
        super().__init__(facts, data, memory)
        self.own_plan, self.past_plan = self.rows_in(memory.extra), self.rows_in(memory.past_plan)
        self.past_weight, self.steps = past_weight, steps

    def write(self) -> None:
        self.fill(self.own_plan, 1, value=1)
        self.fill(self.past_plan, 1, value=self.past_weight.splat(self.width))
        super().write()

    def read_other_policy(self, point: Point, rows: Rows) -> None:
        self.steps.other_policy(self, point, rows, self.sizes.other_hands)

    def read_own_policy(self, point: Point, rows: Rows) -> None:
        self.steps.own_policy(self, point, rows, self.hands)

    def enter(self, point: Point) -> None:
        super().enter(point)
        policy, plan, past = (
            rows.onward(point.first_row)
            for rows in (self.own_policy, self.own_plan, self.past_plan)
        )
        average, sums = self.facts.own_policy, self.rows_in(self.memory.point)
        self.split(average, point, past)
        with self.builder.loop(point.actions) as action, self.each_vector(self.hands) as hand:
            now, before = plan.vector(action, hand), past.vector(action, hand)
            now[0] = (
                policy.vector(action, hand)[0] * self.own_plan.vector(point.parent_row, hand)[0]
            )
            before[0] *= self.past_plan.vector(point.parent_row, hand)[0]
            sums.vector(action, hand)[0] = before[0] + now[0]
        self.normalize(point, sums, self.hands)
        self.join(sums, point, average)

    def leave(self, point: Point) -> None:
        super().leave(point)
        self.steps.update(self, point, self.values.onward(point.first_row), self.hands)
