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

from kuhn_jax.sweep import identity, parts, tables
from kuhn_jax.sweep.parts import Part
from kuhn_jax.sweep.store import Store, checksum

_RECEIPT = f"{parts.FOLDER}/gathered.json"

Choice = list[tuple[Part, np.ndarray]]
"""Parts, each with a mask of the rows to take."""


def require_manifest(store: Store) -> dict[str, Any]:
    if (manifest := store.manifest()) is None:
        raise ValueError(f"{store.url} holds no results; run a sweep with this output first")
    return manifest


def current_receipt(store: Store) -> dict[str, Any] | None:
    """What the last gathering found, if nothing has changed since."""
    try:
        found = json.loads(store.read(_RECEIPT))
    except (FileNotFoundError, ValueError):
        return None
    intact = all(store.list(name) == found["files"][name] for name in tables.DATA_SETS)
    return found if intact and found["view"] == _view(store)[0] else None


def gather(store: Store) -> dict[str, Any]:
    """Write the data sets. Returns a receipt with the `parameters`' columns and some `notes`."""
    while True:
        view, manifest, listed = _view(store)
        if (plan := store.read_arrays(manifest["plan"])) is None:
            raise ValueError(
                f"{store.url}/{manifest['plan']} is missing or damaged; run the sweep again "
                "to restore it"
            )
        damaged: list[str] = []
        choice = _choose(
            list(parts.scan(store, listed, plan[0], manifest["asked"], damaged)), plan[0]
        )
        files = {
            name: _gather_rows(store, name, choice if name in manifest["asked"] else [])
            for name in tables.DATA_SETS[1:]
        }
        files["runs"], parameters = _gather_runs(store, choice)
        notes = [note for part, _ in choice for note in part.notes]
        notes += [
            f"{name} is damaged, so its runs are left out; run the sweep again to solve them."
            for name in damaged
        ]
        found = {
            "view": view,
            "files": files,
            "parameters": parameters,
            "notes": list(dict.fromkeys(notes)),
        }
        store.write(_RECEIPT, json.dumps(found).encode())
        if _view(store)[0] == view:
            return found


def _view(store: Store) -> tuple[str, dict[str, Any], list[str]]:
    manifest, listed = require_manifest(store), parts.names(store)
    return (
        checksum(json.dumps([manifest["plan"], manifest["asked"], listed]).encode()),
        manifest,
        listed,
    )


def _choose(found: list[Part], wanted: np.ndarray) -> Choice:
    """For each wanted run its oldest success, or else its newest failure."""
    taken, masks = (
        np.zeros(len(wanted), bool),
        {part.name: np.zeros(len(part.ids), bool) for part in found},
    )
    for part, success in [
        *((p, True) for p in found),
        *((p, False) for p in found[::-1] if not p.ok.all()),
    ]:
        position = np.minimum(np.searchsorted(wanted, part.ids), len(wanted) - 1)
        new = (part.ok == success) & (wanted[position] == part.ids) & ~taken[position]
        taken[position[new]] = True
        masks[part.name] |= new
    return [(part, masks[part.name]) for part in found if masks[part.name].any()]


def _gather_rows(store: Store, name: str, choice: Choice) -> list[str]:
    """Curves or policies. Their schema is fixed, so a part that is taken whole is just copied."""
    sources = {
        f"{part.name.partition('.')[0]}-{checksum(mask.tobytes())}.parquet": (part, mask)
        for part, mask in choice
        if name in part.checksums
    }
    _remove_others(store, name, list(sources) or ["empty.parquet"])
    if not sources:
        store.write(f"{name}/empty.parquet", parts.encode(tables.empty(name)))
    present = set(store.list(name))
    for file, (part, mask) in sources.items():
        if mask.all() and file in present and _holds(store, f"{name}/{file}", part.checksums[name]):
            continue
        data = store.read(part.file(name))
        if not mask.all():
            table = parts.decode(data)
            data = parts.encode(
                table.filter(pc.is_in(table["run_id"], identity.to_text(part.ids[mask])))
            )
        store.write(f"{name}/{file}", data)
    return sorted(sources) or ["empty.parquet"]


def _holds(store: Store, name: str, expected: str) -> bool:
    try:
        return checksum(store.read(name)) == expected
    except FileNotFoundError:
        return False


def _gather_runs(store: Store, choice: Choice) -> tuple[list[str], dict[str, list[str]]]:
    """One file under one schema, since pandas takes a folder's columns from its first file."""
    schema = tables.common_schema(
        [tables.empty("runs").schema, *(part.schema for part, _ in choice)]
    )
    names = _column_names(schema.names)
    renamed = pa.schema([field.with_name(name) for field, name in zip(schema, names)])
    _remove_others(store, "runs", ["runs.parquet"])
    with (
        store.writing("runs/runs.parquet") as file,
        pq.ParquetWriter(file, renamed, use_dictionary=names[1:7] + names[11:]) as writer,
    ):
        pending: list[pa.Table] = []
        for k, (part, mask) in enumerate(choice):
            pending.append(
                tables.conform(parts.decode(store.read(part.file("runs"))).filter(mask), schema)
            )
            if sum(map(len, pending)) >= 2**16 or k == len(choice) - 1:
                writer.write_table(pa.concat_tables(pending).rename_columns(names))
                pending = []
    kinds = ("game", "solver")
    return ["runs.parquet"], {
        kind: [n for old, n in zip(schema.names, names) if old.startswith(f"{kind}.")]
        for kind in kinds
    }


def _column_names(stored: list[str]) -> list[str]:
    """Parts call a parameter `game.bet`. It becomes `bet`, or `game_bet` where that would clash."""
    bare = [name.rpartition(".")[2] for name in stored]
    return [
        short if bare.count(short) == 1 else name.replace(".", "_")
        for name, short in zip(stored, bare)
    ]


def _remove_others(store: Store, folder: str, kept: list[str]) -> None:
    for name in set(store.list(folder)) - set(kept):
        if name.endswith(".parquet"):
            store.remove(f"{folder}/{name}")
