"""Where runs stand, in the form that users hold and pass back to `solve`."""

import copy
import dataclasses
import types
from typing import Any

import jax

from kuhn_jax.core.operators import STATIC
from kuhn_jax.core.pickling import Pickled
from kuhn_jax.core.shape import Shape
from kuhn_jax.engine.hyperparameters import Hyperparameters


@dataclasses.dataclass(frozen=True)
class Uncompared:
    """A static fact that is no part of a pytree's structure, so trees that differ in it combine."""

    fact: Any = dataclasses.field(compare=False)


@jax.tree_util.register_pytree_with_keys_class
class StoredRecord(types.SimpleNamespace):
    """A part of a saved state without its class, such as a user's. Unnamed fields are numbered."""

    def tree_flatten_with_keys(self) -> tuple[list[tuple[Any, Any]], tuple[str, ...]]:
        children = [(jax.tree_util.GetAttrKey(name), child) for name, child in vars(self).items()]
        return children, tuple(vars(self))

    @classmethod
    def tree_unflatten(cls, names: tuple[str, ...], children: Any) -> "StoredRecord":
        return cls(**dict(zip(names, children)))


def has_stored_records(state: Any) -> bool:
    """Whether any part of a state has yet to get its class."""
    nodes = jax.tree.leaves(state, is_leaf=lambda node: isinstance(node, StoredRecord))
    return any(isinstance(node, StoredRecord) for node in nodes)


def with_classes_of(fresh: Any, state: Any) -> Any:
    """A saved state with the classes of a `fresh` one, if their fields have the same names."""
    if has_stored_records(state) and _field_names(state) == _field_names(fresh):
        return jax.tree.unflatten(jax.tree.structure(fresh), jax.tree.leaves(state))
    return state


def _field_names(tree: Any) -> list[list[str]]:
    """For each leaf, the named fields that lead to it."""
    names = []
    for path, _ in jax.tree.leaves_with_path(tree):
        fields = [key.name for key in path if isinstance(key, jax.tree_util.GetAttrKey)]
        names.append([field for field in fields if not field.isdigit()])
    return names


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class State(Pickled):
    """A solver's own state, with the solver and the count of iterations behind it.

    The solver's state is `own`. Its parts show through, as in `state.regrets` or `state[0]`.
    """

    _own: Any
    _iterations: Any
    _hyperparameters: Hyperparameters | None
    _horizon: Uncompared = dataclasses.field(metadata=STATIC)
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

    def __deepcopy__(self, memo: dict[int, Any]) -> "State":
        """A copy keeps any solver, while a pickle has to leave out one that holds a lambda."""
        return State(**copy.deepcopy(vars(self), memo))
