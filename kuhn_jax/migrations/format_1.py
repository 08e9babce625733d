"""The parts of a results folder, as release 0.1.0 wrote them in format 1.

A *part* is a Parquet file of results, and the *shelf* is the folder `_parts/`. The module
`sweep.storage.parts` explains those, and a part's stem and marks.

That format kept all parts on the shelf, and their checksums with the runs. Its data sets were
copies of the parts. Those count as older than any part, so they matter only without the shelf.
"""

import json
import re
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from kuhn_jax import solvers
from kuhn_jax.core import registry
from kuhn_jax.sweep.storage.parts import DEFAULT_CHECKPOINTS, STEM, Part, PartName, Parts
from kuhn_jax.sweep.storage.tables import RESERVED

RECEIPT = "_parts/gathered.json"
_PART = re.compile(rf"\w+/({STEM})\.(runs|curves|policies)\.parquet")
_COPY = re.compile(rf"runs/runs\.parquet|(curves|policies)/{STEM}-[0-9a-f]{{8}}\.parquet")
# For each analysis, how the name of one of its columns begins.
_ANALYSES = {"exact": "exact_value", "gradient": "dvalue_d", "skill_luck": "deal_variance"}


class Format1Parts(Parts):
    """Today's parts, and those of format 1 too."""

    def name_of(self, path: str) -> PartName | None:
        if _COPY.fullmatch(path):
            # Stems sort by age, so one that starts with zeros is older than any part.
            return PartName(stem=f"{0:016x}-{path}", checksum=None, data_set=path.split("/")[0])
        match = _PART.fullmatch(path)
        if match is None:
            return super().name_of(path)
        stem, data_set = match.groups()
        return PartName(stem, self._checksums(stem).get(data_set), data_set)

    def _checksums(self, stem: str) -> dict[str, str]:
        """Those of the curves and the policies that were written with the runs of this stem."""
        runs = self._known.get(f"_parts/{stem}.runs.parquet")
        return runs.facts.get("checksums", {}) if runs else {}

    def of(self, data_set: str, asked: Any = ()) -> list[Part]:
        if data_set != "runs":
            super().of("runs")  # They have the checksums.
        return super().of(data_set, asked)

    def facts_of(self, file: pq.ParquetFile, name: PartName) -> dict[str, Any]:
        stored = json.loads((file.metadata.metadata or {}).get(b"kuhn_jax", "{}"))
        if "columns" in stored:
            return stored
        columns, marks = file.schema_arrow.names, []
        if name.data_set == "curves":
            marks = [DEFAULT_CHECKPOINTS]
        elif name.data_set == "runs" and stored:
            marks = [mark for mark in stored["has"] if mark in _ANALYSES]
        elif name.data_set == "runs":
            # The copy of the runs says nothing about itself, and has the names that users see.
            table = file.read()
            marks = _analyses_in(table)
            columns = _stored_names(table)
        return {"notes": [], **stored, "has": marks, "columns": columns, "is_format_1": True}


def is_format_1(part: Part) -> bool:
    return "is_format_1" in part.facts


def current_facts(part: Part) -> dict[str, Any]:
    """A part's facts without those that only format 1 has."""
    return {key: x for key, x in part.facts.items() if key not in ("checksums", "is_format_1")}


def _analyses_in(runs: pa.Table) -> list[str]:
    """The analyses that every run has."""
    whole = [name for name in runs.column_names if not runs[name].null_count]
    return [
        analysis
        for analysis, prefix in _ANALYSES.items()
        if any(name.startswith(prefix) for name in whole)
    ]


def _stored_names(runs: pa.Table) -> list[str]:
    """The columns' names, with `game.` or `solver.` before each parameter."""
    of_solvers: set[str] = set()
    for solver in runs["solver"].unique().to_pylist():
        of_solvers.update(registry.parameters(solvers.REGISTRY[solver]))

    def stored_name(name: str) -> str:
        if name in RESERVED or name.startswith("dvalue_d"):
            return name
        # A name was given its owner, as in `game_seed`, only where it clashed with another.
        owner, _, parameter = name.partition("_")
        clashes = parameter in RESERVED or parameter in of_solvers
        if (owner == "solver" and parameter) or (owner == "game" and clashes):
            return f"{owner}.{parameter}"
        return f"solver.{name}" if name in of_solvers else f"game.{name}"

    return list(map(stored_name, runs.column_names))
