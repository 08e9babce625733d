import contextlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit, softmax

import kuhn_jax as kj
from kuhn_jax.games import Decision, Terminal
from tests.helpers import coin_game, outcomes, random_rules

# Gambit 16.7's probabilities of the second action at each infoset, at rationalities 3 and 20.
KUHN = [
    [0.224805, 0.331805, 0.544477, 0.047426, 0.608827, 0.999877,
     0.287793, 0.264958, 0.71544, 0.047426, 0.62404, 0.999877],
    [0.195137, 0.034369, 0.604897, 0, 0.546214, 1, 0.336596, 0.001379, 0.997422, 0, 0.380566, 1],
]  # fmt: skip

NEAR_ANOTHER = ([[3, 5, 9], [9, 4, 2], [2, 8, 5]], [[0, 9, 4], [4, 1, 3], [8, 0, 2]])
# This one's branch rises to a rationality of 3.487, folds back to 0.999, and rises again.
FOLDED = ([[0, 5, 4], [8, 3, 1], [4, 0, 0]], [[1, 0, 4], [4, 6, 0], [2, 0, 6]])
# Games, rationalities and Gambit's policies.
BIMATRIX = [
    (NEAR_ANOTHER, 1 / 0.7, [0.316502, 0.500702, 0.182797, 0.404838, 0.343031, 0.252131]),
    (NEAR_ANOTHER, 5.0, [0.298801, 0.585592, 0.115607, 0.370979, 0.385307, 0.243714]),
    (FOLDED, 3.47, [0.560882, 0.439098, 0.00002, 0.209142, 0.628893, 0.161965]),
    (FOLDED, 3.51, [0.999972, 0.000027, 0.000001, 0.000027, 0.000001, 0.999972]),
]


def table(game, rationality):
    return jnp.concatenate(kj.quantal_response(game, rationality), axis=-1)


def bimatrix_table(payoffs, rationality):
    """For payoffs `[*batch, player, row, column]`."""
    return table(kj.games.matrix(payoffs[..., 0, :, :], payoffs[..., 1, :, :]), rationality)


