"""The data sets as Arrow tables: their columns, and how results become rows."""

import functools
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kuhn_jax.analysis.skill.leverage import SkillLuck
from kuhn_jax.core.shape import Shape
from kuhn_jax.formats.tables import label_columns

OPTIONAL_DATA_SETS = ("curves", "policies", "state")
DATA_SETS = (*OPTIONAL_DATA_SETS, "runs")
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
    """Rows from `[run, checkpoint]` arrays. A run that met its target ends where it did."""
    # Such a run repeats its last iteration at the later checkpoints.
    kept = np.flatnonzero(np.diff(iteration, prepend=-1) > 0)
    _, checkpoints = iteration.shape
    run_id = pa.DictionaryArray.from_arrays((kept // checkpoints).astype(np.int32), ids)
    columns = {"iteration": iteration.astype(np.int64), **figures}
    return pa.table({"run_id": run_id, **{name: x.ravel()[kept] for name, x in columns.items()}})


def packed(ids: pa.Array, arrays: Mapping[str, np.ndarray]) -> tuple[pa.Table, dict[str, Any]]:
    """Rows from `[run, ...]` arrays, as bytes; and the dtypes and shapes that `unpacked` needs."""
    columns = {
        name: pa.array([row.tobytes() for row in x], pa.binary()) for name, x in arrays.items()
    }
    forms = {name: [x.dtype.str, *x.shape[1:]] for name, x in arrays.items()}
    return pa.table({"run_id": ids, **columns}), forms


def unpacked(table: pa.Table, forms: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """The arrays `[run, ...]` that `packed` was given."""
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
    columns = {}
    for name, values in label_columns(shape).items():
        column = pa.array(values, _LABEL_FIELDS[name])
        columns[name] = column.dictionary_encode() if column.type == pa.string() else column
    return pa.table(columns)


def nested(values: np.ndarray) -> pa.Array:
    """An array as a column of numbers, or of lists of them. The lists may be empty."""
    column = pa.array(values.ravel())
    for axis in reversed(range(1, values.ndim)):
        lists, length = math.prod(values.shape[:axis]), values.shape[axis]
        starts = length * np.arange(lists + 1, dtype=np.int32)
        column = pa.ListArray.from_arrays(starts, column)
    return column


def beside(*tables: pa.Table) -> pa.Table:
    """All columns of tables that have the same rows."""
    return pa.table({name: table[name] for table in tables for name in table.column_names})


def concatenate(tables: Sequence[pa.Table]) -> pa.Table:
    """All rows and columns. A column that holds things of different kinds becomes text."""
    names = dict.fromkeys(name for table in tables for name in table.column_names)
    return pa.table({name: _joined_column(tables, name) for name in names})


def _joined_column(tables: Sequence[pa.Table], name: str) -> pa.ChunkedArray:
    pieces: list[pa.Array] = []
    for table in tables:
        pieces += table[name].chunks if name in table.column_names else [pa.nulls(len(table))]
    try:
        schemas = [pa.schema([table.field(name)]) for table in tables if name in table.column_names]
        kind = pa.unify_schemas(schemas, promote_options="permissive").field(name).type
        return pa.chunked_array([piece.cast(kind) for piece in pieces], kind)
    except pa.ArrowException:
        return pa.chunked_array([_as_text(piece) for piece in pieces], pa.string())


def in_order(runs: pa.Table) -> pa.Table:
    """Runs with the columns that all runs have, then the parameters, and then the rest."""
    runs = concatenate([empty("runs"), runs])
    of_games = [name for name in runs.column_names if name.startswith("game.")]
    of_solvers = [name for name in runs.column_names if name.startswith("solver.")]
    names = dict.fromkeys([*RUN_FIELDS, *of_games, *of_solvers, *runs.column_names])
    return runs.select(list(names))


def _as_text(column: Any) -> Any:
    if not pa.types.is_nested(column.type):
        return column.cast(pa.string())
    return pa.array([None if x is None else str(x) for x in column.to_pylist()], pa.string())


def public_names(stored: Sequence[str]) -> list[str]:
    """We call a parameter `game.bet`. Users see `bet`, or `game_bet` where that would clash."""
    short_names = [name.rpartition(".")[2] for name in stored]
    names = []
    for name, short in zip(stored, short_names):
        names.append(short if short_names.count(short) == 1 else name.replace(".", "_"))
    return names


def encode(table: pa.Table, facts: Mapping[str, Any] | None = None) -> pa.Buffer:
    """A table as Parquet. Dictionary columns are read back as plain text."""
    sink = pa.BufferOutputStream()
    # A dictionary makes a column smaller only if its values repeat.
    if "status" in table.column_names:
        all_different = {"run_id", "value", "exploitability", "nash_conv"}
    else:
        all_different = {"hash", *(x.name for x in table.schema if pa.types.is_floating(x.type))}
    repetitive = [name for name in table.column_names if name not in all_different]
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
