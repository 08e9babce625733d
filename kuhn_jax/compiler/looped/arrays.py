"""How an array of a trace is held while its tasks are planned.

Most arrays never reach memory. A move only changes a table of positions, and arithmetic only grows
a formula. The work is done when a routine or a result needs the numbers.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.compiler.scalars.graph import Terms


@dataclasses.dataclass(eq=False)
class Buffer:
    """Memory that one task writes, or that holds `content` which is known beforehand.

    It `varies` if it depends on the carry, so that it cannot be computed once for all iterations.
    """

    size: int
    varies: bool = False
    content: np.ndarray | None = None


class Stored(NamedTuple):
    """A contiguous array, which starts so many bytes into a buffer."""

    buffer: Buffer
    shape: tuple[int, ...]
    dtype: np.dtype
    offset: int = 0

    @classmethod
    def new(cls, like: Any, varies: bool = False) -> "Stored":
        dtype = np.dtype(like.dtype)
        return cls(Buffer(math.prod(like.shape) * dtype.itemsize, varies), like.shape, dtype)

    @classmethod
    def known(cls, array: np.ndarray) -> "Stored":
        """A constant."""
        return cls(Buffer(array.nbytes, content=array), array.shape, array.dtype)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def is_whole(self) -> bool:
        """Whether it fills its buffer."""
        return self.nbytes == self.buffer.size

    def part(self, first: int, shape: tuple[int, ...]) -> "Stored":
        """A view of this shape, which starts at the number with the flat index `first`."""
        return self._replace(shape=shape, offset=self.offset + first * self.dtype.itemsize)


@dataclasses.dataclass(eq=False)
class Arranged:
    """The numbers at some `positions` of a flat array. `stored` is its copy, once it has one."""

    source: Stored
    positions: np.ndarray
    stored: Stored | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.positions.shape

    @property
    def dtype(self) -> np.dtype:
        return self.source.dtype


@dataclasses.dataclass(eq=False)
class Formula:
    """A function of scalars, at each position of arrays that have this size or are scalars."""

    function: Callable[..., Terms]
    operands: list["Array"]
    shape: tuple[int, ...]
    dtype: np.dtype
    stored: Stored | None = None


Array = np.ndarray | Stored | Arranged | Formula


def fused_parts(formula: Formula) -> tuple[list[Formula], list[Array]]:
    """The formulas that one loop computes on its way to this one, in order, and what it reads.

    It reads a formula that is in memory already, or that is a scalar beside larger arrays.
    """
    steps = list[Formula]()
    leaves = list[Array]()
    seen = set[int]()

    def visit(array: Array) -> None:
        if id(array) in seen:
            return
        seen.add(id(array))
        is_as_large = math.prod(array.shape) == math.prod(formula.shape)
        if isinstance(array, Formula) and array.stored is None and is_as_large:
            for operand in array.operands:
                visit(operand)
            steps.append(array)
        else:
            leaves.append(array)

    visit(formula)
    return steps, leaves


def is_repeated(array: np.ndarray) -> bool:
    """Whether a NumPy array is one number that has been broadcast."""
    strides = (stride for stride, length in zip(array.strides, array.shape) if length > 1)
    return array.size > 0 and not any(strides)
