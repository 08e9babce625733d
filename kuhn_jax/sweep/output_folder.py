"""The results folder of a config that names none. Two config files never share one.

The first `study.yaml` gets `results/study`. Another of that name, in the folder `other`, gets
`results/study-other`. A folder's manifest says which file it belongs to.
"""

import hashlib
import itertools
import json
import os
import shutil
import uuid
from pathlib import Path
from typing import Any

from kuhn_jax.formats.yaml_file import YamlFile
from kuhn_jax.sweep.storage import manifest
from kuhn_jax.sweep.storage.store import Store, StoreError

_RESULTS = Path("results")


def origin(file: YamlFile, store: Store) -> dict[str, Any]:
    """What a manifest records of its config."""
    folder = file.folder.absolute()
    return {
        "config": file.data,
        "config_folder": os.path.relpath(folder, store.root) if store.is_local else str(folder),
        "config_file": Path(file.name).name,
        "config_hash": _text_hash(file),
    }


def find(file: YamlFile) -> str:
    """The folder that belongs to the config, or else the first one that is free."""
    name = Path(file.name).stem
    taken = {}
    if _RESULTS.is_dir():
        for folder in sorted(_RESULTS.iterdir()):
            is_candidate = folder.name == name or folder.name.startswith(f"{name}-")
            stored = manifest.parsed(Store(folder)) if is_candidate and folder.is_dir() else None
            if stored:
                taken[folder] = stored

    for belongs in (_is_its_config, _has_moved_here):
        for folder, stored in taken.items():
            if belongs(file, folder, stored):
                return folder.as_posix()

    longer = f"{name}-{file.folder.resolve().name}"
    names = itertools.chain([name, longer], (f"{longer}-{n}" for n in itertools.count(2)))
    return next(_RESULTS / x for x in names if _RESULTS / x not in taken).as_posix()


def reserve(file: YamlFile) -> str:
    """Like `find`, and a new folder is marked as the config's before another sweep can take it."""
    while True:
        folder = find(file)
        if os.path.lexists(folder):
            return folder
        # Renaming is atomic, and fails if another sweep has just put a manifest there.
        store = Store(_RESULTS / f".{uuid.uuid4().hex}")
        manifest.write(store, origin(file, store))
        try:
            os.rename(store.root, folder)
            return folder
        except OSError as error:
            shutil.rmtree(store.root)
            if not os.path.lexists(folder):
                raise StoreError(f"cannot write {folder}: {error.strerror}") from error


def _is_its_config(file: YamlFile, folder: Path, stored: dict[str, Any]) -> bool:
    """Whether the folder was written for this very file, however it has been edited since."""
    home = _config_folder(folder, stored)
    is_same_place = home is None or home.resolve() == Path(os.path.abspath(file.folder)).resolve()
    return _has_its_name(file, folder, stored) and is_same_place


def _has_moved_here(file: YamlFile, folder: Path, stored: dict[str, Any]) -> bool:
    """Whether the folder's config is gone from its place, and this one says the same."""
    home = _config_folder(folder, stored)
    if not _has_its_name(file, folder, stored) or (home and (home / Path(file.name).name).exists()):
        return False
    # The stored values include any `--set`, and earlier releases stored no hash. So either will do.
    is_same_text = _text_hash(file) is not None and stored.get("config_hash") == _text_hash(file)
    return is_same_text or stored["config"] == json.loads(json.dumps(file.data, default=repr))


def _has_its_name(file: YamlFile, folder: Path, stored: dict[str, Any]) -> bool:
    if "config_file" in stored:
        return stored["config_file"] == Path(file.name).name
    return folder.name == Path(file.name).stem  # It is all that earlier releases recorded.


def _config_folder(folder: Path, stored: dict[str, Any]) -> Path | None:
    """Where the folder's config was. Release 0.1.0 did not record that."""
    if not stored["config_folder"]:
        return None
    return Path(os.path.normpath(folder.absolute() / stored["config_folder"]))


def _text_hash(file: YamlFile) -> str | None:
    """None for a config that was given as a mapping."""
    path = Path(file.name)
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None
