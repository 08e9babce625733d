"""Reading a sweep's results."""

import contextlib
import functools
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from kuhn_jax.sweep.storage import ids, manifest, tables
from kuhn_jax.sweep.storage.folder import open_folder
from kuhn_jax.sweep.storage.gather import gather
from kuhn_jax.sweep.storage.reader import Reader
from kuhn_jax.sweep.storage.store import StoreError

if TYPE_CHECKING:
    import pandas as pd

    from kuhn_jax.core.game import Game
    from kuhn_jax.engine.solution import Solution
    from kuhn_jax.sweep.plan.grid import Grid
    from kuhn_jax.sweep.rebuild import Rebuilder
    from kuhn_jax.sweep.report.findings.curves import Curves


class Results:
    """A results folder. Each DataFrame is read when it is first used.

    Attributes:
        folder: where the results are.
        manifest: the format version, the config, the library versions and the device.
    """

    def __init__(
        self, reader: Reader, where: Mapping[str, Any] | None = None, grid: "Grid | None" = None
    ) -> None:
        self._reader = reader
        self._where = dict(where or {})
        self._grid = grid
        self.folder = reader.store.url
        self.manifest = reader.manifest

    def __repr__(self) -> str:
        return f"<Results in {self.folder}: runs, curves, policies>"

    @functools.cached_property
    def runs(self) -> "pd.DataFrame":
        """One row per run."""
        table = self._reader.runs(self._where)
        return table.rename_columns(tables.public_names(table.column_names)).to_pandas()

    @functools.cached_property
    def curves(self) -> "pd.DataFrame":
        """One row per run and checkpoint."""
        return self._rows("curves")

    @functools.cached_property
    def policies(self) -> "pd.DataFrame":
        """One row per run and action."""
        return self._rows("policies").astype({"hand": "Int64", "board": "Int64"})

    def game(self, run_id: str) -> "Game":
        """The game of a run. It is built again from the config, which runs any code that names.

        Returns:
            One game, with no batch axes.
        """
        return self._rebuilder.variant("game", run_id)

    def solution(self, run_id: str) -> "Solution":
        """A run's results as `kj.solve` gives them.

        It needs the policies or the state. Without the state, `state` and `last_policy` are None;
        with neither that nor the curves, the history is the last checkpoint.

        Returns:
            One run's `Solution`, with no batch axes.
        """
        return self._rebuilder.solution(run_id)

    def bands(self, metric: str = "exploitability") -> "pd.DataFrame":
        """What `kj.plot.convergence` draws: `game`, `solver`, `iteration`, `low`, `median`, `high`.

        Each seed's curve is its median over the game's variants. `low` and `high` are the 10th and
        90th percentiles of those curves, so the band is over seeds alone. Past ten settings, those
        that differ only in their numbers are pooled like the variants, at the most iterations, and
        the solver's name says so.

        Returns:
            One row per game, solver and checkpoint, in the metric's units.
        """
        return self._curves.bands(metric).copy()

    @functools.cached_property
    def _curves(self) -> "Curves":
        from kuhn_jax.sweep.report.findings.curves import Curves
        from kuhn_jax.sweep.report.summary import Summary

        return Curves(Summary(self._reader, self._where))

    @functools.cached_property
    def _rebuilder(self) -> "Rebuilder":
        from kuhn_jax.sweep.rebuild import Rebuilder

        return Rebuilder(self._reader, self._grid)

    def _rows(self, name: str) -> "pd.DataFrame":
        some = ids.from_text(self._reader.runs(self._where)["run_id"]) if self._where else None
        return self._reader.table(name, some).to_pandas()


def load_results(folder: str | os.PathLike, **where: Any) -> Results:
    """A sweep's results, with the DataFrames `runs`, `curves` and `policies`.

    Keywords keep only the runs whose column has that value, or one of a list of values, as in
    `load_results("results/grid", game="kuhn", cards=[3, 5])`. The rest is never held in memory.

    Returns:
        `Results` for the finished runs of the folder's last config, failed ones included.
    """
    reader = open_folder(folder)
    if _awaits_gathering(reader):
        with contextlib.suppress(StoreError):  # A folder that cannot be written to is still read.
            gather(reader)
    return Results(reader, where)


def _awaits_gathering(reader: Reader) -> bool:
    choices = reader.choose("runs")
    if manifest.is_current(reader.manifest):
        return not reader.is_gathered(choices)
    # Gathering converts a folder. One that shows its runs is left for its own release to read too.
    return not any(part.is_shown for part, _ in choices)
