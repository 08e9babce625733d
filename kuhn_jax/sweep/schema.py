"""A JSON Schema of configs, for editors. It is made from the registered factories' signatures."""

from collections.abc import Callable
from typing import Any

from kuhn_jax import games, solvers
from kuhn_jax.core import registry
from kuhn_jax.engine.choice import ENGINES
from kuhn_jax.sweep.config import ANALYSES, DTYPES, SAVED

Schema = dict[str, Any]

# Editors read 1e-3, 10_000 and 1/3 as text.
_NUMBER = {
    "anyOf": [
        {"type": "number"},
        {"type": "string", "pattern": r"^[-+]?([\d_.]+([eE][-+]?\d+)?|\d+/\d+|\.?inf)$"},
    ]
}
_REFERENCES = {name: {"$ref": f"#/$defs/{name}"} for name in ("number", "range")}


def config_schema() -> Schema:
    number = _REFERENCES["number"]
    ends = {"from": number, "to": number, "steps": number, "log": {"type": "boolean"}}
    saved = _object({name: {"type": "boolean"} for name in SAVED})
    properties = {
        "$schema": {"type": "string"},
        "output": {"type": "string", "description": "A folder or an fsspec URL."},
        "iterations": {**number, "default": 1000},
        "seeds": {**_axis(number), "default": 1, "description": "A count, a list or a range."},
        "dtype": {"enum": list(DTYPES), "default": DTYPES[0]},
        "engine": {"enum": list(ENGINES), "default": ENGINES[0]},
        "target_exploitability": {
            "anyOf": [number, {"type": "null"}],
            "description": "Freeze each run that meets it.",
        },
        "analyses": {"type": "array", "items": {"enum": list(ANALYSES)}},
        "save": {"anyOf": [{"type": "array", "items": {"enum": ["runs", *SAVED]}}, saved]},
        "games": _entries(games.REGISTRY),
        "solvers": _entries(solvers.REGISTRY),
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "kuhn_jax sweep",
        **_object(properties, ["games"]),
        "$defs": {"number": _NUMBER, "range": _object(ends, ["from", "to"])},
    }


def _object(properties: Schema, required: list[str] | None = None) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": required or [],
        "additionalProperties": False,
    }


def _list(item: Schema) -> Schema:
    return {"type": "array", "items": item, "minItems": 1}


def _axis(value: Schema) -> Schema:
    return {"anyOf": [value, _list(value), _REFERENCES["range"]]}


def _entries(factories: registry.Registry) -> Schema:
    name = {"type": "string", "examples": list(factories)}
    cases = [
        {"if": {"properties": {"name": {"const": key}}}, "then": _parameters(f)}
        for key, f in factories.items()
    ]
    return _list(
        {
            "anyOf": [
                name,
                {
                    "type": "object",
                    "properties": {"name": name},
                    "required": ["name"],
                    "allOf": cases,
                },
            ]
        }
    )


def _parameters(factory: Callable[..., Any]) -> Schema:
    properties: Schema = {
        "name": {"description": registry.headline(factory)},
        "paired": {"type": "array"},
    }
    for name, parameter in registry.parameters(factory).items():
        kinds = {bool: {"type": "boolean"}, str: {"type": "string"}}
        value: Schema = kinds.get(type(parameter.default), _REFERENCES["number"])
        for _ in range(parameter.own_axes):
            value = {"anyOf": [value, _list(value)]}
        properties[name] = _axis(
            {"anyOf": [value, {"type": "null"}]} if parameter.default is None else value
        )
        if parameter.default is not registry.REQUIRED:
            properties[name]["default"] = parameter.default
    return _object(properties)
