"""A sweep's config as one model, which checks it."""

import os
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import numpy as np
import pydantic
from pydantic import Field

from kuhn_jax.core import checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.engine.choice import ENGINES
from kuhn_jax.formats.spot_file import RANGE_KEYS
from kuhn_jax.formats.yaml_file import YamlFile, numeric
from kuhn_jax.sweep.config.values import (
    Number,
    Range,
    as_list,
    counts,
    one_or_list,
    problem,
    read_by,
    word,
)

ANALYSES = ("exact", "gradient", "skill_luck")
SAVED = ("curves", "policies", "state")
DTYPES = ("float32", "float64")
MAX_RUNS = 100_000_000
_SAVED_BY_DEFAULT = ("curves", "policies")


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
    return tuple(sorted({checks.one_of(kind, str(x).lower(), allowed) for x in as_list(value)}))


def _analyses(name: str, value: Any) -> tuple[str, ...]:
    return _choices("analysis", value, ANALYSES)


def _checkpoints(name: str, value: Any) -> tuple[int, ...] | None:
    return None if value is None else counts(name, value, low=0)


def _saved(name: str, value: Any) -> tuple[str, ...]:
    """From a list of data sets, or from a mapping that switches some of them on or off."""
    if isinstance(value, dict):
        _choices("data set", list(value), SAVED)  # This refuses an unknown key.
        return tuple(x for x in SAVED if checks.flag(x, value.get(x, x in _SAVED_BY_DEFAULT)))
    return tuple(x for x in _choices("data set", value, ("runs", *SAVED)) if x != "runs")


def _entries(key: str, value: Any) -> list[dict[str, Any]]:
    if not as_list(value):
        example = "kuhn" if key == "games" else "cfr_plus"
        raise InputError(
            f"{key} must be a list with at least one entry, such as `- name: {example}`"
        )
    return [entry if isinstance(entry, dict) else {"name": entry} for entry in as_list(value)]


def _unchecked(name: str, value: Any) -> Any:
    return value


# How the keys may be written. Only the JSON Schema goes by these.
_Counts = one_or_list(Number) | Range
_Metrics = one_or_list(str) | dict[str, str] | None
_Analyses = one_or_list(word(ANALYSES)) | None
_Saved = one_or_list(word(("runs", *SAVED))) | dict[str, bool] | None


class Config(pydantic.BaseModel, extra="forbid", title="kuhn_jax sweep", validate_default=True):
    """A sweep solves every game x every solver x every seed x every number of iterations."""

    games: Annotated[Any, read_by(_entries, Any)]
    solvers: Annotated[Any, read_by(_entries, Any)] = ["cfr_plus"]
    output: Annotated[str | None, read_by(_folder, str | int), Field(validate_default=False)] = None
    iterations: Annotated[Any, read_by(counts, _Counts)] = 1000
    seeds: Annotated[Any, read_by(_seeds, _Counts), Field(description="A count, or which.")] = 1
    dtype: Annotated[str, _choice(DTYPES)] = "float32"
    engine: Annotated[str, _choice(ENGINES)] = "auto"
    target_exploitability: Annotated[float | None, read_by(_target, Number | None)] = None
    checkpoints: Annotated[Any, read_by(_checkpoints, _Counts | None)] = None
    metrics: Annotated[Any, read_by(_unchecked, _Metrics)] = []
    analyses: Annotated[Any, read_by(_analyses, _Analyses)] = []
    save: Annotated[Any, read_by(_saved, _Saved)] = list(_SAVED_BY_DEFAULT)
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
        if cause == "needs `games`":
            cause = f"a config {cause}"
        raise file.error(key, cause) from None
    if output is not None:
        config.output = _folder("output", os.fspath(output))
    return config, file
