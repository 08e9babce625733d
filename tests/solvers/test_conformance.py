"""Every registered solver on every kind of game."""

import chex
import jax
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.core import registry
from kuhn_jax.games import Chance, Decision, Terminal
from kuhn_jax.solvers import REGISTRY
from tests.helpers import coin_game, random_game


def one_player():
    def rules(history):
        if len(history) < 2:
            return Chance([1, 2]) if history else Decision(0, [0, 1, 2])
        return Terminal([history[0] * history[1]])

    return kj.games.from_rules(rules, 1)


KINDS = {
    "by hands": kj.games.kuhn,
    "sparse": coin_game,
    "three players": lambda: random_game(3, 3, zero_sum=False),
    "one player": one_player,
    "no decision": lambda: kj.games.from_rules(
        lambda h: Terminal([h[0], 0]) if h else Chance([1, 2])
    ),
}
STAKES = ("ante", "bet", "payoffs")


def scaled(game, factors):
    """A batch of the game with all stakes multiplied by each factor."""
    numbers = {
        k: np.multiply.outer(factors if k in STAKES else np.ones(len(factors)), x)
        for k, x in game.numbers.items()
    }
    return kj.Game(game.shape, numbers)


def solver_for(name, factors):
    """A temperature is in payoff units, so it scales with the stakes."""
    temperature = registry.defaults(REGISTRY[name]).get("temperature")
    return REGISTRY[name](
        init="random", **({"temperature": temperature * factors} if temperature else {})
    )


@pytest.mark.parametrize(
    "kind", [pytest.param(k, marks=() if k == "by hands" else pytest.mark.slow) for k in KINDS]
)
@pytest.mark.parametrize("name", REGISTRY)
def test_conformance(name, kind):
    game, factors = KINDS[kind](), np.array([1, 2.0**20, 2.0**-20, np.nan])
    games, solver = scaled(game, factors), solver_for(name, np.nan_to_num(factors, nan=1))
    solution = kj.solve(games, solver, 300, seed=5)

    assert solution.status.tolist() == ["ok", "ok", "ok", "not finite"]
    assert {x.dtype.name for x in jax.tree.leaves((solution.policy, solution.value))} == {"float32"}
    assert {x.shape[0] for x in jax.tree.leaves(solution)} == {4}
    for policy in (solution.policy, solution.last_policy):
        for own, labels in zip(policy, game.shape.labels):
            assert (own[0] >= 0).all()
            np.testing.assert_allclose(np.bincount(labels.row_infosets, own[0]), 1, atol=1e-5)
            np.testing.assert_array_equal(own[:3], np.tile(own[0], (3, 1)))  # scale changes nothing
    np.testing.assert_array_equal(solution.value[:3] / factors[:3], np.tile(solution.value[0], 3))

    first = jax.tree.map(lambda x: x[0], solution)
    assert first.nash_conv == pytest.approx(float(kj.nash_conv(game, first.policy)), abs=1e-5)
    assert first.exploitability <= 0.6 * first.history.exploitability[0] + 1e-5
    if name == "mmd":
        soft = kj.regularized_equilibrium(game, solver.temperature[0])
        chex.assert_trees_all_close(first.policy, soft, atol=1e-4)

    # The same again, without the NaN beside it and in two stages.
    games = scaled(game, np.nan_to_num(factors, nan=3))
    half = kj.solve(games, solver, 100, seed=5, horizon=300)
    again = jax.tree.map(lambda x: x[0], kj.solve(games, solver, 200, state=half.state))
    chex.assert_trees_all_equal(
        (again.policy, again.value, again.iterations), (first.policy, first.value, first.iterations)
    )


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n == "cfr" else pytest.mark.slow) for n in REGISTRY]
)
def test_a_lane_is_the_run_alone_and_starts_like_every_other_solver(name, x64):
    solver = REGISTRY[name](init="random")
    many = kj.solve(kj.games.kuhn(bet=np.linspace(0.5, 2, 7)), solver, 20, np.arange(3)[:, None])
    alone = kj.solve(kj.games.kuhn(bet=2), solver, 20, 1)
    assert alone.value.dtype == np.float64
    chex.assert_trees_all_close(
        jax.tree.map(lambda x: x[1, -1], many.policy), alone.policy, atol=1e-9
    )
    starts = (
        kj.solve(kj.games.kuhn(), s, 0, 1, horizon=20).policy
        for s in (solver, kj.solvers.dcfr(init="random"))
    )
    chex.assert_trees_all_close(*starts, atol=1e-12)
