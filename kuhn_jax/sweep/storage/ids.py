"""Run ids as stored text, and lookups among many of them. An id is a 64-bit number."""

import numpy as np
import pyarrow as pa


def to_text(ids: np.ndarray) -> pa.Array:
    """Ids as 16 hexadecimal digits."""
    offsets = np.arange(len(ids) + 1, dtype=np.int32) * 16
    digits = ids.astype(">u8").tobytes().hex().encode()
    return pa.StringArray.from_buffers(len(ids), pa.py_buffer(offsets), pa.py_buffer(digits))


def from_text(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """The ids that a column spells, as numbers."""
    if not len(column):
        return np.zeros(0, np.uint64)
    # Arrow keeps values of a fixed size end to end, in the buffer after the one that marks nulls.
    _, digits = pa.chunked_array(column.cast(pa.binary(16))).combine_chunks().buffers()
    numbers = bytes.fromhex(digits.to_pybytes()[: 16 * len(column)].decode())
    return np.frombuffer(numbers, ">u8").astype(np.uint64)


def contains(sorted_ids: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Which of `ids` are among `sorted_ids`."""
    if not len(sorted_ids):
        return np.zeros(len(ids), bool)
    return sorted_ids[np.minimum(np.searchsorted(sorted_ids, ids), len(sorted_ids) - 1)] == ids


def distinct(ids: np.ndarray) -> np.ndarray:
    """Sorted and without repeats. `np.unique` hashes, which takes many times as long."""
    ids = np.sort(ids)
    is_first = np.ones(len(ids), bool)
    is_first[1:] = ids[1:] != ids[:-1]
    return ids[is_first]


def joined(arrays: list[np.ndarray]) -> np.ndarray:
    """Any number of arrays of ids, end to end."""
    return np.concatenate([np.zeros(0, np.uint64), *arrays])


class Index:
    """Finds the positions of ids in a long list."""

    def __init__(self, ids: np.ndarray) -> None:
        self.ids = ids
        # A stable sort is slower, and matters only where an id repeats.
        has_repeats = len(distinct(ids)) < len(ids)
        self._order = np.argsort(ids, kind="stable" if has_repeats else None)
        self._sorted = ids[self._order]

    def find(self, ids: np.ndarray) -> np.ndarray:
        """The last position of each id, or -1 where the list lacks it."""
        if not len(self.ids):
            return np.full(len(ids), -1)
        order = np.argsort(ids)  # Lookups in order are much quicker.
        nearest = np.empty(len(ids), int)
        nearest[order] = np.searchsorted(self._sorted, ids[order], side="right") - 1
        return np.where(self._sorted[nearest] == ids, self._order[nearest], -1)
