"""Refusing hold'em sizes that were typed in another program's unit.

A bare number is a part of the pot here. But players type 33 for 33% of the pot, as PioSOLVER takes
it, and 2.5 for a raise to 2.5 times the bet. Either would quietly give another tree. Whole arrays
and tracers were computed rather than typed, so they mean what they say.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import jax
import numpy as np

from kuhn_jax.core.checks import ArgumentError, is_traced
from kuhn_jax.games.poker.sizes import words_of

_LIKELY_PERCENT = 10
_SMALLEST_MULTIPLE = 2  # the minimum raise doubles the bet


def check_typed_sizes(name: str, given: Any) -> None:
    """Check `holdem`'s argument of this name, if it is one that holds sizes."""
    if name == "all_in_threshold":
        _check_threshold(given)
    if name not in ("bet_sizes", "raise_sizes", "donk"):
        return
    for numbers in _lists_of_bare_numbers(given):
        # No multiple is 1 or less, so a list with such a number is in parts of the pot.
        may_be_multiples = name == "raise_sizes" and all(number > 1 for number in numbers)
        for number in numbers:
            if number >= _LIKELY_PERCENT:
                meant = f'"{number:g}%" of it, or "{number:g}c" for chips'
            elif number >= _SMALLEST_MULTIPLE and may_be_multiples:
                meant = f'"{number:g}x" for a multiple of the last bet'
            else:
                continue
            raise ArgumentError(
                f"{name}: '{number:g}' would be {number:g} times the pot; write {meant}, or "
                f'"{100 * number:g}%" if you do mean that',
                name,
            )


def _check_threshold(given: Any) -> None:
    for numbers in _lists_of_bare_numbers(given):
        for number in numbers:
            if number >= _LIKELY_PERCENT:
                raise ArgumentError(
                    f"all_in_threshold: '{number:g}' would be {number:g} times the pot; write "
                    f"{number / 100:g} for {number:g}% of it",
                    "all_in_threshold",
                )


def _lists_of_bare_numbers(given: Any) -> Iterator[list[float]]:
    """The numbers without a unit in each list of sizes: one for each key, or member of a batch."""
    if isinstance(given, np.ndarray | jax.Array):
        return
    items = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    numbers = []
    for item in items:
        if isinstance(item, str):
            numbers += _bare_numbers_in(item)
        elif isinstance(item, Mapping):
            for value in item.values():
                yield from _lists_of_bare_numbers(value)
        elif isinstance(item, Sequence):
            yield from _lists_of_bare_numbers(item)
        elif _is_one_number(item):
            numbers.append(float(item))
    yield numbers


def _is_one_number(item: Any) -> bool:
    """Whether it is a concrete number: Python's, NumPy's or JAX's."""
    if isinstance(item, jax.Array):
        return item.ndim == 0 and not is_traced(item)
    return isinstance(item, Real) and not isinstance(item, bool)


def _bare_numbers_in(text: str) -> list[float]:
    return [float(word) for word in words_of(text) if re.fullmatch(r"\d+\.?\d*|\.\d+", word)]
