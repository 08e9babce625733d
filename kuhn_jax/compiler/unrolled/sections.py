"""A section of instructions as LLVM code that works on one block of memory.

Each slot of the memory holds `width` lanes, one for each run of a vector. A section that runs often
is compiled as straight code. One that does not becomes rows of a table, which a small loop
interprets: that is 3 to 12 times slower, but takes no time to compile. Both do the same operations,
so their results agree to the last bit.
"""

import functools
import struct
from collections.abc import Callable, Sequence

import numpy as np

from kuhn_jax.compiler.builder import Builder, Pointer, Register
from kuhn_jax.compiler.scalars.graph import Operation
from kuhn_jax.compiler.unrolled.ordering import SHORT
from kuhn_jax.compiler.unrolled.slots import FOREVER, Instruction

INTERPRETER = "interpret"

# LLVM's time grows faster than a function's length, so a long section is cut into pieces.
_PIECE_LENGTH = 150
# A row of the table has the operation, the result's slot, and three operands or a constant's bytes.
_WORDS_IN_A_ROW = 5
_OPERATION, _TARGET, _FIRST_OPERAND = range(3)


def slot(memory: Pointer, offset: int | Register, kind: str) -> Pointer:
    """The lanes at an offset of one run's memory, which is in bytes."""
    return (memory + offset).view(kind, memory.width)


def compile_section(
    builder: Builder, name: str, section: Sequence[Instruction], width: int, attributes: str
) -> list[str]:
    """Define the section as functions of the memory, and give their names in order."""
    names = []
    literals: dict[int, Register] = {}
    length = _PIECE_LENGTH if len(section) > SHORT else SHORT
    parameters = [Pointer.to("u1", width, is_exclusive=True)]
    for first in range(0, len(section), length):
        names.append(f"{name}.{first}")
        with builder.function(names[-1], parameters, "internal", attributes) as (memory,):
            _compile_piece(memory, section[first : first + length], first + length, literals)
    return names


def _compile_piece(
    memory: Pointer, piece: Sequence[Instruction], end: int, literals: dict[int, Register]
) -> None:
    """A result goes to memory only if it is read after `end`. Constants stay in `literals`."""
    registers = dict(literals)
    for operation, target, sources, constant, last_use in piece:
        if operation.op == "const":
            value = memory.builder.constant(constant, operation.kind, memory.width)
            literals[target] = value
            is_stored = last_use == FOREVER
        else:
            for source, kind in zip(sources, operation.operand_kinds):
                if source not in registers:
                    registers[source] = slot(memory, source, kind)[0]
            value = result_of(operation, [registers[source] for source in sources])
            literals.pop(target, None)
            is_stored = last_use >= end
        registers[target] = value
        if is_stored:
            slot(memory, target, operation.kind)[0] = value


class Table:
    """The sections that are interpreted, as rows of whole numbers."""

    def __init__(self, sections: Sequence[Sequence[Instruction]]) -> None:
        used = {instruction.operation for section in sections for instruction in section}
        self.operations = sorted(used)
        self.words: list[int] = []
        self._cases = {operation: k for k, operation in enumerate(self.operations)}

    def add(self, section: Sequence[Instruction]) -> range:
        """Append the section's rows, and give their place among the words."""
        first = len(self.words)
        for instruction in section:
            operation = instruction.operation
            operands = instruction.sources
            if operation.op == "const":
                value = np.array(instruction.constant, operation.kind).tobytes()
                operands = struct.unpack("3i", value.ljust(12, b"\0"))
            row = [self._cases[operation], instruction.target, *operands]
            self.words += row + [0] * (_WORDS_IN_A_ROW - len(row))
        return range(first, len(self.words))

    def define_interpreter(self, builder: Builder, width: int) -> None:
        """The function that runs the rows from one word up to another."""
        parameters = [Pointer.to("u1", width, is_exclusive=True), Pointer.to("i4")]
        parameters += [Register.of("i8")] * 2
        with builder.function(INTERPRETER, parameters, "internal", "noinline") as arguments:
            memory, words, first, end = arguments
            self.emit_interpreter(words, first, end, functools.partial(slot, memory))

    def emit_interpreter(
        self, words: Pointer, first: Register, end: Register, slot_at: Callable[..., Pointer]
    ) -> None:
        """The body of that function, where `slot_at(offset, kind)` finds a slot."""
        with words.builder.loop(end, first, _WORDS_IN_A_ROW) as at:
            row = words + at
            for case in words.builder.switch(row[_OPERATION], len(self.operations)):
                _interpret(self.operations[case], row, slot_at)


def _interpret(operation: Operation, row: Pointer, slot_at: Callable[..., Pointer]) -> None:
    """Emit the code for a row of the table that has this operation."""
    target = slot_at(row[_TARGET], operation.kind)
    if operation.op == "const":
        constant = (row + _FIRST_OPERAND).view(operation.kind).load(alignment=4)
        target[0] = constant.splat(target.width)
    else:
        kinds = enumerate(operation.operand_kinds)
        operands = [slot_at(row[_FIRST_OPERAND + k], kind)[0] for k, kind in kinds]
        target[0] = result_of(operation, operands)


def result_of(operation: Operation, operands: list[Register]) -> Register:
    """Emit one operation of a graph."""
    first = operands[0]
    match operation.op:
        case "copy":
            return first
        case "select":
            return first.pick(operands[1], operands[2])
        case "convert":
            return first.astype(operation.kind)
        case "bitcast":
            return first.view(operation.kind)
        case "mulsub":  # a × b − c
            return first.builder.apply("muladd", first, operands[1], -operands[2])
        case "submul":  # c − a × b
            return first.builder.apply("muladd", -first, *operands[1:])
    return first.builder.apply(operation.op, *operands)