@pytest.mark.slow
@pytest.mark.parametrize("jit", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_kuhn_matches_gambit(jit):
    found = (jax.jit(table) if jit else table)(kj.games.kuhn(), np.array([0, 3, 20, 1000.0]))
    assert found.dtype == np.float32
    np.testing.assert_array_equal(found[0], 0.5)
    np.testing.assert_allclose(found[1:3, 1::2], KUHN, atol=2e-6)
    assert kj.exploitability(kj.games.kuhn(), np.split(found[3], 2)) < 1e-3


@pytest.mark.slow
def test_bimatrix_games_match_gambit_on_both_sides_of_a_fold():
    payoffs, rationality, expected = (np.array(x, float) for x in zip(*BIMATRIX))
    mapped = jax.jit(jax.vmap(bimatrix_table))(payoffs, rationality)
    regularized = kj.regularized_equilibrium(
        kj.games.matrix(payoffs[:, 0], payoffs[:, 1]), 1 / rationality
    )
    for found in (mapped, bimatrix_table(payoffs, rationality), np.concatenate(regularized, -1)):
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("actions", [2, pytest.param(3, marks=pytest.mark.slow)])
def test_a_slight_edge_picks_the_convention_and_a_perfect_tie_picks_none(actions):
    """Uniform play is an equilibrium of a coordination game at every rationality."""
    edges = np.array([0, 1e-2, 1e-4, 1e-6])
    payoffs = np.tile(np.eye(actions), (len(edges), 2, 1, 1))
    payoffs[:, :, -1, -1] += edges[:, None]
    at_crossing, sharp = bimatrix_table(payoffs, np.array([[actions], [20.0]]))
    np.testing.assert_allclose([at_crossing[0], sharp[0]], 1 / actions, atol=1e-6)
    np.testing.assert_allclose(sharp[1:, -1], 1, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("jit", [False, True])
def test_symmetric_games_stay_symmetric_through_crossings(jit):
    rows = np.random.default_rng(0).normal(size=(200, 2, 2))
    payoffs = np.stack([rows, rows.swapaxes(1, 2)], axis=1)
    found = (jax.jit(bimatrix_table) if jit else bimatrix_table)(payoffs, 30.0)
    response = softmax(30 * np.einsum("gij,gj->gi", rows, found[:, :2]), axis=1)
    np.testing.assert_allclose(found, np.tile(response, 2), atol=1e-4)


@pytest.mark.slow
def test_derivatives_match_finite_differences(x64):
    def first_row(point):
        return bimatrix_table(np.array(FOLDED) + point[0] * np.eye(3), point[1])[0]

    at, steps = np.array([0.0, 2.0]), 1e-6 * np.eye(2)
    value_and_slopes = jax.jit(jax.value_and_grad(first_row))
    expected = [(value_and_slopes(at + h)[0] - value_and_slopes(at - h)[0]) / 2e-6 for h in steps]
    np.testing.assert_allclose(value_and_slopes(at)[1], expected, atol=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("at", [(1.3, 2.0, 0.4, 4.0), (1.0, 2.0, 0.0, 2.0), (1.0, 1.0, 0.5, 0.0)])
def test_derivatives_in_stakes_odds_and_locks_even_at_their_bounds(at, x64):
    def policy(point):
        bet, weight, bluff, rationality = point
        game = kj.games.kuhn(4, bet=bet, weights=jnp.array([1, weight, 1, 2]))
        return table(
            kj.lock(game, {0: {game.shape.labels[0].infosets[0]: {"bet": bluff}}}), rationality
        )

    at, steps = np.array(at), 1e-7 * np.eye(4)
    values = jax.jit(policy)
    expected = np.stack([(values(at + h) - values(at)) / 1e-7 for h in steps], axis=1)
    np.testing.assert_allclose(jax.jit(jax.jacrev(policy))(at), expected, atol=2e-5)


@pytest.mark.slow
def test_second_derivatives_match_finite_differences(x64):
    slope = jax.jit(jax.grad(lambda prize: table(coin_game(prize), 3.0)[0]))
    expected = (slope(1 + 1e-5) - slope(1 - 1e-5)) / 2e-5
    assert jax.grad(slope)(1.0) == pytest.approx(float(expected), abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "players"), [(0, 1), (2, 3), (5, 3)])
def test_each_infoset_plays_the_logit_response_in_random_trees(seed, players, x64):
    """An action's gain over the policy, over the infoset's reach, is its conditional advantage."""
    rules = random_rules(seed, players, zero_sum=False)
    game = kj.games.from_rules(rules, players)
    policy = [np.asarray(own) for own in kj.quantal_response(game, 3.0)]

    def played(player, rows, probabilities):
        changed = [own.copy() for own in policy]
        changed[player][rows] = probabilities
        ends = outcomes(rules, game, changed)
        return sum(p for p, _ in ends), sum(p * payoffs[player] for p, payoffs in ends)

    for player, labels in enumerate(game.shape.labels):
        for infoset in range(len(labels.infosets)):
            rows = labels.row_infosets == infoset
            reach = 1 - played(player, rows, 0)[0]
            values = np.array([played(player, rows, pure)[1] for pure in np.eye(rows.sum())])
            np.testing.assert_allclose(policy[player][rows], softmax(3 * values / reach), atol=1e-7)


@pytest.mark.slow
def test_beliefs_survive_where_play_is_too_rare_for_a_float():
    def rules(history):
        if not history:
            return Decision(0, ["out", "left", "right"])
        if history == ("out",):
            return Terminal([0, 0])
        if len(history) == 1:
            return Decision(1, ["left", "right"], sees="in")
        return Terminal([-100 if history[0] == "left" else -100.125, history[0] == history[1]])

    found = jax.jit(table)(kj.games.from_rules(rules), 8.0)
    believes_left = expit(1)
    assert found[3] == pytest.approx(expit(8 * (2 * believes_left - 1)), abs=1e-4)


@pytest.mark.slow
def test_a_lock_is_kept_and_answered():
    """With claims locked at odds of 0, the doubter takes both slips to be equally rare."""
    claims = np.array([0.25, 0.0])
    lock = {0: {"heads": {"claim": 4 * claims}, "tails": {"claim": claims}}}
    found = table(kj.lock(coin_game(), lock), 2.0)
    tails = np.array([0.2, 0.5])
    np.testing.assert_array_equal(found[:, 2], claims)
    doubting = 1.5 * tails - (1 - tails)
    np.testing.assert_allclose(found[:, -1], expit(2 * (doubting + 0.5)), atol=1e-6)


@pytest.mark.slow
def test_stakes_a_shift_and_a_forbidden_action_change_nothing():
    chicken = np.array([[0.0, 7], [2, 6]])
    hawk = brentq(lambda p: expit(2 * (1 - 3 * p)) - p, 0, 1)
    forbidden = np.pad(chicken, (0, 1))
    forbidden[-1] = -1e9
    for rows, rationality in [(chicken * 1e6, 2e-6), (chicken + 1e8, 2), (forbidden, 2)]:
        found = bimatrix_table(np.stack([rows, rows.T]), rationality)
        assert found[0] == pytest.approx(hawk, abs=1e-6)


@pytest.mark.slow
def test_a_game_that_fails_is_nan_and_spares_its_batch():
    payoffs, rationality, expected = (np.array(x, float) for x in zip(*BIMATRIX))
    payoffs[0, 0, 0, 0], rationality[1] = np.nan, -1
    found = jax.jit(jax.vmap(bimatrix_table))(payoffs, rationality)
    assert np.isnan(found[:2]).all()
    np.testing.assert_allclose(found[2:], expected[2:], atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("jit", [False, True])
def test_the_info_says_where_the_branch_was_lost(jit):
    def solve(rationality):
        return kj.quantal_response(kj.games.kuhn(), rationality, return_info=True)

    with contextlib.nullcontext() if jit else pytest.warns(RuntimeWarning, match="1 of 2 games"):
        policy, info = (jax.jit(solve) if jit else solve)(np.array([3, 1e30]))
    assert info.converged.tolist() == [True, False]
    assert info.rationality[0] == 3 and 1000 < info.rationality[1] < 1e30
    assert np.isfinite(policy).all()


@pytest.mark.parametrize(
    ("game", "rationality", "message"),
    [
        (kj.games.kuhn, -1, "rationality must be at least 0"),
        (kj.games.kuhn, np.inf, "rationality must be a finite number"),
        (lambda: kj.games.kuhn(bet=[1, 2]), [1, 2, 3], "do not broadcast"),
        (lambda: kj.games.von_neumann(10_000), 1, "at most 20,000 rows"),
        (lambda: kj.games.von_neumann(1000), 1, "at most 200,000 histories"),
    ],
)
def test_bad_input_is_refused(game, rationality, message):
    with pytest.raises(kj.InputError, match=message):
        kj.quantal_response(game(), rationality)


@pytest.mark.slow
def test_second_derivatives_inside_a_scan(x64):
    game = kj.games.matrix([[3.0, 0.0], [1.0, 2.0]], [[0.0, 2.0], [4.0, 1.0]])

    def total(scale):
        def first_row(rationality):
            return kj.quantal_response(game, scale * rationality)[0][0]

        return jax.lax.map(first_row, np.array([0.5, 1.0])).sum()

    slope = jax.jit(jax.grad(total))
    expected = (slope(1 + 1e-5) - slope(1 - 1e-5)) / 2e-5
    assert abs(expected) > 1e-2
    assert jax.jit(jax.grad(slope))(1.0) == pytest.approx(float(expected), rel=1e-5)
