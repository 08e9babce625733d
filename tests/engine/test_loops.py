"""The routines of large games, against their plain forms and against NumPy."""

import pickle
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.compiler.looped.executable import LoopedExecutable
from kuhn_jax.compiler.programs import Function
from kuhn_jax.compiler.tracing import Trace
from kuhn_jax.compiler.unrolled.frame import Schedule
from kuhn_jax.core.game import prepared
from kuhn_jax.core.loops.passes import PassesInLoops
from kuhn_jax.core.passes import Learning, Passes
from kuhn_jax.games import Decision, Terminal
from kuhn_jax.solvers import local_rule
from tests.helpers import OPENSPIEL, random_game, random_policy

pytestmark = pytest.mark.usefixtures("on_cpu")


def in_loops(function, *arguments):
    """The leaves of the function's result, computed by the compiler's loops."""
    leaves, structure = jax.tree.flatten(arguments)
    leaves = [np.asarray(jnp.asarray(leaf)) for leaf in leaves]
    trace = Trace.of(lambda *xs: jax.tree.leaves(function(*structure.unflatten(xs))), leaves)
    results = LoopedExecutable(Function(trace))(Schedule(), [leaf[None] for leaf in leaves])
    return [result[0] for result in results]


def lone_mover():
    return kj.games.from_rules(lambda h: Terminal([h[0], 1]) if h else Decision(1, [0, 1, 2]))


LOCK = {0: {"J": {"bet": 0.8}, "J: check bet": {"call": 0.3}}, 1: {"Q: bet": "call"}}
GAMES = {
    "dice": lambda: kj.games.liars_dice(3),
    "raked": lambda: kj.games.kuhn(3, rake=0.1, weights=[1, 2, 4]),
    "locked": lambda: kj.lock(kj.games.kuhn(), LOCK),
    "a board with weights": lambda: kj.games.poker(3, 2, rounds=2, weights=[1, 2, 4]),
    "three players": lambda: random_game(4, 3, zero_sum=False),
    "a player who never moves": lone_mover,
}


@pytest.mark.slow_except("dice")
@pytest.mark.parametrize("name", GAMES)
def test_both_forms_of_each_routine_agree_with_the_blocks(name, x64):
    game = GAMES[name]()
    policy = random_policy(game, 0)
    weights = [np.where(own < 0.55, 0, 3 * own) for own in policy]

    def all_passes(passes):
        return lambda game, policy, weights: (
            passes.normalized(weights),
            passes.plans(policy),
            passes.flaw(weights),
            passes.regrets(game, policy),
            passes.measure(game, policy),
        )

    arguments = jax.jit(prepared)(game), policy, weights
    expected = jax.tree.leaves(jax.jit(all_passes(Passes(game.shape)))(*arguments))
    routines = all_passes(PassesInLoops(game.shape))
    chex.assert_trees_all_close(in_loops(routines, *arguments), expected, atol=1e-12)
    if name != "dice":  # XLA takes long over its many blocks.
        plain = jax.tree.leaves(jax.jit(routines)(*arguments))
        chex.assert_trees_all_close(plain, expected, atol=1e-12)


def test_a_step_may_use_grad_and_vmap(x64):
    game = kj.games.kuhn()

    def slopes(passes):
        def loss(policy):
            return (passes.regrets(prepared(game), policy)[0] ** 2).sum()

        return jax.jit(jax.vmap(jax.grad(loss)))(random_policy(game, 1, batch=(2,)))

    expected = slopes(Passes(game.shape))
    assert abs(expected[1]).max() > 1e-3
    chex.assert_trees_all_close(slopes(PassesInLoops(game.shape)), expected, atol=1e-12)


class Hedge(NamedTuple):
    """It mixes an infoset's actions, and keeps a whole number beside an array."""

    rate: float

    def init(self, actions):
        return jnp.zeros(actions), jnp.int32(0)

    def update(self, state, regrets, t):
        total, count = state
        return total + regrets / jnp.sqrt(t), count + 1

    def weights(self, state):
        total, count = state
        return jax.nn.softmax(self.rate * total / count)


@pytest.mark.parametrize("name", ["dice", "a player who never moves"])
def test_a_rule_that_mixes_actions_is_inlined(name, x64):
    game, solver = GAMES[name](), kj.solvers.regret_minimizer(Hedge(30.0), init="random")
    state = jax.jit(lambda: solver.init(game, jax.random.key(0), 1))()

    def iteration(passes):
        def iterate(game, rule, state):
            local = local_rule.for_iteration(rule, state.regrets, state.iteration + 2.0)
            before = Learning(state.regrets, state.policy, state.plans.recent)
            return passes.iterate(game, local, before, 0.5, alternating=True)

        return iterate

    arguments = jax.jit(prepared)(game), solver.rule, state
    expected = in_loops(iteration(Passes(game.shape)), *arguments)
    routines = iteration(PassesInLoops(game.shape))
    chex.assert_trees_all_close(in_loops(routines, *arguments), expected, atol=1e-12)
    if name != "dice":
        plain = jax.tree.leaves(jax.jit(routines)(*arguments))
        chex.assert_trees_all_close(plain, expected, atol=1e-12)


