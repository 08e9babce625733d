"""Primitives that only move data. They are applied to arrays of node ids, and so cost nothing."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import lax

from kuhn_jax.compiler.tracing import Equation

MISSING = -1
"""What an out-of-bounds gather gives."""


def _broadcast(x: np.ndarray, *, shape: tuple, broadcast_dimensions: tuple, **_: Any) -> Any:
    sizes = dict(zip(broadcast_dimensions, x.shape))
    x = x.transpose(np.argsort(broadcast_dimensions).tolist())
    return np.broadcast_to(x.reshape([sizes.get(axis, 1) for axis in range(len(shape))]), shape)


def _reshape(x: np.ndarray, *, new_sizes: tuple, dimensions: Any, **_: Any) -> Any:
    return (x if dimensions is None else x.transpose(dimensions)).reshape(new_sizes)


def _slice(x: np.ndarray, *, start_indices: tuple, limit_indices: tuple, strides: Any) -> Any:
    return x[tuple(map(slice, start_indices, limit_indices, strides or [1] * x.ndim))]


def _pad(x: np.ndarray, value: np.ndarray, *, padding_config: tuple) -> Any:
    """`lax.pad`, which can also pad between the numbers, and cuts where a padding is negative."""
    for axis, (low, high, between) in enumerate(padding_config):
        places = low + np.arange(x.shape[axis]) * (between + 1)
        size = (places[-1] + 1 if len(places) else low) + high
        padded = np.full((size, *np.delete(x.shape, axis)), value)
        inside = (places >= 0) & (places < size)
        padded[places[inside]] = np.moveaxis(x, axis, 0)[inside]
        x = np.moveaxis(padded, 0, axis)
    return x


MOVES: dict[str, Callable[..., Any]] = {
    "broadcast_in_dim": _broadcast,
    "concatenate": lambda *xs, dimension: np.concatenate(xs, dimension),
    "join_table": lambda *blocks, order: order.join(*blocks),
    "pad": _pad,
    "reshape": _reshape,
    "rev": lambda x, dimensions: np.flip(x, dimensions),
    "slice": _slice,
    "split": lambda x, sizes, axis: np.split(x, np.cumsum(sizes)[:-1], axis),
    "split_table": lambda table, order: order.split(table),
    "squeeze": lambda x, dimensions: x.squeeze(dimensions),
    "stack": lambda *xs, axis: np.stack(xs, axis),
    "tile": lambda x, reps: np.tile(x, reps),
    "transpose": lambda x, permutation: x.transpose(permutation),
    "unstack": lambda x, axis: list(np.moveaxis(x, axis, 0)),
}


def gather(equation: Equation, ids: np.ndarray, index: np.ndarray) -> np.ndarray:
    """What a gather makes of the ids. Its rules are many, so XLA itself applies them."""
    with jax.ensure_compile_time_eval():
        return np.asarray(equation.bind(ids.astype(np.int32), index, fill_value=MISSING)[0])


def scatter_targets(equation: Equation, index: np.ndarray) -> np.ndarray:
    """For each update, the flat position that it goes to: the gather that undoes the scatter."""
    operand, _, updates = equation.inputs
    axes = equation.params["dimension_numbers"]
    window = iter(updates.shape[axis] for axis in axes.update_window_dims)
    single = {*axes.inserted_window_dims, *axes.operand_batching_dims}
    sizes = [1 if axis in single else next(window) for axis in range(len(operand.shape))]
    positions = np.arange(np.prod(operand.shape), dtype=np.int32).reshape(operand.shape)
    # These are the dimension numbers of `operand.at[index]`.
    whole_rows = lax.ScatterDimensionNumbers(
        update_window_dims=tuple(range(index.ndim - 1, len(updates.shape))),
        inserted_window_dims=(0,),
        scatter_dims_to_operand_dims=(0,),
    )
    is_by_rows = axes == whole_rows and tuple(sizes[1:]) == operand.shape[1:]
    if is_by_rows and ((index >= 0) & (index < len(positions))).all():
        return positions[index[..., 0]]  # Gradients are full of these, and XLA would compile each.
    with jax.ensure_compile_time_eval():
        # A scatter drops what is out of bounds, even under a promise that nothing is.
        mode = "clip" if equation.params["mode"] == lax.GatherScatterMode.CLIP else "fill"
        numbers = lax.GatherDimensionNumbers(*axes)
        return np.asarray(
            lax.gather(positions, index, numbers, sizes, mode=mode, fill_value=MISSING)
        )
