"""What release 0.1.0 stored opens whole, and resumes. These files never change."""

import itertools
import json
import shutil
import warnings
from pathlib import Path

import pandas as pd
import pytest

import kuhn_jax as kj
from kuhn_jax.sweep.storage.folder import open_folder
from kuhn_jax.sweep.storage.gather import gather
from tests.helpers import DATA
from tests.sweep.folders import KEYS, assert_holds, killed_at_every_step, rows_on_disk

STORED = DATA / "release_0.1.0"
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.fixture(autouse=True)
def _copy(_sandbox):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


def test_a_finished_folder_opens_and_nothing_is_solved_again(starts):
    for open_it in (kj.load_results, lambda f: kj.run_sweep("finished.yaml", f, report=False)):
        results = open_it("finished")
        for name in ("runs", "curves", "policies"):
            assert_holds(getattr(results, name), pd.read_parquet(STORED / "finished" / name))
    assert len(results.runs) == 12 and not starts


@pytest.mark.parametrize("lost", ["_parts/*.parquet", "_parts/*", "manifest.json"])
def test_a_folder_that_has_lost_files_keeps_the_last_copy(lost, starts):
    for file in list(Path("finished").glob(lost)):
        file.unlink()
    with warnings.catch_warnings(action="ignore"):
        gather(open_folder("finished"))
        found = [
            kj.load_results("finished"),
            kj.run_sweep("finished.yaml", "finished", report=False),
        ]
    for results, name in itertools.product(found, ("runs", "curves", "policies")):
        assert_holds(getattr(results, name), pd.read_parquet(STORED / "finished" / name))
    assert not starts


@pytest.mark.slow
def test_migration_survives_a_kill_at_every_step():
    stored = {name: pd.read_parquet(STORED / "finished" / name) for name in KEYS}
    for folder in killed_at_every_step("finished", lambda f: gather(open_folder(f))):
        results = kj.load_results(folder)
        for name, table in stored.items():
            assert_holds(getattr(results, name), table)
    assert rows_on_disk("finished") == {name: len(table) for name, table in stored.items()}


def test_a_stored_run_gives_back_its_game_and_solution():
    results = kj.load_results("finished")
    for run in results.runs.itertuples():
        found = kj.nash_conv(results.game(run.run_id), results.solution(run.run_id).policy)
        assert found == pytest.approx(run.nash_conv, abs=1e-5)


def test_shards_are_gathered_and_only_the_missing_one_is_solved(starts):
    parts = pd.concat(map(pd.read_parquet, (STORED / "sharded/_parts").glob("*.runs.parquet")))
    parts = parts.rename(columns=lambda name: name.rpartition(".")[2])
    assert_holds(kj.load_results("sharded").runs, parts)
    runs = kj.run_sweep("sharded.yaml", "sharded", report=False).runs
    assert_holds(runs[runs.run_id.isin(parts.run_id)], parts)
    assert len(runs) == 8 and sum(count for count, _ in starts) == 8 - len(parts) > 0


@pytest.mark.parametrize("engine", ["auto", pytest.param("xla", marks=pytest.mark.slow)])
def test_every_solvers_checkpoint_goes_on_to_the_releases_result(engine, starts):
    runs = kj.run_sweep(
        "stopped.yaml", "stopped", overrides=[f"engine={engine}"], report=False
    ).runs
    assert list(starts) == [(2, 12)] * 8
    assert dict(zip(runs.run_id, runs.nash_conv)) == pytest.approx(EXPECTED["unbroken"], abs=1e-9)


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_policies(suffix):
    game = kj.games.leduc(ranks=2, max_raises=1)
    policy = kj.policy_from_table(game, f"policy.{suffix}")
    assert kj.nash_conv(game, policy) == pytest.approx(EXPECTED["policy"], abs=1e-6)


def test_a_format_2_folder_opens_widens_and_goes_on_from_its_states(starts):
    shutil.copytree(DATA / "format_2", "two")
    results = kj.load_results("two/results")
    for name in KEYS:
        assert_holds(getattr(results, name), pd.read_parquet(DATA / "format_2/results" / name))
    assert results.solution(results.runs.run_id[0]).iterations == 12

    def sweep(folder, *overrides):
        wider = ["games.0.bet=[0.5, 1, 2]", *overrides]
        return kj.run_sweep("two/config.yaml", folder, overrides=wider, report=False).runs

    assert len(sweep("two/results")) == 6 and not starts
    longer, fresh = (sweep(folder, "iterations=20") for folder in ("two/results", "fresh"))
    assert [done for _, done in starts] == [12, 12, 0]
    pd.testing.assert_frame_equal(longer, fresh, atol=1e-9)
