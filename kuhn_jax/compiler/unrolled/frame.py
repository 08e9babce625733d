"""What the body of a kernel has at hand: its memory, its sections, its arrays and its schedule.

The body is the function `lanes`, which works on one vector of runs, or on one GPU thread's run. Its
arrays have the runs first, and the memory has them last.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.compiler.builder import Builder, Parameter, Pointer, Register
from kuhn_jax.compiler.unrolled import sections
from kuhn_jax.compiler.unrolled.ordering import SHORT
from kuhn_jax.compiler.unrolled.slots import Area, Instruction, span

NO_ROW = -1


class Schedule(NamedTuple):
    """What one launch does, for each of its legs.

    Attributes:
        steps: how many steps the leg takes.
        measured: whether it then measures.
        row: the row of the records that belongs to it, or `NO_ROW`.
    """

    steps: Any = ()
    measured: Any = ()
    row: Any = ()

    @property
    def rows(self) -> int:
        return int(np.max(self.row, initial=0)) + 1

    def control(self, runs: int) -> np.ndarray:
        """The kernel's first array: three numbers for the launch, and three for each leg."""
        legs = np.array(self, np.int32).T
        # A leg that neither steps nor measures does nothing.
        busy = np.flatnonzero(np.logical_or(self.steps, self.measured))
        count = busy.max(initial=-1) + 1  # The legs after those are padding.
        return np.concatenate([[runs, count, self.rows], legs.ravel()]).astype(np.int32)


class Control:
    """A kernel's view of the array that `Schedule.control` gives.

    Attributes:
        runs, legs: how many of each the launch has.
        rows: how many rows of records each run has.
    """

    def __init__(self, array: Pointer) -> None:
        self._array = array
        self.runs, self.legs, self.rows = (array[k].astype("i8") for k in range(3))

    def leg(self, index: Register) -> Schedule:
        """The schedule of one leg, as registers."""
        fields = self._array + (index + 1) * 3
        steps, measured, row = (fields[k].astype("i8") for k in range(3))
        return Schedule(steps, measured > 0, row)


class Workspace(NamedTuple):
    """A kernel's scratch memory and its own data.

    Attributes:
        memory: the slots.
        tape: room for copies of the carry, which only a pullback uses.
        numbers: the offsets and sizes that the body reads.
        words: the table of the sections that are interpreted.
    """

    memory: Any
    tape: Any
    numbers: Any
    words: Any


class Module:
    """The functions that a kernel's body calls. `attributes` say whether LLVM may inline them.

    If it `is_split`, each compiled section is a module of its own, among the `parts`. Kernels with
    a section in common, such as a loop and its pullback, then compile it only once.
    """

    def __init__(
        self,
        code: Mapping[str, Sequence[Instruction]],
        compiled: Collection[str],
        width: int,
        attributes: str,
        is_split: bool,
    ) -> None:
        self.builder = Builder()
        self.width = width
        self.attributes = attributes
        self.numbers: list[int] = []
        interpreted = {name: code[name] for name in code if name not in compiled}
        self.table = sections.Table(list(interpreted.values()))
        self.rows = {name: self.table.add(section) for name, section in interpreted.items()}
        if self.table.operations:
            self.table.define_interpreter(self.builder, width)
        self.parts: list[Builder] = []
        define = self._define_apart if is_split else self._define
        self.pieces = {name: define(name, code[name]) for name in code if name in compiled}
        if width > 1:
            for kind in ("u1", "u2", "u4", "u8"):
                self._define_transfer(kind, is_inward=True)
                self._define_transfer(kind, is_inward=False)

    def parameters(self, arrays: int) -> list[Parameter]:
        """Those of the body: the first run, the workspace, the control, and so many arrays."""
        lanes = Pointer.to("u1", self.width)
        whole = Pointer.to("i4")
        workspace = Workspace(memory=lanes, tape=lanes, numbers=whole, words=whole)
        return [Register.of("i8"), *workspace, whole, *[Pointer.to("u1")] * arrays]

    def _define(self, name: str, section: Sequence[Instruction]) -> list[str]:
        """Compile a section in this module, and give the functions that run it, in order."""
        return sections.compile_section(self.builder, name, section, self.width, self.attributes)

    def _define_apart(self, name: str, section: Sequence[Instruction]) -> list[str]:
        """Compile a section in a module of its own, and give the one function that runs it."""
        part = Builder(keeps_order=len(section) > SHORT)
        entry = f"section.{name}"
        pieces = sections.compile_section(part, name, section, self.width, self.attributes)
        with part.function(entry, [Pointer.to("u1", self.width)]) as (memory,):
            for piece in pieces:
                part.call(piece, memory)
        self.parts.append(part)
        self.builder.declare(entry, [Pointer.to("u1", self.width)])
        return [entry]

    def _define_transfer(self, kind: str, is_inward: bool) -> None:
        """Copy between `array[run, row, :]` and slots. The last run fills any spare lanes."""
        builder = self.builder
        name = _transfer_name(kind, is_inward)
        parameters = [Pointer.to(kind)] * 2 + [Register.of("i8")] * 5
        with builder.function(name, parameters, "internal", self.attributes) as arguments:
            array, slots, first, runs, size, rows, row = arguments
            with builder.loop(self.width) as lane:
                run = (first + lane < runs).pick(first + lane, runs - 1)
                line = array + (run * rows + row) * size
                column = slots + lane
                with builder.loop(size) as entry:
                    if is_inward:
                        column[entry * self.width] = line[entry]
                    else:
                        line[entry] = column[entry * self.width]


