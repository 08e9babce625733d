"""The fused engine's compiler, on plain functions of arrays."""

import os
import re
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from kuhn_jax.compiler import UnsupportedError, cache, cpu
from kuhn_jax.compiler.processor import Processor
from kuhn_jax.compiler.unrolled.kernel import FunctionKernel
from tests.compiler.running import program, run

PRECISIONS = pytest.mark.parametrize("dtype", [np.float32, np.float64])
SPECIAL = [0.0, 1.0, -1.0, 2.0, -2.5, 0.5, 1e-30, 1e30, -1e30, np.inf, -np.inf, np.nan]


@PRECISIONS
@pytest.mark.parametrize(
    ("name", "ulps"), [("exp", 2), ("log", 2), ("log1p", 4), ("expm1", 4), ("tanh", 6)]
)
def test_elementary_functions_in_units_of_the_last_place(name, ulps, dtype, x64):
    generator, reach = np.random.default_rng(0), -np.log(np.finfo(dtype).tiny) - 1
    wide, near = generator.uniform(-reach, reach, 20_000), generator.normal(0, 0.5, 20_000)
    x = np.concatenate([wide, near, np.exp(wide), 1 + near, SPECIAL]).astype(dtype)
    with np.errstate(all="ignore"):
        exact = getattr(np, name)(x.astype(np.longdouble))
        rounded = exact.astype(dtype)
    (found,) = run(getattr(jnp, name), x)
    usual = np.isfinite(rounded) & (abs(rounded) >= np.finfo(dtype).tiny)
    assert (abs(found[usual] - exact[usual]) / np.spacing(abs(rounded[usual]))).max() <= ulps
    np.testing.assert_allclose(found[~usual], rounded[~usual], atol=np.finfo(dtype).tiny, rtol=0)


@PRECISIONS
def test_special_values_come_out_as_in_xla(dtype, x64):
    def pairs(x, y):
        return jnp.maximum(x, y), jnp.minimum(x, y), x / y, x < y, jnp.sign(x), jax.nn.sigmoid(x)

    x, y = (grid.ravel() for grid in np.meshgrid(*[np.array(SPECIAL, dtype)] * 2))
    for found, expected in zip(run(pairs, x, y), pairs(jnp.asarray(x), y), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=np.finfo(dtype).tiny)
    np.testing.assert_allclose(run(jnp.power, x, y)[0], jnp.power(x, y), rtol=3e-5)


FUNCTIONS = {
    "movement": lambda x, n: (
        jnp.pad(x.T[::-1, 1::2], 1),
        jnp.roll(x, 1, 1),
        jnp.tile(x[0], 2),
        jnp.stack(jnp.split(x, 2, axis=1)),
        *jnp.unstack(x),
    ),
    "reductions": lambda x, n: (
        x.sum(0),
        x.prod(),
        x.max(1),
        x.min(),
        x.argmax(1),
        x.argmin(0),
        (x > 0).any(0),
        (x > 0).all(1),
        n.max(),
        (-abs(n) - 1).max(),
    ),
    "running": lambda x, n: (x.cumsum(1), x.cumprod(0), lax.cummax(x, 1, reverse=True)),
    "products": lambda x, n: (x @ x.T, jnp.einsum("ij,ij->i", x, x), jnp.linalg.norm(x)),
    "indexing": lambda x, n: (
        x[np.array([2, 0]), np.array([1, 3])],
        x.at[np.array([0, 0, 2])].add(x),
        x.at[1, 2].set(7),
        x.at[np.array([5])].get(mode="fill", fill_value=3),
        x[n[0]],
    ),
    "whole numbers": lambda x, n: (
        n // n[::-1],
        n % 3,
        n << 2,
        n >> 1,
        ~n & 5,
        abs(n),
        n.astype(np.uint32) * np.uint32(0x9E3779B9) >> 7,
        (3 * x).astype(np.int32),
        n / 2,
    ),
    "control": lambda x, n: (
        lax.cond(x[0, 0] > 0, jnp.sin, jnp.cos, x),
        lax.switch(n[1], [jnp.floor, jnp.ceil, jnp.abs], x),
        lax.scan(lambda c, row: (c * row.sum() + n[0], c - row), 1.0, x, reverse=True),
        lax.fori_loop(0, 3, lambda k, y: y * y + k, x),
    ),
    "derivatives": lambda x, n: jax.grad(lambda x: jax.nn.logsumexp(x[1:] ** 3).sum())(x),
    "signs": lambda x, n: (-x[0] - x[1], -x[0] * -x[1], x[0] - -x[1] * x[2], 1 * x + 0, -(-x)),  # noqa: B002
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_primitives_against_xla(name, x64):
    generator, function = np.random.default_rng(1), FUNCTIONS[name]
    arrays = generator.normal(size=(11, 3, 4)), generator.integers(-4, 5, (11, 3), np.int32)
    compiled, interpreted = run(function, *arrays), run(function, *arrays, is_compiled=False)
    expected = jax.tree.leaves(jax.jit(jax.vmap(function))(*arrays))
    for one, other, right in zip(compiled, interpreted, expected, strict=True):
        np.testing.assert_array_equal(one, other)
        np.testing.assert_allclose(one, right, rtol=1e-12, atol=1e-14, strict=True)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (jnp.sort, "the primitive sort"),
        (lambda x: x.astype(jnp.float16) * 2, "float16"),
        (lambda x: x + jax.random.normal(jax.random.key(0)), "jax.random"),
        (lambda x: (jax.debug.print("{}", x), x)[1], "an effect"),
    ],
)
def test_what_it_cannot_take_is_named(function, message):
    with pytest.raises(UnsupportedError, match=message):
        run(function, np.ones((1, 3), np.float32))


