"""Reordering a player's numbers between the policy table's rows and the treeplex's blocks.

`split` goes from the table to the blocks, and `join` goes back. They are JAX primitives, and each
is the other's inverse and transpose. So a derivative needs no scatter, and an engine can cancel a
`split` against the `join` before it: a solver sees tables, and pays only for blocks.
"""

import functools
import hashlib
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from kuhn_jax.core.indexing import take


class Order:
    """For each entry of each block, its row in the table. Trailing axes come along."""

    def __init__(self, rows: Sequence[np.ndarray]) -> None:
        flat = np.concatenate([block.ravel() for block in rows])
        self.rows = rows
        self.size = len(flat)
        self._inverse = np.argsort(flat)
        self._key = f"{[block.shape for block in rows]} {hashlib.sha256(flat.data).hexdigest()}"

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Order) and self._key == other._key

    def __repr__(self) -> str:
        return f"Order({self._key})"

    def split(self, table: Any) -> list[Any]:
        """The table's entries, block by block."""
        return [take(table, rows) for rows in self.rows]

    def join(self, *blocks: Any) -> list[Any]:
        """The table. It comes in a list of one, since both primitives return lists."""
        xp: Any = np if all(isinstance(block, np.ndarray) for block in blocks) else jnp
        flat = []
        for block, rows in zip(blocks, self.rows):
            flat.append(block.reshape(rows.size, *block.shape[rows.ndim :]))
        return [take(xp.concatenate(flat), self._inverse)]


def _define(
    primitive: Primitive,
    method: Callable[..., list[Array]],
    result_shapes: Callable[[Order], list[tuple[int, ...]]],
    transpose: Primitive,
) -> None:
    """Teach JAX to run, batch, differentiate and compile a method of `Order` as this primitive."""

    def run(*arrays: Array, order: Order) -> list[Array]:
        return method(order, *arrays)

    def result_types(*arrays: Any, order: Order) -> list[Any]:
        return [jax.core.ShapedArray(shape, arrays[0].dtype) for shape in result_shapes(order)]

    def batched(arrays: Sequence[Array], axes: Sequence[int], order: Order) -> tuple[Any, Any]:
        results = jax.vmap(functools.partial(run, order=order), tuple(axes))(*arrays)
        return results, [0] * len(results)

    def transposed(cotangents: Sequence[Any], *_: Any, order: Order) -> list[Array]:
        return transpose.bind(*map(ad.instantiate_zeros, cotangents), order=order)

    primitive.multiple_results = True
    primitive.def_impl(run)
    primitive.def_abstract_eval(result_types)
    batching.primitive_batchers[primitive] = batched
    ad.deflinear2(primitive, transposed)
    mlir.register_lowering(primitive, mlir.lower_fun(run, multiple_results=True))


split_p = Primitive("split_table")
join_p = Primitive("join_table")
_define(split_p, Order.split, lambda order: [rows.shape for rows in order.rows], transpose=join_p)
_define(join_p, Order.join, lambda order: [(order.size,)], transpose=split_p)
