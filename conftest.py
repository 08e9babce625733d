"""Settings shared by the tests and the docstring examples."""

import gc
import os
import tempfile
from pathlib import Path

import jax
import jax.numpy as jnp
import matplotlib
import pytest

import kuhn_jax as kj

matplotlib.use("Agg")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # workers share a GPU

# One compilation cache serves all workers and the commands that the tests start.
if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
    _cache = tempfile.TemporaryDirectory()
    os.environ["JAX_COMPILATION_CACHE_DIR"] = _cache.name
jax.config.update("jax_compilation_cache_dir", os.environ["JAX_COMPILATION_CACHE_DIR"])
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"

# Neither changes a result. Under pytest the call stack is deep, and JAX would copy it into every
# operation of every program. Python would search JAX's many small objects for cycles all the time.
jax.config.update("jax_traceback_in_locations_limit", 0)
gc.set_threshold(200_000, 20, 20)

_MAPS = Path("/proc/self/maps")
_MANY_MAPS = 25_000  # Linux allows a process 65,530 by default.


@pytest.fixture(autouse=True)
def _sandbox(doctest_namespace, tmp_path, monkeypatch):
    doctest_namespace.update(kj=kj, jax=jax, jnp=jnp)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True, scope="module")
def _free_programs():
    """Test files share their compiled programs, until those hold too many maps of memory."""
    yield
    if not _MAPS.exists() or _MAPS.read_text().count("\n") < _MANY_MAPS:
        return
    from kuhn_jax.engine.memo import forget_programs

    forget_programs()
    jax.clear_caches()


@pytest.fixture
def on_cpu():
    """For a test of the CPU's own code, on a machine that has a GPU."""
    with jax.default_device(jax.devices("cpu")[0]):
        yield


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Of a test that is marked `slow_except(id)`, only the case with that id is a usual one."""
    for item in items:
        marker = item.get_closest_marker("slow_except")
        if marker is not None and item.callspec.id not in marker.args:
            item.add_marker(pytest.mark.slow)
