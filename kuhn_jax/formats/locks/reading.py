"""A lock as the user wrote it: a mapping, a YAML or JSON file of one, or a policy table's rows."""

import contextlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from kuhn_jax.core.checks import ArgumentError
from kuhn_jax.core.errors import InputError
from kuhn_jax.formats.tables import Row, read_rows
from kuhn_jax.formats.text import read_text


class Entry(NamedTuple):
    """One line of a mapping: the infosets that its `key` names take the `actions`."""

    key: Any
    actions: Any  # one action's name, or a mapping from names to probabilities
    place: str  # for messages, such as "lock.yaml, line 3"

    def hands_and_moves(self) -> tuple[str, str]:
        """The two parts of a card game's key, such as "J, Q: check bet". The moves may be none."""
        # A range may itself hold a colon, as in "KsKh: 0.5", but no move begins like a number.
        parts = re.fullmatch(r"(.*):\s*((?:[^\d.\s]|\.\.\.)[^:]*)?", str(self.key), re.DOTALL)
        if parts is None:
            return str(self.key), ""
        return parts[1], parts[2] or ""


class Written(NamedTuple):
    """A lock as it was read: a mapping with the `places` of its keys, or else a table's rows."""

    name: str
    content: Mapping[Any, Any] | list[Row]
    places: Mapping[tuple, str] = {}

    def place(self, *keys: Any) -> str:
        return self.places.get(tuple(map(str, keys)), self.name)

    def entries(self, seat: Any) -> list[Entry]:
        """What a mapping has under one player's key."""
        own: Any = self.content[seat]
        return [Entry(key, actions, self.place(seat, key)) for key, actions in own.items()]


@contextlib.contextmanager
def at(place: str) -> Iterator[None]:
    """Say in any refusal where in the lock it arose."""
    try:
        yield
    except InputError as error:
        raise ArgumentError(f"{place}: {error}", "lock") from None


def read_lock(source: Any) -> Written:
    """Anything that `kj.lock` takes."""
    if isinstance(source, Written):
        return source
    mapping = read_mapping(source)
    if mapping is not None:
        return mapping
    name, rows = read_rows(source)
    if all(map(is_empty, rows)):
        raise InputError(f"{name}: the table locks nothing: no row has a probability")
    return Written(name, rows)


def read_mapping(source: Any) -> Written | None:
    """A mapping, or its file; None for what may be a table."""
    if isinstance(source, Mapping):
        return Written("lock", source)
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(source)
    if path.suffix.lower() in (".yaml", ".yml"):
        # YAML is imported only here, since a bare solve does not need it.
        from kuhn_jax.formats.yaml_file import YamlFile

        file = YamlFile.of(path, what="a lock is a mapping, as in 0: {J: {bet: 0.8}}")
        return Written(file.name, file.data, file.places)
    if path.suffix.lower() == ".json":
        # The reader of tables reports broken JSON, with its line.
        with contextlib.suppress(json.JSONDecodeError):
            data = json.loads(read_text(path))
            if isinstance(data, dict) and "policy" not in data:
                return Written(str(path), data)
    return None


def is_empty(row: Row) -> bool:
    """Whether the cell for the probability is there, with nothing in it."""
    cell = row.cells.get("probability", 0)
    return cell is None or (isinstance(cell, str) and not cell.strip())
