"""What release 0.2.0 stored opens whole, and goes on. These files never change."""

import json
import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kuhn_jax as kj
from kuhn_jax.sweep.storage.folder import open_folder
from kuhn_jax.sweep.storage.gather import gather
from kuhn_jax.sweep.storage.reader import Reader
from kuhn_jax.sweep.storage.store import Store
from tests.helpers import DATA
from tests.sweep.folders import assert_holds, killed_at_every_step

STORED = DATA / "release_0.2.0"
EXPECTED = json.loads((STORED / "expected.json").read_text())
CONFIGS = ["own", "holdem", "families", "joint_play"]
# The release had a wrong discount here, so its later iterations differ from the release's own.
CORRECTED = ("dcfr_plus",)


@pytest.fixture(autouse=True)
def _copy(_sandbox):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def sweep_to_30(name, folder):
    """Run the config for 30 iterations, and compare with what the release got without a break."""
    runs = kj.run_sweep(f"{name}.yaml", folder, overrides=["iterations=30"], report=False).runs
    expected = pd.DataFrame(EXPECTED["unbroken"][name])
    assert len(runs) == len(expected) and (runs.status == "ok").all()

    expected = expected[~expected.solver.isin(CORRECTED)]
    is_built_in = ~(expected.game + expected.solver).str.contains("mine.py")
    assert set(expected.run_id[is_built_in]) <= set(runs.run_id)
    found = runs[~runs.solver.isin(CORRECTED)]
    for column in expected.columns.drop(["run_id", "game", "solver"]):
        np.testing.assert_allclose(np.sort(found[column]), np.sort(expected[column]), atol=1e-9)


def runs_that_went_on(starts):
    return sum(runs for runs, iterations_behind in starts if iterations_behind == 12)


@pytest.mark.parametrize("name", CONFIGS)
def test_a_finished_folder_opens_whole(name):
    results = kj.load_results(f"finished/{name}")
    assert len(results.runs) == len(EXPECTED["unbroken"][name])
    for data_set in ("runs", "curves", "policies"):
        stored = pd.read_parquet(STORED / "finished" / name / data_set)
        if len(stored):
            assert_holds(getattr(results, data_set), stored)


@pytest.mark.slow_except("own")
@pytest.mark.parametrize("name", CONFIGS)
def test_a_stored_run_gives_back_its_game_and_solution(name, x64):
    results = kj.load_results(f"finished/{name}")
    for run in results.runs.drop_duplicates(["game", "solver"]).itertuples():
        game, solution = results.game(run.run_id), results.solution(run.run_id)
        assert solution.iterations == 12
        assert kj.nash_conv(game, solution.policy) == pytest.approx(run.nash_conv, abs=1e-9)


@pytest.mark.parametrize("name", ["holdem", "joint_play"])
def test_built_in_runs_are_not_solved_again(name, starts):
    runs = kj.run_sweep(f"{name}.yaml", f"finished/{name}", report=False).runs
    assert_holds(runs, pd.read_parquet(STORED / "finished" / name / "runs"))
    assert not starts


# Of the 34 runs in `families`, 2 are of the corrected solver, and 4 more depend on the horizon.
@pytest.mark.parametrize(
    ("name", "going_on"), [slow("holdem", 3), slow("families", 28), ("joint_play", 2)]
)
def test_saved_states_go_on_to_the_releases_result(name, going_on, starts):
    sweep_to_30(name, f"finished/{name}")
    assert runs_that_went_on(starts) >= going_on


@pytest.mark.parametrize(
    ("name", "going_on"), [slow("holdem", 3), ("families", 32), ("joint_play", 2)]
)
def test_checkpoints_go_on_to_the_releases_result(name, going_on, starts):
    sweep_to_30(name, f"stopped/{name}")
    assert runs_that_went_on(starts) >= going_on


@pytest.mark.parametrize("folder", ["finished/own", "stopped/own"])
def test_a_sweep_of_a_users_code_goes_on_to_the_releases_result(folder):
    sweep_to_30("own", folder)


@pytest.mark.parametrize("folder", ["release_0.1.0/finished", "release_0.2.0/finished/families"])
def test_a_read_only_folder_has_every_parameter_and_keeps_them_once_converted(folder, monkeypatch):
    shutil.copytree(DATA / folder, "old")
    with monkeypatch.context() as patch:
        for change in ("write", "move", "remove"):
            patch.delattr(Store, change)
        runs = kj.load_results("old").runs
        assert len(kj.load_results("old", rake=0).runs) == (runs.rake == 0).sum()
    poker = runs[runs.game.isin(["kuhn", "leduc"])]
    assert len(poker) and (poker.rake == 0).all() and poker.rake_cap.isna().all()
    assert (poker.players == 2).all()

    gather(open_folder("old"))
    pd.testing.assert_frame_equal(kj.load_results("old").runs, runs)
    assert_holds(pd.read_parquet("old/runs"), runs)
    assert type(open_folder("old")) is Reader


def test_a_conversion_that_is_killed_loses_no_run_that_has_no_other_copy():
    """Once the list of a sweep's runs is lost, converting the folder rewrites the runs' file."""
    folder = "finished/joint_play"
    stored = pd.read_parquet(f"{folder}/runs")
    for file in list(Path(folder).glob("_parts/ids-*")):
        file.unlink()
    with warnings.catch_warnings(action="ignore"):
        for killed in killed_at_every_step(folder, lambda copy: gather(open_folder(copy))):
            assert_holds(kj.load_results(killed).runs, stored)


def test_a_parameter_that_was_given_as_null_does_not_get_its_default():
    shutil.copytree(DATA / "no_raise_sizes", "stored")
    (raise_sizes,) = kj.load_results("stored/results").runs.raise_sizes
    assert pd.isna(raise_sizes)


@pytest.mark.slow
def test_a_spot_from_a_users_function_is_built_as_the_release_built_it():
    """One is a turn, and the other has a geometric re-raise."""
    shutil.copytree(DATA / "own_spots", "spots")
    results = kj.load_results("spots/results")
    assert len(results.runs) == 2
    for run in results.runs.itertuples():
        game, policy = results.game(run.run_id), results.solution(run.run_id).policy
        assert float(kj.expected_value(game, policy)[0]) == pytest.approx(run.value, abs=1e-4)
