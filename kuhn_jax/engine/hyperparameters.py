"""A solver, taken apart into the numbers that are traced and everything else."""

import dataclasses
import functools
import itertools
from collections.abc import Hashable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from kuhn_jax.core import checks, registry
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.operators import STATIC
from kuhn_jax.solvers.protocol import Solver


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Hyperparameters:
    """A pytree whose leaves are all arrays, whatever the solver holds."""

    arrays: tuple[Any, ...]
    own_axes: tuple[int, ...] = dataclasses.field(metadata=STATIC)
    others: tuple[Any, ...] = dataclasses.field(metadata=STATIC)  # by leaf; None for an array
    structure: Any = dataclasses.field(metadata=STATIC)
    # To JAX, the structures of two dataclasses with like fields are equal. Their code is not.
    classes: tuple[Any, ...] = dataclasses.field(metadata=STATIC)

    @classmethod
    def of(cls, solver: Any) -> "Hyperparameters":
        _check(solver)
        solver, axes = _with_axes(solver)
        leaves, structure = jax.tree.flatten(solver)
        traced = [isinstance(x, int | float) or hasattr(x, "__array__") for x in leaves]
        traced = [is_array and not isinstance(x, str) for x, is_array in zip(leaves, traced)]
        others = tuple(None if is_array else x for x, is_array in zip(leaves, traced))
        for other in others:
            if not isinstance(other, Hashable):
                raise InputError(
                    f"{type(solver).__name__} holds {other!r}, which is no number, array or "
                    "hashable value"
                )
        arrays, own = (tuple(itertools.compress(x, traced)) for x in (leaves, axes))
        return cls(arrays, own, others, structure, tuple(_classes(structure)))

    @property
    def axes(self) -> "Hyperparameters":
        return dataclasses.replace(self, arrays=self.own_axes)

    @property
    def solver(self) -> Solver:
        arrays = iter(self.arrays)
        return self.structure.unflatten(next(arrays) if x is None else x for x in self.others)


def _check(solver: Any) -> None:
    methods = (getattr(solver, name, None) for name in ("init", "step", "policy"))
    if isinstance(solver, type) or not all(map(callable, methods)):
        raise InputError(f"solver must be a solver, such as kj.solvers.cfr_plus(), not {solver!r}")
    if _is_leaf(solver):
        raise InputError(
            f"{type(solver).__name__} must be a pytree: make it a NamedTuple, or a dataclass "
            "under @jax.tree_util.register_dataclass"
        )


def _classes(structure: Any) -> Iterator[Any]:
    yield from (structure.node_data() or ())[:1]
    for child in structure.children():
        yield from _classes(child)


def _is_leaf(node: Any) -> bool:
    return jax.tree_util.all_leaves([node])


def _with_axes(node: Any) -> tuple[Any, list[int]]:
    """The node with its vectors as arrays, and each leaf's own axes."""
    if _is_leaf(node):
        return node, [0]
    fields, outer = jax.tree.flatten_with_path(node, is_leaf=lambda child: child is not node)
    children, axes = [], []
    for path, child in fields:
        name = getattr(path[0], "name", "")
        own = _declared(type(node)).get(name)  # type: ignore[arg-type]
        child, found = _with_axes(child) if not own else _vector(name, child, own)
        children.append(child)
        axes += found
    return jax.tree.unflatten(outer, children), axes


def _vector(name: str, value: Any, own: int) -> tuple[Any, list[int]]:
    """A container of arrays, such as a network's weights, is taken whole: it is never a batch."""
    leaves = jax.tree.leaves(value)
    if type(value) in (list, tuple) and not any(map(np.ndim, leaves)):
        value = (jnp if checks.is_traced(value) else np).asarray(value)
    if not _is_leaf(value):
        return value, list(map(np.ndim, leaves))
    if np.ndim(value) < own:
        kind = "a vector" if own == 1 else f"an array with {own} axes"
        raise InputError(f"{name} is annotated as {kind}, but has shape {np.shape(value)}")
    return value, [own]


@functools.lru_cache(maxsize=256)
def _declared(kind: type) -> dict[str, int | None]:
    return {name: registry.declared_axes(x) for name, x in registry.type_hints(kind).items()}
