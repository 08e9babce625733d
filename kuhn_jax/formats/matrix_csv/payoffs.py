"""The payoffs of a matrix: one number in every cell, or else a pair in every cell."""

import math
import re
from fractions import Fraction

import numpy as np

from kuhn_jax.core.errors import InputError
from kuhn_jax.formats.matrix_csv.cells import Row, as_number, as_pair, plain

_IN_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[., ]\d{3}")
_FRACTION = re.compile(r"[-+]?(\d+)/(\d+)")
_MIXED_FRACTION = re.compile(r"([-+]?)(\d+)\s+(\d+/[1-9]\d*)")


def read_payoffs(rows: list[Row], delimiter: str) -> np.ndarray:
    """`[row, column, 1]` for a zero-sum game, and `[row, column, 2]` for pairs."""
    cells = [(row.place, cell) for row in rows for cell in row.cells]
    decimal_comma = delimiter in ("\t", ";")
    numbers = [as_number(cell, decimal_comma) for _, cell in cells]
    pairs = [as_pair(cell) for _, cell in cells]

    for (place, cell), number, pair in zip(cells, numbers, pairs):
        if not cell:
            raise InputError(f"{place}: a cell is empty")
        if _may_be_in_thousands(cell, delimiter):
            raise InputError(
                f"{place}: {cell} may be in thousands; write it without a separator, or add a "
                "decimal, or write a pair as (3, 1)"
            )
        if number is None and pair is None:
            raise InputError(
                f"{place}: {cell!r} is not a payoff; write a number such as -1.5 or 1/3, or a "
                "pair such as (3, 1)"
            )

    only_pairs = [(place, cell) for (place, cell), number in zip(cells, numbers) if number is None]
    _refuse_mixed_fractions(only_pairs)
    _refuse_two_readings(rows)
    if None not in numbers:
        return np.reshape(np.array(numbers), (len(rows), -1, 1))
    if None not in pairs:
        return np.reshape(np.array(pairs), (len(rows), -1, 2))
    place, pair_cell = cells[numbers.index(None)]
    _, number_cell = cells[pairs.index(None)]
    raise InputError(
        f"{place}: {pair_cell!r} is two numbers, but {number_cell!r} is one. Every cell "
        "must hold one payoff, or every cell a pair; write a decimal point, or a pair as (3, 1)"
    )


def _may_be_in_thousands(cell: str, delimiter: str) -> bool:
    """1.000 is a thousand only where the delimiter shows that decimals have a comma."""
    text = plain(cell)
    return bool(_IN_THOUSANDS.fullmatch(text)) and ("." not in text or delimiter == ";")


def _refuse_mixed_fractions(pairs: list[tuple[str, str]]) -> None:
    """Refuse pairs, each given with its place, if all may be numbers such as Excel's 1 1/2."""
    numbers = [_as_mixed_fraction(cell) for _, cell in pairs]
    if numbers and None not in numbers:
        place, cell = pairs[0]
        raise InputError(
            f"{place}: cells such as {cell} may be pairs or mixed fractions; write pairs as "
            f"({', '.join(cell.split())}), or fractions as {numbers[0]}"
        )


def _as_mixed_fraction(cell: str) -> Fraction | None:
    match = _MIXED_FRACTION.fullmatch(plain(cell))
    if match is None:
        return None
    sign, whole, part = match.groups()
    if Fraction(part) >= 1:
        return None
    size = int(whole) + Fraction(part)
    return -size if sign == "-" else size


def _refuse_two_readings(rows: list[Row]) -> None:
    """Refuse a table in which every cell can be a pair, and can also be something else."""
    cells = [plain(cell) for row in rows for cell in row.cells]
    place, first = rows[0].place, cells[0]

    if all(as_pair(cell) and as_number(cell, decimal_comma=True) is not None for cell in cells):
        raise InputError(
            f"{place}: cells such as {first} may be pairs or decimals; write pairs as "
            f"({first.replace(',', ', ')}), or decimals as {first.replace(',', '.')}"
        )

    # Nobody writes 4/4 for the number 1, but some books write it for a pair.
    fractions = [match for match in map(_FRACTION.fullmatch, cells) if match]
    if len(fractions) == len(cells):
        pairs = [(int(match[1]), int(match[2])) for match in fractions]
        denominators = {denominator for _, denominator in pairs}
        is_reduced = 1 not in denominators and all(math.gcd(*pair) == 1 for pair in pairs)
        if len(denominators) > 1 and not is_reduced:
            raise InputError(
                f"{place}: cells such as {first} may be pairs or fractions; write pairs as "
                f"({first.replace('/', ', ')}), or fractions in lowest terms"
            )

    if len(rows[0].cells) == 1 and as_pair(first) and not first.startswith(("(", "[")):
        raise InputError(
            f"{place}: {first!r} may be a pair or two cells; put commas, semicolons or tabs "
            "between cells, or write a pair as (3, 1)"
        )
