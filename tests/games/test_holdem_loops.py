"""A spot's routines against their plain forms, and against postflop-solver's values."""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.compiler.looped import functions
from kuhn_jax.games import holdem
from tests.helpers import random_policy

RANGES = {"oop_range": "AA,AKs,A5s:0.5,87s,99", "ip_range": "AQs,KK,99:0.3,AKs,87s"}
TURN = {"board": "Kd9s6h3s", "pot": 100, "stack": 150, "bet_sizes": [1], "raises": 0, **RANGES}
RIVER = TURN | {"board": "Kd9s6h3s2c", "stack": 900}
# More actions than are shuffled, and fewer hands than a vector has.
BUSHY = RIVER | {"bet_sizes": np.linspace(0.2, 2, 7), "oop_range": "AhAc,8h7h,KhQh"}


class Hedge(NamedTuple):
    """A rule that is not elementwise. It is smooth, so rounding breaks no ties."""

    rate: float = 30.0

    def init(self, actions):
        return jnp.zeros((2, actions)), jnp.int32(0)

    def update(self, state, regrets, t):
        (total, _), count = state
        return jnp.stack([total + regrets / t, regrets]), count + 1

    def weights(self, state):
        (total, last), count = state
        return jax.nn.softmax(self.rate * (total + last / (1 + count)))


class Softplus(NamedTuple):
    """A smooth rule that is elementwise, and whose state has numbers of three kinds."""

    def init(self, actions):
        return jnp.zeros(actions), jnp.zeros(actions, jnp.int32), jnp.zeros(actions, bool)

    def update(self, state, regrets, t):
        total, count, is_odd = state
        total = total * t / (t + 1) + regrets * jnp.where(is_odd, 1 + count, 1)
        return total, count + 1, ~is_odd

    def weights(self, state):
        total, _, _ = state
        return total + jnp.sqrt(total**2 + 1e-4)


class Parts(NamedTuple):
    """A solver that is not local. It keeps what the building blocks say about a random policy."""

    def init(self, game, key, horizon):
        return (kj.solvers.first_policy(game, key),) * 4

    def step(self, game, state):
        policy = state[0]
        regrets = kj.regrets(game, policy)
        plan = kj.realization_plan(game, policy)
        slopes = kj.solvers.nash_conv_slopes(game, policy, kj.uniform_policy(game))
        return kj.policy_from_plan(game, plan), regrets, plan, slopes

    def policy(self, game, state):
        return state[0]


def locked_and_raked(spot):
    game = holdem(**spot, rake=0.05, rake_cap=14)
    return kj.lock(game, {0: {"AA": {"check": 0.3}}, 1: {"KK,87s: bet_1": {"fold": 0.6}}})


def assert_engines_agree(game, solver, tolerance=1e-9):
    found, plain = (kj.solve(game, solver, 3, engine=engine) for engine in ("fused", "xla"))
    for part in ("policy", "last_policy", "history", "state"):
        ours, theirs = (jax.tree.leaves(getattr(x, part)) for x in (found, plain))
        chex.assert_trees_all_close(ours, theirs, rtol=tolerance, atol=tolerance)
    assert found.ok.all()


@pytest.mark.slow
@pytest.mark.usefixtures("x64")
def test_a_locked_and_raked_turn_is_the_same_in_plain_jax():
    assert_engines_agree(locked_and_raked(TURN), kj.solvers.regret_minimizer(Softplus(), gamma=2))


@pytest.mark.slow
@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("spot", [BUSHY, pytest.param(TURN, marks=pytest.mark.slow)])
def test_a_rule_that_is_not_elementwise_is_the_same_in_plain_jax(spot):
    solver = kj.solvers.regret_minimizer(Hedge(), updates="simultaneous", init="random")
    assert_engines_agree(holdem(**spot), solver)


@pytest.mark.slow
@pytest.mark.parametrize("sizes", range(6))
def test_each_number_of_actions_is_the_same_in_plain_jax(sizes):
    game = holdem(**RIVER | {"bet_sizes": np.linspace(0.2, 2, sizes)})
    assert_engines_agree(game, kj.solvers.regret_minimizer(Softplus()), tolerance=2e-3)


@pytest.mark.slow
@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("spot", [RIVER, pytest.param(TURN, marks=pytest.mark.slow)])
def test_the_building_blocks_are_the_same_in_plain_jax(spot):
    assert_engines_agree(locked_and_raked(spot), Parts())


@pytest.mark.slow
@pytest.mark.usefixtures("x64")
def test_a_warm_start_on_a_batch_of_boards_is_the_same_in_plain_jax():
    game = holdem(**TURN | {"board": ["Kd9s6h3s", "AhTd7c4d"], "pot": [[100], [80]]})
    solver = kj.solvers.regret_minimizer(Softplus(), init=random_policy(game, 0))
    assert_engines_agree(game, solver)


def test_a_turn_goes_on_from_its_state():
    game, solver = holdem(**TURN), kj.solvers.pdcfr_plus()
    resumed = kj.solve(game, iterations=100, state=kj.solve(game, solver, 200).state)
    chex.assert_trees_all_equal(resumed.policy, kj.solve(game, solver, 300).policy)


@pytest.mark.parametrize("error", [np.nan, 1e-3, -1e-3])
def test_a_policy_that_is_not_probabilities_fails_its_run(error):
    class Flawed(NamedTuple):
        def init(self, game, key, horizon):
            return kj.uniform_policy(game)

        def step(self, game, state):
            return kj.policy_from_plan(game, state)

        def policy(self, game, state):
            first, second = state
            return first, second + np.append(np.zeros(len(second) - 1), error)

    assert not kj.solve(holdem(**RIVER), Flawed(), 1, engine="fused").ok


def test_a_new_board_range_tree_or_target_compiles_nothing(monkeypatch):
    compiled = []

    def listen(event, seconds, **details):
        if "backend_compile" in event:
            compiled.append(details)

    def solve(target=None, **changes):
        game = holdem(**TURN | changes)
        return kj.solve(game, kj.solvers.dcfr(), 5, target_exploitability=target)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        solve(raises=1, stack=900)
        solve(target=0.1)
        loops = len(functions._loaded)
        solve(target=0.5)
        solve(board="AhTd7c4d", oop_range="TT+,AJs+")
        solve(bet_sizes=[0.3, 0.6, 1], stack=500, raises=2, all_in=True)
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert compiled == [] and len(functions._loaded) == loops


@pytest.mark.parametrize(
    ("spot", "value", "within"),
    [
        (
            {"board": "7h6h2c9d", "pot": 60, "stack": 300}
            | {"oop_range": "98s,87s,65s,T8s,55,A5s", "ip_range": "JJ+,AK,AQs,99"}
            | {"bet_sizes": {"turn": [0.5], "river": [0.75]}},
            35.7164,
            0.003,
        ),
        (
            {"board": "Qs9h5c2d", "pot": 80, "stack": 200, "raise_sizes": [0.5], "raises": 2}
            | {"oop_range": "KK+,AQs,JTs,A4s,55", "ip_range": "JJ-99,KQs,KJs,87s"}
            | {"bet_sizes": {"turn": [0.8], "river": [0.6]}},
            55.2396,
            0.004,
        ),
    ],
)
def test_turns_have_postflop_solvers_values(spot, value, within):
    solution = kj.solve(holdem(**spot), kj.solvers.dcfr(), 5000, target_exploitability=0.005)
    assert solution.exploitability <= 0.005
    assert abs(solution.value - value) <= solution.nash_conv + within