class Fixed(NamedTuple):
    first: float
    second: float

    def init(self, game, key, horizon):
        return ()

    def step(self, game, state):
        return state

    def policy(self, game, state):
        """It is uniform, but for the first infoset with two actions."""
        own, other = kj.uniform_policy(game)
        counts = game.shape.treeplexes[0].infoset_table().actions
        row = counts[: np.argmax(counts == 2)].sum()
        return own.at[row].set(self.first).at[row + 1].set(self.second), other


@pytest.mark.parametrize("game", [kj.games.kuhn, kj.games.liars_dice])
def test_what_is_no_policy_fails_its_run(game):
    pairs = np.array([[1, 0], [0.5, 0.6], [0, 0], [1.5, -0.5], [-1, 0], [np.nan, 1], [1, -1]])
    assert kj.solve(game(), Fixed(*pairs.T), 1).ok.tolist() == [True] + [False] * 6


def test_dice_runs_in_loops_and_reaches_openspiels_figures():
    games, facts = kj.games.liars_dice(stake=[1, 2]), OPENSPIEL["liars_dice6"]
    found = kj.solve(games, kj.solvers.cfr_plus(), 1000, checkpoints=[0])
    assert found.engine == "fused"
    assert found.history.nash_conv[0, 0] == pytest.approx(facts["uniform_nash_conv"], abs=1e-5)
    assert abs(found.value[0] - facts["value"]) <= found.nash_conv[0] < 1e-3
    assert found.value[1] == 2 * found.value[0]


def cfr_plus_in_numpy(first, second, iterations):
    """Both players' average strategies."""
    regrets = [np.zeros(count) for count in first.shape]
    strategies, sums = [np.full(len(x), 1 / len(x)) for x in regrets], [0, 0]
    for t in range(1, iterations + 1):
        for player, matrix in enumerate([first, second.T]):
            sums[player] += t * strategies[player]
            values = matrix @ strategies[1 - player]
            regrets[player] = np.maximum(regrets[player] + values - values @ strategies[player], 0)
            strategies[player] = regrets[player] / regrets[player].sum()
    return [own / own.sum() for own in sums]


@pytest.mark.parametrize(
    ("size", "zero_sum", "engine"),
    [
        ((131, 601), True, "auto"),
        ((2, 40_001), True, "auto"),
        ((203, 200), False, "auto"),
        ((33, 35), False, "auto"),
        ((33, 35), True, "xla"),
    ],
)
def test_a_matrix_game_is_a_product(size, zero_sum, engine, x64):
    first, second = np.random.default_rng(0).normal(size=(2, *size))
    game = kj.games.matrix(first, None if zero_sum else second)
    second = -first if zero_sum else second
    found = kj.solve(game, kj.solvers.cfr_plus(), 3, engine=engine)
    rows, columns = cfr_plus_in_numpy(first, second, 3)
    chex.assert_trees_all_close(list(found.policy), [rows, columns], atol=1e-11)
    gains = (first @ columns).max() + (rows @ second).max() - rows @ (first + second) @ columns
    assert found.nash_conv == pytest.approx(gains, abs=1e-11)
    assert found.value == pytest.approx(rows @ first @ columns, abs=1e-11)


def test_a_large_matrix_is_solved_without_its_history_tree(monkeypatch):
    monkeypatch.setattr(kj.games.normal, "HistoryTree", None)
    payoffs = np.random.default_rng(0).normal(size=(210, 190))
    plain, shifted = (kj.solve(kj.games.matrix(payoffs + x), iterations=3) for x in (0, 1e7))
    chex.assert_trees_all_close(shifted.policy, plain.policy, atol=1e-5)

    game = pickle.loads(pickle.dumps(kj.games.matrix(payoffs)))
    assert kj.nash_conv(game, plain.policy) == pytest.approx(float(plain.nash_conv), abs=1e-5)
    slopes = jax.grad(lambda x: kj.expected_value(kj.games.matrix(x), plain.policy)[0])(payoffs)
    np.testing.assert_allclose(slopes, np.outer(*plain.policy), atol=1e-7)


@pytest.mark.parametrize("turned", [False, True])
def test_a_long_sum_stays_accurate(turned):
    payoffs = np.random.default_rng(0).uniform(size=(50_000, 3))
    payoffs = payoffs.T if turned else payoffs
    found = kj.solve(kj.games.matrix(payoffs), iterations=20)
    rows, columns = (np.asarray(x, float) for x in found.policy)
    assert found.ok and found.value == pytest.approx(rows @ payoffs @ columns, abs=2e-6)
