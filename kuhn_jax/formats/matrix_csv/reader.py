"""From the text of a CSV file to a matrix game."""

import numpy as np

from kuhn_jax.core.game import Game
from kuhn_jax.formats.csv_file import read_sheet
from kuhn_jax.formats.matrix_csv.labels import split_labels
from kuhn_jax.formats.matrix_csv.payoffs import read_payoffs
from kuhn_jax.formats.matrix_csv.sheet import find_table
from kuhn_jax.games.normal import matrix, normal_form


def read(text: str, name: str) -> Game:
    """The game in a file's text. Errors give the file's `name` and the line."""
    sheet = read_sheet(text, name, keep_brackets_whole=True)
    table = split_labels(find_table(sheet, name))
    payoffs = read_payoffs(table.body, sheet.delimiter)
    if table.row_labels is None and table.column_labels is None:
        return matrix(*np.moveaxis(payoffs, -1, 0))

    rows, columns, payoffs_per_cell = payoffs.shape
    strategies = [
        table.row_labels or [f"row {k}" for k in range(rows)],
        table.column_labels or [f"column {k}" for k in range(columns)],
    ]
    if payoffs_per_cell == 1:
        payoffs = np.concatenate([payoffs, -payoffs], axis=-1)
    return normal_form("matrix", (), strategies, payoffs)
