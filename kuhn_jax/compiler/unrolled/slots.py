"""From a graph to instructions that read and write *slots*: byte offsets in one run's memory.

A *section* is a list of instructions that runs as a whole, such as one step of a solver.

The graph's *nodes* are operations on scalars, and are named by number. `Terms` is an array of
nodes. This module does for them what register allocation does in other compilers: it reuses a slot
once its value has been read for the last time.
"""

import collections
import math
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from kuhn_jax.compiler.scalars.graph import Graph, Operation, Terms, size_of
from kuhn_jax.compiler.unrolled import ordering

FOREVER = sys.maxsize
"""A position after the last instruction of any section."""


class Instruction(NamedTuple):
    """One operation on slots.

    Attributes:
        target: the slot of the result.
        sources: the slots of the operands.
        constant: the value, if the operation is "const".
        last_use: the position in the section of the last instruction that reads the result. It is
            `FOREVER` for a result of the whole section.
    """

    operation: Operation
    target: int
    sources: Sequence[int]
    constant: Any
    last_use: int


class Area(NamedTuple):
    """The adjacent slots of one array."""

    first: int
    shape: tuple[int, ...]
    kind: str

    @property
    def slots(self) -> range:
        size = size_of(self.kind)
        return range(self.first, self.first + size * math.prod(self.shape), size)


class _Delivery(NamedTuple):
    """A node whose value a section must leave in a certain slot."""

    node: int
    slot: int


def span(areas: Sequence[Area]) -> int:
    """The bytes from the start of the first area to the end of the last."""
    return areas[-1].slots.stop - areas[0].first


class Memory:
    """Hands out slots. A node with a *home* is in that slot before any section runs."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.size = 0
        self._homes: dict[int, int] = {}
        self._free: dict[str, list[int]] = collections.defaultdict(list)

    def area(self, shape: tuple[int, ...], kind: str) -> Area:
        """New slots for an array."""
        return Area(self._new_slots(kind, math.prod(shape)), shape, kind)

    def house(self, terms: Terms) -> Area:
        """New slots for an array of the graph's inputs, which become the homes of its nodes."""
        area = self.area(terms.ids.shape, terms.kind)
        self._homes.update(zip(_nodes([terms]), area.slots))
        return area

    def hoist(self, results: Iterable[Terms], moving: Iterable[Terms]) -> list[Instruction]:
        """A section that computes once, before a loop, what is the same in all its iterations.

        The loop computes the `results`, and only the `moving` terms change in it. Each node that it
        reads, and that does not depend on those, gets a home.
        """
        operands = self.graph.operands
        wanted = _nodes(results)
        varying = set(_nodes(moving))
        read_in_the_loop = set(wanted)
        for node in ordering.depth_first(self.graph, wanted, self._homes):
            if not varying.isdisjoint(operands[node]):
                varying.add(node)
                read_in_the_loop.update(operands[node])

        deliveries = []
        for node in sorted(read_in_the_loop - varying):
            if operands[node]:  # Inputs have homes already, and constants need none.
                slot = self._new_slots(self.graph.operations[node].kind)
                deliveries.append(_Delivery(node, slot))
        section = self._section(deliveries)
        self._homes.update(deliveries)
        return section

    def section(self, areas: Sequence[Area], results: Sequence[Terms]) -> list[Instruction]:
        """Instructions that put the results in the areas, which may be homes that they read."""
        slots = [slot for area in areas for slot in area.slots]
        deliveries = []
        for node, slot in zip(_nodes(results), slots, strict=True):
            if self._homes.get(node) != slot:
                deliveries.append(_Delivery(node, slot))
        return self._section(deliveries)

    def _section(self, deliveries: list[_Delivery]) -> list[Instruction]:
        """Instructions that compute the nodes, and leave each in the slot that it is wanted in."""
        # A node that is wanted in several slots is computed into one, and copied to the others.
        destinations = {delivery.node: delivery.slot for delivery in sorted(deliveries)}
        steps = ordering.steps_for(self.graph, list(destinations), self._homes)
        last_use = {}
        for position, step in enumerate(steps.values()):
            last_use.update(dict.fromkeys(step.operands, position))
        last_use.update(dict.fromkeys(destinations, FOREVER))

        slots = dict(self._homes)
        read_until = {slot: last_use.get(node, 0) for node, slot in self._homes.items()}
        released_at: dict[int, list[int]] = collections.defaultdict(list)
        section = []
        for position, (node, step) in enumerate(steps.items()):
            for finished in released_at.pop(position, ()):
                self._free[steps[finished].operation.kind].append(slots[finished])

            # A result goes straight to its destination if what is there has been read for the last
            # time. Otherwise it waits in a spare slot, and is copied at the end.
            destination = destinations.get(node)
            if destination is not None and read_until.get(destination, 0) <= position:
                slots[node] = destination
            else:
                slots[node] = self._spare_slot(step.operation.kind)
                released_at[last_use[node]].append(node)

            sources = [slots[operand] for operand in step.operands]
            constant = self.graph.constants.get(node)
            section.append(
                Instruction(step.operation, slots[node], sources, constant, last_use[node])
            )
        return section + self._copies(deliveries, slots)

    def _copies(self, deliveries: list[_Delivery], slots: dict[int, int]) -> list[Instruction]:
        """The instructions that bring each node from its slot to where it must be delivered."""
        copies = []

        def copy(node: int, target: int) -> None:
            kind = self.graph.operations[node].kind
            operation = Operation("copy", kind, (kind,))
            copies.append(Instruction(operation, target, [slots[node]], None, FOREVER))

        # A node whose own home is about to be overwritten is first moved out of the way.
        overwritten = {delivery.slot for delivery in deliveries}
        for node in sorted({delivery.node for delivery in deliveries}):
            if self._homes.get(node) in overwritten:
                refuge = self._new_slots(self.graph.operations[node].kind)
                copy(node, refuge)
                slots[node] = refuge
        for node, slot in deliveries:
            if slots[node] != slot:
                copy(node, slot)
        return copies

    def _spare_slot(self, kind: str) -> int:
        """A slot whose value is no longer needed, or else a new one."""
        free = self._free[kind]
        return free.pop() if free else self._new_slots(kind)

    def _new_slots(self, kind: str, count: int = 1) -> int:
        """The first of `count` new slots, which is aligned to their size."""
        size = size_of(kind)
        first = math.ceil(self.size / size) * size
        self.size = first + size * count
        return first


def _nodes(terms: Iterable[Terms]) -> list[int]:
    return [node for array in terms for node in array.ids.ravel().tolist()]
