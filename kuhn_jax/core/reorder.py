"""Between the order of a policy table's rows and blocks, as a pair of JAX primitives.

Each is the other's inverse and transpose. So a derivative needs no scatter, and an engine can
cancel a `split` against the `join` before it: a solver sees tables, and pays only for blocks.
"""

import functools
import hashlib
from collections.abc import Sequence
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
        self.rows, self.size, self._inverse = rows, len(flat), np.argsort(flat)
        self._key = f"{[block.shape for block in rows]} {hashlib.sha256(flat.data).hexdigest()}"

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Order) and self._key == other._key

    def __repr__(self) -> str:
        return f"Order({self._key})"

    def split(self, table: Any) -> list[Any]:
        return [take(table, rows) for rows in self.rows]

    def join(self, *blocks: Any) -> list[Any]:
        xp: Any = np if all(isinstance(block, np.ndarray) for block in blocks) else jnp
        flat = [b.reshape(r.size, *b.shape[r.ndim :]) for b, r in zip(blocks, self.rows)]
        return [take(xp.concatenate(flat), self._inverse)]


def _primitive(name: str, shapes: Any, transpose: Any) -> Primitive:
    def run(*arrays: Array, order: Order) -> list[Array]:
        return getattr(order, name)(*arrays)

    def abstract(first: Any, *rest: Any, order: Order) -> list[Any]:
        return [jax.core.ShapedArray(shape, first.dtype) for shape in shapes(order)]

    def batched(arrays: Sequence[Array], axes: Sequence[int], order: Order) -> tuple[Any, Any]:
        results = jax.vmap(functools.partial(run, order=order), tuple(axes))(*arrays)
        return results, [0] * len(results)

    def transposed(cotangents: Sequence[Any], *_: Any, order: Order) -> list[Array]:
        return transpose().bind(*map(ad.instantiate_zeros, cotangents), order=order)

    primitive = Primitive(f"{name}_table")
    primitive.multiple_results = True
    primitive.def_impl(run)
    primitive.def_abstract_eval(abstract)
    batching.primitive_batchers[primitive] = batched
    ad.deflinear2(primitive, transposed)
    mlir.register_lowering(primitive, mlir.lower_fun(run, multiple_results=True))
    return primitive


split_p: Primitive = _primitive("split", lambda order: map(np.shape, order.rows), lambda: join_p)
join_p: Primitive = _primitive("join", lambda order: [(order.size,)], lambda: split_p)
