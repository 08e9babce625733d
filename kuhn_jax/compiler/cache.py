"""What is slow to make, kept on disk. An entry is named by the hash of all that went into it."""

import contextlib
import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path

import jax

_DIGEST_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    """Where JAX is told to keep compiled programs, or else the user's own cache."""
    chosen = jax.config.values["jax_compilation_cache_dir"]
    if chosen and "://" not in chosen:
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kuhn_jax"


def cached(kind: str, source: str, build: Callable[[], bytes]) -> bytes:
    """What `build` makes of `source`, with this very code of the package and this JAX.

    An entry opens with a checksum, so one that is damaged or half written is built again. A cache
    that cannot be read or written only costs time.
    """
    name = hashlib.sha256(f"{package_digest()} {jax.__version__} {source}".encode()).hexdigest()
    path = cache_folder() / kind / name
    with contextlib.suppress(OSError):
        entry = path.read_bytes()
        checksum = entry[:_DIGEST_BYTES]
        content = entry[_DIGEST_BYTES:]
        if checksum == _checksum(name, content):
            return content
    content = build()
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_checksum(name, content) + content)
    return content


@functools.cache
def package_digest() -> str:
    """A hash of every source file of the package, since any of them may shape an entry."""
    digest = hashlib.sha256()
    for file in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def _checksum(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()
