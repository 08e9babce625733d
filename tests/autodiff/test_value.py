import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import kuhn_jax as kj
from kuhn_jax.games import akq, kuhn, leduc, von_neumann
from tests.helpers import coin_game, kuhn_value

BETS = np.array([0.1, 0.5, 0.9, 1.1, 1.5, 1.9])


@pytest.mark.slow_except("<lambda>-kuhn_value")
@pytest.mark.parametrize(
    ("make", "closed_form"),
    [
        (lambda b: kuhn(bet=b), kuhn_value),
        (lambda b: akq(ante=1, bet=b), lambda b: b * (2 - b) / (6 * (2 + b))),
        (lambda b: von_neumann(1000, 1, b), lambda b: b / ((b + 1) * (b + 4))),
    ],
)
def test_closed_forms(make, closed_form):
    slopes = jax.grad(lambda b: kj.game_value(make(b)).sum())(jnp.asarray(BETS))
    np.testing.assert_allclose(
        slopes, (closed_form(BETS + 1e-6) - closed_form(BETS - 1e-6)) / 2e-6, atol=1e-3
    )


@pytest.mark.slow
def test_leduc():
    slopes = jax.grad(lambda b: kj.game_value(leduc(bet1=b[0], bet2=b[1])).sum())(
        jnp.array([[2, 2.3], [4, 3.7]])
    )
    np.testing.assert_allclose(slopes.T, [[0.00910, -0.01673], [0.02344, -0.00653]], atol=1e-3)


@pytest.mark.slow_except("3-1--0.09259259259259259-0.018518518518518517")
@pytest.mark.parametrize(
    ("cards", "bet", "left", "right"),
    [
        (3, 1, -5 / 54, 1 / 54),
        (3, 0.5, -0.06, -0.06),
        (4, 1, -1 / 48, -1 / 48),
        (13, 1, -0.06624, -0.02351),
    ],
)
def test_slopes_and_kinks(cards, bet, left, right):
    exact = kj.value_slopes(lambda b: kuhn(cards, bet=b), bet)
    assert exact == pytest.approx((left, right), abs=1e-5 if cards == 13 else 1e-10)
    assert (
        left - 1e-3
        <= jax.grad(lambda b: kj.game_value(kuhn(cards, bet=b)))(float(bet))
        <= right + 1e-3
    )


@pytest.mark.slow
def test_every_transform_and_every_number(x64):
    def value(weights):
        return kj.game_value(kuhn(bet=0.7, weights=weights))

    at = jnp.array([1.0, 2.0, 2.5])
    exact = [
        kj.value_slopes(lambda x, e=e: kuhn(bet=0.7, weights=at + x * e), 0.0).right
        for e in np.eye(3)
    ]
    np.testing.assert_allclose(jax.jit(jax.jacfwd(value))(at), exact, atol=1e-3)
    np.testing.assert_allclose(jax.vmap(jax.jacrev(value))(at[None])[0], exact, atol=1e-3)


def test_a_matrix_games_gradient_is_the_outer_product_of_its_equilibrium():
    slope = jax.grad(lambda a: kj.game_value(kj.games.matrix(a)))(jnp.array([[2.0, -1], [-1, 1]]))
    np.testing.assert_allclose(slope, np.outer([0.4, 0.6], [0.4, 0.6]), atol=1e-3)


@pytest.mark.slow_except("<lambda>-0.828427-4")
@pytest.mark.parametrize(
    ("make", "best", "rate"),
    [(lambda b: akq(3, 1, b), 0.828427, 4), (lambda b: von_neumann(1000, 1, b), 2, 20)],
)
def test_ascent_finds_the_best_bet(make, best, rate):
    bet, optimizer = jnp.array(1.2), optax.sgd(rate)
    state, slope = optimizer.init(bet), jax.grad(lambda b: -kj.game_value(make(b)))
    for _ in range(40):
        update, state = optimizer.update(slope(bet), state)
        bet += update
    assert bet == pytest.approx(best, rel=0.01)


def test_memory_does_not_grow_with_the_iterations():
    def temporary_bytes(iterations):
        slope = jax.jit(jax.grad(lambda b: kj.game_value(kuhn(bet=b), iterations=iterations)))
        return slope.lower(0.5).compile().memory_analysis().temp_size_in_bytes

    assert temporary_bytes(1_000_000) < 2 * temporary_bytes(1000)


def test_accuracy_is_set_reported_and_warned_about():
    value, info = kj.game_value(kuhn(), kj.solvers.pcfr_plus(), tolerance=1e-6, return_info=True)
    assert info.converged and info.exploitability <= 1e-6
    assert value == pytest.approx(-1 / 18, abs=2e-6)
    with pytest.warns(RuntimeWarning, match="not converged"):
        assert np.isnan(kj.game_value(kuhn(), iterations=10))


