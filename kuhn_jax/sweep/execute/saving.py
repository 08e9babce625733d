"""From a chunk's results to parts."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import pyarrow as pa

from kuhn_jax.core.policy import Policy
from kuhn_jax.engine.recipe import Setup
from kuhn_jax.engine.solution import STATUSES, is_finite, status_codes
from kuhn_jax.engine.tiles import Outcome
from kuhn_jax.sweep.execute import states
from kuhn_jax.sweep.execute.analyses import analyse
from kuhn_jax.sweep.plan.backlog import Chunk
from kuhn_jax.sweep.plan.grid import Settings
from kuhn_jax.sweep.storage import tables
from kuhn_jax.sweep.storage.ids import to_text
from kuhn_jax.sweep.storage.parts import Part, Parts


@dataclasses.dataclass
class Saver:
    """Saves a chunk's solves in order. The `runs` part goes last, since it says what is done."""

    parts: Parts
    settings: Settings
    chunk: Chunk
    timing: Callable[[str], Any]
    saved: int = 0

    def save(self, outcome: Outcome) -> None:
        chunk, settings, asked = self.chunk, self.settings, self.settings.asked
        assert isinstance(chunk.setup, Setup)
        shape, metrics = chunk.setup.game.shape, [x.name for x in chunk.setup.metrics.each]
        rows = chunk.rows(slice(self.saved, self.saved + len(outcome.record.value)))
        analysed, notes = self._analysed(rows)
        with self.timing("writing"):
            ids, solve = to_text(chunk.ids[rows]), chunk.solve_of_row[rows] - self.saved
            solves = len(outcome.record.value)
            outcome = jax.tree.map(lambda x: x[solve], outcome)
            iteration, value, nash_conv, recorded = outcome.record
            policy = Policy(outcome.policies[: shape.players], shape)
            figures = {"value": value, "exploitability": nash_conv / shape.players}
            figures |= dict(zip(metrics, recorded))
            if "curves" in asked:
                self.parts.write(
                    "curves", tables.curves(ids, iteration, figures), {"has": asked["curves"]}
                )
            if "policies" in asked and shape.rows:
                table = tables.policies(ids, shape, np.concatenate(policy, axis=1))
                self.parts.write("policies", table, {"has": []})
            if "state" in asked:
                table, forms = tables.packed(ids, states.arrays(outcome, metrics, shape.players))
                stops = settings.checkpoints(chunk.iterations).tolist()
                facts = {"iterations": chunk.iterations, "checkpoints": stops, "forms": forms}
                self.parts.write("state", table, {"has": settings.recorded, **facts})

            last = {name: x[:, -1] for name, x in {**figures, "nash_conv": nash_conv}.items()}
            codes = status_codes(is_finite(last["value"], last["nash_conv"]), policy)
            columns = {name: x.astype(float) for name, x in last.items()}
            if settings.target is not None:
                missed = ~(last["exploitability"] <= settings.target)
                columns["stopped_at"] = pa.array(iteration[:, -1], mask=missed)
            self._write_runs(
                rows, {"status": pa.array(STATUSES).take(codes), **columns}, analysed, notes
            )
        self.saved += solves

    def fail(self, cause: str) -> int:
        """Save the runs that are left as failed, and count them."""
        rows = self.chunk.rows(slice(self.saved, len(self.chunk.seeds)))
        status = pa.repeat(" ".join(cause.split())[:500], rows.stop - rows.start)
        self._write_runs(rows, {"status": status}, [], [])
        return len(status)

    def amend(self, part: Part, stored: pa.Table) -> None:
        """Add the analyses to runs that were saved without some."""
        analysed, notes = self._analysed(slice(None), part.facts["has"])
        has = sorted({*part.facts["has"], *self.settings.analyses})
        facts = {"has": has, "notes": [*part.facts["notes"], *notes]}
        self.parts.write("runs", tables.beside(stored, *analysed), facts)

    def _analysed(self, rows: slice, known: Any = ()) -> tuple[list[pa.Table], list[str]]:
        with self.timing("analysing"):
            found = [
                analyse(x, self.chunk.families) for x in self.settings.analyses if x not in known
            ]
        by_row = [
            table.take(self.chunk.game_of_row[rows]) for table, _ in found if table is not None
        ]
        return by_row, [note for _, notes in found for note in notes]

    def _write_runs(
        self, rows: slice, columns: Any, analysed: list[pa.Table], notes: list[str]
    ) -> None:
        ids, settings = to_text(self.chunk.ids[rows]), self.settings
        common = {"iterations": self.chunk.iterations, "dtype": settings.dtype}
        for name, value in (common | {"target_exploitability": settings.target}).items():
            columns[name] = pa.repeat(value, len(ids))
        table = tables.beside(
            pa.table({"run_id": ids, **columns}), self.chunk.labels[rows], *analysed
        )
        self.parts.write(
            "runs", tables.in_order(table), {"has": settings.asked["runs"], "notes": notes}
        )
