"""The code that runs is the code as it is now, whatever it reads and however that has changed."""

import shutil
import subprocess
import sys
import types
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import kuhn_jax as kj
from tests.engine.cases import slow_except
from tests.engine.learners import Hedge, pennies
from tests.helpers import ROOT

ENGINES = pytest.mark.parametrize("engine", ["fused", pytest.param("xla", marks=pytest.mark.slow)])
WAYS = pytest.mark.parametrize("way", ["plain", pytest.param("grad", marks=pytest.mark.slow)])


def scaled(state, by):
    return state._replace(logits=[by * (x + jnp.arange(len(x))) for x in state.logits])


def solver_that_reads(place, settings):
    """A solver of a new class, whose code in this place reads `settings.scale`."""

    class InInit(Hedge):
        def init(self, game, key, horizon):
            return scaled(super().init(game, key, horizon), settings.scale)

    class InStep(Hedge):
        def step(self, game, state):
            return scaled(super().step(game, state), settings.scale)

    class InPolicy(Hedge):
        def policy(self, game, state):
            return super().policy(game, scaled(state, settings.scale))

    class InTidy(Hedge):
        def tidy(self, state):
            return scaled(state, settings.scale)

    class InExtend(Hedge):
        def extend(self, state, iterations):
            return scaled(state, settings.scale)

    class Leaky(NamedTuple):
        def init(self, actions):
            return jnp.zeros(actions)

        def update(self, state, regrets, t):
            return settings.scale * state + regrets

        def weights(self, state):
            return jnp.exp(state)

    def optimizer(rate):
        return optax.sgd(settings.scale * rate)

    return {
        "init": InInit,
        "step": InStep,
        "policy": InPolicy,
        "tidy": InTidy,
        "extend": InExtend,
        "rule": lambda: kj.solvers.regret_minimizer(Leaky()),
        "schedule": lambda: kj.solvers.dcfr(gamma=lambda t: settings.scale),
        "optimizer": lambda: kj.solvers.gradient_descent(0.01, optimizer),
    }[place]()


@WAYS
@ENGINES
@pytest.mark.parametrize(
    "place", ["init", "step", "policy", "tidy", "extend", "rule", "schedule", "optimizer"]
)
def test_a_changed_setting_is_seen(place, engine, way):
    def result(solver):
        def value(stake):
            state = kj.solve(pennies(stake), solver, 0).state if place == "extend" else None
            iterations = 257 if place == "tidy" else 5
            return kj.solve(pennies(stake), solver, iterations, state=state, engine=engine).value

        return value(2.0) if way == "plain" else jax.grad(value)(2.0)

    settings = types.SimpleNamespace(scale=0.5)
    solver = solver_that_reads(place, settings)
    before = result(solver)
    settings.scale = 0.25
    after = result(solver)
    assert before != after == result(solver_that_reads(place, types.SimpleNamespace(scale=0.25)))


POWER = 0


class Averaging(NamedTuple):
    """CFR+, whose average weighs iteration t by t to the global `POWER`."""

    def init(self, game, key, horizon):
        zeros = [0 * own for own in kj.uniform_policy(game)]
        return 0.0, zeros, zeros

    def step(self, game, state):
        t, regrets, plans = state[0] + 1, list(state[1]), list(state[2])
        for p in range(game.players):
            policy = kj.regret_matching(game, regrets)
            plans[p] += t**POWER * kj.realization_plan(game, policy)[p]
            regrets[p] = jnp.maximum(regrets[p] + kj.regrets(game, policy)[p], 0)
        return t, regrets, plans

    def policy(self, game, state):
        return kj.policy_from_plan(game, state[2])


def test_a_changed_global_is_seen(monkeypatch):
    for power, expected in [(0, 0.002448), (2, 0.000658), (0, 0.002448)]:
        monkeypatch.setitem(globals(), "POWER", power)
        found = kj.solve(kj.games.kuhn(), Averaging(), 200).exploitability
        assert found == pytest.approx(expected, rel=0.01)


@WAYS
@ENGINES
def test_an_array_that_a_metric_reads_may_be_replaced_or_changed_in_place(engine, way):
    settings = types.SimpleNamespace(weights=np.ones(2, np.float32))
    metrics = {"weighted": lambda game, policy: policy[0] @ settings.weights * policy[0][0]}

    def metric(stake):
        solution = kj.solve(pennies(stake), Hedge(), 5, engine=engine, metrics=metrics)
        return solution.history.metrics["weighted"][-1]

    result = metric if way == "plain" else jax.grad(metric)
    first = float(result(2.0))
    assert abs(first) > 0.01
    settings.weights *= 2
    assert result(2.0) == pytest.approx(2 * first, rel=1e-4)
    settings.weights = np.ones(2, np.float32)
    assert result(2.0) == pytest.approx(first, rel=1e-4)
    settings.weights = jnp.full(2, 3.0)
    assert result(2.0) == pytest.approx(3 * first, rel=1e-4)