def test_a_value_that_has_not_converged_is_nan_and_so_is_its_slope():
    def value(bet):
        return kj.game_value(kuhn(bet=bet), tolerance=np.array([1e-6, 1]), iterations=10)

    for found in jax.jit(lambda bet: jax.jvp(value, (bet,), (1.0,)))(0.5):
        assert np.isnan(found).tolist() == [True, False]
    rough, info = kj.game_value(kuhn(), iterations=10, return_info=True)
    assert not info.converged and abs(rough + 1 / 18) <= info.nash_conv


@pytest.mark.parametrize("outer", [jax.grad, jax.jacfwd])
def test_a_second_derivative_is_refused(outer):
    with pytest.raises(ValueError, match="no second derivative"):
        outer(jax.jit(jax.grad(lambda b: kj.game_value(kuhn(bet=b)))))(0.5)


def test_a_general_sum_game_has_no_value():
    game = kj.games.matrix([[1, 0]], [[1, 0]])
    with pytest.raises(ValueError, match="zero-sum"):
        kj.game_value(game)
    assert np.isnan(jax.jit(kj.game_value)(game))


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        lambda x: kj.solvers.dcfr(1.5 * x, init="random"),
        *(
            pytest.param(make, marks=pytest.mark.slow)
            for make in (
                lambda x: kj.solvers.gradient_descent(
                    0.05 * x, temperature=0.1, cooling=1, init="random"
                ),
                lambda x: kj.solvers.mmd(0.1 * x),
                lambda x: kj.solvers.gradient_play(learning_rate=x, init="random"),
            )
        ),
    ],
)
def test_grad_straight_through_solve(make, x64):
    def loss(x):
        return kj.solve(kuhn(), make(x), 30).exploitability

    ends = loss(np.array([1 - 1e-6, 1 + 1e-6]))
    assert jax.grad(loss)(1.0) == pytest.approx(float(ends[1] - ends[0]) / 2e-6, rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", kj.solvers.REGISTRY)
def test_no_solver_gives_a_nan_gradient(name):
    """With a bet of 3 nobody bluffs, so strategies turn pure and infosets go unreached."""
    solver = kj.solvers.REGISTRY[name]()
    assert np.isfinite(jax.grad(lambda b: kj.solve(kuhn(bet=b), solver, 150).value)(3.0))


@pytest.mark.parametrize("bet", [0.5, 2, 100, 1000])
@pytest.mark.parametrize("card", range(3))
def test_the_slope_in_a_weight_of_0(bet, card):
    def make(x):
        return kuhn(bet=bet, weights=jnp.ones(3).at[card].set(x))

    exact = kj.value_slopes(lambda x: make(abs(x)), 0.0).right
    assert jax.grad(lambda x: kj.game_value(make(x)))(0.0) == pytest.approx(exact, abs=1e-5)


def test_the_slope_in_a_weight_of_0_under_jit_and_vmap():
    slope = jax.grad(lambda x, bet: kj.game_value(kuhn(bet=bet, weights=[1, 1, x])))
    slopes = jax.jit(jax.vmap(slope, (None, 0)))(0.0, jnp.array([2.0, 100, 1000]))
    np.testing.assert_allclose(slopes, 0, atol=1e-5)


@pytest.mark.slow
def test_the_slope_in_a_probability_of_0():
    exact = kj.value_slopes(lambda p: coin_game(heads=p), 0.0).right
    slope = jax.grad(lambda p: kj.game_value(coin_game(heads=p)))
    assert exact == pytest.approx(1.25) and slope(0.0) == pytest.approx(exact, abs=1e-4)
    assert jax.jit(slope)(0.0) == pytest.approx(exact, abs=1e-4)


@pytest.mark.parametrize(
    ("bet", "at", "slopes"),
    [(lambda x: jnp.minimum(x, 0.5), 0.5, (-0.06, 0)), (lambda x: 0.5 + abs(x), 0, (0.06, -0.06))],
)
def test_kinks_in_the_users_own_function(bet, at, slopes):
    assert kj.value_slopes(lambda x: kuhn(bet=bet(x)), at) == pytest.approx(slopes, abs=1e-10)


def test_a_jump_has_no_slope():
    with pytest.warns(RuntimeWarning, match="no right derivative"):
        slopes = kj.value_slopes(lambda x: kuhn(bet=jnp.where(x > 1, 0.5, 0.7)), 1.0)
    assert slopes.left == 0 and np.isnan(slopes.right)
