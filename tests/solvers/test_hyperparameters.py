"""Hyperparameters that are schedules, or a network's weights."""

from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from jax.tree_util import Partial

import kuhn_jax as kj
from kuhn_jax import solvers as s
from kuhn_jax.engine.hyperparameters import Hyperparameters

GAME = kj.games.matrix([[1, 1], [0, 0]])  # the first row gains 1 at every iteration
W, B = np.array([[0.1, 0.2, 0.3], [0.4, 0.5, 0.6]]), np.array([0.5, 0.25])


class Layer(NamedTuple):
    w: jax.Array
    b: jax.Array


class Hedge(NamedTuple):
    """Its rate is the sum of all its weights, times `scale`."""

    network: Any
    scale: float = 1.0

    def init(self, game, key, horizon):
        return [jnp.zeros(2), jnp.zeros(2)]

    def step(self, game, logits):
        rate = self.scale * sum(jnp.sum(x) for x in jax.tree.leaves(self.network))
        return [x + rate * q for x, q in zip(logits, kj.regrets(game, self.policy(game, logits)))]

    def policy(self, game, logits):
        return kj.policy_from_logits(game, logits)


def rate_of(solver, **options):
    first = kj.solve(GAME, solver, 1, **options).policy[0]
    return jnp.log(first[..., 0] / first[..., 1])


@pytest.mark.parametrize(
    "network", [{"w": W, "b": B}, [(W, B)], Layer(W, B), {"params": [Layer(W, B)]}]
)
def test_all_runs_share_a_networks_weights(network):
    scales = np.array([0.5, 1.0, 1.5])
    np.testing.assert_allclose(rate_of(Hedge(network, scales)), 2.85 * scales, rtol=1e-5)


def test_weights_have_gradients_and_go_on_with_a_state():
    slopes = jax.grad(lambda network: rate_of(Hedge(network, 0.5)))({"w": W, "b": B})
    chex.assert_trees_all_close(slopes, {"w": 0 * W + 0.5, "b": 0 * B + 0.5}, rtol=1e-5)
    earlier = kj.solve(GAME, Hedge([W], np.array([0.5, 1.0])), 1, metrics=["cce_gap"])
    assert rate_of(None, state=earlier[0].state) == pytest.approx(2.1, rel=1e-5)


def test_a_nested_field_that_is_annotated_as_a_float_is_a_batch():
    class Settings(NamedTuple):
        rate: float
        table: jax.Array

    found = rate_of(Hedge(Settings(np.array([1.0, 2.0, 3.0]), B)))
    np.testing.assert_allclose(found, [1.75, 2.75, 3.75], rtol=1e-5)


class Bare(NamedTuple):
    w: jax.Array
    b: Any

    def init(self, game, key, horizon):
        return jnp.ones(3) @ self.w.T + self.b

    def step(self, game, state):
        return state

    def policy(self, game, state):
        return kj.uniform_policy(game)


@pytest.mark.parametrize("b", [B, 0.0])
def test_bare_weights_are_told_how_to_be_taken_whole(b):
    with pytest.raises(kj.InputError, match=r"read as batches.*Bare\.w.*kj\.Matrix"):
        kj.solve(GAME, Bare(W, b))


def test_a_solver_is_built_in_only_if_it_holds_no_code_of_the_users():
    ours = [make() for make in s.REGISTRY.values()] + [s.gradient_descent(optimizer=optax.adam)]
    theirs = [
        Hedge(1.0),
        s.dcfr(alpha=lambda t: 1.5),
        s.mmd(learning_rate=lambda t: 1 / t),
        s.gradient_descent(optax.constant_schedule(0.1)),
        s.gradient_descent(optimizer=lambda rate: optax.sgd(rate)),
    ]
    assert all(Hyperparameters.of(solver).is_built_in for solver in ours)
    assert not any(Hyperparameters.of(solver).is_built_in for solver in theirs)


SCHEDULED = {
    "mmd": lambda x: s.mmd(x, x),
    "optimistic_mirror_descent": s.optimistic_mirror_descent,
    "gradient_play": lambda x: s.gradient_play("sga", x, adjustment=x),
    "exploitability_descent": s.exploitability_descent,
}


@pytest.mark.parametrize("name", SCHEDULED)
def test_a_schedule_gives_the_number_of_each_iteration(name, x64):
    game, make = kj.games.matrix([[2, -1], [-1, 1]]), SCHEDULED[name]
    found = kj.solve(game, make(lambda t: 0.6 / t), 2)
    state = kj.solve(game, make(0.6), 1).state
    if name == "optimistic_mirror_descent":  # its state holds 1 over the step
        state = state.own._replace(inertia=2 * state.inertia)
    expected = kj.solve(game, make(0.3), 1, state=state)
    chex.assert_trees_all_close(found.last_policy, expected.last_policy, atol=1e-12)


def test_a_schedule_may_carry_weights(x64):
    def reached(weights):
        rate = Partial(lambda weights, t: weights @ jnp.stack([1.0, 1 / t]), weights)
        return kj.solve(kj.games.matrix([[2, -1], [-1, 1]]), s.mmd(0.1, rate), 3).value

    nudge = np.array([0, 1e-6])
    slope = (reached(B + nudge) - reached(B - nudge)) / 2e-6
    assert abs(slope) > 1e-3 and jax.grad(reached)(B)[1] == pytest.approx(float(slope), rel=1e-6)


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit], ids=["eager", "jit"])
def test_a_schedule_may_close_over_traced_weights(wrap, x64):
    def reached(x):
        solver = s.dcfr(alpha=lambda t: x + 1 / t, gamma=lambda t: x * t)
        return kj.solve(kj.games.matrix([[2, -1], [-1, 1]]), solver, 4).value

    slope = float(reached(0.5 + 1e-6) - reached(0.5 - 1e-6)) / 2e-6
    assert abs(slope) > 1e-3 and wrap(jax.grad(reached))(0.5) == pytest.approx(slope, rel=1e-6)


def test_a_schedule_must_give_one_number():
    with pytest.raises(kj.InputError, match=r"one number for each t, not an array of shape \(2,\)"):
        kj.solve(GAME, s.mmd(learning_rate=lambda t: t * B))
