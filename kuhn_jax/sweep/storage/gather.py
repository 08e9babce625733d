"""Gathering: moving one config's rows into the data sets' folders, and all others to the shelf.

A row is removed only once a *newer* part holds it. So the newest copy outlives any kill, and any
other process that gathers at the same time, and no lock is needed. Parts leave a data set before
others enter it, so it never shows a row twice.
"""

import contextlib
import itertools
import random
import time

import numpy as np

from kuhn_jax.sweep.storage import format_1, ids, manifest, tables
from kuhn_jax.sweep.storage.parts import SHELF, Part
from kuhn_jax.sweep.storage.reader import Choice, Reader

_PATIENCE = 12  # rounds, after which another process that wants other rows may have its way


def gather(reader: Reader) -> None:
    """`runs` goes last, so if that is gathered, all is."""
    store, parts = reader.store, reader.parts
    reader.manifest = manifest.write(store, reader.manifest)
    for name in tables.DATA_SETS:
        for round_ in range(_PATIENCE):
            with contextlib.suppress(FileNotFoundError):  # another process has moved a part
                if not _changed(reader, name):
                    break
            time.sleep(random.uniform(0, 0.01 * 2**round_) * (round_ > 1))
    for path in sorted(parts.damaged):
        with contextlib.suppress(FileNotFoundError):
            folder, _, name = path.partition("/")
            store.move(path, f"{SHELF}/{name if folder in name else f'{folder}.{name}'}.damaged")
    parts.damaged.clear()
    if reader.manifest["has_copies"]:
        store.remove(format_1.RECEIPT)
        reader.manifest = manifest.write(store, reader.manifest | {"has_copies": False})


def _changed(reader: Reader, name: str) -> bool:
    """One round, and whether it found anything to do."""
    parts, choices = reader.parts, reader.choose(name)
    kept = _worth_keeping(choices, reader.selection.wanted)
    spent = [x.part for x, own in zip(choices, kept) if not (x.runs.any() or own.any())]
    if spent:
        for part in spent:
            parts.store.remove(part.path)
        return True

    entering: list[Part] = []
    renames = name == "runs" and not reader.is_gathered(choices)
    if renames and any(x.runs.any() for x in choices):
        entering = [parts.write(name, *new) for new in reader.named_runs(choices)]
    changed = False
    for (part, shown), shelved in zip(choices, kept):
        is_current = not part.facts.get("is_old")
        if is_current and shown.all() and not renames:
            entering += [part] * (not part.is_shown)
        elif is_current and shelved.all():
            if part.is_shown:
                parts.move(part, SHELF)
        else:
            if shelved.any():
                parts.write(name, parts.read(part, shelved), part.facts)
            if shown.any() and not renames:
                entering.append(parts.write(name, parts.read(part, shown), part.facts))
            parts.store.remove(part.path)
            changed = True
    _mark_if_empty(reader, name, not any(x.runs.any() for x in choices))
    for part in entering:
        parts.move(part, name)
    return changed or bool(entering)


def _worth_keeping(choices: list[Choice], wanted: np.ndarray) -> list[np.ndarray]:
    """The rows that are not chosen, unless a newer part has all that they have."""
    kept = [~runs for _, runs in choices]
    for (part, _), own in zip(choices, kept):
        own[~part.ok] &= ~ids.contains(wanted, part.ids[~part.ok])
    if not any(own.any() for own in kept):
        return kept
    ages = sorted(range(len(choices)), key=lambda k: sorted(choices[k].part.facts["has"]))
    for has, group in itertools.groupby(ages, lambda k: sorted(choices[k].part.facts["has"])):
        sound = {k: choices[k].part.ids[choices[k].part.ok] for k in group}
        index = ids.Index(ids.joined(list(sound.values())))
        newest = np.r_[np.repeat(list(sound), list(map(len, sound.values()))), -1]
        for k, ((part, _), own) in enumerate(zip(choices, kept)):
            if own.any() and set(part.facts["has"]) <= set(has):
                own &= newest[index.find(part.ids)] <= k
    return kept


def _mark_if_empty(reader: Reader, name: str, is_empty: bool) -> None:
    """pandas needs a file to read no rows from."""
    store, path = reader.store, f"{name}/empty.parquet"
    if "empty.parquet" not in store.names(name):
        if is_empty and name != "state":
            store.write(path, tables.encode(tables.empty(name)))
    elif not is_empty:
        with contextlib.suppress(ValueError):
            if not tables.decode(store.read(path)).metadata.num_rows:
                store.remove(path)
