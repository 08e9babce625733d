"""A section of instructions as LLVM functions of `%memory`, which holds `width` lanes per slot.

A section that runs often is compiled as straight code. One that does not becomes a table, which a
small loop interprets: that is 3 to 12 times slower, but takes no time to compile. Both do the
same operations, so their results agree to the last bit.
"""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from kuhn_jax.engine.fused.graph import Operation
from kuhn_jax.engine.fused.slots import FOREVER, SHORT, Instruction

_PIECE = 150  # of a long section to a function; LLVM's time grows faster than a function's length
_ROW = 5  # of a table: the case, the slot, and three operands or a constant's bytes

_FLOAT = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv", "neg": "fneg"}
_FLOAT |= {"lt": "fcmp olt", "le": "fcmp ole", "eq": "fcmp oeq", "ne": "fcmp une"}
_WHOLE = {op: op for op in ("add", "sub", "mul", "and", "or", "xor", "shl")}
_WHOLE |= {"eq": "icmp eq", "ne": "icmp ne", "div": "{s}div", "rem": "{s}rem", "shr": "{a}shr"}
_WHOLE |= {"lt": "icmp {s}lt", "le": "icmp {s}le"}
_INTRINSICS = {"abs": "fabs", "sqrt": "sqrt", "floor": "floor", "rint": "roundeven"}


def scalar_type(kind: str, stored: bool = False) -> str:
    """A boolean is one bit in a register, and a byte in memory."""
    special = {"f4": "float", "f8": "double", "b1": "i8" if stored else "i1"}
    return special.get(kind) or f"i{8 * int(kind[1])}"


