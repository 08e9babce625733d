"""The aggregate report of a sweep over hold'em spots: one row for each."""

import re

import pandas as pd

from kuhn_jax.games.poker.holdem.figures import FIGURES, SEATS
from kuhn_jax.sweep.report.summary import Summary, bare, short

_FIGURES = [f"{seat}_{figure}" for seat in SEATS for figure in FIGURES]
_FREQUENCY = re.compile(r"(oop|ip)_(check|bet_\d+|all_in)")


def boards(summary: Summary) -> pd.DataFrame:
    """Of each spot's most accurate run: the parameters that vary, the figures, the frequencies of
    the opening moves, and exploitability in % of the pot. It is empty if there are no spots.
    """
    if "oop_ev" not in summary.ok:
        return pd.DataFrame()
    runs = summary.ok[summary.ok.oop_ev.notna()]
    runs = runs.loc[runs.groupby("variant").nash_conv.idxmin().sort_values()]
    named = ["game", *summary.parameters["game"]]
    varied = [x for x in named if x == "game.board" or runs[x].nunique(dropna=False) > 1]
    frequencies = [x for x in runs if _FREQUENCY.fullmatch(x)]
    table = runs[varied + _FIGURES + frequencies].rename(columns=bare)
    if "game.pot" in runs:
        table["exploitability_percent"] = 100 * runs.exploitability / runs["game.pot"]
    return table.dropna(axis=1, how="all").reset_index(drop=True)


def as_text(table: pd.DataFrame) -> tuple[list[str], list[list[str]]]:
    """The header and the cells, with shares in %."""

    def cell(column: str, value: object) -> str:
        if not isinstance(value, float) or pd.isna(value):
            return "" if pd.isna(value) else short(value)
        if column.endswith("_ev") and column in _FIGURES:
            return f"{value:.2f}"
        return (
            f"{value:.1%}"
            if column in _FIGURES or _FREQUENCY.fullmatch(column)
            else short(value, 2 if "exploit" in column else 4)
        )

    short_names = {
        "realization": "EQR",
        "ev": "EV",
        "oop": "OOP",
        "ip": "IP",
        "percent": "% of pot",
    }
    header = [" ".join(short_names.get(word, word) for word in name.split("_")) for name in table]
    return header, [list(map(cell, table, row)) for row in table.itertuples(index=False)]
