"""Rows with a number for each hand, which the loops over a spot take a vector at a time."""

import dataclasses
from typing import Any, TypeVar

import numpy as np

from kuhn_jax.compiler.builder import Builder, Pointer, Register

_VECTOR_BYTES = 32  # A wider square of numbers cannot be transposed within the registers.

Record = TypeVar("Record")


def vector_width(dtype: Any) -> int:
    from kuhn_jax.compiler.processor import host  # LLVM is loaded only when it is used.

    return min(host().vector_bytes, _VECTOR_BYTES) // np.dtype(dtype).itemsize


def vector_at(array: Pointer, index: Register | int) -> Pointer:
    """The vector that starts at this number of the array."""
    return (array + index).view(array.kind, vector_width(array.kind))


def read(record: type[Record], table: Pointer, row: Register | int = 0) -> Record:
    """One row of a table of whole numbers, as a named tuple of this type."""
    fields = len(record._fields)  # type: ignore[attr-defined]
    start = table + row * fields
    return record(*(start[k].astype("i8") for k in range(fields)))


@dataclasses.dataclass(frozen=True)
class Rows:
    """Rows of one length, end to end."""

    first: Pointer
    length: Register

    def __getitem__(self, row: Register | int) -> Pointer:
        return self.first + self.length * row

    def onward(self, row: Register) -> "Rows":
        return Rows(self[row], self.length)

    def vector(self, row: Register | int, hand: Register) -> Pointer:
        return vector_at(self[row], hand)


def load_some(vector: Pointer, count: Register) -> Register:
    """A vector whose lanes from `count` on are 0. The memory behind those is not touched."""
    builder = vector.builder
    loaded = builder.allocate(vector.kind, vector.width)
    for is_whole in builder.branches(count >= vector.width):
        loaded[0] = vector[0] if is_whole else vector.load_where(_lanes_before(count, vector.width))
    return loaded[0]


def store_some(vector: Pointer, values: Register, count: Register) -> None:
    """Store the lanes before `count`. The memory behind the others may be another thread's."""
    for is_whole in vector.builder.branches(count >= vector.width):
        if is_whole:
            vector[0] = values
        else:
            vector.store_where(_lanes_before(count, vector.width), values)


def _lanes_before(count: Register, width: int) -> Register:
    return lane_numbers(count.builder, width) < count.astype("i4").splat(width)


def lane_numbers(builder: Builder, width: int) -> Register:
    numbers = builder.constant(0, "i4", width)
    for lane in range(1, width):
        numbers = numbers.with_lane(lane, builder.constant(lane, "i4"))
    return numbers


def interleaved(vectors: list[Register]) -> Register:
    """The first lane of each vector, then the second of each, and so on."""
    count, width = len(vectors), vectors[0].width
    while len(vectors) > 2:
        pairs = zip(vectors[::2], [*vectors[1::2], vectors[-1]])
        vectors = [first.shuffled(second, range(2 * first.width)) for first, second in pairs]
    lanes = [k * width + lane for lane in range(width) for k in range(count)]
    return vectors[0].shuffled(vectors[-1], lanes)


def transposed(square: list[Register]) -> list[Register]:
    """Each round swaps the two off-diagonal quarters of every block, and then halves the blocks."""
    square, width = list(square), len(square)
    half = width // 2
    while half:
        upper = [width + k - half if k & half else k for k in range(width)]
        lower = [width + k if k & half else k + half for k in range(width)]
        for row in range(width):
            if not row & half:
                first, second = square[row], square[row + half]
                square[row] = first.shuffled(second, upper)
                square[row + half] = first.shuffled(second, lower)
        half //= 2
    return square
