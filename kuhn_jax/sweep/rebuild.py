"""From a stored run back to its game, its solver and its solution."""

import contextlib
import dataclasses
import functools
import os
import re
import uuid
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pyarrow as pa

from kuhn_jax.compiler.freshness import tracing_afresh
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import Policy
from kuhn_jax.engine.last_policy import NotYetComputed
from kuhn_jax.engine.metrics import Metrics, as_metrics
from kuhn_jax.engine.run_data import Setup
from kuhn_jax.engine.runs import flatten_runs
from kuhn_jax.engine.seeds import key_words
from kuhn_jax.engine.solution import History, Solution, convergence_note, from_history
from kuhn_jax.engine.state import State, Uncompared
from kuhn_jax.sweep.config.model import load_config
from kuhn_jax.sweep.execute.states import own_state
from kuhn_jax.sweep.plan import lookup, traces
from kuhn_jax.sweep.plan.grid import Grid
from kuhn_jax.sweep.plan.variants import Family, find_variant
from kuhn_jax.sweep.storage import ids, tables
from kuhn_jax.sweep.storage.reader import Reader


class Rebuilder:
    """Games and solvers come from the sweep's own `grid`, or else from the manifest's config."""

    def __init__(self, reader: Reader, grid: Grid | None) -> None:
        self.reader, self._grid = reader, grid
        self._built: dict[tuple[str, str], list[Family]] = {}

    def variant(self, kind: str, run_id: str, has_old_hash: bool = False) -> Any:
        """The run's game, or its solver's `Hyperparameters`. It is found by the stored hash."""
        grid, selection = self._grid, self.reader.selection
        if not selection.axes:  # Then the games' and solvers' hashes are not stored.
            grid = grid or Grid(*self._config)
            selection = grid.selection
        rows = np.flatnonzero(selection.ids == self._id(run_id))
        if not len(rows):
            raise InputError(f"the config no longer gives the run {run_id}: a file has changed")
        game_row, solver_row, *_ = selection.rows(rows[:1])
        (stored,) = (game_row if kind == "game" else solver_row).to_pylist()

        if grid is None:
            families = self._families(kind, stored[kind])
        else:
            group = grid.groups[selection.blocks_of(rows)[0]]
            families = (group.games if kind == "game" else group.solvers).families
        found = find_variant(families, stored["hash"])
        if found is None and has_old_hash:
            from kuhn_jax.migrations.solver_hashes import find_by_parameters

            found = find_by_parameters(families, stored)
        if found is None and kind == "game" and grid is None:
            # The run may have been solved by rules that have since been corrected.
            from kuhn_jax.migrations.poker_rules import game_as_in_0_2

            config, file = self._config
            found = game_as_in_0_2(file, config.games, stored)
        if found is None:
            raise _changed(kind, stored[kind], run_id)
        return found

    def _solver(self, game: Game, run: dict[str, Any], facts: dict[str, Any]) -> Any:
        """The solver that a stored state belongs to. It is refused if its code is known to differ.

        That cannot be known of a state from other library versions, which trace in other ways.
        """
        is_comparable = facts.get("traced_with") == traces.libraries()
        solver = self.variant("solver", run["run_id"], has_old_hash="traced_with" not in facts)
        if is_comparable and facts["code"]:
            with jax.enable_x64(run["dtype"] == "float64"), tracing_afresh(uuid.uuid4().hex):
                code = traces.of_solver(game, solver, run["iterations"])
                is_repeatable = code == traces.of_solver(game, solver, run["iterations"])
            if code != facts["code"] and is_repeatable:
                raise _changed("solver", run["solver"], run["run_id"])
        return solver

    def solution(self, run_id: str) -> Solution:
        """From the run's state if that is stored, and else from its policy."""
        game = self.variant("game", run_id)
        wanted = self._id(run_id)
        rows = self.reader.runs({"run_id": run_id}).to_pylist()
        if not rows:
            raise InputError(f"the run {run_id} is not solved yet")
        run = rows[0]
        for part, table in self.reader.rows("state", wanted):
            arrays = tables.unpacked(table, part.facts["forms"])
            stored = {name: array[0] for name, array in arrays.items()}
            return _from_state(game, self._solver(game, run, part.facts), run, stored)

        table = self.reader.table("policies", wanted)
        if len(table) < game.shape.rows:
            cause = "add policies or state to `save`"
            if run["status"] != "ok":
                cause = f"its status is: {run['status']}"
            raise InputError(f"the run {run_id} has no stored policy; {cause}")
        ends = np.cumsum([treeplex.size for treeplex in game.shape.treeplexes])[:-1]
        policy = Policy(np.split(table["probability"].to_numpy(), ends), game.shape)
        history = _history(game, run, self.reader.table("curves", wanted))
        solution = from_history(history, policy, None, None)
        return dataclasses.replace(solution, note=convergence_note(game, None))

    def _id(self, run_id: str) -> np.ndarray:
        """The id of one of the folder's runs, as an array of one number."""
        if re.fullmatch("[0-9a-f]{16}", str(run_id)):
            found = np.array([int(run_id, 16)], np.uint64)
            if ids.contains(self.reader.selection.wanted, found).any():
                return found
        raise InputError(f"{self.reader.store.url} has no run {run_id!r}; see the column run_id")

    @functools.cached_property
    def _config(self) -> Any:
        store = self.reader.store
        manifest = self.reader.manifest
        config, file = load_config(manifest["config"])
        folder = os.path.normpath(os.path.join(store.root, manifest["config_folder"]))
        file.folder = Path(folder) if manifest["config_folder"] else Path()
        return config, file

    def _families(self, kind: str, name: str) -> list[Family]:
        """Those of the config that have this name. A report asks for many, so they are kept."""
        key = (kind, name)
        if key not in self._built:
            config, file = self._config
            self._built[key] = []
            for k, written in enumerate(getattr(config, f"{kind}s")):
                with contextlib.suppress(InputError):
                    entry = lookup.entry(file, (f"{kind}s", k), written)
                    if entry.source.name == name:
                        self._built[key] += entry.families()
        return self._built[key]


