"""The variants of one game or solver, addressed by index and built only on demand.

A variant is one choice of the parameters, such as `kuhn(cards=5, bet=2)`.
"""

import dataclasses
import functools
import math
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
from kuhn_jax.sweep.storage.tables import nested


def build(source: Source, **arguments: Any) -> Any:
    """A game, or a solver's `Hyperparameters`."""
    if isinstance(arguments.get("lock"), Lock):
        arguments["lock"] = arguments["lock"].written
    built = source.build(**arguments)
    return built if source.kind == "game" else Hyperparameters.of(built)


@dataclasses.dataclass(frozen=True, eq=False)
class Family:
    """Variants that differ only in numbers, such as the bet, so one call builds any number of them.

    A game or a solver of the user's own makes a family of one. It is built as soon as the sweep is
    planned, because its run ids are a hash of its content.

    Attributes:
        source: the function that builds the variants.
        fixed: the parameters that all of them share.
        axes: the parameters that differ. They are called *traced*, since JAX takes them as arrays.
        example: one variant, already built.
        error: why the example could not be built; empty if it could.
        described: for a game or a solver that was given as an object, the numbers that it holds.
            They take the place of parameters in the tables.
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
        """The traced parameters of these variants, each as an array with the variants first."""
        if not self.axes:
            return {}
        positions = np.unravel_index(index, [len(axis) for axis in self.axes])
        return {
            name: values[at]
            for axis, at in zip(self.axes, positions)
            for name, values in axis.values.items()
        }

    def build(self, index: np.ndarray) -> Any:
        """The variants as one pytree with a leading axis, in float64 on the host."""
        built = self.example
        if self.axes:
            built = build(self.source, **self.fixed, **self.traced(index))
        shapes = jax.tree.map(lambda x: (len(index), *np.shape(x)), self.example)
        return jax.tree.map(np.broadcast_to, built, shapes)

    def build_one(self, index: int | np.integer) -> Any:
        """One variant, with no leading axis."""
        return jax.tree.map(lambda x: x[0], self.build(np.array([index])))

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
            point = self.differentiable()
            if not point:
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
        kind = self.source.kind
        parameters = registry.parameters(self.source.factory)
        repeated = np.zeros(len(index), np.int32)  # Taking these repeats a column's one value.
        columns = {kind: pa.array([self.source.name]).take(repeated)}
        lock = self.fixed.get("lock")
        described = self.described | (lock.columns if isinstance(lock, Lock) else {})
        for name, value in {**self.defaults, **self.fixed, **described}.items():
            continuous = parameters[name].continuous if name in parameters else name in described
            columns[f"{kind}.{name}"] = _constant(value, continuous).take(repeated)
        for name, values in self.traced(index).items():
            columns[f"{kind}.{name}"] = nested(values)
        return pa.table(columns)


def find_variant(families: list[Family], wanted_hash: int) -> Any:
    """The game or the solver that has this hash, or None."""
    for family in families:
        if not family.error:
            matches = np.flatnonzero(
                family.hashes(np.arange(len(family))) == np.uint64(wanted_hash)
            )
            if len(matches):
                return family.build_one(matches[0])
    return None


def _is_numbers(value: Any) -> bool:
    """False for a parameter that is left out, and for text, such as a bet size of "33%"."""
    if isinstance(value, list | tuple):
        return all(map(_is_numbers, value))
    return not (value is None or isinstance(value, str | dict) or callable(value))


def _constant(value: Any, continuous: bool) -> pa.Array:
    """A column of one value. What Arrow has no plain type for, such as a mapping, becomes text."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if continuous and value is None:
        return pa.array([None], pa.float64())
    if isinstance(value, dict):
        return pa.array([str(value)])
    try:
        return pa.array([canonical(value, exact=True) if continuous else value])
    except (pa.ArrowException, OverflowError):
        return pa.array([str(value)])
