"""The loops for a few runs of a large game, against the blocks, on games small enough to test."""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.engine import choice, xla
from kuhn_jax.games import Decision, Terminal
from tests.engine.programs import arguments_for
from tests.helpers import OPENSPIEL, random_game

pytestmark = pytest.mark.usefixtures("on_cpu")


def lone_mover():
    return kj.games.from_rules(lambda h: Terminal([h[0], 1]) if h else Decision(1, [0, 1, 2]))


def turn():
    ranges = {"oop_range": "AhAd, 7h6h, KsQs", "ip_range": "JcJd, Th9h"}
    return kj.games.holdem(board="Kd9s6d3s", pot=10, stack=10, bet_sizes=[], **ranges)


# The Jack's call keeps the King from an exact tie, which rounding would break either way.
LOCK = {0: {"J": {"bet": 0.8}, "J: check bet": {"call": 0.3}}, 1: {"Q: bet": "call"}}
GAMES = {
    "dice": lambda: kj.games.liars_dice(3),
    "raked": lambda: kj.games.kuhn(5, rake=0.1, weights=[1, 2, 3, 4, 5]),
    "locked": lambda: kj.lock(kj.games.kuhn(), LOCK),
    "three players": lambda: random_game(4, 3, zero_sum=False),
    "a player who never moves": lone_mover,
    "unequal ranges": turn,
}


@pytest.fixture
def both(monkeypatch):
    def solve(*arguments, **options):
        for engine in (xla.XlaInLoops, xla.Xla):
            monkeypatch.setattr(choice, "_xla", lambda _, device, runs, e=engine: e(device))
            yield kj.solve(*arguments, **options, engine="xla")

    return solve


@pytest.mark.parametrize("name", GAMES)
def test_they_agree(name, both, x64):
    looped, plain = both(GAMES[name](), kj.solvers.pcfr_plus(init="random"), 6, [1, 2])
    assert looped.ok.all()
    chex.assert_trees_all_close(looped, plain, atol=1e-10)


class Climber(NamedTuple):
    """Differentiates a building block, and maps one over two policies."""

    def init(self, game, key, horizon):
        return list(kj.uniform_policy(game))

    def step(self, game, policy):
        slopes = jax.grad(lambda x: (kj.regrets(game, x)[0] ** 2).sum())(policy)
        two = jax.tree.map(lambda x, y: jnp.stack([x + y**2, 2 * x]), policy, slopes)
        return [x.mean(0) for x in jax.vmap(lambda x: kj.policy_from_plan(game, x))(two)]

    def policy(self, game, policy):
        return policy


def test_a_step_may_use_grad_and_vmap(both, x64):
    looped, plain = both(kj.games.kuhn(), Climber(), 3)
    assert abs(looped.policy[0] - 0.5).max() > 1e-3
    chex.assert_trees_all_close(looped, plain, atol=1e-12)


class Fixed(NamedTuple):
    first: float
    second: float

    def init(self, game, key, horizon):
        return ()

    def step(self, game, state):
        return state

    def policy(self, game, state):
        own, other = kj.uniform_policy(game)
        return own.at[4].set(self.first).at[5].set(self.second), other


def test_what_is_no_policy_fails_its_run(both):
    pairs = np.array([[1, 0], [0.5, 0.6], [0, 0], [1.5, -0.5], [-1, 0], [np.nan, 1], [1, -1]])
    for solution in both(kj.games.kuhn(), Fixed(*pairs.T), 1):
        assert solution.ok.tolist() == [True] + [False] * 6


def test_dice_takes_them_and_reaches_openspiels_figures():
    game, solver = kj.games.liars_dice(), kj.solvers.cfr_plus()
    recipe, cpu = arguments_for(game, solver, 1)[0], jax.devices("cpu")[0]
    engines = [choice.choose_engine("auto", recipe, cpu, runs, np.array([5])) for runs in (1, 64)]
    assert list(map(type, engines)) == [xla.XlaInLoops, xla.Xla]
    found, facts = kj.solve(game, solver, 1000, checkpoints=[0]), OPENSPIEL["liars_dice6"]
    assert found.history.nash_conv[0] == pytest.approx(facts["uniform_nash_conv"], abs=1e-5)
    assert abs(found.value - facts["value"]) <= found.nash_conv < 1e-3


@pytest.mark.parametrize("turned", [False, True])
def test_a_long_sum_is_left_to_the_blocks(turned):
    payoffs = np.random.default_rng(0).uniform(size=(50_000, 3))
    payoffs = payoffs.T if turned else payoffs
    found = kj.solve(kj.games.matrix(payoffs), iterations=20)
    rows, columns = (np.asarray(x, float) for x in found.policy)
    assert found.ok and found.value == pytest.approx(rows @ payoffs @ columns, abs=2e-6)
