"""The loops that stand for JAX's own primitives. Each is a `Call`, as a routine's loops are."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kuhn_jax.compiler.inlining import inline_terms
from kuhn_jax.compiler.processor import host
from kuhn_jax.compiler.routine import Call
from kuhn_jax.compiler.scalars.graph import Terms

Combine = Callable[[Terms, Terms], Terms]


def _sizes(*numbers: int) -> np.ndarray:
    """Sizes as data, so that the machine code does not depend on them."""
    return np.array(numbers, np.int64)


def concatenate(byte_counts: Sequence[int]) -> Call:
    """The operands' bytes, one after the other. With one operand, it is a copy."""

    def write(builder: Any, operands: Any, results: Any, data: Any, _: Any) -> None:
        target, (sizes,) = results[0].view("u1"), data
        for k, operand in enumerate(operands):
            builder.copy(target, operand, sizes[k])
            target += sizes[k]

    return Call(write, [_sizes(*byte_counts)])


def gather(index: np.ndarray) -> Call:
    """`operand[index]`."""

    def write(builder: Any, operands: Any, results: Any, data: Any, _: Any) -> None:
        (source,) = operands
        (target,) = results
        (sizes, index) = data
        with builder.loop(sizes[0]) as k:
            target[k] = source[index[k]]

    return Call(write, [_sizes(index.size), index.astype(np.int32).ravel()])


def elementwise(function: Callable[..., Terms], size: int, is_scalar: Sequence[bool]) -> Call:
    """A function of scalars, applied at each position of the operands that are not scalars."""
    width = host().vector_bytes // 4 if size > 1 else 1

    def write(builder: Any, operands: Any, results: Any, data: Any, _: Any) -> None:
        def vector_at(array: Any, first: Any) -> Any:
            return (array + first).view(array.kind, width)

        scalars = {k: operand[0] for k, operand in enumerate(operands) if is_scalar[k]}
        with builder.loop(data[0][0], step=width) as first:
            values = [
                scalars[k] if is_scalar[k] else vector_at(operand, first)[0]
                for k, operand in enumerate(operands)
            ]
            vector_at(results[0], first)[0] = inline_terms(function, values, width)

    return Call(write, [_sizes(size)])


def fold(combine: Combine, rows: int, length: int, keeps_all: bool) -> Call:
    """Each row's numbers combined in order: the total, or every total so far if it `keeps_all`.

    Floats are combined in float64, so that a long sum does not round worse than a short one.
    """

    def write(builder: Any, operands: Any, results: Any, data: Any, _: Any) -> None:
        (source,) = operands
        (target,) = results
        rows = data[0][0]
        length = data[0][1]
        wide = "f8" if source.kind[0] == "f" else source.kind
        total = builder.allocate(wide)
        with builder.loop(rows) as row:
            first = row * length
            total[0] = source[first].astype(wide)
            with builder.loop(first + length, first + 1) as k:
                if keeps_all:
                    target[k - 1] = total[0].astype(source.kind)
                total[0] = inline_terms(combine, [total[0], source[k].astype(wide)], 1)
            target[first + length - 1 if keeps_all else row] = total[0].astype(source.kind)

    return Call(write, [_sizes(rows, length)])


def scatter(combine: Combine, targets: np.ndarray) -> Call:
    """Each update combined into the first operand. One with a negative target is dropped."""

    def write(builder: Any, operands: Any, results: Any, data: Any, _: Any) -> None:
        (_, updates) = operands
        (array,) = results
        (sizes, targets) = data
        with builder.loop(sizes[0]) as k, builder.when(targets[k] >= 0):
            array[targets[k]] = inline_terms(combine, [array[targets[k]], updates[k]], 1)

    data = [_sizes(targets.size), targets.astype(np.int32).ravel()]
    return Call(write, data, in_place={0: 0})
