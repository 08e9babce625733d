"""What the summary and the report say about a sweep, in sizes that do not grow with it."""

import functools
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kuhn_jax.sweep.reader import Reader

_CURVES_PER_LINE = 500
_NAMED_SETTINGS = 10


class Digest:
    """`runs` has text as categories, and `setting`: the solver with the parameters that vary."""

    def __init__(self, reader: Reader) -> None:
        receipt = reader.gathered()[1]
        self.reader, self.parameters = reader, receipt["parameters"]
        self.notes = [*reader.manifest["notes"], *receipt["notes"]]
        table = reader.runs()
        self._ids = table["run_id"]
        lists = {f.name for f in table.schema if pa.types.is_nested(f.type)}
        self.runs = table.drop_columns(["run_id"]).to_pandas(strings_to_categorical=True)
        as_text = functools.partial(np.array2string, precision=4, threshold=8)
        for name in lists & {*self.parameters["game"]}:
            self.runs[name] = self.runs[name].map(as_text, na_action="ignore").astype("category")
        self.target = self.runs.target_exploitability.max()  # NaN if there is none
        self.runs["stopped_at"] = self.runs.stopped_at.astype(float).fillna(np.inf)
        self.runs["setting"] = self._settings()
        self.ok = self.runs[self.runs.status == "ok"]

    def _settings(self) -> pd.Series:
        columns = ["solver", *self.parameters["solver"]]
        grouped = self.runs.groupby(columns, observed=True, dropna=False, sort=False)
        distinct, names = grouped.head(1)[columns], []
        varies = distinct.groupby("solver", observed=True).transform("nunique", dropna=False) > 1
        for row, shown in zip(distinct.to_dict("records"), varies.to_dict("records")):
            arguments = ", ".join(
                f"{name}={short(row[name])}" for name in columns[1:] if shown[name]
            )
            names.append(f"{row['solver']}({arguments})" if arguments else row["solver"])
        codes, categories = pd.factorize(pd.Series(names, dtype=object))
        return pd.Categorical.from_codes(codes[grouped.ngroup().to_numpy()], categories)

    def _figures(self, runs: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        """With a target, also the share that met it and the median iteration at which they did."""
        runs = runs.assign(failed=runs.status != "ok", met=runs.stopped_at < np.inf)
        figures = {"runs": ("failed", "size"), "failed": ("failed", "sum")}
        figures |= {"median": ("exploitability", "median"), "worst": ("exploitability", "max")}
        if self.target >= 0:
            figures |= {"met": ("met", "mean"), "stopped_at": ("stopped_at", "median")}
        return runs.groupby(keys, observed=True).agg(**figures)

    @property
    def merit(self) -> str:
        """The figure that solvers are ranked by. A frozen run's exploitability says little."""
        return "stopped_at" if self.target >= 0 else "median"

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """Per game and solver: runs, failures, and the median and worst exploitability."""
        table = self._figures(self.runs, ["game", "solver"]).reset_index()
        return table.astype({"game": str, "solver": str}).sort_values(["game", self.merit])

    @functools.cached_property
    def ranking(self) -> pd.DataFrame:
        """Solver settings by their mean rank over the games."""
        ranks = (
            self._figures(self.ok, ["game", "setting"])[self.merit]
            .groupby("game", observed=True)
            .rank()
        )
        table = self._figures(self.ok, ["setting"]).drop(columns="failed")
        table.insert(0, "rank", ranks.groupby("setting", observed=True).mean())
        return table.sort_values(["rank", "median"]).reset_index()

    @functools.cached_property
    def failures(self) -> pd.DataFrame:
        """Failed runs by game, solver and cause, with one run id of each."""
        failed = self.runs[self.runs.status != "ok"]
        failed = failed.assign(run_id=self._ids.take(failed.index.to_numpy()).to_pylist())
        table = failed.groupby(["game", "setting", "status"], observed=True).run_id.agg(
            runs="size", example="first"
        )
        return table.reset_index().sort_values("runs", ascending=False)

    @property
    def line(self) -> str:
        """The column that tells lines apart in a figure."""
        return "setting" if len(self.runs.setting.cat.categories) <= _NAMED_SETTINGS else "solver"

    def bands(self) -> dict[tuple[str, str], tuple[np.ndarray, np.ndarray]]:
        """Per game and line: iterations, and three quantiles of exploitability over a sample."""
        sample = self.ok[["game", self.line]].sample(frac=1, random_state=0)
        sample = sample.groupby(["game", self.line], observed=True).head(_CURVES_PER_LINE)
        ids = self._ids.take(sample.index.to_numpy()).combine_chunks()
        curves = self.reader.rows("curves", ids).to_pandas()
        if curves.empty:
            return {}
        wide = curves.pivot(index="run_id", columns="iteration", values="exploitability")
        values = wide.ffill(axis=1).reindex(ids.to_pylist()).to_numpy()
        groups = sample.groupby(["game", self.line], observed=True).indices.items()
        return {
            key: (wide.columns.to_numpy(), np.quantile(values[rows], [0.1, 0.5, 0.9], axis=0))
            for key, rows in groups
        }


def short(value: Any) -> str:
    """A number in few digits; anything else as it is."""
    if not isinstance(value, float):
        return str(value)
    return (
        "none"
        if np.isnan(value)
        else f"{value:,.0f}"
        if value % 1 == 0 and value < 1e12
        else f"{value:.4g}"
    )
