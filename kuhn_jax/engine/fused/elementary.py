"""Elementary functions as polynomials, since LLVM would call libm for each lane in turn.

`exp`, `log`, `sin` and `cos` are within 2 units in the last place (the last two, of 1). `power`
is `exp(y log x)`, so its error grows with that exponent. Subnormal numbers count as 0.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from kuhn_jax.engine.fused.graph import Terms

# The first part of each constant has so few bits that its product with a whole number is exact.
_LN2 = {
    "f4": (0.693359375, -2.12194440054690583e-4),
    "f8": (0.6931471803691238, 1.9082149292705877e-10),
}
_PI = (3.1415926534682512, 1.2154201012607932e-10, 4.044532497591901e-21)
_LARGEST_ANGLE = 2.0**20


def maximum(a: Terms, b: Any) -> Terms:
    return _keeping_nan(a, b, lambda a, b: a < b)


def minimum(a: Terms, b: Any) -> Terms:
    return _keeping_nan(a, b, lambda a, b: b < a)


def _keeping_nan(a: Terms, b: Any, prefers_second: Any) -> Terms:
    b = a.graph.terms(b, a.kind)
    a, b = (b, a) if a.constant is not None else (a, b)
    chosen = prefers_second(a, b).pick(b, a)
    return b.differs(b).pick(b, chosen) if a.kind[0] == "f" else chosen


def exp(x: Terms) -> Terms:
    """2ⁿ × exp(r), for the whole n that leaves the smallest r."""
    info, whole = np.finfo(x.kind), f"i{x.kind[1]}"
    reach = 1.25 * info.maxexp * math.log(2)  # past it the result is 0 or infinite
    x = minimum(maximum(x, -reach), reach)
    shifter = 1.5 * 2.0**info.nmant  # adding it rounds to a whole number, in the low bits
    shifted = x * math.log2(math.e) + shifter
    n = shifted - shifter
    r = x - n * _LN2[x.kind][0] - n * _LN2[x.kind][1]
    series = _polynomial(r, [1 / math.factorial(k) for k in range(8 if x.kind == "f4" else 14)])
    # 2ⁿ itself may be out of range, so it comes in two halves.
    biased = shifted.view(whole) + (2 * (info.maxexp - 1) - np.array(shifter, x.kind).view(whole))
    half = biased >> 1
    return series * (half << info.nmant).view(x.kind) * ((biased - half) << info.nmant).view(x.kind)


def log(x: Terms) -> Terms:
    """n log 2 + log(1 + f), with 1 + f within √2 of 1; that is 2 atanh(s), for s = f/(2 + f)."""
    info, bits = np.finfo(x.kind), x.view(whole := f"i{x.kind[1]}")
    exponent = (bits - np.array(0.5**0.5, x.kind).view(whole)) >> info.nmant
    f = (bits - (exponent << info.nmant)).view(x.kind) - 1
    s, n = f / (f + 2), exponent.astype("i4").astype(x.kind)
    tail = s * s * _polynomial(s * s, [2 / k for k in range(3, 11 if x.kind == "f4" else 23, 2)])
    result = n * _LN2[x.kind][0] + (f - (s * (f - tail) - n * _LN2[x.kind][1]))
    special = (x < info.tiny).pick(
        (x <= -info.tiny).pick(x.graph.terms(np.nan, x.kind), -np.inf), x
    )
    return ((x >= info.tiny) & (x < np.inf)).pick(result, special)


def log1p(x: Terms) -> Terms:
    """Corrected by what rounding 1 + x lost (Goldberg, 1991)."""
    u = x + 1
    return (u.equals(1) | x.equals(np.inf)).pick(x, log(u) * (x / (u - 1)))


def expm1(x: Terms) -> Terms:
    u = exp(x)
    return (abs(x) < 1).pick(u.equals(1).pick(x, (u - 1) * (x / log(u))), u - 1)


def tanh(x: Terms) -> Terms:
    grown = expm1(minimum(x * 2, 80))
    return grown / (grown + 2)


def integer_power(x: Terms, n: int) -> Terms:
    if n < 0:
        return 1 / integer_power(x, -n)
    if n < 2:
        return x if n else x * 0 + 1
    root = integer_power(x, n // 2)
    return root * root * x if n % 2 else root * root


def power(x: Terms, y: Terms) -> Terms:
    y = y.astype(x.kind)
    if (known := y.constant) is not None and known.size == 1 and known.item() in range(-8, 9):
        return integer_power(x, int(known.item()))
    size = exp(y * log(abs(x)))
    signed = (y * 0.5).floor().equals(y * 0.5).pick(size, -size)
    fractional = x.equals(-np.inf).pick(size, np.nan)
    result = (x < 0).pick(y.floor().equals(y).pick(signed, fractional), size)
    return (y.equals(0) | x.equals(1) | (x.equals(-1) & abs(y).equals(np.inf))).pick(1, result)


def sine(x: Terms, half_turns: float = 0.0) -> Terms:
    """sin(x + π × half_turns). The angle is reduced in float64; a huge one gives NaN."""
    r = x.astype("f8")
    turns = (r * (1 / math.pi) + half_turns).rint()
    for part in _PI:
        r = r - (turns - half_turns) * part
    r, even = r.astype(x.kind), (turns * 0.5).floor().equals(turns * 0.5)
    orders = range(1, 7 if x.kind == "f4" else 11)
    result = r + r * r * r * _polynomial(
        r * r, [(-1) ** k / math.factorial(2 * k + 1) for k in orders]
    )
    return (abs(x) <= _LARGEST_ANGLE).pick(even.pick(result, -result), np.nan)


def _polynomial(x: Terms, coefficients: Sequence[float]) -> Terms:
    result = x.graph.terms(coefficients[-1], x.kind)
    for coefficient in coefficients[-2::-1]:
        result = result * x + coefficient
    return result
