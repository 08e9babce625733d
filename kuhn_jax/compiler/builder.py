"""A small typed builder of LLVM code. It is the only place that knows LLVM's syntax.

    builder = Builder()
    with builder.function("double", [Pointer.to("f4"), Register.of("i8")]) as (numbers, count):
        with builder.loop(count) as k:
            numbers[k] = numbers[k] * 2

A *kind* is NumPy's code for a dtype, such as "f4", "i8" or "b1". A register holds one number of a
kind, or a vector of `width` of them. `llvmlite.ir` does the same job, but an unrolled kernel has
tens of thousands of instructions, and it keeps an object for each of them and for each operand.
"""

import contextlib
import functools
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

_FLOAT = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv", "neg": "fneg"}
_FLOAT |= {"lt": "fcmp olt", "le": "fcmp ole", "eq": "fcmp oeq", "ne": "fcmp une"}
_WHOLE = {op: op for op in ("add", "sub", "mul", "and", "or", "xor", "shl")}
_WHOLE |= {"eq": "icmp eq", "ne": "icmp ne"}
_SIGNED = _WHOLE | {"div": "sdiv", "rem": "srem", "shr": "ashr", "lt": "icmp slt", "le": "icmp sle"}
_UNSIGNED = _WHOLE | {"div": "udiv", "rem": "urem", "shr": "lshr"}
_UNSIGNED |= {"lt": "icmp ult", "le": "icmp ule"}
_INSTRUCTIONS = {"f": _FLOAT, "i": _SIGNED, "u": _UNSIGNED, "b": _UNSIGNED}
_COMPARISONS = ("lt", "le", "eq", "ne")
_INTRINSICS = {"abs": "fabs", "sqrt": "sqrt", "floor": "floor", "rint": "roundeven"}
_INTRINSICS |= {"muladd": "fmuladd"}


@functools.cache
def _type(kind: str, width: int = 1) -> str:
    """LLVM's name for a number of this kind, or for a vector of them."""
    scalar = {"f4": "float", "f8": "double", "b1": "i1"}.get(kind) or f"i{8 * int(kind[1])}"
    return scalar if width == 1 else f"<{width} x {scalar}>"


class Parameter(NamedTuple):
    """What a function takes: a register, or a pointer to such values."""

    kind: str
    width: int
    is_pointer: bool
    is_exclusive: bool = False  # No other pointer reaches the same memory.


def _operator(op: str, swapped: bool = False) -> Callable[["Register", Any], "Register"]:
    """The method of `Register` that emits this operation. Its other operand may be a number."""

    def method(self: "Register", other: Any) -> "Register":
        if not isinstance(other, Register):
            other = self.builder.constant(other, self.kind, self.width)
        return self.builder.apply(op, *((other, self) if swapped else (self, other)))

    return method


