"""Games and solvers that a notebook's config holds as objects, perhaps as batches."""

import collections
import dataclasses
import math
import operator
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from kuhn_jax.core import batch
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.engine.hyperparameters import Hyperparameters
from kuhn_jax.formats.calls import Source
from kuhn_jax.formats.yaml_file import Key, YamlFile
from kuhn_jax.sweep.plan.entry import Entry, own_axes


def is_object(value: Any) -> bool:
    """Whether it is a game or a solver itself, rather than a name or a factory."""
    return isinstance(value, Game) or (hasattr(value, "step") and not isinstance(value, type))


class ObjectReader:
    """Makes entries of one config's games, or of its solvers, and gives each a name of its own."""

    def __init__(self, file: YamlFile, kind: str) -> None:
        self._file, self._kind = file, kind
        self._lookalikes = collections.Counter[Any]()
        self._numbers: dict[str, dict[Any, int]] = collections.defaultdict(dict)

    def entries(self, key: Key, written: dict[str, Any]) -> list[Entry]:
        """One for each member of the object's batch."""
        kind, name = self._kind, written.get("name")
        if set(written) - {"name", kind}:
            raise self._file.error(key, f"a {kind} object takes no parameters; name its function")
        try:
            members = list(_members(written.get(kind, name), kind))
        except InputError as error:
            raise self._file.error(key, error) from None
        return [self._entry(key, name, member) for member in members]

    def _entry(self, key: Key, name: Any, member: Any) -> Entry:
        if not isinstance(name, str):
            name = getattr(member, "name", type(member).__name__)
        described = _described(member)

        # Objects share a name only if they are of one form and their columns tell them apart.
        form = member.shape if self._kind == "game" else type(member)
        look = (name, form, repr(described))
        self._lookalikes[look] += 1
        numbers = self._numbers[name]
        number = numbers.setdefault((form, self._lookalikes[look]), len(numbers) + 1)
        source = Source(self._kind, name if number == 1 else f"{name} #{number}", lambda: member)
        return Entry(self._file, key, source, axes=[], described=described)


def _members(given: Any, kind: str) -> Iterator[Any]:
    if isinstance(given, Game) != (kind == "game"):
        raise InputError(f"{given!r} is not a {kind}")
    tree = given if kind == "game" else Hyperparameters.of(given)
    axes = own_axes(tree)
    shape = batch.batch_shape(tree, axes)
    with jax.enable_x64(True):
        flat = batch.flatten(tree, axes, shape, np)
    for position in range(math.prod(shape)):
        member = jax.tree.map(operator.itemgetter(position), flat)
        yield member if kind == "game" else member.solver


def _described(member: Any) -> dict[str, Any]:
    """An object's single numbers and words, by name. They become its columns."""
    held = dict(member.numbers) if isinstance(member, Game) else _fields_of(member)
    held = held | _fields_of(held.get("rule"))  # A rule's numbers count as its solver's.
    return {name: np.asarray(x).item() for name, x in held.items() if np.isscalar(x)}


def _fields_of(solver: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(solver):
        return {field.name: getattr(solver, field.name) for field in dataclasses.fields(solver)}
    return solver._asdict() if hasattr(solver, "_asdict") else getattr(solver, "__dict__", {})
