"""Reading and writing text files, however they were saved."""

import contextlib
import errno
import os
import re
import uuid
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from kuhn_jax.core.errors import InputError

MAX_FILE_BYTES = 2**30

_ENCODINGS = ["utf_32", "utf_16", "utf_8", "cp1252", "latin_1", "utf_16_le", "utf_16_be"]
_MOJIBAKE = re.compile(
    rb"\xef\xbb|[\xc2\xc3\xce-\xd0\xe2][\x80-\xbf]|([\xe3-\xe9][\x80-\xbf]{2}){2}"
)


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """The text, with one kind of line end: Unicode, or else Windows-1252 or Latin-1."""
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path}: the file is too large: the limit is {limit:,} bytes")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    # The library's own ranking is for prose, and misreads one game file in fifty.
    fits = charset_normalizer.from_bytes(
        data, threshold=100, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    found = min(fits, key=_implausibility)
    if not found.encoding.startswith("utf") and _MOJIBAKE.search(data):
        before = data.decode(errors="replace").partition("\ufffd")[0]
        raise InputError(
            f"{path}, line {before.count(chr(10)) + 1}: a character is in another encoding than "
            "the rest of the file; type it again, and save as UTF-8"
        )
    text = str(found)
    return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff").rstrip("\x1a")


def _implausibility(fit: charset_normalizer.CharsetMatch) -> tuple[bool, int]:
    is_text = "\0" not in str(fit) and re.search("[\n\r ]", str(fit))
    return not is_text, min(map(_ENCODINGS.index, fit.could_be_from_charset))


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary file that takes `path`'s place once it is whole. On failure nothing changes."""
    temporary = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        os.replace(temporary, path)
    except OSError as error:
        kind = OSError if error.errno == errno.ENOSPC else InputError  # a bad path is bad input
        raise kind(f"{path}: cannot be written: {error.strerror or error}") from None
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
