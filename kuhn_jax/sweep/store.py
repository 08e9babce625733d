"""A results folder, on a disk or in a bucket. Every file appears whole or not at all."""

import contextlib
import io
import json
import os
import uuid
import zlib
from collections.abc import Iterator
from typing import IO, Any

import fsspec
import numpy as np
from fsspec.implementations.local import LocalFileSystem

from kuhn_jax.core.errors import InputError

FORMAT = "kuhn_jax sweep"
FORMAT_VERSION = 1
MANIFEST = "manifest.json"
CHECKPOINTS = "_checkpoints"


class StoreError(OSError):
    """The folder cannot be read or written. What it already holds is unharmed."""


def checksum(data: Any) -> str:
    return f"{zlib.crc32(data):08x}"


class Store:
    """Names are relative to the folder, with forward slashes."""

    def __init__(self, url: str | os.PathLike) -> None:
        self.url = os.fspath(url)
        try:
            self.fs, self.root = fsspec.core.url_to_fs(self.url)
        except (ImportError, ValueError) as error:
            raise InputError(f"{self.url}: {error}") from None
        self.is_local = isinstance(self.fs, LocalFileSystem)

    def path(self, name: str) -> str:
        return f"{self.root.rstrip('/')}/{name}".rstrip("/")

    @contextlib.contextmanager
    def _trying(self, verb: str, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each remote file system has errors of its own
            if isinstance(error, StoreError) or (
                verb == "read" and isinstance(error, FileNotFoundError)
            ):
                raise
            cause = getattr(error, "strerror", None) or error
            raise StoreError(
                f"cannot {verb} {self.url.rstrip('/')}/{name}: {cause}. Finished runs are safe; "
                "once that is mended, the same command goes on."
            ) from error

    def sizes(self, folder: str = "") -> dict[str, int]:
        """The entries of a folder, sorted, without temporary and other hidden files."""
        self.fs.invalidate_cache()
        while True:
            try:
                with self._trying("read", folder):
                    entries = self.fs.ls(self.path(folder), detail=True)
                break
            except FileNotFoundError:  # the folder, or a file that another process just renamed
                if not self.fs.exists(self.path(folder)):
                    return {}
        named = ((entry["name"].rstrip("/").rpartition("/")[2], entry["size"]) for entry in entries)
        return {name: size for name, size in sorted(named) if not name.startswith(".")}

    def names(self, folder: str = "") -> list[str]:
        return list(self.sizes(folder))

    def read(self, name: str) -> bytes:
        with self._trying("read", name):
            return self.fs.cat_file(self.path(name))

    @contextlib.contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        """A file that takes its name only once it is whole."""
        folder, _, base = self.path(name).rpartition("/")
        temporary = f"{folder}/.{base}.{uuid.uuid4().hex[:8]}.tmp"
        with self._trying("write", name):
            try:
                if not self._is_bucket:
                    self.fs.makedirs(folder, exist_ok=True)
                with self.fs.open(temporary, "wb") as file:
                    yield file
                    if self.is_local:
                        file.flush()
                        os.fsync(file.fileno())
                (os.replace if self.is_local else self.fs.mv)(temporary, self.path(name))
            except BaseException:
                with contextlib.suppress(Exception):
                    self.fs.rm_file(temporary)
                raise

    @property
    def _is_bucket(self) -> bool:
        return bool({"s3", "gs", "gcs", "abfs"} & set(np.atleast_1d(self.fs.protocol)))

    def write(self, name: str, data: Any) -> None:
        if self._is_bucket:  # an upload is atomic by itself
            with self._trying("write", name):
                return self.fs.pipe_file(self.path(name), bytes(data))
        with self.writing(name) as file:
            file.write(data)

    def remove(self, name: str) -> None:
        with self._trying("remove", name), contextlib.suppress(FileNotFoundError):
            self.fs.rm_file(self.path(name))

    def manifest(self) -> dict[str, Any] | None:
        """None for a new folder. A folder that is not ours, or is of a later format, is refused."""
        if self.is_local and os.path.isfile(self.root):
            raise InputError(f"{self.url} is a file, not a results folder")
        if not self.names():
            return None
        try:
            manifest = json.loads(self.read(MANIFEST))
            version = int(manifest["format_version"]) if manifest["format"] == FORMAT else None
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            version = None
        if version is None:
            raise InputError(
                f"{self.url} is not a kuhn_jax results folder: it holds other files and no "
                f"valid {MANIFEST}"
            )
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self.url} has the newer format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}; upgrade kuhn_jax"
            )
        return manifest

    def write_manifest(self, manifest: dict[str, Any]) -> dict[str, Any]:
        whole = {"format": FORMAT, "format_version": FORMAT_VERSION, **manifest}
        self.write(MANIFEST, json.dumps(whole, indent=1, default=str).encode())
        return whole

    def write_arrays(self, name: str, *arrays: np.ndarray) -> None:
        buffer = io.BytesIO()
        np.savez(buffer, *arrays)
        self.write(name, buffer.getbuffer())

    def read_arrays(self, name: str) -> Any:
        """The arrays in order, or None if the file is missing or damaged."""
        try:
            with np.load(io.BytesIO(self.read(name))) as arrays:
                return [arrays[f"arr_{k}"] for k in range(len(arrays))]
        except StoreError:
            raise
        except Exception:  # NumPy and zipfile report damage in many ways
            return None
