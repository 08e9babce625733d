"""The three data sets as Arrow tables: their columns, and how results become rows."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from kuhn_jax.core.shape import Shape
from kuhn_jax.formats.tables import label_columns

DATA_SETS = ("runs", "curves", "policies")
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
}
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
    fields = {
        "runs": RUN_FIELDS,
        "curves": {
            "run_id": pa.string(),
            "iteration": pa.int64(),
            "value": pa.float64(),
            "exploitability": pa.float64(),
        },
        "policies": {"run_id": pa.string(), **_LABEL_FIELDS, "probability": pa.float64()},
    }
    return pa.schema(fields[name]).empty_table()


def curves(
    ids: pa.Array, iteration: np.ndarray, value: np.ndarray, exploitability: np.ndarray
) -> pa.Table:
    """Rows from `[run, checkpoint]` arrays. A run that froze ends where it did."""
    kept = np.flatnonzero(np.diff(iteration, prepend=-1) > 0)
    run = pa.DictionaryArray.from_arrays((kept // iteration.shape[1]).astype(np.int32), ids)
    columns = {
        "iteration": iteration.astype(np.int64),
        "value": value,
        "exploitability": exploitability,
    }
    return pa.table({"run_id": run, **{name: x.ravel()[kept] for name, x in columns.items()}})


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
    """Tables under one schema."""
    schema = common_schema([table.schema for table in tables])
    return pa.concat_tables([conform(table, schema) for table in tables])


def common_schema(schemas: Sequence[pa.Schema]) -> pa.Schema:
    """All columns. One that holds things of different kinds becomes text."""
    types: dict[str, set[Any]] = {}
    for schema in schemas:
        for field in schema:
            types.setdefault(field.name, set()).add(field.type)

    def common(kinds: set[Any]) -> Any:
        try:
            return pa.unify_schemas(
                [pa.schema({"": kind}) for kind in kinds], promote_options="permissive"
            )[0].type
        except pa.ArrowException:
            return pa.string()

    return pa.schema({name: common(kinds) for name, kinds in types.items()})


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    def column(field: pa.Field) -> Any:
        if field.name not in table.column_names:
            return pa.nulls(len(table), field.type)
        if field.type == pa.string() and pa.types.is_nested(table[field.name].type):
            return pa.array(
                [None if x is None else str(x) for x in table[field.name].to_pylist()], field.type
            )
        return table[field.name].cast(field.type)

    return pa.table(list(map(column, schema)), schema=schema)
