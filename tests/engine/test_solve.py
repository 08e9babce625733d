import dataclasses
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax import solvers
from kuhn_jax.engine import tiles
from kuhn_jax.engine.memo import forget_programs
from kuhn_jax.engine.traced_solver import TIDY_EVERY, TracedSolver
from kuhn_jax.games import Decision, Terminal
from tests.engine.cases import slow_except
from tests.helpers import kuhn_value


class Hedge(NamedTuple):
    """A user's solver, written for one run, with a random key in its state."""

    rate: float

    def init(self, game, key, horizon):
        return jax.tree.map(jnp.zeros_like, kj.uniform_policy(game)), key

    def step(self, game, state):
        values = kj.counterfactual_values(game, self.policy(game, state))
        return jax.tree.map(lambda x, q: 0.9 * x + self.rate * q, state[0], values), state[1]

    def policy(self, game, state):
        return kj.policy_from_logits(game, state[0])


def test_games_hyperparameters_and_seeds_broadcast():
    bets, solver = (
        np.linspace(0.1, 3, 100),
        solvers.dcfr(np.array([1.5, 2])[:, None, None], init="random"),
    )
    solution = kj.solve(kj.games.kuhn(bet=bets), solver, 1000, np.arange(3)[:, None])
    chex.assert_shape(solution.history.value, (2, 3, 100, 16))
    assert (abs(solution.value - kuhn_value(bets)) <= solution.nash_conv + 1e-6).all()
    assert solution.nash_conv.max() < 2e-3


def test_inside_jit_and_vmap(x64):
    def run(bet, seed):
        return kj.solve(kj.games.kuhn(bet=bet), solvers.cfr_plus(init="random"), 50, seed)

    bets, seeds = jnp.array([0.7, 1.3]), jnp.arange(2)
    chex.assert_trees_all_close(jax.jit(jax.vmap(run))(bets, seeds), run(bets, seeds), atol=1e-10)
    assert jax.jit(lambda: run(0.7, 0).value)() == pytest.approx(float(run(bets, seeds).value[0]))


def test_a_users_solver_batches_and_continues():
    game, solver = kj.games.kuhn(), Hedge(jnp.array([0.5, 1.0]))
    whole = kj.solve(game, solver, 300)
    assert (whole.exploitability < 0.3).all() and whole.exploitability[1] < whole.exploitability[0]
    resumed = kj.solve(game, solver, 100, state=kj.solve(game, solver, 200).state)
    chex.assert_trees_all_equal(resumed.policy, whole.policy)
    assert resumed.iterations.tolist() == [300, 300] and resumed.history.iteration[0, 0] == 201


def test_a_target_freezes_each_run_alone():
    game = kj.games.kuhn()
    frozen = kj.solve(game, iterations=1000, target_exploitability=[1e-2, 1e-3, 0])
    free = kj.solve(game, iterations=1000, checkpoints=range(1001)).history
    usual = kj.solve(game, iterations=1000).history.iteration
    for lane, target in enumerate([1e-2, 1e-3]):
        stop = int(frozen.iterations[lane])
        assert frozen.exploitability[lane] <= target and stop < 1000
        assert frozen.value[lane] == pytest.approx(float(free.value[stop]), abs=1e-6)
        assert frozen.history.iteration[lane].tolist() == np.minimum(usual, stop).tolist()
    assert frozen.iterations[2] == 1000


@pytest.mark.parametrize("how", ["fused", "xla", "jit"])
def test_a_run_does_at_most_a_fifth_more_than_its_target_needs(how):
    """After t iterations of CFR+, this game's exploitability is 1 / (t² + t) / 2."""
    needed = np.arange(1, 400)
    targets = 1.001 / (needed**2 + needed) / 2

    def stops(targets):
        engine = "auto" if how == "jit" else how
        game = kj.games.matrix([[0], [1]])
        return kj.solve(game, iterations=10**4, target_exploitability=targets, engine=engine)

    found = (jax.jit(stops) if how == "jit" else stops)(targets)
    assert (needed <= found.iterations).all() and (found.iterations <= 1.2 * needed).all()
    assert (found.history.iteration[:, -1] == found.iterations).all()
    assert found.history.value.shape == (len(needed), 21)


def test_cutting_a_run_into_launches_changes_nothing(monkeypatch):
    whole = kj.solve(kj.games.kuhn(), iterations=400, checkpoints=range(0, 400, 7))
    original = tiles.Tile.launch
    monkeypatch.setattr(
        tiles.Tile, "launch", lambda tile: (setattr(tile, "_stride", 5), original(tile))
    )
    chex.assert_trees_all_equal(
        kj.solve(kj.games.kuhn(), iterations=400, checkpoints=range(0, 400, 7)), whole
    )


