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
        self.reader, self.parameters = reader, reader.receipt["parameters"]
        self.notes = [*reader.manifest["notes"], *reader.receipt["notes"]]
        table = reader.runs()
        self._ids = table["run_id"]
        lists = {f.name for f in table.schema if pa.types.is_nested(f.type)}
        self.runs = table.drop_columns(["run_id"]).to_pandas(strings_to_categorical=True)
        for name in lists & {*self.parameters["game"]}:
            self.runs[name] = (
                self.runs[name]
                .map(lambda x: np.array2string(x, precision=4, threshold=8), na_action="ignore")
                .astype("category")
            )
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

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """Per game and solver: runs, failures, and the median and worst exploitability."""
        runs = self.runs.assign(failed=self.runs.status != "ok")
        figures = {"median": ("exploitability", "median"), "worst": ("exploitability", "max")}
        table = runs.groupby(["game", "solver"], observed=True).agg(
            runs=("failed", "size"), failed=("failed", "sum"), **figures
        )
        return (
            table.reset_index().astype({"game": str, "solver": str}).sort_values(["game", "median"])
        )

    @functools.cached_property
    def ranking(self) -> pd.DataFrame:
        """Solver settings by the mean over games of their rank in median exploitability."""
        medians = self.ok.groupby(["game", "setting"], observed=True).exploitability.median()
        ranks = (
            medians.groupby("game", observed=True).rank().groupby("setting", observed=True).mean()
        )
        figures = self.ok.groupby("setting", observed=True).exploitability.agg(
            runs="size", median="median", worst="max"
        )
        return figures.assign(rank=ranks).sort_values(["rank", "median"]).reset_index()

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
        wide = curves.pivot(index="run_id", columns="iteration", values="exploitability").ffill(
            axis=1
        )
        values = wide.reindex(ids.to_pylist()).to_numpy()
        groups = sample.groupby(["game", self.line], observed=True).indices.items()
        return {
            key: (wide.columns.to_numpy(), np.quantile(values[rows], [0.1, 0.5, 0.9], axis=0))
            for key, rows in groups
        }


def short(value: Any) -> str:
    """A number in few digits; anything else as it is."""
    return (
        ("none" if np.isnan(value) else f"{value:.4g}") if isinstance(value, float) else str(value)
    )
