"""Bet sizes as people write them: 0.7, `70%`, `2.5x`, `100c`, `e` and `a`."""

import re
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.core import checks
from kuhn_jax.core.checks import ArgumentError, joined

CHIPS, POT, TIMES, GEOMETRIC, ALL_IN = "chips", "pot", "times", "geometric", "all_in"
_UNITS = {"c": CHIPS, "%": POT, "x": TIMES, "e": GEOMETRIC}
_SIZE = re.compile(r"(\d+\.?\d*|\.\d+)?([c%xe]?)")
_LIKELY_PERCENT = 20


class Sizes(NamedTuple):
    """Each size's unit, and the numbers as `[*batch, size]`. For `e`, 0 is the streets left."""

    units: tuple[str, ...]
    values: Any


def read_sizes(name: str, given: Any, unit: str) -> Sizes:
    """From numbers in `unit` along the last axis, from text, or from a list of both."""
    if not _has_text(given):
        values = checks.real(name, given, above=0)
        values = values.reshape(values.shape or 1)
        return Sizes((unit,) * values.shape[-1], values)
    if isinstance(given, str):
        if re.search(r"(?<![\d.])\d,\d", given):
            raise ArgumentError(f"{name}: write {given!r} with a decimal point, or a space", name)
        text = re.sub(r"(?<=\d)\s+(?=[%xc]($|[\s,;]))", "", given.lower())
        words = re.findall(r"[^\s,;]+", re.sub(r"all[\s_-]?in", "a", text))
        pairs = [_read(name, word, unit) for word in words]
        return Sizes(tuple(x[0] for x in pairs), np.array([x[1] for x in pairs], float))
    if all(isinstance(item, list | tuple) for item in given):
        members = [read_sizes(name, item, unit) for item in given]
        if len({member.units for member in members}) > 1:
            raise ArgumentError(f"{name}: a batch needs the same kinds of size throughout", name)
        return Sizes(members[0].units, joined([x.values for x in members], 0, new=True))
    parts = [
        read_sizes(name, x if _has_text(x) else checks.real(name, x)[..., None], unit)
        for x in given
    ]
    return Sizes(sum((part.units for part in parts), ()), joined([x.values for x in parts]))


def _has_text(value: Any) -> bool:
    return any(map(_has_text, value)) if isinstance(value, list | tuple) else isinstance(value, str)


def _read(name: str, word: str, unit: str) -> tuple[str, float]:
    if word in ("a", "jam", "shove"):
        return ALL_IN, 1.0
    if word == "e":
        return GEOMETRIC, 0.0
    if not (match := _SIZE.fullmatch(word)) or not float(match[1] or 0):
        cause = "is not a size above 0, such as 70%, 2.5x, 100c, e or a"
    elif match[2] == "x" and float(match[1]) <= 1:
        cause = "is no raise: a multiple of the last bet must be over 1"
    elif match[2] == "e" and not float(match[1]).is_integer():
        cause = "must count whole streets"
    elif not match[2] and unit == POT and float(word) >= _LIKELY_PERCENT:
        cause = f"would be {word} times the pot; write {word}% of it, or {word}c for chips"
    else:
        return _UNITS.get(match[2], unit), float(match[1]) / (100 if match[2] == "%" else 1)
    raise ArgumentError(f"{name}: {word!r} {cause}", name)
