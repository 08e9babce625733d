"""`manifest.json`, which marks a folder as ours and says which of its runs to show."""

import contextlib
import json
import warnings
from typing import Any

import pydantic

from kuhn_jax.core.errors import InputError
from kuhn_jax.sweep.storage.store import Store
from kuhn_jax.sweep.storage.tables import OPTIONAL_DATA_SETS

PATH = "manifest.json"
FORMAT = "kuhn_jax sweep"
FORMAT_VERSION = 2
REVISION = 1
"""Counts the changes that earlier releases can still read, such as a column for a new parameter."""


class _Manifest(pydantic.BaseModel, extra="allow"):
    """Its defaults are what is known of a folder whose manifest is lost."""

    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    revision: int = 0
    written: str = "unknown"
    config: dict[str, Any] = {}
    config_folder: str = ""  # relative to the results folder, if that is local
    runs: int = 0
    asked: list[str] = list(OPTIONAL_DATA_SETS)  # the data sets and the analyses
    has: dict[str, list[str]] = {}  # for each data set, the marks to prefer in its parts
    ids: str = "_parts/ids-lost.npz"  # the file of the `Selection`
    notes: list[str] = []
    device: str = "unknown"
    versions: dict[str, str] = {}


def is_current(manifest: dict[str, Any]) -> bool:
    """Whether the folder is known to be in today's format."""
    return manifest["revision"] >= REVISION


def read(store: Store) -> dict[str, Any] | None:
    """The manifest; None for a new folder. One that is not ours, or is too new, is refused."""
    if not store.names():
        return None
    manifest = parsed(store)
    if manifest is not None:
        return manifest

    # Without a manifest, the folder may come from any release.
    from kuhn_jax.migrations import folders

    manifest = folders.of_unknown_age(store, _Manifest().model_dump())
    if manifest is None:
        raise InputError(
            f"{store.url} is not a kuhn_jax results folder: it holds other files and no "
            f"valid {PATH}"
        )
    message = f"{store.url}/{PATH} is missing or damaged; the results are read without it"
    warnings.warn(message, stacklevel=2)
    return manifest


def require(store: Store) -> dict[str, Any]:
    """The manifest of a folder that must hold results."""
    manifest = read(store)
    if manifest is None:
        raise InputError(f"{store.url} holds no results; run a sweep with this output first")
    return manifest


def write(store: Store, manifest: dict[str, Any]) -> dict[str, Any]:
    """Write the manifest, and return it whole. A damaged one is kept beside it."""
    if parsed(store) is None:
        with contextlib.suppress(FileNotFoundError):
            store.write(f"{PATH}.damaged", store.read(PATH))
    # A config that was given in Python may hold objects, which are stored as text.
    plain = json.loads(json.dumps({"revision": REVISION} | manifest, default=repr))
    whole = _Manifest(**plain).model_dump()
    store.write(PATH, json.dumps(whole, indent=1).encode())
    return whole


def parsed(store: Store) -> dict[str, Any] | None:
    """The stored manifest, or None if it is missing or damaged."""
    try:
        stored = json.loads(store.read(PATH))
        if stored["format"] != FORMAT:
            return None
        version = int(stored["format_version"])
        if version <= FORMAT_VERSION:
            return _Manifest(**stored).model_dump() if "ids" in stored else None
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
    raise InputError(
        f"{store.url} has the newer format version {version}, and this release reads up to "
        f"{FORMAT_VERSION}; upgrade kuhn_jax"
    )
