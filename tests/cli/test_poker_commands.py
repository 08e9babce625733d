"""Spots, locks and exploits, from the command line and in sweeps."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kuhn_jax as kj

POLAR = (
    "board: Ks 9h 7d 4c 2s\noop_range: 99,33\nip_range: QQ\npot: 100\nstack: 100\nbet_sizes: 100%\n"
)


@pytest.mark.slow
def test_a_spot_from_a_file(run):
    Path("spot.yaml").write_text(POLAR)
    text = run("solve", "spot.yaml", "--solver", "exact", "--node", "bet")
    for line in ("OOP all-in 100", "IP call 100", "% of the pot", "150.0%", "OOP here: 99,3"):
        assert line in " ".join(text.split())
    found = run("explain", "spot.yaml", "--json", "--plot", "grid.png")
    assert found["accuracy_percent_of_pot"] < 0.011 and Path("grid.png").exists()
    oop = found["players"][0]
    assert [oop["ev"], oop["equity"], oop["combos"]] == pytest.approx([50, 1 / 3, 9], abs=0.02)
    bets = kj.games.range_weights(found["node"]["actions"][1]["range"])
    nuts, air = (bets[kj.games.range_weights(x) > 0].mean() for x in ("99", "33"))
    assert [nuts, air] == pytest.approx([1, 1 / 4], abs=0.01)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("4c", "9h", "spot.yaml, line 1: board: duplicate card"),
        ("QQ", "QQ,XY", "spot.yaml, line 3: ip_range: bad range entry"),
        ("pot:", "pott:", "line 4: unknown holdem parameter 'pott'; did you mean 'pot'"),
        ("100%", "[33, 75]", "line 6: bet_sizes: '33' would be 33 times the pot"),
        ("stack: 100\n", "", "needs a value for stack"),
    ],
)
def test_a_mistake_in_a_spot_has_its_line(old, new, message):
    Path("spot.yaml").write_text(POLAR.replace(old, new))
    with pytest.raises(ValueError, match=message):
        kj.load_game("spot.yaml")


def test_locks_rake_and_exploits(run):
    Path("leak.csv").write_text("player,infoset,action,probability\n1,K: bet,fold,0.9\n")
    solved = run("solve", "akq", "--lock", "leak.csv", "--json")
    assert solved["value"] == pytest.approx(4 / 3, abs=1e-4)
    text = run("exploit", "akq", "--policy", "leak.csv", "--player", "1")
    assert all(x in text for x in ("K: bet", "0.555556", "1.33333", "-1.66667"))
    raked = run("solve", "akq(rake=0.05)", "--json")
    assert raked["values"][0] == pytest.approx(raked["value"], abs=1e-5)
    assert -2 < sum(raked["values"]) < -1


def test_a_sweep_over_locks_and_rakes():
    Path("leak.csv").write_text("player,infoset,action,probability\n1,K: bet,fold,0.9\n")
    folds = {1: {"K: bet": {"fold": [0.7, 0.9]}}}
    games = [{"name": "akq", "lock": [None, folds]}, {"name": "akq", "rake": [0.05, 0]}]
    config = {"games": games, "solvers": ["dcfr"], "analyses": ["exact"]}
    runs = kj.run_sweep(config, output="a", report=False).runs
    assert len(runs) == 4 and (runs.status == "ok").all()
    locked = runs.dropna(subset="lock").set_index("lock_1_K_bet_fold")
    np.testing.assert_allclose(locked.exact_value[[0.7, 0.9]], [2 / 3, 4 / 3])
    assert runs.value_1.notna().tolist() == (runs.rake > 0).tolist()

    config["games"] = ["akq", {"name": "akq", "lock": "leak.csv"}]
    results = kj.run_sweep(config, output="b", report=False)
    assert {*results.runs.run_id} < {*runs.run_id}  # however the lock was written
    game = kj.load_results("b").game(results.runs.dropna(subset="lock").run_id.item())
    assert kj.solve_exact(game).value == pytest.approx(4 / 3)


def test_a_sweep_over_boards(run):
    Path("spot.yaml").write_text(POLAR)
    boards = ["Ks9h7d4c2s", "Ks9h7d4cQs", "Ks9h7d4c3s"]
    Path("c.yaml").write_text(f"games: [{{name: spot.yaml, board: {boards}}}]\nsolvers: dcfr\n")
    assert run("sweep", "--config", "c.yaml", "--dry-run", "--json")["compilations"] == 1
    text = run("sweep", "--config", "c.yaml", "--output", "out")
    table = pd.read_csv("out/boards.csv").set_index("board").loc[boards]
    np.testing.assert_allclose(table.oop_ev, [50, 0, 100], atol=0.05)
    np.testing.assert_allclose(table.oop_equity, [1 / 3, 0, 1], atol=1e-6)
    first = table.iloc[0]
    assert [first.oop_realization, first.oop_bet_1] == pytest.approx([1.5, 0.5], abs=0.01)
    assert all(x in text and x in Path("out/report.html").read_text() for x in (*boards, "OOP EQR"))
