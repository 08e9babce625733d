"""Emits the loop over one player's points, which takes all of a point's hands as one vector.

A *point* is a place where the player decides, with one infoset for each hand. The functions here
compute nothing themselves: they add machine code to the compiler's `Builder`.

A table holds a point's numbers as `[hand, action]`, and a pass reads them as a vector for each
action. What it remembers of a sequence is one vector in its working memory, at the sequence's
*slot*. The code depends only on the number of hands, so one machine code serves many games.
"""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, cast

import jax
import numpy as np

from kuhn_jax.compiler.builder import Builder, Pointer, Register
from kuhn_jax.core.checks import float_dtype
from kuhn_jax.core.loops.vectors import Pointers
from kuhn_jax.core.shape import Shape

EMPTY_SEQUENCE = 0  # This is the slot of the empty sequence.
_COLUMNS = 3  # Both `Tree.groups` and `Tree.points` have so many.

_FEW_ACTIONS = 4  # Most points have no more, and their loops over the actions are written out.
_SHUFFLED_ACTIONS = 2  # With more of them, it is faster to move one number at a time.

Action = int | Register
ByAction = Callable[[Action], Register]
"""Emits the code for one action's vector."""


class Tree(NamedTuple):
    """A treeplex as data. Its points are sorted into groups, with parents before their children.

    Attributes:
        group_count: the number of groups.
        groups: for each, its points' number of actions, its first point, and the next group's.
        points: for each, its first row in a table, its first action's slot, and its parent's slot.
    """

    group_count: Any
    groups: Any
    points: Any


class Points:
    """One player's points.

    Attributes:
        key: text that tells them from those of any other game or player.
        width: the lanes of a vector, which is the number of hands rounded up to a power of 2.
    """

    def __init__(self, shape: Shape, player: int) -> None:
        self.treeplex = treeplex = shape.treeplexes[player]
        self.player = player
        self.key = f"{shape.fingerprint} {player}"
        self.hands = treeplex.hands
        self.width = 1 << (self.hands - 1).bit_length()

    @functools.cached_property
    def _order(self) -> np.ndarray:
        """The points from the highest down, so that parents come first, and then by actions."""
        return np.lexsort((self.treeplex.actions, -self.treeplex.layout.heights))

    @functools.cached_property
    def slots(self) -> np.ndarray:
        """The slot of each sequence. A pass goes through them in order, which suits the cache."""
        place_of_point = np.argsort(self._order)
        place_of_sequence = np.repeat(place_of_point, self.treeplex.actions)
        sequences_in_order = np.argsort(place_of_sequence, kind="stable")
        # Sorting a permutation inverts it, and so gives each sequence its position in that order.
        return np.concatenate([[EMPTY_SEQUENCE], 1 + np.argsort(sequences_in_order)])

    @functools.cached_property
    def tree(self) -> Tree:
        treeplex, order = self.treeplex, self._order
        sequences_before = (np.cumsum(treeplex.actions) - treeplex.actions)[order]
        first_rows = sequences_before * self.hands
        first_slots = self.slots[sequences_before + 1]
        parent_slots = self.slots[treeplex.parent[order]]
        points = [first_rows, first_slots, parent_slots]

        actions = treeplex.actions[order]
        heights = treeplex.layout.heights[order]
        actions_change = np.diff(actions, prepend=-1) != 0
        height_changes = np.diff(heights, prepend=-1) != 0
        starts = np.flatnonzero(actions_change | height_changes)
        stops = np.append(starts, len(order))[1:]
        groups = [actions[starts], starts, stops]
        return Tree(np.array([len(starts)]), np.stack(groups, 1), np.stack(points, 1).astype("u4"))

    @property
    def memory(self) -> jax.ShapeDtypeStruct:
        """Working memory with a vector for each slot."""
        return jax.ShapeDtypeStruct((len(self.slots), self.width), float_dtype())

    def by_slot(self, memory: Pointer) -> Pointer:
        """A working memory as an array of vectors, which is indexed by slot."""
        return memory.view(memory.kind, self.width)

    def each(self, builder: Builder, tree: Pointers, upward: bool) -> Iterator["Point"]:
        """Emits the loop, and yields for its body: once for each case of the number of actions."""
        count, groups, points = tree
        with builder.loop(count[0]) as index:
            group = groups + _COLUMNS * (count[0] - 1 - index if upward else index)
            actions, start, stop = group[0], group[1], group[2]
            # Case k has code for exactly k actions. Case 0 has loops that serve any number.
            which = (actions > _FEW_ACTIONS).pick(0, actions)
            for case in builder.switch(which, _FEW_ACTIONS + 1):
                own_actions = actions if case == 0 else case
                with builder.loop(stop, start) as number:
                    fields = (points[_COLUMNS * number + k] for k in range(_COLUMNS))
                    row, slot, parent = (field.astype("i8") for field in fields)
                    yield Point(builder, self, own_actions, row, slot, parent)


