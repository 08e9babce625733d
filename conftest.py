"""Settings shared by the tests and the docstring examples."""

import os
import tempfile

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


@pytest.fixture(autouse=True)
def _sandbox(doctest_namespace, tmp_path, monkeypatch):
    doctest_namespace.update(kj=kj, jax=jax, jnp=jnp)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True, scope="module")
def _free_programs():
    """Each compiled kernel maps memory, and a process may hold only so many maps."""
    yield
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
