"""Monte Carlo CFR: its estimates, its two forms, its average and its count of nodes."""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.solvers import mccfr, regret_minimizer, rules
from tests.helpers import random_game, random_policy

SAMPLERS = ["chance", "external", "outcome"]


class Standing(NamedTuple):
    """Plays in proportion to 1, 2, 3, ..., and sums the sampled regrets and their squares."""

    def init(self, actions):
        return jnp.zeros((2, actions))

    def update(self, state, regrets, t):
        return state + jnp.stack([regrets, regrets**2])

    def weights(self, state):
        return jnp.arange(1.0, state.shape[1] + 1)


def actions_of(game):
    return [[len(actions) for actions in labels.actions] for labels in game.shape.labels]


def standing_policy(game):
    return [
        np.concatenate([np.arange(1, n + 1) / (n * (n + 1) / 2) for n in own])
        for own in actions_of(game)
    ]


def sampled_moments(game, iterations, seeds, **options):
    """The means of the regrets and of their squares, each `[seed, row]`, and the solution."""
    solver = regret_minimizer(Standing(), 0, init=standing_policy(game), **options)
    start = kj.solve(game, solver, 0, np.arange(seeds)).state
    solution = kj.solve(game, iterations=iterations, state=start)
    actions = np.concatenate(actions_of(game))
    moments = np.empty((2, seeds, actions.sum()))
    groups = zip(start.tables.regrets.groups, solution.state.tables.regrets.groups)
    for n, ((before,), (after,)) in zip(np.unique(actions), groups, strict=True):
        sums = np.moveaxis(np.asarray(after - before), 2, 0)
        moments[..., np.repeat(actions == n, actions)] = sums.reshape(2, seeds, -1)
    return *(moments / iterations), solution


@pytest.mark.slow_except("leduc(2, max_raises=1)-chance-None")
@pytest.mark.parametrize("baseline_rate", [None, 0.5])
@pytest.mark.parametrize("sampling", SAMPLERS)
@pytest.mark.parametrize(
    "name",
    ["leduc(2, max_raises=1)", pytest.param("kuhn(4, players=3)", marks=pytest.mark.slow)],
)
def test_the_estimates_means_are_the_full_regrets(name, sampling, baseline_rate, x64):
    game, options = kj.load_game(name), {"sampling": sampling, "baseline_rate": baseline_rate}
    policy, expected = standing_policy(game), []
    for values, own, counts in zip(
        kj.counterfactual_values(game, policy), policy, actions_of(game)
    ):
        means = np.add.reduceat(np.asarray(values) * own, np.cumsum(counts) - counts)
        expected.append(values - np.repeat(means, counts))
    expected = np.concatenate(expected)

    found, _, solution = sampled_moments(game, 10_000, 100, **options)
    error = found.std(0) / len(found) ** 0.5
    assert (abs(found.mean(0) - expected) <= 5 * error + 1e-12).all()
    assert error.max() < 0.02 * abs(expected).max()
    for average, own in zip(solution.policy, policy):
        np.testing.assert_allclose(average[0], own, atol=1e-12)


def test_baselines_reduce_the_variance(x64):
    def variance(sampling, baseline_rate):
        game, options = kj.games.leduc(2, max_raises=1), {"baseline_rate": baseline_rate}
        means, squares, _ = sampled_moments(game, 20_000, 4, sampling=sampling, **options)
        return (squares - means**2).sum()

    assert variance("outcome", 0.5) < 0.5 * variance("outcome", None)
    assert variance("external", 0.5) < 0.8 * variance("external", None)


def test_baselines_let_mccfr_plus_learn_from_outcomes():
    def reached(**options):
        solver = mccfr("outcome", **options)
        return np.median(kj.solve(kj.games.leduc(), solver, 200_000, np.arange(5)).exploitability)

    assert reached(variant="cfr_plus", baseline_rate=0.5) < 0.5 * reached()


