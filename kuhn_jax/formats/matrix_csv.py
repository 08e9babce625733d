"""A payoff matrix as a spreadsheet saves it, with or without labels."""

import re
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
    lines = text.split("\n")
    table = [line for line in lines if re.search(r"\d", line)] or [""]
    bare = re.sub(r'"[^"]*"|\([^)]*\)', "", table[-1])
    delimiter = next((x for x in "\t;|," if x in bare), ",")
    rows = {
        line: [cell.strip() for cell in cells]
        for line, cells in enumerate(read_sheet(lines, delimiter, name), 1)
        if any(map(str.strip, cells)) and not re.match("#|sep=", cells[0])
    }
    wide = [line for line, cells in rows.items() if sum(map(bool, cells)) > 1] or list(rows)
    notes = [
        x
        for x, own in rows.items()
        if not wide[0] <= x <= wide[-1] and not any(map(_is_payoff, own))
    ]
    numbers = [line for line in rows if line not in notes]
    cells = np.array([rows[line] for line in numbers] or [[""]], object)
    cells = cells[:, (cells != "").any(0)]
    is_payoff = np.vectorize(_is_payoff, otypes=[bool])(cells)
    if not is_payoff.any():
        raise InputError(f"{name}: found no payoffs; a matrix has one number in each cell")

    has_corner = not is_payoff[0, 0] and (not cells[0, 0] or re.search(r"[/\\]", cells[0, 0]))
    has_corner = has_corner or (
        not is_payoff[0, 0] and len(cells) > 1 and is_payoff[1:, 0].all() and is_payoff[0, 1:].any()
    )
    top = int(not is_payoff[0].any() or bool(has_corner))
    left = int(not is_payoff[top:, 0].any() or bool(has_corner))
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


def _plain(cell: str) -> str:
    return re.sub("[−–]", "-", cell.lower().removeprefix("'"))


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
