"""Results are held once, under the right names, and no file of anyone's is lost."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import kuhn_jax as kj
from kuhn_jax.sweep.storage.folder import open_folder
from kuhn_jax.sweep.storage.gather import gather
from tests.helpers import efg
from tests.sweep.folders import assert_same, killed_at_every_step, rows_on_disk, tables
from tests.sweep.reports import printed

ONCE = {"runs": 3, "curves": 3 * 6, "policies": 3 * 24}


def sweep(bets=(0.5, 1, 2), output="out", shard=None, report=False, **more):
    config = {"iterations": 10, "games": [{"name": "kuhn", "bet": list(bets)}], **more}
    return kj.run_sweep(config, output, shard=shard, report=report)


def test_rows_are_held_once_however_the_grid_changes(starts):
    whole = sweep().runs, tables("out")
    for changes in ({"bets": [1]}, {"bets": [2, 0.5], "save": []}, {"analyses": "exact"}):
        runs = sweep(**changes).runs
        assert rows_on_disk("out") == ONCE
        assert list(pd.read_parquet("out/runs").bet) == list(changes.get("bets", whole[0].bet))
    pd.testing.assert_frame_equal(runs[whole[0].columns], whole[0])
    assert_same(tables("out")[1:], whole[1][1:])
    assert runs.exact_value[1] == pytest.approx(-1 / 18) and list(starts) == [(3, 0)]


@pytest.mark.slow
def test_a_narrowed_grid_has_only_its_own_columns():
    plain = sweep(output="plain").runs
    sweep(games=[{"name": "kuhn", "bet": [0.5, 1, 2]}, "leduc"], solvers=["cfr_plus", "mmd"])
    pd.testing.assert_frame_equal(sweep().runs, plain, atol=1e-6)


def test_files_that_a_kill_left_half_written_are_removed_once_they_are_old():
    sweep()
    abandoned, in_use = (Path("out/_checkpoints", f".{digit * 32}.npz") for digit in "ab")
    users_own = Path("out/_parts/.notes.npz")
    for path in (abandoned, in_use, users_own):
        path.parent.mkdir(exist_ok=True)
        path.touch()
    for path in (abandoned, users_own):
        os.utime(path, (0, 0))
    sweep()
    assert not abandoned.exists() and in_use.exists() and users_own.exists()


def test_narrowing_survives_a_kill_at_every_step(starts):
    sweep()
    whole = tables("out")
    for folder in killed_at_every_step("out", lambda folder: sweep([1], folder)):
        sweep(output=folder)
        assert_same(tables(folder), whole)
        assert rows_on_disk(folder) == ONCE
    assert len(starts) == 1


def test_gatherers_that_want_different_rows_lose_none(starts):
    sweep()
    whole, readers = tables("out"), []
    for bets in ([0.5, 1], [1, 2], [0.5, 1, 2], [0.5, 1, 2]):
        sweep(bets)
        readers.append(open_folder("out"))
    for _ in range(3):
        with ThreadPoolExecutor(len(readers)) as pool:
            list(pool.map(gather, readers))
    sweep()
    assert_same(tables("out"), whole)
    assert rows_on_disk("out") == ONCE and len(starts) == 1


def test_other_peoples_files_are_left_alone(starts):
    before = sweep().runs
    part = next(Path("out/runs").iterdir())
    copy = part.name.replace(".runs", " (1).runs")
    names = [
        "runs/runs.parquet",
        "runs/mine.parquet",
        "curves/empty.parquet",
        f"_parts/{copy}",
        "_checkpoints/mine.npz",
    ]
    mine = [Path("out", x) for x in (*names, "convergence.png", "landscape.png", "report.html")]
    for file in mine:
        file.parent.mkdir(exist_ok=True)
        shutil.copy(part, file)
    stored = part.read_bytes()
    sweep([1, 3], report=True)
    printed("report", "out")
    pd.testing.assert_frame_equal(sweep().runs, before)
    assert all(file.read_bytes() == stored for file in mine) and len(starts) == 2
    assert {"convergence-2.png", "report-2.html"} <= {file.name for file in Path("out").iterdir()}


def test_the_shelf_can_be_removed(starts):
    sweep()
    whole = tables("out")
    shutil.rmtree("out/_parts")
    assert len(kj.load_results("out").policies) == ONCE["policies"]
    gather(open_folder("out"))
    assert_same(tables("out"), whole)
    assert len(sweep().runs) == 3 and len(starts) == 1


@pytest.mark.parametrize("text", ["", '{"format": "kuhn_j', '{"format": "kuhn_jax sweep"}', "[]"])
def test_a_damaged_manifest_locks_nothing(text, starts):
    before = sweep().runs
    Path("out/manifest.json").write_text(text)
    for open_it in (lambda: kj.load_results("out"), sweep):
        with pytest.warns(UserWarning, match="manifest.json is missing or damaged"):
            pd.testing.assert_frame_equal(open_it().runs, before)
    assert Path("out/manifest.json.damaged").read_text() == text and len(starts) == 1


def test_each_file_has_rows_under_its_own_name(starts):
    def values(*names):
        runs = sweep(games=list(names)).runs
        return dict(zip(runs.game, runs.value, strict=True)), runs.run_id.nunique()

    efg('t "" 1 "" { 1, -1 }')
    values("game.efg")
    shutil.copy("game.efg", "old.efg")
    assert values("game.efg", "old.efg") == ({"game.efg": 1, "old.efg": 1}, 1)
    efg('t "" 1 "" { 2, -2 }')
    assert values("game.efg", "old.efg") == ({"game.efg": 2, "old.efg": 1}, 2)
    assert list(pd.read_parquet("out/runs").game) == ["game.efg", "old.efg"] and len(starts) == 2


@pytest.mark.parametrize("name", ["a::b", "bet[1,2]", "a b?#*"])
def test_a_folder_is_where_its_name_says(name):
    sweep(output=name)
    assert [path.name for path in Path().iterdir()] == [name] and rows_on_disk(name) == ONCE


def test_a_huge_whole_number_beside_a_fraction_keeps_its_digits():
    Path("mine.py").write_text(
        "import kuhn_jax as kj\ndef game(seed=0): return kj.games.matrix([[seed % 7]])"
    )
    runs = sweep(games=[{"name": "mine.py:game", "seed": [2**60 + 1, 2**60, 0.5]}]).runs
    assert dict(zip(runs.game_seed, runs.value)) == {str(2**60 + 1): 2, str(2**60): 1, "0.5": 0.5}


def test_names_for_equal_content_settle_across_parts(monkeypatch):
    monkeypatch.setattr("kuhn_jax.sweep.storage.naming._ROWS_PER_PART", 2)
    efg('t "" 1 "" { 1, -1 }')
    shutil.copy("game.efg", "old.efg")
    sweep(games=["game.efg", "old.efg"], seeds=5)
    reader = open_folder("out")
    assert len(pd.read_parquet("out/runs")) == 10 and reader.is_gathered(reader.choose("runs"))