@pytest.mark.parametrize("sampling", ["external", "outcome"])
@pytest.mark.parametrize(
    ("name", "twin", "iterations"),
    [
        ("kuhn", "kuhn_poker", [200, 2000]),
        pytest.param(
            "leduc", "leduc_poker(suit_isomorphism=True)", [500, 4000], marks=pytest.mark.slow
        ),
    ],
)
def test_the_curves_are_openspiels(name, twin, iterations, sampling):
    """The means of the logarithms over seeds agree within their standard errors."""
    pyspiel = pytest.importorskip("pyspiel")
    game, theirs = pyspiel.load_game(twin), []
    for seed in range(40):
        solver = getattr(pyspiel, f"{sampling.title()}SamplingMCCFRSolver")(game, seed=seed)
        for stretch in np.diff([0, *iterations]):
            for _ in range(stretch):
                solver.run_iteration()
            theirs.append(pyspiel.nash_conv(game, solver.average_policy(), True))
    theirs = np.log(theirs).reshape(40, -1)
    game, seeds = kj.load_game(name), np.arange(200)
    solution = kj.solve(game, mccfr(sampling), iterations[-1], seeds, checkpoints=iterations)
    ours = np.log(solution.history.nash_conv)
    error = np.sqrt(theirs.var(0) / len(theirs) + ours.var(0) / len(ours))
    assert (abs(ours.mean(0) - theirs.mean(0)) < 4 * error).all()


class Softmax(NamedTuple):
    """A rule that mixes its actions, counts its updates, and holds a vector."""

    rates: kj.Vector

    def init(self, actions):
        return jnp.zeros(actions), 0

    def update(self, state, regrets, t):
        sums, updates = state
        return sums + regrets * self.rates[0] / (updates + self.rates[1] * t**0.5), updates + 1

    def weights(self, state):
        return jax.nn.softmax(state[0])


def assert_forms_agree(game, solver):
    looped, plain = (
        kj.solve(game, solver, 40, np.arange(3), metrics=["nodes_touched"], engine=engine)
        for engine in ("fused", "xla")
    )
    for solution in (looped, plain):
        assert solution.ok.all()
    np.testing.assert_array_equal(looped.state.touched, plain.state.touched)
    for part in (
        lambda x: (x.policy, x.last_policy, x.history),
        lambda x: x.state.tables._replace(plans=None),  # Their rounding errors are their own.
    ):
        chex.assert_trees_all_close(part(looped), part(plain), rtol=1e-8, atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    "sampling",
    ["external", *(pytest.param(x, marks=pytest.mark.slow) for x in ("chance", "outcome"))],
)
def test_the_loops_and_the_plain_form_agree(sampling, x64):
    options = {"init": "random", "baseline_rate": 0.3, "exploration": lambda t: 0.2 + 0.5 / t}
    solver = regret_minimizer(rules.DCFR(), lambda t: 30 + t, sampling=sampling, **options)
    assert_forms_agree(random_game(4, 3, zero_sum=False), solver)


@pytest.mark.slow
@pytest.mark.parametrize(("players", "sampling"), [(1, "outcome"), (2, "external"), (3, "chance")])
def test_the_forms_agree_with_locks_warm_starts_and_any_rule(players, sampling, x64):
    game = random_game(5 + players, players, zero_sum=False)
    policy = random_policy(game, 0)
    if players > 1:
        game = kj.lock(game, {1: policy[1]})
    updates = "simultaneous" if players == 2 else "alternating"
    solver = regret_minimizer(Softmax([0.5, 2.0]), sampling=sampling, init=policy, updates=updates)
    assert_forms_agree(game, solver)


@pytest.mark.slow
def test_the_forms_agree_where_one_infoset_is_met_many_times(x64):
    game = kj.games.matrix(np.random.default_rng(0).normal(size=(70, 3)))
    assert_forms_agree(game, mccfr("chance", variant="pcfr_plus"))


class Cycling(NamedTuple):
    """Plays the first action in every third iteration, and the second in the others."""

    def init(self, actions):
        return jnp.zeros((), np.int32)

    def update(self, state, regrets, t):
        return (state + 1) % 3

    def weights(self, state):
        return jnp.array([state == 0, state != 0])


class Switching(NamedTuple):
    """Plays the first action until an iteration, and then the second."""

    until: float

    def init(self, actions):
        return jnp.zeros(())

    def update(self, state, regrets, t):
        return t

    def weights(self, state):
        return jnp.array([state <= self.until, state > self.until])


