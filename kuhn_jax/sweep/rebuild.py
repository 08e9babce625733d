"""From a stored run back to its game, its solver and its solution."""

import contextlib
import dataclasses
import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.policy import Policy
from kuhn_jax.engine.recipe import Setup
from kuhn_jax.engine.runs import flatten_runs, key_words
from kuhn_jax.engine.solution import History, Solution, convergence_note, from_history
from kuhn_jax.engine.state import Aside, State
from kuhn_jax.sweep.config.model import load_config
from kuhn_jax.sweep.execute.states import own_state
from kuhn_jax.sweep.plan import lookup
from kuhn_jax.sweep.plan.grid import Grid
from kuhn_jax.sweep.plan.variants import Family
from kuhn_jax.sweep.storage import ids, tables
from kuhn_jax.sweep.storage.reader import Reader


class Rebuilder:
    """Games and solvers come from the sweep's own `grid`, or else from the manifest's config."""

    def __init__(self, reader: Reader, grid: Grid | None) -> None:
        self.reader, self._grid = reader, grid

    def variant(self, kind: str, run_id: str) -> Any:
        """The run's game, or its solver's `Hyperparameters`, checked against the stored hash."""
        selection = self.reader.selection
        if not selection.axes:  # format 1 did not store the hashes
            selection = (self._grid or Grid(*self._config)).selection
        if not len(rows := np.flatnonzero(selection.ids == self._id(run_id))):
            raise InputError(f"the config no longer gives the run {run_id}: a file has changed")
        (stored,) = selection.rows(rows[:1])[kind == "solver"].to_pylist()
        for family in self._families(kind, stored[kind]):
            hashes = family.hashes(np.arange(len(family)))
            if (
                len(index := np.flatnonzero(hashes == np.uint64(stored["hash"])))
                and not family.error
            ):
                return jax.tree.map(lambda x: x[0], family.build(index[:1]))
        raise InputError(
            f"the {kind} {stored[kind]} cannot be built as it was for the run {run_id}: its file "
            "has changed or moved, or it was given as an object. Run the same sweep again, and ask "
            "the results that this returns."
        )

    def solution(self, run_id: str) -> Solution:
        game, run = self.variant("game", run_id), self._id(run_id)
        row = self.reader.runs({"run_id": run_id}).to_pylist()
        table = self.reader.table("policies", run)
        if not row or len(table) < game.shape.rows:
            cause = f"its status is: {row[0]['status']}" if row else "it is not solved yet"
            cause = "add policies to `save`" if row and row[0]["status"] == "ok" else cause
            raise InputError(f"the run {run_id} has no stored policy; {cause}")
        ends = np.cumsum([treeplex.size for treeplex in game.shape.treeplexes])[:-1]
        policy = Policy(np.split(table["probability"].to_numpy(), ends), game.shape)

        curves = self.reader.table("curves", run)
        found = {
            x: curves[x].to_numpy() for x in curves.column_names[1:] if not curves[x].null_count
        }
        if not len(curves):
            found = {x: np.array([row[0][x]], row[0]["dtype"]) for x in ("value", "exploitability")}
            found["iteration"] = np.array([row[0]["stopped_at"] or row[0]["iterations"]])
        figures = [found.pop(name) for name in History._fields[:3]]
        history = History(*figures, figures[-1] * game.players, metrics=found)

        state, last, solver = None, None, None
        for part, stored in self.reader.rows("state", run):
            arrays = {k: x[0] for k, x in tables.unpacked(stored, part.facts["forms"]).items()}
            last = Policy((arrays[f"last_policy {p}"] for p in range(game.players)), game.shape)
            solver, horizon = self.variant("solver", run_id), row[0]["iterations"]
            with jax.enable_x64(row[0]["dtype"] == "float64"):
                form = flatten_runs(Setup(game, solver), key_words(0), horizon)[0].recipe.state
            state = State(
                form.build(own_state(arrays)), arrays["iterations"][-1], solver, Aside(horizon)
            )
        solution = from_history(history, policy, last, state)  # type: ignore[arg-type]
        return dataclasses.replace(solution, note=convergence_note(game, solver and solver.solver))

    def _id(self, run_id: str) -> np.ndarray:
        found = np.array([int(x, 16) for x in re.findall("^[0-9a-f]{16}$", str(run_id))], np.uint64)
        if not ids.contains(self.reader.selection.wanted, found).any():
            raise InputError(
                f"{self.reader.store.url} has no run {run_id!r}; see the column run_id"
            )
        return found

    @functools.cached_property
    def _config(self) -> Any:
        store, manifest = self.reader.store, self.reader.manifest
        config, file = load_config(manifest["config"])
        folder = os.path.normpath(os.path.join(store.root, manifest["config_folder"]))
        file.folder = Path(folder) if manifest["config_folder"] else Path()
        return config, file

    def _families(self, kind: str, name: str) -> Iterator[Family]:
        if self._grid is not None:
            yield from (x for stack in getattr(self._grid, f"{kind}s") for x in stack.families)
            return
        config, file = self._config
        for k, written in enumerate(getattr(config, f"{kind}s")):
            with contextlib.suppress(InputError):
                if (entry := lookup.entry(file, (f"{kind}s", k), written)).source.name == name:
                    yield from entry.families()
