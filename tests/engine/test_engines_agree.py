"""The fused engine against XLA, one step at a time from the same state, so no noise builds up."""

import chex
import jax
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.compiler import cpu
from kuhn_jax.engine import fused
from kuhn_jax.solvers import REGISTRY
from tests.engine.cases import slow_except
from tests.helpers import random_game

FUSED = [name for name in REGISTRY if name != "mccfr"]  # test_sampling.py has its two forms


def assert_steps_agree(game, solver, tolerance):
    seeds, state = np.arange(5), None
    for iterations in (0, 1, 1, 1, 1, 1):
        kernel, xla = (
            kj.solve(game, solver, iterations, seeds, state=state, horizon=10, engine=engine)
            for engine in ("fused", "xla")
        )
        assert (kernel.engine, xla.engine) == ("fused", "xla")
        chex.assert_trees_all_close(kernel, xla, atol=tolerance, rtol=tolerance)
        state = kernel.state


@pytest.mark.slow_except("dcfr-0")
@pytest.mark.parametrize("seed", slow_except(range(4), 0))
@pytest.mark.parametrize(
    "name", slow_except(FUSED, "dcfr", "pdcfr_plus", "gradient_descent", "mmd")
)
def test_on_random_games(name, seed, x64):
    game = random_game(seed * 11 + FUSED.index(name), 2 + seed % 2, zero_sum=seed % 3 == 0)
    assert_steps_agree(game, REGISTRY[name](init="random"), 1e-8)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", slow_except(["leduc(2)", "liars_dice(3)", "von_neumann(50)"], "von_neumann(50)")
)
def test_in_float32(name):
    assert_steps_agree(kj.load_game(name), kj.solvers.dcfr(init="random"), 1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", slow_except(["cfr_plus", "gradient_descent"], "cfr_plus"))
def test_the_gpus_program_of_width_1_on_the_cpu(name, monkeypatch, x64, on_cpu):
    def one_at_a_time(loop, form, device, runs, checkpoints, calls):
        sections = ("prepare steps", "prepare", "step", "assess", "tidy")
        return fused.FusedOnCpu(device, fused.UNROLLED, cpu.Executable(loop, 1, sections))

    monkeypatch.setattr(fused, "engine_for", one_at_a_time)
    assert_steps_agree(
        kj.games.kuhn(bet=np.linspace(0.5, 2, 5)), REGISTRY[name](init="random"), 1e-9
    )


@pytest.mark.parametrize("name", ["dcfr", "gradient_descent"])
def test_bits_depend_on_neither_the_width_nor_what_is_compiled(name, monkeypatch, on_cpu):
    solver, bets = REGISTRY[name](init="random"), np.linspace(0.5, 2, 37)
    monkeypatch.setattr(fused, "_COMPILE", 0)
    many = kj.solve(kj.games.kuhn(5, bet=bets), solver, 300, engine="fused")
    monkeypatch.setattr(fused, "_COMPILE", np.inf)
    chex.assert_trees_all_equal(kj.solve(kj.games.kuhn(5, bet=bets), solver, 300), many)
    alone = kj.solve(kj.games.kuhn(5, bet=bets[-1]), solver, 300, engine="fused")
    chex.assert_trees_all_equal(jax.tree.map(lambda x: x[-1], many), alone)


@pytest.mark.parametrize("gamma", [0.5, 1.0])
def test_the_average_has_a_slope_in_gamma(gamma, x64):
    def value(gamma):
        return kj.solve(kj.games.kuhn(), kj.solvers.dcfr(gamma=gamma, init="random"), 5).value

    slope = (value(gamma + 1e-6) - value(gamma - 1e-6)) / 2e-6
    assert abs(slope) > 1e-4 and jax.grad(value)(gamma) == pytest.approx(float(slope), rel=1e-5)
