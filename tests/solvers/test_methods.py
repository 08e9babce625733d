"""What each method reaches. Bounds are three times the figures of separate implementations."""

import chex
import jax
import numpy as np
import optax
import pytest

import kuhn_jax as kj
from kuhn_jax import solvers as s
from tests.helpers import random_game, random_policy

ROWS = {
    "cfr": (s.cfr, 1000, 1, 9.4e-4, 1.2e-2),
    "cfr_plus": (s.cfr_plus, 1000, 1, 8.7e-5, 2.5e-4),
    "dcfr": (s.dcfr, 1000, 1, 1.5e-4, 1.9e-4),
    "pcfr_plus": (s.pcfr_plus, 1000, 1, 2.4e-8, 7.1e-4),
    "falling gamma": (lambda: s.pcfr_plus(30, final_gamma=25), 1000, 1, 1e-12 / 3, 9.8e-4),
    "descent": (lambda: s.gradient_descent(init="random"), 2000, 16, 1.5e-4, 1.1e-2),
    "soft descent": (
        lambda: s.gradient_descent(temperature=1e-2, init="random"),
        2000,
        16,
        1.5e-4,
        5.4e-3,
    ),
    "exploitability_descent": (s.exploitability_descent, 2000, 1, 1.1e-3, 2.2e-2),
    "optimistic": (s.gradient_play, 2000, 1, 1e-6 / 3, None),
    "extragradient": (lambda: s.gradient_play("extragradient"), 2000, 1, 1e-6 / 3, None),
    "fictitious_play": (s.fictitious_play, 1000, 1, 6.7e-3, None),
}


@pytest.mark.parametrize(
    ("row", "name"),
    [(row, "kuhn") for row in ROWS]
    + [pytest.param(row, "leduc", marks=pytest.mark.slow) for row in ROWS if ROWS[row][4]],
)
def test_exploitability_reached(row, name, x64):
    make, iterations, seeds, *figures = ROWS[row]
    solution = kj.solve(kj.load_game(name), make(), iterations, np.arange(seeds))
    assert solution.exploitability.max() <= 3 * figures[name == "leduc"]


@pytest.mark.parametrize(
    ("sampling", "figure"), [("chance", 8.1e-3), ("external", 8.1e-3), ("outcome", 2.9e-2)]
)
def test_sampling(sampling, figure):
    reached = kj.solve(kj.games.kuhn(), s.mccfr(sampling), 10_000, np.arange(32)).exploitability
    assert np.median(reached) <= 3 * figure
    assert len(np.unique(reached)) == 32


@pytest.mark.parametrize("sampling", ["chance", "external", "outcome"])
def test_an_iteration_teaches_only_the_sampled_hands(sampling):
    state = kj.solve(kj.games.kuhn(), s.mccfr(sampling), 1, np.arange(200)).state
    (regrets,) = state.tables.regrets
    assert (regrets[:, :12] != 0).sum(1).max() == 4  # one hand's two infosets


def test_gamma_30_in_float32():
    assert kj.solve(kj.games.kuhn(), s.pcfr_plus(gamma=30), 5000).exploitability < 1e-6


def test_descent_from_64_random_starts():
    solution = kj.solve(kj.games.kuhn(), s.gradient_descent(init="random"), 2000, np.arange(64))
    assert solution.exploitability.max() < 1e-3


def test_descent_on_three_players():
    solution = kj.solve(kj.games.kuhn(players=3), s.gradient_descent(), 2000)
    assert solution.nash_conv < 2e-3
    assert "3 players" in solution.note


def test_random_starts_spread_over_kuhns_family():
    first = kj.solve(kj.games.kuhn(), s.cfr_plus(init="random"), 1000, np.arange(256)).policy[0]
    jack, king = first[:, 1], first[:, 5]
    assert np.ptp(jack) >= 0.1
    np.testing.assert_allclose(king, 3 * jack, atol=0.02)


def test_simultaneous_play_cycles_where_optimistic_play_converges():
    for game in (kj.games.kuhn(), kj.games.matrix([[2, -1], [-1, 1]])):
        cycling = kj.solve(
            game, s.gradient_play("simultaneous"), 2000, checkpoints=range(1000, 2000, 50)
        )
        assert cycling.history.exploitability.min() > 0.05
        assert np.ptp(cycling.history.value) > 0.05
        assert "no guarantee" in cycling.note
    assert kj.solve(game, s.gradient_play(), 2000).exploitability < 1e-5


def test_mmd_finds_the_regularized_equilibrium(x64):
    solution = kj.solve(kj.games.kuhn(), s.mmd([0.05, 0.1]), 2000)
    found = [solution.value, solution.exploitability, solution.policy[0][:, 1]]
    expected = [[-0.02871508, -0.00910015], [0.04622728, 0.10369406], [0.18680162, 0.24635769]]
    np.testing.assert_allclose(found, expected, atol=1e-8)


@pytest.mark.slow_except("kuhn")
@pytest.mark.parametrize(
    "make",
    [kj.games.kuhn, lambda: kj.games.kuhn(rake=0.1), lambda: random_game(2, 3, zero_sum=False)],
)
def test_the_descent_direction_is_autodiffs(make, x64):
    game = make()
    logits = [np.log(own) for own in random_policy(game, 0)]

    def loss(logits):
        return kj.nash_conv(game, kj.policy_from_logits(game, logits))

    policy = kj.policy_from_logits(game, logits)
    slopes = s.nash_conv_slopes(game, policy, s.best_responses(game, policy))
    chex.assert_trees_all_close(list(slopes), jax.jit(jax.grad(loss))(logits), atol=1e-12)


def searching(rate):
    """A line search needs the loss as well as its gradient."""
    return optax.chain(optax.sgd(20 * rate), optax.scale_by_backtracking_linesearch(10))


def clipped(rate):
    return optax.chain(optax.clip_by_global_norm(1e-3), optax.sgd(2000 * rate))


@pytest.mark.parametrize(
    "options",
    [
        {"optimizer": clipped, "schedule": optax.cosine_decay_schedule},
        {"optimizer": "nadam", "learning_rate": optax.exponential_decay(0.1, 100, 0.5)},
        pytest.param(
            {"optimizer": searching, "schedule": "constant", "learning_rate": 1},
            marks=pytest.mark.slow,
        ),
    ],
)
def test_any_optax_optimizer_sees_one_lane_at_a_time(options, x64):
    solver = s.gradient_descent(**options)
    one, other = (kj.solve(kj.games.kuhn(bet=[1, bet]), solver, 300) for bet in (2, 7))
    assert one.exploitability[0] < 0.15
    assert one.exploitability[0] == other.exploitability[0]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: s.cfr(init="zeros"), "uniform, random"),
        (lambda: s.dcfr(gamma=np.nan), "gamma"),
        (lambda: s.gradient_descent(optimizer="adm"), "did you mean 'adam'"),
        (lambda: s.gradient_descent(optimizer=optax.adam(0.1)), "not optax.adam"),
        (lambda: s.mccfr("internal"), "chance, external, outcome"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(ValueError, match=message):
        make()
