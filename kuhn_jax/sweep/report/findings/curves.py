"""How the solvers got there: a sample of their curves, as bands over the seeds."""

import functools
from typing import NamedTuple

import numpy as np
import pandas as pd

from kuhn_jax.core.checks import unknown
from kuhn_jax.core.errors import InputError
from kuhn_jax.display.curves import Curve, above_zero, sweep_curves
from kuhn_jax.sweep.report.summary import Summary, named

_CURVES_PER_LINE = 512
_SEEDS_PER_LINE = 32
_MOST_METRICS = 4
_MOST_LINES_UNPOOLED = 10


class Leader(NamedTuple):
    """The solver that is nearest to equilibrium once all have touched so many nodes.

    `close_rivals` are the other solvers whose bands over the seeds overlap its own there.
    """

    game: str
    solver: str
    nodes: float
    exploitability: float
    close_rivals: list[str]


class _Band(NamedTuple):
    low: float
    median: float
    high: float


class Curves:
    """A *line* of a figure is one solver setting, or several that differ only in their numbers."""

    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self._bands: dict[str, pd.DataFrame] = {}

    def bands(self, metric: str) -> pd.DataFrame:
        """For each game, line and checkpoint: the `low`, `median` and `high` of the seeds."""
        if metric not in self._bands:
            self._bands[metric] = self._measure(metric)
        return self._bands[metric]

    @property
    def effort(self) -> str:
        """What the curves are drawn against. Samplers' iterations differ too much in their work."""
        return "nodes_touched" if "nodes_touched" in self.summary.metrics else "iteration"

    @functools.cached_property
    def drawn(self) -> list[Curve]:
        """The curves of a report: exploitability, and then a few of the config's metrics."""
        others = [name for name in self.summary.metrics if name != self.effort]
        if self._curves.empty:
            return []
        return sweep_curves(self, ["exploitability", *others][:_MOST_METRICS], self.effort)

    def leaders(self) -> list[Leader]:
        """For each game, the best solver for equal work; none unless nodes were counted."""
        if self.effort == "iteration":
            return []
        curves = [curve for curve in self.drawn if curve.metric == "exploitability"]
        found = []
        for game in dict.fromkeys(curve.game for curve in curves):
            rivals = [curve for curve in curves if curve.game == game and curve.places[-1] > 0]
            if len(rivals) > 1:
                found.append(_leader(game, rivals))
        return found

    def line_of(self, setting: str) -> str | None:
        """The line that a setting is drawn in, if it is in the sample."""
        lines = self._sample.line[self._sample.setting == setting]
        return lines.iloc[0] if len(lines) else None

    def _measure(self, metric: str) -> pd.DataFrame:
        known = self._curves.columns.drop(["run_id", "row", "iteration"])
        if metric not in known:
            raise InputError(unknown("metric", metric, known))
        by_run = self._curves.pivot(index="row", columns="iteration", values=metric)
        rows = []
        lines = self._sample.loc[by_run.index].groupby(["kind", "line"], observed=True)
        for (game, line), runs in lines:
            curves = by_run.loc[runs.index].dropna(axis=1, how="all")
            if self.summary.target is not None:
                curves = curves.ffill(axis=1)  # A run that has met the target stays where it is.
            by_seed = curves.groupby(runs.seed).median()
            quantiles = np.nanquantile(by_seed.to_numpy(), [0.1, 0.5, 0.9], axis=0)
            rows += [(game, line, *point) for point in zip(by_seed.columns, *quantiles)]
        return pd.DataFrame(rows, columns=["game", "solver", "iteration", "low", "median", "high"])

    @functools.cached_property
    def _curves(self) -> pd.DataFrame:
        return self.summary.stored("curves", self._sample)

    @functools.cached_property
    def _sample(self) -> pd.DataFrame:
        """Some seeds of some variants for each line, so that the work has a bound."""
        runs = self.summary.ok
        runs = runs[runs.seed.isin(np.sort(runs.seed.unique())[:_SEEDS_PER_LINE])]
        if runs.setting.nunique() <= _MOST_LINES_UNPOOLED:
            lines = runs.setting
        else:
            runs = runs[runs.iterations == runs.iterations.max()]
            lines = self._pooled_lines(runs)
        runs = runs[["kind", "seed", "variant", "setting"]].assign(line=lines)

        pairs = runs.drop_duplicates(["variant", "setting"]).sample(frac=1, random_state=0)
        pairs_per_line = _CURVES_PER_LINE // max(runs.seed.nunique(), 1)
        pairs = pairs.groupby(["kind", "line"], observed=True).head(pairs_per_line)
        runs = runs[runs.variant.isin(pairs.variant)]
        return runs.reset_index().merge(pairs[["variant", "setting"]]).set_index("index")

    def _pooled_lines(self, runs: pd.DataFrame) -> pd.Series:
        """Settings that differ in a word, such as the sampling, are never pooled."""
        words = [x for x in self.summary.solver_parameters if x in self.summary.written]
        methods = named(runs, "solver", words)
        counts = runs.setting.groupby(methods, observed=True).nunique()
        pooled = {name: f"{name} (median of {n} settings)" for name, n in counts.items() if n > 1}
        return methods.cat.rename_categories(pooled)


def _leader(game: str, rivals: list[Curve]) -> Leader:
    """The rivals are compared where the shortest of their curves ends."""
    nodes = float(min(curve.places[-1] for curve in rivals))
    bands = {curve.solver: _band_at(curve, nodes) for curve in rivals}
    best = min(bands, key=lambda solver: bands[solver].median)
    best_band = bands.pop(best)
    close_rivals = [solver for solver, band in bands.items() if band.low <= best_band.high]
    return Leader(game, best, nodes, best_band.median, close_rivals)


def _band_at(curve: Curve, place: float) -> _Band:
    """Curves are nearly straight on log scales, so that is where they are interpolated."""
    places = np.log(curve.places.clip(1))
    logs = [np.interp(np.log(place), places, np.log(above_zero(x))) for x in curve.quantiles]
    return _Band(*np.exp(logs).tolist())