class Register:
    """A value in a function, with Python's operators. `/` and `%` of whole numbers truncate."""

    __slots__ = ("builder", "kind", "name", "width")

    def __init__(self, builder: "Builder", name: str, kind: str, width: int = 1) -> None:
        self.builder = builder
        self.name = name
        self.kind = kind
        self.width = width

    @staticmethod
    def of(kind: str, width: int = 1) -> Parameter:
        """A function's parameter that is such a register."""
        return Parameter(kind, width, is_pointer=False)

    def __str__(self) -> str:
        return f"{_type(self.kind, self.width)} {self.name}"

    __add__ = __radd__ = _operator("add")
    __mul__ = __rmul__ = _operator("mul")
    __sub__ = _operator("sub")
    __rsub__ = _operator("sub", swapped=True)
    __truediv__ = _operator("div")
    __rtruediv__ = _operator("div", swapped=True)
    __lt__ = _operator("lt")
    __gt__ = _operator("lt", swapped=True)
    __le__ = _operator("le")
    __ge__ = _operator("le", swapped=True)
    __mod__ = _operator("rem")
    __and__ = _operator("and")
    __or__ = _operator("or")
    equals, differs = _operator("eq"), _operator("ne")

    def __neg__(self) -> "Register":
        return self.builder.apply("neg", self)

    def __invert__(self) -> "Register":
        return self.builder.apply("xor", self, self.builder.constant(-1, self.kind, self.width))

    def pick(self, yes: Any, no: Any, is_random: bool = False) -> "Register":
        """`where(self, yes, no)`. One of the two may be a plain number.

        A choice that `is_random` is kept from becoming a branch, which would be mispredicted.
        """
        like = yes if isinstance(yes, Register) else no
        yes, no = (self.builder.like(like, x) for x in (yes, no))
        hint = ", !unpredictable !{}" if is_random else ""
        return self.builder.assign(f"select {self}, {yes}, {no}{hint}", like.kind, like.width)

    def astype(self, kind: str) -> "Register":
        """The same number as another kind. A float that is too large for it saturates."""
        if kind == self.kind:
            return self
        if kind == "b1":
            return self.differs(0)
        if self.kind[0] == "f" and kind[0] != "f":
            name = "fptosi.sat" if kind[0] == "i" else "fptoui.sat"
            return self.builder.intrinsic(name, [self], kind, self.width)
        return self._cast(_conversion(self.kind, kind), kind)

    def view(self, kind: str) -> "Register":
        """The same bits as another kind."""
        return self._cast("bitcast", kind)

    def splat(self, width: int) -> "Register":
        """A vector with this scalar in every lane."""
        if width == 1:
            return self
        first = self.builder.constant(0, self.kind, width).with_lane(0, self)
        return first.shuffled(first, [0] * width)

    def lane(self, index: int) -> "Register":
        if self.width == 1:
            return self
        return self.builder.assign(f"extractelement {self}, i32 {index}", self.kind)

    def with_lane(self, index: int, scalar: "Register") -> "Register":
        """The vector with one lane replaced."""
        if self.width == 1:
            return scalar
        expression = f"insertelement {self}, {scalar}, i32 {index}"
        return self.builder.assign(expression, self.kind, self.width)

    def shuffled(self, other: "Register", lanes: Sequence[int]) -> "Register":
        """Some lanes of two vectors, where the other's are numbered after this one's."""
        mask = ", ".join(f"i32 {lane}" for lane in lanes)
        expression = f"shufflevector {self}, {other}, <{len(lanes)} x i32> <{mask}>"
        return self.builder.assign(expression, self.kind, len(lanes))

    def any(self) -> "Register":
        """Whether any lane is true."""
        if self.width == 1:
            return self
        return self.builder.intrinsic("vector.reduce.or", [self], "b1")

    def all(self) -> "Register":
        return ~(~self).any()

    def _cast(self, instruction: str, kind: str) -> "Register":
        expression = f"{instruction} {self} to {_type(kind, self.width)}"
        return self.builder.assign(expression, kind, self.width)


def _conversion(source: str, target: str) -> str:
    """LLVM's instruction that converts one kind to another."""
    if source[0] == "f":
        return "fpext" if target == "f8" else "fptrunc"
    if target[0] == "f":
        return "sitofp" if source[0] == "i" else "uitofp"
    if source == "b1" or source[1] < target[1]:
        return "sext" if source[0] == "i" else "zext"
    return "trunc" if source[1] > target[1] else "bitcast"


