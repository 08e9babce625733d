"""The infosets of a vector of hands at one point, as the loops work on them.

A policy table keeps each hand's actions together. The loops take a point's part of it apart, into
one vector of hands for each action. For the usual numbers of actions those vectors stay in
registers, and each number has its own code. More actions go through memory, in a loop.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from kuhn_jax.compiler.builder import Pointer, Register
from kuhn_jax.core.loops.vectors import least
from kuhn_jax.games.poker.holdem.loops import hand_rows
from kuhn_jax.games.poker.holdem.loops.hand_rows import Rows, read, vector_width
from kuhn_jax.games.poker.holdem.run_outs import LinePoint

MOST_IN_REGISTERS = 5

# A point's part of a table is too short for the processor to see by itself what is read next.
_BYTES_AHEAD, _CACHE_LINE = 1024, 64

ByAction = Pointer
"""One vector of hands for each action."""


class Point(NamedTuple):
    """A `LinePoint` on one run-out."""

    actions: Register
    value_row: Register
    parent_row: Register
    first_row: Register
    number: Register  # in the player's treeplex
    table_row: Register  # where its rows start in the policy table

    @classmethod
    def at(cls, points: Pointer, index: Register, first: Register, second: Register) -> "Point":
        """One of a route's points, where the cards that were dealt have these places."""
        line = read(LinePoint, points, index)
        number = line.number + first * line.number_per_first + second * line.number_per_second
        row = line.table_row + first * line.table_row_per_first + second * line.table_row_per_second
        return cls(line.actions, line.value_row, line.parent_row, line.first_row, number, row)


def each_vector(point: Point, hands: Register, spare: Pointer) -> Iterator["Infosets"]:
    """A loop over a point's hands. Its body is written once for each way to hold the actions."""
    builder = hands.builder
    case = (point.actions <= MOST_IN_REGISTERS).pick(point.actions, 0)
    for count in builder.switch(case, MOST_IN_REGISTERS + 1):
        with builder.loop(hands, step=vector_width(spare.kind)) as hand:
            if count == 0:
                yield _InMemory(point, hands, hand, spare)
            else:
                yield _InRegisters(point, hands, hand, spare.kind, count)


class Infosets:
    """A vector of hands at one point. Lanes past the last hand are read as 0, and not written."""

    def __init__(self, point: Point, hands: Register, hand: Register, kind: str) -> None:
        self.point = point
        self.hands = hands
        self.hand = hand
        self.hands_left = hands - hand
        self.builder = hand.builder
        self.kind = kind
        self.width = vector_width(kind)

    def each_action(self, start: int = 0) -> Iterator[Any]:
        raise NotImplementedError

    def may_have(self, actions: int) -> bool:
        """Whether this code runs at points with so many actions."""
        raise NotImplementedError

    def new(self, kind: str) -> ByAction:
        """Room for a vector for each action. Whole numbers get as many lanes as floats."""
        raise NotImplementedError

    def load(self, table: Pointer) -> ByAction:
        raise NotImplementedError

    def store(self, table: Pointer, vectors: ByAction) -> None:
        raise NotImplementedError

    def map(self, function: Callable[[Any], Register], kind: str | None = None) -> ByAction:
        """The vector that a function gives for each action. They are floats by default."""
        vectors = self.new(kind or self.kind)
        for action in self.each_action():
            vectors[action] = function(action)
        return vectors

    def total(self, term: Callable[[Any], Register]) -> Register:
        """The sum of a vector over the actions."""
        total = self.builder.variable(term(0))
        for action in self.each_action(1):
            total[0] += term(action)
        return total[0]

    def largest(self, vectors: ByAction) -> Register:
        best = self.builder.variable(vectors[0])
        for action in self.each_action(1):
            best[0] = (vectors[action] > best[0]).pick(vectors[action], best[0])
        return best[0]

    def normalized(self, weights: ByAction) -> ByAction:
        """`simplex.normalize`."""
        even = (1 / self.point.actions.astype(self.kind)).splat(self.width)
        mass = self.total(lambda action: weights[action])
        return self.map(lambda action: mass.equals(0).pick(even, weights[action] / mass))

    def parent(self, rows: Rows) -> Pointer:
        """These hands in the row of the sequence that leads here."""
        return rows.vector(self.point.parent_row, self.hand)

    def child(self, rows: Rows, action: Any) -> Pointer:
        """These hands in the row of an action's sequence."""
        return rows.vector(self.point.first_row + action, self.hand)

    def extend(self, rows: Rows, policy: ByAction) -> ByAction:
        """Set the actions' plan in these rows, and give it."""
        reach = self.parent(rows)[0]
        plan = self.map(lambda action: policy[action] * reach)
        for action in self.each_action():
            self.child(rows, action)[0] = plan[action]
        return plan


class _InRegisters(Infosets):
    def __init__(
        self, point: Point, hands: Register, hand: Register, kind: str, actions: int
    ) -> None:
        super().__init__(point, hands, hand, kind)
        self.actions = actions

    def each_action(self, start: int = 0) -> Iterator[int]:
        return iter(range(start, self.actions))

    def may_have(self, actions: int) -> bool:
        return actions == self.actions

    def new(self, kind: str) -> ByAction:
        return self.builder.allocate(kind, self.width, self.actions)

    def load(self, table: Pointer) -> ByAction:
        part = self._part_of(table)
        for offset in range(0, part.width * int(table.kind[1]), _CACHE_LINE):
            part.prefetch(_BYTES_AHEAD + offset)
        mixed = hand_rows.load_some(part, self.hands_left * self.actions)
        lanes = range(part.width)
        return self.map(lambda k: mixed.shuffled(mixed, lanes[k :: self.actions]), table.kind)

    def store(self, table: Pointer, vectors: ByAction) -> None:
        mixed = hand_rows.interleaved([vectors[action] for action in self.each_action()])
        hand_rows.store_some(self._part_of(table), mixed, self.hands_left * self.actions)

    def _part_of(self, table: Pointer) -> Pointer:
        first = table + (self.point.table_row + self.hand * self.actions)
        return first.view(table.kind, self.width * self.actions)


class _InMemory(Infosets):
    def __init__(self, point: Point, hands: Register, hand: Register, spare: Pointer) -> None:
        super().__init__(point, hands, hand, spare.kind)
        self._spare = spare.view(self.kind, self.width)

    def each_action(self, start: int = 0) -> Iterator[Register]:
        with self.builder.loop(self.point.actions, start) as action:
            yield action

    def may_have(self, actions: int) -> bool:
        return actions > MOST_IN_REGISTERS

    def new(self, kind: str) -> ByAction:
        vectors = self._spare
        self._spare = self._spare + self.point.actions
        return vectors.view(kind, self.width)

    def load(self, table: Pointer) -> ByAction:
        vectors = self.map(lambda _: self.builder.constant(0, table.kind, self.width), table.kind)
        for in_table, in_vectors in self._each_number(table, vectors):
            in_vectors[0] = in_table[0]
        return vectors

    def store(self, table: Pointer, vectors: ByAction) -> None:
        for in_table, in_vectors in self._each_number(table, vectors):
            in_table[0] = in_vectors[0]

    def _each_number(self, table: Pointer, vectors: ByAction) -> Iterator[tuple[Pointer, Pointer]]:
        lanes = least(self.hands_left, self.builder.constant(self.width, "i8"))
        with self.builder.loop(lanes) as lane, self.builder.loop(self.point.actions) as action:
            row = self.point.table_row + (self.hand + lane) * self.point.actions + action
            yield table + row, (vectors + action).view(table.kind) + lane
