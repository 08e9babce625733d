"""The identity of a traced function: all that it computes, with its constants."""

import hashlib
import re
import weakref
from collections.abc import Hashable, MutableMapping
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal

CALLS = {"jit", "closed_call", "core_call", "custom_jvp_call", "custom_vjp_call", "remat2"}
"""The primitives that only call another traced function."""

SPARSE = "kuhn_jax_sparse"
"""The name of a call that `tracing.sparse` has marked. No other name means anything."""

_ADDRESS = re.compile(r" at 0x\w+")  # It differs from process to process.


class Fingerprint(NamedTuple):
    """Two functions with equal fingerprints give equal results.

    Attributes:
        digest: a hash of the equations and constants, which is the same in every process.
        objects: what the function refers to but no hash can look into, such as a callback.
    """

    digest: str
    objects: tuple[Hashable, ...]


class _Outline(NamedTuple):
    """A jaxpr's equations as a hash. Its arrays are kept apart, since NumPy's can be changed."""

    digest: str
    arrays: list[Any]
    objects: list[Hashable]


# JAX traces a `jit` function once, so its outline serves every function that calls it.
_outlines: MutableMapping[Any, _Outline] = weakref.WeakKeyDictionary()


def fingerprint_of(jaxpr: Any) -> Fingerprint:
    outline = _outline(jaxpr)
    digest = hashlib.sha256(outline.digest.encode())
    hashes = {}
    for array in outline.arrays:
        if id(array) not in hashes:
            hashes[id(array)] = hashlib.sha256(_bytes(array)).digest()
        digest.update(hashes[id(array)])
    return Fingerprint(digest.hexdigest(), tuple(outline.objects))


def is_key(value: Any) -> bool:
    """Whether a value holds random keys, for which NumPy has no type."""
    return hasattr(value, "dtype") and jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key)


def called(equation: Any) -> Any:
    """The jaxpr that one of the `CALLS` calls."""
    return equation.params.get("jaxpr") or equation.params["call_jaxpr"]


def _bytes(array: Any) -> bytes:
    return np.asarray(jax.random.key_data(array) if is_key(array) else array).tobytes()


def _outline(closed: Any) -> _Outline:
    """The outline of a jaxpr, which may be closed over constants or not."""
    if closed in _outlines:
        return _outlines[closed]
    jaxpr = getattr(closed, "jaxpr", closed)
    arrays = list(getattr(closed, "consts", ()))
    objects = list[Hashable]()
    numbers: dict[Any, int] = {}

    def variable(atom: Any) -> Any:
        """A variable is described where it is first met, and is known by a number after that."""
        if isinstance(atom, Literal):
            like: Any = atom.aval
            if like.shape:
                return like.dtype.str, parameter(np.asarray(atom.val))
            return like.dtype.str, np.asarray(atom.val, like.dtype).tobytes()
        if atom in numbers:
            return numbers[atom]
        numbers[atom] = len(numbers)
        dtype = getattr(atom.aval, "dtype", None)
        return getattr(dtype, "str", dtype), getattr(atom.aval, "shape", None)

    def parameter(value: Any) -> Any:
        """A description of a value. Arrays and opaque objects are also collected by themselves."""
        if isinstance(value, ClosedJaxpr | Jaxpr):
            inner = _outline(value)
            arrays.extend(inner.arrays)
            objects.extend(inner.objects)
            return inner.digest
        if isinstance(value, tuple | list):
            return [parameter(item) for item in value]
        if isinstance(value, np.ndarray | jax.Array):
            arrays.append(value)
            return str(value.dtype), value.shape
        text = repr(value)
        if callable(value) or _ADDRESS.search(text):
            objects.append(value)
        return _ADDRESS.sub("", text)

    lines: list[Any] = [[variable(x) for x in (*jaxpr.constvars, *jaxpr.invars)]]
    for equation in jaxpr.eqns:
        if equation.primitive.name in CALLS:
            # A custom rule for derivatives is no part of this. It shows in the derivative's trace.
            lines.append([equation.params.get("name") == SPARSE, parameter(called(equation))])
        else:
            lines.append({name: parameter(x) for name, x in sorted(equation.params.items())})
        lines.append(equation.primitive.name)
        lines.append([variable(x) for x in (*equation.invars, *equation.outvars)])
    lines.append([variable(x) for x in jaxpr.outvars])
    _outlines[closed] = _Outline(hashlib.sha256(repr(lines).encode()).hexdigest(), arrays, objects)
    return _outlines[closed]
