"""Solve imperfect-information games by the thousand, and differentiate through them.

The names are listed in `__init__.pyi`. Each is imported on first use, so `import kuhn_jax` is
instant and loads nothing heavy.
"""

import lazy_loader

from kuhn_jax.core import forks as _forks
from kuhn_jax.core import pickling as _pickling

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _unpickle(version: int, kind: str, fields: dict) -> object:
    """Pickles name this function and no other, so it must never move."""
    from kuhn_jax.formats.saved import pickles

    return pickles.rebuild(version, kind, fields)


_pickling.open_old_names()
_forks.watch()
