"""Routines that take one of a player's tables, and nothing else."""

import dataclasses
import functools
from typing import Any

import jax
from jax import Array

from kuhn_jax.compiler.builder import Builder, Pointer
from kuhn_jax.compiler.routine import Call, Routine
from kuhn_jax.core import simplex, validity
from kuhn_jax.core.loops.points import EMPTY_SEQUENCE, ByAction, Point, Points
from kuhn_jax.core.loops.vectors import Pointers, higher, least


@dataclasses.dataclass(frozen=True, eq=False)
class _OfTable(Routine):
    """A routine of one table. Unless a subclass says otherwise, it gives another such table."""

    points: Points

    def key(self) -> str:
        return self.points.key

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        (table,) = like
        return [jax.ShapeDtypeStruct(table.shape, table.dtype)]


class Normalize(_OfTable):
    """The policy in proportion to weights; uniform where all are 0."""

    def operations(self) -> int:
        return 5 * self.points.treeplex.size

    def plain(self, *arrays: Array) -> list[Array]:
        (weights,) = arrays
        treeplex = self.points.treeplex
        return [treeplex.join(tuple(map(simplex.normalize, treeplex.split(weights))))]

    def loop(self, *like: Any) -> Call:
        def write(
            builder: Builder, operands: Pointers, results: Pointers, tree: Pointers, _: Any
        ) -> None:
            (weights,) = operands
            (policy,) = results
            for point in self.points.each(builder, tree, upward=False):
                point.write(policy, _normalized(point, point.in_table(weights)))

        return Call(write, self.points.tree)


def _normalized(point: Point, weights: ByAction) -> ByAction:
    """Each action's share of the weights, or an even share where all weights are 0."""
    mass = point.total(weights)
    is_empty = mass.equals(0)
    count = point.builder.like(point.first_row, point.actions).astype(mass.kind)
    divisor = is_empty.pick(count.splat(mass.width), mass)
    return lambda action: is_empty.pick(1, weights(action)) / divisor


class Plan(_OfTable):
    """The realization plan of a policy."""

    def operations(self) -> int:
        return self.points.treeplex.size

    def plain(self, *arrays: Array) -> list[Array]:
        (policy,) = arrays
        treeplex = self.points.treeplex
        return [treeplex.join(treeplex.plan(treeplex.split(policy)))]

    def loop(self, *like: Any) -> Call:
        def write(
            builder: Builder,
            operands: Pointers,
            results: Pointers,
            tree: Pointers,
            scratch: Pointers,
        ) -> None:
            (policy,) = operands
            (plan,) = results
            (reach,) = scratch
            write_downward(builder, self.points, tree, policy, reach, plan)

        return Call(write, self.points.tree, [self.points.memory])


def write_downward(
    builder: Builder,
    points: Points,
    tree: Pointers,
    policy: Pointer,
    memory: Pointer,
    plan: Pointer | None = None,
) -> None:
    """Leave each sequence's probability in its slot, and in the table `plan` if there is one."""
    reach = points.by_slot(memory)
    reach[EMPTY_SEQUENCE] = 1
    for point in points.each(builder, tree, upward=False):
        above = reach[point.parent_slot]
        probabilities = point.in_table(policy)
        for action in point.each_action():
            reach[point.first_slot + action] = probabilities(action) * above
        if plan is not None:
            point.write(plan, point.in_memory(reach))


class Flaw(_OfTable):
    """The farthest that an infoset's sum is from 1, or that a probability is below 0."""

    def operations(self) -> int:
        return 4 * self.points.treeplex.size

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        (policy,) = like
        return [jax.ShapeDtypeStruct((), policy.dtype)]

    def plain(self, *arrays: Array) -> list[Array]:
        (policy,) = arrays
        return [validity.flaw([self.points.treeplex.split(policy)])]

    def loop(self, *like: Any) -> Call:
        def write(
            builder: Builder, operands: Pointers, results: Pointers, tree: Pointers, _: Any
        ) -> None:
            (policy,) = operands
            (flaw,) = results
            worst = builder.allocate(policy.kind, self.points.width)
            worst[0] = 0
            for point in self.points.each(builder, tree, upward=False):
                probabilities = point.in_table(policy)
                off = builder.apply("abs", point.total(probabilities) - 1)
                lowest = point.fold(least, probabilities)  # A NaN shows in the sum.
                worst[0] = higher(higher(off, -lowest), worst[0])
            by_hand = [worst[0].lane(hand) for hand in range(self.points.hands)]
            flaw[0] = functools.reduce(higher, by_hand)

        return Call(write, self.points.tree)
