"""How a curve of a solver's progress is drawn, in a figure and on a page alike."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

_AXIS_NAMES = {
    "last_exploitability": "exploitability of the last iterate",
    "nodes_touched": "nodes touched",
}
_STANDS_FOR_ZERO = 1e-8


class Curve(NamedTuple):
    """One solver's metric on one game. `quantiles` has its low, middle and high row."""

    game: str
    solver: str
    metric: str
    against: str
    places: np.ndarray
    quantiles: np.ndarray


def _curves_of(bands: Any, metric: str, against: str) -> list[Curve]:
    """From a table of a sweep's bands, which has a column for what they are drawn `against`."""
    places = bands[against].to_numpy()
    quantiles = bands[["low", "median", "high"]].to_numpy()
    lines = bands.groupby(["game", "solver"], sort=False).indices
    in_order = sorted(lines.items(), key=lambda line: line[1][0])
    return [
        Curve(game, solver, metric, against, places[rows], quantiles[rows].T)
        for (game, solver), rows in in_order
    ]


def sweep_curves(results: Any, metrics: Sequence[str], against: str) -> list[Curve]:
    """The curves of anything that has a sweep's `bands`. Each point stands at the median effort."""
    curves = []
    for metric in metrics:
        bands = results.bands(metric)
        if against != "iteration":
            places = results.bands(against).drop(columns=["low", "high"])
            bands = bands.merge(places.rename(columns={"median": against}))
        curves += _curves_of(bands, metric, against)
    return curves


def axis_name(metric: str) -> str:
    return _AXIS_NAMES.get(metric, metric)


def has_log_scale(metric: str, values: np.ndarray) -> bool:
    """Distances from equilibrium shrink by orders of magnitude, so they get a log scale."""
    is_distance = re.search("exploit|conv|gap|regret", metric) is not None
    return is_distance and not (values < 0).any()


def above_zero(values: np.ndarray) -> np.ndarray:
    """A log scale has no place for 0, so it is drawn at 1e-8, or at the lowest other value."""
    return np.maximum(values, values[values > 0].min(initial=_STANDS_FOR_ZERO))
