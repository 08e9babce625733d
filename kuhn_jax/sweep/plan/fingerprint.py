"""A hash of a user's solver or metric: its numbers, its code, and what that code refers to.

It is read from the live objects, so it also covers notebooks and helper modules, and ignores
comments and file names. Installed libraries count by name alone.
"""

import contextlib
import dataclasses
import dis
import functools
import hashlib
import importlib.util
import inspect
import re
import sys
import sysconfig
import types
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from kuhn_jax.core.game import Game
from kuhn_jax.engine.recipe import plain_arrays
from kuhn_jax.sweep.plan.identity import of_content

_LOADS = ("LOAD_GLOBAL", "LOAD_NAME")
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
            bases = (base for base in x.__mro__ if is_users(base.__module__))
            own = [item for base in bases for item in vars(base).items() if _is_written(*item)]
            return own or x.__qualname__
        if isinstance(x, types.FunctionType):
            cells = [_contents(cell) for cell in x.__closure__ or ()]
            if not is_users(x.__globals__.get("__name__")):
                return x.__qualname__, getattr(x, "__wrapped__", None) or cells
            return x.__code__, x.__defaults__, x.__kwdefaults__, referred(x, cells)
        if isinstance(x, functools.partial):
            return x.func, x.args, x.keywords
        for inner in ("__func__", "fget", "__wrapped__"):  # methods, properties, `jax.jit`
            if hasattr(x, inner):
                return getattr(x, inner), getattr(x, "__self__", None)
        if isinstance(x, tuple):
            return type(x), list(x)
        if is_users(type(x).__module__) or not jax.tree_util.all_leaves([x]):
            return type(x), [(k, v) for k, v in fields_of(x).items() if v is not None]
        return re.sub(r" at 0x\w+", "", repr(x))

    def referred(function: types.FunctionType, cells: list[Any]) -> list[Any]:
        """Its cells, globals and imports. Of a user's module, the attributes that it names."""
        uses, scope = list(_names(function.__code__)), function.__globals__
        values = [scope[name] for op, name in uses if op in _LOADS and name in scope]
        found, modules = [], set()
        for value in (waiting := [*cells, *values]):
            if not (inspect.ismodule(value) and is_users(value.__name__)):
                found.append(value)
            elif value not in modules:
                modules.add(value)
                waiting += [vars(value)[name] for _, name in uses if name in vars(value)]
        return found + [_users_text(name) for op, name in uses if op == "IMPORT_NAME"]

    return hashlib.sha256(repr(described(root)).encode()).hexdigest()


def fields_of(instance: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(instance):
        return {x.name: getattr(instance, x.name, None) for x in dataclasses.fields(instance)}
    return instance._asdict() if hasattr(instance, "_asdict") else getattr(instance, "__dict__", {})


def _is_written(name: str, member: Any) -> bool:
    """Whether a class's member is its author's, rather than Python's bookkeeping."""
    if not name.startswith(("__", "_abc")) or name == "__call__":
        return True
    is_generated = not inspect.isfunction(member) or member.__code__.co_filename == "<string>"
    return not (is_generated or "annotate" in name or hasattr(member, "__wrapped__"))


def _contents(cell: types.CellType) -> Any:
    with contextlib.suppress(ValueError):
        return cell.cell_contents
    return None


def _users_text(module: str) -> bytes | None:
    """A module that a function imports may not be loaded yet, so it counts by its file."""
    with contextlib.suppress(ImportError, ValueError, OSError):
        file = getattr(importlib.util.find_spec(module), "origin", None)
        if file and not _LIBRARIES.match(file) and not module.startswith("kuhn_jax"):
            return Path(file).read_bytes()
    return None


def _names(code: types.CodeType) -> Iterator[tuple[str, str]]:
    """Each instruction that uses a name, and the name."""
    yield from ((x.opname, x.argval) for x in dis.get_instructions(code) if x.opcode in dis.hasname)
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names(inner)
