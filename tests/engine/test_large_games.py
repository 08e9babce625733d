"""What `solve` does to save memory and measurements. A small turn stands in for a large game."""

import tracemalloc

import chex
import jax
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.core import shape
from kuhn_jax.engine.memo import forget_programs

RANGES = {"oop_range": "TT+,AJs+,A5s,87s", "ip_range": "KK-88,AQs,KQs,87s"}
TURN = {"board": "Kd9s6h3s", "pot": 100, "stack": 300, "bet_sizes": [0.7], "raises": 1, **RANGES}


@pytest.fixture(scope="module")
def game():
    return kj.games.holdem(**TURN)


@pytest.fixture(scope="module")
def usual(game):
    return kj.solve(game, kj.solvers.dcfr(), 300)


@pytest.fixture(scope="module", autouse=True)
def counts_as_large(usual):
    forget_programs()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shape, "_LARGE_TABLE", 1000)
        yield
    forget_programs()


@pytest.fixture(scope="module")
def solution(game):
    return kj.solve(game, kj.solvers.dcfr(), 300)


def test_a_large_game_has_the_usual_results(solution, usual):
    assert solution.history.iteration.tolist() == [10, 30, 100, 300]
    chex.assert_trees_all_close(solution.policy, usual.policy, atol=1e-5)
    chex.assert_trees_all_close(solution.last_policy, usual.last_policy, atol=1e-6)
    assert solution.value == pytest.approx(float(usual.value), abs=1e-4)


@pytest.mark.usefixtures("short_launches", "solution")
def test_a_large_game_copies_no_table(game):
    held = []
    tracemalloc.start()
    try:
        solution = kj.solve(
            game, kj.solvers.dcfr(), 12, progress=lambda _: held.append(_traced_bytes())
        )
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak - held[0] < game.shape.rows * 4
    for own, average in zip(solution.policy, solution.state.average):
        assert own.unsafe_buffer_pointer() == average.unsafe_buffer_pointer()


def test_a_large_game_goes_on_from_a_state_and_leaves_that_as_it_was(game, solution):
    first = kj.solve(game, kj.solvers.dcfr(), 100)
    before = jax.tree.map(np.array, first.policy)
    chex.assert_trees_all_equal(
        kj.solve(game, iterations=200, state=first.state).policy, solution.policy
    )
    chex.assert_trees_all_equal(first.policy, before)


def test_a_large_game_skips_checks_and_still_stops_at_the_first_that_meets_the_target(game):
    seen, solver = set(), kj.solvers.dcfr()
    found = kj.solve(
        game, solver, target_exploitability=0.1, progress=lambda x: seen.add(x.exploitability)
    )
    every = kj.solve(game, solver, 200, checkpoints=range(10, 200, 5), target_exploitability=0.1)
    assert found.iterations == every.iterations < 200
    assert len(seen) <= 10


def test_a_batch_keeps_one_array_for_the_policy_and_the_state(game, solution):
    both = kj.solve(game, kj.solvers.dcfr(alpha=np.array([1.0, 1.5])), 300)
    chex.assert_trees_all_equal(both[1].policy, solution.policy)
    chex.assert_trees_all_close(both[1].last_policy, solution.last_policy, atol=1e-6)
    np.testing.assert_allclose(both.last_policy[0][1], solution.last_policy[0], atol=1e-6)
    average = both.state.average[0]
    assert both.policy[0].unsafe_buffer_pointer() == average.unsafe_buffer_pointer()


def test_a_saved_state_goes_on(game, solution):
    kj.save_solution(game, kj.solve(game, kj.solvers.dcfr(), 100), "turn.npz", state=True)
    game, saved = kj.load_solution("turn.npz")
    resumed = kj.solve(game, iterations=200, state=saved.state)
    chex.assert_trees_all_equal(resumed.policy, solution.policy)


def _traced_bytes():
    return tracemalloc.get_traced_memory()[0]
