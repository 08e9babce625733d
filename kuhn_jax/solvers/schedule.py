"""When a run is measured, and how its iterations are cut into legs."""

from collections.abc import Sequence

import numpy as np

from kuhn_jax.core import checks
from kuhn_jax.solvers.loop import Legs


def checkpoint_iterations(iterations: int, chosen: Sequence[int] | None = None) -> np.ndarray:
    """The chosen iterations, or 1, 2, 3, 5, 7, 10, 20, ...; the last iteration is always one."""
    if chosen is None:
        chosen = [m * 10**k for k in range(10) for m in (1, 2, 3, 5, 7) if m * 10**k < iterations]
    if np.ndim(chosen) != 1:
        raise checks.ArgumentError(f"checkpoints must be a list of iterations, not {chosen!r}")
    return np.unique([*(checks.count("checkpoints", c, 0, iterations) for c in chosen), iterations])


def legs_through(stops: np.ndarray, checkpoints: np.ndarray, done: int, slots: int = 0) -> Legs:
    """Legs from iteration `done` to each stop in turn, padded with idle ones to fill `slots`."""
    idle = (0, max(slots - len(stops), 0))
    steps = np.pad(np.diff(stops, prepend=done), idle).astype(np.int32)
    return Legs(steps, np.pad(np.isin(stops, checkpoints), idle))
