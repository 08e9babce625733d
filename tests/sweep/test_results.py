import errno
import json
import os
import shutil
import types
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import kuhn_jax as kj
from kuhn_jax.compiler.tracing import Trace
from kuhn_jax.engine import tiles
from kuhn_jax.engine.memo import forget_programs
from kuhn_jax.engine.xla import Xla
from kuhn_jax.sweep.execute import analyses, worker
from kuhn_jax.sweep.storage import parts
from tests.helpers import DATA, kuhn_value

SMALL = {
    "output": "out",
    "iterations": 100,
    "seeds": 2,
    "games": [{"name": "kuhn", "bet": [0.5, 1]}],
    "solvers": [{"name": "cfr_plus", "init": "random"}],
}
USER = """
import kuhn_jax as kj

def game(seed=1.0, gamma="x"):
    if gamma == "bad":
        raise KeyError("<b>broken</b>")
    return kj.games.matrix([[seed, -1], [-1, PAYOFF]])
"""


def sweep(*overrides, **changes):
    return kj.run_sweep(SMALL | changes, overrides=overrides, report=changes.pop("report", False))


@pytest.fixture
def solved(monkeypatch):
    """The number of runs in each tile that was solved."""
    counts, original = [], tiles.Tile.outcome
    monkeypatch.setattr(
        tiles.Tile,
        "outcome",
        lambda tile, **k: (counts.append(len(tile.runs)), original(tile, **k))[1],
    )
    return counts


