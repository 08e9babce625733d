"""Recognizing a long table, which has a line for each cell of a matrix: `row,column,payoff`."""

import itertools
import math

from kuhn_jax.core.errors import InputError
from kuhn_jax.formats.matrix_csv.cells import Row, counts_up, is_word


def refuse_long_table(rows: list[Row]) -> None:
    """Refuse a table whose first columns list every combination of strategies once."""
    header = rows[0].cells
    lines = [row.cells for row in rows]
    has_header = all(map(is_word, header[1:]))
    if has_header:
        lines = lines[1:]
        if counts_up([line[0] for line in lines]):  # pandas and R number the lines
            lines = [line[1:] for line in lines]
    if not lines:
        return

    # Each player has a column of strategies. Then comes one column of payoffs, or one for each.
    width = len(lines[0])
    for players in range(2, width):
        if width - players not in (1, players):
            continue
        profiles = [tuple(line[:players]) for line in lines]
        if _is_every_combination(profiles) and (has_header or _is_numbered_in_order(profiles)):
            raise InputError(
                f"{rows[0].place}: this looks like a long table, with a line for each combination "
                "of strategies. Give each of one player's strategies a row, and each of the "
                "other's a column, as pandas' pivot does; or if it is a matrix already, label its "
                "rows with words"
            )


def _is_every_combination(profiles: list[tuple[str, ...]]) -> bool:
    counts = [len(set(column)) for column in zip(*profiles)]
    return min(counts) >= 2 and len(set(profiles)) == len(profiles) == math.prod(counts)


def _is_numbered_in_order(profiles: list[tuple[str, ...]]) -> bool:
    """Whether they run as nested loops would write them, which payoffs seldom do by accident."""
    strategies = [list(dict.fromkeys(column)) for column in zip(*profiles)]
    return all(map(counts_up, strategies)) and profiles == list(itertools.product(*strategies))
