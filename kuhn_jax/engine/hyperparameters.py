"""A solver, taken apart into the numbers that are traced and everything else."""

import contextlib
import dataclasses
import functools
import itertools
import typing
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from kuhn_jax.core import checks, registry
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.operators import STATIC
from kuhn_jax.core.pickling import Pickled
from kuhn_jax.core.policy import Policy
from kuhn_jax.solvers.protocol import Solver

_SOLVER_METHODS = ("init", "step", "policy")
_RULE_METHODS = ("init", "update", "weights")


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Hyperparameters(Pickled):
    """A solver as a pytree whose leaves are all arrays, whatever else it holds.

    Attributes:
        arrays: the solver's leaves that are numbers or arrays.
        own_axes: for each of those, how many of its last axes are not the batch's.
        others: for each of the solver's leaves, that leaf; or None if it is among the `arrays`.
        structure: the solver's own structure.
        classes: those of its nodes. JAX takes two dataclasses with like fields for equal, but their
            code is not.
    """

    arrays: tuple[Any, ...]
    own_axes: tuple[int, ...] = dataclasses.field(metadata=STATIC)
    others: tuple[Any, ...] = dataclasses.field(metadata=STATIC)
    structure: Any = dataclasses.field(metadata=STATIC)
    classes: tuple[Any, ...] = dataclasses.field(metadata=STATIC)

    @classmethod
    def of(cls, solver: Any) -> "Hyperparameters":
        _check(solver)
        solver, axes = _with_axes(solver)
        leaves, structure = jax.tree.flatten(solver)
        is_traced = list(map(_is_numeric, leaves))
        others = tuple(None if traced else leaf for leaf, traced in zip(leaves, is_traced))
        for other in others:
            if not isinstance(other, Hashable):
                raise InputError(
                    f"{type(solver).__name__} holds {other!r}, which is no number, array or "
                    "hashable value"
                )
        arrays = tuple(itertools.compress(leaves, is_traced))
        own_axes = tuple(itertools.compress(axes, is_traced))
        return cls(arrays, own_axes, others, structure, _classes(structure))

    @property
    def axes(self) -> "Hyperparameters":
        """The same pytree, with each array's number of own axes in its place."""
        return dataclasses.replace(self, arrays=self.own_axes)

    @property
    def solver(self) -> Solver:
        arrays = iter(self.arrays)
        return self.structure.unflatten(next(arrays) if x is None else x for x in self.others)

    @property
    def name(self) -> str:
        """What messages call the solver."""
        return getattr(self.solver, "name", type(self.solver).__name__)

    @property
    def is_built_in(self) -> bool:
        """Whether the solver runs none of the user's code, so that its program cannot change."""
        if not all(kind is type(None) or _is_ours(kind) for kind in self.classes):
            return False
        static_fields = [fields for _, fields in _nodes(self.structure) if type(fields) is tuple]
        held = itertools.chain(self.others, *static_fields)
        return all(_is_library_function(value) for value in held if callable(value))

    def wrapped(self, wrapper: Callable[[Solver], Solver]) -> "Hyperparameters":
        """Those of a solver that holds this one and nothing else."""
        structure = jax.tree.structure(wrapper(self.solver))
        return dataclasses.replace(self, structure=structure, classes=_classes(structure))

    @contextlib.contextmanager
    def explaining_batches(self) -> Iterator[None]:
        """Add advice to an error that may come from an array that was not meant as a batch."""
        try:
            yield
        except (TypeError, ValueError, IndexError) as error:
            doubtful = list(_doubtful_batches(self.solver))
            if not doubtful or isinstance(error, checks.ArgumentError):
                raise
            raise InputError(
                f"{error}\nThese arrays were read as batches, so each run saw one number of each: "
                f"{', '.join(doubtful)}. To give every run the whole array, annotate its field as "
                "kj.Vector or kj.Matrix, or hold it in a dict or a list, like a network's weights."
            ) from error


def _check(solver: Any) -> None:
    if _has_methods(solver, _RULE_METHODS) and not _has_methods(solver, _SOLVER_METHODS):
        raise InputError(
            f"solver must be a solver, but {solver!r} is a rule; "
            "kj.solvers.regret_minimizer(rule) makes a solver of it"
        )
    if isinstance(solver, type) or not _has_methods(solver, _SOLVER_METHODS):
        raise InputError(f"solver must be a solver, such as kj.solvers.cfr_plus(), not {solver!r}")
    if _is_leaf(solver):
        raise InputError(
            f"{type(solver).__name__} must be a pytree: make it a NamedTuple, or a dataclass "
            "under @jax.tree_util.register_dataclass"
        )


