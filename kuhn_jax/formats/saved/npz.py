"""An .npz file of arrays and one JSON header, which can be read whole or in pieces.

The arrays are not compressed, so that they can be mapped into memory. The header has a checksum for
each mebibyte of each array, so that damage is noticed in whatever part is read.
"""

import contextlib
import json
import math
import mmap
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from kuhn_jax import __version__
from kuhn_jax.core.errors import InputError
from kuhn_jax.formats.atomic import writing
from kuhn_jax.formats.saved.kinds import VERSION, too_new

_FORMAT = "kuhn_jax solution"
_PIECE_BYTES = 2**20
# In a zip file, each member's bytes follow this record, the member's name and some extra bytes.
_MEMBER_RECORD = struct.Struct("<26xHH")


def write(path: Path, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """Write the file whole or not at all."""
    index = {}
    with writing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            array = np.asarray(array, order="C")
            _add_member(archive, name, array)
            index[name] = _index_entry(array)
        stamp = {"format": _FORMAT, "version": VERSION, "written_by": __version__}
        text = json.dumps({**stamp, **header, "arrays": index}, separators=(",", ":"))
        _add_member(archive, "header", np.array(text.encode()))


def _add_member(archive: zipfile.ZipFile, name: str, array: np.ndarray) -> None:
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)


def _index_entry(array: np.ndarray) -> dict[str, Any]:
    pieces = math.ceil(array.nbytes / _PIECE_BYTES)
    checksums = [_checksum(array, piece) for piece in range(pieces)]
    return {"dtype": array.dtype.str, "shape": list(array.shape), "crc32": checksums}


def _checksum(array: np.ndarray, piece: int) -> int:
    data = array.reshape(-1).view(np.uint8)
    return zlib.crc32(data[piece * _PIECE_BYTES : (piece + 1) * _PIECE_BYTES].data)


class FileError(InputError):
    """A file that is missing, damaged, of another kind, or from a later release."""


def damaged(path: Path, cause: object) -> FileError:
    return FileError(f"{path}: the file is damaged: {cause}")


@contextlib.contextmanager
def reading(path: Path) -> Iterator["Reader"]:
    """The open file. Whatever goes wrong while its contents are put together counts as damage."""
    try:
        stream = path.open("rb")
    except OSError as error:
        raise FileError(f"{path}: cannot be read: {error.strerror}") from None
    with stream:
        if stream.read(2) != b"PK":
            raise FileError(f"{path}: this is not a saved solution, nor any .npz file")
        try:
            with zipfile.ZipFile(stream) as archive:
                yield Reader(path, archive, stream.fileno())
        except (FileError, MemoryError):
            raise
        except zipfile.BadZipFile as error:
            is_whole = zipfile.is_zipfile(stream)
            raise damaged(path, error if is_whole else "its end is missing") from error
        except KeyError as error:
            raise damaged(path, f"something is missing or unknown: {error}") from error
        except Exception as error:
            raise damaged(path, error) from error


class Reader:
    """The `header` of an open file, and its arrays by name."""

    def __init__(self, path: Path, archive: zipfile.ZipFile, descriptor: int) -> None:
        self._path = path
        self._archive = archive
        self._descriptor = descriptor
        self.header = self._checked_header()

    def _checked_header(self) -> dict[str, Any]:
        foreign = FileError(
            f"{self._path}: this is not a saved solution; those are written by kj.save_solution "
            "and by `kuhn-jax solve GAME --output FILE.npz`"
        )
        if "header.npy" not in self._archive.namelist():
            raise foreign
        text = self._member("header").tobytes()
        if _FORMAT.encode() not in text:
            raise foreign
        header = json.loads(text)
        if header["version"] > VERSION:
            raise FileError(f"{self._path}: the file {too_new(header['version'])}")
        return header

    def _member(self, name: str) -> np.ndarray:
        with self._archive.open(f"{name}.npy") as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            member.read()  # The zip file's own checksum is compared once the end is reached.
        return array

    def whole(self, name: str) -> np.ndarray:
        """An array, read into memory and checked."""
        array = self._member(name)
        if _index_entry(array) != self.header["arrays"][name]:
            raise damaged(self._path, f"the array {name} does not match its checksum")
        return array

    def mapped(self, name: str) -> "MappedArray":
        """An array that is read when it is used. It stays valid after the file is closed."""
        entry = self.header["arrays"][name]
        member = self._archive.getinfo(f"{name}.npy")
        dtype = np.dtype(entry["dtype"])
        shape = entry["shape"]
        if member.compress_type != zipfile.ZIP_STORED or dtype.hasobject:
            return MappedArray(self.whole(name), entry["crc32"], self._path, name)
        memory = mmap.mmap(self._descriptor, 0, access=mmap.ACCESS_READ)
        name_bytes, extra_bytes = _MEMBER_RECORD.unpack_from(memory, member.header_offset)
        start = member.header_offset + _MEMBER_RECORD.size + name_bytes + extra_bytes
        # An .npy file ends with the array's own bytes.
        offset = start + member.file_size - math.prod(shape) * dtype.itemsize
        array = np.ndarray(shape, dtype, buffer=memory, offset=offset)
        return MappedArray(array, entry["crc32"], self._path, name)


class MappedArray:
    """An array in a file. Indexing reads and checks only the pieces that it touches.

    `np.asarray` checks all of it, and gives a read-only array without copying.
    """

    def __init__(self, array: np.ndarray, checksums: list[int], path: Path, name: str) -> None:
        self._array = array
        self._path = path
        self._name = name
        self._unchecked = dict(enumerate(checksums))
        self.shape, self.dtype = array.shape, array.dtype
        self.ndim, self.size = array.ndim, array.size

    def __len__(self) -> int:
        return len(self._array)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        self._check(list(self._unchecked))
        return np.array(self._array, dtype, copy=copy)

    def __getitem__(self, index: Any) -> Any:
        part = self._array[index]
        if self._unchecked:
            self._check(self._pieces_under(index, part))
        return part

    def _pieces_under(self, index: Any, part: Any) -> list[int]:
        if isinstance(part, np.ndarray) and np.may_share_memory(part, self._array):
            origin, _ = np.lib.array_utils.byte_bounds(self._array)
            start, end = (address - origin for address in np.lib.array_utils.byte_bounds(part))
            return list(range(start // _PIECE_BYTES, math.ceil(end / _PIECE_BYTES)))
        offsets = np.zeros(np.shape(part), np.int64)
        for axis, stride in enumerate(self._array.strides):
            offsets += self._positions(axis, index) * stride
        return np.unique(offsets // _PIECE_BYTES).tolist()

    def _positions(self, axis: int, index: Any) -> np.ndarray:
        """Where along one axis each number that `index` picks lies."""
        if self.ndim == 1 and not isinstance(index, tuple) and np.asarray(index).dtype.kind in "iu":
            # A flat table may be so long that a list of all its positions would fill the memory.
            return np.asarray(index, np.int64) % self.size
        along = np.arange(self.shape[axis]).reshape(-1, *[1] * (self.ndim - axis - 1))
        return np.broadcast_to(along, self.shape)[index]

    def _check(self, pieces: list[int]) -> None:
        for piece in pieces:
            if piece in self._unchecked:
                if _checksum(self._array, piece) != self._unchecked[piece]:
                    raise damaged(self._path, f"the array {self._name} does not match its checksum")
                del self._unchecked[piece]
