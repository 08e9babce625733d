"""The variants of games and solvers in a grid, addressed by index and built only on demand."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
import pyarrow as pa

from kuhn_jax.core import registry
from kuhn_jax.core.game import Game
from kuhn_jax.core.shape import LOCK
from kuhn_jax.engine.hyperparameters import Hyperparameters
from kuhn_jax.formats.calls import Source
from kuhn_jax.sweep.plan import identity
from kuhn_jax.sweep.plan.axes import Axis, canonical
from kuhn_jax.sweep.plan.locks import Lock
from kuhn_jax.sweep.storage.tables import concatenate, nested


def build(source: Source, **arguments: Any) -> Any:
    """A game, or a solver's `Hyperparameters`."""
    if isinstance(lock := arguments.get("lock"), Lock):
        arguments["lock"] = lock.written
    built = source.build(**arguments)
    return built if source.kind == "game" else Hyperparameters.of(built)


@dataclasses.dataclass(frozen=True, eq=False)
class Family:
    """Variants that differ only along traced axes, so that one call builds any number of them.

    One that is not built in is a family of one. It is built when the sweep is planned, since its
    content is its identity; `error` says why, if that failed. An object has no parameters, so it
    is `described` by the numbers that it holds.
    """

    source: Source
    fixed: dict[str, Any]
    axes: list[Axis]
    example: Any = None
    error: str = ""
    described: dict[str, Any] = dataclasses.field(default_factory=dict)

    def __len__(self) -> int:
        return math.prod(map(len, self.axes))

    def traced(self, index: np.ndarray) -> dict[str, np.ndarray]:
        positions = np.unravel_index(index, [1, *map(len, self.axes)])[1:]
        return {
            name: values[at]
            for axis, at in zip(self.axes, positions)
            for name, values in axis.values.items()
        }

    def build(self, index: np.ndarray) -> Any:
        """The variants as one pytree with a leading axis, in float64 on the host."""
        built = (
            build(self.source, **self.fixed, **self.traced(index)) if self.axes else self.example
        )
        shapes = jax.tree.map(lambda x: (len(index), *np.shape(x)), self.example)
        return jax.tree.map(np.broadcast_to, built, shapes)

    @functools.cached_property
    def defaults(self) -> dict[str, Any]:
        return self.source.defaults(self.fixed)

    def differentiable(self) -> dict[str, np.ndarray]:
        """The fixed values of the parameters that a derivative can be taken in."""
        known = self.defaults | self.fixed
        return {
            name: np.asarray(known[name], float)
            for name, parameter in registry.parameters(self.source.factory).items()
            if parameter.continuous and _is_numbers(known.get(name))
        }

    def slopes(self) -> str:
        """A hash of how the numbers of a user's game change with its parameters; empty if none can.

        Two functions may build the same game at this point, and yet have other derivatives there.
        """
        if self.source.built_in or self.error:
            return ""

        def weighted_sum(point: dict[str, Any]) -> Any:
            # With random weights, a change in the derivative of any one number shows in the sum.
            random = np.random.default_rng(0)
            numbers = jax.tree.leaves(build(self.source, **(self.fixed | point)))
            return sum((random.uniform(1, 2, np.shape(x)) * x).sum() for x in numbers)

        try:
            if not (point := self.differentiable()):
                return ""
            return identity.of_arrays(jax.tree.leaves(jax.grad(weighted_sum)(point)))
        except Exception:  # The analysis meets the same error, and reports it.
            return "none"

    @functools.cached_property
    def _name(self) -> str:
        """What stands for the factory in a run id. `Group.code` adds a user's solver's code."""
        if self.source.built_in or self.error:
            return identity.CORRECTED.get(self.source.name, self.source.name)
        if self.source.kind == "solver":
            return identity.of_arrays(self.example.arrays)
        # The content alone decides the results, but stored ids also hold the text of the file.
        parameters = registry.parameters(self.source.factory).values()
        code = self.source.code if any(p.continuous for p in parameters) else ""
        return identity.of_content(self.example, code)

    @functools.cached_property
    def _identifying(self) -> dict[str, Any]:
        """The fixed parameters. A function or a lock counts by what it does, not by its name."""
        fixed = {name: "function" if callable(x) else x for name, x in self.fixed.items()}
        if isinstance(fixed.get("lock"), Lock) and not self.error:
            held = {name: x for name, x in self.example.numbers.items() if name.startswith(LOCK)}
            fixed["lock"] = identity.of_content(Game(self.example.shape, held), "")
        if isinstance(self.example, Game) and identity.corrected_rule(self.example):
            fixed["revision"] = identity.corrected_rule(self.example)
        return fixed

    def hashes(self, index: np.ndarray) -> np.ndarray:
        traced = self.traced(index)
        hashes = identity.of_variants(self._name, self._identifying, traced, self.defaults)
        return np.broadcast_to(hashes, index.shape)

    def columns(self, index: np.ndarray) -> pa.Table:
        """The name and every parameter, defaults included."""
        kind, parameters = self.source.kind, registry.parameters(self.source.factory)
        first = np.zeros(len(index), np.int32)
        columns = {kind: pa.array([self.source.name]).take(first)}
        lock = self.fixed.get("lock")
        described = self.described | (lock.columns if isinstance(lock, Lock) else {})
        for name, value in {**self.defaults, **self.fixed, **described}.items():
            continuous = parameters[name].continuous if name in parameters else name in described
            columns[f"{kind}.{name}"] = _constant(value, continuous).take(first)
        for name, values in self.traced(index).items():
            columns[f"{kind}.{name}"] = nested(values)
        return pa.table(columns)


