"""Reading a text file, whichever editor or spreadsheet saved it."""

from pathlib import Path

from kuhn_jax.core.errors import InputError

MAX_FILE_BYTES = 2**30

# A byte-order mark comes before these. Latin-1 accepts all bytes, so Beautiful Soup never goes on
# to ask chardet or charset-normalizer, and the text does not depend on whether they are installed.
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
_DOS_END_OF_FILE = "\x1a"


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """The file's text, with a line feed at the end of each line. `limit` is in bytes."""
    from bs4 import UnicodeDammit  # A solve that reads no file must work without it.

    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path}: the file is too large: the limit is {limit:,} bytes")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if not data:
        return ""
    text = UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path}: this is not plain text; save it as UTF-8")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.lstrip("\ufeff").rstrip(_DOS_END_OF_FILE)


def refuse_workbook(path: Path) -> None:
    """Say what to do with a spreadsheet's own file, which is not text."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path}: save the sheet as CSV first")
