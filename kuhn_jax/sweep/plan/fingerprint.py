"""A hash of a user's solver or metric: its numbers, its code, and what that code refers to.

It is read from the live objects, so it also covers notebooks and helper modules, and ignores
comments and file names. Installed libraries count by name alone.
"""

import functools
import hashlib
import inspect
import re
import sys
import sysconfig
import types
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import numpy as np

from kuhn_jax.core.game import Game
from kuhn_jax.engine.recipe import plain_arrays
from kuhn_jax.sweep.plan.identity import of_content

_LIBRARIES = re.compile(rf"{re.escape(sysconfig.get_path('stdlib'))}|.*[/\\](site|dist)-packages")


def fingerprint(root: Any) -> str:
    home, seen = str(getattr(root, "__module__", "")).partition(".")[0], dict[int, Any]()

    def is_users(name: Any) -> bool:
        package = str(name).partition(".")[0]
        file = getattr(sys.modules.get(name), "__file__", None) or ""
        is_library = _LIBRARIES.match(file) and package != home
        return not (is_library or package in ("kuhn_jax", "jax", *sys.stdlib_module_names))

    def described(x: Any) -> Any:
        if isinstance(x, bool | str | bytes | None):
            return x
        if isinstance(x, int | float | np.ndarray | np.generic | jax.Array):
            array = np.asarray(plain_arrays(x)[0])
            plain = array.astype(float) if array.dtype.kind == "f" else array.astype(str)
            return array.shape, hashlib.sha256(plain.tobytes()).hexdigest()
        if isinstance(x, set | frozenset):
            return sorted(map(repr, map(described, x)))
        if isinstance(x, Game):
            return of_content(x, "")
        if type(x) in (list, tuple):
            return list(map(described, x))
        if id(x) in seen:
            return list(seen).index(id(x))
        seen[id(x)] = x
        return described(parts(x))

    def parts(x: Any) -> Any:
        if isinstance(x, Mapping):
            return list(x.items())
        if isinstance(x, types.CodeType):
            return x.co_code, x.co_consts, x.co_names
        if isinstance(x, types.ModuleType):
            return x.__name__
        if isinstance(x, type):
            members = (
                item
                for base in x.__mro__
                if is_users(base.__module__)
                for item in vars(base).items()
            )
            own = [(k, v) for k, v in members if not re.match("__(?!call)|_field|_abc", k)]
            return own or x.__qualname__
        if isinstance(x, types.FunctionType):
            cells = [cell.cell_contents for cell in x.__closure__ or ()]
            if not is_users(x.__globals__.get("__name__")):
                return x.__qualname__, getattr(x, "__wrapped__", None) or cells
            return x.__code__, x.__defaults__, x.__kwdefaults__, cells, list(referred(x))
        if isinstance(x, functools.partial):
            return x.func, x.args, x.keywords
        for inner in ("__func__", "fget", "__wrapped__"):  # methods, properties, `jax.jit`
            if hasattr(x, inner):
                return getattr(x, inner), getattr(x, "__self__", None)
        if isinstance(x, tuple):
            return type(x), list(x)
        if is_users(type(x).__module__) or not jax.tree_util.all_leaves([x]):
            return type(x), [(k, v) for k, v in getattr(x, "__dict__", {}).items() if v is not None]
        return re.sub(r" at 0x\w+", "", repr(x))

    def referred(function: Any) -> Iterator[Any]:
        names = list(dict.fromkeys(_names(function.__code__)))
        for value in (function.__globals__[k] for k in names if k in function.__globals__):
            if inspect.ismodule(value) and is_users(value.__name__):
                yield [vars(value)[k] for k in names if k in vars(value)]
            else:
                yield value

    return hashlib.sha256(repr(described(root)).encode()).hexdigest()


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names(inner)
