"""`solve` under JAX's transformations, against a plain loop over the solver's own methods."""

import functools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import kuhn_jax as kj
from kuhn_jax.compiler import cpu
from tests.engine.cases import slow_except
from tests.engine.learners import Hedge, TidyHedge, pennies

pytestmark = pytest.mark.usefixtures("x64", "on_cpu")
slow = functools.partial(pytest.param, marks=pytest.mark.slow)
ENGINES = pytest.mark.parametrize("engine", ["fused", slow("xla")])
POINT = np.array([2.0, 0.5])  # The stake and the rate.


def plain_values(game, solver, iterations):
    """The value after each iteration, with no engine."""

    def step(state, t):
        state = solver.step(game, state)
        if hasattr(solver, "tidy"):
            state = lax.cond(t % 256 == 0, solver.tidy, lambda state: state, state)
        return state, kj.expected_value(game, solver.policy(game, state))[0]

    start = jax.tree.map(jnp.asarray, solver.init(game, None, iterations))
    return lax.scan(step, start, jnp.arange(1, iterations + 1))[1]


def assert_close(found, expected):
    chex.assert_tree_all_finite(found)
    chex.assert_trees_all_close(found, expected, rtol=1e-8, atol=1e-11)


def assert_same_slopes(function, plain, point=POINT):
    expected = jax.jit(jax.jacfwd(plain))(point)
    assert all(np.any(abs(leaf) > 1e-6) for leaf in jax.tree.leaves(expected))
    assert_close(jax.jit(jax.jacrev(function))(point), expected)
    assert_close(jax.jit(jax.jacfwd(function))(point), expected)


def over_points(function):
    return lambda x: jax.vmap(function)(jnp.stack([x, x / 2, x * 1.5]))


def summed(function):
    return lambda x: function(x).sum()


def in_a_scan(function):
    return lambda x: lax.scan(lambda x, _: (x + function(x) / 4, None), x, length=3)[0].sum()


def in_a_branch(function):
    return lambda x: lax.cond(x[0] > 1.5, function, jnp.sum, x)


def sharded(function):
    mesh, rows = jax.sharding.Mesh(jax.devices("cpu")[:1], "rows"), jax.P("rows")
    mapped = jax.shard_map(
        jax.vmap(function), mesh=mesh, in_specs=rows, out_specs=rows, check_vma=False
    )
    return lambda x: mapped(jnp.stack([x, x / 2]))


TRANSFORMATIONS = {
    "jit": jax.jit,
    "grad": jax.grad,
    "jvp": lambda f: lambda x: jax.jvp(f, [x], [x]),
    "vmap of vmap": lambda f: over_points(over_points(f)),
    "jit of vmap of grad": lambda f: jax.jit(over_points(jax.value_and_grad(f))),
    "grad of jit of vmap": lambda f: jax.grad(summed(jax.jit(over_points(f)))),
    "grad of scan": lambda f: jax.grad(in_a_scan(f)),
    "grad of checkpoint": lambda f: jax.grad(jax.checkpoint(lambda x: f(x) ** 2)),
    "vmap of grad of cond": lambda f: over_points(jax.grad(in_a_branch(f))),
    "linearize": lambda f: lambda x: jax.linearize(f, x)[1](x),
    "jacrev of vmap": lambda f: jax.jacrev(over_points(f)),
    "jacfwd of vmap": lambda f: jax.jacfwd(over_points(f)),
    "hessian": jax.hessian,
    "jacfwd of jacfwd": lambda f: jax.jacfwd(jax.jacfwd(f)),
    "jacrev of jacfwd": lambda f: jax.jacrev(jax.jacfwd(f)),
    "jacrev of jacrev": lambda f: jax.jacrev(jax.jacrev(f)),
    "grad of shard_map": lambda f: jax.jit(jax.grad(summed(sharded(f)))),
}
USUAL = ["grad", "jvp", "jit of vmap of grad"]


