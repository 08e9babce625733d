"""`doctor` beside a mock CUDA plugin, which fails in each of the ways that a real one can."""

import os
from pathlib import Path

import jax
import pytest

from kuhn_jax.engine.gpu import checkup
from tests.helpers import ROOT

pytestmark = pytest.mark.skipif(jax.default_backend() != "cpu", reason="a real plugin is running")

FAILS_TO_INITIALIZE = """
def initialize():
    raise RuntimeError("Unable to load cuDNN.\\nIs it installed?")
"""
FAILS_TO_IMPORT = 'raise ImportError("libcudart.so.12: cannot open shared object file")'
CRASHES = 'raise OSError("the driver is too old:\\nfound 470")'
BACK_END_FAILS = """
from jax.extend.backend import register_backend_factory

def start():
    raise RuntimeError("CUDA_ERROR_SYSTEM_DRIVER_MISMATCH")

def initialize():
    register_backend_factory("mock", start, priority=500, fail_quietly=True)
"""
FINDS_NO_CARD = "def initialize(): pass"


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        (FAILS_TO_INITIALIZE, "Unable to load cuDNN.\nIs it installed?"),
        pytest.param(FAILS_TO_IMPORT, "libcudart.so.12", marks=pytest.mark.slow),
        pytest.param(CRASHES, "too old:\nfound 470", marks=pytest.mark.slow),
        (BACK_END_FAILS, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"),
        pytest.param(FINDS_NO_CARD, "Unknown backend cuda", marks=pytest.mark.slow),
    ],
    ids=["initialize", "import", "crash", "back end", "no card"],
)
def test_the_doctor_fails_with_jaxs_message(plugin, message, monkeypatch):
    Path("jax_plugins").mkdir()
    Path("jax_plugins/xla_cuda12.py").write_text(plugin)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(Path.cwd()), str(ROOT)]))
    monkeypatch.delenv("JAX_PLATFORMS", raising=False)
    in_child = checkup._in_child

    def with_right_engines(task, *arguments, cpu_only=False):
        return in_child(task, cpu_only=cpu_only) if task == "devices" else {"figures": [1.0]}

    monkeypatch.setattr(checkup, "_in_child", with_right_engines)
    found = checkup.examine()
    assert not found["ok"] and message in "\n".join(found["problems"])
