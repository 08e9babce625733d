"""How games, solvers and results are pickled, and how an earlier release's pickles get in.

A pickle usually names each class by its module, which would freeze the package's layout. Today's
pickles hold the versioned form of `formats/saved` instead, and name only `kuhn_jax._unpickle`.

Earlier pickles do name modules and classes. Python asks `migrations` for any that are gone, and a
class that is still here hands the old attributes to `migrations`. Nothing else imports it for this.
"""

import functools
import sys
import types
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from typing import Any


class Pickled:
    """A base for each class that users may pickle. `formats/saved/kinds.py` lists what is kept."""

    def __reduce_ex__(self, protocol: Any) -> Any:
        from kuhn_jax.formats.saved import pickles

        return pickles.reduce(self, protocol)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """Today's pickles never call this, since they build each object whole."""
        from kuhn_jax.migrations import pickles

        vars(self).update(pickles.current_attributes(type(self), attributes))


def open_old_names() -> None:
    """Let `pickle.load` find the modules and classes of earlier releases."""
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _OldNames())  # type: ignore[arg-type]


class _OldNames:
    """Finds the package's modules as Python does, and turns to `migrations` for what is missing."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> Any:
        if not name.startswith("kuhn_jax.") or name.startswith("kuhn_jax.migrations"):
            return None
        spec: ModuleSpec | None = PathFinder.find_spec(name, path)
        if spec is None:
            from kuhn_jax.migrations import pickled_names

            return pickled_names.module_spec(name)
        if type(spec.loader) is SourceFileLoader:
            spec.loader = _LoaderWithOldClasses(name, spec.loader.path)
        return spec


class _LoaderWithOldClasses(SourceFileLoader):
    def create_module(self, spec: ModuleSpec) -> types.ModuleType:
        module = types.ModuleType(spec.name)
        # Python calls a module's `__getattr__` for any name that the module lacks.
        vars(module)["__getattr__"] = functools.partial(_old_class, spec.name)
        return module


def _old_class(module: str, name: str) -> Any:
    if not name[:1].isupper():
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    from kuhn_jax.migrations import pickled_names

    return pickled_names.stand_in(module, name)