class Pointer:
    """The start of an array of values, which is indexed like a list. A boolean takes a byte."""

    __slots__ = ("builder", "kind", "name", "width")

    def __init__(self, builder: "Builder", name: str, kind: str, width: int = 1) -> None:
        self.builder = builder
        self.name = name
        self.kind = kind
        self.width = width

    @staticmethod
    def to(kind: str, width: int = 1, is_exclusive: bool = False) -> Parameter:
        """A function's parameter that is such a pointer."""
        return Parameter(kind, width, is_pointer=True, is_exclusive=is_exclusive)

    def __str__(self) -> str:
        return f"ptr {self.name}"

    def __add__(self, index: "int | Register") -> "Pointer":
        if isinstance(index, Register):
            offset = str(index.astype("i8") if index.kind[0] != "i" else index)
        elif index == 0:
            return self
        else:
            offset = f"i64 {index}"
        item = f"[{self.width * int(self.kind[1])} x i8]"
        name = self.builder.name_for(f"getelementptr {item}, ptr {self.name}, {offset}")
        return Pointer(self.builder, name, self.kind, self.width)

    def __getitem__(self, index: "int | Register") -> Register:
        return (self + index).load(alignment=int(self.kind[1]))

    def load(self, alignment: int) -> Register:
        """The first value, whose address is only known to be a multiple of so many bytes."""
        stored = "u1" if self.kind == "b1" else self.kind
        place = f"{self}, align {alignment}"
        expression = f"load {self.builder.access}{_type(stored, self.width)}, {place}"
        value = self.builder.assign(expression, stored, self.width)
        return value._cast("trunc", "b1") if self.kind == "b1" else value

    def __setitem__(self, index: "int | Register", value: Any) -> None:
        value = self.builder.like(self, value)
        stored = value.astype("u1") if self.kind == "b1" else value
        place = f"{self + index}, align {self.kind[1]}"
        self.builder.lines.append(f"store {self.builder.access}{stored}, {place}")

    def load_where(self, mask: Register) -> Register:
        """The first vector, with 0 in the lanes that are masked out. Those are not read."""
        if self.kind == "b1":
            return self.view("u1", self.width).load_where(mask).astype("b1")
        alignment = self.builder.constant(self.kind[1], "i4")
        operands = [self, alignment, mask, self.builder.constant(0, self.kind, self.width)]
        return self.builder.intrinsic("masked.load", operands, self.kind, self.width)

    def store_where(self, mask: Register, vector: Register) -> None:
        """Store some lanes of the first vector."""
        if self.kind == "b1":
            vector = vector.astype("u1")
        alignment = self.builder.constant(self.kind[1], "i4")
        self.builder.call("llvm.masked.store", vector, self, alignment, mask)

    def count_up(self) -> Register:
        """Add 1 to the first value, in one step for all threads, and give what it was."""
        one = self.builder.constant(1, self.kind)
        return self.builder.assign(f"atomicrmw add {self}, {one} monotonic", self.kind)

    def view(self, kind: str, width: int = 1) -> "Pointer":
        """The same memory, as values of another kind or width."""
        return Pointer(self.builder, self.name, kind, width)

    def prefetch(self, bytes_ahead: int) -> None:
        """Ask for memory that will soon be read. It need not belong to any array."""
        for_reading, nearest_cache, is_data = (self.builder.constant(k, "i4") for k in (0, 3, 1))
        address = self.view("u1") + bytes_ahead
        self.builder.call("llvm.prefetch.p0", address, for_reading, nearest_cache, is_data)

    def follow(self, index: "int | Register", kind: str, width: int = 1) -> "Pointer":
        """The pointer that is stored at this index of an array of pointers."""
        name = self.builder.name_for(f"load ptr, {self.view('u8') + index}")
        return Pointer(self.builder, name, kind, width)

    def point(self, index: "int | Register", target: "Pointer") -> None:
        """Store a pointer at this index of an array of pointers."""
        self.builder.lines.append(f"store {target}, {self.view('u8') + index}")


