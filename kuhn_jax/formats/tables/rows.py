"""A table one row at a time, for locks, which give only some rows of a policy table."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.core.errors import InputError
from kuhn_jax.formats.tables.cells import whole_number
from kuhn_jax.formats.tables.labels import batch_columns
from kuhn_jax.formats.tables.sources import open_table


class Row(NamedTuple):
    place: str
    cells: dict[str, Any]  # By the column's name, in lower case.


def read_rows(source: Any) -> tuple[str, list[Row]]:
    """A name for the source, and its rows."""
    table = open_table(source)
    by_row = zip(*map(table.cells, table.columns.values()))
    rows = [Row(table.place(k), dict(zip(table.columns, cells))) for k, cells in enumerate(by_row)]
    return table.name, rows


def by_batch_index(rows: list[Row], read: Callable[[list[Row]], list[Any]]) -> list[np.ndarray]:
    """Each player's `[*batch, row]`, where `read` gives those of one member of the batch."""
    members: dict[tuple[int, ...], list[Row]] = {}
    for row in rows:
        try:
            index = tuple(whole_number(name, row.cells[name]) for name in batch_columns(row.cells))
        except InputError as error:
            raise InputError(f"{row.place}: {error}") from None
        members.setdefault(index, []).append(row)
    batch = tuple(max(axis) + 1 for axis in zip(*members))
    policies = [read(members.get(index, [])) for index in np.ndindex(batch)]
    return [np.stack(own).reshape(*batch, len(own[0])) for own in zip(*policies)]
