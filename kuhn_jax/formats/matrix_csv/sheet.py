"""Finding the table in a CSV file, among titles, notes and empty cells."""

import itertools
import re
from typing import NamedTuple

from kuhn_jax.core.errors import InputError
from kuhn_jax.formats.csv_file import Sheet
from kuhn_jax.formats.matrix_csv.cells import Row, is_numeric, is_word


class _Line(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> list[int]:
        """The columns in which the line holds something."""
        return [column for column, cell in enumerate(self.cells) if cell]


def find_table(sheet: Sheet, name: str) -> list[Row]:
    """The table's rows, labels included. All have as many cells."""
    lines = _without_titles_and_notes(_filled_lines(sheet), name)
    _refuse_empty_rows(lines, name)

    # An empty column at either side is a margin: a spreadsheet saves one wherever the table does
    # not start in column A, or a title is wider than the table. Under a label it counts as used.
    used = sorted({column for line in lines for column in line.filled})
    for left, right in itertools.pairwise(used):
        if right > left + 1:
            raise InputError(
                f"{name}, line {lines[0].number}: column {left + 2} is empty. Fill or delete it; "
                "or if these are two matrices, put both payoffs in each cell, as in (3, 1)"
            )
    first, end = used[0], used[-1] + 1
    return [Row(f"{name}, line {line.number}", line.cells[first:end]) for line in lines]


def _filled_lines(sheet: Sheet) -> list[_Line]:
    """The lines that hold anything."""
    rows = zip(*(column.to_pylist() for column in sheet.columns))
    numbered = zip(sheet.line_numbers.tolist(), rows)
    return [_Line(number, list(cells)) for number, cells in numbered if any(cells)]


def _without_titles_and_notes(lines: list[_Line], name: str) -> list[_Line]:
    """From the header, or the first line with a number, to the last line that may be a row."""
    with_numbers = [k for k, line in enumerate(lines) if any(map(is_numeric, line.cells))]
    if not with_numbers:
        raise InputError(
            f"{name}: found no payoffs; a matrix has a number or a pair in each cell, with commas, "
            "semicolons or tabs between the cells"
        )
    start, stop = with_numbers[0], with_numbers[-1] + 1
    has_numeric_header = start > 0 and lines[start].filled[0] > lines[stop - 1].filled[0]
    if start > 0 and len(lines[start - 1].filled) > 1 and not has_numeric_header:
        start -= 1
        # A row of words under a header with an empty corner is a row whose payoffs went wrong.
        if start > 0 and lines[start - 1].filled == lines[start].filled[1:]:
            start -= 1
    while stop < len(lines) and not _is_note(lines[stop], lines[stop - 1]):
        stop += 1
    return lines[start:stop]


def _is_note(line: _Line, last_row: _Line) -> bool:
    """Whether a line of text under the table is a note, and not a row that lacks its payoffs."""
    if line.number > last_row.number + 1:
        return True
    if len(line.filled) > 1:
        return False
    (column,) = line.filled
    is_under_a_label = column == last_row.filled[0] and is_word(last_row.cells[column])
    return not is_under_a_label or bool(re.search(r":|\s.*\s", line.cells[column]))


def _refuse_empty_rows(lines: list[_Line], name: str) -> None:
    """An empty row may part two matrices, unless the rows' labels show that it does not."""
    rows = [line for line in lines if any(map(is_numeric, line.cells))]
    steps = [below.number - above.number for above, below in itertools.pairwise(rows)]
    first_cells = [line.cells[line.filled[0]] for line in rows]
    has_distinct_labels = all(map(is_word, first_cells)) and len(set(first_cells)) == len(rows)
    has_second_header = len(rows) < len(lines) - 1
    is_double_spaced = set(steps) == {2}
    if is_double_spaced or (has_distinct_labels and not has_second_header):
        return
    taken = {line.number for line in lines}
    for number in range(rows[0].number, rows[-1].number):
        if number not in taken:
            raise InputError(
                f"{name}, line {number}: an empty row cuts the table in two. Delete it; or if "
                "these are two matrices, put both payoffs in each cell, as in (3, 1)"
            )
