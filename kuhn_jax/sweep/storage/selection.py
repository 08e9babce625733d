"""Which runs a config asks for, in its order, and what it calls them."""

import dataclasses
import functools
import hashlib
import itertools

import numpy as np
import pyarrow as pa

from kuhn_jax.sweep.storage import tables
from kuhn_jax.sweep.storage.ids import distinct
from kuhn_jax.sweep.storage.store import Store


@dataclasses.dataclass(frozen=True, eq=False)
class Selection:
    """A config's runs, as blocks that lie end to end.

    A block takes a stretch of rows from each of the `axes`, and has a run for every combination.

    Attributes:
        ids: one for each row to show. Equal content under two names has its id twice.
        blocks: `[block, axis, 2]`, the first row and the length of each stretch.
        axes: the tables of games, solvers, iterations and seeds. If there are none, the runs keep
            their stored names.
    """

    ids: np.ndarray
    blocks: np.ndarray
    axes: list[pa.Table]

    @classmethod
    def of(cls, ids: np.ndarray, sides: list[list[pa.Table]] | None = None) -> "Selection":
        """Each side lists the stretches of one axis. Every combination of them is a block."""
        stretches = []
        for side in sides or []:
            lengths = [len(table) for table in side]
            stretches.append(list(zip(np.cumsum([0, *lengths]), lengths)))
        blocks = np.array(list(itertools.product(*stretches)))
        return cls(ids, blocks, [tables.concatenate(side) for side in sides or []])

    @classmethod
    def load(cls, store: Store, path: str) -> "Selection | None":
        """None if the file is missing or damaged."""
        arrays = store.read_arrays(path)
        if arrays is None:
            return None
        ids, blocks, *encoded_axes = arrays
        return cls(ids, blocks, [tables.decode(axis.tobytes()).read() for axis in encoded_axes])

    def save(self, store: Store, folder: str) -> str:
        """Write a file that is named after its contents, and return its path."""
        encoded_axes = [np.frombuffer(tables.encode(axis), np.uint8) for axis in self.axes]
        digest = hashlib.sha256(self.ids.astype("<u8").data)
        for axis in encoded_axes:
            digest.update(axis.data)
        path = f"{folder}/ids-{digest.hexdigest()[:16]}.npz"
        store.write_arrays(path, self.ids, self.blocks, *encoded_axes)
        return path

    @functools.cached_property
    def wanted(self) -> np.ndarray:
        """The ids, sorted and without repeats."""
        return distinct(self.ids)

    def blocks_of(self, rows: np.ndarray) -> np.ndarray:
        """The block that each of some rows lies in."""
        return np.searchsorted(self._block_starts, rows, side="right") - 1

    @property
    def _block_starts(self) -> np.ndarray:
        _, lengths = np.moveaxis(self.blocks, -1, 0)
        return np.cumsum([0, *lengths.prod(axis=1)])

    def rows(self, rows: np.ndarray) -> list[pa.Table]:
        """For each axis, its row for each of some runs."""
        blocks = self.blocks_of(rows)
        # Within a block the last axis changes fastest, like the last digit of a number.
        remaining = rows - self._block_starts[blocks]
        found: list[pa.Table] = []
        for axis in reversed(range(len(self.axes))):
            first, length = self.blocks[blocks, axis].T
            remaining, offset = np.divmod(remaining, length)
            found.insert(0, self.axes[axis].take(first + offset))
        return found
