"""The JSON Schema of configs, for editors. Its games and solvers come from their signatures."""

import functools
import operator
from collections.abc import Callable
from typing import Annotated, Any, Literal

import pydantic
from pydantic import Field

from kuhn_jax import games, solvers
from kuhn_jax.core import registry
from kuhn_jax.sweep.config.model import Config
from kuhn_jax.sweep.config.values import Number, Range, one_or_list


def json_schema() -> dict[str, Any]:
    """The model reads any entry, and the factories check it. The schema spells the entries out."""
    spelled_out = pydantic.create_model(
        "Config",
        __base__=Config,
        __doc__=Config.__doc__,
        games=(_entries_type(games.REGISTRY), ...),
        solvers=(_entries_type(solvers.REGISTRY), Config.model_fields["solvers"].default),
    )
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | spelled_out.model_json_schema()


def _entries_type(factories: registry.Registry) -> Any:
    """One entry or a list. An entry is a name, a built-in factory's, or a user's with any keys."""
    bare_name = Annotated[str, Field(examples=list(factories))]
    not_built_in = pydantic.WithJsonSchema({"type": "string", "not": {"enum": list(factories)}})
    users = pydantic.create_model(
        f"Other_{factories.kind}", name=(Annotated[str, not_built_in], ...)
    )
    built_in = [_entry_type(factories.kind, name, factory) for name, factory in factories.items()]
    return one_or_list(functools.reduce(operator.or_, [users, *built_in], bare_name))


def _entry_type(kind: str, name: str, factory: Callable[..., Any]) -> Any:
    fields: dict[str, Any] = {"name": (Literal[name], ...), "paired": (list | None, None)}
    if kind == "game":
        fields["lock"] = (one_or_list(str | dict | None), None)
    for key, parameter in registry.parameters(factory).items():
        default = None if parameter.default is registry.REQUIRED else parameter.default
        value = _value_type(parameter)
        if default is None:
            value |= None
        fields[key] = (one_or_list(value) | Range, default)
    options = pydantic.ConfigDict(extra="forbid", defer_build=True)
    about = registry.headline(factory)
    return pydantic.create_model(name, __doc__=about, __config__=options, **fields)


def _value_type(parameter: registry.Parameter) -> Any:
    """How one value of the parameter is written. An axis is a list of such values."""
    if parameter.free_form:
        return one_or_list(one_or_list(str | float)) | dict | bool
    kind: Any = type(parameter.default) if isinstance(parameter.default, bool | str) else Number
    for _ in range(parameter.own_axes):
        kind = one_or_list(kind)
    return kind
