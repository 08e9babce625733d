"""Arithmetic on scalars, as a graph in which equal expressions are one node.

A *kind* is NumPy's code for a dtype, such as "f4" or "u4". Zeros are taken to be structural:
`0 * x` is 0 even where x is not finite, and the sign of a zero is not kept.
"""

import collections
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.engine.fused import UnsupportedError

MAX_NODES = 1_000_000
_COMMUTATIVE = {"add", "mul", "and", "or", "xor", "eq", "ne"}
_FOLDS: dict[str, Callable[..., Any]] = {
    **{op: getattr(operator, op) for op in ("add", "sub", "mul", "lt", "le", "eq", "ne", "xor")},
    **{op: getattr(np, op) for op in ("abs", "sqrt", "floor", "rint")},
    "neg": operator.neg,
    "and": operator.and_,
    "or": operator.or_,
    "shl": operator.lshift,
    "shr": operator.rshift,
    "rem": np.fmod,
    "div": lambda a, b: a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b,
}


class Operation(NamedTuple):
    """What a node does. A "const" and an "input" have no operands."""

    op: str
    kind: str
    operand_kinds: tuple[str, ...] = ()


def kind_of(dtype: Any) -> str:
    kind = np.dtype(dtype).str[1:]
    if kind[0] not in "biu" and kind not in ("f4", "f8"):
        raise UnsupportedError(f"it computes in {np.dtype(dtype)}")
    return kind


class Graph:
    """Nodes are numbers, each larger than its operands'."""

    def __init__(self) -> None:
        self.operations: list[Operation] = []
        self.operands: list[tuple[int, ...]] = []
        self.constants: dict[int, Any] = {}
        self._known: dict[Operation, dict[Any, int]] = collections.defaultdict(dict)
        self._negated: dict[int, int] = {}  # for -x, x
        self._special: set[int] = set()  # negations, 0, 1 and -1: what lets a node simplify

    def inputs(self, shape: tuple[int, ...], dtype: Any) -> "Terms":
        """An array of new unknowns."""
        operation = Operation("input", kind_of(dtype))
        ids = [self._add(operation, ()) for _ in range(math.prod(shape))]
        return Terms(self, np.array(ids, int).reshape(shape), operation.kind)

    def terms(self, array: Any, kind: str | None = None) -> "Terms":
        """An array as terms, if it is not one already."""
        if isinstance(array, Terms):
            return array
        array = np.asarray(array, kind)
        operation = Operation("const", kind or kind_of(array.dtype))
        ids = [self._constant(operation, value) for value in array.ravel().tolist()]
        return Terms(self, np.array(ids, int).reshape(array.shape), operation.kind)

    def nodes(self, operation: Operation, rows: Iterable[tuple[int, ...]]) -> list[int]:
        """The operation on each row of operands."""
        known, constants, plain = self._known[operation], self.constants, self._special.isdisjoint
        commutes, found = operation.op in _COMMUTATIVE, []
        for row in rows:
            if commutes and row[0] > row[1]:
                row = row[::-1]
            if (k := known.get(row)) is None:
                if not plain(row) or (row[0] in constants and row[-1] in constants):
                    k = self._simplified(operation, row)
                if k is None:
                    k = self._add(operation, row)
                known[row] = k
            found.append(k)
        return found

    def _add(self, operation: Operation, operands: tuple[int, ...]) -> int:
        k = len(self.operands)
        self.operations.append(operation)
        self.operands.append(operands)
        if operation.op == "neg":
            self._negated[k] = operands[0]
            self._special.add(k)
        return k

    def _constant(self, operation: Operation, value: Any) -> int:
        value = value if value == value else math.nan  # one object, so that it finds itself
        if (k := self._known[operation].get(value)) is None:
            k = self._known[operation][value] = self._add(operation, ())
            self.constants[k] = value
            if value in (0, 1, -1):
                self._special.add(k)
        return k

    def _simplified(self, operation: Operation, row: tuple[int, ...]) -> int | None:
        op, kind, _ = operation
        known = [self.constants.get(x) for x in row]
        if op == "select":
            return row[1] if known[0] or row[1] == row[2] else None if known[0] is None else row[2]
        if None not in known:
            return self._folded(operation, known)
        if op == "neg":
            return self._negated.get(row[0])
        if op not in ("add", "sub", "mul", "div", "and", "or"):
            return None

        def node(op: str, *row: int) -> int:
            return self.nodes(Operation(op, kind, (kind,) * len(row)), [row])[0]

        for side in (1, 0) if op in _COMMUTATIVE else (1,):
            case, other = (op, known[side]), row[1 - side]
            if case in (("add", 0), ("sub", 0), ("mul", 1), ("div", 1), ("or", 0)):
                return other
            if case in (("mul", 0), ("and", 0)):
                return row[side]
            if case == ("mul", -1):
                return node("neg", other)
        # Signs move outwards, where a sum absorbs them.
        (x, y), (first, second) = (
            map(self._negated.get, row, row),
            map(self._negated.__contains__, row),
        )
        if op == "mul" and (first or second):
            return node("mul", x, y) if first and second else node("neg", node("mul", x, y))
        if op in ("add", "sub") and second:
            return node("sub" if op == "add" else "add", row[0], y)
        if op in ("add", "sub") and first:
            return node("sub", y, x) if op == "add" else node("neg", node("add", x, y))
        return None

    def _folded(self, operation: Operation, known: list[Any]) -> int:
        (op, kind, _), values = operation, list(map(np.array, known, operation.operand_kinds))
        with np.errstate(all="ignore"):
            if op in ("convert", "bitcast"):
                result = (values[0].astype if op == "convert" else values[0].view)(kind)
            else:
                result = _FOLDS[op](*values)
        return self._constant(Operation("const", kind), result.item())


