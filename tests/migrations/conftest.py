from tests.sweep.conftest import starts

__all__ = ["starts"]
