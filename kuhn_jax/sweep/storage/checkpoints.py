"""Checkpoints: the states of runs that are under way.

A file holds the ids of its runs, then a header, and then arrays with one row for each solve. A
solve serves several runs where the seed cannot matter.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kuhn_jax.sweep.storage.ids import contains
from kuhn_jax.sweep.storage.store import Store, checksum

FOLDER = "_checkpoints"
_NAME = re.compile(r"[0-9a-f]{8}-[0-9a-f]{16}\.npz")


class Checkpoint(NamedTuple):
    """A file, the ids of its runs, and how many solves serve those."""

    path: str
    ids: np.ndarray
    solves: int


def path(ids: np.ndarray, recorded: Sequence[object]) -> str:
    """The file for some runs. `recorded` is whatever they record beyond the default."""
    key = checksum(ids.tobytes() + "".join(map(str, recorded)).encode())
    return f"{FOLDER}/{key}-{ids[0]:016x}.npz"


def paths(store: Store) -> list[str]:
    """The folder's checkpoints. Files of other names are the user's."""
    return [f"{FOLDER}/{name}" for name in store.names(FOLDER) if _NAME.fullmatch(name)]


def under_way(store: Store, solved: np.ndarray) -> list[Checkpoint]:
    """The checkpoints that are still of use. The others, damaged or finished, are removed."""
    found = []
    for name in paths(store):
        arrays = store.read_arrays(name)
        if arrays is not None:
            ids, *_, by_solve = arrays
            if not contains(solved, ids).all():
                found.append(Checkpoint(name, ids, solves=len(by_solve)))
                continue
        store.remove(name)
    return found


def copy_some(store: Store, source: str, solves: np.ndarray, ids: np.ndarray, target: str) -> None:
    """Write a checkpoint for the runs `ids`, from some of the solves of another."""
    arrays = store.read_arrays(source)
    if arrays is not None:
        _, header, *by_solve = arrays
        store.write_arrays(target, ids, header, *(array[solves] for array in by_solve))