def _has_methods(node: Any, names: tuple[str, ...]) -> bool:
    return all(callable(getattr(node, name, None)) for name in names)


def _is_solver_or_rule(node: Any) -> bool:
    return _has_methods(node, _SOLVER_METHODS) or _has_methods(node, _RULE_METHODS)


def _is_leaf(node: Any) -> bool:
    return jax.tree_util.all_leaves([node])


def _is_numeric(leaf: Any) -> bool:
    is_array = hasattr(leaf, "__array__") and not isinstance(leaf, str)
    return is_array or isinstance(leaf, int | float)


# Whose code it is


def _nodes(structure: Any) -> Iterator[tuple[Any, Any]]:
    """The class and the static data of every node that is not a leaf."""
    if structure.node_data() is not None:
        yield structure.node_data()
    for child in structure.children():
        yield from _nodes(child)


def _classes(structure: Any) -> tuple[Any, ...]:
    return tuple(kind for kind, _ in _nodes(structure))


def _is_ours(named: Any) -> bool:
    return str(getattr(named, "__module__", "")).startswith("kuhn_jax.")


def _is_library_function(function: Any) -> bool:
    """A function at the top of our modules or optax's. An inner one may hold a user's values."""
    name = getattr(function, "__qualname__", None)
    if name is None or "<locals>" in name:
        return False
    return _is_ours(function) or str(function.__module__).startswith("optax.")


# Which axes are a batch


class _Field(NamedTuple):
    name: str
    value: Any
    annotation: Any


def _fields(node: Any) -> tuple[list[_Field], Any]:
    """A node's children, and the structure that puts them together again."""
    children, structure = jax.tree.flatten_with_path(node, is_leaf=lambda child: child is not node)
    annotations = _annotations(type(node))  # type: ignore[arg-type]
    fields = []
    for (key, *_), child in children:
        name = getattr(key, "name", "")  # The items of a list or a dict have none.
        fields.append(_Field(name, child, annotations.get(name)))
    return fields, structure


def _with_axes(node: Any, holds_numbers: bool = False) -> tuple[Any, list[int]]:
    """The node with its vectors as arrays, and for each leaf how many axes are not the batch's.

    An array in a field of a solver or a rule is a batch. An array inside any other pytree, such as
    a network's weights, is taken whole, unless an annotation says that it stands for a number.
    """
    fields, structure = _fields(node)
    children, axes = [], []
    for name, child, annotation in fields:
        is_number = holds_numbers or _is_made_of_numbers(annotation)
        declared = registry.declared_axes(annotation)
        if declared:
            child, own = _vector(name, child, declared)
        elif isinstance(child, Policy):
            own = [1] * len(child)
        elif not _is_leaf(child):
            child, own = _with_axes(child, is_number and not callable(child))
        elif is_number or _is_solver_or_rule(node):
            own = [0]
        else:
            own = [np.ndim(child)]
        children.append(child)
        axes += own
    return jax.tree.unflatten(structure, children), axes


def _is_made_of_numbers(annotation: Any) -> bool:
    """True for `float`, `float | None` or `tuple[float, ...]`, and false for `Array` or `Any`."""
    arguments = typing.get_args(annotation)
    if arguments:
        return all(map(_is_made_of_numbers, arguments))
    return any(annotation is plain for plain in (float, int, bool, str, type(None), Ellipsis))


def _vector(name: str, value: Any, own: int) -> tuple[Any, list[int]]:
    """A field whose annotation gives its own axes. A container of arrays in it is taken whole."""
    leaves = jax.tree.leaves(value)
    if type(value) in (list, tuple) and not any(map(np.ndim, leaves)):
        value = (jnp if checks.is_traced(value) else np).asarray(value)
    if not _is_leaf(value):
        return value, list(map(np.ndim, leaves))
    if np.ndim(value) < own:
        kind = "a vector" if own == 1 else f"an array with {own} axes"
        raise InputError(f"{name} is annotated as {kind}, but has shape {np.shape(value)}")
    return value, [own]


def _doubtful_batches(node: Any) -> Iterator[str]:
    """The arrays in a user's solver or rule whose annotations leave open what they are."""
    fields, _ = _fields(node)
    for name, child, annotation in fields:
        if _is_leaf(child):
            is_declared = _is_made_of_numbers(annotation) or registry.declared_axes(annotation)
            if np.ndim(child) and not is_declared and not _is_ours(type(node)):
                yield f"{type(node).__name__}.{name}"
        elif _is_solver_or_rule(child):
            yield from _doubtful_batches(child)


@functools.lru_cache(maxsize=256)
def _annotations(kind: type) -> dict[str, Any]:
    return registry.type_hints(kind)
