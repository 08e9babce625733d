"""An unrolled kernel as the code of one thread.

A small program is straight code, with its slots in registers. A larger one would take minutes to
assemble, and a stack that the driver reserves for every resident thread. So its slots lie in global
memory, with a warp's runs side by side, and its sections are interpreted: the code stays small, and
all threads of a warp take the same branches.

A *warp* is 32 threads that run in step. A *pullback* is a loop's reverse derivative, and its *tape*
holds the copies of the carry from which it runs stretches of the loop again.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from kuhn_jax.compiler.builder import Builder, Pointer, Register
from kuhn_jax.compiler.gpu import THREAD, WARP, Threads, thread_parameters
from kuhn_jax.compiler.programs import Program, Pullback
from kuhn_jax.compiler.unrolled import sections
from kuhn_jax.compiler.unrolled.frame import Frame, Workspace
from kuhn_jax.compiler.unrolled.kernel import BODY, Kernel
from kuhn_jax.compiler.unrolled.slots import Area

# With up to so many bytes of slots, what overflows a thread's registers takes under 2 kB of stack.
_MOST_IN_REGISTERS = 3200
_ALIGNMENT = 8


def threads_for(program: Program, kernel: Kernel) -> Threads:
    """The thread's code, with its slots in registers if they are few enough."""
    argument_count = len(program.arguments(runs=1, rows=1))
    if isinstance(program, Pullback):
        return _in_memory(kernel, argument_count, "pullback")
    if kernel.memory.size > _MOST_IN_REGISTERS:
        return _in_memory(kernel, argument_count, "in memory")
    return _in_registers(kernel)


def _in_registers(kernel: Kernel) -> Threads:
    """Straight code. LLVM inlines every section, and turns the local memory into registers."""
    builder = kernel.module(kernel.sections, 1, "alwaysinline").builder
    parameters = thread_parameters(kernel.arrays, tables=0)
    with builder.function(THREAD, parameters, suffix="alwaysinline") as arguments:
        run, control, *arrays, _, unused = arguments
        memory = builder.allocate("u1", count=kernel.memory.size)
        workspace = Workspace(memory, tape=unused, numbers=unused, words=unused)
        builder.call(BODY, run, *workspace, control, *arrays)
    return Threads("in registers", [str(builder)], [])


def _in_memory(kernel: Kernel, argument_count: int, kind: str) -> Threads:
    """Code that interprets every section. `kind` is only the name that the result goes by."""
    builder = Builder()
    table = sections.Table(list(kernel.sections.values()))
    rows = {name: table.add(section) for name, section in kernel.sections.items()}
    parameters = [Pointer.to("u1", WARP), Register.of("i8"), Pointer.to("i4")]
    parameters += [Register.of("i8")] * 2
    with builder.function(sections.INTERPRETER, parameters, "internal", "noinline") as given:
        memory, lane, instructions, first, end = given
        table.emit_interpreter(instructions, first, end, _Slots(memory, lane).at)

    size = _aligned(kernel.memory.size)
    entry_size = _aligned(kernel.tape_entry_bytes)
    parameters = thread_parameters(kernel.arrays, tables=1)
    with builder.function(THREAD, parameters, suffix="alwaysinline") as given:
        run, control, *arrays, memory, tape = given
        instructions = arrays.pop(argument_count)  # The table lies before the results.
        # A register's `/` rounds down here, so it gives the run's warp.
        slots = _Slots(memory.view("u1", WARP) + run / WARP * size, run % WARP)
        kernel.emit(_WarpFrame(control, run, arrays, slots, tape, entry_size, instructions, rows))
    return Threads(kind, [str(builder)], [np.array(table.words, np.int32)], size, entry_size)


def _aligned(size: int) -> int:
    return math.ceil(size / _ALIGNMENT) * _ALIGNMENT


class _Slots:
    """One thread's lane of its warp's memory."""

    def __init__(self, memory: Pointer, lane: Register) -> None:
        self.memory, self.lane = memory, lane

    def at(self, offset: int | Register, kind: str) -> Pointer:
        """A slot. The next one of its area is a warp's worth of values further on."""
        return (self.memory + offset).view(kind) + self.lane


class _WarpFrame(Frame):
    """The inside of a kernel whose slots are in global memory."""

    def __init__(
        self,
        control: Pointer,
        run: Register,
        arrays: list[Pointer],
        slots: _Slots,
        tape: Pointer,
        tape_entry_bytes: int,
        instructions: Pointer,
        section_rows: dict[str, range],
    ) -> None:
        super().__init__(control, run, arrays)
        self._slots = slots
        self._instructions = instructions
        self._section_rows = section_rows
        self._tape = tape.view("u1", WARP)
        self._tape_entry_bytes = tape_entry_bytes

    def run(self, section: str) -> None:
        rows = self._section_rows.get(section)
        if rows:
            ends = (self.builder.constant(end, "i8") for end in (rows.start, rows.stop))
            slots = self._slots
            self.builder.call(
                sections.INTERPRETER, slots.memory, slots.lane, self._instructions, *ends
            )

    def flags(self, area: Area) -> Register:
        return self._slots.at(area.first, "b1")[0]

    def save(self, entry: Register, areas: Sequence[Area]) -> None:
        for area in areas:
            self._copy(self._on_tape(entry, area, areas), self._in_memory(area), area, WARP, WARP)

    def load(self, entry: Register, areas: Sequence[Area]) -> None:
        for area in areas:
            self._copy(self._in_memory(area), self._on_tape(entry, area, areas), area, WARP, WARP)

    def _transfer(self, array: Pointer, area: Area, row: Any, is_inward: bool) -> None:
        array_row = self.first if row is None else self.first * self.rows + row
        own = array.view(area.kind) + array_row * math.prod(area.shape)
        if is_inward:
            self._copy(self._in_memory(area), own, area, WARP, 1)
        else:
            self._copy(own, self._in_memory(area), area, 1, WARP)

    def _in_memory(self, area: Area) -> Pointer:
        return self._slots.at(area.first, area.kind)

    def _on_tape(self, entry: Register, area: Area, areas: Sequence[Area]) -> Pointer:
        """The tape has all warps' first entries, then all their second ones, and so on."""
        warps = (self.runs + (WARP - 1)) / WARP
        block = self._tape + (entry * warps + self.first / WARP) * self._tape_entry_bytes
        return _Slots(block, self._slots.lane).at(area.first - areas[0].first, area.kind)

    def _copy(
        self, target: Pointer, source: Pointer, area: Area, target_step: int, source_step: int
    ) -> None:
        """Copy an area's numbers, which lie so many values apart in the target and the source."""
        with self.builder.loop(math.prod(area.shape)) as k:
            target[k * target_step] = source[k * source_step]
