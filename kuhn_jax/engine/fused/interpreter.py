"""Replaying a trace on terms. Loops of known length unroll, and branches become selections."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from kuhn_jax.core.batch import is_key
from kuhn_jax.engine.fused import UnsupportedError, elementary, movement
from kuhn_jax.engine.fused.elementary import maximum, minimum
from kuhn_jax.engine.fused.graph import MAX_NODES, Graph, Terms, kind_of
from kuhn_jax.engine.tracing import Equation, Trace, is_row_gather

_IDENTITIES = {"copy", "device_put", "optimization_barrier", "stop_gradient"}
_IDENTITIES |= {"random_wrap", "random_unwrap"}  # a key is its words, which may only be passed on


def interpret(graph: Graph, trace: Trace, arguments: Sequence[Terms]) -> list[Terms]:
    """The trace's outputs, as terms in its arguments."""

    def terms(value: Any) -> Terms:
        return graph.terms(jax.random.key_data(value) if is_key(value) else value)

    def apply(equation: Equation, operands: list[Any]) -> list[Terms]:
        name, params = equation.primitive.name, equation.params
        if name in _IDENTITIES:
            return operands
        if any(map(is_key, equation.outputs)) or equation.has_effects:
            raise UnsupportedError(
                f"it uses {'an effect' if equation.has_effects else 'jax.random'}"
            )
        if any(math.prod(value.shape) > MAX_NODES for value in equation.outputs):
            raise UnsupportedError(f"it has an array of more than {MAX_NODES:,} numbers")
        if is_row_gather(equation):
            return [(source := terms(operands[0])).moved(source.ids[operands[1][..., 0]])]
        xs = list(map(terms, operands))
        if name in movement.MOVES:
            moved = movement.MOVES[name](*(x.ids for x in xs), **params)
            return list(map(xs[0].moved, moved if equation.primitive.multiple_results else [moved]))
        if name in _ELEMENTWISE:
            return [_ELEMENTWISE[name](*xs)]
        if name in _RULES:
            results = _RULES[name](equation, *xs)
            results = results if equation.primitive.multiple_results else [results]
            return list(map(terms, results))
        raise UnsupportedError(f"it uses the primitive {name}")

    return list(map(terms, trace.replay(arguments, apply)))


# Arithmetic


def _divide(a: Terms, b: Terms) -> Terms:
    if a.kind[0] != "f":
        return b.equals(0).pick(~(a * 0), _whole_division(operator.truediv, a, b))
    # As in XLA, a divisor that is one number for a whole array is inverted once.
    return a * (1 / b) if b.ids.size == 1 < a.ids.size else a / b


def _remainder(a: Terms, b: Terms) -> Terms:
    if a.kind[0] == "f":
        raise UnsupportedError("it takes the remainder of a float")
    return b.equals(0).pick(a, _whole_division(Terms.remainder, a, b))


def _whole_division(divide: Callable[[Terms, Terms], Terms], a: Terms, b: Terms) -> Terms:
    """A CPU traps on a division by 0, and on the one quotient that overflows."""
    traps = b.equals(0)
    if a.kind[0] == "i":
        traps = traps | (b.equals(-1) & a.equals(np.iinfo(a.kind).min))
    return divide(a, traps.pick(1, b))


def _shift(shift: Callable[[Terms, Terms], Terms], sign: str, x: Terms, by: Terms) -> Terms:
    kind, bits = sign + x.kind[1], 8 * int(x.kind[1])
    inside = by.view(f"u{x.kind[1]}") < bits
    shifted = shift(x.view(kind), inside.pick(by, bits - 1).view(kind)).view(x.kind)
    return shifted if sign == "i" else inside.pick(shifted, 0)


def _select(which: Terms, *cases: Terms) -> Terms:
    if which.kind == "b1":
        return which.pick(cases[-1], cases[0])
    return functools.reduce(
        lambda no, k: (which >= k).pick(cases[k], no), range(1, len(cases)), cases[0]
    )


