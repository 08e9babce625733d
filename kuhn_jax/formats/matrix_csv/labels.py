"""Whether the first row and the first column of a table hold labels or payoffs."""

import itertools
import re
from typing import NamedTuple

from kuhn_jax.core.errors import InputError
from kuhn_jax.formats.matrix_csv.cells import Row, as_number, counts_up, is_numeric, is_word
from kuhn_jax.formats.matrix_csv.long_table import refuse_long_table

_POSITION = re.compile("left|right|middle|cent(er|re)|up|down|top|bottom|high|medium|low", re.I)
_EXTREME = r"(min|max)(imum|ima)?"
_STATISTIC = (
    rf"{_EXTREME}|maxi?min|mini?max|(sub)?total|sum|mean|average|avg|median|std(ev)?|variance"
    r"|(worst|best)case|securitylevel|expected(value|payoff)"
)
_LINE = r"(row|col|column)s?"
_SUMMARY = re.compile(rf"(grand|{_LINE})?({_STATISTIC})s?((of|per|by)?{_LINE})?")
_UNNAMED = re.compile(r"Unnamed: [\d.]+")  # what pandas calls a column that had no label
_EMPTY_CORNER = "If they are labels, leave the top left cell empty"


class Table(NamedTuple):
    """The strategies' labels, where the file has them, and the cells that hold the payoffs."""

    row_labels: list[str] | None
    column_labels: list[str] | None
    body: list[Row]


class _Margins(NamedTuple):
    """Whether the first row is labels, and whether the first column is."""

    top: bool
    left: bool


def split_labels(rows: list[Row]) -> Table:
    rows = _with_corner(rows)
    _refuse_unnamed_columns(rows[0])
    refuse_long_table(rows)
    margins = _margins(rows)
    first_column = 1 if margins.left else 0
    body = rows[1:] if margins.top else rows

    row_labels = column_labels = None
    if margins.top:
        column_labels = rows[0].cells[first_column:]
        _check_labels(column_labels, [rows[0].place] * len(column_labels))
    if margins.left:
        row_labels = [row.cells[0] for row in body]
        _check_labels(row_labels, [row.place for row in body])
    payoffs = [Row(row.place, row.cells[first_column:]) for row in body]
    if not (payoffs and payoffs[0].cells):
        raise InputError(f"{rows[0].place}: found labels, but no payoffs")
    return Table(row_labels, column_labels, payoffs)


def _with_corner(rows: list[Row]) -> list[Row]:
    """The table with an empty top left cell, where R has left that out or pandas has named it."""
    header, *body = rows
    if _UNNAMED.fullmatch(header.cells[0]):
        return [Row(header.place, ["", *header.cells[1:]]), *body]

    is_one_short = all(map(is_word, header.cells[:-1])) and not header.cells[-1]
    first_cells = [row.cells[0] for row in body]
    has_row_labels = all(map(is_word, first_cells)) or counts_up(first_cells)
    if is_one_short and body and has_row_labels:
        return [Row(header.place, ["", *header.cells[:-1]]), *body]
    return rows


def _refuse_unnamed_columns(header: Row) -> None:
    for label in header.cells:
        if _UNNAMED.fullmatch(label):
            raise InputError(
                f"{header.place}: {label!r} is what pandas calls a column without a label, such as "
                "row labels that it read as data. Delete that column, or read the first file with "
                "read_csv(index_col=0)"
            )