class Emitter:
    """Collects the functions of one module. `linkage` decides whether they may be inlined."""

    def __init__(self, width: int, linkage: str) -> None:
        self.width, self.linkage = width, linkage
        self.lines: list[str] = []
        self.numbers: list[int] = []
        self.rows: list[int] = []
        self._count = 0

    def type(self, kind: str, stored: bool = False) -> str:
        scalar = scalar_type(kind, stored)
        return scalar if self.width == 1 else f"<{self.width} x {scalar}>"

    def let(self, expression: str) -> str:
        self._count += 1
        self.lines.append(f"%v{self._count} = {expression}")
        return f"%v{self._count}"

    def number(self, value: int) -> int | str:
        """In a vector kernel it is data, so that interpreted programs share their machine code."""
        if self.width == 1:
            return value
        self.numbers.append(value)
        address = self.let(f"getelementptr i32, ptr %numbers, i64 {len(self.numbers) - 1}")
        return self.let(f"zext i32 {self.let(f'load i32, ptr {address}')} to i64")

    def address(self, slot: int | str) -> str:
        return self.let(f"getelementptr [{self.width} x i8], ptr %memory, i64 {slot}")

    def load(self, kind: str, address: str) -> str:
        value = self.let(f"load {(stored := self.type(kind, True))}, ptr {address}")
        return self.let(f"trunc {stored} {value} to {self.type(kind)}") if kind == "b1" else value

    def compiled(self, name: str, section: Sequence[Instruction]) -> list[str]:
        """Define the section as straight code, and return the calls that run it."""
        calls, literals = [], dict[int, str]()
        piece = _PIECE if len(section) > SHORT else SHORT
        for first in range(0, len(section), piece):
            calls.append(f"call void @{name}.{first}(ptr %memory)")
            self.lines.append(
                f"define internal void @{name}.{first}(ptr noalias %memory) {self.linkage} {{"
            )
            values, end = dict(literals), first + piece
            for (op, kind, kinds), slot, operands, last_use in section[first:end]:
                if op == "const":
                    values[slot] = literals[slot] = self._literal(kind, operands)
                    end_of_use = FOREVER
                else:
                    for x, own in zip(operands, kinds):
                        if x not in values:
                            values[x] = self.load(own, self.address(x))
                    values[slot] = self._operation(op, kind, kinds, [values[x] for x in operands])
                    literals.pop(slot, None)
                    end_of_use = end
                if last_use >= end_of_use:
                    self._store(kind, values[slot], self.address(slot))
            self.lines.append("ret void }")
        return calls

    def tabulated(self, section: Sequence[Instruction], cases: dict[Operation, int]) -> range:
        """Add the section's rows to the table, and return their place."""
        first, rows = len(self.rows), self.rows
        for operation, slot, operands, _ in section:
            if operation.op == "const":
                value = np.array(operands, operation.kind).tobytes()
                operands = struct.unpack("3i", value.ljust(12, b"\0"))
            rows += (cases[operation], slot, *operands, 0, 0)[:_ROW]
        return range(first, len(rows))

    def run(self, code: list[str] | range) -> None:
        """Call what `compiled` or `tabulated` gave."""
        if isinstance(code, list):
            self.lines += code
        elif code:
            ends = ", ".join(f"i64 {self.number(end)}" for end in (code.start, code.stop))
            self.lines.append(f"call void @interpret(ptr %memory, ptr %rows, {ends})")

    def interpreter(self, cases: dict[Operation, int]) -> None:
        """Define the loop that runs the table's rows from `first` up to `end`."""
        labels = " ".join(f"i32 {k}, label %case{k}" for k in cases.values())
        self.lines.append(f"""
define internal void @interpret(ptr noalias %memory, ptr %rows, i64 %first, i64 %end) noinline {{
entry: br label %row
row:
  %at = phi i64 [%first, %entry], [%after, %next]
  %fields = getelementptr i32, ptr %rows, i64 %at
  %case = load i32, ptr %fields
  switch i32 %case, label %never [{labels}]
never: unreachable""")

        def field(k: int) -> str:
            return self.let(f"getelementptr i32, ptr %fields, i64 {k}")

        def address(k: int) -> str:
            slot = self.let(f"load i32, ptr {field(k)}")
            return self.let(f"getelementptr [{self.width} x i8], ptr %memory, i32 {slot}")

        for (op, kind, kinds), k in cases.items():
            self.lines.append(f"case{k}:")
            if op == "const":
                value = self._splat(kind, field(2))
            else:
                operands = [self.load(own, address(2 + n)) for n, own in enumerate(kinds)]
                value = self._operation(op, kind, kinds, operands)
            self._store(kind, value, address(1))
            self.lines.append("br label %next")
        self.lines.append(f"""
next:
  %after = add i64 %at, {_ROW}
  %more = icmp ult i64 %after, %end
  br i1 %more, label %row, label %done
done: ret void }}""")

    def _store(self, kind: str, value: str, address: str) -> None:
        if (stored := self.type(kind, True)) != self.type(kind):
            value = self.let(f"zext {self.type(kind)} {value} to {stored}")
        self.lines.append(f"store {stored} {value}, ptr {address}")

    def _literal(self, kind: str, value: Any) -> str:
        text = f"0x{struct.pack('>d', value).hex()}" if kind[0] == "f" else str(int(value))
        return text if self.width == 1 else f"splat ({scalar_type(kind)} {text})"

    def _splat(self, kind: str, address: str) -> str:
        scalar, vector = scalar_type(kind), self.type(kind)
        value = self.let(f"load {scalar}, ptr {address}, align 1")
        one = self.let(f"insertelement {vector} poison, {scalar} {value}, i32 0")
        return self.let(
            f"shufflevector {vector} {one}, {vector} poison, <{self.width} x i32> zeroinitializer"
        )

    def _operation(self, op: str, kind: str, kinds: Sequence[str], xs: list[str]) -> str:
        result, own = self.type(kind), self.type(kinds[0])
        if op == "copy":
            return xs[0]
        if op == "select":
            return self.let(f"select {own} {xs[0]}, {result} {xs[1]}, {result} {xs[2]}")
        if op in ("convert", "bitcast"):
            cast = op if op == "bitcast" else _conversion(kinds[0], kind)
            if cast.endswith(".sat"):
                return self.let(f"call {result} @llvm.{cast}({own} {xs[0]})")
            return self.let(f"{cast} {own} {xs[0]} to {result}")
        if op in ("mulsub", "submul"):
            negated = 2 if op == "mulsub" else 0
            xs[negated] = self.let(f"fneg {own} {xs[negated]}")
        if len(xs) == 3 or op in _INTRINSICS:
            arguments = ", ".join(f"{own} {x}" for x in xs)
            return self.let(f"call {result} @llvm.{_INTRINSICS.get(op, 'fmuladd')}({arguments})")
        if kinds[0][0] == "f":
            return self.let(f"{_FLOAT[op]} {own} {', '.join(xs)}")
        if op == "neg":
            op, xs = "sub", ["zeroinitializer", *xs]
        signs = {"s": "s", "a": "a"} if kinds[0][0] == "i" else {"s": "u", "a": "l"}
        return self.let(f"{_WHOLE[op].format(**signs)} {own} {', '.join(xs)}")


def _conversion(source: str, target: str) -> str:
    sign = "s" if "i" in (source[0], target[0]) else "u"
    if source[0] == "f":
        return {"f4": "fptrunc", "f8": "fpext"}.get(target, f"fpto{sign}i.sat")
    if target[0] == "f":
        return f"{sign}itofp"
    if source == "b1" or source[1] < target[1]:
        return "sext" if source[0] == "i" else "zext"
    return "trunc" if source[1] > target[1] else "bitcast"
