"""Small pieces of code that several routines emit."""

import functools
import operator
from collections.abc import Iterable, Sequence

import numpy as np

from kuhn_jax.compiler.builder import Pointer, Register

Pointers = Sequence[Pointer]


def vector_width(numbers: Pointer) -> int:
    """How many such numbers this processor takes at once."""
    from kuhn_jax.compiler.processor import host  # LLVM is loaded only when it is used.

    return host().vector_bytes // np.dtype(numbers.kind).itemsize


def vector_at(numbers: Pointer, first: Register, width: int) -> Pointer:
    """A pointer to the vector of `width` numbers that starts at index `first`."""
    return (numbers + first).view(numbers.kind, width)


def gathered(numbers: Pointer, indices: Sequence[int | Register]) -> Register:
    """A vector of the numbers at these indices."""
    vector = numbers[indices[0]].splat(len(indices))
    for lane in range(1, len(indices)):
        vector = vector.with_lane(lane, numbers[indices[lane]])
    return vector


def added(terms: Iterable[Register]) -> Register:
    """The sum of the terms, from left to right."""
    return functools.reduce(operator.add, terms)


def least(first: Register, second: Register) -> Register:
    """The minimum, which may overlook a NaN."""
    return (first < second).pick(first, second)


def higher(first: Register, second: Register) -> Register:
    """The maximum, which is NaN if either is."""
    return ((first > second) | first.differs(first)).pick(first, second)
