"""A local rule inside the pass over a spot, inlined for a vector of hands."""

import itertools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kuhn_jax.compiler.builder import Pointer, Register
from kuhn_jax.compiler.inlining import inline
from kuhn_jax.compiler.tracing import Trace
from kuhn_jax.core.loops.traced_rule import TracedRule
from kuhn_jax.core.treeplex import Treeplex
from kuhn_jax.games.poker.holdem.loops.hand_rows import Rows, load_some, read, store_some
from kuhn_jax.games.poker.holdem.loops.infosets import ByAction, Infosets

if TYPE_CHECKING:
    from kuhn_jax.games.poker.holdem.loops.learning import Learner


class Place(NamedTuple):
    """Where a point is in a state that is kept by block, in arrays `[..., point, hand]`."""

    block: Any
    position: Any
    block_points: Any


def places_in_blocks(treeplex: Treeplex) -> np.ndarray:
    """A table with the `Place` of each point."""
    layout = treeplex.layout
    first_sequences = 1 + np.cumsum(treeplex.actions) - treeplex.actions
    rows = layout.row[first_sequences]
    starts = np.cumsum(layout.sizes)
    block = np.searchsorted(starts, rows, side="right") - 1
    points = np.array([each.points for each in layout.blocks])
    return np.stack(Place(block, rows - starts[block], points[block]), axis=1).astype(np.int32)


class _InBlock(NamedTuple):
    """The rule for one block, and for each array of its state, the vectors of some infosets."""

    trace: Trace
    actions: int
    state: list[list[Pointer]]


class InlinedRule:
    """Writes the code that updates a player's state at some infosets, or that reads its weights.

    The state of an elementwise rule is made of tables. Any other's is found by its `places`.
    """

    def __init__(
        self,
        name: str,
        rule: TracedRule,
        captured: list[Pointer],
        treeplex: Treeplex,
        learner: "Learner",
        places: Pointer | None,
    ) -> None:
        self.rule = rule
        self.treeplex = treeplex
        self.state = learner.state
        self.places = places
        self.name = name
        self._function: str | None = None
        # They are read before the loops, so that LLVM computes the rule's discounts only once.
        any_trace = next(iter(rule.traces.values()))
        self._known = [
            [array[k] for k in range(math.prod(like.shape))]
            for array, like in zip(captured, any_trace.inputs)
        ]

    def weights(self, infosets: Infosets) -> ByAction:
        unused = infosets.builder.constant(0, infosets.kind, infosets.width)
        weights = infosets.new(infosets.kind)
        if self.places is None:
            state = [infosets.load(table) for table in self.state]
            for action in infosets.each_action():
                weights[action] = self._at_action(infosets, state, action, unused)
            return weights
        for block in self._each_block(infosets, self.places):
            *_, results = self._in_block(infosets, block, [unused] * block.actions)
            for action, result in enumerate(results):
                weights[action] = result
        return weights

    def update(self, infosets: Infosets, regrets: ByAction) -> None:
        if self.places is None:
            state = [infosets.load(table) for table in self.state]
            for action in infosets.each_action():
                self._at_action(infosets, state, action, regrets[action])
            for table, vectors in zip(self.state, state):
                infosets.store(table, vectors)
            return
        for block in self._each_block(infosets, self.places):
            *arrays, _ = self._in_block(infosets, block, [regrets[k] for k in range(block.actions)])
            for cells, results in zip(block.state, arrays):
                for cell, result in zip(cells, results.ravel()):
                    store_some(cell, result, infosets.hands_left)

    def _at_action(
        self, infosets: Infosets, state: list[ByAction], action: Any, regret: Register
    ) -> Register:
        """Apply an elementwise rule to one action's vectors of the state, and give its weight."""
        if self._function is None:
            self._function = self._define_function(infosets)
        weight = infosets.builder.variable(regret)
        known = itertools.chain(*self._known)
        infosets.builder.call(self._function, *known, *(own + action for own in state), weight)
        return weight[0]

    def _define_function(self, infosets: Infosets) -> str:
        """An elementwise rule is written once, since LLVM copies it faster than we can write it."""
        builder = infosets.builder
        trace = self.rule.traces[1]
        name = f"rule of {self.name}"
        known = [Register.of(x.kind) for x in itertools.chain(*self._known)]
        kinds = [*(table.kind for table in self.state), infosets.kind]
        vectors = [Pointer.to(kind, infosets.width) for kind in kinds]
        with builder.function(name, known + vectors, "internal", "alwaysinline") as parameters:
            rest = iter(parameters)
            captured = [[next(rest) for _ in own] for own in self._known]
            cells = list(rest)
            arguments = [*captured, *([cell[0]] for cell in cells)]
            for cell, result in zip(cells, inline(builder, trace, arguments, infosets.width)):
                cell[0] = result.item()
        return name

    def _in_block(
        self, infosets: Infosets, block: _InBlock, regrets: list[Register]
    ) -> list[np.ndarray]:
        state = [[load_some(cell, infosets.hands_left) for cell in own] for own in block.state]
        arguments = [*self._known, *state, regrets]
        return inline(infosets.builder, block.trace, arguments, infosets.width)

    def _each_block(self, infosets: Infosets, places: Pointer) -> Iterator[_InBlock]:
        """Yields the code for each block that the infosets may be in."""
        place = read(Place, places, infosets.point.number)
        states = self.rule.by_block(self.treeplex, self.state)
        for number, block in enumerate(self.treeplex.layout.blocks):
            if not infosets.may_have(block.actions):
                continue
            trace = self.rule.traces[block.actions]
            with infosets.builder.when(place.block.equals(number)):
                first = place.position * infosets.hands + infosets.hand
                state = []
                for array, like in zip(states[number], trace.outputs):
                    rows = Rows(array + first, place.block_points * infosets.hands)
                    # Whole numbers get as many lanes as floats, whatever their dtype.
                    starts = (rows[row] for row in range(math.prod(like.shape)))
                    state.append([start.view(start.kind, infosets.width) for start in starts])
                yield _InBlock(trace, block.actions, state)
