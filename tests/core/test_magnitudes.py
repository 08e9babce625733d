"""Payoffs and odds of very different sizes, and arrays that are no policy."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax import machine
from kuhn_jax.games import kuhn, matrix

SMALL = np.array([[2.0, -1], [-1, 1]])


def forbidding(size):
    return matrix([*SMALL, [-size, -size]])


@pytest.mark.parametrize("size", [1e5, 1e6, 1e9, 1e30])
def test_a_forbidden_row_changes_no_answer(size):
    game = forbidding(size)
    exact, ranges = kj.solve_exact(game), kj.equilibrium_ranges(game)
    assert (kj.game_value(game), exact.value) == pytest.approx((0.2, 0.2), abs=1e-6)
    for found in (np.concatenate(exact.policy), ranges.low, ranges.high):
        np.testing.assert_allclose(found, [0.4, 0.6, 0, 0.4, 0.6], atol=1e-7)
    assert kj.explain(game, [[1, 0, 0], [0.4, 0.6]]).verdict == "fail"
    assert kj.match(game, "equilibrium", "equilibrium", 1).chance_ahead == pytest.approx(0.52)


@pytest.mark.slow_except("10000000.0")
@pytest.mark.parametrize("size", [1e7, 1e9, 1e12, 1e15])
def test_random_games_with_forbidden_rows_and_cells(size, x64):
    generator = np.random.default_rng(0)
    payoffs = generator.normal(size=(30, 8, 8))
    wider = np.concatenate([payoffs, np.full((30, 1, 8), -size)], axis=1)
    values = (kj.solve_exact(matrix(x)).value for x in (payoffs, wider))
    np.testing.assert_allclose(*values, atol=1e-12)
    payoffs[generator.random(payoffs.shape) < 0.1] = -size
    solution = kj.solve_exact(matrix(payoffs))
    rows, columns = map(np.asarray, solution.policy)
    sure = np.einsum("gi,gij->gj", rows, payoffs).min(1)
    most = np.einsum("gij,gj->gi", payoffs, columns).max(1)
    np.testing.assert_allclose([sure, most], [solution.value] * 2, atol=1e-6, rtol=1e-9)
    np.testing.assert_allclose(kj.game_value(matrix(payoffs)), sure, atol=1e-6, rtol=1e-9)


def test_an_answer_that_best_responses_refute_is_refused(monkeypatch):
    from kuhn_jax.exact import pivoting
    from kuhn_jax.exact.linear_program import SequenceForm

    pure = np.array([1.0, 1, 0])
    monkeypatch.setattr(SequenceForm, "_attempts", lambda form: [(pure, pure)])
    monkeypatch.setattr(pivoting, "plans_in_long_decimals", lambda *_: [[pure], [pure]])
    with pytest.raises(ValueError, match="no equilibrium .* that best responses confirm"):
        kj.solve_exact(matrix(SMALL))


def test_a_huge_bet():
    assert kj.game_value(kuhn(bet=1e6)) == pytest.approx(0, abs=1e-6)
    assert jax.jit(lambda bet: kj.game_value(kuhn(bet=bet)))(1e6) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("size", [1e9, 1e30])
def test_a_forbidden_row_changes_no_value_under_jit(size):
    assert jax.jit(kj.game_value)(forbidding(size)) == pytest.approx(0.2, abs=1e-7)


def test_payoffs_beyond_float32_reach_the_linear_program_whole():
    assert kj.game_value(forbidding(1e300)) == pytest.approx(0.2, abs=1e-7)


def test_a_game_that_float32_cannot_hold_fails_alone():
    games = matrix(SMALL * np.reshape([1e50, 1e-50, 1e-36, 1e-25, 1, 0], (-1, 1, 1)))
    solution = kj.solve(games, iterations=30)
    value, info = kj.game_value(games, return_info=True)
    assert solution.ok.tolist() == info.converged.tolist() == [False] * 3 + [True] * 3
    assert kj.solve_exact(games).ok.tolist() == solution.ok.tolist()
    assert np.isnan(solution.exploitability[:3]).all() and "use float64" in solution.note
    np.testing.assert_allclose(value[3:], [2e-26, 0.2, 0], rtol=1e-6)
    with jax.enable_x64(True):
        np.testing.assert_allclose(kj.game_value(games)[:2], [2e49, 2e-51])


def test_tiny_stakes_fail_only_where_there_are_no_others():
    games = kuhn(ante=[1e-50, 1], bet=1e-50)
    assert kj.solve(games, iterations=3).status.tolist() == ["not finite", "ok"]
    assert jax.jit(lambda: kj.solve(games, iterations=3).ok)().tolist() == [False, True]


def test_a_shift_that_float32_cannot_hold():
    game = matrix(SMALL + 1e8)
    np.testing.assert_allclose(kj.solve(game).policy, [[0.4, 0.6]] * 2, atol=1e-3)
    assert kj.nash_conv(game, kj.uniform_policy(game)) == 0.5


def test_large_opposite_payoffs_do_not_make_a_game_zero_sum():
    game = matrix([[2, 0], [0, 1], [-1e7, -1e7]], [[1, 0], [0, 2], [1e7, 1e7]])
    with pytest.raises(ValueError, match="not constant-sum"):
        kj.solve_exact(game)


@pytest.mark.parametrize(
    "game", [kuhn(players=3, weights=[1, 1, 1e4, 1]), kuhn(20, weights=[1] * 19 + [1e7])]
)
def test_a_heavy_card_costs_no_digits(game):
    policy = kj.policy_from_logits(
        game, [np.sin(np.arange(len(x))) for x in kj.uniform_policy(game)]
    )
    found = kj.expected_value(game, policy)
    with jax.enable_x64(True):
        np.testing.assert_allclose(found, kj.expected_value(game, policy), atol=2e-6)


@pytest.mark.parametrize("game", [kuhn(weights=[1, 1e7, 1]), kj.games.von_neumann(46341, 1, 1)])
def test_uniform_play_is_worth_what_the_betting_says(game):
    """Cards cannot matter: checks lose 1/8 to folds, and bets win 1/4; without a raise, 1/4."""
    value = 0.125 if game.name == "kuhn" else 0.25
    assert kj.expected_value(game, kj.uniform_policy(game))[0] == pytest.approx(value, abs=1e-5)


@pytest.mark.parametrize("name", ["cfr", "cfr_plus", "linear_cfr", "dcfr", "pcfr_plus"])
def test_more_iterations_do_no_harm(name):
    solution = kj.solve(kuhn(), kj.solvers.REGISTRY[name](), 3_000_000)
    assert solution.exploitability < 2e-5


@pytest.mark.parametrize("number", [0, 0.25, 1, -0.5])
@pytest.mark.parametrize(
    "score",
    [kj.exploitability, kj.nash_conv, kj.expected_value, kj.counterfactual_values, kj.explain],
)
def test_numbers_that_are_no_policy_get_no_score(score, number):
    with pytest.raises(ValueError, match="player 0's infoset 'J'"):
        score(kuhn(), [np.full(12, number)] * 2)


def test_what_passes_for_a_policy():
    game, half, zeros = kuhn(), np.full(12, 0.5), np.zeros(12)
    assert kj.nash_conv(game, [half + 1e-6, half]) == pytest.approx(11 / 12, abs=1e-4)
    assert kj.nash_conv(matrix(np.eye(3)), [[0.33] * 3] * 2) == pytest.approx(0, abs=1e-6)
    assert kj.expected_value(game, kj.best_response(game, [zeros, half], 0))[0] == pytest.approx(
        0.5
    )
    assert not kj.policy_table(game, [zeros, zeros]).probability.any()


class Forgetful(NamedTuple):
    def init(self, game, key, horizon):
        return jnp.zeros(())

    def step(self, game, state):
        return state

    def policy(self, game, state):
        return [own / 2 for own in kj.uniform_policy(game)]


@pytest.mark.parametrize("engine", ["fused", "xla"])
def test_a_solver_that_forgets_to_normalize_gets_a_status(engine):
    solution = kj.solve(kuhn(), Forgetful(), 3, engine=engine, target_exploitability=1)
    assert solution.status == "not a policy" and np.isnan(solution.exploitability)


def test_a_game_that_memory_cannot_hold_is_refused_with_the_figure(monkeypatch):
    monkeypatch.setattr(machine, "room_in_bytes", lambda: 4e9)
    with pytest.raises(ValueError, match=r"need about \d+\.\d GB of memory, and 4.0 GB"):
        kj.solve(kuhn(players=6, cards=8))
