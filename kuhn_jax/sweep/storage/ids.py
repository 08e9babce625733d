"""Run ids as stored text, and lookups among many of them."""

import numpy as np
import pyarrow as pa


def to_text(ids: np.ndarray) -> pa.Array:
    """Ids as 16 hexadecimal digits."""
    offsets = np.arange(len(ids) + 1, dtype=np.int32) * 16
    digits = ids.astype(">u8").tobytes().hex().encode()
    return pa.StringArray.from_buffers(len(ids), pa.py_buffer(offsets), pa.py_buffer(digits))


def from_text(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    if not len(column):
        return np.zeros(0, np.uint64)
    digits = pa.chunked_array(column.cast(pa.binary(16))).combine_chunks().buffers()[1]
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
    return ids[np.r_[True, ids[1:] != ids[:-1]][: len(ids)]]


def joined(arrays: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.zeros(0, np.uint64), *arrays])


class Index:
    def __init__(self, ids: np.ndarray) -> None:
        self.ids, self._order = (
            ids,
            np.argsort(ids, kind="stable" if len(distinct(ids)) < len(ids) else None),
        )
        self._sorted = ids[self._order]

    def find(self, ids: np.ndarray) -> np.ndarray:
        """The last place of each; -1 for none."""
        if not len(self.ids):
            return np.full(len(ids), -1)
        order, at = np.argsort(ids), np.empty(len(ids), int)  # lookups in order are much quicker
        at[order] = np.searchsorted(self._sorted, ids[order], side="right") - 1
        return np.where(self._sorted[at] == ids, self._order[at], -1)
