import itertools

import numpy as np
import pytest
from scipy import optimize

import kuhn_jax as kj
from kuhn_jax.games import clairvoyance, kuhn, leduc, matrix
from tests.helpers import kuhn_family, random_game

pytestmark = pytest.mark.usefixtures("x64")


def by_brute_force(a, b):
    """Vertices from every choice of tight constraints."""

    def vertices(payoffs):
        size, found = payoffs.shape[1], set()
        rows = np.vstack([-np.eye(size), payoffs - payoffs.min() + 1])
        limits = np.r_[np.zeros(size), np.ones(len(payoffs))]
        for tight in map(list, itertools.combinations(range(len(rows)), size)):
            if abs(np.linalg.det(rows[tight])) > 1e-9:
                x = np.linalg.solve(rows[tight], limits[tight])
                if (rows @ x <= limits + 1e-9).all() and x.sum() > 1e-9:
                    found.add(tuple((x / x.sum()).round(9) + 0.0))
        return found

    pairs = itertools.product(vertices(b.T), vertices(a))
    return {x + y for x, y in pairs if max(a @ y) + max(x @ b) - x @ (a + b) @ y < 1e-7}


@pytest.mark.parametrize("seed", range(12))
def test_extreme_equilibria_of_degenerate_games(seed):
    generator = np.random.default_rng(seed)
    a, b = generator.integers(0, 2 + seed, (2, *generator.integers(1, 6, 2))) / 10
    found = [tuple(np.concatenate(x).round(9)) for x in kj.equilibria(matrix(a, b))]
    assert len(found) == len(set(found)) and set(found) == by_brute_force(a, b)


def test_counts_that_are_known():
    assert len(kj.equilibria(matrix(np.eye(6), np.eye(6)))) == 2**6 - 1
    assert len(kj.equilibria(matrix(np.zeros((3, 4))))) == 12
    assert len(kj.equilibria(kj.load_game("openspiel:matrix_bos"))) == 3


@pytest.mark.parametrize(
    ("game", "message"), [(kuhn, "one infoset each"), (lambda: matrix(np.eye(20)), "limit")]
)
def test_refusals(game, message):
    with pytest.raises(ValueError, match=message):
        kj.equilibria(game())


def test_the_most_mixed_equilibrium_has_the_highest_entropy():
    def negative_entropy(alpha):
        policy = kuhn_family(alpha)
        return float(kj.realization_plan(kuhn(), policy)[0] @ np.log(policy[0].clip(1e-30)))

    alpha = optimize.minimize_scalar(negative_entropy, bounds=(0, 1 / 3)).x
    solution = kj.solve_exact(kuhn(), select="mixed")
    np.testing.assert_allclose(solution.policy, kuhn_family(alpha), atol=1e-4)
    assert solution.nash_conv < 1e-12 and not solution.note
    twins = kj.solve_exact(matrix([[1, 0], [1, 0], [0, 1], [0, 1], [0, 1]]), "mixed").policy[0]
    np.testing.assert_allclose(twins, [1 / 4, 1 / 4, 1 / 6, 1 / 6, 1 / 6], atol=1e-4)


def test_the_equilibrium_that_is_best_against_a_policy():
    calls = np.array([[0.0], [1.0]]) * np.array([-1, 1])  # the Jack never calls, or always does
    second = np.tile(kuhn_family(0)[1], (2, 1))
    second[:, 6:8] += calls
    second[0, 8:10] = [1, 0]  # the first one's Queen never calls either
    found = kj.solve_exact(kuhn(), select=[kuhn_family(0)[0], second])
    for policy, other in zip(found.policy[0], second):
        ends = [kj.expected_value(kuhn(), [kuhn_family(x)[0], other])[0] for x in (0, 1 / 3)]
        assert abs(kj.expected_value(kuhn(), [policy, other])[0] - max(ends)) < 1e-9
    assert (found.nash_conv < 1e-9).all()


@pytest.mark.slow_except("<lambda>0")
@pytest.mark.parametrize(
    "make",
    [
        lambda: clairvoyance(0.2, bets=[1, 3, 9]),
        lambda: kuhn(4, bet=3),
        lambda: random_game(4),
        lambda: kj.games.liars_dice(3),
        pytest.param(leduc, marks=pytest.mark.slow),
    ],
)
def test_a_perfect_equilibrium_is_rational_off_the_path(make):
    solution = kj.solve_exact(game := make(), select="perfect")
    assert solution.nash_conv < 1e-9
    assert kj.explain(game, solution.policy, 1e-6).verdict == "pass"
