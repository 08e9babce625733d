"""Compiled programs, shared by all threads and kept for reuse."""

import contextlib
import functools
import threading
import time
from collections.abc import Callable
from typing import Any

import jax

from kuhn_jax.core.checks import is_x64

# XLA leaves half of an AVX-512 register idle unless asked.
_CPU_OPTIONS: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}

_lookup = threading.Lock()
_clock = threading.local()


def compile_seconds() -> float:
    """How long this thread has spent tracing and compiling, or waiting for another that does."""
    return getattr(_clock, "seconds", 0.0)


def default_device() -> jax.Device:
    chosen = jax.config.values["jax_default_device"]
    return chosen if isinstance(chosen, jax.Device) else jax.local_devices(backend=chosen)[0]


def compiled(
    function: Callable[..., Any], device: jax.Device, *arguments: Any, **static: Any
) -> Any:
    """`function`, compiled for `device` and for arguments shaped like these."""
    leaves, structure = jax.tree.flatten(arguments)
    shapes = tuple((leaf.shape, leaf.dtype) for leaf in leaves)
    with _lookup:
        program = _program(function, device, structure, shapes, is_x64(), **static)
    started = time.perf_counter()
    try:
        return program()
    finally:
        _clock.seconds = compile_seconds() + time.perf_counter() - started


@functools.lru_cache(maxsize=256)
def _program(
    function: Callable[..., Any],
    device: jax.Device,
    structure: Any,
    shapes: tuple,
    x64: bool,
    **static: Any,
) -> Callable[[], Any]:
    lock = threading.Lock()

    @functools.cache
    def build() -> Any:
        place = jax.sharding.make_single_device_sharding(device)
        abstract = structure.unflatten(jax.ShapeDtypeStruct(*s, sharding=place) for s in shapes)
        jitted = jax.jit(function, static_argnames=tuple(static))
        if device.platform == "cpu":
            with contextlib.suppress(jax.errors.JaxRuntimeError):  # XLA may drop either hint
                return jitted.lower(*abstract, **static).compile(_CPU_OPTIONS)
        plain = {name: value for name, value in static.items() if name != "one_kernel"}
        return jitted.lower(*abstract, **plain).compile()

    def once() -> Any:
        with lock:
            return build()

    return once