def _is_numbers(value: Any) -> bool:
    """False for a parameter that is left out, and for text, such as a bet size of "33%"."""
    if isinstance(value, list | tuple):
        return all(map(_is_numbers, value))
    return not (value is None or isinstance(value, str | dict) or callable(value))


def _constant(value: Any, continuous: bool) -> pa.Array:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    try:
        array = pa.array(
            [canonical(value, exact=True) if continuous else value],
            pa.float64() if continuous and value is None else None,
        )
    except (pa.ArrowException, OverflowError):
        return pa.array([str(value)])
    return pa.array([str(value)]) if pa.types.is_struct(array.type) else array


class Stack:
    """Families that share one compiled program, numbered end to end without repeats."""

    def __init__(self, families: list[Family]) -> None:
        self.families, self.example, self.error = families, families[0].example, families[0].error
        self._starts = np.cumsum([0, *map(len, families)])
        self._kept: np.ndarray | None = None
        if len(families) > 1:
            hashes = np.concatenate([family.hashes(np.arange(len(family))) for family in families])
            self._kept = np.sort(np.unique(hashes, return_index=True)[1])

    @property
    def is_built_in(self) -> bool:
        return all(family.source.built_in for family in self.families)

    def __len__(self) -> int:
        return int(self._starts[-1]) if self._kept is None else len(self._kept)

    def split(self, index: np.ndarray) -> Iterator[tuple[Family, np.ndarray]]:
        """Sorted indices, family by family."""
        index = index if self._kept is None else self._kept[index]
        edges = np.searchsorted(index, self._starts)
        for k in np.flatnonzero(np.diff(edges)):
            yield self.families[k], index[edges[k] : edges[k + 1]] - self._starts[k]

    def _collect(
        self, index: np.ndarray, method: Callable[[Family, np.ndarray], Any]
    ) -> tuple[list[Any], np.ndarray]:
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
        every = [(family, np.arange(len(family))) for family in self.families]
        hashes = np.concatenate([family.hashes(index) for family, index in every])
        table = concatenate([family.columns(index) for family, index in every])
        names = np.concatenate(
            [
                identity.of_value(f.source.name, *f.described.items()).repeat(len(f))
                for f, _ in every
            ]
        )
        first = np.sort(np.unique(hashes + names, return_index=True)[1])
        return table.append_column("hash", pa.array(hashes)).take(first)


def stacks(families: list[Family]) -> list[Stack]:
    by_program: dict[Any, list[Family]] = {}
    for family in families:
        leaves, structure = jax.tree.flatten(family.example)
        # The ids of a user's solver hold its trace, and those of a built-in one must not.
        is_traced = family.source.kind == "solver" and not family.source.built_in
        program = (family.error, is_traced, structure, tuple(map(np.shape, leaves)))
        by_program.setdefault(program, []).append(family)
    return list(map(Stack, by_program.values()))
