"""Every config that we ship runs clean, shortened, on two threads.

Each gets a new process, so that its threads are the first to need whatever is built lazily.
"""

import json
import subprocess
import sys

import pytest

from tests.helpers import ROOT

CONFIGS = [*sorted((ROOT / "configs").glob("*.yaml")), ROOT / "kuhn_jax/cli/starter.yaml"]
ON_TWO_THREADS = """
import kuhn_jax.cli, kuhn_jax.sweep.execute.local as local
local.cores = lambda: 2
kuhn_jax.cli.main()
"""
# Each pair of a shape of game and a solver is a program to compile, and that is all of the cost.
# So a config runs in parts: every game with one solver, and every solver with one game.
PARTS = {
    "benchmark-games.yaml": [["solvers=dcfr"], ["games=kuhn"]],
    "flops.yaml": [["games.0.board=[As8d3c, Th6h2h]"]],
    "gpu.yaml": [
        [
            "games.kuhn.cards=[3, 13]",
            "games.kuhn.bet=[0.01, 10]",
            "games.leduc.bet1=0.25",
            "games.leduc.bet2=16",
            "games.von_neumann.bet=[0.1, 10]",
            "solvers={name: dcfr, init: random}",
        ],
        ["games=kuhn"],
    ],
    "grid.yaml": [["solvers={name: dcfr, init: random}"], ["games=kuhn"]],
    "paper.yaml": [["solvers=pdcfr.py:pdcfr"], ["games=kuhn"]],
    "sampling.yaml": [["games=kuhn"]],
    "solvers.yaml": [["games=kuhn"]],
}


@pytest.mark.slow
@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.name)
def test_a_shipped_config_runs_on_two_threads(config):
    for number, part in enumerate(PARTS.get(config.name, [[]])):
        arguments = ["sweep", "--config", config, "--output", f"out-{number}", "--json"]
        arguments += [f"--set={change}" for change in ["iterations=3", "seeds=1", *part]]
        done = subprocess.run(
            [sys.executable, "-c", ON_TWO_THREADS, *arguments], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        summary = json.loads(done.stdout)
        assert summary["solved"] == summary["runs"] > (15 if config.stem == "landscape" else 0)
        assert summary["answers"] and not summary["failures"]
        assert not [note for note in summary["notes"] if "Error" in note]
