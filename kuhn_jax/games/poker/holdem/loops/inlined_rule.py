"""A local rule inside the pass over a spot, inlined for a vector of hands."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.compiler.builder import Pointer, Register
from kuhn_jax.compiler.inlining import inline
from kuhn_jax.compiler.tracing import Trace
from kuhn_jax.core.loops.traced_rule import TracedRule
from kuhn_jax.core.treeplex import Treeplex
from kuhn_jax.games.poker.holdem.loops import hand_rows
from kuhn_jax.games.poker.holdem.loops.hand_rows import Rows, read
from kuhn_jax.games.poker.holdem.loops.player_pass import Walk
from kuhn_jax.games.poker.holdem.run_outs import Point


class Place(NamedTuple):
    """Where a point is in a state that is kept by block, in arrays `[..., point, hand]`."""

    block: Any
    position: Any
    block_points: Any


def places_in_blocks(treeplex: Treeplex) -> np.ndarray:
    """A table with the `Place` of each point."""
    layout = treeplex.layout
    first_sequences = 1 + np.cumsum(treeplex.actions) - treeplex.actions
    rows, starts = layout.row[first_sequences], np.cumsum(layout.sizes)
    block = np.searchsorted(starts, rows, side="right") - 1
    points = np.array([each.points for each in layout.blocks])
    return np.stack(Place(block, rows - starts[block], points[block]), axis=1).astype(np.int32)


@dataclasses.dataclass
class InlinedRule:
    """Writes the code that updates the state at a point, and turns its regrets into weights."""

    rule: TracedRule
    treeplex: Treeplex
    state: list[Pointer]
    captured: list[Pointer]
    places: Pointer | None = None  # unless the rule is elementwise

    def __post_init__(self) -> None:
        # They are read before the loops, so that LLVM computes the rule's discounts only once.
        any_trace = next(iter(self.rule.traces.values()))
        self._known = [
            [array[k] for k in range(math.prod(like.shape))]
            for array, like in zip(self.captured, any_trace.inputs)
        ]

    def __call__(self, walk: Walk, point: Point, regrets: Rows) -> None:
        if self.places is None:
            self._on_tables(walk, point, regrets)
        else:
            self._on_blocks(walk, point, regrets, read(Place, self.places, point.number))

    def _on_tables(self, walk: Walk, point: Point, regrets: Rows) -> None:
        """An elementwise rule takes the numbers as a table has them, whatever the actions."""
        trace, joined = self.rule.traces[1], walk.memory.point
        hand_rows.join(regrets, joined, point.actions, walk.hands)
        with walk.updating(point.actions * walk.hands) as (first, store):
            starts = [*(table + point.table_row for table in self.state), joined]
            cells = [(start + first).view(start.kind, walk.width) for start in starts]
            arguments = [[cell[0]] for cell in cells]
            for cell, result in zip(cells, self._results(walk, trace, arguments)):
                store(cell, result[0])
        hand_rows.split(joined, regrets, point.actions, walk.hands)

    def _on_blocks(self, walk: Walk, point: Point, regrets: Rows, place: Place) -> None:
        def cells_of(rows: Rows, shape: tuple[int, ...], hand: Register) -> list[Pointer]:
            starts = (rows[row] + hand for row in range(math.prod(shape)))
            return [start.view(start.kind, walk.width) for start in starts]

        blocks, states = self.treeplex.layout.blocks, self.rule.by_block(self.treeplex, self.state)
        for block in walk.builder.switch(place.block, len(blocks)):
            trace = self.rule.traces[blocks[block].actions]
            first, length = place.position * walk.hands, place.block_points * walk.hands
            rows = [*(Rows(array + first, length) for array in states[block]), regrets]
            with walk.updating(walk.hands) as (hand, store):
                cells = [cells_of(own, like.shape, hand) for own, like in zip(rows, trace.outputs)]
                arguments = [[cell[0] for cell in own] for own in cells]
                for own, results in zip(cells, self._results(walk, trace, arguments)):
                    for cell, result in zip(own, results.ravel()):
                        store(cell, result)

    def _results(self, walk: Walk, trace: Trace, arguments: list[Any]) -> list[np.ndarray]:
        return inline(walk.builder, trace, [*self._known, *arguments], walk.width)
