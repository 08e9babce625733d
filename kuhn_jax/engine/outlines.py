"""Not tracing a built-in solver again, when its kernel is already on disk.

Tracing is half of a short sweep's time, and all that a stored kernel needs from it is each trace's
*outline*: its fingerprint and the shapes of its arrays. So outlines are kept on disk too, under a
description of all that decides the trace. The real trace is made only if something asks for more.

Only built-in solvers and metrics are outlined. A user's code may change unseen.
"""

import functools
import json
import types
from collections.abc import Callable
from typing import Any

import jax

from kuhn_jax.compiler.cache import cached
from kuhn_jax.compiler.fingerprint import Fingerprint
from kuhn_jax.compiler.programs import Function, Loop
from kuhn_jax.compiler.tracing import Trace
from kuhn_jax.core.shape import Shape
from kuhn_jax.engine.memo import built_once
from kuhn_jax.engine.pytree_layout import PytreeLayout
from kuhn_jax.engine.retracing import BUILT_IN, made_for
from kuhn_jax.engine.traced_solver import Start, TracedSolver


class _StandIn:
    """Has some of an object's attributes. Asking for any other makes the object itself."""

    def __init__(self, make: Callable[[], Any], **known: Any) -> None:
        self._make = make
        vars(self).update(known)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._make(), name)

    def __call__(self, *arguments: Any) -> Any:
        return self._make()(*arguments)


@built_once
def outlined(setup: PytreeLayout, horizon: int) -> tuple[Any, Any]:
    """The `Start` and the `TracedSolver` of fresh runs with a built-in setup, or stand-ins."""
    from kuhn_jax.compiler.processor import host  # LLVM is loaded only when it is used.

    def start() -> Start:
        return made_for(Start, BUILT_IN, setup, horizon)

    def solver() -> TracedSolver:
        return made_for(TracedSolver, BUILT_IN, setup, start().state)

    def trace(name: str) -> Trace:
        return start().function.trace if name == "start" else solver().loop.parts[name]

    def outline_all() -> bytes:
        traces = {name: _outline(trace(name)) for name in ("start", *solver().loop.parts)}
        return json.dumps({"traces": traces, "records": solver().records}).encode()

    try:
        key = repr((_described(setup), horizon, _jax_settings(), host()))
    except _Indescribable:
        return start(), solver()
    stored = json.loads(cached("outlines", key, outline_all))
    traces = {
        name: _trace_from(outline, key, functools.partial(trace, name))
        for name, outline in stored["traces"].items()
    }
    function = Function(traces.pop("start"))
    loop = Loop(**traces)
    state = _StandIn(lambda: start().state, arrays=function.trace.outputs)
    known = {"setup": setup, "records": stored["records"], "state": state, "captured": []}
    return (
        _StandIn(start, setup=setup, horizon=horizon, function=function),
        _StandIn(solver, loop=loop, open_loop=loop, **known),
    )


def _outline(trace: Trace) -> dict[str, Any]:
    def listed(arrays: list[jax.ShapeDtypeStruct]) -> list[Any]:
        return [(array.shape, array.dtype.name) for array in arrays]

    return {
        "digest": trace.fingerprint.digest,
        "has_objects": bool(trace.fingerprint.objects),
        "inputs": listed(trace.inputs),
        "outputs": listed(trace.outputs),
    }


def _trace_from(outline: dict[str, Any], key: str, make: Callable[[], Trace]) -> Any:
    def arrays(listed: list[Any]) -> list[jax.ShapeDtypeStruct]:
        return [jax.ShapeDtypeStruct(tuple(shape), dtype) for shape, dtype in listed]

    # The key decides the objects that no hash can look into, so it can stand for them.
    fingerprint = Fingerprint(outline["digest"], (key,) if outline["has_objects"] else ())
    inputs = arrays(outline["inputs"])
    outputs = arrays(outline["outputs"])
    return _StandIn(make, fingerprint=fingerprint, inputs=inputs, outputs=outputs)


class _Indescribable(Exception):
    """A setup holds something of which no text is known to say all."""


def _described(value: Any) -> Any:
    """Plain values that are equal, in any process, only for setups that trace alike."""
    if value is None or isinstance(value, int | float | str):
        return _described(type(value)), repr(value)
    if isinstance(value, tuple | list):
        return _described(type(value)), [_described(item) for item in value]
    if isinstance(value, Shape):
        return _described(type(value)), value.fingerprint
    if isinstance(value, jax.ShapeDtypeStruct):
        return value.shape, str(value.dtype), value.weak_type
    if isinstance(value, jax.tree_util.PyTreeDef):
        return _described(value.node_data()), _described(value.children())
    if isinstance(value, type | types.FunctionType) and _is_in_the_key(value.__module__):
        return f"{value.__module__}.{value.__qualname__}"
    raise _Indescribable


def _is_in_the_key(module: str) -> bool:
    """The cache's key covers this package's source, but not that of optax or another library."""
    return module.partition(".")[0] in ("kuhn_jax", "builtins")


def _jax_settings() -> list[tuple[str, str]]:
    """Any of JAX's settings may shape a trace, except those of its cache."""
    settings = jax.config.values.items()
    return sorted((name, repr(value)) for name, value in settings if "cache" not in name)
