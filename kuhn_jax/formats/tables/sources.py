"""Opening a policy table, whether it is a DataFrame, a list of records or a file."""

import contextlib
import dataclasses
import itertools
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kuhn_jax.core.errors import InputError
from kuhn_jax.formats.csv_file import read_sheet
from kuhn_jax.formats.tables.cells import Escaped, text_of
from kuhn_jax.formats.tables.limits import BYTES_PER_ROW, check_room
from kuhn_jax.formats.text import read_text, refuse_workbook

if TYPE_CHECKING:
    import pandas as pd

_MEMORY_PER_BYTE_OF_TEXT = 6  # This was measured on a hold'em turn, as CSV and as JSON.
_MAX_TEXT_BYTES = 2**40  # Memory is the real limit.


@dataclasses.dataclass(frozen=True)
class Table:
    """A table's cells by column. The columns' names are in lower case."""

    name: str
    columns: dict[str, pa.ChunkedArray]
    numbers: np.ndarray  # Each row's line in a CSV file, or else its position, from 1.
    is_csv: bool = False

    def __len__(self) -> int:
        return len(self.numbers)

    def place(self, row: int) -> str:
        return f"{self.name}, {'line' if self.is_csv else 'row'} {self.numbers[row]}"

    @contextlib.contextmanager
    def errors_at(self, row: int) -> Iterator[None]:
        """Give any `InputError` the place of a row."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.place(row)}: {error}") from None

    def column(self, name: str) -> pa.ChunkedArray:
        """A column that the table lacks is empty."""
        if name in self.columns:
            return self.columns[name]
        return pa.chunked_array([pa.nulls(len(self), pa.string())])

    def cells(self, column: pa.Array | pa.ChunkedArray) -> list[Any]:
        """Some cells of this table as Python values."""
        values = column.to_pylist()
        if self.is_csv:
            return [None if value is None else Escaped(value) for value in values]
        return values

    def row(self, row: int) -> dict[str, Any]:
        return {name: self.cells(column.slice(row, 1))[0] for name, column in self.columns.items()}

    def where(self, is_kept: np.ndarray, names: Iterable[str] | None = None) -> "Table":
        """Some of the rows, with all columns or only those of the given names."""
        kept = [name for name in self.columns if names is None or name in names]
        if is_kept.all():
            return dataclasses.replace(self, columns={name: self.columns[name] for name in kept})
        columns = {name: self.columns[name].filter(is_kept) for name in kept}
        return dataclasses.replace(self, columns=columns, numbers=self.numbers[is_kept])

    def read(self, name: str, meaning: Callable[[Any], Any], dtype: type = int) -> np.ndarray:
        """What each cell of a column means. `meaning` is called once for each different cell."""
        different = pc.unique(self.column(name))
        codes = pc.index_in(self.column(name), different).to_numpy()
        meanings = []
        for code, cell in enumerate(self.cells(different)):
            try:
                meanings.append(meaning(cell))
            except InputError as error:
                first_row = int(np.argmax(codes == code))
                raise InputError(f"{self.place(first_row)}: {error}") from None
        return np.array(meanings, dtype)[codes]


def open_table(source: Any) -> Table:
    """The table, without its empty rows."""
    import pandas as pd

    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    if not isinstance(source, str | os.PathLike):
        return _from_records("the table", source)
    path = Path(source)
    refuse_workbook(path)
    if path.suffix.lower() == ".parquet":
        return _from_parquet(path)
    if path.suffix.lower() == ".json":
        return _from_json(path)
    return _from_csv(path)


def _column_name(written: Any) -> str:
    return re.sub(r"[\s_-]+", "_", str(written).strip().lower())


def _text_of_file(path: Path) -> str:
    if path.is_file():
        check_room(path.stat().st_size * _MEMORY_PER_BYTE_OF_TEXT, f"{path}: reading it")
    return read_text(path, _MAX_TEXT_BYTES)


def _from_parquet(path: Path) -> Table:
    import pyarrow.parquet

    try:
        rows = pyarrow.parquet.read_metadata(path).num_rows if path.is_file() else 0
        check_room(rows * BYTES_PER_ROW, f"{path}: reading it")
        table = pyarrow.parquet.read_table(path)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path}: cannot be read as Parquet: {error}") from None
    return _from_columns(str(path), dict(zip(table.column_names, table.columns)), len(table))


def _from_json(path: Path) -> Table:
    """A list of records, or the output of `kuhn-jax solve --json`, which holds one."""
    try:
        data = json.loads(_text_of_file(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from None
    return _from_records(str(path), data.get("policy") if isinstance(data, dict) else data)


def _from_records(name: str, records: Any) -> Table:
    is_list = isinstance(records, list)
    if not is_list or not all(issubclass(kind, dict) for kind in set(map(type, records))):
        raise InputError(f"{name}: expected a policy table, with one record per action")
    columns = {
        title: _as_column(list(map(dict.get, records, itertools.repeat(title))))
        for title in dict.fromkeys(itertools.chain.from_iterable(records))
    }
    return _from_columns(name, columns, len(records))


def _from_frame(frame: "pd.DataFrame") -> Table:
    if any(frame.index.names):
        frame = frame.reset_index()
    columns = {title: _as_column(series) for title, series in frame.items()}
    return _from_columns("the table", columns, len(frame))


def _as_column(cells: "list[Any] | pd.Series") -> pa.ChunkedArray:
    """NaN counts as an empty cell."""
    import pandas as pd

    try:
        column = pa.array(cells, from_pandas=True)
    except UnicodeEncodeError as error:
        raise InputError(f"the table's cell {error.object!r} is not valid text") from None
    except (pa.ArrowException, OverflowError):  # It mixes kinds, such as 0.5 and "1/2".
        texts = pd.Series(cells, dtype=object).map(text_of, na_action="ignore")
        column = pa.array(texts, pa.string(), from_pandas=True)
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def _from_columns(name: str, columns: dict[Any, pa.ChunkedArray], length: int) -> Table:
    """The table of such columns, with each as plain text or numbers."""
    plain: dict[str, pa.ChunkedArray] = {}
    is_filled = np.zeros(length, bool)
    for title, column in columns.items():
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if pa.types.is_nested(column.type):
            column = pa.chunked_array([list(map(text_of, column.to_pylist()))], pa.string())
        if pa.types.is_null(column.type):
            column = column.cast(pa.string())
        is_filled |= column.is_valid().to_numpy()
        # Records may spell one column in several ways.
        known = plain.get(_column_name(title))
        if known is not None:
            column = pc.coalesce(column.cast(pa.string()), known.cast(pa.string()))
        plain[_column_name(title)] = column
    return Table(name, plain, 1 + np.arange(length)).where(is_filled)


def _from_csv(path: Path) -> Table:
    sheet = read_sheet(_text_of_file(path), str(path), header=("action", "probability"))
    header = [_column_name(column[0].as_py()) for column in sheet.columns]
    for name in filter(None, header):
        if header.count(name) > 1:
            raise InputError(
                f"{path}, line {sheet.line_numbers[0]}: the column {name!r} appears twice"
            )
    columns = {name: column for name, column in zip(header, sheet.columns) if name}
    if "probability" not in columns:
        raise InputError(f"{path}, line {sheet.line_numbers[0]}: the header mixes delimiters")
    table = Table(str(path), columns, sheet.line_numbers, is_csv=True)

    is_filled = [pc.not_equal(column, "").to_numpy() for column in sheet.columns]
    filled_cells = np.sum(is_filled, axis=0, dtype=np.int32)
    starts_with_hash = [pc.starts_with(column, "#").to_numpy() for column in sheet.columns]
    is_comment = (filled_cells == 1) & np.any(starts_with_hash, axis=0)
    for is_overflowing in is_filled[sheet.first_row_width :]:
        if is_overflowing.any():
            place = table.place(int(np.argmax(is_overflowing)))
            raise InputError(f"{place}: more cells than columns; put a decimal comma in quotes")

    # Files that were joined end to end repeat the header.
    is_header = pc.equal(pc.ascii_lower(columns["probability"]), "probability").to_numpy()
    return table.where((filled_cells > 0) & ~is_comment & ~is_header)
