import pytest

from kuhn_jax.engine import tiles


@pytest.fixture
def short_launches(monkeypatch):
    """Each launch is one iteration, as it is on a wide flop."""
    monkeypatch.setattr(tiles, "_FIRST_ITERATIONS", 1)
    monkeypatch.setattr(tiles, "_LAUNCH_SECONDS", 0)
