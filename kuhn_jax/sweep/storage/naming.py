"""Stored runs under a config's own names and parameters, and in its order.

A run is stored once, by its content. Two configs may call it by different names, and one config may
list it twice.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from kuhn_jax.sweep.storage import ids, tables
from kuhn_jax.sweep.storage.choosing import Choice
from kuhn_jax.sweep.storage.parts import Parts
from kuhn_jax.sweep.storage.selection import Selection

_ROWS_PER_PART = 2**16
_FROM_THE_CONFIG = ("game", "solver", "iterations", "seed")


class NamedRuns(NamedTuple):
    """What one new part of `runs` holds."""

    table: pa.Table
    facts: dict[str, Any]


def named_runs(
    parts: Parts, choices: list[Choice], selection: Selection, selection_path: str
) -> Iterator[NamedRuns]:
    """The chosen rows as new parts, which all have the same columns."""
    choices = [choice for choice in choices if choice.runs.any()]
    results = [_results(parts.read(part, runs), selection) for part, runs in choices]
    stored = tables.concatenate(results).combine_chunks()
    del results
    pa.default_memory_pool().release_unused()

    # Each row that the config shows has a stored row, or else -1.
    stored_ids = ids.joined([part.ids[runs] for part, runs in choices])
    if selection.axes:
        shown_ids = selection.ids
        stored_rows = ids.Index(stored_ids).find(selection.ids)
    else:
        shown_ids = stored_ids
        stored_rows = np.arange(len(stored_ids))

    notes = list(dict.fromkeys(note for part, _ in choices for note in part.facts["notes"]))
    for marks, rows_with_marks in _rows_by_marks(choices, stored_rows):
        for rows in _cut_into_parts(rows_with_marks, stored_rows, len(stored_ids)):
            run_id = pa.table({"run_id": ids.to_text(shown_ids[rows])})
            names = _names(selection, rows)
            table = tables.in_order(tables.beside(run_id, *names, stored.take(stored_rows[rows])))
            types = f"{table.column_names} {table.schema.types}"
            facts = {"has": marks, "notes": notes, "ids": selection_path, "types": types}
            yield NamedRuns(table, facts)


def _results(table: pa.Table, selection: Selection) -> pa.Table:
    """Stored rows without the columns that the selection gives, and without empty figures."""
    given = ("run_id", *_FROM_THE_CONFIG) if selection.axes else ("run_id",)
    kept = []
    for name in table.column_names:
        is_parameter = "." in name
        is_empty = table[name].null_count == len(table)
        if name.partition(".")[0] not in given and (is_parameter or not is_empty):
            kept.append(name)
    return table.select(kept)


def _names(selection: Selection, rows: np.ndarray) -> list[pa.Table]:
    """The columns that say what some of the config's runs are."""
    if not selection.axes:
        return []
    axes = selection.rows(rows)
    return [axis.select([name for name in axis.column_names if name != "hash"]) for axis in axes]


def _rows_by_marks(
    choices: list[Choice], stored_rows: np.ndarray
) -> list[tuple[tuple[str, ...], np.ndarray]]:
    """The shown rows that have each set of marks, since a part has one set for all its rows."""
    mark_sets = sorted({part.marks for part, _ in choices})
    set_of_part = [mark_sets.index(part.marks) for part, _ in choices]
    set_of_stored_row = np.repeat(set_of_part, [runs.sum() for _, runs in choices])
    set_of_row = np.where(stored_rows < 0, -1, set_of_stored_row[stored_rows])
    rows = {marks: np.flatnonzero(set_of_row == number) for number, marks in enumerate(mark_sets)}
    return [(marks, rows[marks]) for marks in sorted(rows, key=lambda marks: rows[marks][0])]


def _cut_into_parts(rows: np.ndarray, stored_rows: np.ndarray, stored: int) -> list[np.ndarray]:
    """Shown rows, cut to the size of a part. All rows of one run go where its first does."""
    first_position = np.empty(stored, int)
    # Of several assignments to one place the last holds, so they are made backwards.
    first_position[stored_rows[rows[::-1]]] = np.arange(len(rows))[::-1]
    part_numbers = first_position[stored_rows[rows]] // _ROWS_PER_PART
    return [rows[part_numbers == number] for number in ids.distinct(part_numbers)]
