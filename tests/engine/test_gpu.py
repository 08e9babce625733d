"""The GPU path: what can be shown without a card."""

import json
import os
import re
import subprocess
import sys
import types
from pathlib import Path

import chex
import jax
import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.engine import runs_last, xla
from kuhn_jax.engine.memo import forget_programs
from kuhn_jax.engine.schedule import legs_through
from kuhn_jax.sweep.config.model import load_config
from kuhn_jax.sweep.execute import local
from kuhn_jax.sweep.plan.backlog import Backlog
from kuhn_jax.sweep.plan.grid import Grid, Shard
from kuhn_jax.sweep.storage.parts import Parts
from kuhn_jax.sweep.storage.store import Store
from tests.engine.programs import arguments_for
from tests.helpers import ROOT, coin_game

CARD = types.SimpleNamespace(platform="gpu", memory_stats=lambda: {"bytes_limit": 60 * 2**30})

# Kernels are per iteration for XLA, and per call for the fused engine. Bytes are per run.
IN_REGISTERS = {"kernels": 1, "bytes": 1350, "spilled": 0, "stack": 0}
BUDGETS = {
    ("xla", "kuhn", "cfr_plus", 2**12): {"kernels": 7, "bytes": 1550},
    ("xla", "kuhn", "cfr_plus", 2**18): {"kernels": 10, "bytes": 1500},
    ("xla", "leduc", "cfr_plus", 2**14): {"kernels": 16, "bytes": 33_000},
    ("fused", "kuhn", "cfr_plus", 2**18): IN_REGISTERS | {"registers": 200},
    ("fused", "kuhn", "gradient_descent", 2**18): IN_REGISTERS | {"registers": 192, "bytes": 1200},
    ("fused", "kuhn(11)", "cfr_plus", 2**18): IN_REGISTERS
    | {"registers": 255, "bytes": 4600, "spilled": 3400, "stack": 1800},
    # From here on a thread's slots are in global memory, and so count among the bytes.
    ("fused", "kuhn(13)", "cfr_plus", 2**18): IN_REGISTERS | {"registers": 128, "bytes": 8200},
    ("fused", "leduc", "cfr_plus", 2**14): IN_REGISTERS | {"registers": 128, "bytes": 50_000},
}


@pytest.mark.h100
@pytest.mark.skipif("CUDA_PACKAGES" not in os.environ, reason="run `make test-h100`")
@pytest.mark.parametrize("case", BUDGETS, ids=str)
def test_compiled_for_an_h100(case):
    arguments = ["-m", "tests.engine.h100", os.environ["CUDA_PACKAGES"], json.dumps(case)]
    done = subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    print(found := json.loads(done.stdout.splitlines()[-1]))
    assert found.keys() == BUDGETS[case].keys() and found["kernels"] > 0
    assert {name: found[name] for name, most in BUDGETS[case].items() if found[name] > most} == {}


GAMES = {
    "leduc": kj.games.leduc,
    "many cards": lambda: kj.games.kuhn(40, weights=np.ones(40)),
    "a tree": coin_game,
}


def solvers_and_games():
    """The usual tests take each solver on one game, and the games in turn."""
    for place, name in enumerate(kj.solvers.REGISTRY):
        usual = list(GAMES)[place % len(GAMES)]
        for game in GAMES:
            yield pytest.param(name, game, marks=[] if game == usual else [pytest.mark.slow])


@pytest.mark.parametrize(("name", "game"), list(solvers_and_games()))
def test_lowering_for_cuda(name, game):
    traced, inputs, carry = arguments_for(GAMES[game](), kj.solvers.REGISTRY[name](), 4)
    legs = legs_through(np.array([10]), np.array([10]), 0)
    advance = jax.jit(lambda inputs, carry: xla.advance(traced.loop, "gpu", inputs, carry, legs))
    text = jax.export.export(advance, platforms=["cuda"])(inputs, carry).mlir_module()
    assert "stablehlo.while" in text
    assert ("stablehlo.scatter" in text) == (name == "mccfr")
    assert all("HIGHEST, HIGHEST" in line for line in re.findall(r"stablehlo\.dot.*", text))


