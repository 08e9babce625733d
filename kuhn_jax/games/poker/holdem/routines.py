"""What the routines of a spot have in common."""

import dataclasses
import math
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from kuhn_jax.compiler.builder import Builder
from kuhn_jax.compiler.routine import Call, Routine
from kuhn_jax.compiler.scalars.graph import MAX_NODES
from kuhn_jax.core.treeplex import Treeplex
from kuhn_jax.games.poker.holdem.card_removal import Facing
from kuhn_jax.games.poker.holdem.loops import walk
from kuhn_jax.games.poker.holdem.loops.card_removal import SumsMemory
from kuhn_jax.games.poker.holdem.loops.hand_rows import vector_width
from kuhn_jax.games.poker.holdem.run_outs import Route, Sizes

if TYPE_CHECKING:
    from kuhn_jax.games.poker.holdem.shape import SpotShape

_ROWS_FOR_LOOPS = 500_000
_ROWS_FOR_THREADS = 300_000  # A smaller spot's pass is over before another thread is of use.
_VECTORS_BY_ACTION = 24  # No step at a point needs more, besides those for a rule's state.


@dataclasses.dataclass(frozen=True, eq=False)
class SpotRoutine(Routine):
    """Some work for one player of a spot. Its loops touch nothing past the ends of its arrays."""

    shape: "SpotShape"
    player: int

    def key(self) -> str:
        return f"{self.shape.fingerprint} {self.player}"

    def operations(self) -> int:
        """Even the smallest spot cannot be unrolled, since the board decides what is gathered."""
        return MAX_NODES

    @property
    def prefers_loops(self) -> bool:
        return self.shape.rows >= _ROWS_FOR_LOOPS

    @property
    def facing(self) -> Facing:
        return self.shape.facings[self.player]

    @property
    def treeplex(self) -> Treeplex:
        return self.shape.treeplexes[self.player]

    @property
    def route(self) -> Route:
        return self.shape.routes[self.player]

    def rows_like(self, dtype: Any) -> jax.ShapeDtypeStruct:
        sizes = Sizes(*self.route.sizes.tolist())
        return jax.ShapeDtypeStruct((sizes.rows, sizes.row_length), dtype)

    def spare_like(self, dtype: Any, operands: int) -> jax.ShapeDtypeStruct:
        """Working memory for `Infosets`."""
        most_actions = int(self.shape.nodes.tree.children.max())
        vectors = (_VECTORS_BY_ACTION + 2 * operands) * most_actions
        return jax.ShapeDtypeStruct((vectors, vector_width(dtype)), dtype)

    def walk_call(
        self, make_walk: Callable[[walk.Arrays], walk.Walk], like: walk.Facts, data: Any = None
    ) -> Call:
        """The loops of a pass whose operands are the leaves of such facts."""
        sizes = Sizes(*self.route.sizes.tolist())
        dtype = like.payoffs.stakes.dtype
        threads = 1
        if self.shape.rows >= _ROWS_FOR_THREADS:
            threads = min(os.cpu_count() or 1, sizes.branches)

        operands, structure = jax.tree.flatten(like)
        rows = self.rows_like(dtype)
        spare = self.spare_like(dtype, len(operands))
        one = walk.Memory(rows, rows, rows, rows, spare, SumsMemory.like(sizes.row_length, dtype))
        # The threads' parts are whole lines of the cache, so that no line is shared.
        lengths = jax.tree.map(lambda x: 32 * math.ceil(x.size / 32), one)
        memory = jax.tree.map(
            lambda x, length: jax.ShapeDtypeStruct((1 + threads, length), x.dtype), one, lengths
        )
        handed = (sizes.branches, walk.SUMMED_KINDS, sizes.first_rows, sizes.row_length)

        def write(operands: Any, results: Any, known: Any, scratch: Any) -> None:
            (route, data, lengths, threads) = known
            (memory, branch_rows) = scratch
            facts = jax.tree.unflatten(structure, operands)
            arrays = walk.Arrays(facts, results, route, data, memory, lengths, threads, branch_rows)
            walk.write_pass(make_walk, arrays)

        known = (self.route, data, np.array(jax.tree.leaves(lengths)), np.array(threads))
        return call_with_trees(write, known, (memory, jax.ShapeDtypeStruct(handed, dtype)))


def call_with_trees(write: Callable[..., None], data: Any, scratch: Any) -> Call:
    """The loops that `write(operands, results, data, scratch)` emits. The last two are pytrees."""
    data_arrays, data_structure = jax.tree.flatten(data)
    scratch_arrays, scratch_structure = jax.tree.flatten(scratch)

    def write_flat(
        _: Builder, operands: Any, results: Any, data: Sequence[Any], scratch: Sequence[Any]
    ) -> None:
        data_tree = jax.tree.unflatten(data_structure, data)
        write(operands, results, data_tree, jax.tree.unflatten(scratch_structure, scratch))

    return Call(write_flat, data_arrays, scratch_arrays)