@pytest.mark.slow_except("jvp-fused")
@ENGINES
@pytest.mark.parametrize("name", slow_except(TRANSFORMATIONS, *USUAL))
def test_transformations(name, engine):
    def value(x):
        return kj.solve(pennies(x[0]), Hedge(x[1]), 7, engine=engine).value

    def plain(x):
        return plain_values(pennies(x[0]), Hedge(x[1]), 7)[-1]

    transform = TRANSFORMATIONS[name]
    assert_close(transform(value)(POINT), jax.jit(transform(plain))(POINT))


@pytest.mark.parametrize("name", ["jit", "grad", "jvp", "jit of vmap of grad", "grad of scan"])
def test_the_kernel_does_the_work(name, monkeypatch):
    launched, fill = set(), cpu.Executable.fill

    def spy(kernel, *arguments):
        launched.add(kernel.program)
        fill(kernel, *arguments)

    def value(x):
        return kj.solve(pennies(x[0]), Hedge(x[1]), 7).value

    monkeypatch.setattr(cpu.Executable, "fill", spy)
    jax.block_until_ready(TRANSFORMATIONS[name](value)(POINT))
    expected = {"jit": ["Loop"], "jvp": ["Loop", "Loop"]}.get(name, ["Loop", "Pullback"])
    assert sorted(map(repr, launched)) == expected


@pytest.mark.slow
@ENGINES
def test_the_history_and_a_metric_across_tidies(engine):
    stops = np.array([1, 255, 256, 257, 512, 600])
    metrics = {"squared": lambda game, policy: kj.expected_value(game, policy)[0] ** 2}

    def history(x):
        options = {"checkpoints": stops, "metrics": metrics, "engine": engine}
        solution = kj.solve(pennies(x[0]), TidyHedge(x[1] / 10), 600, **options)
        return solution.history.value + solution.history.metrics["squared"] + solution.value

    def plain(x):
        values = plain_values(pennies(x[0]), TidyHedge(x[1] / 10), 600)[stops - 1]
        return values + values**2 + values[-1]

    assert_same_slopes(history, plain)


@pytest.mark.slow
@ENGINES
def test_through_states_that_are_due_to_be_tidied_at_different_times(engine):
    def values(x):
        game, solver = pennies(x[0]), TidyHedge(x[1] / 10)
        states = [kj.solve(game, solver, n, horizon=9, engine=engine).state for n in (250, 253)]
        both = jax.tree.map(lambda *leaves: jnp.stack(leaves), *states)
        return kj.solve(game, solver, 9, state=both, engine=engine).value

    def plain(x):
        return plain_values(pennies(x[0]), TidyHedge(x[1] / 10), 262)[np.array([258, 261])]

    assert_same_slopes(values, plain)


@ENGINES
def test_runs_that_meet_a_target_at_different_times(engine):
    def solve(x, targets):
        options = {"target_exploitability": targets, "checkpoints": range(1, 30), "engine": engine}
        return kj.solve(pennies(x[0]), Hedge(x[1] / 5), 30, **options)

    curve = np.asarray(solve(POINT, np.zeros(4)).history.exploitability[0])
    targets = np.append(curve[[0, 2, 6]] + 1e-9, 0)
    stops = np.asarray(solve(POINT, targets).iterations)
    assert stops.tolist() == [1, 3, 7, 30]
    assert_same_slopes(
        lambda x: solve(x, targets).value,
        lambda x: plain_values(pennies(x[0]), Hedge(x[1] / 5), 30)[stops - 1],
    )


@pytest.mark.slow
@ENGINES
@pytest.mark.parametrize("last", [0, 3, 7, 50])
def test_truncate_makes_the_earlier_state_a_constant(last, engine):
    def value(x):
        return kj.solve(pennies(x[0]), Hedge(x[1]), 7, truncate=last, engine=engine).value

    def plain(x):
        game, solver = pennies(x[0]), Hedge(x[1])
        state = solver.init(game, None, 7)
        for left in reversed(range(7)):
            state = solver.step(game, state)
            state = lax.stop_gradient(state) if left == last else state
        return kj.expected_value(game, solver.policy(game, state))[0]

    assert_same_slopes(value, plain)


