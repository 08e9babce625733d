"""A results folder, on a disk or in a bucket. Every file appears whole or not at all."""

import contextlib
import io
import os
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fsspec
import numpy as np
from fsspec.implementations.local import LocalFileSystem

from kuhn_jax.core.errors import InputError
from kuhn_jax.formats.atomic import is_temporary, writing

_COLONS = "\ue000"  # stands in for a path's "::", which fsspec would take for a chain of URLs
_ABANDONED_SECONDS = 3600


class StoreError(OSError):
    """The folder cannot be read or written. What it already holds is unharmed."""


def checksum(data: Any) -> str:
    """Eight hexadecimal digits for some bytes."""
    return f"{zlib.crc32(data):08x}"


class Store:
    """Names are relative to the folder, with forward slashes."""

    def __init__(self, url: str | os.PathLike) -> None:
        self.url = os.fspath(url)
        chain, scheme, path = self.url.rpartition("://")
        try:
            self.fs, root = fsspec.core.url_to_fs(chain + scheme + path.replace("::", _COLONS))
        except (ImportError, ValueError) as error:
            raise InputError(f"{self.url}: {error}") from None
        self.root = root.replace(_COLONS, "::")
        self.is_local = isinstance(self.fs, LocalFileSystem)
        if self.is_local and os.path.isfile(self.root):
            raise InputError(f"{self.url} is a file, not a results folder")

    def path(self, name: str) -> str:
        return f"{self.root.rstrip('/')}/{name}".rstrip("/")

    @contextlib.contextmanager
    def _trying(self, verb: str, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each remote file system has errors of its own.
            if isinstance(error, FileNotFoundError) and verb != "write":
                raise
            cause = getattr(error.__cause__ or error, "strerror", None) or error
            raise StoreError(
                f"cannot {verb} {self.url.rstrip('/')}/{name}: {cause}. Finished runs are safe; "
                "once that is mended, the same command goes on."
            ) from error

    def names(self, folder: str = "") -> list[str]:
        """The entries of a folder, sorted, without hidden ones or a bucket's key for it."""
        self.fs.invalidate_cache()
        while True:
            try:
                with self._trying("read", folder):
                    paths = {x.rstrip("/") for x in self.fs.ls(self.path(folder), detail=False)}
                break
            except FileNotFoundError:  # The folder is missing, or another process renamed a file.
                if not self.fs.exists(self.path(folder)):
                    return []
        names = (path.rpartition("/")[2] for path in paths - {self.path(folder)})
        return sorted(name for name in names if not name.startswith("."))

    def read(self, name: str) -> bytes:
        with self._trying("read", name):
            return self.fs.cat_file(self.path(name))

    def write(self, name: str, data: Any) -> None:
        with self._trying("write", name):
            self._make_room(name)
            if not self.is_local:  # An upload is atomic by itself.
                return self.fs.pipe_file(self.path(name), bytes(data))
            with writing(Path(self.path(name))) as stream:
                stream.write(data)

    def move(self, name: str, new: str) -> None:
        """Rename a file. In a bucket it is copied and then removed, so a kill may leave both."""
        with self._trying("move", name):
            self._make_room(new)
            if self.is_local:
                return os.replace(self.path(name), self.path(new))
            # fsspec's own `mv` would expand a name such as bet[1,2] as a pattern.
            self.fs.cp_file(self.path(name), self.path(new))
        self.remove(name)

    def remove(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError), self._trying("remove", name):
            self.fs.rm_file(self.path(name))

    def remove_abandoned(self, folder: str) -> None:
        """Remove the half-written files that killed processes have left in a folder.

        A flop's checkpoint can take gigabytes. A recent file stays, because another shard may still
        be writing it.
        """
        if not self.is_local:
            return
        for path in filter(is_temporary, Path(self.path(folder)).glob(".*")):
            # Another shard may remove it first, or it may belong to another user.
            with contextlib.suppress(OSError):
                if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                    path.unlink()

    def _make_room(self, name: str) -> None:
        """Make the folder of a file. Buckets have no folders."""
        if not {"s3", "gs", "gcs", "abfs"} & set(np.atleast_1d(self.fs.protocol)):
            self.fs.makedirs(self.path(name).rpartition("/")[0], exist_ok=True)

    def write_arrays(self, name: str, *arrays: np.ndarray) -> None:
        buffer = io.BytesIO()
        np.savez(buffer, *arrays)
        self.write(name, buffer.getbuffer())

    def read_arrays(self, name: str) -> Any:
        """The arrays in order, or None if the file is missing or damaged."""
        try:
            with np.load(io.BytesIO(self.read(name))) as arrays:
                return [arrays[f"arr_{k}"] for k in range(len(arrays))]
        except (StoreError, MemoryError):  # Neither says that the file is damaged.
            raise
        except Exception:  # NumPy and zipfile report damage in many ways.
            return None
