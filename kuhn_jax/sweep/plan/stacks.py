"""Families of variants that share one compiled program."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
import pyarrow as pa

from kuhn_jax.sweep.plan import identity
from kuhn_jax.sweep.plan.variants import Family
from kuhn_jax.sweep.storage.tables import concatenate


class Stack:
    """Its variants are those of its families, numbered end to end and without repeats."""

    def __init__(self, families: list[Family]) -> None:
        self.families = families
        self.example = families[0].example
        self.error = families[0].error
        self._starts = np.cumsum([0, *map(len, families)])
        self._kept: np.ndarray | None = None
        if len(families) > 1:
            hashes = np.concatenate([family.hashes(np.arange(len(family))) for family in families])
            self._kept = _first_of_each(hashes)

    @property
    def is_built_in(self) -> bool:
        return all(family.source.built_in for family in self.families)

    def __len__(self) -> int:
        return int(self._starts[-1]) if self._kept is None else len(self._kept)

    def split(self, index: np.ndarray) -> Iterator[tuple[Family, np.ndarray]]:
        """Each family that some sorted indices fall in, with their places in that family."""
        index = index if self._kept is None else self._kept[index]
        edges = np.searchsorted(index, self._starts)
        for k in np.flatnonzero(np.diff(edges)):
            yield self.families[k], index[edges[k] : edges[k + 1]] - self._starts[k]

    def _collect(
        self, index: np.ndarray, method: Callable[[Family, np.ndarray], Any]
    ) -> tuple[list[Any], np.ndarray]:
        """The method's results for each family, and each index's place among them, end to end."""
        distinct, inverse = np.unique(index, return_inverse=True)
        return [method(family, local) for family, local in self.split(distinct)], inverse

    def hashes(self, index: np.ndarray) -> np.ndarray:
        parts, inverse = self._collect(index, Family.hashes)
        return np.concatenate(parts)[inverse]

    def build(self, index: np.ndarray) -> Any:
        parts, inverse = self._collect(index, Family.build)
        return jax.tree.map(lambda *leaves: np.concatenate(leaves)[inverse], *parts)

    def columns(self, index: np.ndarray) -> pa.Table:
        parts, inverse = self._collect(index, Family.columns)
        return concatenate(parts).take(inverse)

    @functools.cached_property
    def listing(self) -> pa.Table:
        """Every variant's columns and `hash`. Equal content is listed under each name."""
        tables, hashes, names = [], [], []
        for family in self.families:
            every = np.arange(len(family))
            tables.append(family.columns(every))
            hashes.append(family.hashes(every))
            name = identity.of_value(family.source.name, *family.described.items())
            names.append(name.repeat(len(family)))
        table = concatenate(tables).append_column("hash", pa.array(np.concatenate(hashes)))
        return table.take(_first_of_each(np.concatenate(hashes) + np.concatenate(names)))


def _first_of_each(values: np.ndarray) -> np.ndarray:
    """Where each distinct value first occurs, in order."""
    _, firsts = np.unique(values, return_index=True)
    return np.sort(firsts)


def stacks(families: list[Family]) -> list[Stack]:
    by_program: dict[Any, list[Family]] = {}
    for family in families:
        leaves, structure = jax.tree.flatten(family.example)
        # The ids of a user's solver hold its trace, and those of a built-in one must not.
        is_traced = family.source.kind == "solver" and not family.source.built_in
        program = (family.error, is_traced, structure, tuple(map(np.shape, leaves)))
        by_program.setdefault(program, []).append(family)
    return list(map(Stack, by_program.values()))