def contents(folder="out"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_pandas_reads_all_columns_and_a_row_can_be_reproduced():
    sweep(
        games=[*SMALL["games"], {"name": "matrix", "payoffs": [[2, -1], [-1, 1]]}],
        solvers=[*SMALL["solvers"], "dcfr"],
    )
    runs, curves, policies = (
        pd.read_parquet(f"out/{name}") for name in ("runs", "curves", "policies")
    )
    assert len(runs) == runs.run_id.nunique() == 12
    assert set(curves.run_id) == set(policies.run_id) == set(runs.run_id)
    assert (
        runs.bet.dtype == np.float64
        and set(runs.alpha.dropna()) == {1.5}
        and set(runs.cards.dropna()) == {3}
    )

    row = runs.query("solver == 'cfr_plus' and bet == 0.5 and seed == 1").iloc[0]
    alone = kj.solve(
        game := kj.games.kuhn(bet=0.5), kj.solvers.cfr_plus(init="random"), 100, seed=1
    )
    assert (row.value, row.bluff_frequency) == pytest.approx(
        (float(alone.value), float(alone.policy[0][1])), abs=1e-5
    )
    np.testing.assert_allclose(
        curves[curves.run_id == row.run_id].exploitability, alone.history.exploitability, atol=1e-5
    )
    stored = kj.policy_from_table(game, policies[policies.run_id == row.run_id])
    assert kj.exploitability(game, stored) == pytest.approx(row.exploitability, abs=1e-6)


def test_widening_solves_only_new_runs_and_narrowing_loses_none(solved):
    sweep()
    assert len(sweep("games.0.bet=[0.5, 1, 2]").runs) == 6
    narrow = sweep("games.0.bet=1")
    assert len(narrow.runs) == 2 and set(narrow.curves.run_id) == set(narrow.runs.run_id)
    assert len(sweep("games.0.bet=[0.5, 1, 2]").runs) == 6
    assert solved == [4, 2]


def test_seeds_that_cannot_matter_are_solved_once(solved):
    results = sweep(solvers=["cfr_plus"], seeds=50)
    assert solved == [2] and len(results.runs) == 100
    assert "solved once" in results.manifest["notes"][0]


def test_asking_for_more_solves_again(solved):
    assert sweep(save=[]).curves.empty
    assert not sweep(save=["curves"]).curves.empty
    assert sweep(save={"curves": False, "policies": False}).curves.empty
    assert solved == [4, 4]


def test_an_edited_game_solves_again_and_clashing_names_get_a_prefix():
    values = []
    for payoff in ("1", "3"):
        Path("mine.py").write_text(USER.replace("PAYOFF", payoff))
        runs = sweep(
            games=[{"name": "mine.py:game"}], solvers=["dcfr"], seeds=1, iterations=1000
        ).runs
        values += list(runs.value)
    assert values == pytest.approx([0, 1 / 3], abs=1e-3)
    assert {"seed", "game_seed", "game_gamma", "solver_gamma", "alpha"} <= set(runs)


def test_failed_runs_are_rows_and_are_tried_again(solved):
    Path("mine.py").write_text(USER.replace("PAYOFF", "1"))
    games = [{"name": "kuhn", "bet": [1, 1e300]}, {"name": "mine.py:game", "gamma": ["x", "bad"]}]
    with np.errstate(over="ignore"):
        statuses = kj.run_sweep(SMALL | {"games": games, "seeds": 1}).runs.status
        assert sorted(status[:22] for status in statuses) == [
            "mine.py:game failed: K",
            "not finite",
            "ok",
            "ok",
        ]
        solved.clear()
        assert len(sweep(games=games, seeds=1).runs) == 4 and solved == [1]
    page = Path("out/report.html").read_text()
    assert "&lt;b&gt;broken" in page and "<b>" not in page and "://" not in page


@pytest.mark.slow
def test_analyses_are_computed_once_per_game(monkeypatch):
    calls, original = [], analyses._ANALYSES["exact"]
    monkeypatch.setattr(analyses, "_results", {})
    monkeypatch.setitem(
        analyses._ANALYSES, "exact", lambda f, i: (calls.append(len(i)), original(f, i))[1]
    )
    runs = sweep(
        analyses=["exact", "gradient", "skill_luck"], solvers=[*SMALL["solvers"], "cfr"]
    ).runs
    assert calls == [2]
    np.testing.assert_allclose(runs.exact_value, kuhn_value(runs.bet), atol=1e-12)
    half, whole = (runs[runs.bet == bet].iloc[0] for bet in (0.5, 1))
    assert (half.bluff_low, half.bluff_high, whole.bluff_low, whole.bluff_high) == pytest.approx(
        (0.2, 0.2, 0, 1 / 3)
    )
    assert (half.dvalue_dbet, whole["index"]) == pytest.approx((-0.06, -13 / 19), abs=1e-3)


@pytest.mark.slow
def test_an_analysis_that_does_not_apply_leaves_a_gap_and_a_users_game_has_a_gradient():
    games = [
        {"name": "matrix", "payoffs": [[1, 0]], "column_payoffs": [[1, 0]]},
        {"name": "tests.helpers:coin_game"},
    ]
    runs = sweep(games=games, seeds=1, analyses=["exact", "gradient"]).runs.set_index("game")
    assert set(runs.status) == {"ok"} and np.isnan(runs.exact_value["matrix"])
    slope = kj.value_slopes(lambda p: kj.load_game("tests.helpers:coin_game", prize=p), 1.0).right
    assert runs.dvalue_dprize["tests.helpers:coin_game"] == pytest.approx(slope, abs=1e-3)


def test_a_target_freezes_runs_and_records_when():
    results = sweep(target_exploitability=5e-3, iterations=1000)
    last = results.curves.groupby("run_id").tail(1).set_index("run_id")
    assert last.iteration.to_dict() == results.runs.set_index("run_id").stopped_at.to_dict()
    assert (results.curves.exploitability <= 5e-3).sum() == 4 and last.iteration.max() < 1000


def test_loading_with_filters():
    sweep()
    some = kj.load_results("out", bet=1, seed=[0, 7])
    assert (
        len(some.runs) == 1
        and len(some.policies) == 24
        and set(some.curves.run_id) == set(some.runs.run_id)
    )
    assert kj.load_results("out", game="leduc").curves.empty
    with pytest.raises(ValueError, match="did you mean 'bet'"):
        kj.load_results("out", bets=1).runs  # noqa: B018


@pytest.mark.parametrize("kind", ["runs", "curves"])
def test_a_flipped_bit_is_named_and_solved_again(kind):
    before = sweep().curves
    part = next(Path("out", kind).iterdir())
    data = bytearray(part.read_bytes())
    data[100] ^= 1
    part.write_bytes(data)
    with pytest.warns(UserWarning, match=f"{part.name} is damaged, so its rows are missing"):
        assert getattr(kj.load_results("out"), kind).empty
    with pytest.warns(UserWarning, match=f"{part.name} is damaged; its runs are solved again"):
        pd.testing.assert_frame_equal(sweep().curves, before)


def test_a_sound_file_is_not_taken_for_damaged_when_memory_runs_out(monkeypatch):
    def decode(*arguments, **options):
        raise pa.ArrowMemoryError("out of memory")

    sweep()
    before = contents()
    monkeypatch.setattr("kuhn_jax.sweep.storage.tables.decode", decode)
    with pytest.raises(MemoryError):
        sweep()
    assert contents() == before


def test_a_full_disk_harms_nothing(monkeypatch):
    sweep()
    before = {path: data for path, data in contents().items() if path.suffix == ".parquet"}
    calls = iter(range(10**6))

    def fsync(descriptor):
        if next(calls) >= 3:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(OSError, match="No space left on device. Finished runs are safe"):
            sweep("seeds=4")
    assert before.items() <= contents().items() and not list(Path("out").rglob(".*"))
    assert len(sweep("seeds=4").runs) == 8


@pytest.mark.slow
@pytest.mark.parametrize("error", [jax.errors.JaxRuntimeError, ValueError])
def test_running_out_of_memory_halves_the_tile_and_repeats_nothing(error, monkeypatch):
    """jaxlib raises the first on a program's first call, and the second after."""
    expected, steps, original = sweep(output="roomy", engine="xla").runs, [], Xla.advance

    def advance(engine, traced, inputs, carry, legs):
        if steps and len(carry[-1]) > 1:
            raise error("RESOURCE_EXHAUSTED: Out of memory")
        steps.append(len(carry[-1]) * legs.steps.sum())
        return original(engine, traced, inputs, carry, legs)

    launch = tiles.Tile.launch
    monkeypatch.setattr(tiles.Tile, "launch", lambda t: (setattr(t, "_stride", 5), launch(t)))
    monkeypatch.setattr(Xla, "advance", advance)
    pd.testing.assert_frame_equal(sweep(engine="xla").runs, expected, atol=1e-5)
    assert sum(steps) == 4 * 100


def test_a_checkpoint_outlives_a_run_that_fails_for_memory(monkeypatch):
    launch, seen = tiles.Tile.launch, []

    def short_launch(tile):
        seen.append(tile.done)
        if len(seen) == 3:
            raise ValueError("RESOURCE_EXHAUSTED: Out of memory")
        tile._stride = 30
        launch(tile)

    monkeypatch.setattr(worker, "SAVE_SECONDS", 0)
    monkeypatch.setattr(tiles.Tile, "launch", short_launch)
    assert sweep().runs.status.str.contains("RESOURCE_EXHAUSTED").all()
    assert set(sweep().runs.status) == {"ok"} and seen == [0, 30, 60, 60, 90]


def test_the_engine_is_no_part_of_a_runs_id(solved):
    first, again = sweep(engine="xla").runs, sweep(engine="fused").runs
    pd.testing.assert_frame_equal(first, again)
    assert solved == [4]
    pd.testing.assert_frame_equal(sweep(output="other", engine="fused").runs, first, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("thesis.tex", "", "not a kuhn_jax results folder"),
        ("manifest.json", '{"name": "an app"}', "not a kuhn_jax results folder"),
        (
            "manifest.json",
            json.dumps({"format": "kuhn_jax sweep", "format_version": 99}),
            "newer format version 99",
        ),
    ],
)
def test_other_folders_are_refused_and_left_alone(name, text, message):
    Path("out").mkdir()
    Path("out", name).write_text(text)
    with pytest.raises(ValueError, match=message):
        sweep()
    assert contents() == {Path("out", name): text.encode()}