def test_a_callback_is_the_one_that_was_given():
    def constant(number):
        def metric(game, policy):
            result = jax.ShapeDtypeStruct((), np.float32)
            give = lambda _: np.float32(number)  # noqa: E731
            return jax.pure_callback(give, result, policy[0], vmap_method="sequential")

        return {"constant": metric}

    for number in (1, 2):
        history = kj.solve(pennies(2.0), Hedge(), 1, metrics=constant(number)).history
        assert history.metrics["constant"][-1] == number


def with_slope(slope):
    """The identity, with a custom derivative."""
    function = jax.custom_jvp(lambda x: x)
    function.defjvps(lambda tangent, result, x: slope * tangent)
    return function


class StartsAtItsRate(Hedge):
    def init(self, game, key, horizon):
        return scaled(super().init(game, key, horizon), self.shaped(self.rate))


@ENGINES
@pytest.mark.parametrize("derivative", slow_except([jax.grad, jax.jacfwd], jax.grad))
@pytest.mark.parametrize("place", ["init", "metric"])
def test_functions_that_differ_only_in_a_custom_derivative(place, derivative, engine):
    def result(rate, slope):
        if place == "init":
            solver = StartsAtItsRate(rate, with_slope(slope))
            return kj.solve(pennies(2.0), solver, 0, engine=engine).value
        metrics = {"first": lambda game, policy: with_slope(slope)(policy[0][0])}
        solution = kj.solve(pennies(2.0), Hedge(rate), 3, engine=engine, metrics=metrics)
        return solution.history.metrics["first"][-1]

    def both(rate):
        return derivative(result)(rate, 1.0), derivative(result)(rate, 3.0)

    for once, thrice in (both(0.5), jax.jit(both)(0.5)):
        assert abs(once) > 0.01 and thrice == pytest.approx(3 * float(once), rel=1e-4)


@pytest.mark.slow
def test_a_changed_source_file_gives_a_new_kernel(monkeypatch):
    shutil.copytree(ROOT / "kuhn_jax", "kuhn_jax")
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", "cache")

    def kernels():
        script = "import kuhn_jax as kj; kj.solve(kj.games.kuhn(), iterations=2)"
        subprocess.run([sys.executable, "-c", script], check=True)
        return set(Path("cache/kernels").iterdir())

    before = kernels()
    with Path("kuhn_jax/core/validity.py").open("a") as file:
        file.write("\nUNUSED = 1\n")
    assert len(kernels()) == 2 * len(before) > 0


@ENGINES
@pytest.mark.parametrize("place", ["metric", "schedule", "rule"])
def test_a_float64_array_that_is_changed_in_place(place, engine):
    """In float32, JAX traces with a copy of it."""

    def results(array):
        class Leaky(NamedTuple):
            def init(self, actions):
                return jnp.zeros(actions)

            def update(self, state, regrets, t):
                return jnp.dot(array, jnp.ones(2)) * state + regrets

            def weights(self, state):
                return jnp.exp(state)

        solver = {
            "metric": kj.solvers.cfr(),
            "schedule": kj.solvers.dcfr(gamma=lambda t: jnp.asarray(array)[0]),
            "rule": kj.solvers.regret_minimizer(Leaky()),
        }[place]
        metrics = {"sum": lambda game, policy: jnp.dot(array, policy[0][:2])}
        found = kj.solve(kj.games.kuhn(), solver, 5, metrics=metrics, engine=engine)
        return found.value.item(), found.history.metrics["sum"][-1].item()

    array = np.array([0.5, 0.25])
    before = results(array)
    array *= 0.5
    assert results(array) == results(array.copy()) != before


@pytest.mark.parametrize(
    "caller", slow_except(["jit", "cond", "fori_loop", "checkpoint"], "jit", "cond")
)
def test_a_helper_whose_trace_jax_remembers(caller):
    settings = types.SimpleNamespace(floor=0.0)

    def floored(x):
        return jnp.maximum(x, settings.floor)

    def body(_, x):
        return floored(x)

    jitted, checkpointed = jax.jit(floored), jax.checkpoint(floored)
    call = {
        "jit": lambda x, t: jitted(x),
        "cond": lambda x, t: jax.lax.cond(t > 0, floored, jnp.negative, x),
        "fori_loop": lambda x, t: jax.lax.fori_loop(0, 2, body, x),
        "checkpoint": lambda x, t: checkpointed(x),
    }[caller]

    def value(call):
        class Floored(NamedTuple):
            def init(self, actions):
                return jnp.zeros(actions)

            def update(self, state, regrets, t):
                return call(state + regrets, t)

            def weights(self, state):
                return jnp.maximum(state, 0)

        return kj.solve(kj.games.kuhn(), kj.solvers.regret_minimizer(Floored()), 6).value.item()

    before, settings.floor = value(call), -1.0
    assert value(call) == pytest.approx(value(lambda x, t: floored(x)), abs=1e-6) != before


def test_one_game_serves_both_precisions():
    game = kj.games.matrix([[3.0, 0.0], [1.0, 2.0]])
    jitted = jax.jit(lambda: kj.expected_value(game, kj.uniform_policy(game)))
    assert jitted()[0] == 1.5
    with jax.enable_x64(True):
        found = kj.expected_value(game, kj.uniform_policy(game))
    assert found.dtype == np.float64 and found.tolist() == [1.5, -1.5]
