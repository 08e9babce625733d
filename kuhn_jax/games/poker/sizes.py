"""Bet sizes as people write them: 0.7, `70%`, `2.5x`, `100c`, `e`, `2e200%` and `a`."""

import re
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.core import checks
from kuhn_jax.core.checks import ArgumentError, joined

# A size is a unit and a number. The unit is part of a game's shape, and says what the number is.
CHIPS = "chips"
POT = "pot"  # The number is a part of the pot.
TIMES = "times"  # The number is a multiple of the last bet.
GEOMETRIC = "geometric"  # The number counts streets, and 0 stands for all that are left.
ALL_IN = "all_in"  # The number is not used.


class CappedGeometric(NamedTuple):
    """The unit of a size such as `2e200%`. Its number is the cap, as a part of the pot."""

    streets: int  # 0 stands for all that are left.


Unit = str | CappedGeometric

_NUMBER = r"\d+\.?\d*|\.\d+"
_PLAIN_SIZE = re.compile(rf"(?P<number>{_NUMBER})(?P<suffix>[c%x]?)")
_GEOMETRIC_SIZE = re.compile(rf"(?P<streets>{_NUMBER})?e(?:(?P<cap>{_NUMBER})%)?")
_LIKELY_PERCENT = 20


class Sizes(NamedTuple):
    """Each size's unit, and their numbers as `[*batch, size]`."""

    units: tuple[Unit, ...]
    values: Any


def is_geometric(unit: Unit) -> bool:
    return unit == GEOMETRIC or isinstance(unit, CappedGeometric)


def read_sizes(name: str, given: Any, default_unit: str) -> Sizes:
    """Read the argument `name`: numbers along the last axis, text, or a list of both."""
    if not _has_text(given):
        values = checks.real(name, given, above=0)
        values = values.reshape(values.shape or 1)
        return Sizes((default_unit,) * values.shape[-1], values)
    if isinstance(given, str):
        return _read_text(name, given, default_unit)

    is_batch = all(isinstance(item, list | tuple) for item in given)
    if is_batch:
        members = [read_sizes(name, item, default_unit) for item in given]
        if len({member.units for member in members}) > 1:
            raise ArgumentError(f"{name}: a batch needs the same kinds of size throughout", name)
        return Sizes(members[0].units, joined([x.values for x in members], 0, new=True))

    # Each item that is not text is one size, so any axes that it has are the batch's.
    items = [item if _has_text(item) else checks.real(name, item)[..., None] for item in given]
    parts = [read_sizes(name, item, default_unit) for item in items]
    units = tuple(unit for part in parts for unit in part.units)
    return Sizes(units, joined([part.values for part in parts]))


def _has_text(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_has_text, value))
    return isinstance(value, str)


def words_of(text: str) -> list[str]:
    """The sizes in a text, one word each: "33 %, All-in" has "33%" and "a"."""
    text = re.sub(r"(?<=\d)\s+(?=[%xc]($|[\s,;]))", "", text.lower())
    text = re.sub(r"all[\s_-]?in", "a", text)
    return re.findall(r"[^\s,;]+", text)


def _read_text(name: str, text: str, default_unit: str) -> Sizes:
    has_decimal_comma = re.search(r"(?<![\d.])\d,\d", text)
    if has_decimal_comma:
        raise ArgumentError(f"{name}: write {text!r} with a decimal point, or a space", name)
    units, values = [], []
    for word in words_of(text):
        unit, value = _read_word(name, word, default_unit)
        units.append(unit)
        values.append(value)
    return Sizes(tuple(units), np.array(values, float))


def _read_word(name: str, word: str, default_unit: str) -> tuple[Unit, float]:
    def refusal(cause: str) -> ArgumentError:
        return ArgumentError(f"{name}: {word!r} {cause}", name)

    if word in ("a", "jam", "shove"):
        return ALL_IN, 1.0

    not_a_size = "is not a size above 0, such as 70%, 2.5x, 100c, e, 2e200% or a"
    match = _GEOMETRIC_SIZE.fullmatch(word) or _PLAIN_SIZE.fullmatch(word)
    if match is None or any(float(number) == 0 for number in re.findall(_NUMBER, word)):
        raise refusal(not_a_size)

    if match.re is _GEOMETRIC_SIZE:
        streets = float(match["streets"] or 0)
        if not streets.is_integer():
            raise refusal("must count whole streets")
        if match["cap"] is None:
            return GEOMETRIC, streets
        return CappedGeometric(int(streets)), float(match["cap"]) / 100

    number = float(match["number"])
    if match["suffix"] == "%":
        return POT, number / 100
    if match["suffix"] == "c":
        return CHIPS, number
    if match["suffix"] == "x":
        if number <= 1:
            raise refusal("is no raise: a multiple of the last bet must be over 1")
        return TIMES, number
    if default_unit == POT and number >= _LIKELY_PERCENT:
        raise refusal(f"would be {word} times the pot; write {word}% of it, or {word}c for chips")
    return default_unit, number
