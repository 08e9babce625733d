"""Programs, built once for all threads, and the time that building them takes."""

import contextlib
import dataclasses
import functools
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from kuhn_jax.core.checks import is_x64

Built = TypeVar("Built")

_lookup = threading.Lock()
_clock = threading.local()


def compile_seconds() -> float:
    """How long this thread has spent tracing and compiling, or waiting for another that does."""
    return getattr(_clock, "seconds", 0.0)


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """Count this time among the `compile_seconds`, once even where such blocks are nested."""
    before = compile_seconds()
    started = time.perf_counter()
    try:
        yield
    finally:
        _clock.seconds = before + time.perf_counter() - started


def built_once(build: Callable[..., Built]) -> Callable[..., Built]:
    """Remember results by their arguments and JAX's precision. A second thread waits its turn."""

    @functools.wraps(build)
    def remembered(*arguments: Any) -> Built:
        with _lookup:
            entry = _entry(build, is_x64(), arguments)
        with compiling(), entry.lock:
            if not entry.is_built:
                entry.result = build(*arguments)
                entry.is_built = True
            return entry.result

    return remembered


def forget_programs() -> None:
    _entry.cache_clear()


@dataclasses.dataclass
class _Entry:
    lock: Any = dataclasses.field(default_factory=threading.Lock)
    is_built: bool = False
    result: Any = None


@functools.lru_cache(maxsize=1024)
def _entry(*key: Any) -> _Entry:
    return _Entry()
