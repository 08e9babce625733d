"""One config's rows among a folder's parts, wherever those lie."""

import functools
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kuhn_jax.core.checks import unknown
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.registry import spelling
from kuhn_jax.sweep.storage import ids, tables
from kuhn_jax.sweep.storage.choosing import Choice, chosen_runs
from kuhn_jax.sweep.storage.naming import NamedRuns, named_runs
from kuhn_jax.sweep.storage.parts import SHELF, Part, Parts
from kuhn_jax.sweep.storage.selection import Selection

Found = TypeVar("Found")


class _Remembered(NamedTuple):
    """The masks that were chosen for the parts with these checksums."""

    checksums: list[str]
    masks: list[np.ndarray]


class Reader:
    """Reads the runs of one manifest, whatever later sweeps do in the folder."""

    def __init__(
        self, parts: Parts, manifest: dict[str, Any], selection: Selection | None = None
    ) -> None:
        self.store = parts.store
        self.turn_to(parts, manifest, selection)

    def turn_to(
        self, parts: Parts, manifest: dict[str, Any], selection: Selection | None = None
    ) -> None:
        """Read through these from now on. By default the selection is the manifest's."""
        self.parts, self.manifest = parts, manifest
        selection = selection or Selection.load(self.store, manifest["ids"])
        self.selection = selection or _all_runs(parts)
        self._remembered: dict[str, _Remembered] = {}

    def choose(self, data_set: str) -> list[Choice]:
        """Every part of a data set, oldest first, with the runs to show from it."""
        parts = self.parts.of(data_set)
        checksums = [part.checksum for part in parts]
        remembered = self._remembered.get(data_set)
        if remembered is None or remembered.checksums != checksums:
            asked = self.manifest["asked"]
            is_asked = data_set == "runs" or data_set in asked
            wanted = self.selection.wanted if is_asked else ids.joined([])
            masks = chosen_runs(parts, wanted, self.manifest["has"].get(data_set, asked))
            remembered = self._remembered[data_set] = _Remembered(checksums, masks)
        return list(map(Choice, parts, remembered.masks))

    def is_gathered(self, choices: list[Choice]) -> bool:
        """Whether the parts in `runs/` are the chosen rows, under this config's names."""
        involved = [choice for choice in choices if choice.part.is_shown or choice.runs.any()]
        if not involved:
            return True
        if not all(part.is_shown and runs.all() for part, runs in involved):
            return False
        namings = {(part.facts.get("ids"), part.facts.get("types")) for part, _ in involved}
        if len(namings) > 1:
            return False
        selection_path, _ = namings.pop()
        if self.selection.axes:
            return selection_path == self.manifest["ids"]
        return selection_path is not None  # This selection has no names, so any others will do.

    def named_runs(self, choices: list[Choice]) -> Iterable[NamedRuns]:
        """The chosen rows of `runs` as new parts, in the config's order and under its names."""
        if not any(choice.runs.any() for choice in choices):
            return []
        return named_runs(self.parts, choices, self.selection, self.manifest["ids"])

    def runs(self, where: Mapping[str, Any] | None = None, compact: bool = False) -> pa.Table:
        """The table of runs, with the stored names of parameters, such as `game.bet`.

        A `compact` table has ids as numbers, and other text as dictionaries.
        """

        def shaped(table: pa.Table) -> pa.Table:
            if where:
                table = table.filter(_condition(table.schema, where))
            return _compact(table) if compact else table

        def read(choices: list[Choice]) -> list[pa.Table]:
            if self.is_gathered(choices):
                return [shaped(self.parts.read(part, runs)) for part, runs in choices if runs.any()]
            return [shaped(named.table) for named in self.named_runs(choices)]

        empty = _compact(tables.empty("runs")) if compact else tables.empty("runs")
        return pa.concat_tables(self._reading("runs", read) or [empty])

    def rows(self, data_set: str, runs: np.ndarray | None = None) -> list[tuple[Part, pa.Table]]:
        """Curves, policies or states, of all runs or some. Only parts that hold those are read."""
        wanted = None if runs is None else np.sort(runs)

        def read(choices: list[Choice]) -> list[tuple[Part, pa.Table]]:
            found = []
            for part, mask in choices:
                if wanted is not None:
                    mask = mask & ids.contains(wanted, part.ids)
                if mask.any():
                    found.append((part, self.parts.read(part, mask)))
            return found

        return self._reading(data_set, read)

    def table(self, data_set: str, runs: np.ndarray | None = None) -> pa.Table:
        """The same `rows`, as one table."""
        found = [table for _, table in self.rows(data_set, runs)]
        return tables.concatenate(found or [tables.empty(data_set)])

    @functools.cached_property
    def notes(self) -> list[str]:
        """Why an analysis has left gaps."""
        chosen = [part for part, runs in self.choose("runs") if runs.any()]
        return list(dict.fromkeys(note for part in chosen for note in part.facts["notes"]))

    def _reading(self, data_set: str, read: Callable[[list[Choice]], Found]) -> Found:
        while True:
            choices = self.choose(data_set)
            try:
                found = read(choices)
                break
            except FileNotFoundError:  # Another process has moved a part.
                continue
        if not choices or sum(runs.sum() for _, runs in choices) < len(self.selection.wanted):
            self._warn_of_damage(data_set)
        return found

    def _warn_of_damage(self, data_set: str) -> None:
        shelved = [f"{SHELF}/{name}" for name in self.store.names(SHELF)]
        set_aside = [path for path in shelved if path.endswith(".damaged")]
        for path in (*sorted(self.parts.damaged), *set_aside):
            if data_set in path:
                message = "is damaged, so its rows are missing; run the sweep again to solve them"
                warnings.warn(f"{self.store.url}/{path} {message}", stacklevel=2)


def _all_runs(parts: Parts) -> Selection:
    """In place of a selection that is lost: the runs that are shown, or else all that there are."""
    every_part = parts.of("runs")
    shown = [part for part in every_part if part.is_shown]
    return Selection.of(ids.joined([part.ids for part in shown or every_part]))


def _compact(table: pa.Table) -> pa.Table:
    table = table.set_column(0, "run_id", pa.array(ids.from_text(table["run_id"])))
    columns = [x.dictionary_encode() if x.type == pa.string() else x for x in table.columns]
    return pa.table(columns, names=table.column_names)


def _condition(schema: pa.Schema, where: Mapping[str, Any]) -> pc.Expression:
    """The filter for rows in which each named column has the value, or one of the values."""
    names = tables.public_names(schema.names)
    condition = pc.scalar(True)
    for name, value in where.items():
        if name not in names:
            raise InputError(unknown("column", name, names))
        values = _as_list(value)
        if name in ("game", "solver"):
            values += [spelling(str(text)) for text in values]
        column = names.index(name)
        kind = schema.types[column]
        try:
            condition &= pc.field(column).isin(pa.array(values).cast(kind))
        except pa.ArrowException:
            raise InputError(f"the column {name} holds {kind}, so it cannot be {value!r}") from None
    return condition


def _as_list(value: Any) -> list[Any]:
    if hasattr(value, "tolist"):
        value = value.tolist()
    return list(value) if isinstance(value, list | tuple | set | range) else [value]
