"""From a chunk's results to parts."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import pyarrow as pa

import kuhn_jax
from kuhn_jax.core.policy import Policy
from kuhn_jax.engine.run_data import Record, Setup
from kuhn_jax.engine.solution import STATUSES, is_finite, status_codes
from kuhn_jax.engine.tiles import Outcome
from kuhn_jax.sweep.execute import states
from kuhn_jax.sweep.execute.analyses import Analysed, analyse, is_note_on
from kuhn_jax.sweep.plan import traces
from kuhn_jax.sweep.plan.backlog import Chunk, StoredRows
from kuhn_jax.sweep.storage import tables
from kuhn_jax.sweep.storage.ids import to_text
from kuhn_jax.sweep.storage.parts import SLOPES, Parts

_LONGEST_CAUSE = 500


@dataclasses.dataclass
class Saver:
    """Saves a chunk's solves in order. The `runs` part goes last, since it says what is done."""

    parts: Parts
    chunk: Chunk
    timing: Callable[[str], Any]
    saved: int = 0

    def save(self, outcome: Outcome) -> None:
        """Save the next solves. Each gives a row to every run that it serves."""
        chunk = self.chunk
        asked = self.chunk.settings.asked
        solves = len(outcome.record.value)
        rows = chunk.rows(slice(self.saved, self.saved + solves))
        ids = to_text(chunk.ids[rows])
        solve_of_row = chunk.solve_of_row[rows] - self.saved
        shape = self._setup.game.shape

        def by_row(arrays: Any) -> Any:
            if len(solve_of_row) == solves:  # A flop's tables are too large to copy for nothing.
                return arrays
            return jax.tree.map(lambda x: x[solve_of_row], arrays)

        analysed = self._analysed(rows, chunk.settings.analyses)
        with self.timing("writing"):
            record = by_row(outcome.record)
            policy = outcome.policies[: shape.players]
            if "curves" in asked:
                curves = tables.curves(ids, record.iterations, self._figures(record))
                self.parts.write("curves", curves, {"has": asked["curves"]})
            if "policies" in asked and shape.rows:
                policies = tables.policies(ids, shape, by_row(np.concatenate(policy, axis=1)))
                self.parts.write("policies", policies, {"has": []})
            if "state" in asked:
                self._write_states(ids, by_row(outcome))
            is_ok = is_finite(outcome.record.value[:, -1], outcome.record.nash_conv[:, -1])
            statuses = pa.array(STATUSES).take(by_row(status_codes(is_ok, Policy(policy, shape))))
            self._write_runs(rows, {"status": statuses, **self._last_figures(record)}, analysed)
        self.saved += solves

    @property
    def _setup(self) -> Setup:
        assert self.chunk.setup is not None, "Only runs that could be built have outcomes."
        return self.chunk.setup

    @property
    def _metrics(self) -> list[str]:
        return [metric.name for metric in self._setup.metrics.each]

    def _figures(self, record: Record) -> dict[str, np.ndarray]:
        """The columns of the curves, each as `[run, checkpoint]`."""
        exploitability = record.nash_conv / self._setup.game.players
        metrics = dict(zip(self._metrics, record.metrics))
        return {"value": record.value, "exploitability": exploitability, **metrics}

    def _last_figures(self, record: Record) -> dict[str, Any]:
        figures = {**self._figures(record), "nash_conv": record.nash_conv}
        columns: dict[str, Any] = {name: x[:, -1].astype(float) for name, x in figures.items()}
        target = self.chunk.settings.target
        if target is not None:
            has_met = figures["exploitability"][:, -1] <= target
            columns["stopped_at"] = pa.array(record.iterations[:, -1], mask=~has_met)
        return columns

    def _write_states(self, ids: pa.Array, outcome: Outcome) -> None:
        chunk = self.chunk
        arrays = states.arrays(outcome, self._metrics, self._setup.game.players)
        table, forms = tables.packed(ids, arrays)
        facts = {
            "has": chunk.settings.recorded,
            "iterations": chunk.iterations,
            "checkpoints": chunk.settings.checkpoints(chunk.iterations).tolist(),
            "forms": forms,
            "code": chunk.code,
            "traced_with": traces.libraries(),
        }
        self.parts.write("state", table, facts)

    def fail(self, cause: str) -> int:
        """Save the runs that are left as failed, and count them."""
        rows = self.chunk.rows(slice(self.saved, len(self.chunk.seeds)))
        one_line = " ".join(cause.split())[:_LONGEST_CAUSE]
        status = pa.repeat(one_line, rows.stop - rows.start)
        self._write_runs(rows, {"status": status}, [])
        return len(status)

    def amend(self, runs: StoredRows) -> None:
        """Add the analyses that some saved runs lack, or that they hold for other code."""
        settings = self.chunk.settings
        part = runs.part
        stored = runs.table
        marks = part.facts["has"]
        notes = part.facts["notes"]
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
        ids = to_text(self.chunk.ids[rows])
        settings = self.chunk.settings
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
