"""What is slow to make, on disk. An entry is named by the hash of all that went into it."""

import contextlib
import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path

import jax

from kuhn_jax.core.errors import InputError
from kuhn_jax.formats.text import replacing

_DIGEST_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    """Where JAX is told to keep compiled programs, or else the user's own cache."""
    chosen = jax.config.values["jax_compilation_cache_dir"]
    if chosen and "://" not in chosen:
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kuhn_jax"


def cached(kind: str, source: str, build: Callable[[], bytes]) -> bytes:
    """What `build` makes of `source`. A damaged entry is replaced, and a full disk is no error."""
    name = hashlib.sha256(source.encode()).hexdigest()
    path = cache_folder() / kind / name
    with contextlib.suppress(OSError):
        entry = path.read_bytes()
        if entry == _entry(name, code := entry[_DIGEST_BYTES:]):
            return code
    code = build()
    with contextlib.suppress(OSError, InputError), replacing(path) as temporary:
        temporary.write_bytes(_entry(name, code))
    return code


@functools.cache
def code_digest(*files: Path) -> str:
    """For a source to hold, so that no edit of the code that builds meets a stale entry."""
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _entry(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest() + code