class Point(NamedTuple):
    """One point, inside the loop. A vector's lanes past the last hand mean nothing."""

    builder: Builder
    owner: Points
    actions: int | Register
    first_row: Register
    first_slot: Register
    parent_slot: Register

    def each_action(self, start: int = 0) -> Iterator[Action]:
        """Yields each action if their number is known, or else emits a loop and yields once."""
        if isinstance(self.actions, int):
            yield from range(start, self.actions)
        else:
            with self.builder.loop(self.actions, start) as action:
                yield action

    def fold(self, combine: Callable[[Register, Register], Register], term: ByAction) -> Register:
        """The terms of all actions combined in order, as by `functools.reduce`."""
        first = term(0)
        so_far = self.builder.allocate(first.kind, first.width)
        so_far[0] = first
        for action in self.each_action(start=1):
            so_far[0] = combine(so_far[0], term(action))
        return so_far[0]

    def total(self, term: ByAction) -> Register:
        return self.fold(operator.add, term)

    def mean(self, values: ByAction, policy: ByAction) -> Register:
        """The expectation of the actions' values under the policy."""
        return self.total(lambda action: policy(action) * values(action))

    def in_memory(self, by_slot: Pointer) -> ByAction:
        """The point's vectors in a working memory."""
        return lambda action: by_slot[self.first_slot + action]

    def in_table(self, table: Pointer) -> ByAction:
        """The point's numbers in a table."""
        hands = self.owner.hands
        width = self.owner.width
        numbers = table + self.first_row

        def shuffled(action: Any) -> Register:
            whole = numbers.view(table.kind, hands * cast(int, self.actions))[0]
            lanes = np.arange(width).clip(max=hands - 1) * self.actions + action
            return whole.shuffled(whole, lanes.tolist())

        def one_by_one(action: Action) -> Register:
            vector = numbers[action].splat(width)
            for hand in range(1, hands):
                vector = vector.with_lane(hand, numbers[hand * self.actions + action])
            return vector

        return shuffled if self._shuffles else one_by_one

    def write(self, table: Pointer, vectors: ByAction) -> None:
        """Set the point's numbers in a table. It asks for each action's vector once."""
        hands = self.owner.hands
        width = self.owner.width
        numbers = table + self.first_row
        if self._shuffles:
            one_or_two = [vectors(action) for action in self.each_action()]
            lanes = np.arange(hands)[:, None] + width * np.arange(len(one_or_two))
            whole = one_or_two[0].shuffled(one_or_two[-1], lanes.ravel().tolist())
            numbers.view(table.kind, whole.width)[0] = whole
            return
        for action in self.each_action():
            vector = vectors(action)
            for hand in range(hands):
                numbers[hand * self.actions + action] = vector.lane(hand)

    @property
    def _shuffles(self) -> bool:
        """Whether the point's numbers are moved as one vector, whose lanes are then reordered."""
        is_short = isinstance(self.actions, int) and self.actions <= _SHUFFLED_ACTIONS
        return is_short and self.owner.hands > 1