def test_new_numbers_and_lengths_trace_once(monkeypatch):
    chex.clear_trace_counter()
    forget_programs()
    monkeypatch.setattr(TracedSolver, "step", chex.assert_max_traces(TracedSolver.step, n=1))
    family = (solvers.dcfr(), solvers.dcfr(np.inf, -np.inf, 1), solvers.dcfr(2, 0.5, 3))
    for k, solver in enumerate(family):
        assert kj.solve(kj.games.kuhn(ante=k + 1, bet=0.5 + k), solver, 10**k, seed=k).ok


def test_a_state_knows_its_solver():
    game, solver = kj.games.kuhn(), solvers.dcfr(2.0, 0.5)
    half = kj.solve(game, solver, 50)
    further = kj.solve(game, iterations=50, state=half.state)
    chex.assert_trees_all_equal(further.policy, kj.solve(game, solver, 100).policy)
    with pytest.warns(UserWarning, match="comes from dcfr, but cfr_plus goes on"):
        kj.solve(game, solvers.cfr_plus(), 1, state=half.state)


def test_a_key_of_either_kind_is_one_run():
    game, solver = kj.games.kuhn(), solvers.cfr(init="random")
    by_key, by_number = (kj.solve(game, solver, 3, seed) for seed in (jax.random.key(42), 42))
    assert by_key.value.shape == () and by_key.value == by_number.value
    assert (
        len(set(kj.solve(game, solver, 3, jax.random.split(jax.random.key(1), 3)).value.tolist()))
        == 3
    )
    raw = jax.random.PRNGKey(42)
    assert kj.solve(game, solver, 3, raw).value.tolist() == by_number.value.tolist()
    split = kj.solve(game, solver, 3, jax.random.split(jax.random.key(42), 3)).value
    mapped = jax.vmap(lambda key: kj.solve(game, solver, 3, key).value)(jax.random.split(raw, 3))
    np.testing.assert_array_equal(kj.solve(game, solver, 3, jax.random.split(raw, 3)).value, split)
    np.testing.assert_allclose(mapped, split, atol=1e-6)
    for keys in (jax.random.split(raw, 3), jax.random.split(jax.random.key(42), 3)):
        np.testing.assert_array_equal(kj.solve(game, solver, 3, list(keys)).value, split)


@pytest.mark.parametrize("name", slow_except(["cfr_plus", "gradient_descent", "mccfr"], "cfr_plus"))
def test_under_debug_nans(name):
    game, solver = kj.games.kuhn(bet=[1, 2]), solvers.REGISTRY[name]()
    with jax.debug_nans(True):
        found = kj.solve(game, solver, 5).value
    np.testing.assert_allclose(found, kj.solve(game, solver, 5).value, atol=1e-5)


class Shrinking(NamedTuple):
    """A rule with a loop of unknown length, which the kernel cannot take."""

    def init(self, actions):
        return jnp.zeros(actions)

    def update(self, state, regrets, t):
        return jax.lax.while_loop(lambda x: x.max() > 1, lambda x: x / 2, state + regrets)

    def weights(self, state):
        return state


