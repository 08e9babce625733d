"""Which solver setting did best on each game, and which runs failed."""

import numpy as np
import pandas as pd

from kuhn_jax.sweep.report.summary import Summary

_KEYS = ["kind", "setting"]


def standings(summary: Summary) -> pd.DataFrame:
    """A row for each game and solver setting, with each game's best first.

    `median` and `worst` are exploitabilities over all runs. `met` is the share of the runs that met
    the target, and `stopped_at` the median of the iterations that they took, or infinity.
    `best_seed` and `worst_seed` are exploitabilities too, each a median over the game's variants.
    A setting whose runs all failed has no `place`.
    """
    runs = summary.runs[[*_KEYS, "solver", "seed", "iterations", "stopped_at"]].assign(
        exploitability=_exploitabilities(summary),
        failed=summary.runs.status != "ok",
        met=summary.runs.stopped_at < np.inf,
    )
    table = runs.groupby(_KEYS, observed=True).agg(
        solver=("solver", "first"),
        iterations=("iterations", "first"),
        runs=("failed", "size"),
        failed=("failed", "sum"),
        median=("exploitability", "median"),
        worst=("exploitability", "max"),
        met=("met", "mean"),
        stopped_at=("stopped_at", "median"),
    )
    table = table.join(_by_seed(runs[~runs.failed])).reset_index()
    table = table.sort_values(["kind", "place", "stopped_at", "median"], ignore_index=True)
    table = table.rename(columns={"kind": "game"})
    return table.astype({"game": str, "setting": str, "solver": str})


def _exploitabilities(summary: Summary) -> pd.Series:
    """Each run's, with 0 for what is only rounding. A failed run has none."""
    runs = summary.ok[["kind", "dtype", "value", "nash_conv", "exploitability"]]
    rounding = {kind: summary.rounding(own) for kind, own in runs.groupby("kind", observed=True)}
    floors = runs.kind.map(rounding).astype(float)
    if summary.target:
        floors = floors.clip(upper=summary.target)  # A run that misses the target never shows as 0.
    return runs.exploitability.mask(runs.exploitability <= floors, 0.0)


def _by_seed(runs: pd.DataFrame) -> pd.DataFrame:
    """A setting is placed behind those whose every seed does better than its own best seed.

    A seed that met the target counts by how soon it did. One that did not comes after those, and
    counts by its exploitability.
    """
    figures = ["stopped_at", "exploitability"]
    seeds = runs.groupby([*_KEYS, "seed"], observed=True)[figures].median()
    remaining = seeds.exploitability.where(seeds.stopped_at == np.inf, 0.0)
    seeds["rank"] = seeds.groupby([seeds.stopped_at, remaining]).ngroup()
    table = seeds.groupby(_KEYS, observed=True).agg(
        best_seed=("exploitability", "min"),
        worst_seed=("exploitability", "max"),
        best_rank=("rank", "min"),
        worst_rank=("rank", "max"),
    )
    table["place"] = np.nan
    for _, own in table.groupby("kind", observed=True):
        ahead = np.searchsorted(np.sort(own.worst_rank), own.best_rank)
        table.loc[own.index, "place"] = 1.0 + ahead
    return table.drop(columns=["best_rank", "worst_rank"])


def failures(summary: Summary) -> pd.DataFrame:
    """Failed runs by game, setting and cause, with one run id of each as an `example`."""
    failed = summary.runs[summary.runs.status != "ok"]
    failed = failed.assign(run_id=summary.run_ids(failed.index))
    by_cause = failed.groupby(["game", "setting", "status"], observed=True).run_id
    table = by_cause.agg(runs="size", example="first").reset_index()
    return table.sort_values("runs", ascending=False)
