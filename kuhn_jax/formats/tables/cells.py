"""What one cell of a policy table means."""

import re
import unicodedata
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.core.errors import InputError

# Arithmetic may have left a probability this far outside [0, 1].
LOWEST_PROBABILITY = -1e-9
HIGHEST_PROBABILITY = 1 + 1e-6
_MAX_DIGITS = 18  # A longer whole number may not fit in 64 bits.


class Escaped(str):
    """A cell of a CSV file, where a leading apostrophe most likely just keeps it as text."""


class Probability(NamedTuple):
    value: float
    decimals: int  # How many it was written with. A fraction has none.


def probability(cell: Any) -> Probability:
    """The number in `0.25`, `0,25`, `1/4` or `25%`."""
    text = re.sub(r"\s", "", str(cell)).removeprefix("'").replace(",", ".").replace("−", "-")
    numerator, slash, denominator = text.removesuffix("%").partition("/")
    try:
        number = Decimal(numerator) / Decimal(denominator) if slash else Decimal(numerator)
        if text.endswith("%"):
            number = number.scaleb(-2)
        is_probability = LOWEST_PROBABILITY <= number <= HIGHEST_PROBABILITY
    except ArithmeticError:
        is_probability = False
    if not is_probability:
        raise InputError(
            f"expected a probability from 0 to 1, such as 0.25, 1/4 or 25%, not {cell!r}"
        )
    decimals = 0 if slash else -int(number.as_tuple().exponent)
    return Probability(max(float(number), 0.0), decimals)


def allowance(sums: Any, count: Any, decimals: Any) -> Any:
    """How far rounding may move a sum of so many probabilities from 1.

    Halves round up, so it can be over by the whole allowance but never under by it.
    """
    return count * np.maximum(0.5 * 10.0**-decimals, 1e-6) + np.where(sums > 1, 1e-12, -1e-12)


def player_of(cell: Any, players: int) -> int:
    if cell is None:
        raise InputError("the column 'player' is missing, or its cell is empty")
    player = whole_number("player", cell)
    if player >= players:
        raise InputError(f"there is no player {player}: they count from 0 to {players - 1}")
    return player


def whole_number(column: str, cell: Any) -> int:
    """The number in `3`, or in `3.0`, as pandas writes a column that has empty cells."""
    digits, _, decimals = text_of(cell).removeprefix("'").replace(",", ".").partition(".")
    if not digits.isdecimal() or decimals.strip("0") or len(digits) > _MAX_DIGITS:
        raise InputError(f"{column} must be a whole number from 0, not {cell!r}")
    return int(digits)


def board_of(cell: Any) -> int:
    """The board's number, which is -1 before any card is dealt."""
    return whole_number("board", cell) if text_of(cell) else -1


def history_of(cell: Any) -> str:
    return folded(text_of(cell).removeprefix("'"))


def text_of(cell: Any) -> str:
    """The cell as a label, with single spaces. pandas may have turned the label 3 into 3.0."""
    if cell is None:
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return " ".join(str(cell).split())


def folded(text: str) -> str:
    """The text without differences of letter case or typography."""
    return unicodedata.normalize("NFKC", text).casefold()
