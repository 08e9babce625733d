"""The rows of a policy table, from a DataFrame or from a file as a spreadsheet saved it."""

import io
import json
import os
import re
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

from kuhn_jax.core.errors import InputError
from kuhn_jax.formats.tables.frames import records
from kuhn_jax.formats.text import read_text

Row = tuple[str, dict[str, Any]]
"""Where a row stands, and its cells by lower-case column name."""

_CELL = r"""(?=(.*[,;\t|])?[\s"]*{}[\s"]*([,;\t|]|$))"""
_HEADER = re.compile(_CELL.format("action") + _CELL.format("probability"), re.IGNORECASE)


class Escaped(str):
    """A cell of a CSV file, where a leading apostrophe most likely just keeps it as text."""


def read_rows(source: Any) -> tuple[str, list[Row]]:
    """A name for the source, and its rows."""
    import pandas as pd

    if isinstance(source, pd.DataFrame):
        return "the table", _numbered(
            "the table", records(source.reset_index() if any(source.index.names) else source)
        )
    if not isinstance(source, str | os.PathLike):
        return "the table", _numbered("the table", source)
    path = Path(source)
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path}: save the sheet as CSV first")
    if path.suffix.lower() == ".parquet":
        try:
            return str(path), _numbered(str(path), records(pd.read_parquet(path)))
        except (OSError, ValueError) as error:
            raise InputError(f"{path}: cannot be read as Parquet: {error}") from None
    text = read_text(path)
    return str(path), (_json_rows if path.suffix.lower() == ".json" else _csv_rows)(text, path)


def _column(name: Any) -> str:
    return re.sub(r"[\s_-]+", "_", str(name).strip().lower())


def _numbered(name: str, rows: Any) -> list[Row]:
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise InputError(f"{name}: expected a policy table, with one record per action")
    filled = ((k, row) for k, row in enumerate(rows, 1) if any(v is not None for v in row.values()))
    return [(f"{name}, row {k}", {_column(key): v for key, v in row.items()}) for k, row in filled]


def _json_rows(text: str, path: Path) -> list[Row]:
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from None
    return _numbered(str(path), data.get("policy") if isinstance(data, dict) else data)


def _read_sheet(lines: list[str], delimiter: str, name: str) -> list[list[str]]:
    """Each line's cells, as many for each."""
    import pandas as pd

    try:
        sheet = pd.read_csv(
            io.StringIO("\n".join(lines) + "\n"),
            sep=delimiter,
            names=range(1 + max(line.count(delimiter) for line in lines)),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError:
        raise InputError(f"{name}: a quotation mark is never closed") from None
    return sheet.to_numpy().tolist()


def _csv_rows(text: str, path: Path) -> list[Row]:
    lines = text.split("\n")
    if not (headers := [k for k, line in enumerate(lines[:100]) if _HEADER.match(line)]):
        raise InputError(
            f"{path}: found no header with the columns player, infoset, action and probability"
        )
    body = lines[headers[0] :]
    delimiter = max(",;\t|", key=body[0].count)
    sheet = _read_sheet(body, delimiter, str(path))
    header, rows = list(map(_column, sheet[0])), []
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path}, line {headers[0] + 1}: the column {twice[0]!r} appears twice")
    for line, cells in enumerate(sheet, headers[0] + 1):
        place, filled = f"{path}, line {line}", [cell for cell in cells if cell.strip()]
        if "".join(cells[body[0].count(delimiter) + 1 :]).strip():
            raise InputError(f"{place}: more cells than columns; put a decimal comma in quotes")
        is_comment = len(filled) == 1 and filled[0].startswith("#")
        if filled and not is_comment and list(map(_column, cells)) != header:
            rows.append((place, dict(zip(header, map(Escaped, cells)))))
    return rows


def probability(cell: Any) -> tuple[float, int]:
    """The number in `0.25`, `0,25`, `1/4` or `25%`, and how many decimals it was written with."""
    text = re.sub(r"\s", "", str(cell)).removeprefix("'").replace(",", ".").replace("−", "-")
    try:
        top, slash, bottom = text.removesuffix("%").partition("/")
        number = Decimal(top) / Decimal(bottom) if slash else Decimal(top)
        number = number.scaleb(-2) if text.endswith("%") else number
        if -1e-9 <= number <= 1 + 1e-6:
            return max(float(number), 0.0), 0 if slash else -int(number.as_tuple().exponent)
    except (InvalidOperation, ArithmeticError):
        pass
    raise InputError(f"expected a probability from 0 to 1, such as 0.25, 1/4 or 25%, not {cell!r}")
