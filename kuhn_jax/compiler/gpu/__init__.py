"""Kernels for NVIDIA's GPUs, in which each thread does one run.

    unrolled   a small program keeps its slots in registers, and a larger one in global memory
    looped     a program in loops gives each thread a memory of its own
    ptx        either becomes PTX, which XLA launches

A thread's code uses nothing that only a GPU has, so the tests run it on a CPU.
"""

import math
from typing import NamedTuple

import numpy as np

from kuhn_jax.compiler.builder import Parameter, Pointer, Register

SCRATCH_ARRAYS = 2  # They are the runs' memories, and the tape of a pullback.
THREAD = "thread"
WARP = 32
"""So many threads run in step. Their loads are fastest where they are side by side in memory."""


class Threads(NamedTuple):
    """A program as the function `thread(run, control, *arguments, *tables, *results, *scratch)`.

    Attributes:
        kind: "in registers", "in memory", "pullback" or "looped".
        modules: LLVM's texts. The first has that function, and the others what it calls.
        tables: arrays that all threads read.
        memory_bytes: the size of one run's part of the first scratch array.
        tape_entry_bytes: the same for the second, for each entry of a pullback's tape.
    """

    kind: str
    modules: list[str]
    tables: list[np.ndarray]
    memory_bytes: int = 0
    tape_entry_bytes: int = 0

    def scratch_bytes(self, runs: int, tape_entries: int) -> list[int]:
        """The sizes of the two scratch arrays, which have room for whole warps."""
        padded = math.ceil(runs / WARP) * WARP
        sizes = (self.memory_bytes, self.tape_entry_bytes * tape_entries)
        return [max(padded * size, 1) for size in sizes]


def thread_parameters(arrays: int, tables: int) -> list[Parameter]:
    """The parameters of `thread`, where `arrays` counts the program's arguments and results."""
    run = Register.of("i8")
    control = Pointer.to("i4")
    return [run, control, *[Pointer.to("u1")] * (arrays + tables + SCRATCH_ARRAYS)]