@pytest.mark.slow
def test_auto_fuses_what_it_can_and_a_forced_engine_says_why_not():
    game = kj.games.kuhn()
    assert kj.solve(game, iterations=2).engine == "fused"
    assert kj.solve(game, solvers.mccfr(), 2).engine == "fused"
    shrinking = solvers.regret_minimizer(Shrinking(), sampling="outcome")
    assert kj.solve(game, shrinking, 2).engine == "xla"
    assert kj.solve(kj.games.von_neumann(20_000), iterations=2).engine == "xla"
    assert jax.jit(lambda game: kj.solve(game, iterations=2))(game).engine == "fused"
    with pytest.raises(
        ValueError, match="cannot run this solver on this game: it uses the primitive"
    ):
        kj.solve(game, shrinking, engine="fused")
    with pytest.raises(ValueError, match="cannot run this solver on this game"):
        jax.jit(lambda game: kj.solve(game, shrinking, engine="fused"))(game)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"solver": solvers.cfr}, "must be a solver"),
        ({"solver": solvers.rules.CFRPlus()}, "is a rule; kj.solvers.regret_minimizer"),
        ({"game": "kuhn"}, "must be a game"),
        ({"iterations": -1}, "iterations must be at least 0"),
        ({"engine": "fuse"}, "did you mean 'fused'"),
        ({"seed": 0.5}, "seed must be whole"),
        ({"seed": [1, 2, 3], "target_exploitability": [1, 2]}, "do not broadcast"),
        ({"state": (np.zeros(3),)}, "state does not come from"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        kj.solve(**{"game": kj.games.kuhn(), "solver": solvers.cfr(), **arguments})


def test_a_solution_is_not_taken_for_its_state():
    game = kj.games.kuhn()
    with pytest.raises(kj.InputError, match="not the solution itself"):
        kj.solve(game, state=kj.solve(game, iterations=1))


def test_descent_goes_on_past_its_horizon():
    game, solver = kj.games.kuhn(), kj.solvers.gradient_descent()
    first = kj.solve(game, solver, 50)
    assert first.exploitability > 0.05
    assert kj.solve(game, solver, 2000, state=first.state).exploitability < 1e-3


@pytest.mark.parametrize("engine", ["fused", "xla"])
def test_metrics_are_recorded_at_every_checkpoint(engine):
    game = kj.games.matrix(np.array([[[2, -1], [-1, 1]], [[3, 0], [1, 2]]]) + 1e4)
    metrics = {"won": lambda g, p: kj.expected_value(g, p)[0], "last": "last_exploitability"}
    history = kj.solve(game, iterations=20, metrics=metrics, engine=engine).history
    np.testing.assert_allclose(history.metrics["won"], history.value, rtol=1e-6)
    shorter = kj.solve(game, iterations=5, engine=engine).last_policy
    expected = kj.exploitability(game, shorter)
    np.testing.assert_allclose(history.metrics["last"][:, 3], expected, atol=1e-6)
    assert len(history) == 4 and jax.tree.map(np.shape, history).metrics["won"] == (2, 7)


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        (["last_exploitabilty"], "did you mean 'last_exploitability'"),
        ({"both": kj.expected_value}, r"metric both must give one number, not shape \(2,\)"),
        ([lambda g, p: 0, lambda g, p: 1], "two metrics are both named"),
    ],
)
def test_bad_metrics_are_named(metrics, message):
    with pytest.raises(ValueError, match=message):
        kj.solve(kj.games.kuhn(), iterations=1, metrics=metrics)


@pytest.mark.parametrize("players", [1, 3])
def test_a_target_is_nash_conv_over_any_number_of_players(players):
    """Only the first player has a choice. After t iterations the worse action has 1/(t² + t)."""

    def rules(history):
        others = [0] * (players - 1)
        return Terminal([history[0], *others]) if history else Decision(0, [0, 1])

    steps = np.arange(1, 21)
    game, targets = kj.games.from_rules(rules, players), 1.01 / (steps**2 + steps) / players
    found = kj.solve(game, iterations=20, checkpoints=steps, target_exploitability=targets)
    assert found.iterations.tolist() == steps.tolist()


class Tidied(NamedTuple):
    """Adds up the steps after which it was tidied, and plays its first action so often in 4096."""

    def init(self, game, key, horizon):
        return 0, 0

    def step(self, game, state):
        return state[0] + 1, state[1]

    def tidy(self, state):
        return state[0], state[1] + state[0]

    def policy(self, game, state):
        return [jnp.stack([state[1], 4096 - state[1]]) / 4096, jnp.ones(1)]


@pytest.mark.parametrize("engine", ["fused", "xla"])
def test_a_run_is_tidied_on_time_beside_a_frozen_one(engine):
    """Half of the runs freeze at the first checkpoint, and the rest are ahead at the second."""
    options = {"target_exploitability": [9, 0] * 8, "checkpoints": [3, 10], "engine": engine}
    found = kj.solve(kj.games.matrix([[1], [0]]), Tidied(), 2 * TIDY_EVERY + 9, **options)
    assert (4096 * found.value).tolist() == [0, (1 + 2) * TIDY_EVERY] * 8


def test_dataclasses_with_like_fields_do_not_share_a_program():
    def make(name, fields, **methods):
        made = dataclasses.make_dataclass(name, fields, frozen=True, namespace=methods)
        return jax.tree_util.register_dataclass(made)

    def playing(row):
        return lambda self, game, state: [jnp.eye(2)[row], jnp.ones(1)]

    still = {"init": lambda *_: jnp.zeros(()), "step": lambda self, game, state: state}
    pure = [make("Pure", ["rate"], **still, policy=playing(row))(1.0) for row in (0, 1)]
    outer = make("Outer", ["inner"], **still, policy=lambda self, *x: self.inner.policy(*x))
    for pair in (pure, map(outer, pure)):
        assert [kj.solve(kj.games.matrix([[3], [5]]), x, 2).value for x in pair] == [3, 5]
