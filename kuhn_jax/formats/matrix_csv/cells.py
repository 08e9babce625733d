"""What one cell of a matrix can mean."""

import re
import unicodedata
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

# A leading zero is left out on purpose: the 000 of an unquoted 1,000 is no payoff.
_NUMBER = r"[-+]?(?:(?:0|[1-9]\d*)(?:\.\d*|/[1-9]\d*)?|\.\d+)(?:e[-+]?\d{1,3})?"
_PAIR = re.compile(rf"[(\[]?\s*({_NUMBER})(?:\s*[,;|]\s*|\s+)({_NUMBER})\s*[)\]]?")
_NUMERIC = re.compile(r"[-+(\[$€£.\s]*\d[-+\d.,;|/e)\]%\s$€£]*")
_FAILED_FORMULA = re.compile(r"#[a-z/0]+[!?]|#n/a|[-+]?(nan|inf|∞)")


class Row(NamedTuple):
    """One line of the table. `place` names the file and the line."""

    place: str
    cells: list[str]


def plain(cell: str) -> str:
    """The cell without typographic digits and minus signs, or a spreadsheet's apostrophe."""
    text = unicodedata.normalize("NFKC", cell).lower().removeprefix("'")
    return re.sub("[−–]", "-", text)


def is_numeric(cell: str) -> bool:
    """Whether the cell is meant as a payoff, even as one that cannot be read, such as 5%."""
    text = plain(cell)
    return bool(_NUMERIC.fullmatch(text) or _FAILED_FORMULA.fullmatch(text))


def is_word(cell: str) -> bool:
    return bool(cell) and not is_numeric(cell)


def counts_up(cells: Sequence[str], starts: Sequence[int] = (0, 1)) -> bool:
    return any(list(cells) == [str(start + k) for k in range(len(cells))] for start in starts)


def as_number(cell: str, decimal_comma: bool = False) -> float | None:
    """The number in `-1.5`, `2e3` or `1/3`; None for anything else."""
    text = plain(cell).replace(",", ".") if decimal_comma else plain(cell)
    if not re.fullmatch(_NUMBER, text):
        return None
    try:
        return float(Fraction(text))
    except (ValueError, OverflowError):
        return None


def as_pair(cell: str) -> list[float] | None:
    """The numbers in `(3, 1)`, `3,1`, `3;1` or `3 1`; None for anything else."""
    text = plain(cell)
    pair = _PAIR.fullmatch(text)
    if pair is None or text.startswith(("(", "[")) != text.endswith((")", "]")):
        return None
    first = as_number(pair[1])
    second = as_number(pair[2])
    return None if first is None or second is None else [first, second]
