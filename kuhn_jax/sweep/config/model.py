"""A sweep's config as one model, which checks it and gives its JSON Schema."""

import functools
import operator
import os
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal

import numpy as np
import pydantic
from pydantic import Field

from kuhn_jax import games, solvers
from kuhn_jax.core import checks, registry
from kuhn_jax.core.errors import InputError
from kuhn_jax.engine.choice import ENGINES
from kuhn_jax.formats.spot_file import RANGE_KEYS
from kuhn_jax.formats.yaml_file import YamlFile, numeric
from kuhn_jax.sweep.config.values import Number, Range, counts, one_or_list, problem, read_by, word

ANALYSES = ("exact", "gradient", "skill_luck")
SAVED = ("curves", "policies", "state")
DTYPES = ("float32", "float64")
MAX_RUNS = 100_000_000
_Counts = one_or_list(Number) | Range


def _folder(name: str, value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise InputError(f"{name} must be a folder or a URL, not {value!r}")
    return str(value)


def _seeds(name: str, value: Any) -> np.ndarray:
    if isinstance(value, list | dict):
        return np.array(counts(name, value, 0, 2**32 - 1), np.uint32)
    return np.arange(checks.count(name, numeric(value), 1, MAX_RUNS), dtype=np.uint32)


def _target(name: str, value: Any) -> float | None:
    if isinstance(value, list):
        raise InputError(f"{name} must be one number")
    return None if value is None else float(checks.real(name, numeric(value), at_least=0))


def _choice(allowed: Iterable[str]) -> Any:
    return read_by(lambda name, x: checks.one_of(name, str(x).lower(), allowed), word(allowed))


def _choices(kind: str, value: Any, allowed: Iterable[str]) -> tuple[str, ...]:
    listed = [] if value is None else value if isinstance(value, list) else [value]
    return tuple(sorted({checks.one_of(kind, str(x).lower(), allowed) for x in listed}))


def _saved(_: str, value: Any) -> tuple[str, ...]:
    if isinstance(value, dict):
        _choices("data set", list(value), SAVED)
        return tuple(x for x in SAVED if checks.flag(x, value.get(x, x != "state")))
    return tuple(x for x in _choices("data set", value, ("runs", *SAVED)) if x != "runs")


def _entries(key: str, value: Any) -> list[dict[str, Any]]:
    if value is None or (isinstance(value, list) and not value):
        example = "kuhn" if key == "games" else "cfr_plus"
        raise InputError(
            f"{key} must be a list with at least one entry, such as `- name: {example}`"
        )
    listed = value if isinstance(value, list) else [value]
    return [entry if isinstance(entry, dict) else {"name": entry} for entry in listed]


def _entry_type(factories: registry.Registry) -> Any:
    """How an entry is written, by the factories' signatures. Factories check the values."""
    other = pydantic.WithJsonSchema({"type": "string", "not": {"enum": list(factories)}})
    kinds = [pydantic.create_model(f"Other_{factories.kind}", name=(Annotated[str, other], ...))]
    for name, factory in factories.items():
        fields: dict[str, Any] = {"name": (Literal[name], ...), "paired": (list | None, None)}
        if factories.kind == "game":
            fields["lock"] = (one_or_list(str | dict | None), None)
        for key, parameter in registry.parameters(factory).items():
            default = None if parameter.default is registry.REQUIRED else parameter.default
            kind = type(default) if isinstance(default, bool | str) else Number
            for _ in range(parameter.own_axes):
                kind = one_or_list(kind)
            kind = one_or_list(one_or_list(str | float)) | dict if parameter.free_form else kind
            fields[key] = (one_or_list(kind | None if default is None else kind) | Range, default)
        options = pydantic.ConfigDict(extra="forbid", defer_build=True)
        about = registry.headline(factory)
        kinds.append(pydantic.create_model(name, __doc__=about, __config__=options, **fields))
    named = Annotated[str, Field(examples=list(factories))]
    return one_or_list(functools.reduce(operator.or_, kinds, named))


_Games, _Solvers = _entry_type(games.REGISTRY), _entry_type(solvers.REGISTRY)


class Config(pydantic.BaseModel, extra="forbid", title="kuhn_jax sweep", validate_default=True):
    """A sweep solves every game x every solver x every seed x every number of iterations."""

    games: Annotated[Any, read_by(_entries, _Games)]
    solvers: Annotated[Any, read_by(_entries, _Solvers)] = ["cfr_plus"]
    output: Annotated[str | None, read_by(_folder, str | int), Field(validate_default=False)] = None
    iterations: Annotated[Any, read_by(counts, _Counts)] = 1000
    seeds: Annotated[Any, read_by(_seeds, _Counts), Field(description="A count, or which.")] = 1
    dtype: Annotated[str, _choice(DTYPES)] = "float32"
    engine: Annotated[str, _choice(ENGINES)] = "auto"
    target_exploitability: Annotated[float | None, read_by(_target, Number | None)] = None
    checkpoints: Annotated[
        Any, read_by(lambda name, x: None if x is None else counts(name, x, 0), _Counts | None)
    ] = None
    metrics: Annotated[Any, read_by(lambda _, x: x, one_or_list(str) | dict[str, str] | None)] = []
    analyses: Annotated[
        Any,
        read_by(lambda _, x: _choices("analysis", x, ANALYSES), one_or_list(word(ANALYSES)) | None),
    ] = []
    save: Annotated[
        Any, read_by(_saved, one_or_list(word(("runs", *SAVED))) | dict[str, bool] | None)
    ] = ["curves", "policies"]
    json_schema: Annotated[Any, Field(alias="$schema")] = None


def load_config(
    source: Any, output: Any = None, overrides: Sequence[str] = ()
) -> tuple[Config, YamlFile]:
    """The config in a YAML file or a mapping, with the file that knows its lines."""
    file = YamlFile.of(source, overrides, text_keys=("output", *RANGE_KEYS))
    try:
        config = Config.model_validate(file.data)
    except pydantic.ValidationError as error:
        key, cause = problem(error, Config)
        if cause.startswith("unknown key") and any(x.startswith(f"{key[0]}=") for x in overrides):
            cause += " A parameter belongs to an entry, as in games.kuhn.bet=2."
        raise file.error(
            key, cause.replace("needs `", "a config needs `", key == ("games",))
        ) from None
    if output is not None:
        config.output = _folder("output", os.fspath(output))
    return config, file
