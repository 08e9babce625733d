"""Numbers that YAML does not take as they were meant: in quotes, or with a comma in them."""

import contextlib
import re
from fractions import Fraction
from typing import Any

from kuhn_jax.core.checks import typed
from kuhn_jax.core.errors import InputError

FRACTION = re.compile(r"-?\d{1,100}/0*[1-9]\d*")

_ADVICE = "a comma in a number: write a decimal point (0.5) and no separator (1000), or [0, 5]"
_AMOUNT_WITH_COMMA = re.compile(r"(?<![\w.])\d+,\d+ ?(%|[xc]\b)", re.IGNORECASE)


def numeric(value: Any) -> Any:
    """Text that spells a number, such as "0.5", "1/3" or inf, as that number. The rest stays."""
    if isinstance(value, list):
        return [numeric(item) for item in value]
    if not isinstance(value, str):
        return value
    text = value.strip()
    if FRACTION.fullmatch(text):
        return float(Fraction(text))
    for read in (int, typed):
        with contextlib.suppress(ValueError):
            return read(text)
    return value


def refuse_comma_in_word(written: str) -> None:
    """To YAML, `0,5` and `1,000` are words."""
    if re.fullmatch(r"-?\d+(,\d+)+", written):
        raise InputError(f"{written} has {_ADVICE}")


def doubt_about_commas(written: str, is_mapping: bool) -> str | None:
    """Why the commas of a list or a mapping in brackets may be parts of numbers, if they may.

    To YAML, `[0,5, 1,5]` is four numbers, and only the spacing suggests two. Whether that matters
    depends on the parameter, so the doubt is returned. Where it always matters, it is raised.
    """
    without_quoted = re.sub(r""" "[^"]*" | '[^']*' """, "''", written, flags=re.VERBOSE)
    if re.search(r"[\[{(]", without_quoted[1:]):  # The inner lists are looked at by themselves.
        return None
    amount = _AMOUNT_WITH_COMMA.search(without_quoted)
    if amount:
        meant = amount[0].replace(",", ".")
        raise InputError(f"write {amount[0]} as {meant}, or a space after the comma")

    has_mixed_spacing = re.search(r"\d,\d", written) and re.search("[,;:] ", written)
    if not has_mixed_spacing or re.search(r"[.\n\"']", written):
        return None
    doubt = f"{written} has {_ADVICE}"
    if is_mapping or re.search(r"\d,\d{3}\b", written):
        raise InputError(doubt)
    return doubt