def network(weights, regrets):
    return jnp.tanh(regrets[:, None] * weights["inner"]) @ weights["outer"]


@ENGINES
@pytest.mark.parametrize("held", ["in the solver", "in a closure"])
def test_a_networks_weights_that_all_runs_share(held, engine):
    stakes, weights = np.array([1.0, 2, 3]), {"inner": POINT, "outer": np.array([0.3, 1.1])}

    def values(weights):
        partial = jax.tree_util.Partial if held == "in the solver" else functools.partial
        solver = Hedge(0.5, partial(network, weights))
        return kj.solve(pennies(stakes[:, None, None]), solver, 7, engine=engine).value

    def plain(weights):
        solver = Hedge(0.5, functools.partial(network, weights))
        return jax.vmap(lambda stake: plain_values(pennies(stake), solver, 7)[-1])(stakes)

    assert_same_slopes(values, plain, weights)


@ENGINES
@pytest.mark.parametrize("iterations", [0, slow(4)])
def test_a_starting_state(iterations, engine):
    game, solver = pennies(2.0), Hedge()

    def start(x):
        return solver.init(game, None, 0)._replace(logits=[x, x**2])

    def results(x):
        solution = kj.solve(game, solver, iterations, state=start(x), engine=engine)
        return solution.value, solution.policy[0], solution.last_policy[1], solution.state.logits

    def plain(x):
        state = start(x)
        for _ in range(iterations):
            state = solver.step(game, state)
        policy = solver.policy(game, state)
        return kj.expected_value(game, policy)[0], policy[0], policy[1], state.logits

    assert_same_slopes(results, plain)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["jit", "grad", "jvp"])
@pytest.mark.parametrize("ordered", [False, True])
def test_a_step_can_print(name, ordered, capsys):
    class Printing(Hedge):
        def step(self, game, state):
            jax.debug.print("{}", state.iteration, ordered=ordered)
            return super().step(game, state)

    TRANSFORMATIONS[name](lambda x: kj.solve(pennies(x[0]), Printing(x[1]), 3).value)(POINT)
    jax.effects_barrier()
    printed = capsys.readouterr().out.split()
    assert printed[:3] == ["0", "1", "2"]
    assert name == "grad" or len(printed) == 3  # A gradient takes the steps again.


@pytest.mark.slow
@pytest.mark.parametrize("debugging", [jax.debug_nans, jax.disable_jit])
def test_a_gradient_while_debugging(debugging):
    gradient = jax.grad(lambda x: kj.solve(pennies(x[0]), Hedge(x[1]), 2).value)
    expected = gradient(POINT)
    with debugging(True):
        assert_close(gradient(POINT), expected)


@pytest.mark.slow
def test_debug_nans_finds_one_in_a_step():
    with jax.debug_nans(True), pytest.raises(FloatingPointError):
        kj.solve(pennies(2.0), Hedge(0.5, jnp.log), 2)


def gradient_of_so_many(iterations, engine):
    def value(rate):
        return kj.solve(pennies(2.0), Hedge(rate), iterations, engine=engine).value

    return jax.jit(jax.grad(value))


def test_the_kernels_memory_for_a_gradient_grows_as_the_square_root(monkeypatch):
    sizes, allocate = [], cpu.aligned
    monkeypatch.setattr(cpu, "aligned", lambda size: sizes.append(size) or allocate(size))
    monkeypatch.setattr("kuhn_jax.engine.fused._CACHED_CARRIES", 0)

    def most_bytes(iterations):
        gradient_of_so_many(iterations, "fused")(0.01).block_until_ready()
        return max(sizes)

    short, long = most_bytes(2500), most_bytes(250_000)
    assert 5 * short < long < 11 * short


@pytest.mark.slow
def test_xlas_memory_for_a_gradient_grows_as_the_square_root():
    programs = (gradient_of_so_many(n, "xla").lower(0.01).compile() for n in (10**4, 10**6))
    short, long = (program.memory_analysis().temp_size_in_bytes for program in programs)
    assert long < 11 * short
