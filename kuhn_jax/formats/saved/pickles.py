"""Pickles in the versioned form: each object is the name of its kind, and its fields.

Importing this module tells `pickle` of every kind, so the form also holds for one of ours that is
inside a class of the user's.
"""

import copyreg
import pickle
from typing import Any

import kuhn_jax
from kuhn_jax.core.errors import InputError
from kuhn_jax.engine.state import State
from kuhn_jax.formats.saved import kinds


def reduce(value: Any, protocol: int = pickle.DEFAULT_PROTOCOL) -> Any:
    """What `pickle` stores for the value. A user's subclass is pickled in the usual way."""
    kind = kinds.BY_CLASS.get(type(value))
    if kind is None:
        return object.__reduce_ex__(value, protocol)
    fields = kind.fields(value)
    if isinstance(value, State) and not _can_be_pickled(fields["solver"]):
        fields["solver"] = None  # The state still goes on, once `solve` is given its solver.
    return kuhn_jax._unpickle, (kinds.VERSION, kind.name, fields)  # type: ignore[attr-defined]


def rebuild(version: int, kind: str, fields: kinds.Fields) -> Any:
    if version > kinds.VERSION:
        raise InputError(f"the pickle {kinds.too_new(version)}")
    return kinds.BY_NAME[kind].build(**fields)


def _can_be_pickled(solver: Any) -> bool:
    """False for one that holds a lambda, or a class that was defined inside a function."""
    try:
        pickle.dumps(solver)
    except (pickle.PicklingError, AttributeError, TypeError):
        return False
    return True


for _class in kinds.BY_CLASS:
    copyreg.pickle(_class, reduce)
