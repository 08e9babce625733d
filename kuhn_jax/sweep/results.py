"""Reading a sweep's results."""

import functools
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from kuhn_jax.sweep.reader import Reader
from kuhn_jax.sweep.store import Store

if TYPE_CHECKING:
    import pandas as pd


class Results:
    """A results folder. Each DataFrame is read when it is first used.

    Attributes:
        folder: where the results are.
        manifest: the format version, the config, the library versions and the device.
    """

    def __init__(
        self,
        store: Store,
        where: Mapping[str, Any] | None = None,
        manifest: dict[str, Any] | None = None,
    ) -> None:
        self._reader, self._where = Reader(store, manifest), dict(where or {})
        self.folder, self.manifest = store.url, self._reader.manifest

    def __repr__(self) -> str:
        return f"<Results in {self.folder}: runs, curves, policies>"

    @functools.cached_property
    def runs(self) -> "pd.DataFrame":
        """One row per run."""
        return self._reader.runs(self._where).to_pandas()

    @functools.cached_property
    def curves(self) -> "pd.DataFrame":
        """One row per run and checkpoint."""
        return self._rows("curves")

    @functools.cached_property
    def policies(self) -> "pd.DataFrame":
        """One row per run and action."""
        return self._rows("policies").astype({"hand": "Int64", "board": "Int64"})

    def _rows(self, name: str) -> "pd.DataFrame":
        ids = self._reader.runs(self._where, ["run_id"])["run_id"] if self._where else None
        return self._reader.rows(name, ids).to_pandas()


def load_results(folder: str | os.PathLike, **where: Any) -> Results:
    """A sweep's results, with the DataFrames `runs`, `curves` and `policies`.

    Keywords keep only the runs whose column has that value, or one of a list of values, as in
    `load_results("results/grid", game="kuhn", cards=[3, 5])`. The rest is never held in memory.
    """
    return Results(Store(folder), where)
