"""The code of a GPU's threads, run on the CPU, against the CPU's own kernels."""

import ctypes

import chex
import jax
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.compiler import cpu, gpu
from kuhn_jax.compiler.builder import Builder, Pointer, Register
from kuhn_jax.compiler.gpu import ptx
from kuhn_jax.compiler.processor import host
from kuhn_jax.compiler.unrolled.reverse import tape_entries
from kuhn_jax.engine import fused

pytestmark = pytest.mark.usefixtures("on_cpu")

RUNS = gpu.WARP + 5
GUARD = 256  # bytes after each scratch array, which must stay as they are


class OnThreads(cpu.Launcher):
    """Runs each thread in turn, with scratch that starts full of rubbish."""

    def __init__(self, program, form):
        super().__init__(program, width=10**6)
        self.threads = fused.threads_for(program, form)
        builder, count = Builder(), ptx.pointer_count(program, self.threads)
        builder.declare(gpu.THREAD, [Register.of("i8"), *[Pointer.to("i4")] * count])
        with builder.function("launch", [Pointer.to("u8")]) as (pointers,):
            control, *arrays = (pointers.follow(k, "i4") for k in range(count))
            runs = control[0].astype("i8")
            with cpu.flushing_subnormals(builder, host()), builder.loop(runs) as run:
                builder.call(gpu.THREAD, run, control, *arrays)
        self.loaded = cpu.load(cpu.machine_code(str(ptx.linked(builder, self.threads)), host()))

    def launch(self, schedule, arguments, results):
        sizes = self.threads.scratch_bytes(len(arguments[0]), tape_entries(schedule))
        scratch = [np.full(size + GUARD, 255, np.uint8) for size in sizes]
        control = schedule.control(len(arguments[0]))
        arrays = [control, *arguments, *self.threads.tables, *results, *scratch]
        pointers = np.array([array.ctypes.data for array in arrays], np.uintp)
        entry = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self.loaded.get_function_address("launch"))
        entry(pointers.ctypes.data)
        assert all((array[-GUARD:] == 255).all() for array in scratch)


@pytest.fixture
def check(monkeypatch):
    """Holds a function's results on threads to those on the CPU, and gives the kinds it used."""

    def check(function):
        expected, kinds = function(), set()

        def kernel(program, form, *sizes):
            kinds.add(fused.gpu_kind(program, form))
            return OnThreads(program, form)

        monkeypatch.setattr(fused, "_kernel", kernel)
        chex.assert_trees_all_equal(function(), expected)
        return kinds

    return check


def solve(game, solver):
    """Past a tidying, with runs that freeze at different times."""
    targets = np.geomspace(1e-1, 1e-7, RUNS)
    return kj.solve(game, solver, 300, np.arange(RUNS), target_exploitability=targets)


@pytest.mark.slow_except("kuhn-in registers")
@pytest.mark.parametrize(("game", "kind"), [("kuhn", "in registers"), ("leduc(2)", "in memory")])
def test_unrolled(game, kind, check):
    def results():
        found = solve(kj.load_game(game), kj.solvers.dcfr(init="random"))
        return found.history, found.policy, found.state

    assert check(lambda: jax.jit(lambda: results())()) == {kind}


def test_a_gradient(check, x64):
    def loss(bets):
        found = solve(kj.games.kuhn(bet=bets), kj.solvers.dcfr(init="random"))
        return found.history.value.sum() + found.policy[0][:, 1].sum()

    assert "pullback" in check(lambda: jax.jit(jax.grad(loss))(np.linspace(0.5, 2, RUNS)))


def test_sampling(check):
    def results():
        found = solve(kj.games.kuhn(), kj.solvers.mccfr(baseline_rate=0.5))
        return found.history, found.policy

    assert check(lambda: jax.jit(lambda: results())()) == {"looped"}
