"""One routine's loops, called on arrays where they lie: by the host, or from a program of XLA's.

No spare bytes follow such arrays, so this serves only loops that stay within their operands and
results.
"""

import ctypes
import functools
from collections.abc import Collection, Sequence
from typing import Any

import jax
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from kuhn_jax.compiler import cpu
from kuhn_jax.compiler.builder import Parameter, Pointer
from kuhn_jax.compiler.looped import functions, threads
from kuhn_jax.compiler.looped.storage import padded
from kuhn_jax.compiler.routine import Call, Identified
from kuhn_jax.compiler.scalars.graph import kind_of

_ENTRY = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


class Loops:
    """A call in machine code, for operands and results with these dtypes."""

    def __init__(self, call: Call, operands: Sequence[Any], results: Sequence[Any]) -> None:
        self._call = call
        self._data = [np.ascontiguousarray(array) for array in call.data]
        groups = [
            _parameters(operands, shared=call.in_place.values()),
            _parameters(results, shared=call.in_place),
            _parameters(self._data),
            _parameters(call.scratch),
        ]
        self._entry = _ENTRY(functions.address_of(functions.text_of(call.write, groups)))

    def run(self, operands: Sequence[np.ndarray], results: Sequence[np.ndarray]) -> None:
        """Fill the results, which are contiguous."""
        operands = [np.ascontiguousarray(array) for array in operands]
        for result, operand in self._call.in_place.items():
            if results[result].ctypes.data != operands[operand].ctypes.data:
                results[result][...] = operands[operand]
            operands[operand] = results[result]
        scratch = [cpu.aligned(padded(x.size * x.dtype.itemsize)) for x in self._call.scratch]
        arrays = [*operands, *results, *self._data, *scratch]
        pointers = np.array([array.ctypes.data for array in arrays], np.uintp)
        with threads.launching():
            self._entry(pointers.ctypes.data)


def _parameters(arrays: Sequence[Any], shared: Collection[int] = ()) -> list[Parameter]:
    """A pointer for each array. Only those at the `shared` positions may overlap others."""
    kinds = (kind_of(array.dtype) for array in arrays)
    return [Pointer.to(kind, is_exclusive=k not in shared) for k, kind in enumerate(kinds)]


def called_by_xla(*arrays: Any, routine: Identified) -> list[Any]:
    """The routine as an operation of JAX's on a CPU."""
    like = tuple(jax.ShapeDtypeStruct(array.shape, array.dtype) for array in arrays)
    loops, in_place = _loops_of(routine, like)

    def call(context: Any, results: Any, *operands: Any) -> None:
        loops.run([np.asarray(x) for x in operands], [np.asarray(x) for x in results])

    aliases = {operand: result for result, operand in in_place.items()}
    results = routine.routine.results(*like)
    return buffer_callback(call, results, input_output_aliases=aliases)(*arrays)


@functools.lru_cache(maxsize=64)
def _loops_of(routine: Identified, like: tuple[Any, ...]) -> tuple[Loops, dict[int, int]]:
    """The routine's machine code, and for each result that is made in place, its operand."""
    call = routine.routine.loop(*like)
    return Loops(call, like, routine.routine.results(*like)), dict(call.in_place)
