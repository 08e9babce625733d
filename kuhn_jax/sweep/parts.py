"""Parts: finished runs as they come, and the only record that resuming trusts.

A part is up to three Parquet files. The `runs` file is written last, so it commits the part. Its
name holds its own checksum, and its metadata those of the others.
"""

import dataclasses
import json
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kuhn_jax.sweep import identity
from kuhn_jax.sweep.store import Store, checksum

FOLDER = "_parts"
_SUFFIX = ".runs.parquet"


@dataclasses.dataclass(frozen=True)
class Part:
    name: str
    ids: np.ndarray
    ok: np.ndarray
    schema: pa.Schema
    has: list[str]  # the data sets and analyses that were asked of its runs
    checksums: dict[str, str]
    notes: list[str]

    def file(self, data_set: str) -> str:
        return (
            f"{FOLDER}/{self.name}"
            if data_set == "runs"
            else f"{FOLDER}/{self.name.partition('.')[0]}.{data_set}.parquet"
        )


def encode(table: pa.Table) -> pa.Buffer:
    """A table as Parquet. Dictionary columns are read back as plain text."""
    sink = pa.BufferOutputStream()
    numbers = {field.name for field in table.schema if pa.types.is_floating(field.type)}
    distinct = numbers | ({"run_id"} if "status" in table.column_names else set())
    repetitive = [name for name in table.column_names if name not in distinct]
    pq.write_table(
        table,
        sink,
        use_dictionary=repetitive,
        write_statistics=False,
        store_schema=bool(table.schema.metadata),
    )
    return sink.getvalue()


def decode(data: Any, columns: list[str] | None = None) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(data)).read(columns, use_threads=False)


def write(
    store: Store, tables: Mapping[str, pa.Table], has: Sequence[str], notes: Sequence[str]
) -> None:
    stem, checksums = f"{time.time_ns():016x}-{uuid.uuid4().hex[:8]}", {}  # names sort by age
    for name, table in tables.items():
        if name != "runs":
            store.write(f"{FOLDER}/{stem}.{name}.parquet", data := encode(table))
            checksums[name] = checksum(data)
    facts = json.dumps({"has": list(has), "checksums": checksums, "notes": list(notes)})
    data = encode(tables["runs"].replace_schema_metadata({"kuhn_jax": facts}))
    store.write(f"{FOLDER}/{stem}.{checksum(data)}{_SUFFIX}", data)


def names(store: Store) -> list[str]:
    return [name for name in store.names(FOLDER) if name.endswith(_SUFFIX)]


def scan(
    store: Store,
    wanted: np.ndarray,
    asked: Sequence[str],
    damaged: list[str],
) -> Iterator[Part]:
    """The sound parts that hold wanted runs with all that is asked. Damaged files are listed."""
    for name in names(store):
        if (data := _verified(store, f"{FOLDER}/{name}", name.split(".")[1], damaged)) is None:
            continue
        schema, table = pq.read_schema(pa.BufferReader(data)), decode(data, ["run_id", "status"])
        ok = pc.equal(table["status"], "ok").to_numpy()
        facts = json.loads(schema.metadata[b"kuhn_jax"])
        part = Part(
            name,
            identity.from_text(table["run_id"]),
            ok,
            schema,
            facts["has"],
            facts["checksums"],
            facts["notes"],
        )
        if set(asked) <= set(part.has) and identity.contains(wanted, part.ids).any():
            files = (
                (part.file(key), expected)
                for key, expected in part.checksums.items()
                if key in asked
            )
            if all(_verified(store, *file, damaged) is not None for file in files):
                yield part


def discard(store: Store, damaged: str) -> None:
    """Take the part that a damaged file belongs to out of use, keeping its files for inspection."""
    stem = damaged.rpartition("/")[2].partition(".")[0]
    for name in names(store):
        if name.startswith(stem):
            try:
                store.write(f"{FOLDER}/{name}.damaged", store.read(f"{FOLDER}/{name}"))
            except FileNotFoundError:
                continue  # another process has just done it
            store.remove(f"{FOLDER}/{name}")


def _verified(store: Store, name: str, expected: str, damaged: list[str]) -> bytes | None:
    try:
        if checksum(data := store.read(name)) == expected:
            return data
    except FileNotFoundError:
        pass
    damaged.append(name)
    return None
