"""A sweep's settings, checked."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kuhn_jax.core import checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.engine.choice import ENGINES
from kuhn_jax.sweep import axes
from kuhn_jax.sweep.document import ConfigError, Document

ANALYSES = ("exact", "gradient", "skill_luck")
SAVED = ("curves", "policies")
DTYPES = ("float32", "float64")
KEYS = (
    "output",
    "iterations",
    "seeds",
    "dtype",
    "target_exploitability",
    "analyses",
    "save",
    "games",
    "solvers",
    "engine",
)


@dataclasses.dataclass(frozen=True)
class Settings:
    """What all runs of a sweep have in common."""

    output: str
    iterations: int
    dtype: str
    target_exploitability: float | None
    analyses: tuple[str, ...]
    save: tuple[str, ...]
    engine: str

    @property
    def asked(self) -> list[str]:
        """What must exist of a run, beside its row, for it to be done."""
        return [*self.save, *self.analyses]


@dataclasses.dataclass(frozen=True)
class Config:
    """`games` and `solvers` are entries as written, each a mapping with a `name`."""

    document: Document
    settings: Settings
    seeds: np.ndarray
    games: list[dict[str, Any]]
    solvers: list[dict[str, Any]]


def load_config(source: Any, output: Any = None, overrides: Sequence[str] = ()) -> Config:
    """The config in a YAML file or a mapping."""
    if not isinstance(source, Mapping | str | os.PathLike):
        raise ConfigError(f"config must be a path or a mapping, not {source!r}")
    document = Document.of(source) if isinstance(source, Mapping) else Document.read(Path(source))
    if not isinstance(document.data, dict):
        raise document.error((), "a config is a mapping of keys to values, with at least `games`")
    for assignment in overrides:
        document.override(assignment)
    for key in document.data:
        if key not in KEYS and key != "$schema":
            hint = " A parameter belongs to an entry, as in games.kuhn.bet=2." * any(
                a.startswith(f"{key}=") for a in overrides
            )
            raise document.error((key,), checks.unknown("key", key, KEYS) + hint)

    def setting(key: str, default: Any, check: Callable[[Any], Any]) -> Any:
        try:
            return check(document.data.get(key, default))
        except ConfigError:
            raise
        except InputError as error:
            raise document.error((key,), error) from None

    def entries(key: str, value: Any) -> list[dict[str, Any]]:
        value = [value] if isinstance(value, str | dict) else value
        if not isinstance(value, list) or not value:
            raise InputError(
                f"{key} must be a list with at least one entry, such as `- name: "
                f"{'kuhn' if key == 'games' else 'cfr_plus'}`"
            )
        value = [{"name": entry} if isinstance(entry, str) else entry for entry in value]
        for k, entry in enumerate(value):
            if not isinstance(entry, dict) or not isinstance(entry.get("name"), str):
                raise document.error(
                    (key, k), f"each entry of {key} needs a name, as in `- name: ...`"
                )
        return value

    folder = setting("output", f"results/{Path(document.name).stem}", _folder)
    settings = Settings(
        folder if output is None else _folder(os.fspath(output)),
        setting("iterations", 1000, lambda x: checks.count("iterations", axes.numeric(x), 1)),
        setting("dtype", "float32", lambda x: checks.one_of("dtype", str(x).lower(), DTYPES)),
        setting("target_exploitability", None, _target),
        setting("analyses", [], lambda x: _choices("analysis", x, ANALYSES)),
        setting("save", list(SAVED), _saved),
        setting("engine", "auto", lambda x: checks.one_of("engine", str(x).lower(), ENGINES)),
    )
    games = setting("games", None, lambda x: entries("games", x))
    solvers = setting("solvers", ["cfr_plus"], lambda x: entries("solvers", x))
    return Config(document, settings, setting("seeds", 1, _seeds), games, solvers)


def _folder(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise InputError(f"output must be a folder or a URL, not {value!r}")
    return str(value)


def _target(value: Any) -> float | None:
    if isinstance(value, list):
        raise InputError("target_exploitability must be one number")
    return (
        None
        if value is None
        else float(checks.real("target_exploitability", axes.numeric(value), at_least=0))
    )


def _choices(kind: str, value: Any, allowed: Iterable[str]) -> tuple[str, ...]:
    listed = [] if value is None else value if isinstance(value, list) else [value]
    return tuple(sorted({checks.one_of(kind, str(word).lower(), allowed) for word in listed}))


def _saved(value: Any) -> tuple[str, ...]:
    if isinstance(value, dict):
        _choices("data set", list(value), SAVED)
        return tuple(name for name in SAVED if checks.flag(name, value.get(name, True)))
    return tuple(name for name in _choices("data set", value, ("runs", *SAVED)) if name != "runs")


def _seeds(value: Any) -> np.ndarray:
    if isinstance(value, dict):
        value = axes.expand_range("seeds", value, whole=True).tolist()
    if not isinstance(value, list):
        return np.arange(
            checks.count("seeds", axes.numeric(value), 1, axes.MAX_RUNS), dtype=np.uint32
        )
    if not value:
        raise InputError("seeds is an empty list; give a count or at least one seed")
    return np.unique(
        [checks.count("a seed", axes.numeric(seed), 0, 2**32 - 1) for seed in value]
    ).astype(np.uint32)
