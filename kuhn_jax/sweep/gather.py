"""Gathering parts into the three data sets: the config's finished runs, once each.

What is gathered depends only on the manifest and the parts. So processes that gather at once need
no lock: each looks again when it is done, and repeats if either has changed.
"""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kuhn_jax.core.errors import InputError
from kuhn_jax.sweep import identity, parts, tables
from kuhn_jax.sweep.parts import Part
from kuhn_jax.sweep.store import Store, checksum

RUNS_FILE = "runs/runs.parquet"
_RECEIPT = f"{parts.FOLDER}/gathered.json"

Choice = list[tuple[Part, np.ndarray]]
"""Parts, each with a mask of the rows to take."""


def require_manifest(store: Store) -> dict[str, Any]:
    if (manifest := store.manifest()) is None:
        raise InputError(f"{store.url} holds no results; run a sweep with this output first")
    return manifest


def selection(manifest: dict[str, Any]) -> list[Any]:
    """What of a manifest decides which rows are gathered."""
    return [manifest["ids"], manifest["asked"]]


def current_receipt(store: Store) -> dict[str, Any] | None:
    """What the last gathering found, if nothing has changed since."""
    try:
        found = json.loads(store.read(_RECEIPT))
    except (FileNotFoundError, ValueError):
        return None
    return found if (found["sizes"], found["view"]) == (_sizes(store), _view(store)) else None


def gather(store: Store) -> dict[str, Any]:
    """Write the folder's data sets, and return the receipt."""
    while True:
        view = _view(store)
        found = {"view": view, **write_data_sets(store, require_manifest(store), store)}
        store.write(_RECEIPT, json.dumps(found).encode())
        if _view(store) == view:
            return found


def write_data_sets(store: Store, manifest: dict[str, Any], target: Store) -> dict[str, Any]:
    """The receipt has the files' `sizes`, the `parameters`' columns and some `notes`."""
    if (stored := store.read_arrays(manifest["ids"])) is None:
        raise InputError(
            f"{store.url}/{manifest['ids']} is missing or damaged; run the sweep again"
        )
    wanted, asked = stored[0], manifest["asked"]
    damaged: list[str] = []
    choice = _choose(list(parts.scan(store, wanted, asked, damaged)), wanted)
    for name in tables.DATA_SETS[1:]:
        _gather_rows(store, target, name, choice if name in asked else [])
    parameters = _gather_runs(store, target, choice)
    notes = [note for part, _ in choice for note in part.notes]
    notes += [f"{name} is damaged; run the sweep again to solve its runs." for name in damaged]
    return {"sizes": _sizes(target), "parameters": parameters, "notes": list(dict.fromkeys(notes))}


def _view(store: Store) -> str:
    return checksum(json.dumps([selection(require_manifest(store)), parts.names(store)]).encode())


def _sizes(store: Store) -> dict[str, dict[str, int]]:
    listed = ((name, store.sizes(name).items()) for name in tables.DATA_SETS)
    return {
        name: {f: size for f, size in files if f.endswith(".parquet")} for name, files in listed
    }


def _choose(found: list[Part], wanted: np.ndarray) -> Choice:
    """For each wanted run its oldest success, or else its newest failure."""
    taken = np.zeros(len(wanted), bool)
    masks = {part.name: np.zeros(len(part.ids), bool) for part in found}
    for success, ordered in ((True, found), (False, found[::-1])):
        for part in ordered:
            position = np.minimum(np.searchsorted(wanted, part.ids), len(wanted) - 1)
            new = (part.ok == success) & (wanted[position] == part.ids) & ~taken[position]
            taken[position[new]] = True
            masks[part.name] |= new
    return [(part, masks[part.name]) for part in found if masks[part.name].any()]


def _gather_rows(store: Store, target: Store, name: str, choice: Choice) -> None:
    """Curves or policies. Their schema is fixed, so a part that is taken whole is just copied."""
    sources = {
        f"{part.name.partition('.')[0]}-{checksum(mask.tobytes())}.parquet": (part, mask)
        for part, mask in choice
        if name in part.checksums
    }
    _remove_others(target, name, list(sources) or ["empty.parquet"])
    if not sources:
        target.write(f"{name}/empty.parquet", parts.encode(tables.empty(name)))
    for file, (part, mask) in sources.items():
        if mask.all() and _holds(target, f"{name}/{file}", part.checksums[name]):
            continue
        data = store.read(part.file(name))
        if not mask.all():
            table, ids = parts.decode(data), identity.to_text(part.ids[mask])
            data = parts.encode(table.filter(pc.is_in(table["run_id"], ids)))
        target.write(f"{name}/{file}", data)


def _holds(store: Store, name: str, expected: str) -> bool:
    try:
        return checksum(store.read(name)) == expected
    except FileNotFoundError:
        return False


def _gather_runs(store: Store, target: Store, choice: Choice) -> dict[str, list[str]]:
    """One file under one schema, since pandas takes a folder's columns from its first file."""
    schema = tables.common_schema([tables.empty("runs").schema, *(p.schema for p, _ in choice)])
    names = _column_names(schema.names)
    renamed = pa.schema([field.with_name(name) for field, name in zip(schema, names)])
    repetitive = sorted(set(names) - {"run_id", "value", "exploitability", "nash_conv"})
    _remove_others(target, "runs", ["runs.parquet"])
    with (
        target.writing(RUNS_FILE) as file,
        pq.ParquetWriter(file, renamed, use_dictionary=repetitive) as writer,
    ):
        pending: list[pa.Table] = []
        for k, (part, mask) in enumerate(choice):
            rows = parts.decode(store.read(part.file("runs"))).filter(mask)
            pending.append(tables.conform(rows, schema))
            if sum(map(len, pending)) >= 2**16 or k == len(choice) - 1:
                writer.write_table(pa.concat_tables(pending).rename_columns(names))
                pending = []
    pairs = list(zip(schema.names, names))
    return {
        kind: [new for old, new in pairs if old.startswith(f"{kind}.")]
        for kind in ("game", "solver")
    }


def _column_names(stored: list[str]) -> list[str]:
    """Parts call a parameter `game.bet`. It becomes `bet`, or `game_bet` where that would clash."""
    bare = [name.rpartition(".")[2] for name in stored]
    return [
        short if bare.count(short) == 1 else name.replace(".", "_")
        for name, short in zip(stored, bare)
    ]


def _remove_others(store: Store, folder: str, kept: list[str]) -> None:
    for name in set(store.names(folder)) - set(kept):
        if name.endswith(".parquet"):
            store.remove(f"{folder}/{name}")