def test_the_stored_format_1_folder_opens_and_resumes(solved):
    """Every later version must pass this, with these files unchanged."""
    shutil.copytree(DATA / "format_1", "stored")
    results = kj.load_results("stored/results")
    assert (len(results.runs), len(results.curves), len(results.policies)) == (12, 132, 208)
    np.testing.assert_allclose(results.runs.query("bet == 1").exact_value, -1 / 18)
    resumed = kj.run_sweep("stored/config.yaml", "stored/results", report=False)
    pd.testing.assert_frame_equal(resumed.runs, results.runs)
    assert solved == []


def test_results_stay_those_of_their_own_sweep():
    first, second = sweep("games.0.bet=1"), sweep("games.0.bet=2")
    assert (set(first.runs.bet), set(second.runs.bet)) == ({1}, {2})
    sweep("games.0.bet=3")
    assert set(second.curves.run_id) == set(second.runs.run_id)


def test_a_gradient_follows_an_edit_that_leaves_the_game_as_it_is():
    slopes = []
    for payoff in ("seed", "seed**3"):
        Path("mine.py").write_text(USER.replace("PAYOFF", payoff))
        slopes += list(
            sweep(games=["mine.py:game"], seeds=1, analyses=["gradient"]).runs.dvalue_dseed
        )
    assert slopes == pytest.approx([0.5, 1], abs=1e-3)