def _method(op: str, kind: str = "", swapped: bool = False) -> Callable[..., "Terms"]:
    def method(self: "Terms", *others: Any) -> "Terms":
        operands = (self, *(self.graph.terms(other, self.kind) for other in others))
        return _apply(op, kind or self.kind, *(operands[::-1] if swapped else operands))

    return method


class Terms:
    """An array of nodes of one kind, with NumPy's operators. To move its data, move its `ids`."""

    __array_ufunc__ = None

    def __init__(self, graph: Graph, ids: Any, kind: str) -> None:
        self.graph, self.ids, self.kind = graph, np.asarray(ids), kind

    __add__ = __radd__ = _method("add")
    __mul__ = __rmul__ = _method("mul")
    __sub__, __rsub__ = _method("sub"), _method("sub", swapped=True)
    __truediv__, __rtruediv__ = _method("div"), _method("div", swapped=True)
    __lt__, __gt__ = _method("lt", "b1"), _method("lt", "b1", swapped=True)
    __le__, __ge__ = _method("le", "b1"), _method("le", "b1", swapped=True)
    __and__, __or__, __xor__ = _method("and"), _method("or"), _method("xor")
    __lshift__, __rshift__, __neg__, __abs__ = map(_method, ("shl", "shr", "neg", "abs"))
    equals, differs = _method("eq", "b1"), _method("ne", "b1")
    remainder, sqrt, floor, rint = map(_method, ("rem", "sqrt", "floor", "rint"))

    def __invert__(self) -> "Terms":
        return self ^ ~np.zeros((), self.kind)

    def __getitem__(self, index: Any) -> "Terms":
        return self.moved(self.ids[index])

    def moved(self, ids: Any) -> "Terms":
        return Terms(self.graph, ids, self.kind)

    def astype(self, kind: str) -> "Terms":
        if kind == self.kind:
            return self
        return self.differs(0) if kind == "b1" else _apply("convert", kind, self)

    def view(self, kind: str) -> "Terms":
        return self if kind == self.kind else _apply("bitcast", kind, self)

    def pick(self, yes: Any, no: Any) -> "Terms":
        """`where(self, yes, no)`. One of the two may be a plain number."""
        kind = (yes if isinstance(yes, Terms) else no).kind
        return _apply("select", kind, self, self.graph.terms(yes, kind), self.graph.terms(no, kind))

    @property
    def constant(self) -> np.ndarray | None:
        """The values, if all are known."""
        values = [self.graph.constants.get(k) for k in self.ids.ravel().tolist()]
        return None if None in values else np.array(values, self.kind).reshape(self.ids.shape)


def _apply(op: str, kind: str, *operands: Terms) -> Terms:
    graph, arrays = operands[0].graph, [x.ids for x in operands]
    both = np.broadcast(*arrays)
    if len(graph.operands) + both.size > MAX_NODES:
        raise UnsupportedError(f"it takes more than {MAX_NODES:,} operations")
    columns = (
        x.ravel().tolist() * both.size
        if x.size == 1
        else (x if x.shape == both.shape else np.broadcast_to(x, both.shape)).ravel().tolist()
        for x in arrays
    )
    ids = graph.nodes(Operation(op, kind, tuple(x.kind for x in operands)), zip(*columns))
    return Terms(graph, np.array(ids, int).reshape(both.shape), kind)