@pytest.mark.slow
def test_the_gpus_layout_of_the_xla_engine_on_the_cpu(monkeypatch, x64):
    def advance(engine, traced, *arguments):
        return xla.launch(engine.device, xla.advance, (traced.loop, "gpu"), *arguments)

    monkeypatch.setattr(xla.Xla, "advance", advance)
    game = kj.games.leduc(2, bet1=[1.3, 2.1])
    one, other = (kj.solve(game, iterations=8, engine=engine) for engine in ("xla", "fused"))
    np.testing.assert_allclose(one.history.nash_conv, other.history.nash_conv, atol=1e-10)


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["dcfr", "mccfr"])
def test_bursts_of_steps_change_no_result(solver, monkeypatch):
    """Legs of 20, 30 and 50 steps have both bursts and steps left over, and one is tidied."""
    game, solver = kj.games.kuhn(bet=[1.3, 2.1]), kj.solvers.REGISTRY[solver](init="random")
    plain = kj.solve(game, solver, 300, engine="xla")
    forget_programs()
    jax.clear_caches()
    iterate = runs_last.iterate
    monkeypatch.setattr(
        runs_last, "iterate", lambda step, x, times, _: iterate(step, x, times, "gpu")
    )
    chex.assert_trees_all_equal(kj.solve(game, solver, 300, engine="xla").history, plain.history)


def test_a_shards_tiles_fit_its_own_work():
    grid, solves, filled = Grid(*load_config(ROOT / "configs/gpu.yaml")), 0, 0
    backlog = Backlog(grid, Shard(0, 16), Parts(Store("out")))
    for group in grid.groups:
        left = backlog.solves_left(group)
        size = local.lanes_on([CARD], group.games.example.shape, group.solves, left)
        counts = [len(chunk.seeds) for chunk in backlog.chunks(group, size)]
        solves, filled = solves + sum(counts), filled + sum(-(-n // size) * size for n in counts)
    assert solves == 246_267 and filled < 1.07 * solves


@pytest.mark.slow
def test_a_cuda_back_end_that_fails_keeps_its_message_and_spares_the_cpu():
    Path("jax_plugins").mkdir()
    Path("jax_plugins/broken.py").write_text(
        "from jax.extend import backend\n"
        "def start(): raise RuntimeError('the driver is too old')\n"
        "def initialize(): backend.register_backend_factory('cuda', start, priority=900, "
        "fail_quietly=False)\n"
    )
    Path("c.yaml").write_text("games: [kuhn]")
    arguments = ["sweep", "--config", "c.yaml", "--no-report", "--device"]
    pretend = "import jax._src.hardware_utils as h; h.has_visible_nvidia_gpu = lambda: True; "
    program = [sys.executable, "-c", pretend + "import kuhn_jax.cli as c; c.main()"]
    environment = {k: v for k, v in os.environ.items() if k != "JAX_PLATFORMS"}
    on_gpu, on_cpu = (
        subprocess.run(
            [*program, *arguments, kind], env=environment, capture_output=True, text=True
        )
        for kind in ("gpu", "cpu")
    )
    assert on_gpu.returncode == 2 and "the driver is too old" in on_gpu.stderr
    assert "no GPU was found" not in on_gpu.stderr and on_cpu.returncode == 0


@pytest.mark.slow
def test_the_doctor_needs_no_config_libraries():
    for name in ("pydantic", "ruamel"):
        Path(f"{name}.py").write_text("raise ImportError")
    # Some releases of typer need pydantic to parse arguments, so the command is called directly.
    script = "import kuhn_jax.cli.app as a, typer\ntry: a.doctor.doctor(True)\n"
    script += "except typer.Exit as exit: raise SystemExit(exit.exit_code)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    found = json.loads(done.stdout)
    assert done.returncode == 0 and found["versions"]["jax"] == jax.__version__
    assert {(c["engine"], c["verdict"]) for c in found["checks"]} == {
        ("xla", "right"),
        ("fused", "right"),
    }
    assert all(check["run_iterations_per_second"] > 0 for check in found["checks"])