def test_one_games_failed_analysis_spares_its_neighbours():
    game = {
        "name": "matrix",
        "payoffs": [[1, -1], [-1, 2]],
        "column_payoffs": [[[-1, 1], [1, -2]], [[1, 0], [0, 1]]],
    }
    results = sweep(games=[game], seeds=1, analyses=["exact"])
    np.testing.assert_allclose(results.runs.exact_value, [0.2, np.nan])
    assert "no guarantee" in results.manifest["notes"][0]


@pytest.fixture
def interrupted(monkeypatch):
    """Sweeps until a checkpoint holds 60 iterations."""
    launch = tiles.Tile.launch

    def short_launch(tile):
        if tile.done == 60:
            raise ValueError("RESOURCE_EXHAUSTED: Out of memory")
        tile._stride = 30
        launch(tile)

    def run(**changes):
        with monkeypatch.context() as patch:
            patch.setattr(worker, "SAVE_SECONDS", 0)
            patch.setattr(tiles.Tile, "launch", short_launch)
            sweep(**changes)
        assert len(list(Path("out/_checkpoints").iterdir())) == 1

    return run


def test_a_checkpoint_is_not_taken_up_by_a_run_with_other_checkpoints(interrupted):
    interrupted(checkpoints=[10, 20, 80])
    found, fresh = (sweep(checkpoints=[40, 80], output=x).curves for x in ("out", "fresh"))
    pd.testing.assert_frame_equal(found, fresh)


def test_a_checkpoint_is_kept_while_any_of_its_runs_needs_it(starts, interrupted):
    interrupted()
    for bets in ([1], [1, 2]):
        sweep(f"games.0.bet={bets}", save=[])
    assert set(sweep().runs.status) == {"ok"} and list(starts)[-1] == (4, 60)


def test_the_latest_failure_is_shown_though_the_clock_is_behind(monkeypatch):
    for now, cause in ((2 * 10**18, "first"), (10**18, "second")):
        monkeypatch.setattr(parts, "time", types.SimpleNamespace(time_ns=lambda now=now: now))
        monkeypatch.setattr(tiles.Tile, "launch", lambda tile, cause=cause: {}[cause])
        assert sweep().runs.status.str.contains(cause).tolist() == [True] * 4


def test_a_built_in_solver_is_not_traced_again_once_its_kernel_is_on_disk(monkeypatch):
    solvers = [{"name": name, "init": "random"} for name in ("cfr_plus", "dcfr")]
    first = sweep(output="first", solvers=solvers).runs
    forget_programs()  # A new process knows no more than this.
    with monkeypatch.context() as patch:
        patch.setattr(Trace, "of", lambda *arguments: pytest.fail("It was traced."))
        pd.testing.assert_frame_equal(sweep(solvers=solvers).runs, first, check_exact=True)
    # XLA needs the traces themselves, and so they are made after all.
    found = sweep(output="xla", solvers=solvers, engine="xla").runs
    pd.testing.assert_frame_equal(found, first, atol=1e-5)
