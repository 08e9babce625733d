"""A user's solvers, metrics and longer runs in a sweep, and what it gives back."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kuhn_jax as kj
from tests.helpers import ROOT
from tests.sweep.folders import assert_same, tables
from tests.sweep.reports import printed, printed_json

MINE = """
from __future__ import annotations
from typing import NamedTuple
import jax.numpy as jnp
import kuhn_jax as kj

POWER = 1

class Tilted(NamedTuple):
    tilt: kj.Vector
    word: str

    def init(self, game, key, horizon):
        return jnp.zeros(())

    def step(self, game, state):
        return state + 1

    def policy(self, game, state):
        return [self.tilt**POWER / (self.tilt**POWER).sum()] * 2

def tilted(tilt: kj.Vector, word="a"):
    return Tilted(tilt, word)

def weighted(weights: kj.Vector):
    return kj.games.kuhn(weights=weights)

def first(game, policy):
    return policy[0][0]
"""
PENNIES = {"name": "matrix", "payoffs": [[1, -1], [-1, 1]]}


@pytest.fixture(autouse=True)
def _files(_sandbox):
    Path("mine.py").write_text(MINE)
    shutil.copy(ROOT / "configs/pdcfr.py", ".")


def sweep(output="out", report=False, **config):
    return kj.run_sweep({"games": "kuhn", "iterations": 20, **config}, output, report=report)


def test_a_users_solver_has_axes_and_columns_and_shares_one_program(starts):
    results = sweep(solvers=[{"name": "pdcfr.py:pdcfr", "alpha": [1.5, 2]}], seeds=2)
    runs = results.runs
    assert list(runs.alpha) == [1.5, 1.5, 2, 2] and set(runs.gamma) == {5}
    assert list(starts) == [(4, 0)] and runs.exploitability.nunique() == 4
    done = printed_json("solve", "kuhn", "--solver", "pdcfr.py:pdcfr(2)", "--iterations", 20)
    assert done["value"] == pytest.approx(runs.value[2], abs=1e-6)


def test_a_users_solver_counts_by_what_it_computes(starts):
    def value(name):
        entry = {"name": f"{name}:tilted", "tilt": [1, 2]}
        (run,) = sweep(games=PENNIES, solvers=entry).runs.itertuples()
        assert run.solver == entry["name"]
        return run.value

    Path("moved.py").write_text("# A comment\n" + MINE)
    assert value("mine.py") == value("moved.py") == pytest.approx(1 / 9) and len(starts) == 1
    Path("mine.py").write_text(MINE.replace("POWER = 1", "POWER = 2"))
    assert value("mine.py") == pytest.approx(9 / 25)


def test_a_vector_stays_one_under_postponed_annotations():
    runs = sweep(games={"name": "mine.py:weighted", "weights": [1, 2, 3]}).runs
    assert [list(x) for x in runs.weights] == [[1, 2, 3]]


def test_objects_from_a_notebook(starts):
    config = {
        "games": [
            kj.games.kuhn(bet=[0.5, 1]),
            {"name": "pennies", "game": kj.games.matrix([[1, -1]])},
        ],
        "solvers": [kj.solvers.dcfr(alpha=2), {"name": kj.solvers.pcfr_plus, "gamma": [1, 3]}],
        "metrics": {"one": lambda game, policy: policy[0].sum() ** 0},
    }
    results = sweep(**config, report=True)
    runs = results.runs
    assert len(runs) == 9 and set(runs.solver) == {"dcfr", "pcfr_plus"} and set(runs.one) == {1}
    run = runs.query("bet == 0.5 and solver == 'dcfr'").iloc[0]
    launched = len(starts)
    assert results.game(run.run_id).numbers["bet"] == 0.5
    assert list(sweep(**config).runs.run_id) == list(runs.run_id) and len(starts) == launched
    alone = kj.solve(kj.games.kuhn(bet=0.5), kj.solvers.dcfr(alpha=2), 20)
    assert run.value == pytest.approx(float(alone.value), abs=1e-6)
    with pytest.raises(ValueError, match="given as an object"):
        kj.load_results("out").game(run.run_id)


def test_metrics_and_checkpoints_are_recorded_and_change_no_id(starts):
    before = sweep().runs
    more = {"metrics": ["last_exploitability", "mine.py:first"], "checkpoints": [4, 8, 50]}
    results = sweep(**more)
    curves, (run,) = results.curves, results.runs.itertuples()
    assert list(curves.iteration) == [4, 8, 20] and run.run_id == before.run_id[0]
    np.testing.assert_allclose(curves["first"] + curves.bluff_frequency, 1, atol=1e-6)
    last = kj.exploitability(game := kj.games.kuhn(), kj.solve(game, iterations=20).last_policy)
    assert (
        run.last_exploitability
        == curves.last_exploitability[2]
        == pytest.approx(float(last), abs=1e-6)
    )
    launched = len(starts)
    assert (len(sweep().curves), len(sweep(**more).curves), len(starts)) == (7, 3, launched)
    Path("mine.py").write_text(MINE.replace("policy[0][0]", "7"))
    assert list(sweep(**more).runs["first"]) == [7]


def test_iterations_are_an_axis():
    both, one = sweep(iterations=[10, 20], report=True).runs, sweep("one").runs
    assert list(both.iterations) == [10, 20] and both.run_id[1] == one.run_id[0]


@pytest.mark.parametrize(
    ("solver", "more", "behind"),
    [
        ({"name": "dcfr", "init": "random"}, {}, 150),
        ("cfr_plus", {"target_exploitability": 1.2e-3, "metrics": "last_exploitability"}, 150),
        ("pdcfr.py:pdcfr", {"checkpoints": [10, 150, 400]}, 150),
        pytest.param("mccfr", {}, 150, marks=pytest.mark.slow),
        ("gradient_descent", {}, 0),
        ({"name": "pcfr_plus", "final_gamma": 9}, {}, 0),
    ],
)
def test_a_longer_run_goes_on_from_the_state_and_equals_a_fresh_one(solver, more, behind, starts):
    games = {"name": "kuhn", "bet": [0.5, 1, 3]}
    config = {"games": games, "solvers": solver, "seeds": 2, "save": {"state": True}, **more}
    for folder, iterations in (("out", 150), ("out", 700), ("fresh", 700)):
        sweep(folder, **config, iterations=iterations)
    assert [done for _, done in starts] == [0, behind, 0]
    assert_same(tables("out"), tables("fresh"))


def test_a_run_comes_back_as_objects_that_go_on():
    Path("study").mkdir()
    shutil.move("pdcfr.py", "study")
    config = {"games": {"name": "kuhn", "bet": [0.5, 2]}, "solvers": ["cfr", "pdcfr.py:pdcfr"]}
    Path("study/c.yaml").write_text(
        json.dumps(config | {"iterations": 20, "save": {"state": True}})
    )
    kj.run_sweep("study/c.yaml", "out", report=False)
    longer = kj.run_sweep("study/c.yaml", "longer", overrides=["iterations=30"], report=False).runs
    results = kj.load_results("out")
    for run, further in zip(results.runs.itertuples(), longer.value, strict=True):
        game, solution = results.game(run.run_id), results.solution(run.run_id)
        assert (game.numbers["bet"], solution.value, solution.status) == (run.bet, run.value, "ok")
        assert kj.nash_conv(game, solution.policy) == pytest.approx(run.nash_conv, abs=1e-6)
        assert solution.history.metrics["bluff_frequency"][-1] == run.bluff_frequency
        assert kj.solve(game, iterations=10, state=solution.state).value == pytest.approx(further)
    with pytest.raises(ValueError, match="has no run 'x'"):
        results.game("x")


def test_a_band_is_over_seeds_only():
    solvers = ["cfr", {"name": "dcfr", "init": "random"}]
    results = sweep(games=[{"name": "kuhn", "bet": [0.5, 1, 3]}, "akq"], solvers=solvers, seeds=5)
    bands = results.bands().query("game == 'kuhn' and iteration == 20").set_index("solver")
    by_seed = (
        results.runs.query("game == 'kuhn'").groupby(["solver", "seed"]).exploitability.median()
    )
    expected = by_seed.groupby("solver").quantile([0.1, 0.5, 0.9]).unstack()
    np.testing.assert_allclose(bands[["low", "median", "high"]], expected, rtol=1e-6)
    assert bands.low["cfr"] == bands.high["cfr"] and bands.low["dcfr"] < bands.high["dcfr"]
    panels = kj.plot.convergence(results).figure.axes
    assert [(ax.get_title(), len(ax.lines)) for ax in panels] == [("kuhn", 2), ("akq", 2)]


@pytest.mark.slow
def test_the_paper_config_is_extended_without_repeating():
    arguments = ["sweep", "--config", ROOT / "configs/paper.yaml", "--output", "out"]
    assert printed_json(*arguments)["solved"] == 144
    assert printed_json(*arguments, "--set", "iterations=5000")["continued"] == 144
    curves = pd.read_parquet("out/curves")
    assert curves.iteration.max() == 5000 and curves.last_exploitability.notna().all()


def test_an_edited_metric_never_shows_its_old_values():
    config = {"games": {"name": "kuhn", "bet": [0.5, 1, 2, 3]}, "metrics": "mine.py:first"}
    sweep(**config)
    Path("mine.py").write_text(MINE.replace("policy[0][0]", "7"))
    kj.run_sweep(config | {"iterations": 20}, "out", shard="0/2")
    results = kj.load_results("out")
    assert 0 < len(results.runs) < 4 and {*results.runs["first"], *results.curves["first"]} == {7}
    assert "Not solved yet" in printed("report", "out")


def test_objects_of_other_shapes_get_other_names():
    games = [kj.games.kuhn(bet=[0.5, 1]), kj.games.kuhn(5, bet=[1, 2])]
    assert list(sweep(games=games).runs.game) == ["kuhn", "kuhn", "kuhn #2", "kuhn #2"]


def test_the_state_alone_gives_back_the_solution():
    results = sweep(save=["state"])
    found = results.solution(results.runs.run_id[0])
    alone = kj.solve(kj.games.kuhn(), iterations=20)
    for name in ("policy", "last_policy", "history"):
        np.testing.assert_allclose(getattr(found, name), getattr(alone, name), atol=1e-6)
