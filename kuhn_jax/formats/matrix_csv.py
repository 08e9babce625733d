"""A payoff matrix as a spreadsheet saves it, with or without labels."""

import re
import unicodedata
import warnings
from fractions import Fraction

import numpy as np

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.formats.table_files import read_sheet
from kuhn_jax.games.normal import matrix, normal_form

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+|/0*[1-9]\d*)?"
_PAIR = re.compile(
    rf"\(\s*({_NUMBER})\s*[,;]\s*({_NUMBER})\s*\)|({_NUMBER})\s*(?:, |;)\s*({_NUMBER})"
)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def read(text: str, name: str) -> Game:
    """A cell is player 0's payoff in a zero-sum game, or a pair such as `(3, 1)`."""
    numbers, cells, delimiter = _table(text, name)
    top, left = _margins(cells, f"{name}, line {numbers[0]}")
    for label in (*cells[:top].flat, *cells[:, :left].flat):
        if label.lower() in ("total", "totals", "sum", "mean", "average"):
            raise InputError(f"{name}: {label!r} would be a strategy; delete it, or rename it")
    places = (f"{name}, line {line}" for line in numbers[top:])
    payoffs = [
        [_payoffs(x, delimiter, at) for x in row] for at, row in zip(places, cells[top:, left:])
    ]
    if len({len(cell) for row in payoffs for cell in row}) != 1:
        raise InputError(f"{name}: every cell must hold one payoff, or every cell a pair")
    array = np.array(payoffs)
    if (
        not top
        and len(array) == array.shape[1] + 1
        and list(cells[0]) == list(map(str, range(len(cells[0]))))
    ):
        warnings.warn(f"{name}: the first row is read as payoffs, not as labels", stacklevel=2)
    if not (top or left):
        return matrix(*np.moveaxis(array, -1, 0))
    strategies = [
        list(cells[top:, 0]) if left else [f"row {k}" for k in range(len(array))],
        list(cells[0, left:]) if top else [f"column {k}" for k in range(array.shape[1])],
    ]
    return normal_form("matrix", (), strategies, array if array.shape[2] == 2 else array * [1, -1])


def _table(text: str, name: str) -> tuple[list[int], np.ndarray, str]:
    """The lines and cells without the titles, notes and blanks around them; and the delimiter."""
    lines = text.split("\n")
    last = next((line for line in reversed(lines) if re.search(r"\d", line)), "")
    delimiter = next((x for x in "\t;|," if x in re.sub(r'"[^"]*"|\([^)]*\)', "", last)), ",")
    rows = {
        line: [cell.strip() for cell in cells]
        for line, cells in enumerate(read_sheet(lines, delimiter, name), 1)
        if any(map(str.strip, cells)) and not re.match("#[ #]|sep=", cells[0])
    }
    wide = [line for line, cells in rows.items() if sum(map(bool, cells)) > 1] or list(rows)
    kept = [k for k, own in rows.items() if wide[0] <= k <= wide[-1] or any(map(_is_payoff, own))]
    if not any(_is_payoff(cell) for line in kept for cell in rows[line]):
        raise InputError(f"{name}: found no payoffs; a matrix has one number in each cell")
    cells = np.array([rows[line] for line in kept], object)
    return kept, cells[:, (cells != "").any(0)], delimiter


def _margins(cells: np.ndarray, place: str) -> tuple[int, int]:
    """Whether the first row holds labels, and whether the first column does."""
    is_payoff = np.vectorize(_is_payoff, otypes=[bool])(cells)
    top, left = not is_payoff[0].any(), not is_payoff[:, 0].any()
    has_corner = not cells[0, 0] or (left and re.search(r"[/\\]", cells[0, 0]))
    if is_payoff[0, 0] or (top and left) or ((top or left) and not has_corner):
        return int(top), int(left)
    # Numbers beside a corner are labels, unless the corner is a payoff that went wrong.
    for edge in () if top or left else (cells[0, 1:], cells[1:, 0]):
        if list(edge) not in ([str(k + i) for i in range(len(edge))] for k in (0, 1)):
            raise InputError(
                f"{place}: {cells[0, 0]!r} is not a payoff; if it is the corner of labels, give "
                "them a letter, or number them from 0 or 1"
            )
    return 1, 1


def _plain(cell: str) -> str:
    return re.sub("[−–]", "-", unicodedata.normalize("NFKC", cell).lower().removeprefix("'"))


def _is_payoff(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+($€£.\s]*\d[-+\d.,;/e)%\s$€£]*", _plain(cell)))


def _payoffs(cell: str, delimiter: str, place: str) -> list[float]:
    text = _plain(cell)
    if pair := _PAIR.fullmatch(text):
        return [float(Fraction(x)) for x in pair.groups() if x]
    if _GROUPED.fullmatch(text) and ("," in text or delimiter == ";"):
        raise InputError(
            f"{place}: {cell} may be in thousands; write it without a separator, or add a decimal"
        )
    if re.fullmatch(_NUMBER, text if delimiter == "," else (text := text.replace(",", "."))):
        return [float(Fraction(text))]
    advice = (
        "write a decimal point, or a pair as (3, 1)"
        if "," in text
        else "write a number such as -1.5 or 1/3"
    )
    raise InputError(
        f"{place}: {cell!r} is not a payoff; {advice}" if cell else f"{place}: a cell is empty"
    )
