"""Gathering: moving one config's rows into the data sets' folders, and all others to the shelf.

A row is removed only once a *newer* part holds it. So the newest copy outlives any kill, and any
other process that gathers at the same time, and no lock is needed. Parts leave a data set before
others enter it, so it never shows a row twice.
"""

import contextlib
import random
import time

import numpy as np

from kuhn_jax.sweep.storage import folder, ids, manifest, tables
from kuhn_jax.sweep.storage.choosing import Choice
from kuhn_jax.sweep.storage.parts import SHELF, Part, Parts
from kuhn_jax.sweep.storage.reader import Reader

_MOST_ROUNDS = 12  # After these, another process that wants other rows may have its way.
_ROUNDS_WHEN_ALONE = 2  # Any more are a sign that another process is gathering too.


def gather(reader: Reader) -> None:
    """Gather every data set. `runs` goes last, so if that is gathered, all are."""
    store = reader.store
    if folder.upgrade(store, reader.manifest):
        reader.turn_to(Parts(store), manifest.require(store))
    reader.manifest = manifest.write(store, reader.manifest)
    for data_set in tables.DATA_SETS:
        for attempt in range(_MOST_ROUNDS):
            with contextlib.suppress(FileNotFoundError):  # Another process has moved a part.
                if not _one_round(reader, data_set):
                    break
            if attempt >= _ROUNDS_WHEN_ALONE:
                time.sleep(random.uniform(0, 0.01 * 2**attempt))
    reader.parts.set_damaged_aside()


def _one_round(reader: Reader, data_set: str) -> bool:
    """Bring a data set nearer to being gathered, and say whether there was anything to do."""
    parts = reader.parts
    choices = reader.choose(data_set)
    to_shelve = _worth_keeping(choices, reader.selection.wanted)
    spent = [
        part for (part, shown), shelved in zip(choices, to_shelve) if not (shown | shelved).any()
    ]
    if spent:
        for part in spent:
            parts.store.remove(part.path)
        return True

    # Runs are shown under the config's names, so all of their parts may have to be written again.
    entering: list[Part] = []
    is_renaming = data_set == "runs" and not reader.is_gathered(choices)
    if is_renaming:
        for named in reader.named_runs(choices):
            entering.append(parts.write(data_set, named.table, named.facts))

    has_split_a_part = False
    for (part, shown), shelved in zip(choices, to_shelve):
        if shown.all() and not is_renaming:
            if not part.is_shown:
                entering.append(part)
        elif shelved.all():
            if part.is_shown:
                parts.move(part, SHELF)
        else:
            if shelved.any():
                parts.write(data_set, parts.read(part, shelved), part.facts)
            if shown.any() and not is_renaming:
                entering.append(parts.write(data_set, parts.read(part, shown), part.facts))
            parts.store.remove(part.path)
            has_split_a_part = True

    _mark_if_empty(reader, data_set, is_empty=not any(shown.any() for _, shown in choices))
    for part in entering:
        parts.move(part, data_set)
    return has_split_a_part or bool(entering)


def _worth_keeping(choices: list[Choice], wanted: np.ndarray) -> list[np.ndarray]:
    """For each part, a mask of the runs that are not chosen, and yet may serve another config.

    A failure is dropped if its run is shown from elsewhere. Any row is dropped if a newer part has
    a success of its run, with all of its marks.
    """
    parts = [choice.part for choice in choices]
    masks = [~choice.runs for choice in choices]
    for part, mask in zip(parts, masks):
        mask[~part.ok] &= ~ids.contains(wanted, part.ids[~part.ok])
    if not any(mask.any() for mask in masks):
        return masks

    # The parts come oldest first, so a higher position means a newer part.
    for marks in sorted({part.marks for part in parts}):
        positions = [position for position, part in enumerate(parts) if part.marks == marks]
        successes = [parts[position].ids[parts[position].ok] for position in positions]
        index = ids.Index(ids.joined(successes))
        # The index finds -1 for a run that it lacks, which is here the position of no part.
        holders = np.append(np.repeat(positions, list(map(len, successes))), -1)
        for position, (part, mask) in enumerate(zip(parts, masks)):
            if mask.any() and set(part.marks) <= set(marks):
                mask &= holders[index.find(part.ids)] <= position
    return masks


def _mark_if_empty(reader: Reader, data_set: str, is_empty: bool) -> None:
    """Give a data set without rows an empty file, since pandas cannot read an empty folder."""
    store = reader.store
    path = f"{data_set}/empty.parquet"
    has_file = "empty.parquet" in store.names(data_set)
    if is_empty and not has_file and data_set != "state":
        store.write(path, tables.encode(tables.empty(data_set)))
    if has_file and not is_empty:
        # A file of this name that has rows, or is not Parquet, is the user's.
        with contextlib.suppress(ValueError):
            if tables.decode(store.read(path)).metadata.num_rows == 0:
                store.remove(path)
