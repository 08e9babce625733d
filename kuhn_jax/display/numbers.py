"""The one set of number formats. Every view uses these, so a figure reads alike everywhere.

A computed amount comes with its `scale`, the size of the payoffs or the pot. The scale tells a
small amount from a zero that was rounded on the way, which is written as 0.
"""

import math
from fractions import Fraction

ROUNDING = 1e-6
"""An amount below this share of its scale is a rounded zero. float32 rounds to about 1e-7."""

MISSING = "–"
_LARGEST_DENOMINATOR = 60


def amount(value: float, scale: float = 1.0, digits: int = 4) -> str:
    """A computed amount, to so many significant digits.

    >>> amount(-1 / 18), amount(2.98e-08), amount(2.98e-08, scale=1e-6), amount(123456.7)
    ('-0.05556', '0', '2.98e-08', '123457')
    """
    value = without_rounding(value, scale)
    if math.isnan(value):
        return MISSING
    # Large amounts keep their whole part, which reads better than an exponent.
    if 10**digits - 0.5 <= abs(value) < 1e15:
        return f"{value:.0f}"
    return f"{value:.{digits}g}"


def signed(value: float, scale: float = 1.0, digits: int = 4) -> str:
    """An `amount` with a plus sign if it is a gain.

    >>> signed(0.5), signed(-2), signed(1e-9)
    ('+0.5', '-2', '0')
    """
    text = amount(value, scale, digits)
    return f"+{text}" if without_rounding(value, scale) > 0 else text


def aligned(value: float, scale: float = 1.0, *, sign: bool = False, decimals: int = 3) -> str:
    """An amount for a table's column, with fixed decimals. Stakes under 1 get digits instead.

    >>> aligned(-1), aligned(0.5, sign=True), aligned(-1e-9), aligned(0.00025, scale=0.001)
    ('-1.000', '+0.500', '0.000', '0.00025')
    """
    value = without_rounding(value, scale)
    if math.isnan(value):
        return MISSING
    plus = "+" if sign else ""
    if scale < 1:
        return f"{value:{plus}.3g}"
    return f"{value:{plus}z.{decimals}f}"


def fraction(value: float, scale: float = 1.0) -> str:
    """A simple fraction where the number is one, and else its `amount`. It suits sentences.

    >>> fraction(1 / 3), fraction(-1 / 18), fraction(2.5), fraction(0.123456)
    ('1/3', '-1/18', '2.5', '0.1235')
    """
    simple = simple_fraction(value, scale)
    if simple is None:
        return amount(value, scale)
    is_short_decimal = abs(simple) > 1 and 100 % simple.denominator == 0
    return given(float(simple)) if is_short_decimal else str(simple)


def simple_fraction(value: float, scale: float = 1.0) -> Fraction | None:
    """The fraction with a small denominator that the number equals, if there is one."""
    value = without_rounding(value, scale)
    if not math.isfinite(value):
        return None
    simple = Fraction(value).limit_denominator(_LARGEST_DENOMINATOR)
    return simple if abs(simple - value) <= 1e-7 * abs(value) else None


def percent(share: float, decimals: int = 1, *, trim: bool = False) -> str:
    """A share of 1 as a percentage. `trim` drops zeros after the point, as a sentence would.

    >>> percent(1 / 3), percent(0.5), percent(0.5, trim=True), percent(-1e-9)
    ('33.3%', '50.0%', '50%', '0.0%')
    """
    if math.isnan(share):
        return MISSING
    text = f"{100 * float(share):z.{decimals}f}"
    if trim and "." in text:
        text = text.rstrip("0").removesuffix(".")
    return f"{text}%"


def error_size(value: float, scale: float = 1.0) -> str:
    """An exploitability or a tolerance, to two digits. Only float64's own rounding counts as 0.

    >>> error_size(8.71e-05), error_size(0.674), error_size(3e-17)
    ('8.7e-05', '0.67', '0')
    """
    return amount(value, ROUNDING * scale, digits=2)


def given(value: float) -> str:
    """A number that somebody chose, such as a bet or a parameter, as they would have typed it.

    >>> given(2.0), given(0.10000000149), given(1e6)
    ('2', '0.1', '1000000')
    """
    return amount(value, scale=0, digits=6)


def counted(count: int, noun: str, plural: str = "") -> str:
    """A count with its noun.

    >>> counted(1, "hand"), counted(2000, "hand"), counted(2, "history", "histories")
    ('1 hand', '2,000 hands', '2 histories')
    """
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {plural or noun + 's'}"


def without_rounding(value: float, scale: float = 1.0) -> float:
    """The number, or 0 if it is only a rounded zero. Plots and tables of floats use this."""
    value = float(value)
    return 0.0 if abs(value) <= ROUNDING * scale else value
