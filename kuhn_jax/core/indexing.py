"""Moving rows between arrays by indices known on the host, without a scatter.

A scatter is slow on a CPU and adds in no fixed order on a GPU. Both classes here read from
*pieces*: a list of arrays whose rows are numbered as if the arrays were concatenated. They touch
the leading axis only, so a trailing axis of hands comes along.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

_UNROLLED_TERMS = 16
_FREE_PADDING = 256  # Adding this many zeros costs less than one more operation.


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
        is_row = index >= 0
        starts = np.cumsum([0, *sizes])
        piece = np.searchsorted(starts, index, side="right") - 1
        row_in_piece = index - starts[piece]

        # The index is renumbered for an array of the used pieces, followed by one row of zeros.
        self.pieces = [int(k) for k in np.unique(piece[is_row])]
        used_starts = np.cumsum([0, *(sizes[k] for k in self.pieces)])
        renumbered = used_starts[np.searchsorted(self.pieces, piece)] + row_in_piece
        row_of_zeros = used_starts[-1]
        self.index = np.where(is_row, renumbered, row_of_zeros)
        self.padded = not is_row.all()
        self.is_slice = bool((np.diff(self.index) == 1).all())

    def __call__(self, pieces: Sequence[Any]) -> Array:
        used = [pieces[k] for k in self.pieces]
        if self.padded:
            used.append(jnp.zeros((1, *used[0].shape[1:]), used[0].dtype))
        source = used[0] if len(used) == 1 else lax.concatenate(used, 0)
        if self.is_slice:
            return lax.slice_in_dim(source, int(self.index[0]), int(self.index[-1]) + 1)
        return take(source, self.index)


class _Bucket(NamedTuple):
    """Segments that are padded to the same number of terms, and what fetches those terms."""

    terms: int
    gather: Gather


class SegmentSum:
    """`out[segments[i]] += concatenate(pieces)[rows[i]]`, for `size` segments.

    Each segment gathers its terms, padded with zeros to a common count. Where the counts are so
    uneven that padding would dominate, segments with similar counts share a *bucket*, and each
    bucket is padded by itself.
    """

    def __init__(
        self, rows: np.ndarray, segments: np.ndarray, size: int, sizes: Sequence[int]
    ) -> None:
        order = np.argsort(segments, kind="stable")
        rows, segments = rows[order], segments[order]
        counts = np.bincount(segments, minlength=size)
        first_term = np.cumsum(counts) - counts
        place_in_segment = np.arange(len(rows)) - first_term[segments]

        most_terms = counts.max(initial=0)
        one_bucket = most_terms == 1 or size * most_terms <= 2 * len(rows) + _FREE_PADDING
        bucket_of = np.zeros(size)
        if not one_bucket:
            # Counts that round up to the same power of two go together. Empty segments get -1.
            bucket_of = np.ceil(np.log2(np.maximum(counts, 0.5)))

        self.buckets: list[_Bucket] = []
        lengths: list[int] = []
        place_of_sum = np.full(size, -1)
        for bucket in np.unique(bucket_of[segments]):
            members = np.flatnonzero(bucket_of == bucket)
            in_bucket = bucket_of[segments] == bucket
            terms = np.full((counts[members].max(), len(members)), -1)  # `[term, segment]`
            column = np.searchsorted(members, segments[in_bucket])
            terms[place_in_segment[in_bucket], column] = rows[in_bucket]
            self.buckets.append(_Bucket(len(terms), Gather(terms.ravel(), sizes)))
            place_of_sum[members] = sum(lengths) + np.arange(len(members))
            lengths.append(len(members))

        # The sums of several buckets have to be put back in the segments' order.
        self.reorder: Gather | None = None
        if self.buckets and not one_bucket:
            self.reorder = Gather(place_of_sum, lengths)

    def __call__(self, pieces: Sequence[Any]) -> Array | float:
        """The sums, `[segment, ...]`. Where no segment has a term, it is the plain number 0."""
        sums = []
        for bucket in self.buckets:
            rows = bucket.gather(pieces)
            by_term = rows.reshape(bucket.terms, len(rows) // bucket.terms, *rows.shape[1:])
            sums.append(total(by_term))
        if not sums:
            return 0.0
        if self.reorder is None:
            return sums[0]
        return self.reorder(sums)