def test_subnormals_are_flushed_inside_a_kernel_only():
    x = np.array([1e-20], np.float32)
    assert run(lambda x: x * x, x)[0] == 0 < x * x


def assembly(builder, processor):
    parsed = cpu.llvm.parse_assembly(str(builder))
    parsed.triple = processor.triple
    return processor.machine().emit_assembly(parsed)


@PRECISIONS
@pytest.mark.parametrize(
    ("processor", "register"),
    [
        (Processor("x86_64-unknown-linux-gnu", "haswell", "+avx2,+fma"), "%ymm"),
        (Processor("x86_64-unknown-linux-gnu", "skylake-avx512", "+avx512f"), "%zmm"),
        (Processor("aarch64-unknown-linux-gnu", "neoverse-n1", "+neon"), "fmla\tv"),
        (Processor("arm64-apple-darwin", "apple-m1", "+neon"), "fmla."),
    ],
)
def test_other_processors_get_vector_code_that_calls_no_library(processor, register, dtype, x64):
    function = program(lambda x: jnp.exp(x) / jnp.log(x) + jnp.sin(x), np.ones((1, 3), dtype))
    width = processor.vector_bytes // np.dtype(dtype).itemsize
    module = cpu.module(FunctionKernel(function), width, ("function",), processor)
    text = assembly(module.builder, processor) + assembly(*module.parts, processor)
    register = register.replace("fmla", "fmul") if np.dtype(dtype) == np.float64 else register
    assert register in text and not re.search(r"\b_?(exp|log|sin|roundeven|floor|fma)f?\b", text)


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:-1] + b"?"]
)
def test_a_damaged_kernel_is_replaced(damage, tmp_path, monkeypatch):
    built, original = [], cpu._built
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(cpu, "_built", lambda *xs: (built.append(1), original(*xs))[1])

    def check(builds):
        assert run(lambda x: x * 3, np.float32([2]))[0] == 6 and len(built) == builds

    check(1)
    check(1)
    (entry,) = (tmp_path / "kernels").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    check(2)
    check(2)


def test_kernels_that_differ_in_a_constant_do_not_share_an_entry():
    x = np.ones((1, 2000), np.float32)
    for k in (1, 2):
        table = np.where(np.arange(2000) == 1000, k, 0).astype(np.float32)
        assert run(lambda x, table=table: x @ table, x)[0] == k
        inner = run(lambda x, table=table: lax.cond(x[0] > 0, lambda: x @ table, x.sum), x)
        assert inner[0] == k


@pytest.mark.slow
def test_a_second_process_finds_every_kernel():
    script = "import kuhn_jax as kj; kj.solve(kj.games.kuhn(), kj.solvers.dcfr(init='random'), 2)"
    found = []
    for _ in range(2):
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": "cache"}
        subprocess.run([sys.executable, "-c", script], env=environment, check=True)
        found.append(sorted(os.listdir("cache/kernels")))
    assert found[0] == found[1] != []
