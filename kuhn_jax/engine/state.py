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
class State:
    """A solver's own state, with the solver and the count of iterations behind it.

    The solver's state is `own`. Its parts show through, as in `state.regrets` or `state[0]`.
    """

    _own: Any
    _iterations: Any
    _hyperparameters: Hyperparameters | None
    _horizon: Aside = dataclasses.field(metadata=STATIC)
    _origin: Shape | None = dataclasses.field(default=None, metadata=STATIC)  # of the game

    @property
    def own(self) -> Any:
        """The state as the solver's `init` and `step` return it, with the batch axes first."""
        return self._own

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "_own" not in vars(self):
            raise AttributeError(name)
        return getattr(self._own, name)

    def __getitem__(self, key: Any) -> Any:
        return self._own[key]

    __iter__ = None  # Python would otherwise try every index, and JAX refuses none.

    def __repr__(self) -> str:
        return f"State({self._own!r})"

    def __getstate__(self) -> dict[str, Any]:
        try:
            pickle.dumps(self._hyperparameters)
        except (pickle.PicklingError, AttributeError):  # a lambda, or a class inside a function
            return vars(self) | {"_hyperparameters": None}
        return vars(self)