class Builder:
    """Collects the functions of one module.

    If it `keeps_order`, LLVM leaves loads and stores as they are written. Long straight code then
    compiles in about two thirds of the time.
    """

    def __init__(self, keeps_order: bool = False) -> None:
        self.access = "volatile " if keeps_order else ""
        self.lines: list[str] = []  # Those of the function that is being written.
        self._functions: list[str] = []
        self._count = 0

    def __str__(self) -> str:
        return "\n".join(self._functions)

    # Values

    def constant(self, value: Any, kind: str, width: int = 1) -> Register:
        if kind == "f4":
            value = struct.unpack("f", struct.pack("f", value))[0]
        text = f"0x{struct.pack('>d', value).hex()}" if kind[0] == "f" else str(int(value))
        return Register(self, text if width == 1 else f"splat ({_type(kind)} {text})", kind, width)

    def like(self, model: Register | Pointer, value: Any) -> Register:
        """The value, which must be a plain number or a register of the model's kind and width."""
        if not isinstance(value, Register):
            return self.constant(value, model.kind, model.width)
        if value.kind != model.kind or value.width != model.width:
            raise TypeError(f"expected {_type(model.kind, model.width)}, not {value}")
        return value

    def apply(self, op: str, first: Register, *others: Register) -> Register:
        """An operation of `graph`, such as "add" or "sqrt", on registers of one kind."""
        kind, width = first.kind, first.width
        operands = [first, *(self.like(first, other) for other in others)]
        if op in _INTRINSICS:
            return self.intrinsic(_INTRINSICS[op], operands, kind, width)
        if op == "neg" and kind[0] != "f":
            return 0 - first
        names = ", ".join([operand.name for operand in operands])
        expression = f"{_INSTRUCTIONS[kind[0]][op]} {_type(kind, width)} {names}"
        return self.assign(expression, "b1" if op in _COMPARISONS else kind, width)

    def intrinsic(self, name: str, operands: Sequence[Any], kind: str, width: int = 1) -> Register:
        """One of LLVM's own functions that gives a value, such as "maximum"."""
        arguments = ", ".join(map(str, operands))
        return self.assign(f"call {_type(kind, width)} @llvm.{name}({arguments})", kind, width)

    def allocate(self, kind: str, width: int = 1, count: int = 1) -> Pointer:
        """Memory that lasts until the function returns. An optimizer keeps it in registers."""
        self._count += 1
        size = count * width * int(kind[1])
        self.lines.insert(0, f"%v{self._count} = alloca [{size} x i8], align 8")
        return Pointer(self, f"%v{self._count}", kind, width)

    def variable(self, first: Register) -> Pointer:
        """A local variable with this value. It is read and written at index 0."""
        variable = self.allocate(first.kind, first.width)
        variable[0] = first
        return variable

    def copy(self, target: Pointer, source: Pointer, size: Register) -> None:
        """Copy so many bytes."""
        self.call("llvm.memcpy", target, source, size, self.constant(0, "b1"))

    def assign(self, expression: str, kind: str, width: int = 1) -> Register:
        """Emit an expression of LLVM's, and give the register that holds its value."""
        return Register(self, self.name_for(expression), kind, width)

    def name_for(self, expression: str) -> str:
        """Emit an expression of LLVM's, and give the new name of its value."""
        self._count += 1
        self.lines.append(f"%v{self._count} = {expression}")
        return f"%v{self._count}"

    # Control flow

    @contextlib.contextmanager
    def function(
        self, name: str, parameters: Sequence[Parameter], prefix: str = "", suffix: str = ""
    ) -> Iterator[list[Any]]:
        """Define a function that returns nothing, with LLVM's words before and after its head.

        One function may be defined while another is open, but cannot use that one's values.
        """
        arguments: list[Any] = []
        heads = []
        for k, parameter in enumerate(parameters):
            holder = Pointer if parameter.is_pointer else Register
            arguments.append(holder(self, f"%p{k}", parameter.kind, parameter.width))
            heads.append(f"ptr noalias %p{k}" if parameter.is_exclusive else str(arguments[-1]))
        head = f'@"{name}"({", ".join(heads)})'
        outer, self.lines = self.lines, []
        yield arguments
        body, self.lines = "\n".join(self.lines), outer
        self._functions.append(
            f"define {prefix} void {head} nounwind {suffix} {{\n{body}\nret void }}"
        )

    def declare(self, name: str, parameters: Sequence[Parameter]) -> None:
        """Name a function that another module defines."""
        types = ("ptr" if x.is_pointer else _type(x.kind, x.width) for x in parameters)
        self._functions.append(f'declare void @"{name}"({", ".join(types)})')

    def call_c(self, name: str, *arguments: Register | Pointer) -> Register:
        """Declare and call a function of C's that returns an `int`. A module may do so once."""
        types = ("ptr" if isinstance(x, Pointer) else _type(x.kind, x.width) for x in arguments)
        self._functions.append(f'declare i32 @"{name}"({", ".join(types)})')
        return self.assign(f'call i32 @"{name}"({", ".join(map(str, arguments))})', "i4")

    def outside_variable(self, name: str, kind: str) -> Pointer:
        """Declare a variable that the host has. A module may do so once."""
        self._functions.append(f'@"{name}" = external global {_type(kind)}')
        return Pointer(self, f'@"{name}"', kind)

    def address_of(self, function: str) -> Pointer:
        return Pointer(self, f'@"{function}"', "u1")

    def call_at(self, function: Pointer, *arguments: Register | Pointer) -> None:
        """Call the function at an address."""
        self.lines.append(f"call void {function.name}({', '.join(map(str, arguments))})")

    def call(self, name: str, *arguments: Register | Pointer) -> None:
        self.lines.append(f'call void @"{name}"({", ".join(map(str, arguments))})')

    @contextlib.contextmanager
    def loop(self, stop: Any, start: Any = 0, step: int = 1) -> Iterator[Register]:
        """`for index in range(start, stop, step)`, with an index of kind "i8"."""
        before, test, body, again, end = self._labels(5)
        index = Register(self, f"%{test}.index", "i8")
        start = self.like(index, start)
        stop = self.like(index, stop)
        self._jump(before)
        self._jump(test)
        sources = f"[{start.name}, %{before}], [{index.name}.next, %{again}]"
        self.lines.append(f"{index.name} = phi i64 {sources}")
        self.lines.append(f"br {index < stop}, label %{body}, label %{end}\n{body}:")
        yield index
        self._jump(again)
        self.lines.append(f"{index.name}.next = add {index}, {step}\nbr label %{test}\n{end}:")

    @contextlib.contextmanager
    def loop_while(self, condition: Callable[[], Register]) -> Iterator[None]:
        """`while condition()`."""
        test, body, end = self._labels(3)
        self._jump(test)
        self.lines.append(f"br {condition()}, label %{body}, label %{end}\n{body}:")
        yield
        self.lines.append(f"br label %{test}\n{end}:")

    @contextlib.contextmanager
    def when(self, condition: Register) -> Iterator[None]:
        """`if condition`."""
        body, end = self._labels(2)
        self.lines.append(f"br {condition}, label %{body}, label %{end}\n{body}:")
        yield
        self._jump(end)

    def branches(self, condition: Register) -> Iterator[bool]:
        """`if` and `else`. Yields True and then False, for the code of that branch."""
        yes, no, end = self._labels(3)
        self.lines.append(f"br {condition}, label %{yes}, label %{no}\n{yes}:")
        yield True
        self.lines.append(f"br label %{end}\n{no}:")
        yield False
        self._jump(end)

    def switch(self, index: Register, count: int) -> Iterator[int]:
        """Yields 0, 1, ... in turn, for the code of that case. The index is below `count`."""
        never, end, *cases = self._labels(count + 2)
        targets = (f"{self.like(index, k)}, label %{case}" for k, case in enumerate(cases))
        self.lines.append(f"switch {index}, label %{never} [{' '.join(targets)}]")
        for k, case in enumerate(cases):
            self.lines.append(f"{case}:")
            yield k
            self.lines.append(f"br label %{end}")
        self.lines.append(f"{never}: unreachable\n{end}:")

    def _labels(self, count: int) -> list[str]:
        """So many new names for blocks of code."""
        self._count += count
        return [f"b{self._count - k}" for k in range(count)]

    def _jump(self, label: str) -> None:
        """Go on in a new block."""
        self.lines.append(f"br label %{label}\n{label}:")
