"""Results folders of earlier releases. Reading one changes nothing. The first writer converts it.

Release 0.1.0 wrote format 1. Release 0.2.0 wrote today's format, but left out the columns of some
parameters that were at their defaults.
"""

import contextlib
import dataclasses
from typing import Any

import numpy as np
import pyarrow as pa

from kuhn_jax.migrations import format_1
from kuhn_jax.migrations.later_parameters import with_every_parameter
from kuhn_jax.sweep.storage import manifest
from kuhn_jax.sweep.storage.choosing import Choice
from kuhn_jax.sweep.storage.parts import SHELF, Part, Parts
from kuhn_jax.sweep.storage.reader import Reader
from kuhn_jax.sweep.storage.selection import Selection
from kuhn_jax.sweep.storage.store import Store
from kuhn_jax.sweep.storage.tables import DATA_SETS

Manifest = dict[str, Any]


def parts(store: Store, found: Manifest) -> Parts:
    """The folder's parts. In a folder that was never of format 1, such names are the user's."""
    # Release 0.2.0 noted `has_copies` until it had converted a folder of format 1.
    if found["format_version"] == 1 or found.get("has_copies"):
        return format_1.Format1Parts(store)
    return Parts(store)


def of_unknown_age(store: Store, defaults: Manifest) -> Manifest | None:
    """What stands in for a lost manifest; None if the folder has no results of any release."""
    found = defaults | {"has_copies": True}
    every_part = parts(store, found)
    return found if any(every_part.of(data_set) for data_set in DATA_SETS) else None


def reader(store: Store, found: Manifest) -> Reader:
    """A reader that shows the folder as if it had been converted."""
    arrays = store.read_arrays(found["ids"])
    has_only_ids = arrays is not None and len(arrays) == 1  # as in format 1
    selection = Selection.of(arrays[0]) if has_only_ids else None
    opened = _ReaderOfOldFolder(parts(store, found), found, selection)
    axes = [with_every_parameter(axis) for axis in opened.selection.axes]
    opened.selection = dataclasses.replace(opened.selection, axes=axes)
    return opened


class _ReaderOfOldFolder(Reader):
    def is_gathered(self, choices: list[Choice]) -> bool:
        # Until the folder is converted its runs lack columns, so they are named afresh.
        return manifest.is_current(self.manifest) and super().is_gathered(choices)

    def named_runs(self, choices: list[Choice]) -> Any:
        named = list(super().named_runs(choices))
        if self.selection.axes or not named:
            return named
        # The runs keep their stored names. They are filled together, to get the same columns.
        filled = with_every_parameter(pa.concat_tables(part.table for part in named))
        starts = np.cumsum([0, *(len(part.table) for part in named)])
        return [
            part._replace(table=filled.slice(start, len(part.table)))
            for part, start in zip(named, starts)
        ]


def convert(store: Store, found: Manifest) -> None:
    """Rewrite the folder in today's format.

    Each part is removed only once its rows are in a new one, and the manifest changes last. So a
    conversion that is killed loses nothing, and the next writer finishes it.
    """
    old = reader(store, found)
    # A lost selection is inferred from which parts are shown, so it is saved before they move.
    found = manifest.write(store, found | {"ids": old.selection.save(store, SHELF)})
    for data_set in DATA_SETS:
        for part in old.parts.of(data_set):
            keeps_stored_names = data_set == "runs" and not old.selection.axes
            if format_1.is_format_1(part) or keeps_stored_names:
                with contextlib.suppress(FileNotFoundError):  # Another process has converted it.
                    _rewrite(old.parts, part)
    old.parts.set_damaged_aside()
    if isinstance(old.parts, format_1.Format1Parts):
        store.remove(format_1.RECEIPT)
    found.pop("has_copies", None)
    current = {"format_version": manifest.FORMAT_VERSION, "revision": manifest.REVISION}
    manifest.write(store, found | current)


def _rewrite(old_parts: Parts, part: Part) -> None:
    table = old_parts.read(part)
    if part.data_set == "runs":
        table = with_every_parameter(table)
    old_parts.write(part.data_set, table, format_1.current_facts(part))
    old_parts.store.remove(part.path)
