"""Opening a results folder. Only here does it matter whether an earlier release wrote it."""

import os
from typing import Any

from kuhn_jax.sweep.storage import manifest
from kuhn_jax.sweep.storage.parts import Parts
from kuhn_jax.sweep.storage.reader import Reader
from kuhn_jax.sweep.storage.store import Store


def open_folder(folder: str | os.PathLike) -> Reader:
    """A reader of the runs of the folder's last config. Opening changes nothing."""
    store = Store(folder)
    found = manifest.require(store)
    if manifest.is_current(found):
        return Reader(Parts(store), found)
    from kuhn_jax.migrations import folders

    return folders.reader(store, found)


def parts_of(store: Store, found: dict[str, Any] | None) -> Parts:
    """The parts of a folder with this manifest, which is None for a new folder."""
    if found is None or manifest.is_current(found):
        return Parts(store)
    from kuhn_jax.migrations import folders

    return folders.parts(store, found)


def upgrade(store: Store, found: dict[str, Any] | None) -> bool:
    """Convert an earlier release's folder, as any writer must first. It says whether it did."""
    if found is None or manifest.is_current(found):
        return False
    from kuhn_jax.migrations import folders

    folders.convert(store, found)
    return True
