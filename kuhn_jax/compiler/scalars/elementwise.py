"""JAX's primitives that work number by number, as arithmetic on terms."""

import functools
import operator
from collections.abc import Callable

import numpy as np

from kuhn_jax.compiler import UnsupportedError
from kuhn_jax.compiler.scalars import elementary
from kuhn_jax.compiler.scalars.elementary import maximum, minimum
from kuhn_jax.compiler.scalars.graph import Terms
from kuhn_jax.compiler.scalars.power import power
from kuhn_jax.compiler.scalars.sine import sine


def _divide(a: Terms, b: Terms) -> Terms:
    """As in XLA, a whole number divided by 0 has all its bits set."""
    if a.kind[0] != "f":
        return b.equals(0).pick(~a.full(0), _whole_division(operator.truediv, a, b))
    # As in XLA, a divisor that is one number for a whole array is inverted once.
    if b.ids.size == 1 and a.ids.size > 1:
        return a * (1 / b)
    return a / b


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
    """A shift of x as a signed ("i") or an unsigned ("u") number.

    LLVM leaves a shift by the whole width or more undefined, and XLA shifts all bits out.
    """
    kind = sign + x.kind[1]
    bits = 8 * int(x.kind[1])
    inside = by.view(f"u{x.kind[1]}") < bits
    shifted = shift(x.view(kind), inside.pick(by, bits - 1).view(kind)).view(x.kind)
    return shifted if sign == "i" else inside.pick(shifted, 0)


def select(which: Terms, *cases: Terms) -> Terms:
    """The case with the index `which`. An index that is out of range picks the nearest case."""
    if which.kind == "b1":
        return which.pick(cases[-1], cases[0])
    chosen = cases[0]
    largest_index = np.iinfo(which.kind).max
    for k, case in enumerate(cases[1 : largest_index + 1], 1):
        chosen = (which >= k).pick(case, chosen)
    return chosen


ELEMENTWISE: dict[str, Callable[..., Terms]] = {
    **{op: getattr(operator, op) for op in ("add", "sub", "mul", "neg", "lt", "le", "gt", "ge")},
    **{op: getattr(elementary, op) for op in ("exp", "expm1", "log", "log1p", "tanh")},
    "abs": lambda x: abs(x) if x.kind[0] == "f" else maximum(x, -x),
    "add_any": operator.add,
    "and": operator.and_,
    "ceil": lambda x: -(-x).floor(),
    "clamp": lambda low, x, high: minimum(maximum(x, low), high),
    "cos": lambda x: sine(x, 0.5),
    "div": _divide,
    "eq": Terms.equals,
    "exp2": lambda x: power(x.full(2), x),
    "floor": Terms.floor,
    "is_finite": lambda x: abs(x) < np.inf,
    "logistic": lambda x: 1 / (elementary.exp(-x) + 1),
    "max": maximum,
    "min": minimum,
    "ne": Terms.differs,
    "not": operator.invert,
    "or": operator.or_,
    "pow": power,
    "rem": _remainder,
    "rsqrt": lambda x: 1 / x.sqrt(),
    "select_n": select,
    "shift_left": functools.partial(_shift, operator.lshift, "u"),
    "shift_right_arithmetic": functools.partial(_shift, operator.rshift, "i"),
    "shift_right_logical": functools.partial(_shift, operator.rshift, "u"),
    "sign": lambda x: (x > 0).pick(1, (x < 0).pick(-x.full(1), x)),
    "sin": sine,
    "sqrt": Terms.sqrt,
    "square": lambda x: x * x,
    "xor": operator.xor,
}
