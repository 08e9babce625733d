"""Modules that have moved since a release. A pickle names a class by the module it was in."""

import importlib
import sys
import types
from collections.abc import Callable
from typing import Any

_MOVED = {
    "kuhn_jax.core.rows": "kuhn_jax.core.indexing",
    "kuhn_jax.games.betting": "kuhn_jax.games.poker.released",
    "kuhn_jax.games.poker_shape": "kuhn_jax.games.poker.released",
    "kuhn_jax.games.poker.spot_shape": "kuhn_jax.games.poker.holdem.shape",
    "kuhn_jax.solvers.solution": "kuhn_jax.engine.solution",
}


class _Moved(types.ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(importlib.import_module(_MOVED[self.__name__]), name)


def released_classes(module: str, *names: str) -> Callable[[str], Any]:
    """A `__getattr__` for a module that is still there, but whose solver classes are not."""

    def find(name: str) -> Any:
        if name not in names:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return getattr(importlib.import_module("kuhn_jax.migrations.solvers"), name)

    return find


def keep_old_names() -> None:
    sys.modules.update({name: _Moved(name) for name in _MOVED})
