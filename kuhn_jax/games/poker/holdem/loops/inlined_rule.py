"""A local rule inside the pass over a spot, inlined for a vector of hands."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.compiler.builder import Pointer, Register
from kuhn_jax.compiler.inlining import inline
from kuhn_jax.compiler.tracing import Trace
from kuhn_jax.core.loops.traced_rule import TracedRule
from kuhn_jax.core.treeplex import Treeplex
from kuhn_jax.games.poker.holdem.loops import hand_rows
from kuhn_jax.games.poker.holdem.loops.hand_rows import Rows, read, vector_at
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


class _Vector(NamedTuple):
    """One vector of a point's numbers, and the trace of the rule for it.

    Attributes:
        state: where the numbers of each of the state's arrays lie.
        by_action: where the regrets or the weights lie.
        store: stores a vector into the state, but nothing past the point's end.
    """

    trace: Trace
    state: list[list[Pointer]]
    by_action: list[Pointer]
    store: Callable[..., None]


@dataclasses.dataclass
class InlinedRule:
    """Writes the code that updates a player's state at a point, or that reads its weights."""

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

    def update(self, walk: Walk, point: Point, regrets: Rows, hands: Register) -> None:
        if self.places is None:
            hand_rows.join(regrets, walk.memory.point, point.actions, hands)
        for vector in self._each_vector(walk, point, regrets, hands):
            *new_state, _ = self._results(walk, vector)
            for cells, results in zip(vector.state, new_state):
                for cell, result in zip(cells, results.ravel()):
                    vector.store(cell, result)

    def read_weights(self, walk: Walk, point: Point, weights: Rows, hands: Register) -> None:
        for vector in self._each_vector(walk, point, weights, hands):
            *_, results = self._results(walk, vector)
            for cell in itertools.chain(*vector.state):
                hand_rows.fetch_ahead(cell)
            for cell, result in zip(vector.by_action, results.ravel()):
                cell[0] = result
        if self.places is None:
            hand_rows.split(walk.memory.point, weights, point.actions, hands)

    def _each_vector(
        self, walk: Walk, point: Point, rows: Rows, hands: Register
    ) -> Iterator[_Vector]:
        """Yields the body of each loop that the point may need.

        An elementwise rule takes the numbers as a table has them, whatever the actions. Its regrets
        or weights are then in `walk.memory.point`, and not in the rows.
        """
        if self.places is None:
            with walk.updating(point.actions * hands) as (first, store):
                starts = (table + point.table_row + first for table in self.state)
                state = [[start.view(start.kind, walk.width)] for start in starts]
                by_action = [vector_at(walk.memory.point, first)]
                yield _Vector(self.rule.traces[1], state, by_action, store)
            return

        def cells_of(rows: Rows, shape: tuple[int, ...], hand: Register) -> list[Pointer]:
            # An array of whole numbers has as many lanes as one of floats, whatever its dtype.
            starts = (rows[row] + hand for row in range(math.prod(shape)))
            return [start.view(start.kind, walk.width) for start in starts]

        place = read(Place, self.places, point.number)
        blocks, states = self.treeplex.layout.blocks, self.rule.by_block(self.treeplex, self.state)
        for block in walk.builder.switch(place.block, len(blocks)):
            trace = self.rule.traces[blocks[block].actions]
            first, length = place.position * hands, place.block_points * hands
            arrays = [*(Rows(array + first, length) for array in states[block]), rows]
            with walk.updating(hands) as (hand, store):
                pairs = zip(arrays, trace.outputs)
                *state, by_action = (cells_of(array, like.shape, hand) for array, like in pairs)
                yield _Vector(trace, state, by_action, store)

    def _results(self, walk: Walk, vector: _Vector) -> list[np.ndarray]:
        """The new state's arrays, and then the weights."""
        arguments = [[cell[0] for cell in cells] for cells in (*vector.state, vector.by_action)]
        return inline(walk.builder, vector.trace, [*self._known, *arguments], walk.width)
