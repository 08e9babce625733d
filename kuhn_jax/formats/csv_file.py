"""The one reader of CSV files: payoff matrices, policy tables and locks."""

import collections
import csv
import io
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kuhn_jax.core.errors import InputError

_OPENING_LINES = 1000  # The delimiter and the header are looked for in these.
_BYTES_AT_ONCE = 2**24  # No row may be longer.
_COMMENT = re.compile(r"^[ \t]*(#[ #]|sep=).*", re.MULTILINE)
_QUOTED_WITH_SPACES = re.compile(r'"[^"]+"( "[^"]+")+\s*')
_QUOTED_OR_BRACKETED = re.compile(r'"[^"]*"|(?P<bracketed>\([^()"\n]*\)|\[[^\[\]"\n]*\])')
_HIDDEN_DELIMITER = "\0"  # `read_text` lets no file have this character.


class Sheet(NamedTuple):
    """A file's cells as text, without spaces around them. Short rows end in empty cells."""

    columns: list[pa.ChunkedArray]
    line_numbers: np.ndarray  # Of each row, from 1.
    delimiter: str
    first_row_width: int  # How many cells the first row had, before it was padded.


def read_sheet(
    text: str, name: str, *, header: Sequence[str] = (), keep_brackets_whole: bool = False
) -> Sheet:
    """Split a file's text into cells. Comments count as empty rows.

    Args:
        text: the file's text, from `read_text`.
        name: what errors call the file.
        header: words that the header must hold. The sheet then starts there, under any titles.
        keep_brackets_whole: whether `(3, 1)` is one cell even without quotes.
    """
    if "#" in text or "sep=" in text:  # This test is far quicker than the substitution.
        text = _COMMENT.sub("", text)
    opening = text[:_BYTES_AT_ONCE].split("\n", _OPENING_LINES)[:_OPENING_LINES]
    titles = 0
    if header:
        titles = _find_header(opening, header, name)
        delimiter = _find_delimiter(opening[titles], [opening[titles]])
        text = text[sum(len(line) + 1 for line in opening[:titles]) :]
    else:
        with_digits = [line for line in opening if re.search(r"\d", line)]
        delimiter = _find_delimiter(opening[0], with_digits)

    if f"{delimiter} " in text and ' "' in text:
        # People type a space after the delimiter, but a quote counts only at a cell's very start.
        spaced = re.compile(rf'(?<={re.escape(delimiter)}) +(?=")|("[^"]*")')
        text = spaced.sub(r"\1", text)
    if keep_brackets_whole:
        text = _hide_bracketed_delimiters(text, delimiter)
    columns = _split(text, delimiter, name)
    if keep_brackets_whole:
        columns = [pc.replace_substring(x, _HIDDEN_DELIMITER, delimiter) for x in columns]
    for position, column in enumerate(columns):
        columns[position] = pc.utf8_trim_whitespace(column)
    line_numbers = titles + 1 + np.arange(len(columns[0]))
    return Sheet(columns, line_numbers, delimiter, opening[titles].count(delimiter) + 1)


def _find_header(lines: list[str], words: Sequence[str], name: str) -> int:
    """The position of the first line that has each of the words as a cell."""
    for position, line in enumerate(lines):
        cells = {cell.strip().lower() for cell in re.split(r'[,;\t|"]', line)}
        if cells.issuperset(words):
            return position
    raise InputError(f"{name}: found no header with the columns {' and '.join(words)}")


def _find_delimiter(first_line: str, table_lines: list[str]) -> str:
    """The first of tab, semicolon and bar that most of the table's lines have, or else the comma.

    The comma comes last, because it also stands inside decimals.
    """
    if _QUOTED_WITH_SPACES.fullmatch(first_line):  # R's write.table saves such a header.
        return " "
    bare_lines = [_QUOTED_OR_BRACKETED.sub("", line) for line in table_lines]
    for delimiter in "\t;|":
        having = [line for line in bare_lines if delimiter in line]
        if len(having) > len(bare_lines) / 2:
            return delimiter
    return ","


def _hide_bracketed_delimiters(text: str, delimiter: str) -> str:
    def hide(match: re.Match) -> str:
        if match["bracketed"]:
            return match[0].replace(delimiter, _HIDDEN_DELIMITER)
        return match[0]

    return _QUOTED_OR_BRACKETED.sub(hide, text)


def _split(text: str, delimiter: str, name: str) -> list[pa.ChunkedArray]:
    """The columns of all rows.

    Arrow reads the rows of the usual width, by the million. It hands over the few others, such as
    notes under the table, and those are padded and put back in their places.
    """
    odd_rows: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd_rows[row.number - 1] = row.text
        return "skip"

    if not text.endswith("\n"):
        text += "\n"
    try:
        names = [str(position) for position in range(_usual_width(text, delimiter))]
        table = pyarrow.csv.read_csv(
            pa.py_buffer(text.encode()),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=_BYTES_AT_ONCE
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        odd_cells = {k: next(csv.reader([x], delimiter=delimiter)) for k, x in odd_rows.items()}
    except (pa.ArrowInvalid, csv.Error) as error:
        raise InputError(f"{name}: not valid CSV; is a quotation mark open? {error}") from None

    columns = _with_rows(table.columns, odd_cells) if odd_cells else table.columns
    last_row = "".join(column[-1].as_py() for column in columns)
    if "\n" in last_row and text.count('"') % 2 == 1:
        raise InputError(f"{name}: a quotation mark is never closed")
    return columns


def _usual_width(text: str, delimiter: str) -> int:
    """The commonest number of cells in the opening rows."""
    rows = csv.reader(io.StringIO(text[: csv.field_size_limit()]), delimiter=delimiter)
    widths = collections.Counter(len(row) for row in rows if row)
    return max(widths, key=widths.__getitem__, default=1)


def _with_rows(columns: list[pa.ChunkedArray], rows: dict[int, list[str]]) -> list[pa.ChunkedArray]:
    """The columns with more rows, which are given by the positions that they will have."""
    length = len(columns[0])
    width = max(len(columns), *map(len, rows.values()))
    columns = columns + [pa.chunked_array([pa.repeat("", length)])] * (width - len(columns))
    added = zip(*(cells + [""] * (width - len(cells)) for cells in rows.values()))

    is_added = np.zeros(length + len(rows), bool)
    is_added[list(rows)] = True
    order = np.empty(len(is_added), int)
    order[~is_added] = np.arange(length)
    order[is_added] = length + np.arange(len(rows))
    return [
        pa.chunked_array([*column.chunks, pa.array(cells, pa.string())]).take(order)
        for column, cells in zip(columns, added)
    ]
