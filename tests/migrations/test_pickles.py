"""What releases 0.1.0 and 0.2.0 pickled opens whole with `pickle.load`, and goes on.

These files never change. If a test here fails after a class was moved or given other fields, mend
`kuhn_jax/migrations/pickled_names.py` or `pickles.py`.
"""

import gzip
import io
import json
import pickle
import subprocess
import sys
import types
from typing import Any, NamedTuple

import jax
import numpy as np
import pytest

import kuhn_jax as kj
from tests.helpers import DATA, assert_identical, our_names_in


class Case(NamedTuple):
    """`expected` has the figures that the release itself got with `more` iterations."""

    game: Any
    solver: Any
    solution: Any
    more: int
    expected: dict


def cases_of(release):
    folder, cases = DATA / f"release_{release}", {}
    continued = json.loads((folder / "expected.json").read_text())["continued"]
    for key, stored in pickle.loads((folder / "solutions.pickle").read_bytes()).items():
        name = key if isinstance(key, str) else " ".join(key)
        expected = continued[name] if release == "0.2.0" else {"nash_conv": continued[name]}
        cases[f"{release} {name}"] = Case(*stored, 18, expected)
    data = gzip.decompress((DATA / "pickles" / f"{release}.pickle.gz").read_bytes())
    for name, (*stored, nash_conv) in pickle.loads(data).items():
        cases[f"{release} {name}"] = Case(*stored, 6, {"nash_conv": nash_conv})
    return cases


@pytest.fixture(scope="module")
def cases():
    """One solver's class is in the user's module `mine`."""
    with pytest.MonkeyPatch.context() as patch, jax.enable_x64(True):
        patch.setitem(sys.modules, "mine", types.ModuleType("mine"))
        exec((DATA / "release_0.2.0" / "mine.py").read_text(), vars(sys.modules["mine"]))
        yield cases_of("0.1.0") | cases_of("0.2.0")


def check_that_it_goes_on(case, solver, state):
    metrics = [figure for figure in case.expected if figure != "nash_conv"]
    further = kj.solve(case.game, solver, case.more, state=state, metrics=metrics)
    assert np.all(further.iterations == case.solution.iterations + case.more)
    np.testing.assert_allclose(further.nash_conv, case.expected["nash_conv"], atol=1e-9)
    for metric in metrics:
        last = further.history.metrics[metric][..., -1]
        np.testing.assert_allclose(last, case.expected[metric], atol=1e-9)


def check_case(case):
    solution = case.solution
    assert "exploitability" in repr(solution) and np.all(solution.status == "ok")
    found = kj.nash_conv(case.game, solution.policy)
    np.testing.assert_allclose(found, solution.nash_conv, atol=1e-9)
    if case.solver is not None:
        check_that_it_goes_on(case, case.solver, solution.state)


USUAL = [
    "0.1.0 kuhn(bet=[0.6, 1.3]) dcfr",
    "0.1.0 kuhn(bet=[0.6, 1.3]) gradient_descent",
    "0.1.0 kuhn(bet=[0.6, 1.3]) mccfr",
    "0.2.0 dcfr",
    "0.2.0 linear_cfr",
    "0.2.0 linear_cfr warm",
    "0.2.0 cfr cce_gap",
    "0.2.0 own",
    "0.2.0 geometric re-raises",
]


@pytest.mark.parametrize("name", USUAL)
def test_a_solution_goes_on_to_the_releases_result(name, cases):
    check_case(cases[name])


@pytest.mark.slow
def test_all_the_others_do_too(cases):
    for name in sorted(cases.keys() - USUAL):
        print(name)  # pytest shows this if the case fails
        check_case(cases[name])


def test_every_object_is_one_of_todays(cases):
    for case in cases.values():
        assert len(kj.uniform_policy(case.game)[0].T) == len(case.solution.policy[0].T)
        stored = case.game, case.solver, case.solution
        again = pickle.dumps(stored)
        assert our_names_in(again) == {"kuhn_jax._unpickle"}
        assert_identical(pickle.loads(again), stored)
        if np.ndim(case.solution.value):
            assert case.solution[1].value == case.solution.value[1]


@pytest.mark.parametrize(
    ("name", "today"),
    [
        ("0.1.0 akq", kj.games.akq),
        ("0.1.0 bimatrix", lambda: kj.games.matrix([[2, 0], [0, 1]], [[1, 0], [0, 2]])),
        ("0.2.0 dice", lambda: kj.games.liars_dice(2, wild=False)),
        ("0.2.0 goofspiel", lambda: kj.games.goofspiel(3)),
        ("0.2.0 jam_or_fold", lambda: kj.games.jam_or_fold(cards=5)),
        ("0.2.0 dcfr river", lambda: kj.games.holdem("Qd8s6h3c2d", "QQ,JTs", "99", 80, 800)),
    ],
)
def test_a_game_has_the_shape_that_is_built_today(name, today, cases):
    assert cases[name].game.shape == today().shape


@pytest.mark.parametrize("name", ["0.2.0 dcfr", "0.2.0 linear_cfr"])
def test_a_state_goes_on_without_its_solver_also_from_a_saved_file(name, cases):
    case = cases[name]
    kj.save_solution(case.game, case.solution, "old.npz", state=True)
    for solution in (case.solution, kj.load_solution("old.npz")[1]):
        check_that_it_goes_on(case, None, solution.state)


@pytest.mark.parametrize(
    "path",
    [
        "analysis.cutoffs.Thresholds",
        "analysis.estimate.Estimate",
        "analysis.estimate.SkillLuckEstimate",
        "analysis.explanation.Explanation",
        "analysis.exploits.Exploit",
        "analysis.matches.Match",
        "analysis.skill.SkillLuck",
        "autodiff.equilibrium.ValueInfo",
        "autodiff.regularized.RegularizedInfo",
        "autodiff.slopes.Slopes",
        "autodiff.value.ValueInfo",
    ],
)
def test_the_class_of_an_analysis_is_found_where_a_release_had_it(path):
    module, _, name = f"kuhn_jax.{path}".rpartition(".")
    assert pickle.Unpickler(io.BytesIO()).find_class(module, name).__name__ == name


def test_migrations_are_imported_only_when_old_data_is_met():
    script = f"""
import pickle, sys, kuhn_jax as kj
game = kj.games.kuhn()
solution = pickle.loads(pickle.dumps(kj.solve(game, iterations=1)))
kj.save_solution(game, kj.solve(game, iterations=1, state=solution.state), "kuhn.npz", state=True)
kj.load_solution("kuhn.npz")
kj.run_sweep({{"games": ["kuhn"], "iterations": 1}}, "out", report=False)
kj.load_results("out").runs
assert "kuhn_jax.migrations" not in sys.modules
pickle.load(open({str(DATA / "release_0.1.0" / "solutions.pickle")!r}, "rb"))
assert "kuhn_jax.migrations" in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