def _margins(rows: list[Row]) -> _Margins:
    place, corner = rows[0].place, rows[0].cells[0]
    across = rows[0].cells[1:]
    down = [row.cells[0] for row in rows[1:]]
    if is_numeric(corner):
        _refuse_numbering(place, [corner, *across], "row", others=len(down))
        _refuse_numbering(place, [corner, *down], "column", others=len(across))
        return _Margins(top=False, left=False)

    top = not any(map(is_numeric, across))
    left = not any(map(is_numeric, down))
    if top and left:
        return _Margins(top=True, left=True)
    if not across or not down:  # a single row or column has no corner, and starts with its label
        return _Margins(top=not across, left=not down)
    if not top and not left:
        if not (across == down or (counts_up(across) and counts_up(down))):
            found = f"{corner!r} is not a payoff" if corner else "the top left cell is empty"
            raise InputError(
                f"{place}: {found}; if it is the corner of labels, give each of them a letter, or "
                "number them from 0 or 1"
            )
        return _Margins(top=True, left=True)

    # One edge is words, and the other is numbers.
    if not corner or re.search(r"[/\\]", corner):
        return _Margins(top=True, left=True)
    words, numbers = (across, down) if top else (down, across)
    if _names_a_strategy(corner, words, numbers):
        return _Margins(top, left)
    if top and counts_up(numbers):  # as pandas writes a named index
        return _Margins(top=True, left=True)
    raise InputError(
        f"{place}: the numbers {'under' if top else 'beside'} {corner!r} may be labels or payoffs. "
        f"{_EMPTY_CORNER}; if payoffs, give both players' strategies labels"
    )


def _names_a_strategy(corner: str, words: list[str], numbers: list[str]) -> bool:
    """Whether the word in the corner is one more of `words`, so that `numbers` are its payoffs."""
    if len(words) < 2 or len(numbers) < 2:
        return True  # otherwise one player would have no choice
    if len({_style(word) for word in words}) == 1:
        if _style(corner) == _style(words[0]):
            return True
        if len(set(numbers)) == len(numbers):
            return False
    values = [as_number(cell, decimal_comma=True) for cell in numbers]
    return not all(
        low is not None and high is not None and low < high
        for low, high in itertools.pairwise(values)
    )


def _style(label: str) -> str:
    """What the labels of a series share, such as A, B, C; s1, s2, s3; or Left, Middle, Right."""
    if len(label) == 1:
        return "capital" if label.isupper() else "letter"
    if _POSITION.fullmatch(label):
        return "position"
    return re.sub(r"\d+|(?<=[ _])\w$", "#", label)


def _refuse_numbering(place: str, edge: list[str], kind: str, others: int) -> None:
    """pandas numbers rows and columns from 0, which looks just like payoffs."""
    if len(edge) >= 2 and others >= 2 and counts_up(edge, starts=[0]):
        raise InputError(
            f"{place}: the first {kind} counts up from 0, so it may be labels, as pandas writes "
            "them, or payoffs. If labels, delete them, or save with to_csv(index=False, "
            "header=False); if payoffs, write the 0 as 0.0"
        )


def _check_labels(labels: list[str], places: list[str]) -> None:
    """Each strategy has a label of its own. Where one lacks, the table is not what it seems."""
    seen, summaries = set(), _summaries(labels)
    for label, place in zip(labels, places):
        if label in summaries:
            raise InputError(
                f"{place}: {label!r} would be a strategy, but looks like a summary of the others; "
                "delete it, or rename it"
            )
        if not label or label in seen:
            cause = f"the label {label!r} appears twice" if label else "some payoffs have no label"
            raise InputError(
                f"{place}: {cause}. Each strategy needs one row or column, and a label of its own; "
                "two players' payoffs go in one cell, as in (3, 1)"
            )
        seen.add(label)


def _summaries(labels: list[str]) -> list[str]:
    """The labels such as `Total`, `row_min` and `Max.`, which head no strategy."""
    letters = {label: re.sub(r"[\W_]", "", label.lower()) for label in labels}
    summaries = [label for label in labels if _SUMMARY.fullmatch(letters[label])]
    if len(labels) - len(summaries) >= 2:
        return summaries
    # There is nothing to take the least of, so these are strategies, as in min, mid, max.
    return [label for label in summaries if not re.fullmatch(_EXTREME, letters[label])]
