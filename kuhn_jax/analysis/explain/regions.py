"""Runs of neighbouring hands that play alike, so that a strategy over many cards fits on a page."""

from typing import NamedTuple

import numpy as np

_PURE = 5e-3


class Region(NamedTuple):
    """`hands` are places among those of a decision, and `mix` is the mean of their play."""

    hands: slice
    mix: np.ndarray


def regions(table: np.ndarray, kinds: np.ndarray, within: float) -> list[Region]:
    """Runs in `table[hand, action]`, in which no action's probability differs by over `within`.

    A run has hands of one kind, and never holds both a hand that mixes and one that does not.
    """
    kinds = 2 * kinds + (table.max(1) > 1 - _PURE)
    starts, low, high = [0], table[0], table[0]
    for hand, mix in enumerate(table[1:], 1):
        low, high = np.minimum(low, mix), np.maximum(high, mix)
        if kinds[hand] != kinds[starts[-1]] or (high - low).max() > within:
            starts, low, high = [*starts, hand], mix, mix
    runs = map(slice, starts, [*starts[1:], len(table)])
    return [Region(run, table[run].mean(0)) for run in runs]
