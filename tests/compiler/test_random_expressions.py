"""Random expressions, as machine code, interpreted, and by XLA.

A rounding error can grow without bound in a long expression. So XLA checks each operation on the
operands that the kernel itself gave it.
"""

import inspect
from typing import Any, NamedTuple

import hypothesis
import hypothesis.strategies as st
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from kuhn_jax.compiler import UnsupportedError
from kuhn_jax.compiler.scalars.unrolling import PRIMITIVES
from kuhn_jax.compiler.tracing import Trace
from tests.compiler.operations import operations_for
from tests.compiler.running import run, run_in_loops

SHAPE, RUNS = (2, 3), 150
INPUTS, CONSTANTS = 3, 3
KINDS = ["f4", "f8", "i4", "?", "u1", "i1", "i2", "u2", "u4", "i8", "u8"]
DTYPES = list(map(np.dtype, KINDS))


class Step(NamedTuple):
    """An operation, and the places of its operands among the inputs, constants and results."""

    operation: Any
    operands: list[int]


def special_values(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        sizes = np.array([0, 1, 2, 0.5, 3, 1e-9, 2e6, 2**31, 2**63, 1e30, np.inf, np.nan], dtype)
        return np.concatenate([sizes, -sizes])
    info = np.iinfo(dtype)
    small = np.array([0, 1, -1, 2, -2, 3, info.bits - 1, info.bits]).astype(dtype)
    return np.concatenate([small, np.array([info.min, info.max], dtype)])


def random_values(generator, dtype, shape):
    """Half of them are special."""
    if dtype.kind == "f":
        usual = generator.normal(size=shape) * 10.0 ** generator.integers(-2, 3, shape)
    else:
        usual = generator.integers(-(2**63), 2**63, shape) >> generator.integers(0, 64, shape)
    special = generator.choice(special_values(dtype), shape)
    return np.where(generator.random(shape) < 0.5, special, usual.astype(dtype))


@st.composite
def expressions(draw, dtype):
    """Every operation once, in any order. Most operands are inputs or constants."""
    steps = []
    for operation in draw(st.permutations(operations_for(dtype))):
        given = st.integers(0, INPUTS + CONSTANTS - 1)
        any_earlier = st.integers(0, INPUTS + CONSTANTS + len(steps) - 1)
        # Hypothesis starts with all zeros, which are here three different inputs.
        places = [draw(given | any_earlier) for _ in range(3)]
        count = INPUTS + CONSTANTS + len(steps)
        steps.append(Step(operation, [(place + k) % count for k, place in enumerate(places)]))
    return steps


def evaluate(steps, inputs, constants):
    """Each step's result, and all the operands that steps could choose from."""
    pool, results = [*inputs, *map(jnp.asarray, constants)], []
    for operation, operands in steps:
        results.append(operation(*(pool[place] for place in operands)))
        pool.append(jnp.resize(results[-1], SHAPE).astype(pool[0].dtype))
    return results, pool


def assert_agrees(found, expected, operation):
    source = inspect.getsource(operation)
    if found.dtype.kind != "f":
        np.testing.assert_array_equal(found, expected, err_msg=source, strict=True)
        return
    info = np.finfo(found.dtype)
    # A sine is accurate to the last places of 1, and not to its own.
    atol = 4 * info.eps if "sin" in source else 4 * info.tiny
    np.testing.assert_allclose(found, expected, 16 * info.eps, atol, err_msg=source, strict=True)


def check_random_expressions(dtype, examples):
    @hypothesis.settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],  # A failure already names one operation.
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(expressions(dtype), st.integers(0, 2**32))
    def check(steps, seed):
        generator = np.random.default_rng(seed)
        inputs = random_values(generator, dtype, (INPUTS, RUNS, *SHAPE))
        constants = random_values(generator, dtype, (CONSTANTS, *SHAPE))

        def function(*inputs):
            return evaluate(steps, inputs, constants)

        compiled = run(function, *inputs)
        for one, other in zip(compiled, run(function, *inputs, is_compiled=False), strict=True):
            np.testing.assert_array_equal(one, other, strict=True)

        def by_xla(pool):
            return [operation(*(pool[k] for k in operands)) for operation, operands in steps]

        results, pool = compiled[: len(steps)], compiled[len(steps) :]
        expected = jax.jit(lambda pool: jax.lax.map(by_xla, pool))(pool)
        for step, found, right in zip(steps, results, expected, strict=True):
            assert_agrees(found, np.asarray(right), step.operation)

    check()


@pytest.mark.slow
def test_a_few_expressions(x64, on_cpu):
    check_random_expressions(np.dtype(np.float32), 2)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_many_expressions(dtype, x64, on_cpu):
    check_random_expressions(dtype, 6)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", DTYPES[:5], ids=str)
def test_the_looped_form_agrees_or_declines(dtype, x64, on_cpu):
    inputs = random_values(np.random.default_rng(0), dtype, (INPUTS, RUNS, *SHAPE))
    operations, taken = operations_for(dtype), 0
    for operation in operations:
        try:
            (found,) = run_in_loops(operation, *inputs)
        except UnsupportedError:
            continue
        assert_agrees(found, run(operation, *inputs, is_compiled=False)[0], operation)
        taken += 1
    assert taken > len(operations) / 2


def test_the_expressions_use_every_primitive(x64):
    used = {"reshard"}  # It needs a mesh, so the engine's test of `shard_map` has it.
    for dtype in map(np.dtype, ("f4", "i4")):
        for operation in operations_for(dtype):
            trace = Trace(jax.make_jaxpr(operation)(*np.ones((3, *SHAPE), dtype)))
            used |= {equation.primitive.name for equation in trace.equations}
    assert used == PRIMITIVES
