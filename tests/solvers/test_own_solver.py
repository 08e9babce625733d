"""Solvers that users write, and the building blocks that they write them with."""

from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads
from jaxtyping import Array, Float

import kuhn_jax as kj
from scripts.bench.plain_cfr_plus import CFRPlus
from tests.helpers import outcomes, random_game, random_policy, random_rules


@pytest.mark.slow_except("kuhn(bet=[0.7, 1.3])-fused")
@pytest.mark.parametrize("engine", ["fused", "xla"])
@pytest.mark.parametrize("name", ["kuhn(bet=[0.7, 1.3])", "leduc(2, max_raises=1)"])
def test_a_plain_cfr_plus_follows_the_built_in_one(name, engine, x64):
    game = kj.load_game(name)
    plain, ours = (kj.solve(game, s, 20, engine=engine) for s in (CFRPlus(), kj.solvers.cfr_plus()))
    chex.assert_trees_all_close(
        (plain.policy, plain.history), (ours.policy, ours.history), atol=1e-9
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_regret_times_its_reach_is_the_gain_of_always_taking_the_action(seed, x64):
    rules, game = random_rules(seed, 3, False), random_game(seed, 3, False)
    policy = random_policy(game, seed)

    def payoffs(policy):
        return sum(p * payoff for p, payoff in outcomes(rules, game, policy))

    regrets, plan = kj.regrets(game, policy), kj.realization_plan(game, policy)
    for player, labels in enumerate(game.shape.labels):
        for row, infoset in enumerate(labels.row_infosets):
            changed = [own.copy() for own in policy]
            changed[player][labels.row_infosets == infoset] = 0
            changed[player][row] = 1
            reach = plan[player][row] / policy[player][row]
            gain = (payoffs(changed) - payoffs(policy))[player]
            assert reach * regrets[player][row] == pytest.approx(gain, abs=1e-12)
    chex.assert_trees_all_close(list(kj.policy_from_plan(game, plan)), policy, atol=1e-12)


@pytest.mark.slow_except("regrets")
@pytest.mark.parametrize(
    "name", ["regrets", "regret_matching", "realization_plan", "policy_from_plan"]
)
def test_building_blocks_batch_and_differentiate(name, x64):
    game, block = kj.games.kuhn(), getattr(kj, name)
    policies = random_policy(game, 0, (3,))
    one = [own[2] for own in policies]
    chex.assert_trees_all_close([own[2] for own in block(game, policies)], list(block(game, one)))
    check_grads(lambda policy: list(block(game, policy)), (one,), 1)


class Counting(NamedTuple):
    """Sums tenths."""

    def init(self, game, key, horizon):
        return {"sum": kj.solvers.RunningSum.of(jnp.zeros(2))}

    def step(self, game, state):
        return {"sum": state["sum"].add(jnp.array([-0.1, 0.1]))}

    def policy(self, game, state):
        return kj.uniform_policy(game)


def test_a_running_sum_absorbs_small_terms_unasked():
    state = kj.solve(kj.games.matrix([[1]]), Counting(), 10**6).state
    np.testing.assert_allclose(state["sum"].total(), [-1e5, 1e5], rtol=1e-5)  # a plain sum: 1e-2


class Scheduled(NamedTuple):
    """Hedge, at a rate for each of the first iterations."""

    rates: kj.Vector
    scale: float = 1.0
    rule: str = "add"

    def init(self, game, key, horizon):
        return 0, [0 * own for own in kj.uniform_policy(game)]

    def step(self, game, state):
        t, logits = state
        rate = {"add": 1, "subtract": -1}[self.rule] * self.scale * self.rates[t]
        values = kj.regrets(game, self.policy(game, state))
        return t + 1, [x + rate * q for x, q in zip(logits, values)]

    def policy(self, game, state):
        return kj.policy_from_logits(game, state[1])


class Network(NamedTuple):
    weights: Float[Array, "input output"]

    def init(self, game, key, horizon):
        return jnp.ones(2)

    def step(self, game, state):
        return state @ self.weights

    def policy(self, game, state):
        return kj.policy_from_logits(game, [state, state])


@pytest.mark.parametrize("engine", ["fused", "xla"])
def test_a_hyperparameter_may_be_a_string_or_a_vector(engine):
    game = kj.games.matrix([[1, 1], [0, 0]])  # the first row gains 1 at every iteration

    def gap(solver):
        first = kj.solve(game, solver, 3, engine=engine).policy[0]
        return np.log(first[..., 0] / first[..., 1])

    assert gap(Scheduled([0.1, 0.2, 0.4])) == pytest.approx(0.7, abs=1e-5)
    assert gap(Scheduled(np.array([0.1, 0.2, 0.4]), rule="subtract")) == pytest.approx(
        -0.7, abs=1e-5
    )
    both = gap(Scheduled(np.eye(3)[:2, None], scale=np.array([1.0, 2.0, 3.0])))
    np.testing.assert_allclose(both, [[1, 2, 3], [1, 2, 3]], atol=1e-5)
    assert gap(Network(np.diag([1.0, 0.5]))) == pytest.approx(7 / 8, abs=1e-5)
    with pytest.raises(ValueError, match="rates is annotated as a vector"):
        gap(Scheduled(0.1))


class Tally(NamedTuple):
    count: Any
    sums: Any


class Careless(NamedTuple):
    change: Any

    def init(self, game, key, horizon):
        return Tally(0, [jnp.zeros(2), jnp.zeros(2)])

    def step(self, game, state):
        return self.change(state)

    def policy(self, game, state):
        return kj.uniform_policy(game)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: s._replace(count=s.count + 0.5), r"dtype of state.count from int32 to float32"),
        (lambda s: Tally(0, [s.sums[0], jnp.zeros(3)]), r"shape of state.sums\[1\] from \(2,\) to"),
        (lambda s: s._replace(sums=tuple(s.sums)), "structure of state.sums from a list"),
        (lambda s: None, "structure of state from a Tally with .count, .sums to None"),
    ],
)
def test_a_step_that_changes_the_state_is_told_which_field(change, message):
    with pytest.raises(ValueError, match=f"Careless.step changed the {message}"):
        kj.solve(kj.games.kuhn(), Careless(change))


def test_an_own_solver_differentiates_through_solve(x64):
    def value(bet):
        return kj.solve(kj.games.kuhn(bet=bet), Scheduled(jnp.ones(4)), 4).value

    assert jax.grad(value)(0.5) == pytest.approx(
        float(value(0.5001) - value(0.4999)) / 2e-4, abs=1e-7
    )
