import jax
import jax.numpy as jnp
import numpy as np
import pytest

import kuhn_jax as kj
from tests.helpers import coin_game

GAMES = {
    "kuhn": lambda x: kj.games.kuhn(bet=x, weights=jnp.array([1.0, x, 2.0])),
    "user": lambda x: coin_game(prize=x, heads=x / 3),
    "leduc": lambda x: kj.games.leduc(bet1=2 * x),
    "many cards": lambda x: kj.games.von_neumann(400, 1, x),
}


@pytest.mark.slow
def test_kuhns_table(x64):
    policy = kj.regularized_equilibrium(game := kj.games.kuhn(), [0.05, 0.1])
    found = [
        kj.expected_value(game, policy)[:, 0],
        kj.exploitability(game, policy),
        policy[0][:, 1],
    ]
    expected = [[-0.02871508, -0.00910015], [0.04622728, 0.10369406], [0.18680162, 0.24635769]]
    np.testing.assert_allclose(found, expected, atol=1e-8)


@pytest.mark.slow
def test_a_matrix_game_gives_the_logit_quantal_response(x64):
    payoffs = np.random.default_rng(0).normal(size=(3, 4))
    x, y = kj.regularized_equilibrium(kj.games.matrix(payoffs), 0.02)
    np.testing.assert_allclose(x, jax.nn.softmax(payoffs @ y / 0.02), atol=1e-10)
    np.testing.assert_allclose(y, jax.nn.softmax(-x @ payoffs / 0.02), atol=1e-10)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "temperature"),
    [
        ("kuhn", 0.01),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in (("user", 0.2), ("leduc", 0.01), ("many cards", 1e-3))
        ),
    ],
)
def test_derivatives_match_finite_differences(name, temperature):
    def policy(point):
        found, info = kj.regularized_equilibrium(GAMES[name](point[0]), point[1], return_info=True)
        return jnp.concatenate(found)[:12], info.converged

    at = np.array([1.1, temperature])
    with jax.enable_x64(True):
        step = 1e-5 * temperature
        expected = np.stack(
            [(policy(at + h)[0] - policy(at - h)[0]) / (2 * step) for h in step * np.eye(2)], 1
        )
        reverse, converged = jax.jit(jax.jacrev(policy, has_aux=True))(at)
        assert converged
    forward, converged = jax.jit(jax.jacfwd(policy, has_aux=True))(at)
    scale = np.maximum(abs(expected).max(0), 1)
    assert converged and forward.dtype == np.float32
    np.testing.assert_allclose(np.asarray(reverse) / scale, expected / scale, atol=1e-5)
    np.testing.assert_allclose(np.asarray(forward) / scale, expected / scale, atol=1e-3)


@pytest.mark.slow
def test_second_derivatives_are_right(x64):
    slope = jax.jit(jax.grad(lambda b: kj.regularized_equilibrium(kj.games.kuhn(bet=b), 0.1)[0][1]))
    assert jax.grad(slope)(1.0) == pytest.approx(
        float(slope(1 + 1e-5) - slope(1 - 1e-5)) / 2e-5, abs=1e-6
    )


@pytest.mark.slow
def test_stopping_short_gives_nan_unless_the_info_is_asked_for():
    def solve(temperature, **options):
        game = kj.games.matrix([[2, -1], [-1, 1]])
        return kj.regularized_equilibrium(game, temperature, iterations=0, **options)

    with pytest.warns(RuntimeWarning, match="not converged"):
        assert np.isnan(solve(0.01)).all()
        policy, info = solve(0.01, return_info=True)
    assert np.isfinite(policy).all() and not info.converged and info.residual > 0.1
    assert np.isnan(jax.jit(jax.value_and_grad(lambda x: solve(x)[0][0]))(0.01)).all()


@pytest.mark.slow
def test_leduc_when_cold():
    game = kj.games.leduc()
    policy, info = kj.regularized_equilibrium(game, 0.001, return_info=True)
    assert info.converged and kj.exploitability(game, policy) < 0.01


@pytest.mark.parametrize("temperature", [0.1, 0.001])
def test_a_forbidden_row_and_a_shift_change_nothing(temperature):
    payoffs = np.array([[2.0, -1], [-1, 1], [-1e9, -1e9]])
    plain, *changed = (
        kj.regularized_equilibrium(kj.games.matrix(x), temperature)[0][:2]
        for x in (payoffs[:2], payoffs, payoffs[:2] + 1e8)
    )
    np.testing.assert_allclose(changed, [plain, plain], atol=1e-5)
