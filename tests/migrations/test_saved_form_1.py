"""Version 1 of the saved form opens whole, from .npz files and from pickles, and goes on.

These files never change. If a test here fails, a stored field in `formats/saved/kinds.py` has.
"""

import gzip
import json
import pickle

import jax
import numpy as np
import pytest

import kuhn_jax as kj
from tests.helpers import DATA, assert_identical

STORED = DATA / "saved_1"
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.fixture(scope="module")
def pickled():
    with jax.enable_x64(True):
        return pickle.loads(gzip.decompress((STORED / "solutions.pickle.gz").read_bytes()))


@pytest.mark.parametrize("name", EXPECTED)
def test_a_file_and_a_pickle_hold_the_same(name, pickled, x64):
    game, solution = kj.load_solution(STORED / f"{name}.npz")
    pickled_game, pickled_solution = pickled[name]
    assert_identical((game, solution.policy), (pickled_game, pickled_solution.policy))
    assert_identical(jax.tree.leaves(solution), jax.tree.leaves(pickled_solution))
    assert kj.load_game(STORED / f"{name}.npz").shape == game.shape


@pytest.mark.parametrize(
    "name",
    [name if name == "kuhn" else pytest.param(name, marks=pytest.mark.slow) for name in EXPECTED],
)
def test_a_solution_has_its_figures_and_goes_on(name, x64):
    game, solution = kj.load_solution(STORED / f"{name}.npz")
    np.testing.assert_allclose(kj.nash_conv(game, solution.policy), solution.nash_conv, atol=1e-9)
    further = kj.solve(game, iterations=6, state=solution.state)
    np.testing.assert_allclose(further.nash_conv, EXPECTED[name], atol=1e-9)
