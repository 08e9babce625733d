"""Parts as format 1 wrote them. They are read where they lie, and gathering rewrites them.

Its data sets were copies of the parts, without checksums. They count as older than any part, so
they matter only where `_parts/` has been removed.
"""

import re
from typing import Any

import pyarrow.parquet as pq

from kuhn_jax import solvers
from kuhn_jax.core import registry
from kuhn_jax.sweep.storage.tables import RESERVED

RECEIPT = "_parts/gathered.json"
_COPY = re.compile(r"runs/runs\.parquet|(curves|policies)/[0-9a-f]{16}(-[0-9a-f]{8}){2}\.parquet")
_ANALYSES = {"exact": "exact_value", "gradient": "dvalue_d", "skill_luck": "deal_variance"}


def is_copy(path: str) -> bool:
    return bool(_COPY.fullmatch(path))


def facts(data_set: str, file: pq.ParquetFile, stored: Any, of_curves: list[str]) -> dict[str, Any]:
    columns, has = file.schema_arrow.names, of_curves * (data_set == "curves")
    if data_set == "runs" and stored:
        has = [name for name in stored["has"] if name in _ANALYSES]
    elif data_set == "runs":
        table = file.read()
        whole = [name for name in columns if not table[name].null_count]
        has = [name for name, x in _ANALYSES.items() if any(c.startswith(x) for c in whole)]
        factories = (solvers.REGISTRY[name] for name in table["solver"].unique().to_pylist())
        of_solvers = {name for factory in factories for name in registry.parameters(factory)}
        columns = [_stored_name(name, of_solvers) for name in columns]
    return {"notes": [], **stored, "has": has, "columns": columns, "is_old": True}


def _stored_name(name: str, of_solvers: set[str]) -> str:
    if name in RESERVED or name.startswith("dvalue_d"):
        return name
    if name.startswith("solver_") or (name[:5] == "game_" and name[5:] in (*RESERVED, *of_solvers)):
        return name.replace("_", ".", 1)
    return f"solver.{name}" if name in of_solvers else f"game.{name}"
