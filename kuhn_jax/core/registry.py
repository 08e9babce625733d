"""Named factories of games and solvers. Configs and commands read them by their signatures."""

import dataclasses
import functools
import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, Any

from jax.typing import ArrayLike

from kuhn_jax.core.checks import ArgumentError, unknown

Vector = Annotated[ArrayLike | Sequence[Any], "own axes: 1"]
"""A parameter that is itself a list of numbers. Axes before the last are the batch's."""

Matrix = Annotated[ArrayLike | Sequence[Any], "own axes: 2"]
"""A parameter that is itself a table of numbers."""

REQUIRED = inspect.Parameter.empty


@dataclasses.dataclass(frozen=True)
class Parameter:
    """A factory's parameter. A `continuous` one is traced, so it batches and differentiates."""

    name: str
    default: Any
    continuous: bool
    own_axes: int


@functools.lru_cache(maxsize=256)
def parameters(factory: Callable[..., Any]) -> dict[str, Parameter]:
    """What a factory takes. Arrays are known by their annotation, else by a float default."""
    found = {}
    for name, parameter in inspect.signature(factory).parameters.items():
        if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            continue
        default, annotation = parameter.default, str(parameter.annotation)
        declared = re.search(r"own axes: (\d)", annotation)
        own = int(declared[1]) if declared else nesting(default)
        first = default
        while isinstance(first, tuple | list) and first:
            first = first[0]
        continuous = isinstance(first, float) or bool(re.search(r"Array|\bfloat\b", annotation))
        found[name] = Parameter(name, default, continuous, own)
    return found


def defaults(factory: Callable[..., Any]) -> dict[str, Any]:
    return {name: p.default for name, p in parameters(factory).items() if p.default is not REQUIRED}


def nesting(value: Any) -> int:
    """How deep lists go in a value."""
    return 1 + max(map(nesting, value), default=0) if isinstance(value, tuple | list) else 0


def check_name(name: str, factory: Callable[..., Any], key: str) -> None:
    """Refuse a parameter that the factory does not take."""
    if key not in (known := parameters(factory)):
        signature = inspect.signature(factory).parameters.values()
        if not any(parameter.kind == parameter.VAR_KEYWORD for parameter in signature):
            raise ArgumentError(unknown(f"{name} parameter", key, known), key)


def call(name: str, factory: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
    """`factory(**arguments)`, with a clear error for an unknown or a missing argument."""
    for key in arguments:
        check_name(name, factory, key)
    for key, parameter in parameters(factory).items():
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
    return " ".join((factory.__doc__ or "").partition("\n\n")[0].replace("`", "").split())