@pytest.mark.parametrize("gamma", [0, 1, 2.5, 40.0, 3000.0])
def test_iteration_t_weighs_t_to_any_gamma_in_float32(gamma):
    """The first player's plan is summed in the second's traversal, after its own update."""
    iterations = 1_000_000
    until = round(iterations * 0.5 ** (1 / (gamma + 1)))
    solver = regret_minimizer(Switching(until), gamma, sampling="outcome")
    found = kj.solve(kj.games.matrix([[1, 0], [0, 1]]), solver, iterations).policy[0][0]
    weights = (np.arange(1, iterations + 1) / iterations) ** gamma
    assert found == pytest.approx(weights[:until].sum() / weights.sum(), abs=1e-6)


@pytest.mark.slow
def test_the_average_and_the_count_go_on_past_what_a_float32_counts():
    game, iterations = kj.games.matrix([[1, 0], [0, 1]]), 3 * 2**24
    solver = regret_minimizer(Cycling(), 0, sampling="external")
    solution = kj.solve(game, solver, iterations, metrics=["nodes_touched"])
    assert solution.policy[0][0] == pytest.approx(1 / 3, abs=1e-7)
    assert solution.history.metrics["nodes_touched"][-1] == 9 * iterations


def test_nodes_touched():
    """A 2 × 3 matrix has 9 histories: the root, 2 for the second player, and 6 endings."""
    game = kj.games.matrix([[3, -1, 0.3], [-2, 2.5, 1]])
    each_iteration = [(mccfr(x), count) for x, count in zip(SAMPLERS, [9 + 9, 5 + 5, 3 + 3])]
    for solver, count in [*each_iteration, (kj.solvers.cfr(), 9 + 9)]:
        history = kj.solve(game, solver, 50, metrics=["nodes_touched"]).history
        np.testing.assert_array_equal(history.metrics["nodes_touched"], count * history.iteration)


def test_the_count_of_nodes_is_exact_past_32_bits():
    game, solver = kj.games.matrix([[1, 0], [0, 1]]), mccfr("outcome")

    @jax.jit
    def count_after(state):
        return jax.lax.fori_loop(0, 1000, lambda _, x: solver.step(game, x), state).touched

    state = solver.init(game, jax.random.key(0), 1)
    before = state.touched._make(np.int32(divmod(2**32 - 5, 2**24)))
    after = count_after(state._replace(touched=before))
    assert int(after.high) * 2**24 + int(after.low) == 2**32 + 5995
    assert after.total() == np.float32(2**32 + 5995)


def test_a_sweep_records_the_nodes_and_plots_against_them():
    solvers = [{"name": "mccfr", "variant": ["cfr", "cfr_plus"], "baseline_rate": [0.25, 0.5]}]
    config = {"games": "kuhn", "solvers": solvers, "seeds": 3, "iterations": 100}
    results = kj.run_sweep(config | {"metrics": ["nodes_touched"]}, output="out")
    solver = mccfr(variant="cfr_plus", baseline_rate=0.25)
    direct = kj.solve(kj.games.kuhn(), solver, 100, np.arange(3), metrics=["nodes_touched"])
    counts = direct.history.metrics["nodes_touched"][:, -1]
    runs = results.runs.query("variant == 'cfr_plus' and baseline_rate == 0.25")
    np.testing.assert_array_equal(runs.sort_values("seed").nodes_touched, counts)
    for drawn in (results, direct):
        ax = kj.plot.convergence(drawn, against="nodes_touched")
        assert ax.get_xlabel() == "nodes touched"
        assert np.median(counts) in [np.asarray(line.get_xdata())[-1] for line in ax.lines]


@pytest.mark.slow
def test_slopes_go_through_the_plain_form(x64):
    def value(numbers):
        bet, gamma, rate = numbers
        solver = regret_minimizer(rules.CFR(), gamma, sampling="outcome", baseline_rate=rate)
        return kj.solve(kj.games.kuhn(bet=bet), solver, 30).value

    at = np.array([0.7, 1.5, 0.4])
    slopes = [(value(at + nudge) - value(at - nudge)) / 2e-7 for nudge in 1e-7 * np.eye(3)]
    np.testing.assert_allclose(jax.grad(value)(at), slopes, atol=1e-6)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mccfr(baseline_rate=1.5), "baseline_rate must be at most 1"),
        (lambda: mccfr(variant="cfr_plsu"), "did you mean 'cfr_plus'"),
        (lambda: regret_minimizer(rules.CFR(), baseline_rate=0.5), "needs a sampling"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(kj.InputError, match=message):
        make()
