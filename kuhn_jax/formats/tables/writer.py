"""Writing a policy table as CSV, JSON or Parquet."""

import codecs
import json.encoder
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from kuhn_jax.core.checks import unknown
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import as_policy
from kuhn_jax.formats.atomic import writing
from kuhn_jax.formats.tables.frames import action_columns, as_frame

Columns = dict[str, pa.Array]

_ROWS_AT_ONCE = 2**18
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_FORMULA = r"[=+\-@'\t].*"
_NUMBER_OR_TIME = r"[$(.]*\d[\d\s.,:/%()e+-]*"
_DATE = rf"{_MONTH}[ -]?\d+|\d+[ -]?{_MONTH}"
_NOT_TEXT = rf"(?is)^({_FORMULA}|{_NUMBER_OR_TIME}|{_DATE}|true|false)$"
"""The labels that a spreadsheet would run or convert. Python and Arrow both read this pattern."""


def save_policy(game: Game, policy: Sequence[Any], path: str | os.PathLike) -> None:
    """Write the policy table as .csv, .json or .parquet; `kj.policy_from_table` reads it back.

    In a CSV file, a label that a spreadsheet would evaluate gets an apostrophe in front.

    Returns:
        Nothing. The file appears whole or not at all, in place of any of that name.
    """
    path = Path(path)
    write = _WRITERS[policy_format(path)]
    columns = action_columns(game, probability=as_policy(game, policy))
    with writing(path) as stream:
        write(columns, stream)


def policy_format(path: Path) -> str:
    """The path's suffix in lower case, if a policy table can be written there."""
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"{path}: " + unknown("policy format", path.suffix, _WRITERS))
    return path.suffix.lower()


def as_text(label: str) -> str:
    """A CSV cell that a spreadsheet leaves as text."""
    return "'" + label if re.match(_NOT_TEXT, label) else label


def _write_parquet(columns: Columns, stream: BinaryIO) -> None:
    import pyarrow.parquet

    # This schema makes pandas read the columns back with the types of `kj.policy_table`.
    first_row = as_frame({name: column[:1] for name, column in columns.items()})
    pandas_types = pa.Schema.from_pandas(first_row, preserve_index=False).metadata
    fields = {name: getattr(x.type, "value_type", x.type) for name, x in columns.items()}
    schema = pa.schema(fields, pandas_types)
    with pyarrow.parquet.ParquetWriter(stream, schema) as writer:
        for part in _in_parts(columns):
            writer.write_table(pa.table(part).cast(schema))


def _write_csv(columns: Columns, stream: BinaryIO) -> None:
    labels = [x.dictionary for x in columns.values() if pa.types.is_dictionary(x.type)]
    if not all(pc.all(pc.string_is_ascii(x), min_count=0).as_py() for x in labels):
        stream.write(codecs.BOM_UTF8)  # Excel reads UTF-8 only after a byte-order mark.
    stream.write(",".join(columns).encode() + b"\n")
    for part in _in_parts(_spelled(columns, _csv_labels)):
        cells = [_as_cells(column, missing="") for column in part.values()]
        stream.write(_joined(pc.binary_join_element_wise(*cells, ","), "\n"))
        stream.write(b"\n")


def _write_json(columns: Columns, stream: BinaryIO) -> None:
    """A list of records, with one on each line."""
    columns = columns | {"probability": columns["probability"].cast(pa.float64())}
    separator = b"\n"
    stream.write(b"[")
    for part in _in_parts(_spelled(columns, _json_labels)):
        pieces, opening = [], " {"
        for name, column in part.items():
            pieces += [f'{opening}"{name}": ', _as_cells(column, missing="null")]
            opening = ", "
        stream.write(separator)
        stream.write(_joined(pc.binary_join_element_wise(*pieces, "}", ""), ",\n"))
        separator = b",\n"
    stream.write(b"\n]\n")


_WRITERS = {".csv": _write_csv, ".json": _write_json, ".parquet": _write_parquet}


def _in_parts(columns: Columns) -> Iterator[Columns]:
    """Some rows at a time, so that the text of the whole table is never in memory."""
    for start in range(0, len(columns["player"]), _ROWS_AT_ONCE):
        yield {name: column.slice(start, _ROWS_AT_ONCE) for name, column in columns.items()}


def _spelled(columns: Columns, spell: Callable[[pa.Array], pa.Array]) -> Columns:
    """The columns with each different label as the format spells it."""
    spelled = dict(columns)
    for name, column in columns.items():
        if pa.types.is_dictionary(column.type):
            spelled[name] = pa.DictionaryArray.from_arrays(column.indices, spell(column.dictionary))
    return spelled


def _csv_labels(labels: pa.Array) -> pa.Array:
    escaped = pc.binary_join_element_wise("'", labels, "")
    labels = pc.if_else(pc.match_substring_regex(labels, _NOT_TEXT), escaped, labels)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(labels, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(labels, '[,"\r\n]'), quoted, labels)


def _json_labels(labels: pa.Array) -> pa.Array:
    quoted = map(json.encoder.encode_basestring_ascii, labels.to_numpy(zero_copy_only=False))
    return pa.array(quoted, pa.string(), size=len(labels))


def _as_cells(column: pa.Array, missing: str) -> pa.Array:
    """A column as text. A float gets the fewest digits that read back as the same number."""
    cells = column.cast(pa.string())
    if pa.types.is_floating(column.type):
        # Arrow writes 1.0 as 1, and a column of those would be read back as integers.
        with_point = pc.binary_join_element_wise(cells, ".0", "")
        cells = pc.if_else(pc.ascii_is_decimal(cells), with_point, cells)
        cells = pc.if_else(pc.is_finite(column), cells, None)
    return cells.fill_null(missing)


def _joined(lines: pa.Array, separator: str) -> pa.Buffer:
    """Arrow's `separator.join(lines)`, as UTF-8."""
    all_lines = pa.ListArray.from_arrays([0, len(lines)], lines)
    return pc.binary_join(all_lines, separator)[0].as_buffer()
