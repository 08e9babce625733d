"""How parameters and their values are named, and in which order the values stand."""

import ast
import re
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from kuhn_jax.display import numbers

_LONGEST_LABEL = 40
_KEPT_OF_A_LONG_LABEL = 18
_CAPITALS = {"oop": "OOP", "ip": "IP", "ev": "EV", "realization": "EQR"}
_NUMBER = re.compile(r"(-?\d+\.?\d*)(%?)")


def parameter(column: str) -> str:
    """The name that a config gives to a column such as `game.bet`."""
    return column.rpartition(".")[2]


def in_words(column: str) -> str:
    """A column's name for a sentence or a heading.

    >>> in_words("game.oop_range")
    'OOP range'
    """
    return " ".join(_CAPITALS.get(word, word) for word in parameter(column).split("_"))


def parsed(stored: Any) -> Any:
    """The list or the mapping that a stored text spells. Any other value is left as it is."""
    if isinstance(stored, str) and stored.startswith(("[", "{")):
        try:
            return ast.literal_eval(stored)
        except (ValueError, SyntaxError, TypeError):  # It only looks like one, as "[25%]AK" does.
            return stored
    return stored


def label(value: Any, digits: int = 6) -> str:
    """A parameter's value as a reader would write it.

    >>> label(2.0), label([[1, 2], [3, 4]]), label({"oop": ["33%"], "ip": []})
    ('2', '(1, 2), (3, 4)', 'OOP 33%; IP none')
    """
    if isinstance(value, Mapping):
        return "; ".join(
            f"{_CAPITALS.get(key, key)} {label(item, digits)}" for key, item in value.items()
        )
    if isinstance(value, list | tuple):
        items = [
            f"({label(item, digits)})" if isinstance(item, list) else label(item, digits)
            for item in value
        ]
        return ", ".join(items) or "none"
    if pd.isna(value):
        return "none"
    if isinstance(value, float):
        return numbers.amount(value, scale=0, digits=digits)
    return str(value)


def shortened(labels: list[str]) -> list[str]:
    """Labels that fit beside an axis. Long ones are numbered, since they may differ only late."""
    if all(len(text) <= _LONGEST_LABEL for text in labels):
        return labels
    if len(labels) == 1:
        return [labels[0][:_LONGEST_LABEL] + "…"]
    short = []
    for number, text in enumerate(labels, 1):
        if len(text) > _KEPT_OF_A_LONG_LABEL:
            text = text[:_KEPT_OF_A_LONG_LABEL] + "…"
        short.append(f"no. {number} ({text})")
    return short


def in_numeric_order(labels: Iterable[str]) -> list[str]:
    """Labels in the order of the numbers in them.

    >>> in_numeric_order(["100%", "150%", "25%", "25%, 75%"])
    ['25%', '25%, 75%', '100%', '150%']
    """
    return sorted(labels, key=lambda text: [float(x) for x, _ in _NUMBER.findall(text)])


def as_number(text: str) -> tuple[float, str] | None:
    """The number and the unit of a label such as "33%" or "2.5"; None for any other."""
    match = _NUMBER.fullmatch(text)
    return None if match is None else (float(match[1]), match[2])


def place(run: pd.Series, columns: Iterable[str]) -> str:
    """Where a run stands in the grid, as in "bet 1.5, cards 5"."""
    parts = [_with_name(column, run[column]) for column in columns]
    separator = "; " if any(", " in part for part in parts) else ", "
    return separator.join(parts)


def span(column: str, low: float, high: float) -> str:
    """A range of one parameter.

    >>> span("game.bet", 2.0, 3.0), span("game.cards", 5, 5)
    ('bet 2 to 3', 'cards 5')
    """
    start = _with_name(column, low)
    return start if low == high else f"{start} to {label(high)}"


def _with_name(column: str, value: Any) -> str:
    between = " = " if column[-1].isdigit() else " "  # "bet2 4" would be hard to read.
    return in_words(column) + between + label(value)