_ELEMENTWISE: dict[str, Callable[..., Terms]] = {
    **{op: getattr(operator, op) for op in ("add", "sub", "mul", "neg", "lt", "le", "gt", "ge")},
    **{op: getattr(elementary, op) for op in ("exp", "expm1", "log", "log1p", "tanh")},
    "abs": lambda x: abs(x) if x.kind[0] == "f" else maximum(x, -x),
    "add_any": operator.add,
    "and": operator.and_,
    "ceil": lambda x: -(-x).floor(),
    "clamp": lambda low, x, high: minimum(maximum(x, low), high),
    "cos": lambda x: elementary.sine(x, 0.5),
    "div": _divide,
    "eq": Terms.equals,
    "exp2": lambda x: elementary.exp(x * math.log(2)),
    "floor": Terms.floor,
    "is_finite": lambda x: abs(x) < np.inf,
    "logistic": lambda x: 1 / (elementary.exp(-x) + 1),
    "max": maximum,
    "min": minimum,
    "ne": Terms.differs,
    "not": operator.invert,
    "or": operator.or_,
    "pow": elementary.power,
    "rem": _remainder,
    "rsqrt": lambda x: 1 / x.sqrt(),
    "select_n": _select,
    "shift_left": functools.partial(_shift, operator.lshift, "u"),
    "shift_right_arithmetic": functools.partial(_shift, operator.rshift, "i"),
    "shift_right_logical": functools.partial(_shift, operator.rshift, "u"),
    "sign": lambda x: (x > 0).pick(1, (x < 0).pick(x * 0 - 1, x)),
    "sin": elementary.sine,
    "sqrt": Terms.sqrt,
    "square": lambda x: x * x,
    "xor": operator.xor,
}


# Reductions


def _rows(x: Terms, axes: Sequence[int]) -> Terms:
    """The axes merged into one, in front."""
    ids = np.moveaxis(x.ids, axes, range(len(axes)))
    return x.moved(ids.reshape(math.prod(ids.shape[: len(axes)]), *ids.shape[len(axes) :]))


def _stack(rows: Sequence[Terms], axis: int = 0) -> Terms:
    return rows[0].moved(np.stack([row.ids for row in rows], axis))


