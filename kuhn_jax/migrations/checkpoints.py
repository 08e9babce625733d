"""A sweep's checkpoints, as releases 0.1.0 and 0.2.0 wrote them."""

import numpy as np

from kuhn_jax.engine.runs import Runs
from kuhn_jax.migrations import states

_FIGURES = 3  # The iterations, the value and NashConv come before any metrics.


def upgraded(snapshot: list[np.ndarray], runs: Runs) -> list[np.ndarray]:
    """A tile's snapshot with today's arrays. One that no release wrote will still not fit."""
    header, *arrays = snapshot
    records = runs.traced_solver.records
    form = runs.traced_solver.state
    release = "0.1.0" if header.ndim == 0 else "0.2.0"
    if release == "0.1.0":
        # That release recorded no metrics.
        arrays += [np.full_like(arrays[-1], np.nan)] * (records - _FIGURES)
    *state, iterations, frozen = arrays[:-records]
    state = states.current_arrays(state, runs.setup, form, release)
    if len(state) == len(form.arrays):
        pairs = zip(state, form.arrays)
        state = [np.broadcast_to(array, (len(runs), *like.shape)) for array, like in pairs]
    return [header.reshape(-1), *state, iterations, frozen, *arrays[-records:]]
