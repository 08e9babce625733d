"""The exact method behind `game_value`, against SciPy and under every transformation."""

import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import optimize

import kuhn_jax as kj
from kuhn_jax.games import kuhn, matrix
from tests.helpers import kuhn_value


def scipy_value(payoffs):
    """Maximize v, where a mix of the rows earns at least v in each column."""
    rows, columns = payoffs.shape
    result = optimize.linprog(
        c=[0] * rows + [-1],
        A_ub=np.hstack([-payoffs.T, np.ones((columns, 1))]),
        b_ub=np.zeros(columns),
        A_eq=[[1] * rows + [0]],
        b_eq=[1],
        bounds=[(0, None)] * rows + [(None, None)],
    )
    return -result.fun


@pytest.mark.parametrize("shape", [(128, 10, 10), (4, 1, 5), (4, 5, 1), (2, 60, 40), (1, 150, 400)])
@pytest.mark.parametrize("ties", [False, True])
def test_random_matrices(shape, ties, x64):
    payoffs = np.random.default_rng(0).normal(size=shape)
    if ties:
        payoffs = payoffs.round()
    values, info = kj.game_value(matrix(payoffs), return_info=True)
    assert info.converged.all()
    np.testing.assert_allclose(values, list(map(scipy_value, payoffs)), atol=1e-9)


@pytest.mark.slow_except("float64")
@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_every_transformation_gives_the_same_value_and_slope(precision):
    payoffs = np.random.default_rng(1).normal(size=(2, 3, 4, 5)).astype(precision)
    payoffs[..., 0, :] = -1e9
    one = jax.value_and_grad(lambda payoffs: kj.game_value(matrix(payoffs)))

    def in_scan(payoffs):
        return jax.lax.scan(lambda _, some: (None, jax.vmap(one)(some)), None, payoffs)[1]

    with jax.enable_x64(precision == np.float64):
        values = kj.game_value(matrix(payoffs))
        rows, columns = map(np.asarray, kj.solve_exact(matrix(payoffs)).policy)
        in_vmap = jax.vmap(jax.vmap(one))
        for transformed in (in_vmap, jax.jit(in_vmap), in_scan):
            found, slopes = transformed(payoffs)
            np.testing.assert_array_equal(found, values)
            np.testing.assert_allclose(slopes, rows[..., None] * columns[..., None, :], atol=1e-6)


def test_a_batch_that_is_solved_in_several_chunks():
    bets = np.linspace(0.1, 3, 3201)
    for value in (kj.game_value, jax.jit(kj.game_value)):
        np.testing.assert_allclose(value(kuhn(bet=bets)), kuhn_value(bets), atol=1e-7)


def test_the_linear_program_finishes_a_larger_game_under_jit(monkeypatch):
    """Float32 iterations cannot reach this tolerance. With 13 cards the value is -5/78."""
    # Unlike the usual solver, this one stops far from exact, which shows which method answered.
    monkeypatch.setattr("kuhn_jax.autodiff.value.default_solver", lambda _: kj.solvers.dcfr())

    def value(bet, tolerance):
        return kj.game_value(kuhn(13, bet=bet), tolerance=tolerance, return_info=True)

    tolerances = jnp.array([1e-12, 1e-2])
    values, info = jax.jit(jax.vmap(value, (None, 0)))(1.0, tolerances)
    assert info.converged.all() and (info.iterations > 0).all()
    assert values[0] == pytest.approx(-5 / 78, abs=1e-8)
    # The looser tolerance is met by iterating, which leaves far more error than the linear program.
    assert info.exploitability[1] > 1e-6


def test_games_of_one_batch_may_lock_different_infosets():
    payoffs = [[2, -1], [-1, 1]]
    locked = kj.lock(matrix(payoffs), {0: {"start": "row 0"}})
    freed = jax.tree.map(lambda x: x, locked)
    freed.numbers["lock_0"] = np.full(2, -1.0)
    both = jax.tree.map(lambda *numbers: np.stack(numbers), locked, freed)
    np.testing.assert_allclose(jax.jit(kj.game_value)(both), [-1, 0.2], atol=1e-7)


def test_numbers_that_are_not_finite_spoil_only_their_own_game():
    values = jax.jit(lambda bet: kj.game_value(kuhn(bet=bet)))(jnp.array([1, np.nan, np.inf]))
    np.testing.assert_allclose(values, [-1 / 18, np.nan, np.nan], atol=1e-7)


MANY_CALLS = """
import os
from concurrent.futures import ThreadPoolExecutor

if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import jax
import kuhn_jax as kj

value = jax.jit(lambda payoffs: kj.game_value(kj.games.matrix(payoffs @ payoffs)))
payoffs = jax.random.normal(jax.random.key(0), (2001, 11, 11))
with ThreadPoolExecutor(4) as threads:
    values = list(threads.map(lambda _: value(payoffs).block_until_ready(), range(4)))
assert all((other == values[0]).all() for other in values)
"""


@pytest.mark.slow
def test_the_host_is_reached_while_programs_hold_every_thread():
    subprocess.run([sys.executable, "-c", MANY_CALLS], check=True, timeout=300)
