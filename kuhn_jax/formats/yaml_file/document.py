"""A YAML file's values, which `--set` can override, and errors that name their place."""

import dataclasses
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.registry import spelling
from kuhn_jax.formats.text import read_text
from kuhn_jax.formats.yaml_file.loader import Key, LineError, load

_MAX_BYTES = 2**24
_CONFIG = "a config is a mapping of keys to values, with at least `games`"


class ConfigError(InputError):
    """A mistake in a config, with its place."""


@dataclasses.dataclass
class YamlFile:
    """A mapping of plain values. Its keys are always text.

    Attributes:
        folder: what paths in the file are relative to.
        places: for each value, the file and the line, or the `--set` that gave it.
        commas: the lists typed like `[1,2, 3]`, which are ambiguous unless only whole numbers
            will do, each with the message for that case.
        text_keys: the keys whose values stay as they were typed, even if they look like numbers.
    """

    name: str
    folder: Path
    data: Any = None
    places: dict[Key, str] = dataclasses.field(default_factory=dict)
    commas: dict[Key, str] = dataclasses.field(default_factory=dict)
    text_keys: Collection[str] = ()

    @classmethod
    def of(
        cls,
        source: Any,
        overrides: Sequence[str] = (),
        what: str = _CONFIG,
        text_keys: Collection[str] = (),
    ) -> "YamlFile":
        """From a path, or a mapping that stands in for the file. `what` says what it must be."""
        if isinstance(source, Mapping):
            file = cls("config", Path(), _plain(source), text_keys=text_keys)
        elif isinstance(source, str | os.PathLike):
            file = cls(os.fspath(source), Path(source).parent, text_keys=text_keys)
            file.data = file._load(read_text(Path(source), _MAX_BYTES), key=())
        else:
            raise ConfigError(f"config must be a path or a mapping, not {source!r}")
        if not isinstance(file.data, dict):
            raise file.error((), what)
        for assignment in overrides:
            file._override(assignment)
        return file

    def error(self, key: Key, cause: object) -> ConfigError:
        """An error at the line of `key`, or of the nearest value around it."""
        for length in range(len(key), -1, -1):
            if key[:length] in self.places:
                return ConfigError(f"{self.places[key[:length]]}: {cause}")
        dotted = ".".join(map(str, (self.name, *key)))
        return ConfigError(f"{dotted}: {cause}")

    def _load(self, text: str, key: Key, option: str | None = None) -> Any:
        """The value for `key` in a text, which is the file's or else that of an `option`."""

        def place(line: int) -> str:
            return option or f"{self.name}, line {line}"

        try:
            loaded = load(text, key, self.text_keys)
        except LineError as error:
            raise ConfigError(f"{place(error.line)}: {error}") from None
        self.places |= {inner: place(line) for inner, line in loaded.lines.items()}
        self.commas |= loaded.commas
        return _plain(loaded.value)  # An alias becomes a copy, so an override changes one place.

    def _override(self, assignment: str) -> None:
        """Apply `iterations=5000`, `games.0.bet=[1, 2]` or `solvers.dcfr.alpha=2`."""
        option = f"--set {assignment}"
        dotted, equals, text = assignment.partition("=")
        if not equals:
            raise ConfigError(f"{option}: write it as KEY=VALUE, as in iterations=5000")
        *outer_words, last_word = dotted.strip().split(".")

        container = self.data
        steps: list[str | int] = []
        for word in outer_words:
            step = _step_named(container, word, option)
            if isinstance(container, dict) and step not in container:
                raise ConfigError(f"{option}: the config has no {word!r} there")
            if isinstance(container, list) and isinstance(container[step], str):
                container[step] = {"name": container[step]}  # A bare name is about to get more.
            container = container[step]
            steps.append(step)

        key = (*steps, _step_named(container, last_word, option))
        self.places = _outside(key, self.places) | {key: option}
        self.commas = _outside(key, self.commas)
        container[key[-1]] = self._load(text, key, option)


def _step_named(container: Any, word: str, option: str) -> Any:
    """The key or position that `word` names. A list's entries also go by their names."""
    if isinstance(container, dict):
        return word
    if isinstance(container, list):
        if word.isdecimal() and int(word) < len(container):
            return int(word)
        names = [spelling(str(x.get("name") if isinstance(x, dict) else x)) for x in container]
        if names.count(spelling(word)) == 1:
            return names.index(spelling(word))
    raise ConfigError(
        f"{option}: {word!r} does not name exactly one entry; give its position, from 0"
    )


def _outside(key: Key, facts: dict[Key, str]) -> dict[Key, str]:
    """The facts that are about neither the value at `key` nor anything in it."""
    return {other: fact for other, fact in facts.items() if other[: len(key)] != key}


def _plain(value: Any) -> Any:
    """A copy in which containers are dicts and lists, as they are in a file."""
    is_solver = hasattr(value, "step") and hasattr(value, "policy")
    if is_solver:  # It may be a tuple too.
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if isinstance(value, Path):
        return str(value)
    if hasattr(value, "dtype"):
        return np.asarray(value).tolist()
    return value
