"""JAX's primitives that combine an array's numbers or index it, as arithmetic on terms."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from kuhn_jax.compiler import UnsupportedError
from kuhn_jax.compiler.scalars import elementary, movement
from kuhn_jax.compiler.scalars.elementary import maximum, minimum
from kuhn_jax.compiler.scalars.elementwise import select
from kuhn_jax.compiler.scalars.graph import MAX_NODES, Terms, kind_of, size_of
from kuhn_jax.compiler.tracing import Equation

# Reductions


def _rows(x: Terms, axes: Sequence[int]) -> Terms:
    """The axes merged into one, in front."""
    ids = np.moveaxis(x.ids, axes, range(len(axes)))
    return x.moved(ids.reshape(math.prod(ids.shape[: len(axes)]), *ids.shape[len(axes) :]))


def stack(rows: Sequence[Terms], axis: int = 0) -> Terms:
    return rows[0].moved(np.stack([row.ids for row in rows], axis))


def _reduce(combine: Callable[..., Terms], equation: Equation, x: Terms) -> Any:
    """In pairs, so that rounding grows with the logarithm of the length."""
    rows = _rows(x, equation.params["axes"])
    while len(rows.ids) > 1:
        half = len(rows.ids) // 2
        pairs = combine(rows[0 : 2 * half : 2], rows[1::2])
        rows = rows.moved(np.concatenate([pairs.ids, rows.ids[2 * half :]]))
    return rows[0] if len(rows.ids) else of_no_numbers(equation)


def of_no_numbers(equation: Equation) -> np.ndarray:
    """What a reduction makes of an empty array. For a maximum, that depends on the dtype."""
    (empty,) = equation.inputs
    with jax.ensure_compile_time_eval():
        return np.asarray(equation.bind(np.zeros(empty.shape, empty.dtype))[0])


def _accumulate(combine: Callable[..., Terms], equation: Equation, x: Terms) -> Terms:
    """A running total along one axis."""
    axis = equation.params["axis"]
    order = -1 if equation.params["reverse"] else 1
    running = itertools.accumulate(map(x.moved, _rows(x, [axis]).ids[::order]), combine)
    return stack(list(running)[::order], axis) if x.ids.size else x


def _best_position(beats: Callable[..., Terms], equation: Equation, x: Terms) -> Terms:
    """The position of the first best entry, or of the first NaN."""
    best, *rest = map(x.moved, _rows(x, equation.params["axes"]).ids)
    found = x.graph.terms(np.zeros(best.ids.shape, equation.outputs[0].dtype))
    for k, row in enumerate(rest, 1):
        is_first_nan = row.differs(row) & best.equals(best)
        better = beats(row, best) | is_first_nan
        best = better.pick(row, best)
        found = better.pick(k, found)
    return found


def check_dot(equation: Equation) -> None:
    """Decline a product of matrices that plain multiplying and adding would not reproduce."""
    if not all(np.can_cast(x.dtype, equation.outputs[0].dtype) for x in equation.inputs):
        raise UnsupportedError("it has a product that is less precise than its factors")
    if not isinstance(equation.params["precision"], tuple | None):
        raise UnsupportedError("it names an algorithm for a product")


def _dot(equation: Equation, *factors: Terms) -> Any:
    """Terms are added in order, so that products with a triangular matrix share their sums."""
    summed, batch = equation.params["dimension_numbers"]  # Each lists axes for both factors.
    (result,) = equation.outputs
    check_dot(equation)
    add: Any = operator.add
    multiply: Any = Terms.sparse_product if equation.is_sparse else operator.mul
    if result.dtype == bool:
        add, multiply = operator.or_, operator.and_
    size = math.prod(result.shape[: len(batch[0])])
    depth = math.prod(factors[0].ids.shape[axis] for axis in summed[0])
    total = factors[0].graph.terms(np.zeros(result.shape, result.dtype))
    if total.ids.size * depth > 8 * MAX_NODES:
        raise UnsupportedError(f"it has a product of more than {8 * MAX_NODES:,} terms")
    # In each factor, the summed axes and the batch axes become one axis in front.
    a, b = (
        _rows(factor.astype(total.kind), [*summed_axes, *batch_axes])
        for factor, summed_axes, batch_axes in zip(factors, summed, batch)
    )
    for k in range(depth if total.ids.size else 0):
        left, right = (x.ids[k * size : (k + 1) * size].reshape(size, -1) for x in (a, b))
        term = multiply(a.moved(left[:, :, None]), b.moved(right[:, None]))
        total = add(total, term.moved(term.ids.reshape(result.shape)))
    return total


# Indexing


def _constant_index(index: Terms) -> np.ndarray:
    constant = index.constant
    if constant is None:
        raise UnsupportedError("it indexes an array by numbers that it computes")
    return constant


def _gather(equation: Equation, x: Terms, index: Terms) -> Terms:
    ids = movement.gather(equation, x.ids, _constant_index(index))
    missing = ids == movement.MISSING
    if missing.any():
        ids = np.where(missing, x.graph.terms(equation.params["fill_value"], x.kind).ids, ids)
    return x.moved(ids)


def _scatter(combine: Any, equation: Equation, x: Terms, index: Terms, updates: Terms) -> Terms:
    targets = movement.scatter_targets(equation, _constant_index(index)).ravel()
    ids = x.ids.flatten()
    flat = updates.ids.ravel()
    # Several updates may go to one position. Each round applies the first that is left for each.
    pending = np.flatnonzero(targets != movement.MISSING)
    while len(pending):
        places, first = np.unique(targets[pending], return_index=True)
        ids[places] = combine(x.moved(ids[places]), x.moved(flat[pending[first]])).ids
        pending = np.delete(pending, first)
    return x.moved(ids.reshape(x.ids.shape))


def _dynamic_slice(equation: Equation, x: Terms, *starts: Terms) -> Terms:
    """The start may be computed, so all possible slices are made, and it selects among them."""
    for axis, (start, size) in enumerate(zip(starts, equation.params["slice_sizes"])):
        offsets = range(x.ids.shape[axis] - size + 1)
        x = select(start, *(x.moved(x.ids.take(range(k, k + size), axis)) for k in offsets))
    return x


def _dynamic_update_slice(equation: Equation, x: Terms, update: Terms, *starts: Terms) -> Terms:
    ids = x.ids.copy()
    corner = np.array([_constant_index(start).item() for start in starts], object)
    corner = corner.clip(0, np.subtract(ids.shape, update.ids.shape)).astype(int)
    ids[tuple(map(slice, corner, corner + update.ids.shape))] = update.ids
    return x.moved(ids)


def _iota(equation: Equation) -> np.ndarray:
    (result,) = equation.outputs
    return np.indices(result.shape, result.dtype)[equation.params["dimension"]]


def _bitcast(equation: Equation, x: Terms) -> Terms:
    kind = kind_of(equation.outputs[0].dtype)
    if size_of(kind) != size_of(x.kind):
        raise UnsupportedError("it views numbers as ones of another size")
    return x.view(kind)


REDUCTIONS: dict[str, Callable[..., Terms]] = {
    "reduce_and": operator.and_,
    "reduce_max": maximum,
    "reduce_min": minimum,
    "reduce_or": operator.or_,
    "reduce_prod": operator.mul,
    "reduce_sum": operator.add,
}

RUNNING_TOTALS: dict[str, Callable[..., Terms]] = {
    "cummax": maximum,
    "cummin": minimum,
    "cumprod": operator.mul,
    "cumsum": operator.add,
}

SCATTERS: dict[str, Callable[..., Terms]] = {
    "scatter": lambda old, new: new,
    "scatter-add": operator.add,
    "scatter-max": maximum,
    "scatter-min": minimum,
    "scatter-mul": operator.mul,
}

RULES: dict[str, Callable[..., Any]] = {
    **{name: functools.partial(_reduce, how) for name, how in REDUCTIONS.items()},
    **{name: functools.partial(_accumulate, how) for name, how in RUNNING_TOTALS.items()},
    **{name: functools.partial(_scatter, how) for name, how in SCATTERS.items()},
    "argmax": functools.partial(_best_position, operator.gt),
    "argmin": functools.partial(_best_position, operator.lt),
    "bitcast_convert_type": _bitcast,
    "convert_element_type": lambda equation, x: x.astype(kind_of(equation.outputs[0].dtype)),
    "dot_general": _dot,
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_update_slice,
    "gather": _gather,
    "integer_pow": lambda equation, x: elementary.integer_power(x, equation.params["y"]),
    "iota": _iota,
}
"""Each takes the equation and its operands."""
