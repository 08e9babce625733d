"""What a sweep found, as plain records. There is one file for each question that a reader asks."""

import functools

import pandas as pd

from kuhn_jax.sweep.report.findings import boards, games, solvers, trees
from kuhn_jax.sweep.report.findings.curves import Curves
from kuhn_jax.sweep.report.summary import Summary


class Findings:
    """Each finding is worked out when it is first asked for."""

    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self.curves = Curves(summary)

    @functools.cached_property
    def games(self) -> list[games.GameFinding]:
        return games.game_findings(self.summary)

    @functools.cached_property
    def standings(self) -> pd.DataFrame:
        return solvers.standings(self.summary)

    @functools.cached_property
    def failures(self) -> pd.DataFrame:
        return solvers.failures(self.summary)

    @functools.cached_property
    def spots(self) -> boards.Spots | None:
        return boards.spots(self.summary)

    @functools.cached_property
    def aggregates(self) -> list[boards.Aggregate]:
        return [] if self.spots is None else boards.aggregates(self.spots)

    @functools.cached_property
    def tree_costs(self) -> list[trees.TreeCost]:
        return [] if self.spots is None else trees.tree_costs(self.summary, self.spots)
