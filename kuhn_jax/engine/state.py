"""Where runs stand, in the form that users hold and pass back to `solve`."""

import dataclasses
import pickle
import types
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from kuhn_jax.core.operators import STATIC
from kuhn_jax.core.shape import Shape
from kuhn_jax.engine.hyperparameters import Hyperparameters


@dataclasses.dataclass(frozen=True)
class Aside:
    """A static fact that is no part of a pytree's structure, so trees that differ in it combine."""

    fact: Any = dataclasses.field(compare=False)


@jax.tree_util.register_pytree_with_keys_class
class StoredRecord(types.SimpleNamespace):
    """The fields of a part of a saved state whose class is the user's, and so was not saved."""

    def tree_flatten_with_keys(self) -> tuple[list[tuple[Any, Any]], tuple[str, ...]]:
        children = [(jax.tree_util.GetAttrKey(name), child) for name, child in vars(self).items()]
        return children, tuple(vars(self))

    @classmethod
    def tree_unflatten(cls, names: tuple[str, ...], children: Any) -> "StoredRecord":
        return cls(**dict(zip(names, children)))


def with_classes_of(structure: Any, state: Any) -> Any:
    """A saved state with the classes of the solver's own `structure` in place of its records."""
    nodes = jax.tree.leaves(state, is_leaf=lambda node: isinstance(node, StoredRecord))
    leaves = jax.tree.leaves(state)
    has_records = any(isinstance(node, StoredRecord) for node in nodes)
    if has_records and len(leaves) == structure.num_leaves:
        return structure.unflatten(leaves)
    return state


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class State(np.lib.mixins.NDArrayOperatorsMixin):
    """A solver's own state, with the solver and the count of iterations behind it.

    It stands in for the solver's own state: fields, items and an array's numbers show through.
    """

    _own: Any
    _iterations: Any
    _hyperparameters: Hyperparameters | None
    _horizon: Aside = dataclasses.field(metadata=STATIC)
    _origin: Shape | None = dataclasses.field(default=None, metadata=STATIC)  # of the game

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "_own" not in vars(self):
            raise AttributeError(name)
        return getattr(self._own, name)

    def __getitem__(self, index: Any) -> Any:
        return self._own[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._own)

    def __len__(self) -> int:
        return len(self._own)

    def __bool__(self) -> bool:
        return True

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._own, dtype, copy=copy)

    def __jax_array__(self) -> Any:
        return self._own

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        own = (x._own if isinstance(x, State) else x for x in inputs)
        return getattr(getattr(jnp, ufunc.__name__), method)(*own, **options)

    __eq__, __ne__, __hash__ = object.__eq__, object.__ne__, object.__hash__

    def __repr__(self) -> str:
        return f"State({self._own!r})"

    def __getstate__(self) -> dict[str, Any]:
        try:
            pickle.dumps(self._hyperparameters)
        except (pickle.PicklingError, AttributeError):  # a lambda, or a class inside a function
            return vars(self) | {"_hyperparameters": None}
        return vars(self)
