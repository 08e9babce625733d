"""The newer methods, warm starts, truncated derivatives and joint play."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pyspiel
import pytest

import kuhn_jax as kj
from kuhn_jax.games import kuhn, leduc, matrix
from kuhn_jax.solvers import REGISTRY

pytestmark = pytest.mark.usefixtures("x64")
A = np.array([[3.0, -1, 0], [-2, 2, 1], [0, -1, 0.5]])
B = np.array([[-1.0, 2, 0], [1, -3, 0.5], [0, 1, -1]])
EVEN = np.full(3, 1 / 3)


@pytest.mark.parametrize(
    ("name", "alpha", "gamma", "offset"), [("dcfr_plus", 1.5, 4, 1.5), ("pdcfr_plus", 2.3, 5, 1)]
)
def test_discounted_plus_follows_the_authors_code(name, alpha, gamma, offset):
    policy, regrets, average = [EVEN, EVEN], [0, 0], [0, 0]
    for t in range(1, 31):
        for p in (0, 1):
            values = A @ policy[1] if p == 0 else -policy[0] @ A
            instant = values - policy[p] @ values
            regrets[p] = np.maximum(
                regrets[p] * (t - 1) ** alpha / ((t - 1) ** alpha + offset) + instant, 0
            )
            average[p] = average[p] * ((t - 1) / t) ** gamma + policy[p]
            ahead = np.maximum(regrets[p] * t**alpha / (t**alpha + 1) + instant, 0)
            weights = ahead if name == "pdcfr_plus" else regrets[p]
            policy[p] = weights / weights.sum() if weights.any() else EVEN
    found = kj.solve(matrix(A), REGISTRY[name](), 30)
    np.testing.assert_allclose(found.policy, [x / x.sum() for x in average], atol=1e-12)


def test_optimistic_mirror_descent_is_optimistic_multiplicative_weights():
    policy, sums, average = np.array([EVEN, EVEN]), 0, 0
    for _ in range(30):
        values, average = np.array([A @ policy[1], -policy[0] @ A]), average + policy / 30
        sums = sums + values
        policy = np.asarray(jax.nn.softmax((sums + values) / np.ptp(A), axis=1))
    found = kj.solve(matrix(A), kj.solvers.optimistic_mirror_descent(1), 30)
    np.testing.assert_allclose([found.policy, found.last_policy], [average, policy], atol=1e-12)


def test_optimistic_mirror_descent_converges_as_one_over_t():
    solver = kj.solvers.optimistic_mirror_descent(5)
    gaps = kj.solve(kuhn(), solver, 10_000, checkpoints=[1000]).history.exploitability
    assert gaps[1] < gaps[0] / 8 and gaps[1] < 5e-4


@pytest.mark.parametrize("method", ["lola", "sga", "consensus"])
def test_adjustments_follow_the_papers_formulas(method):
    centre, step = np.eye(3) - 1 / 3, 0.1 / 5
    a, b = centre @ A @ centre, centre @ B @ centre
    field = np.r_[centre @ A @ EVEN, centre @ B.T @ EVEN]
    jacobian = np.block([[0 * a, a], [b.T, 0 * a]])
    correction = {
        "consensus": -jacobian.T @ field,
        "sga": -(jacobian - jacobian.T).T @ field / 2,
        "lola": np.r_[b @ A.T @ EVEN, a.T @ B @ EVEN],
    }[method]
    solver = kj.solvers.gradient_play(method, 0.1, adjustment=3)
    found = np.ravel(kj.solve(matrix(A, B), solver, 1).policy)
    np.testing.assert_allclose(found, 1 / 3 + step * (field + 3 * step * correction), atol=1e-12)


@pytest.mark.parametrize("method", ["lola", "sga", "consensus"])
def test_adjustments_stop_the_cycling(method):
    games = matrix([[[2, -1], [-1, 1]], [[3, 0], [5, 1]]], [[[-2, 1], [1, -1]], [[3, 5], [0, 1]]])
    assert (kj.solve(games, kj.solvers.gradient_play(method), 2000).nash_conv < 1e-8).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "cfr_plus",
        *(
            pytest.param(x, marks=pytest.mark.slow)
            for x in ("cfr", "linear_cfr", "dcfr", "dcfr_plus", "pcfr_plus", "pdcfr_plus")
        ),
    ],
)
def test_a_warm_start_halves_the_iterations(name):
    start, checkpoints = (
        kj.solve_exact(leduc()).policy,
        np.unique(np.geomspace(10, 40_000, 200).astype(int)),
    )
    cold, warm = (
        kj.solve(
            leduc(bet1=2.05), solver, 40_000, checkpoints=checkpoints, target_exploitability=1e-3
        )
        for solver in (REGISTRY[name](), REGISTRY[name](init=start))
    )
    assert warm.iterations <= cold.iterations / 2


@pytest.mark.parametrize("name", REGISTRY)
def test_a_start_at_an_equilibrium_stays_near_it(name):
    exact = kj.solve_exact(games := kuhn(bet=[0.5, 1.5]))
    solver = (
        kj.solvers.mmd(0, init=exact.policy) if name == "mmd" else REGISTRY[name](init=exact.policy)
    )
    history = kj.solve(games, solver, 200, checkpoints=[0, 1, 3, 10, 50]).history
    assert history.exploitability.shape == (2, 6) and history.exploitability.max() < 1e-4


def test_a_start_from_another_game_is_refused():
    with pytest.raises(ValueError, match="init does not come from a game of this shape"):
        kj.solve(kuhn(4), kj.solvers.cfr(init=kj.uniform_policy(kuhn())))


def test_truncated_derivatives_hold_the_earlier_state_fixed():
    def reached(bet, **options):
        return kj.solve(kuhn(bet=bet), kj.solvers.dcfr(init="random"), **options)

    state = reached(0.7, iterations=33).state
    ends = [reached(0.7 + x, iterations=7, state=state).nash_conv for x in (-1e-7, 1e-7)]

    def truncated(bet):
        solution = reached(bet, iterations=40, truncate=7)
        return solution.nash_conv, solution.history

    slope, history = jax.grad(truncated, has_aux=True)(0.7)
    assert slope == pytest.approx(float(ends[1] - ends[0]) / 2e-7, rel=1e-5)
    chex.assert_trees_all_close(history, reached(0.7, iterations=40).history, atol=1e-10)


@pytest.mark.slow
def test_truncated_derivatives_take_bounded_memory():
    def memory(iterations):
        def loss(bet):
            solution = kj.solve(kuhn(13, bet=bet), None, iterations, checkpoints=[], truncate=4)
            return solution.exploitability

        return jax.jit(jax.grad(loss)).lower(2.0).compile().memory_analysis().temp_size_in_bytes

    assert memory(100_000) <= 1.05 * memory(100)


@pytest.mark.slow_except("fused")
@pytest.mark.parametrize("engine", ["fused", "xla"])
def test_the_cce_gap_is_openspiels(engine):
    from open_spiel.python.policy import python_policy_to_pyspiel_policy

    game, solver = kuhn(players=3), kj.solvers.cfr(updates="simultaneous")
    iterates, last = [], kj.solve(game, solver, 0, metrics=["cce_gap"], engine=engine)
    for _ in range(12):
        iterates.append(
            python_policy_to_pyspiel_policy(kj.to_openspiel_policy(game, last.last_policy))
        )
        last = kj.solve(game, iterations=1, state=last.state, metrics=["cce_gap"], engine=engine)
    device = pyspiel.uniform_correlation_device(iterates)
    expected = pyspiel.cce_dist(pyspiel.load_game("kuhn_poker(players=3)"), device).dist_value
    found = kj.solve(game, solver, 3000, checkpoints=[12], metrics=["cce_gap"], engine=engine)
    gaps = found.history.metrics["cce_gap"]
    assert [gaps[0], last.history.metrics["cce_gap"][-1]] == pytest.approx(
        [expected] * 2, abs=1e-12
    )
    assert gaps[1] < gaps[0] / 10


def test_the_cce_gap_needs_every_iterate():
    with pytest.raises(ValueError, match="counts every iterate"):
        kj.solve(kuhn(), state=kj.solve(kuhn()).state, metrics=["cce_gap"])


def test_the_cce_gap_in_a_sweep_that_goes_on():
    config = {"games": "kuhn", "metrics": ["cce_gap"], "save": ["state"], "dtype": "float64"}
    for iterations in (100, 300):
        results = kj.run_sweep(config | {"iterations": iterations}, "out", report=False)
    direct = kj.solve(kuhn(), iterations=300, metrics=["cce_gap"]).history.metrics["cce_gap"]
    assert results.runs.cce_gap.item() == pytest.approx(float(direct[-1]), abs=1e-12)
    assert kj.solve(kuhn(), state=results.solution(results.runs.run_id[0]).state).iterations == 1300


def test_a_solution_is_indexed_like_its_batch():
    many = kj.solve(
        kuhn(bet=[0.5, 1, 2]), kj.solvers.dcfr(init="random"), 10, jnp.arange(2)[:, None]
    )
    assert many[1].value.shape == (3,) and many[..., ::2].history.value.shape[:2] == (2, 2)
    alone = kj.solve(kuhn(bet=2), kj.solvers.dcfr(init="random"), 15, 1)
    further = kj.solve(kuhn(bet=2), iterations=5, state=many[1, -1].state)
    chex.assert_trees_all_close(further.policy, alone.policy, atol=1e-12)
    with pytest.raises(IndexError):
        many[2]
