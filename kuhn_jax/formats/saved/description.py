"""Games, solutions and all that they hold, as JSON and named arrays.

Text, numbers and null stand for themselves, and a JSON list for a tuple. Everything else is a JSON
object whose key "$" says what it is: an "array", a "list", a "dict", a "shape" or one of the kinds.

A "shape" is a game's `Shape`, not an array's. The *kinds* are the classes that the module `kinds`
lists as safe to build again.
"""

import dataclasses
import re
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from kuhn_jax.core.batch import is_key
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.shape import Shape
from kuhn_jax.engine.state import State, StoredRecord
from kuhn_jax.formats.saved import kinds

_PLAIN = (str, bool, int, float, type(None))


class NotDataError(InputError):
    """Something that only code could build again, such as a function or a user's class."""


class Describer:
    """Describes values. It collects their arrays, and the descriptions of their games' shapes.

    Each array and each shape is kept once, however often it is met.
    """

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self.shapes: list[Any] = []
        self._shape_numbers: dict[Shape, int] = {}
        self._seen_arrays: dict[int, tuple[Any, dict[str, Any]]] = {}

    def describe(self, value: Any, place: str) -> Any:
        """`value` as JSON. Its arrays are named after the `place`, as in "game/numbers/bet"."""
        if type(value) in _PLAIN or isinstance(value, str):
            return value
        if isinstance(value, np.ndarray | np.generic | jax.Array):
            return self._array(value, place)
        if isinstance(value, Shape):
            return self._shape(value)
        if type(value) is tuple:
            return self._items(value, place)
        if type(value) is list:
            return {"$": "list", "items": self._items(value, place)}
        if type(value) is dict:
            return {
                "$": "dict",
                "keys": self._items(list(value), place),
                "values": [self.describe(item, f"{place}/{key}") for key, item in value.items()],
            }
        if isinstance(value, State):
            value = _without_code(value)
        return self._record(value, place)

    def _items(self, items: Any, place: str) -> list[Any]:
        return [self.describe(item, f"{place}/{index}") for index, item in enumerate(items)]

    def _record(self, value: Any, place: str) -> dict[str, Any]:
        kind = kinds.BY_CLASS.get(type(value))
        if kind is None:
            raise NotDataError(f"{place} is a {type(value).__name__}, which cannot be saved")
        described = {"$": kind.name}
        for name, field in kind.fields(value).items():
            described[name] = self.describe(field, f"{place}/{name}")
        return described

    def _shape(self, shape: Shape) -> dict[str, Any]:
        if shape not in self._shape_numbers:
            # A shape may hold another, which then comes before it in the list.
            self.shapes.append(self._record(shape, "shapes"))
            self._shape_numbers[shape] = len(self.shapes) - 1
        return {"$": "shape", "number": self._shape_numbers[shape]}

    def _array(self, array: Any, place: str) -> dict[str, Any]:
        if id(array) in self._seen_arrays:
            _, described = self._seen_arrays[id(array)]
            return described
        name = re.sub(r"[^\w/]", "_", place, flags=re.ASCII)
        while name in self.arrays:
            name += "_"
        described = {"$": "array", "name": name, "jax": isinstance(array, jax.Array)}
        if is_key(array):
            described["random_key"] = str(jax.random.key_impl(array))
            self.arrays[name] = np.asarray(jax.random.key_data(array))
        else:
            self.arrays[name] = np.asarray(array)
        if self.arrays[name].dtype.kind not in "biufc":
            raise NotDataError(f"{place} is an array of {array.dtype}, which cannot be saved")
        # The array is kept alive, so that no other can get its id.
        self._seen_arrays[id(array)] = (array, described)
        return described


def _without_code(state: State) -> State:
    """A state that holds only data. A solver with any code of the user's is left out."""
    solver = state._hyperparameters
    try:
        Describer().describe(solver, "solver")
    except NotDataError:
        solver = None
    return dataclasses.replace(state, _own=_as_data(state._own), _hyperparameters=solver)


def _as_data(tree: Any) -> Any:
    """A pytree with a `StoredRecord` in place of each class that is the user's or optax's."""
    if tree is None or jax.tree_util.all_leaves([tree]):
        return tree
    children, structure = jax.tree.flatten_with_path(tree, is_leaf=lambda node: node is not tree)
    if type(tree) in kinds.BY_CLASS or type(tree) in (tuple, list, dict):
        return jax.tree.unflatten(structure, [_as_data(child) for _, child in children])
    fields = {}
    for index, ((key,), child) in enumerate(children):
        fields[getattr(key, "name", str(index))] = _as_data(child)
    return StoredRecord(**fields)


class Builder:
    """Builds values again from their descriptions. It calls only what `kinds` lists."""

    def __init__(self, shapes: list[Any], read_array: Callable[[str], Any], to_jax: bool) -> None:
        """With `to_jax`, what was a JAX array becomes one again, unless that would round it."""
        self._read_array, self._to_jax = read_array, to_jax
        self._arrays: dict[str, Any] = {}
        self._shapes: list[Shape] = []
        for shape in shapes:
            self._shapes.append(self.build(shape))

    def build(self, described: Any) -> Any:
        if isinstance(described, list):
            return tuple(map(self.build, described))
        if not isinstance(described, dict):
            return described
        kind = described["$"]
        if kind == "array":
            if described["name"] not in self._arrays:
                self._arrays[described["name"]] = self._array(described)
            return self._arrays[described["name"]]
        if kind == "shape":
            return self._shapes[described["number"]]
        if kind == "list":
            return list(self.build(described["items"]))
        if kind == "dict":
            keys = self.build(described["keys"])
            values = self.build(described["values"])
            return dict(zip(keys, values, strict=True))
        fields = {name: self.build(field) for name, field in described.items() if name != "$"}
        return kinds.BY_NAME[kind].build(**fields)

    def _array(self, described: dict[str, Any]) -> Any:
        array = self._read_array(described["name"])
        if "random_key" in described:
            return jax.random.wrap_key_data(array, impl=described["random_key"])
        keeps_precision = jax.dtypes.canonicalize_dtype(array.dtype) == array.dtype
        if self._to_jax and described["jax"] and keeps_precision:
            return jax.device_put(array)
        return array
