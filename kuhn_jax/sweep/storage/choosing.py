"""Which stored row stands for each run, where several parts hold one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kuhn_jax.sweep.storage.parts import METRIC, SLOPES, Part


class Choice(NamedTuple):
    """A part, and a mask of its `ids` that picks the runs to take from it."""

    part: Part
    runs: np.ndarray


def chosen_runs(parts: list[Part], wanted: np.ndarray, asked: Sequence[str]) -> list[np.ndarray]:
    """For each of the parts, which come oldest first, the mask of the runs to take from it.

    Each of the sorted ids that are `wanted` is taken once. A success is preferred, then a row with
    all the marks that are `asked`, and then the newest.
    """
    masks = [np.zeros(len(part.ids), bool) for part in parts]
    if not len(wanted):
        return masks

    # A row without an analysis only leaves a gap. One with other metrics would give wrong figures.
    required = [mark for mark in asked if mark.startswith((METRIC, SLOPES, "checkpoints "))]
    usable = [Choice(part, mask) for part, mask in zip(parts, masks) if part.has(required)]
    best_first = sorted(usable, key=lambda choice: choice.part.has(asked))[::-1]

    is_taken = np.zeros(len(wanted), bool)
    for success in (True, False):
        for part, mask in best_first:
            rows = np.flatnonzero(part.ok == success)
            rows = rows[np.argsort(part.ids[rows])]  # Lookups in order are much quicker.
            places = np.minimum(np.searchsorted(wanted, part.ids[rows]), len(wanted) - 1)
            mask[rows] = (wanted[places] == part.ids[rows]) & ~is_taken[places]
            is_taken[places[mask[rows]]] = True
    return masks
