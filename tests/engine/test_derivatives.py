"""The kernel's derivatives of every built-in solver, against XLA's and finite differences."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.engine import fused
from kuhn_jax.solvers import REGISTRY
from tests.engine.cases import slow_except
from tests.helpers import random_game

pytestmark = pytest.mark.usefixtures("on_cpu")


def is_adjustable(leaf):
    """A float that may move either way: not an infinite discount, or a 0 that turns a term off."""
    is_float = isinstance(leaf, float) or getattr(leaf, "dtype", np.dtype(int)).kind == "f"
    return is_float and bool(np.all(np.isfinite(leaf) & (leaf != 0)))


def line_through(tree, generator):
    """The pytree as a function of x, which scales each of its floats at a random rate."""
    leaves, structure = jax.tree.flatten(tree)
    rates = [generator.normal(size=np.shape(x)) if is_adjustable(x) else None for x in leaves]

    def at(x):
        pairs = zip(leaves, rates)
        return structure.unflatten(a if rate is None else a * (1 + x * rate) for a, rate in pairs)

    return at


@pytest.mark.slow
@pytest.mark.parametrize("name", slow_except(REGISTRY, "dcfr"))
def test_on_a_random_game(name, x64):
    seed = list(REGISTRY).index(name)
    generator, game = np.random.default_rng(seed), random_game(seed, zero_sum=False)
    payoffs = kj.terminal_table(game).filter(like="payoff").to_numpy()
    payoffs_at = line_through(payoffs, generator)
    solver_at = line_through(REGISTRY[name](init="random"), generator)

    def loss(x, engine):
        changed = kj.with_payoffs(game, payoffs_at(x[0]))
        solution = kj.solve(changed, solver_at(x[1]), 6, np.arange(3), engine=engine)
        parts = [solution.history.value, solution.nash_conv, *solution.policy]
        return sum(jnp.sum(part * np.cos(np.arange(part.shape[-1]))) for part in parts)

    origin, steps = np.zeros(2), 1e-6 * np.eye(2)
    differences = [(loss(step, "auto") - loss(-step, "auto")) / 2e-6 for step in steps]
    by_xla = jax.jit(jax.grad(loss), static_argnums=1)(origin, "xla")
    assert abs(by_xla[0]) > 1e-3
    np.testing.assert_allclose(by_xla, differences, rtol=1e-5, atol=1e-7)
    for derivative in (jax.grad, jax.jacfwd):
        found = jax.jit(derivative(loss), static_argnums=1)(origin, "auto")
        np.testing.assert_allclose(found, by_xla, rtol=1e-8, atol=1e-11)


@pytest.mark.parametrize("name", slow_except(REGISTRY, "cfr_plus"))
def test_a_gradient_in_the_games_numbers_is_finite(name):
    """From the uniform start, which is full of ties and zeros, and past a `tidy`."""

    def loss(bets, weights):
        solution = kj.solve(kj.games.kuhn(bet=bets, weights=weights), REGISTRY[name](), 300)
        return jnp.sum(solution.value + solution.exploitability)

    for slopes in jax.jit(jax.grad(loss, (0, 1)))(np.array([0.5, 1, 2, 3]), np.ones(3)):
        assert np.isfinite(slopes).all() and np.any(slopes)


@pytest.mark.parametrize("name", slow_except(REGISTRY, "gradient_descent"))
def test_the_compiler_declines_no_derivative(name, monkeypatch):
    """A new release of JAX may give a primitive a parameter that the compiler does not know."""
    if name == "mccfr":
        pytest.skip("it indexes by what it samples, so XLA differentiates it")
    objections, find = [], fused.objection

    def noted(*arguments):
        objections.append(find(*arguments))
        return objections[-1]

    def exploitability(bet):
        solver = REGISTRY[name](init="random")
        return kj.solve(kj.games.kuhn(bet=bet), solver, 5, engine="fused").exploitability

    def both_derivatives(bet):
        return jax.grad(exploitability)(bet), jax.jacfwd(exploitability)(bet)

    monkeypatch.setattr(fused, "objection", noted)
    jax.jit(both_derivatives).lower(1.0)
    assert objections == [""] * 4  # The loop before each derivative, and then the derivative.
