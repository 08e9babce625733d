"""When a run is measured, and how its iterations are cut into legs.

A *leg* is some steps, and then perhaps a measurement. A *checkpoint* is a measurement that goes
into the history. A *check* is one that only holds the run against its target.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from kuhn_jax.core import checks

LEGS_PER_LAUNCH = 24

# The first two repeat in each decade. No check is a fifth above the last, and they include the
# checkpoints.
_CHECKPOINTS = (1, 2, 3, 5, 7)
_CHECKS = (10, 11, 12, 14, 16, 18, 20, 23, 26, 30, 35, 40, 45, 50, 55, 60, 70, 80, 90)

# Measuring a large game costs as much as an iteration, so it has few checkpoints. Its checks lie
# close together, and nearly all of them are skipped: see `next_useful_check`.
_LARGE_CHECKPOINTS = (10, 30)
_LARGE_CHECKS = (*range(100, 200, 5), *range(200, 500, 10), *range(500, 1000, 20))
_FASTEST_FALL = 2.5  # Exploitability is not expected to fall faster than this power of iterations.


class Legs(NamedTuple):
    """A stretch of the run: each leg takes some steps, and then may measure the policy."""

    steps: Int[Any, " leg"]
    measured: Bool[Any, " leg"]


class Measurements(NamedTuple):
    """After which of a call's iterations the runs are `measured`, and which of those are kept."""

    checkpoints: np.ndarray
    measured: np.ndarray

    @classmethod
    def at(cls, checkpoints: np.ndarray) -> "Measurements":
        return cls(checkpoints, checkpoints)

    @classmethod
    def toward_a_target(cls, iterations: int, behind: int, is_large: bool) -> "Measurements":
        """Those of a run that goes on after `behind` iterations.

        They count from the run's very start, so that it stops at the same iteration however often
        it was interrupted.
        """

        def ahead(series: np.ndarray) -> np.ndarray:
            return np.append(series[(behind < series) & (series < series[-1])] - behind, iterations)

        total = behind + iterations
        checkpoints = checkpoint_iterations(total, is_large=is_large)
        return cls(ahead(checkpoints), ahead(target_checks(total, is_large)))

    @property
    def iterations(self) -> int:
        return int(self.checkpoints[-1])


def checkpoint_iterations(
    iterations: int, chosen: Sequence[int] | None = None, is_large: bool = False
) -> np.ndarray:
    """The chosen iterations, and the last one.

    By default they are 1, 2, 3, 5, 7, 10, 20, ..., and in a large game 10, 30, 100, 300, ...
    """
    if chosen is None:
        return _up_to(iterations, _in_each_decade(_LARGE_CHECKPOINTS if is_large else _CHECKPOINTS))
    if np.ndim(chosen) != 1:
        raise checks.ArgumentError(f"checkpoints must be a list of iterations, not {chosen!r}")
    return np.unique([*(checks.count("checkpoints", c, 0, iterations) for c in chosen), iterations])


def target_checks(iterations: int, is_large: bool = False) -> np.ndarray:
    """When a run is held against its target, unless checkpoints were chosen: 1, 2, ... 12, 14, ...

    So it does at most a fifth more iterations than it needs. A longer run makes the same checks,
    but for the last, and can therefore go on from a shorter one.
    """
    if is_large:
        return _up_to(iterations, [*range(10, 100, 5), *_in_each_decade(_LARGE_CHECKS)])
    return _up_to(iterations, [*range(1, 10), *_in_each_decade(_CHECKS)])


def next_useful_check(iterations: int, exploitability: float, target: float) -> float:
    """The first iteration at which a run with these figures could meet its target."""
    if target <= 0:
        return np.inf
    if not exploitability > target:  # It may be NaN.
        return iterations
    return iterations * (exploitability / target) ** (1 / _FASTEST_FALL)


def legs_through(stops: np.ndarray, checkpoints: np.ndarray, done: int, slots: int = 0) -> Legs:
    """Legs from iteration `done` to each stop in turn, padded with idle ones to fill `slots`."""
    count = max(slots, len(stops))
    legs = Legs(steps=np.zeros(count, np.int32), measured=np.zeros(count, bool))
    legs.steps[: len(stops)] = np.diff(stops, prepend=done)
    legs.measured[: len(stops)] = np.isin(stops, checkpoints)
    return legs


def _in_each_decade(firsts: Sequence[int]) -> list[int]:
    return [first * 10**decade for decade in range(10) for first in firsts]


def _up_to(last: int, series: Sequence[int]) -> np.ndarray:
    return np.array([*(iteration for iteration in series if iteration < last), last])
