"""Reading and writing text files, however they were saved."""

import codecs
import contextlib
import errno
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

MAX_FILE_BYTES = 2**30

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """The text, with one kind of line end: Unicode by its mark, else UTF-8, else Windows-1252."""
    try:
        if path.stat().st_size > limit:
            raise ValueError(f"{path}: the file is too large: the limit is {limit:,} bytes")
        data = path.read_bytes()
    except OSError as error:
        raise ValueError(f"{path}: cannot be read: {error.strerror}") from None
    encodings = [name for mark, name in _MARKS if data.startswith(mark)][:1]
    if not encodings and 0 in data[:2]:
        encodings = ["utf-16-le" if data[0] else "utf-16-be"]
    for encoding in [*encodings, "utf-8", "cp1252", "latin-1"]:
        with contextlib.suppress(UnicodeDecodeError):
            text = data.decode(encoding)
            break
    return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff").rstrip("\x1a")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary file that takes `path`'s place once it is whole. On failure nothing changes."""
    temporary = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        os.replace(temporary, path)
    except OSError as error:
        kind = OSError if error.errno == errno.ENOSPC else ValueError  # a bad path is bad input
        raise kind(f"{path}: cannot be written: {error.strerror or error}") from None
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