def _changed(kind: str, name: str, run_id: str) -> InputError:
    return InputError(
        f"the {kind} {name} cannot be built as it was for the run {run_id}: its file has changed "
        "or moved, or it was given as an object. Run the same sweep again, and ask the results "
        "that this returns."
    )


def _history(game: Game, row: dict[str, Any], curves: pa.Table) -> History:
    """From the run's curves. If none were saved, its last figures make a history of one point."""
    if len(curves):
        names = [x for x in curves.column_names if x != "run_id" and not curves[x].null_count]
        columns = {name: curves[name].to_numpy() for name in names}
    else:
        columns = {x: np.array([row[x]], row["dtype"]) for x in ("value", "exploitability")}
        columns["iteration"] = np.array([row["stopped_at"] or row["iterations"]])
    iteration = columns.pop("iteration")
    value = columns.pop("value")
    exploitability = columns.pop("exploitability")
    return History(iteration, value, exploitability, exploitability * game.players, metrics=columns)


def _from_state(game: Game, solver: Any, row: dict[str, Any], stored: dict[str, Any]) -> Solution:
    # This metric adds the sums of joint play to the solver's state.
    shaping_metrics = ["cce_gap"] if "metric cce_gap" in stored else []
    with jax.enable_x64(row["dtype"] == "float64"):
        setup = Setup(game, solver, metrics=Metrics(as_metrics(shaping_metrics)))
        runs, _ = flatten_runs(setup, key_words(0), row["iterations"])
    form = runs.traced_solver.state
    steps = stored["iterations"]
    value = stored["value"]
    gap = stored["nash_conv"]
    own = form.build(own_state(stored, setup, form))
    state = State(own, steps[-1], solver, Uncompared(row["iterations"]), game.shape)
    metrics = {k.removeprefix("metric "): x for k, x in stored.items() if k.startswith("metric ")}

    def policy_of(kind: str) -> Policy:
        return Policy((stored[f"{kind} {p}"] for p in range(game.players)), game.shape)

    policy = policy_of("policy")
    last = policy_of("last_policy") if "last_policy 0" in stored else NotYetComputed(game)
    history = History(steps, value, gap / game.players, gap, metrics=metrics)
    solution = from_history(history, policy, last, state)
    return dataclasses.replace(solution, note=convergence_note(game, solver.solver))
