"""Writing a file so that it appears whole or not at all, even after a crash or a power cut."""

import contextlib
import errno
import os
import re
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from kuhn_jax.core.errors import InputError


def is_temporary(path: Path) -> bool:
    """Whether the name is one that `replacing` gives. A killed process may leave such a file."""
    return re.fullmatch(r"\.[0-9a-f]{32}", path.stem) is not None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path to write to, which takes the place of `path` when the block ends.

    The temporary file is hidden and has the same suffix, so libraries choose the same format for
    it. Missing folders are made. If anything fails, the file at `path` stays as it was.

    Raises:
        OSError: if the disk is full.
        InputError: if the path cannot be written for another reason.
    """
    temporary = path.parent / f".{uuid.uuid4().hex}{path.suffix}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        _sync(temporary, os.O_RDWR)
        os.replace(temporary, path)
    except OSError as error:
        message = f"{path}: cannot be written: {error.strerror or error}"
        if error.errno == errno.ENOSPC:
            raise OSError(message) from error
        raise InputError(message) from error
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()

    # The new name is part of the folder. Windows and some network disks cannot sync a folder.
    with contextlib.suppress(OSError):
        _sync(path.parent, os.O_RDONLY)


@contextlib.contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """`replacing`, as an open stream of bytes."""
    with replacing(path) as temporary, temporary.open("wb") as stream:
        yield stream


def _sync(path: Path, mode: int) -> None:
    """Wait until the disk holds a file or a folder."""
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
