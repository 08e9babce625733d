"""Named factories of games and solvers. Configs and commands read them by their signatures."""

import builtins
import contextlib
import dataclasses
import enum
import functools
import inspect
import re
import sys
import types
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import AbstractArray

from kuhn_jax.core.checks import Ambiguous, ArgumentError, unknown

ONE_OWN_AXIS = "own axes: 1"
"""Annotates a parameter for which a flat list is one value, and not an axis of a sweep."""

Vector = Annotated[ArrayLike | Sequence[Any], ONE_OWN_AXIS]
"""A parameter that is itself a list of numbers. Axes before the last are the batch's."""

Matrix = Annotated[ArrayLike | Sequence[Any], "own axes: 2"]
"""A parameter that is itself a table of numbers."""

FREE_FORM = "free form"
"""Annotates a parameter that reads its own text and mappings, so a config passes them as typed."""

_OWN_AXES = {typing.get_args(alias)[1]: axes for alias, axes in ((Vector, 1), (Matrix, 2))}

REQUIRED = inspect.Parameter.empty


@dataclasses.dataclass(frozen=True)
class Parameter:
    """A factory's parameter.

    Attributes:
        default: its default value, or `REQUIRED`.
        continuous: whether it takes real numbers, which are traced, so they batch and have slopes.
        own_axes: how many axes one value has: 0 for a number, 1 for a list, 2 for a table.
        counts: whether it takes whole numbers.
        free_form: whether it reads its own text and mappings.
    """

    name: str
    default: Any
    continuous: bool
    own_axes: int
    counts: bool = False
    free_form: bool = False


@functools.lru_cache(maxsize=256)
def parameters(factory: Callable[..., Any]) -> dict[str, Parameter]:
    """What a factory takes, by name."""
    hints = type_hints(factory)
    return {
        name: _describe(name, parameter.default, hints.get(name))
        for name, parameter in inspect.signature(factory).parameters.items()
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    }


def _describe(name: str, default: Any, hint: Any) -> Parameter:
    """A parameter's kind shows in its annotation, or in the first number of its default."""
    if isinstance(default, int) and not isinstance(default, bool | enum.Enum):
        default = int(default)  # A factory may use a subclass to see that it was left out.
    first_number = default
    while isinstance(first_number, tuple | list) and first_number:
        first_number = first_number[0]

    parts = _parts(hint)
    continuous = isinstance(first_number, float) or any(_is_real(part) for part in parts)
    mentions_int = type(first_number) is int or any(part is int for part in parts)
    own_axes = declared_axes(hint)
    if own_axes is None:
        own_axes = nesting(default)
    return Parameter(
        name,
        default,
        continuous,
        own_axes,
        counts=mentions_int and not continuous,
        free_form=any(part is FREE_FORM for part in parts),
    )


def type_hints(owner: Any) -> dict[str, Any]:
    """A function's or a class's annotations. One that names nothing in reach is left out."""
    owner = inspect.unwrap(owner)
    module = sys.modules.get(getattr(owner, "__module__", ""), builtins)
    # A user's file is not kept among the modules, but its functions know its names. For a solver's
    # class, its `init` method is such a function.
    function = getattr(owner, "init", owner)
    scope = getattr(function, "__globals__", vars(module))
    written = inspect.get_annotations(owner)
    for base in getattr(owner, "__mro__", ()):
        written = inspect.get_annotations(base) | written
    hints: dict[str, Any] = {}
    # Each annotation is resolved by itself, so that a bad one does not lose the others.
    for name, annotation in written.items():
        with contextlib.suppress(NameError, AttributeError, SyntaxError):
            holder = types.SimpleNamespace(__annotations__={name: annotation})
            hints |= typing.get_type_hints(holder, scope, include_extras=True)
    return hints


def declared_axes(hint: Any) -> int | None:
    """A value's own axes: by `Vector`, `Matrix`, or jaxtyping's `Float[Array, "n"]`."""
    for part in _parts(hint):
        if isinstance(part, str) and part in _OWN_AXES:
            return _OWN_AXES[part]
        if isinstance(part, type) and issubclass(part, AbstractArray):
            has_batch_axes = part.index_variadic is not None  # as in "*batch n"
            return len(part.dims) - 1 if has_batch_axes else len(part.dims)
    return None


def _parts(hint: Any) -> list[Any]:
    """An annotation and everything that is nested in it."""
    parts = [hint]
    for argument in typing.get_args(hint):
        parts.extend(_parts(argument))
    return parts


def _is_real(part: Any) -> bool:
    kind = typing.get_origin(part) or part
    return isinstance(kind, type) and issubclass(kind, float | np.ndarray | Array | AbstractArray)


def defaults(factory: Callable[..., Any]) -> dict[str, Any]:
    return {name: p.default for name, p in parameters(factory).items() if p.default is not REQUIRED}


def nesting(value: Any) -> int:
    """How deep lists go in a value."""
    if not isinstance(value, tuple | list):
        return 0
    return 1 + max(map(nesting, value), default=0)


def accepts(factory: Callable[..., Any], key: str) -> bool:
    """Whether the factory takes an argument of this name, if only through `**keywords`."""
    signature = inspect.signature(factory).parameters.values()
    return any(p.name == key or p.kind == p.VAR_KEYWORD for p in signature)


def check_name(name: str, factory: Callable[..., Any], key: str) -> None:
    """Refuse a parameter that the factory does not take."""
    known = parameters(factory)
    if key not in known and not accepts(factory, key):
        raise ArgumentError(unknown(f"{name} parameter", key, known), key)


def call(name: str, factory: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
    """`factory(**arguments)`, with a clear error for an unknown or a missing argument."""
    known = parameters(factory)
    for key, value in arguments.items():
        check_name(name, factory, key)
        if isinstance(value, Ambiguous) and key in known and known[key].counts:
            raise value.error(key)
    for key, parameter in known.items():
        if parameter.default is REQUIRED and key not in arguments:
            raise ArgumentError(f"{name} needs a value for {key}", key)
    return factory(**arguments)


def spelling(name: str) -> str:
    """A name as it is registered: `CFR+` is `cfr_plus`, and `Liar's dice` is `liars_dice`."""
    name = re.sub("['’]", "", name.strip().lower()).replace("+", "_plus")
    return re.sub(r"[\s_-]+", "_", name)


class Registry(Mapping[str, Callable[..., Any]]):
    """Factories by name."""

    def __init__(self, kind: str, *factories: Callable[..., Any]) -> None:
        self.kind = kind
        self._factories = {factory.__name__: factory for factory in factories}

    def __getitem__(self, name: str) -> Callable[..., Any]:
        return self._factories[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._factories)

    def __len__(self) -> int:
        return len(self._factories)

    def resolve(self, name: str) -> str:
        """The registered name that `name` spells."""
        if spelling(name) not in self:
            raise ArgumentError(unknown(self.kind, name, self), "name")
        return spelling(name)


def headline(factory: Callable[..., Any]) -> str:
    """The first paragraph of a factory's docstring, on one line."""
    paragraph, _, _ = (factory.__doc__ or "").partition("\n\n")
    return " ".join(paragraph.replace("`", "").split())
