"""A local rule that mixes an infoset's actions, such as Hedge, at all of a player's infosets.

Its state is kept by block, in arrays that end in the axes `[point, hand]`. The rule is inlined for
a vector of infosets. An elementwise rule needs no routine, since it is arithmetic on whole tables.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax import Array

from kuhn_jax.compiler.builder import Builder
from kuhn_jax.compiler.routine import Call, Routine
from kuhn_jax.compiler.tracing import shapes_of
from kuhn_jax.core.loops.points import Points
from kuhn_jax.core.loops.traced_rule import TracedRule, trace_rule
from kuhn_jax.core.loops.vectors import Pointers, gathered, least, vector_at, vector_width
from kuhn_jax.core.passes import LocalRule


def in_loops(rule: LocalRule, players: Sequence[Points], states: Sequence[Any]) -> LocalRule:
    """The rule, with a routine for its `everywhere`."""
    points_of = {points.treeplex: points for points in players}
    traced, captured = trace_rule(rule, list(points_of), states)

    def everywhere(treeplex: Any, state: Any, regrets: Array) -> tuple[Any, Array]:
        arrays, structure = jax.tree.flatten(state)
        weights, *learned = _Learn(points_of[treeplex], traced)(regrets, *captured, *arrays)
        return jax.tree.unflatten(structure, learned), weights

    return rule._replace(everywhere=everywhere)


@dataclasses.dataclass(frozen=True, eq=False)
class _Learn(Routine):
    """From the regrets, the rule's captured values and the state, to the weights and the state."""

    points: Points
    rule: TracedRule

    def key(self) -> str:
        return f"{self.points.key} {self.rule.key}"

    def operations(self) -> int:
        return 8 * self.points.treeplex.size

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        regrets, *rest = like
        return shapes_of([regrets, *rest[self.rule.captured :]])

    def plain(self, *arrays: Array) -> list[Array]:
        regrets, *rest = arrays
        captured = rest[: self.rule.captured]
        state = rest[self.rule.captured :]
        learned, weights = self.rule.everywhere(self.points.treeplex, captured, state, regrets)
        return [weights, *learned]

    def loop(self, *like: Any) -> Call:
        """Its data is, for each block, the number of infosets and then each one's first row."""
        first_rows = [rows[0].ravel() for rows in self.points.treeplex.layout.table_rows]
        data = [np.concatenate([[len(rows)], rows]).astype(np.uint32) for rows in first_rows]
        return Call(self._write, data)

    def _write(
        self, builder: Builder, operands: Pointers, results: Pointers, data: Pointers, _: Any
    ) -> None:
        """Emit a loop for each block, which applies the rule to a vector of infosets at a time."""
        from kuhn_jax.compiler.inlining import inline  # LLVM is loaded only when it is used.

        (regrets, *rest) = operands
        (weights, *learned) = results
        states = self.rule.by_block(self.points.treeplex, rest[self.rule.captured :])
        new_states = self.rule.by_block(self.points.treeplex, learned)
        for k, block in enumerate(self.points.treeplex.layout.blocks):
            trace = self.rule.traces[block.actions]
            infosets = data[k][0].astype("i8")
            first_rows = data[k] + 1
            sizes = [math.prod(x.shape) for x in trace.inputs]
            pairs = zip(rest[: self.rule.captured], sizes)
            captured = [[array[index] for index in range(size)] for array, size in pairs]
            width = vector_width(regrets)
            if block.points * self.points.hands < width:
                width = 1

            with builder.loop(infosets, step=width) as next_infoset:
                # The last vector steps back to fit, and so does some infosets a second time.
                first = least(next_infoset, infosets - width)
                rows = [first_rows[first + lane].astype("i8") for lane in range(width)]
                state = [
                    [vector_at(array, index * infosets + first, width)[0] for index in range(size)]
                    for array, size in zip(states[k], sizes[self.rule.captured :])
                ]
                own_regrets = [gathered(regrets + action, rows) for action in range(block.actions)]

                arguments = [*captured, *state, own_regrets]
                *new_state, own_weights = inline(builder, trace, arguments, width)

                for array, vectors in zip(new_states[k], new_state):
                    for index, vector in enumerate(vectors.ravel()):
                        vector_at(array, index * infosets + first, width)[0] = vector
                for action, vector in enumerate(own_weights):
                    for lane, row in enumerate(rows):
                        weights[row + action] = vector.lane(lane)
