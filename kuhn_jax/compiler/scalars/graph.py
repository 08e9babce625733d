"""Arithmetic on scalars, as a graph in which equal expressions are one node.

A *kind* is NumPy's code for a dtype, such as "f4" or "u4". The graph simplifies only where IEEE
arithmetic gives the same result, except that `x + 0` is x even where x is −0, as it is in XLA.
"""

import collections
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.compiler import UnsupportedError

MAX_NODES = 1_000_000
_COMMUTATIVE = {"add", "mul", "and", "or", "xor", "eq", "ne"}
_ARITHMETIC = {"add", "sub", "mul", "div", "rem", "neg"}
# With this constant as its second operand, an operation gives its first.
_NEUTRAL = {"add": 0, "sub": 0, "mul": 1, "div": 1, "or": 0}


def _divide(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Whole numbers round towards 0, as they do in XLA."""
    if a.dtype.kind == "f":
        return a / b
    return (a - np.fmod(a, b)) // b


# How NumPy does each operation, for operands that are all constants.
_FOLDS: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "add": operator.add,
    "and": operator.and_,
    "div": _divide,
    "eq": operator.eq,
    "floor": np.floor,
    "le": operator.le,
    "lt": operator.lt,
    "mul": operator.mul,
    "ne": operator.ne,
    "neg": operator.neg,
    "or": operator.or_,
    "rem": np.fmod,
    "rint": np.rint,
    "shl": operator.lshift,
    "shr": operator.rshift,
    "sqrt": np.sqrt,
    "sub": operator.sub,
    "xor": operator.xor,
}


class Operation(NamedTuple):
    """What a node does. A "const" and an "input" have no operands."""

    op: str
    kind: str
    operand_kinds: tuple[str, ...] = ()


def size_of(kind: str) -> int:
    """The bytes of one number."""
    return int(kind[1])


def kind_of(dtype: Any) -> str:
    """The kind of a dtype that the compiler can compute in."""
    if not isinstance(dtype, np.dtype):
        raise UnsupportedError(f"it computes with values of the type {dtype}")
    kind = dtype.str[1:]
    if kind[0] not in "biu" and kind not in ("f4", "f8"):
        raise UnsupportedError(f"it computes in {dtype}")
    return kind


class Graph:
    """Operations on scalars. A *node* is an index into the lists, and follows its operands.

    Attributes:
        operations, operands: for each node, what it does, and to which nodes.
        constants: the value of each node that is a constant.
    """

    def __init__(self) -> None:
        self.operations: list[Operation] = []
        self.operands: list[tuple[int, ...]] = []
        self.constants: dict[int, Any] = {}
        self._known: dict[Operation, dict[Any, int]] = collections.defaultdict(dict)
        # For each node that is -x, this holds x.
        self._negated: dict[int, int] = {}
        # Negations and the constants 0, 1 and -1 are the operands that let a node simplify.
        self._special: set[int] = set()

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
        """The node of the operation on each row of operands."""
        known = self._known[operation]
        commutes = operation.op in _COMMUTATIVE
        found = []
        for row in rows:
            if commutes and row[0] > row[1]:
                row = row[::-1]
            node = known.get(row)
            if node is None:
                if self._may_simplify(operation, row):
                    node = self._simplified(operation, row)
                if node is None:
                    node = self._add(operation, row)
                known[row] = node
            found.append(node)
        return found

    def _add(self, operation: Operation, operands: tuple[int, ...]) -> int:
        node = len(self.operands)
        self.operations.append(operation)
        self.operands.append(operands)
        if operation.op == "neg":
            self._negated[node] = operands[0]
            self._special.add(node)
        return node

    def _constant(self, operation: Operation, value: Any) -> int:
        key = repr(value)  # Unlike the number, its text tells −0 from 0, and is equal for all NaNs.
        known = self._known[operation]
        if key not in known:
            known[key] = self._add(operation, ())
            self.constants[known[key]] = value
            if value in (0, 1, -1):
                self._special.add(known[key])
        return known[key]

    def _may_simplify(self, operation: Operation, row: tuple[int, ...]) -> bool:
        """A quick test that spares most nodes the work of `_simplified`."""
        if operation.op == "div" or not self._special.isdisjoint(row):
            return True
        return row[0] in self.constants and row[-1] in self.constants

    def _simplified(self, operation: Operation, row: tuple[int, ...]) -> int | None:
        """A simpler node with the same value, if there is one."""
        op, kind, _ = operation
        values = [self.constants.get(operand) for operand in row]
        if op == "select":
            _, yes, no = row
            if values[0] is not None:
                return yes if values[0] else no
            return yes if yes == no else None
        if None not in values:
            return self._folded(operation, values)
        if op == "neg":
            return self._negated.get(row[0])
        if len(row) != 2:
            return None

        first, second = row
        simpler = self._with_constant(op, kind, first, second)
        if simpler is None and op in _COMMUTATIVE:
            simpler = self._with_constant(op, kind, second, first)
        if simpler is not None:
            return simpler
        if op == "div" and kind[0] == "f":
            return self._quotient_of_choices(kind, first, second)
        return self._with_signs_outside(op, kind, first, second)

    def _with_constant(self, op: str, kind: str, first: int, second: int) -> int | None:
        """x + 0, x × 1, x × −1 and the like, where the second operand is the constant."""
        constant = self.constants.get(second)
        if op in _NEUTRAL and constant == _NEUTRAL[op]:
            return first
        if op in ("mul", "and") and constant == 0 and kind[0] != "f":
            return second
        if op == "mul" and constant == -1:
            return self._node("neg", kind, first)
        return None

    def _quotient_of_choices(self, kind: str, top: int, bottom: int) -> int | None:
        """where(c, 1, a) / where(c, 2, b) is where(c, 0.5, a / b), which needs one choice fewer."""
        if self.operations[top].op != "select" or self.operations[bottom].op != "select":
            return None
        condition, top_if, top_else = self.operands[top]
        other_condition, bottom_if, bottom_else = self.operands[bottom]
        if condition != other_condition or not {top_if, bottom_if} <= self.constants.keys():
            return None
        constant = self._node("div", kind, top_if, bottom_if)
        quotient = self._node("div", kind, top_else, bottom_else)
        return self.nodes(self.operations[top], [(condition, constant, quotient)])[0]

    def _with_signs_outside(self, op: str, kind: str, first: int, second: int) -> int | None:
        """Negations move out of products, so that a sum can absorb them."""
        first_is_negated = first in self._negated
        second_is_negated = second in self._negated
        x = self._negated.get(first, first)
        y = self._negated.get(second, second)
        if op == "mul" and first_is_negated and second_is_negated:
            return self._node("mul", kind, x, y)
        if op == "mul" and (first_is_negated or second_is_negated):
            return self._node("neg", kind, self._node("mul", kind, x, y))
        if op == "add" and second_is_negated:
            return self._node("sub", kind, first, y)
        if op == "sub" and second_is_negated:
            return self._node("add", kind, first, y)
        if op == "add" and first_is_negated:
            return self._node("sub", kind, second, x)
        return None

    def _node(self, op: str, kind: str, *operands: int) -> int:
        """The node of one operation whose operands and result have the same kind."""
        return self.nodes(Operation(op, kind, (kind,) * len(operands)), [operands])[0]

    def _folded(self, operation: Operation, values: list[Any]) -> int | None:
        """The constant that an operation on constants gives."""
        arrays = [np.array(value, kind) for value, kind in zip(values, operation.operand_kinds)]
        with np.errstate(all="ignore"):
            if operation.op == "convert":
                result = arrays[0].astype(operation.kind)
                makes_float_whole = arrays[0].dtype.kind == "f" and result.dtype.kind != "f"
                is_in_range = abs(result.item() - values[0]) < 1
                if makes_float_whole and not is_in_range:
                    return None  # The kernel saturates such a float, and NumPy does not.
            elif operation.op == "bitcast":
                result = arrays[0].view(operation.kind)
            else:
                result = _FOLDS[operation.op](*arrays)
        return self._constant(Operation("const", operation.kind), result.item())


def _method(op: str, kind: str = "", swapped: bool = False) -> Callable[..., "Terms"]:
    """A method of `Terms` that applies `op`. Its result has this `kind`, or else the operands'."""

    def method(self: "Terms", *others: Any) -> "Terms":
        operands = (self, *(self.graph.terms(other, self.kind) for other in others))
        return _apply(op, kind or self.kind, *(operands[::-1] if swapped else operands))

    return method


class Terms:
    """An array of nodes of one kind, with NumPy's operators. To move its data, move its `ids`."""

    __array_ufunc__ = None  # NumPy then leaves `array + terms` to this class.

    def __init__(self, graph: Graph, ids: Any, kind: str) -> None:
        self.graph = graph
        self.ids = np.asarray(ids)
        self.kind = kind

    __add__ = __radd__ = _method("add")
    __mul__ = __rmul__ = _method("mul")
    __sub__ = _method("sub")
    __rsub__ = _method("sub", swapped=True)
    __truediv__ = _method("div")
    __rtruediv__ = _method("div", swapped=True)
    __lt__ = _method("lt", "b1")
    __gt__ = _method("lt", "b1", swapped=True)
    __le__ = _method("le", "b1")
    __ge__ = _method("le", "b1", swapped=True)
    __and__ = _method("and")
    __or__ = _method("or")
    __xor__ = _method("xor")
    __lshift__ = _method("shl")
    __rshift__ = _method("shr")
    __neg__ = _method("neg")
    __abs__ = _method("abs")
    equals = _method("eq", "b1")
    differs = _method("ne", "b1")
    remainder = _method("rem")
    sqrt = _method("sqrt")
    floor = _method("floor")
    rint = _method("rint")

    def __invert__(self) -> "Terms":
        return self ^ ~np.zeros((), self.kind)

    def __getitem__(self, index: Any) -> "Terms":
        return self.moved(self.ids[index])

    def moved(self, ids: Any) -> "Terms":
        """Other nodes of the same graph and kind, such as these in another arrangement."""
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

    def full(self, value: Any) -> "Terms":
        """A constant of this shape and kind."""
        return self.moved(np.full(self.ids.shape, self.graph.terms(value, self.kind).ids))

    def sparse_product(self, other: "Terms") -> "Terms":
        """`self * other`, where a constant 0 stands for a missing term, and so gives 0."""
        zero = self.graph.terms(0, self.kind).ids
        is_missing = (self.ids == zero) | (other.ids == zero)
        first, second = (x.moved(np.where(is_missing, zero, x.ids)) for x in (self, other))
        return first * second

    @property
    def constant(self) -> np.ndarray | None:
        """The values, if all are known."""
        values = [self.graph.constants.get(k) for k in self.ids.ravel().tolist()]
        return None if None in values else np.array(values, self.kind).reshape(self.ids.shape)


def _apply(op: str, kind: str, *operands: Terms) -> Terms:
    """The operation at each position of the operands, which are broadcast together."""
    if kind == "b1" and op in _ARITHMETIC:
        raise UnsupportedError("it does arithmetic on booleans")
    graph = operands[0].graph
    broadcast = np.broadcast(*(operand.ids for operand in operands))
    if len(graph.operands) + broadcast.size > MAX_NODES:
        raise UnsupportedError(f"it takes more than {MAX_NODES:,} operations")
    columns = [_listed(operand.ids, broadcast) for operand in operands]
    operation = Operation(op, kind, tuple(operand.kind for operand in operands))
    ids = graph.nodes(operation, zip(*columns))
    return Terms(graph, np.array(ids, int).reshape(broadcast.shape), kind)


def _listed(ids: np.ndarray, broadcast: np.broadcast) -> list[int]:
    """The ids, broadcast and flattened. The two common cases avoid NumPy's slow `broadcast_to`."""
    if ids.size == 1:
        return [ids.item()] * broadcast.size
    if ids.shape != broadcast.shape:
        ids = np.broadcast_to(ids, broadcast.shape)
    return ids.ravel().tolist()