def _transfer_name(kind: str, is_inward: bool) -> str:
    return f"{'read' if is_inward else 'write'}.{kind[1]}"


class Frame(Control):
    """What a kernel's body is written with. Its methods emit code.

    Attributes:
        first: the index of the first run that the body works on.
        arrays: the program's arguments, and then its results.
    """

    has_slots_in_registers = False

    def __init__(self, control: Pointer, first: Register, arrays: list[Pointer]) -> None:
        super().__init__(control)
        self.builder = control.builder
        self.first = first
        self.arrays = arrays

    def run(self, section: str) -> None:
        """Run the section of this name."""
        raise NotImplementedError

    def flags(self, area: Area) -> Register:
        """A boolean of each lane."""
        raise NotImplementedError

    def save(self, entry: Register, areas: Sequence[Area]) -> None:
        """Put areas that lie end to end on the tape."""
        raise NotImplementedError

    def load(self, entry: Register, areas: Sequence[Area]) -> None:
        """Fill the areas from an entry of the tape, as `save` left it."""
        raise NotImplementedError

    def read(self, arrays: Sequence[Pointer], areas: Sequence[Area], row: Any = None) -> None:
        """Fill the areas from these runs' part of the arrays, or from one row of that."""
        for array, area in zip(arrays, areas, strict=True):
            self._transfer(array, area, row, is_inward=True)

    def write(self, arrays: Sequence[Pointer], areas: Sequence[Area], row: Any = None) -> None:
        """Copy the areas to these runs' part of the arrays, or to one row of that."""
        for array, area in zip(arrays, areas, strict=True):
            self._transfer(array, area, row, is_inward=False)

    def _transfer(self, array: Pointer, area: Area, row: Any, is_inward: bool) -> None:
        """Copy an array to its area if it `is_inward`, and otherwise the area to the array."""
        raise NotImplementedError


class VectorFrame(Frame):
    """The inside of a kernel that has a memory to itself, for a vector of runs or for one."""

    def __init__(self, module: Module, arguments: Sequence[Any]) -> None:
        first, memory, tape, numbers, words, control, *arrays = arguments
        super().__init__(control, first, arrays)
        self.module = module
        self.has_slots_in_registers = module.width == 1
        self.workspace = Workspace(memory, tape, numbers, words)

    def run(self, section: str) -> None:
        for piece in self.module.pieces.get(section, ()):
            self.builder.call(piece, self.workspace.memory)
        rows = self.module.rows.get(section)
        if rows:
            ends = self.number(rows.start), self.number(rows.stop)
            memory = self.workspace.memory
            words = self.workspace.words
            self.builder.call(sections.INTERPRETER, memory, words, *ends)

    def number(self, value: int) -> Register:
        """A whole number that belongs to this program, such as an offset.

        A vector kernel loads it from its data, so that all interpreted programs share their code.
        """
        if self.module.width == 1:
            return self.builder.constant(value, "i8")
        self.module.numbers.append(value)
        return self.workspace.numbers[len(self.module.numbers) - 1].astype("i8")

    def flags(self, area: Area) -> Register:
        return sections.slot(self.workspace.memory, self.number(area.first), "b1")[0]

    def save(self, entry: Register, areas: Sequence[Area]) -> None:
        slots, tape, size = self._places(entry, areas)
        self.builder.copy(tape, slots, size)

    def load(self, entry: Register, areas: Sequence[Area]) -> None:
        slots, tape, size = self._places(entry, areas)
        self.builder.copy(slots, tape, size)

    def _places(self, entry: Register, areas: Sequence[Area]) -> tuple[Pointer, Pointer, Register]:
        """The areas' start, the entry's start, and the bytes of either."""
        size = self.number(span(areas))
        slots = self.workspace.memory + self.number(areas[0].first)
        return slots, self.workspace.tape + entry * size, size * self.module.width

    def _transfer(self, array: Pointer, area: Area, row: Any, is_inward: bool) -> None:
        rows = self.rows
        size = math.prod(area.shape)
        memory = self.workspace.memory
        if row is None:
            rows = self.builder.constant(1, "i8")
            row = self.builder.constant(0, "i8")
        if self.module.width > 1:
            slots = memory + self.number(area.first)
            name = _transfer_name(area.kind, is_inward)
            numbers = self.first, self.runs, self.number(size), rows, row
            self.builder.call(name, array, slots, *numbers)
            return
        # A thread has no loop here: one computed address would keep all slots out of its registers.
        line = array.view(area.kind) + (self.first * rows + row) * size
        for entry, offset in enumerate(area.slots):
            place = sections.slot(memory, offset, area.kind)
            if is_inward:
                place[0] = line[entry]
            else:
                line[entry] = place[0]
