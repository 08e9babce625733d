"""Moving rows between arrays by indices known on the host, without a scatter.

A scatter is slow on a CPU and adds in no fixed order on a GPU. Both classes here read from
*pieces*: a list of arrays whose rows are numbered as if the arrays were concatenated. They touch
the leading axis only, so a trailing axis of hands comes along.
"""

import functools
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

_UNROLLED_TERMS = 16


def take(array: Any, index: Any) -> Any:
    """`array[index]` for indices that are known to be in bounds; on the host if both are there."""
    if isinstance(array, np.ndarray) and isinstance(index, np.ndarray):
        return array[index]
    if index.size == 0:
        return jnp.zeros(index.shape + array.shape[1:], array.dtype)
    dimensions = lax.GatherDimensionNumbers(
        offset_dims=tuple(range(index.ndim, index.ndim + array.ndim - 1)),
        collapsed_slice_dims=(0,),
        start_index_map=(0,),
    )
    index = index.astype(np.int32)[..., None]
    return lax.gather(array, index, dimensions, (1, *array.shape[1:]), mode="promise_in_bounds")


def total(array: Array) -> Array:
    """The sum over the leading axis. Short ones are whole-array additions, which XLA fuses."""
    if not 0 < len(array) <= _UNROLLED_TERMS:
        return array.sum(0)
    return functools.reduce(lax.add, _rows(array))


def largest(array: Array) -> Array:
    """The maximum over the leading axis, unrolled like `total`."""
    if len(array) > _UNROLLED_TERMS:
        return array.max(0)
    return functools.reduce(lax.max, _rows(array))


def _rows(array: Array) -> list[Array]:
    return [lax.index_in_dim(array, i, keepdims=False) for i in range(len(array))]


class Gather:
    """`concatenate(pieces)[index]`, joining only the pieces that the index touches.

    An index of -1 gives a row of zeros.
    """

    def __init__(self, index: np.ndarray, sizes: Sequence[int]) -> None:
        starts = np.cumsum([0, *sizes])
        piece = np.searchsorted(starts, index, side="right") - 1
        self.pieces = [int(k) for k in np.unique(piece[index >= 0])]
        used_starts = np.cumsum([0, *(sizes[k] for k in self.pieces)])
        joined = index - starts[piece] + used_starts[np.searchsorted(self.pieces, piece)]
        self.padded = bool((index < 0).any())
        self.index = np.where(index >= 0, joined, used_starts[-1])
        self.is_slice = bool((np.diff(self.index) == 1).all())

    def __call__(self, pieces: Sequence[Any]) -> Array:
        used = [pieces[k] for k in self.pieces]
        if self.padded:
            used.append(jnp.zeros((1, *used[0].shape[1:]), used[0].dtype))
        source = used[0] if len(used) == 1 else lax.concatenate(used, 0)
        if self.is_slice:
            return lax.slice_in_dim(source, int(self.index[0]), int(self.index[-1]) + 1)
        return take(source, self.index)


class SegmentSum:
    """`out[segments[i]] += concatenate(pieces)[rows[i]]`, for `size` segments.

    Each segment gathers its terms, padded with zeros to a common count. Where the counts are so
    uneven that padding would dominate, segments are bucketed by powers of two.
    """

    def __init__(
        self, rows: np.ndarray, segments: np.ndarray, size: int, sizes: Sequence[int]
    ) -> None:
        order = np.argsort(segments, kind="stable")
        rows, segments = rows[order], segments[order]
        counts = np.bincount(segments, minlength=size)
        position = np.arange(len(rows)) - (np.cumsum(counts) - counts)[segments]
        even = size * counts.max(initial=0) <= 2 * len(rows) + 256 or counts.max() == 1
        bucket = np.zeros(size) if even else np.ceil(np.log2(np.maximum(counts, 0.5)))

        self.buckets: list[tuple[int, Gather]] = []
        lengths: list[int] = []
        place = np.full(size, -1)
        for power in np.unique(bucket[segments]):
            members, mine = np.flatnonzero(bucket == power), bucket[segments] == power
            table = np.full((counts[members].max(), len(members)), -1)
            table[position[mine], np.searchsorted(members, segments[mine])] = rows[mine]
            self.buckets.append((len(table), Gather(table.ravel(), sizes)))
            place[members] = sum(lengths) + np.arange(len(members))
            lengths.append(len(members))
        self.reorder = None if even or not lengths else Gather(place, lengths)

    def __call__(self, pieces: Sequence[Any]) -> Array | float:
        sums = []
        for terms, gather in self.buckets:
            rows = gather(pieces)
            sums.append(total(rows.reshape(terms, len(rows) // terms, *rows.shape[1:])))
        if not sums:
            return 0.0
        return self.reorder(sums) if self.reorder else sums[0]
