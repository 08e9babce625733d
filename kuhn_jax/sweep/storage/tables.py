"""The data sets as Arrow tables: their columns, and how results become rows."""

import functools
import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kuhn_jax.analysis.skill.leverage import SkillLuck
from kuhn_jax.core.shape import Shape
from kuhn_jax.formats.tables import label_columns

DATA_SETS = ("curves", "policies", "state", "runs")
RUN_FIELDS = {
    "run_id": pa.string(),
    "game": pa.string(),
    "solver": pa.string(),
    "seed": pa.int64(),
    "iterations": pa.int64(),
    "dtype": pa.string(),
    "status": pa.string(),
    "value": pa.float64(),
    "exploitability": pa.float64(),
    "nash_conv": pa.float64(),
    "bluff_frequency": pa.float64(),
    "target_exploitability": pa.float64(),
    "stopped_at": pa.int64(),
    "kuhn_jax_version": pa.string(),
}
RESERVED = (*RUN_FIELDS, "iteration", "exact_value", "bluff_low", "bluff_high", *SkillLuck._fields)
_LABEL_FIELDS = {
    "player": pa.int64(),
    "infoset": pa.string(),
    "hand": pa.int64(),
    "board": pa.int64(),
    "history": pa.string(),
    "action": pa.string(),
}


def empty(name: str) -> pa.Table:
    """A data set without rows."""
    figures = {"value": pa.float64(), "exploitability": pa.float64()}
    fields = {
        "runs": RUN_FIELDS,
        "curves": {"iteration": pa.int64(), **figures},
        "policies": {**_LABEL_FIELDS, "probability": pa.float64()},
    }
    return pa.schema({"run_id": pa.string()} | fields.get(name, {})).empty_table()


def curves(ids: pa.Array, iteration: np.ndarray, figures: Mapping[str, np.ndarray]) -> pa.Table:
    """Rows from `[run, checkpoint]` arrays. A run that froze ends where it did."""
    kept = np.flatnonzero(np.diff(iteration, prepend=-1) > 0)
    run = pa.DictionaryArray.from_arrays((kept // iteration.shape[1]).astype(np.int32), ids)
    columns = {"iteration": iteration.astype(np.int64), **figures}
    return pa.table({"run_id": run, **{name: x.ravel()[kept] for name, x in columns.items()}})


def packed(ids: pa.Array, arrays: Mapping[str, np.ndarray]) -> tuple[pa.Table, dict[str, Any]]:
    """Rows from `[run, ...]` arrays, as bytes; and the dtypes and shapes that `unpacked` needs."""
    columns = {
        name: pa.array([row.tobytes() for row in x], pa.binary()) for name, x in arrays.items()
    }
    forms = {name: [x.dtype.str, *x.shape[1:]] for name, x in arrays.items()}
    return pa.table({"run_id": ids, **columns}), forms


def unpacked(table: pa.Table, forms: Mapping[str, Any]) -> dict[str, np.ndarray]:
    return {
        name: np.frombuffer(b"".join(table[name].to_pylist()), dtype).reshape(len(table), *shape)
        for name, (dtype, *shape) in forms.items()
    }


def policies(ids: pa.Array, shape: Shape, probability: np.ndarray) -> pa.Table:
    """Rows from `[run, row]` probabilities. Labels are cheap indices into dictionaries."""
    runs, rows = probability.shape
    run = pa.DictionaryArray.from_arrays(np.repeat(np.arange(runs, dtype=np.int32), rows), ids)
    labels = _labels(shape).take(np.tile(np.arange(rows, dtype=np.int32), runs))
    return beside(pa.table({"run_id": run}), labels, pa.table({"probability": probability.ravel()}))


@functools.lru_cache(maxsize=8)
def _labels(shape: Shape) -> pa.Table:
    columns = {
        name: pa.array(values, _LABEL_FIELDS[name]) for name, values in label_columns(shape).items()
    }
    return pa.table(
        {k: c.dictionary_encode() if c.type == pa.string() else c for k, c in columns.items()}
    )


def nested(values: np.ndarray) -> pa.Array:
    """An array as a column of numbers, or of lists of them."""
    column = pa.array(values.ravel())
    for length in values.shape[:0:-1]:
        column = pa.ListArray.from_arrays(
            np.arange(0, len(column) + 1, length, dtype=np.int32), column
        )
    return column


def beside(*tables: pa.Table) -> pa.Table:
    return pa.table({name: table[name] for table in tables for name in table.column_names})


def concatenate(tables: Sequence[pa.Table]) -> pa.Table:
    """All rows and columns. A column that holds things of different kinds becomes text."""

    def column(name: str) -> pa.ChunkedArray:
        own = [
            table[name] if name in table.column_names else pa.nulls(len(table)) for table in tables
        ]
        try:
            kinds = [pa.schema({name: kind}) for kind in {x.type for x in own}]
            kind = pa.unify_schemas(kinds, promote_options="permissive")[0].type
            own = [x.cast(kind) for x in own]
        except pa.ArrowException:
            own, kind = list(map(_as_text, own)), pa.string()
        return pa.chunked_array([chunk for x in own for chunk in getattr(x, "chunks", [x])], kind)

    names = dict.fromkeys(name for table in tables for name in table.column_names)
    return pa.table({name: column(name) for name in names})


def in_order(runs: pa.Table) -> pa.Table:
    """With the columns that all runs have, then the parameters, and then the rest."""
    runs = concatenate([empty("runs"), runs])
    first = [x for kind in ("game.", "solver.") for x in runs.column_names if x.startswith(kind)]
    return runs.select(list(dict.fromkeys([*RUN_FIELDS, *first, *runs.column_names])))


def _as_text(column: Any) -> Any:
    if not pa.types.is_nested(column.type):
        return column.cast(pa.string())
    return pa.array([None if x is None else str(x) for x in column.to_pylist()], pa.string())


def public_names(stored: Sequence[str]) -> list[str]:
    """We call a parameter `game.bet`. Users see `bet`, or `game_bet` where that would clash."""
    bare = [name.rpartition(".")[2] for name in stored]
    return [x if bare.count(x) == 1 else name.replace(".", "_") for name, x in zip(stored, bare)]


def encode(table: pa.Table, facts: Mapping[str, Any] | None = None) -> pa.Buffer:
    """A table as Parquet. Dictionary columns are read back as plain text."""
    sink, is_runs = pa.BufferOutputStream(), "status" in table.column_names
    numbers = (f.name for f in table.schema if pa.types.is_floating(f.type) or f.name == "hash")
    distinct = {"run_id", "value", "exploitability", "nash_conv"} if is_runs else set(numbers)
    repetitive = [name for name in table.column_names if name not in distinct]
    options = {"use_dictionary": repetitive, "write_statistics": False, "store_schema": False}
    with pq.ParquetWriter(sink, table.schema, **options) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"kuhn_jax": json.dumps(facts)})
    return sink.getvalue()


def decode(data: Any, **options: Any) -> pq.ParquetFile:
    return pq.ParquetFile(pa.BufferReader(data), **options)


def decode_some(data: Any, ids: pa.Array) -> pa.Table:
    """The rows of some runs. Text is spelled out for those alone."""
    schema = decode(data).schema_arrow
    words = [field.name for field in schema if field.type == pa.string()]
    table = decode(data, read_dictionary=words).read(use_threads=False)
    masks = [pc.is_in(x.dictionary, ids).take(x.indices) for x in table["run_id"].chunks]
    return table.filter(pa.chunked_array(masks, pa.bool_())).cast(schema)
