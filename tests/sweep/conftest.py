import pytest

from kuhn_jax.engine.tiles import Tile


@pytest.fixture
def starts(monkeypatch):
    """For each tile that is launched: its runs, and the iterations behind it at first."""
    found, launch = {}, Tile.launch

    def watched(tile):
        found.setdefault(tile, (len(tile.runs), tile.done))
        launch(tile)

    monkeypatch.setattr(Tile, "launch", watched)
    return found.values()
