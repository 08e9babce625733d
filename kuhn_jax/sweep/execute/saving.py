"""From a chunk's results to parts."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import pyarrow as pa

import kuhn_jax
from kuhn_jax.core.policy import Policy
from kuhn_jax.engine.run_data import Setup
from kuhn_jax.engine.solution import STATUSES, is_finite, status_codes
from kuhn_jax.engine.tiles import Outcome
from kuhn_jax.sweep.execute import states
from kuhn_jax.sweep.execute.analyses import Analysed, analyse, is_note_on
from kuhn_jax.sweep.plan import traces
from kuhn_jax.sweep.plan.backlog import Chunk
from kuhn_jax.sweep.storage import tables
from kuhn_jax.sweep.storage.ids import to_text
from kuhn_jax.sweep.storage.parts import SLOPES, Part, Parts


@dataclasses.dataclass
class Saver:
    """Saves a chunk's solves in order. The `runs` part goes last, since it says what is done."""

    parts: Parts
    chunk: Chunk
    timing: Callable[[str], Any]
    saved: int = 0

    def save(self, outcome: Outcome) -> None:
        chunk, settings, asked = self.chunk, self.chunk.settings, self.chunk.settings.asked
        assert isinstance(chunk.setup, Setup)
        shape, metrics = chunk.setup.game.shape, [x.name for x in chunk.setup.metrics.each]
        rows = chunk.rows(slice(self.saved, self.saved + len(outcome.record.value)))
        analysed = self._analysed(rows, settings.analyses)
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
                facts |= {"code": chunk.code, "traced_with": traces.libraries()}
                self.parts.write("state", table, {"has": settings.recorded, **facts})

            last = {name: x[:, -1] for name, x in {**figures, "nash_conv": nash_conv}.items()}
            codes = status_codes(is_finite(last["value"], last["nash_conv"]), policy)
            columns = {name: x.astype(float) for name, x in last.items()}
            if settings.target is not None:
                missed = ~(last["exploitability"] <= settings.target)
                columns["stopped_at"] = pa.array(iteration[:, -1], mask=missed)
            self._write_runs(rows, {"status": pa.array(STATUSES).take(codes), **columns}, analysed)
        self.saved += solves

    def fail(self, cause: str) -> int:
        """Save the runs that are left as failed, and count them."""
        rows = self.chunk.rows(slice(self.saved, len(self.chunk.seeds)))
        status = pa.repeat(" ".join(cause.split())[:500], rows.stop - rows.start)
        self._write_runs(rows, {"status": status}, [])
        return len(status)

    def amend(self, part: Part, stored: pa.Table) -> None:
        """Add the analyses that some saved runs lack, or that they hold for other code."""
        settings, marks, notes = self.chunk.settings, part.facts["has"], part.facts["notes"]
        lacking = [name for name in settings.analyses if not part.has(settings.marks_of(name))]
        notes = [note for note in notes if not any(is_note_on(name, note) for name in lacking)]
        if "gradient" in lacking:
            marks = [mark for mark in marks if mark != "gradient" and not mark.startswith(SLOPES)]
            stored = stored.select([x for x in stored.column_names if not x.startswith("dvalue_d")])
        self._write(stored, marks, notes, self._analysed(slice(None), lacking))

    def _analysed(self, rows: slice, names: Sequence[str]) -> list[Analysed]:
        """Each analysis, with a row for each of these runs."""
        chunk, found = self.chunk, []
        with self.timing("analysing"):
            for name in names:
                analysed = analyse(name, chunk.families, chunk.settings.slopes)
                if analysed.table is not None:
                    analysed = analysed._replace(table=analysed.table.take(chunk.game_of_row[rows]))
                found.append(analysed)
        return found

    def _write_runs(self, rows: slice, columns: Any, analysed: list[Analysed]) -> None:
        ids, settings = to_text(self.chunk.ids[rows]), self.chunk.settings
        common = {
            "iterations": self.chunk.iterations,
            "dtype": settings.dtype,
            "target_exploitability": settings.target,
            "kuhn_jax_version": kuhn_jax.__version__,
        }
        for name, value in common.items():
            columns[name] = pa.repeat(value, len(ids))
        table = tables.beside(pa.table({"run_id": ids, **columns}), self.chunk.labels[rows])
        # Runs that failed are not analysed, but they are all that this config has to show.
        marks = settings.recorded if analysed else settings.asked["runs"]
        self._write(tables.in_order(table), marks, [], analysed)

    def _write(
        self, runs: pa.Table, marks: Sequence[str], notes: list[str], analysed: list[Analysed]
    ) -> None:
        """An analysis that broke gets no mark of its own, so the next sweep tries it again."""
        marks, notes = list(marks), list(notes)
        for analysis in analysed:
            if analysis.table is not None:
                runs = tables.beside(runs, analysis.table)
            notes += analysis.notes
            marks += self.chunk.settings.marks_of(analysis.name)
            if analysis.is_broken:
                marks.remove(analysis.name)
        self.parts.write("runs", runs, {"has": sorted(set(marks)), "notes": notes})
