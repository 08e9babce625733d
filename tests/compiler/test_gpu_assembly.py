"""Every kind of kernel assembles for an H100, with a small stack."""

import os

import pytest

import kuhn_jax as kj
from kuhn_jax.engine import fused
from kuhn_jax.engine.transformations import derivatives
from kuhn_jax.sweep.config.model import load_config
from kuhn_jax.sweep.plan.grid import Grid
from tests.compiler.ptxas import assemble
from tests.engine.programs import arguments_for
from tests.helpers import ROOT

pytestmark = [
    pytest.mark.h100,
    pytest.mark.skipif("CUDA_PACKAGES" not in os.environ, reason="run `make test-h100`"),
]

MOST_STACK = 2000  # The driver reserves it for every thread that the card can hold.


def loop_of(game, solver):
    return arguments_for(game, solver, 1)[0].loop


def stack(program, form=fused.UNROLLED):
    return assemble(program, form, os.environ["CUDA_PACKAGES"])["stack"]


@pytest.mark.parametrize("name", ["cfr_plus", "dcfr", "pcfr_plus"])
def test_every_shape_of_the_config_for_gpus(name):
    groups = Grid(*load_config(ROOT / "configs/gpu.yaml")).groups
    games = {group.games.example.shape: group.games.example for group in groups}
    solver = kj.solvers.REGISTRY[name](init="random")
    stacks = [stack(loop_of(game, solver)) for game in games.values()]
    assert len(stacks) == 14 and max(stacks) < MOST_STACK


@pytest.mark.parametrize("game", ["kuhn", "leduc"])
def test_derivatives(game):
    loop = loop_of(kj.load_game(game), kj.solvers.dcfr())
    floats = tuple(k for k, like in enumerate(loop.inputs) if like.dtype.kind == "f")
    moving = derivatives.what_moves(loop, floats)
    assert stack(derivatives.tangent_loop(loop, moving)) < MOST_STACK
    assert stack(derivatives.pullback(loop, moving, moving.outputs)) < MOST_STACK


@pytest.mark.parametrize("sampling", ["external", "outcome"])
def test_sampling(sampling):
    loop = loop_of(kj.games.leduc(), kj.solvers.mccfr(sampling, baseline_rate=0.5))
    assert stack(loop, fused.LOOPED) < MOST_STACK


def test_what_cannot_suit_a_thread_is_declined_with_the_reason():
    loop = loop_of(kj.games.liars_dice(5), kj.solvers.cfr_plus())
    assert "too much for one thread" in fused.objection(loop, fused.LOOPED, "gpu")
