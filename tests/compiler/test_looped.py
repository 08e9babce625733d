"""The compiler's looped form and its routines, against plain JAX."""

import dataclasses
import sys
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import kuhn_jax as kj
from kuhn_jax.compiler import UnsupportedError
from kuhn_jax.compiler.inlining import inline
from kuhn_jax.compiler.looped import functions
from kuhn_jax.compiler.looped.executable import LoopedExecutable
from kuhn_jax.compiler.programs import Function, Loop
from kuhn_jax.compiler.routine import Call, Routine
from kuhn_jax.compiler.tracing import Trace
from kuhn_jax.compiler.unrolled.frame import Schedule
from kuhn_jax.engine import choice, fused

pytestmark = pytest.mark.usefixtures("on_cpu")


def run(function, *arrays):
    """The function on each row of the arrays."""
    trace = Trace.of(lambda *xs: jax.tree.leaves(function(*xs)), [x[0] for x in arrays])
    return LoopedExecutable(Function(trace))(Schedule(), arrays)


FUNCTIONS = {
    "movement": lambda x, n: (
        jnp.pad(x.T[::-1, 1::2], 1),
        jnp.roll(x, 1, 1),
        jnp.concatenate([x, 2 * x[:1]]),
        jnp.tile(x[0], 2),
        jnp.stack(jnp.split(x[:, :6], 2, axis=1)),
        x.ravel()[3:9],
        jnp.full((2, 5), x[1, 1]),
        x[:0],
        *jnp.unstack(x),
    ),
    "arithmetic": lambda x, n: (
        jnp.where(x > 0, jnp.exp(x), x**3) / x[0, 0] + x[0],
        x * n[:, None] + jnp.arange(7),
        n // n[::-1],
        (3 * x).astype(np.int32) > 1,
    ),
    "totals": lambda x, n: (
        (x.sum(0), x.prod(), x.max(1), (x > 0).any(0), n.min(), x[:, :0].sum(1)),
        (x.cumsum(1), x.cumprod(0), lax.cummax(x, 0, reverse=True)),
    ),
    "products": lambda x, n: (x @ x.T, jnp.einsum("ij,ij->j", x, x), n @ x),
    "indexing": lambda x, n: (
        x[np.array([2, 0]), np.array([1, 3])],
        x[np.array([2, 2])],
        x.at[np.array([0, 0, 2])].add(x),
        x.at[1, 2].set(7),
        x,
    ),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_primitives_against_xla(name, x64):
    generator, function = np.random.default_rng(1), FUNCTIONS[name]
    arrays = generator.normal(size=(4, 3, 7)), generator.integers(-4, 5, (4, 3), np.int32)
    expected = jax.tree.leaves(jax.jit(jax.vmap(function))(*arrays))
    for found, right in zip(run(function, *arrays), expected, strict=True):
        np.testing.assert_allclose(found, right, rtol=1e-12, atol=1e-14, strict=True)


@pytest.mark.parametrize("function", [jnp.sort, jnp.argmax, lambda x: x[x[0].astype(int)]])
def test_it_declines_what_only_a_routine_can_do(function):
    with pytest.raises(UnsupportedError):
        run(function, np.ones((1, 3), np.float32))


@dataclasses.dataclass(frozen=True, eq=False)
class UpdateOne(Routine):
    """Applies a traced function to one entry of a table, in place."""

    update: Trace

    def key(self):
        return self.update.fingerprint.digest

    def results(self, table, index):
        return [table]

    def plain(self, table, index):
        return [table.at[index].set(self.update(table[index])[0])]

    def operations(self):
        return sys.maxsize

    def loop(self, table, index):
        def write(builder, operands, results, data, scratch):
            (table,), index = results, operands[1][0]
            table[index] = inline(builder, self.update, [table[index]], 1)[0].item()

        return Call(write, in_place={0: 0})


def update_one(function, table, index):
    return UpdateOne(Trace.of(lambda x: [function(x)], [table[0]]))(table, index)[0]


def doubled(table, index):
    return update_one(lambda x: 2 * x + 1, table, index % len(table))


STEPS = {
    "in place": lambda a, b, t: (doubled(doubled(a, t), t + 1), b),
    "still needed": lambda a, b, t: (doubled(a, t), a + b),
    "swapped": lambda a, b, t: (b, doubled(a, t)),
    "twice": lambda a, b, t: (doubled(b, t),) * 2,
    "shifted": lambda a, b, t: (jnp.roll(a, 1) + b[0], b * a[::-1] / 8),
    "constant": lambda a, b, t: (doubled(jnp.ones(11), t), a),
}


@pytest.mark.parametrize("name", STEPS)
def test_a_step_overwrites_nothing_that_it_still_needs(name, x64):
    def step(a, b, t, frozen):
        return [*STEPS[name](a, b, t), t + 1, frozen]

    carry = [*np.random.default_rng(0).normal(size=(2, 11)), np.int32(0), np.False_]
    loop = Loop(
        prepare=Trace.of(lambda: [], []),
        step=Trace.of(step, carry),
        assess=Trace.of(lambda a, b, t, frozen: [frozen, a.sum()], carry),
        finish=Trace.of(lambda a, b, t, frozen: [a - b], carry),
    )
    schedule = Schedule(steps=[2, 3], measured=[True, True], row=[0, 1])
    *found, difference, sums = LoopedExecutable(loop)(schedule, [x[None] for x in carry])
    for _ in range(5):
        carry = step(*map(jnp.asarray, carry))
    chex.assert_trees_all_close([x[0] for x in found], carry, rtol=1e-12)
    np.testing.assert_allclose(
        [*difference[0], sums[0, 1]], [*(carry[0] - carry[1]), carry[0].sum()]
    )


def test_other_sizes_need_no_new_machine_code():
    def function(x):
        return doubled(jnp.exp(x) + x[::-1].sum(), jnp.int32(3))

    run(function, np.ones((1, 20), np.float32))
    before = len(functions._loaded)
    (found,) = run(function, np.zeros((2, 333), np.float32))
    assert len(functions._loaded) == before and found.sum() == 2 * 335


class Cycling(NamedTuple):
    """Each iteration raises the weight of one of the first player's rows."""

    rate: float

    def init(self, game, key, horizon):
        return list(kj.uniform_policy(game)), jnp.int32(0)

    def step(self, game, state):
        (first, second), t = state
        return [doubled(first, 5 * t) * self.rate, second], t + 1

    def policy(self, game, state):
        return kj.policy_from_plan(game, state[0])


@pytest.mark.slow
def test_a_routine_runs_in_loops_and_differentiates_in_its_plain_form(x64):
    def solve(rate, engine):
        return kj.solve(kj.games.kuhn(), Cycling(rate), 9, engine=engine)

    rates = jnp.array([0.5, 0.9, 1.1])
    looped, plain = solve(rates, "auto"), solve(rates, "xla")
    assert looped.engine == "fused"
    chex.assert_trees_all_close(looped, plain, atol=1e-12)
    values = jax.jit(jax.vmap(lambda rate: solve(rate, "fused").value))(rates)
    np.testing.assert_allclose(values, plain.value, atol=1e-12)
    slope = (solve(0.9 + 1e-6, "auto").value - solve(0.9 - 1e-6, "auto").value) / 2e-6
    assert jax.grad(lambda x: solve(x, "auto").value)(0.9) == pytest.approx(float(slope), rel=1e-5)


@pytest.mark.parametrize("name", ["pcfr_plus", "gradient_descent"])
def test_a_whole_solve_with_a_target_and_tidying(name, monkeypatch, x64):
    game, solver = kj.games.kuhn(4, bet=[0.7, 1.9]), kj.solvers.REGISTRY[name](init="random")
    state = kj.solve(game, solver, 250, horizon=1000).state
    options = {"iterations": 12, "state": state, "target_exploitability": [9, 0]}
    unrolled = kj.solve(game, **options)
    monkeypatch.setattr(choice, "kernel_form", lambda *_: fused.LOOPED)
    chex.assert_trees_all_close(kj.solve(game, **options), unrolled, atol=1e-9)
