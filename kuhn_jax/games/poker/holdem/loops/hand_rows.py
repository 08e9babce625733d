"""Rows with a number for each hand, which the loops over a spot take a vector at a time.

A policy table keeps each hand's actions together. The loops `split` a point's part of it into one
row for each action, and `join` such rows again. Their number of actions is data.
"""

import dataclasses
from typing import Any, TypeVar

import numpy as np

from kuhn_jax.compiler.builder import Builder, Pointer, Register
from kuhn_jax.core.loops.vectors import least

_VECTOR_BYTES = 32  # A wider square of numbers cannot be transposed within the registers.
_MOST_SHUFFLED = 6  # More actions than this are moved one number at a time.

# A point's part of a table is too short for the processor to see by itself what is read next.
_BYTES_AHEAD, _CACHE_LINE = 1024, 64

Record = TypeVar("Record")


def vector_width(dtype: Any) -> int:
    from kuhn_jax.compiler.processor import host  # LLVM is loaded only when it is used.

    return min(host().vector_bytes, _VECTOR_BYTES) // np.dtype(dtype).itemsize


def vector_at(array: Pointer, index: Register) -> Pointer:
    """The vector that starts at this number of the array."""
    return (array + index).view(array.kind, vector_width(array.kind))


def fetch_ahead(vector: Pointer) -> None:
    """Ask for the memory that a loop over a table will read some steps after this vector."""
    for offset in range(0, vector.width * np.dtype(vector.kind).itemsize, _CACHE_LINE):
        vector.prefetch(_BYTES_AHEAD + offset)


def lane_numbers(builder: Builder, width: int) -> Register:
    numbers = builder.constant(0, "i4", width)
    for lane in range(1, width):
        numbers = numbers.with_lane(lane, builder.constant(lane, "i4"))
    return numbers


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


def define_moves(builder: Builder, kind: str) -> None:
    """Define the functions that `split` and `join` call."""
    numbers, count = Pointer.to(kind, is_exclusive=True), Register.of("i8")
    for name in ("split", "join"):
        parameters = [numbers, numbers, count, count, count]
        with builder.function(name, parameters, "internal", "noinline") as arguments:
            table, first, length, actions, hands = arguments
            _move(name == "split", table, Rows(first, length), actions, hands)


def split(table: Pointer, rows: Rows, actions: Register, hands: Register) -> None:
    """Copy `[hand, action]` into one row for each action."""
    table.builder.call("split", table, rows.first, rows.length, actions, hands)


def join(rows: Rows, table: Pointer, actions: Register, hands: Register) -> None:
    """Copy one row for each action into `[hand, action]`. Nothing beyond that is written."""
    table.builder.call("join", table, rows.first, rows.length, actions, hands)


def _move(splits: bool, table: Pointer, rows: Rows, actions: Register, hands: Register) -> None:
    builder, width = table.builder, vector_width(table.kind)
    is_shuffled = (actions <= _MOST_SHUFFLED) & (hands >= width)
    for count in builder.switch(is_shuffled.pick(actions, 0), _MOST_SHUFFLED + 1):
        if count == 0:
            with builder.loop(actions) as action, builder.loop(hands) as hand:
                if splits:
                    rows[action][hand] = table[hand * actions + action]
                else:
                    table[hand * actions + action] = rows[action][hand]
            continue
        with builder.loop(hands, step=width) as wanted:
            # The last vector goes over some hands again, so that it ends where the hands do.
            hand = least(wanted, hands - width)
            together = (table + hand * count).view(table.kind, count * width)
            apart = [rows.vector(action, hand) for action in range(count)]
            if splits:
                fetch_ahead(together)
                mixed = together[0]
                for first, row in enumerate(apart):
                    row[0] = mixed.shuffled(mixed, range(first, count * width, count))
            else:
                together[0] = _interleaved([row[0] for row in apart])


def _interleaved(vectors: list[Register]) -> Register:
    """The first lane of each vector, then the second of each, and so on."""
    count, width = len(vectors), vectors[0].width
    while len(vectors) > 2:
        pairs = zip(vectors[::2], [*vectors[1::2], vectors[-1]])
        vectors = [first.shuffled(second, range(2 * first.width)) for first, second in pairs]
    lanes = [k * width + lane for lane in range(width) for k in range(count)]
    return vectors[0].shuffled(vectors[-1], lanes)
