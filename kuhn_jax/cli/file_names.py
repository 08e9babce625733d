"""Files whose names a command chooses, because the user gave none.

A name is made of the command's input. Many inputs share a name, though, and the folder may hold
anything. So each such file carries a seal: a hash of the input and of the rest of the file. A file
is replaced only if its seal shows that it is this input's result, and that nobody has edited it.
"""

import hashlib
import itertools
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.formats.atomic import replacing

_LONGEST_STEM = 60  # letters; of up to four bytes each, they fit any file system's 255
_PNG_END = 12  # bytes of the chunk that must close a PNG file


class Origin(NamedTuple):
    """What a result was made from.

    Attributes:
        names: what the user typed, as far as it belongs in the file's name. None is skipped.
        inputs: everything else that decides the result: games, policies and options, in any pytree.
    """

    names: Sequence[str | Path | None]
    inputs: Any


def write_named_after(origin: Origin, suffix: str, content: bytes) -> Path:
    """Write a page or a picture into the current folder, and return its path."""
    digest = digest_of(origin)
    path, is_new = _claim(numbered_names(origin, suffix), digest)
    try:
        with replacing(path) as temporary:
            temporary.write_bytes(_sealed(content, suffix, digest))
    except BaseException:
        if is_new:
            path.unlink(missing_ok=True)
        raise
    return path


def digest_of(origin: Origin) -> bytes:
    return _digest((_given_names(origin), origin.inputs))


def numbered_names(origin: Origin, suffix: str, folder: Path = Path()) -> Iterator[Path]:
    """The names that a result may take, in order: kuhn.html, kuhn-2.html and so on without end."""
    stem = _stem(_given_names(origin))
    yield folder / f"{stem}{suffix}"
    for number in itertools.count(2):
        yield folder / f"{stem}-{number}{suffix}"


def _given_names(origin: Origin) -> list[str]:
    return [str(name) for name in origin.names if name is not None]


def _stem(names: list[str]) -> str:
    """The words of the names: `kuhn(bet=0.5)` and `locks/honest.yaml` give kuhn-bet-0.5-honest."""
    words = re.findall(r"\d+\.\d+|[^\W_]+", " ".join(map(_without_folders, names)))
    return "-".join(words)[:_LONGEST_STEM].rstrip("-.") or "game"


def _without_folders(name: str) -> str:
    """A file's stem, or a function with its arguments but without the file that defines it."""
    if os.path.isfile(os.path.expanduser(name)):
        return Path(name).stem
    function, parenthesis, arguments = name.partition("(")
    return re.split(r"[/\\:]", function)[-1] + parenthesis + arguments


def _digest(inputs: Any) -> bytes:
    digest = hashlib.sha256()
    for leaf in jax.tree.leaves(inputs, is_leaf=lambda x: x is None or isinstance(x, Game)):
        if isinstance(leaf, Game):
            digest.update(_digest((leaf.shape.fingerprint, sorted(leaf.numbers.items()))))
        elif isinstance(leaf, np.ndarray | jax.Array):
            digest.update(f"{leaf.dtype}{leaf.shape}".encode() + leaf.tobytes())
        else:
            digest.update(f"{leaf!r},".encode())
    return digest.digest()


def _claim(paths: Iterator[Path], digest: bytes) -> tuple[Path, bool]:
    """The first of the paths that is free or this input's own, and whether it was free.

    A free name is taken at once by an empty file, so that two commands cannot both choose it.
    """
    # Names that differ only in case are one file on some systems, to which a folder may be copied.
    present = {name.casefold() for name in os.listdir()}
    while True:
        path = next(paths)
        if path.name.casefold() in present:
            if _holds_result_of(path, digest):
                return path, False
            continue
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(f"{path}: cannot be written: {error.strerror}") from None
        return path, True


def _holds_result_of(path: Path, digest: bytes) -> bool:
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return False
    found = path.read_bytes()
    return found == _sealed(_unsealed(found, path.suffix), path.suffix, digest)


def _sealed(content: bytes, suffix: str, digest: bytes) -> bytes:
    """The content with its seal at the end, in a form that browsers and viewers pass over."""
    seal = hashlib.sha256(digest + content).hexdigest().encode()
    if suffix == ".html":
        return content + b"\n<!-- kuhn_jax seal " + seal + b" -->\n"
    text = b"kuhn_jax seal\0" + seal
    chunk = len(text).to_bytes(4) + b"tEXt" + text + zlib.crc32(b"tEXt" + text).to_bytes(4)
    return content[:-_PNG_END] + chunk + content[-_PNG_END:]


def _unsealed(found: bytes, suffix: str) -> bytes:
    """What a file held before it was sealed, supposing that it was."""
    length = len(_sealed(b"", suffix, b""))
    if suffix == ".html":
        return found[:-length]
    return found[: -length - _PNG_END] + found[-_PNG_END:]