def _reduce(combine: Callable[..., Terms], empty: Any, equation: Equation, x: Terms) -> Any:
    """In pairs, so that rounding grows with the logarithm of the length."""
    rows = _rows(x, equation.params["axes"])
    while (half := len(rows.ids) // 2) > 0:
        pairs = combine(rows[0 : 2 * half : 2], rows[1::2])
        rows = rows.moved(np.concatenate([pairs.ids, rows.ids[2 * half :]]))
    return rows[0] if len(rows.ids) else np.full(rows.ids.shape[1:], empty, x.kind)


def _accumulate(combine: Callable[..., Terms], equation: Equation, x: Terms) -> Terms:
    axis, order = equation.params["axis"], -1 if equation.params["reverse"] else 1
    running = itertools.accumulate(map(x.moved, _rows(x, [axis]).ids[::order]), combine)
    return _stack(list(running)[::order], axis) if x.ids.size else x


def _position(beats: Callable[..., Terms], equation: Equation, x: Terms) -> Terms:
    """That of the first best entry, or of the first NaN."""
    best, *rest = map(x.moved, _rows(x, equation.params["axes"]).ids)
    found = x.graph.terms(np.zeros(best.ids.shape, equation.outputs[0].dtype))
    for k, row in enumerate(rest, 1):
        better = beats(row, best) | (row.differs(row) & best.equals(best))
        best, found = better.pick(row, best), better.pick(k, found)
    return found


def _dot(equation: Equation, *factors: Terms) -> Any:
    """Terms are added in order, so that products with a triangular matrix share their sums."""
    (summed, batch), (result,) = equation.params["dimension_numbers"], equation.outputs
    size = math.prod(result.shape[: len(batch[0])])
    depth = math.prod(factors[0].ids.shape[axis] for axis in summed[0])
    total = factors[0].graph.terms(np.zeros(result.shape, result.dtype))
    if total.ids.size * depth > 8 * MAX_NODES:
        raise UnsupportedError(f"it has a product of more than {8 * MAX_NODES:,} terms")
    a, b = (_rows(x.astype(total.kind), [*s, *n]) for x, s, n in zip(factors, summed, batch))
    for k in range(depth if total.ids.size else 0):
        left, right = (x.ids[k * size : (k + 1) * size].reshape(size, -1) for x in (a, b))
        term = a.moved(left[:, :, None]) * b.moved(right[:, None])
        total = total + term.moved(term.ids.reshape(result.shape))
    return total


# Indexing


def _known(index: Terms) -> np.ndarray:
    if (constant := index.constant) is None:
        raise UnsupportedError("it indexes an array by numbers that it computes")
    return constant


def _gather(equation: Equation, x: Terms, index: Terms) -> Terms:
    ids = movement.gather(equation, x.ids, _known(index))
    if (missing := ids == movement.MISSING).any():
        ids = np.where(missing, x.graph.terms(equation.params["fill_value"], x.kind).ids, ids)
    return x.moved(ids)


def _scatter(combine: Any, equation: Equation, x: Terms, index: Terms, updates: Terms) -> Terms:
    targets, ids = movement.scatter_targets(equation, _known(index)).ravel(), x.ids.flatten()
    pending, flat = np.flatnonzero(targets != movement.MISSING), updates.ids.ravel()
    while len(pending):  # in rounds, each with one update for a position
        places, first = np.unique(targets[pending], return_index=True)
        ids[places] = combine(x.moved(ids[places]), x.moved(flat[pending[first]])).ids
        pending = np.delete(pending, first)
    return x.moved(ids.reshape(x.ids.shape))


def _dynamic_slice(equation: Equation, x: Terms, *starts: Terms) -> Terms:
    for axis, (start, size) in enumerate(zip(starts, equation.params["slice_sizes"])):
        offsets = range(x.ids.shape[axis] - size + 1)
        x = _select(start, *(x.moved(x.ids.take(range(k, k + size), axis)) for k in offsets))
    return x


def _dynamic_update_slice(equation: Equation, x: Terms, update: Terms, *starts: Terms) -> Terms:
    ids, corner = x.ids.copy(), np.array([_known(start) for start in starts])
    corner = corner.clip(0, np.subtract(ids.shape, update.ids.shape))
    ids[tuple(map(slice, corner, corner + update.ids.shape))] = update.ids
    return x.moved(ids)


def _iota(equation: Equation) -> np.ndarray:
    (result,) = equation.outputs
    return np.indices(result.shape, result.dtype)[equation.params["dimension"]]


# Control flow


def _cond(equation: Equation, index: Terms, *xs: Terms) -> list[Terms]:
    traces = map(Trace.of_jaxpr, equation.params["branches"])
    results = [interpret(index.graph, trace, xs) for trace in traces]
    return [_select(index, *cases) for cases in zip(*results)]


def _scan(equation: Equation, *xs: Terms) -> list[Terms]:
    body, length = Trace.of_jaxpr(equation.params["jaxpr"]), equation.params["length"]
    if not xs or not 0 < length * max(len(body.equations), 1) <= MAX_NODES // 20:
        raise UnsupportedError(f"it has a loop of {length:,} steps")
    carried = sum(a.shape == b.shape for a, b in zip(body.outputs, equation.outputs))
    whole = sum(a.shape == b.shape for a, b in zip(body.inputs, equation.inputs))
    carry, rows, order = xs[whole - carried : whole], [], -1 if equation.params["reverse"] else 1
    for k in range(length)[::order]:
        arguments = [*xs[: whole - carried], *carry, *(x[k] for x in xs[whole:])]
        results = interpret(xs[0].graph, body, arguments)
        carry = tuple(results[:carried])
        rows.append(results[carried:])
    return [*carry, *map(_stack, zip(*rows[::order]))]


def _bitcast(equation: Equation, x: Terms) -> Terms:
    if (kind := kind_of(equation.outputs[0].dtype))[1] != x.kind[1]:
        raise UnsupportedError("it views numbers as ones of another size")
    return x.view(kind)


_RULES: dict[str, Callable[..., Any]] = {
    "argmax": functools.partial(_position, operator.gt),
    "argmin": functools.partial(_position, operator.lt),
    "bitcast_convert_type": _bitcast,
    "cond": _cond,
    "convert_element_type": lambda equation, x: x.astype(kind_of(equation.outputs[0].dtype)),
    "cummax": functools.partial(_accumulate, maximum),
    "cumprod": functools.partial(_accumulate, operator.mul),
    "cumsum": functools.partial(_accumulate, operator.add),
    "dot_general": _dot,
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_update_slice,
    "gather": _gather,
    "integer_pow": lambda equation, x: elementary.integer_power(x, equation.params["y"]),
    "iota": _iota,
    "reduce_and": functools.partial(_reduce, operator.and_, -1),
    "reduce_max": functools.partial(_reduce, maximum, -np.inf),
    "reduce_min": functools.partial(_reduce, minimum, np.inf),
    "reduce_or": functools.partial(_reduce, operator.or_, 0),
    "reduce_prod": functools.partial(_reduce, operator.mul, 1),
    "reduce_sum": functools.partial(_reduce, operator.add, 0),
    "scan": _scan,
    "scatter": functools.partial(_scatter, lambda old, new: new),
    "scatter-add": functools.partial(_scatter, operator.add),
}
