"""Elementary functions as polynomials, since LLVM would call libm for each lane in turn.

`exp` and `log` are within 2 units in the last place. Subnormal numbers count as 0.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from kuhn_jax.compiler.scalars.graph import Terms

# The first part of each constant has so few bits that its product with a whole number is exact.
LN2 = {
    "f4": (0.693359375, -2.12194440054690583e-4),
    "f8": (0.6931471803691238, 1.9082149292705877e-10),
}


def maximum(a: Terms, b: Any) -> Terms:
    return _keeping_nan(a, b, lambda a, b: a < b)


def minimum(a: Terms, b: Any) -> Terms:
    return _keeping_nan(a, b, lambda a, b: b < a)


def _keeping_nan(a: Terms, b: Any, prefers_second: Any) -> Terms:
    """The preferred of two numbers, or NaN if either is."""
    b = a.graph.terms(b, a.kind)
    if a.constant is not None:
        a, b = b, a  # With a constant in second place, the test for NaN below folds away.
    chosen = prefers_second(a, b).pick(b, a)  # A comparison with NaN is false, so a NaN in a stays.
    if a.kind[0] != "f":
        return chosen
    b_is_nan = b.differs(b)
    return b_is_nan.pick(b, chosen)


def exp(x: Terms) -> Terms:
    """2ⁿ × exp(r), for the whole n that leaves the smallest r."""
    x = within_reach_of_exp(x)
    n = nearest_whole(x * math.log2(math.e))
    r = x - n * LN2[x.kind][0] - n * LN2[x.kind][1]
    series = polynomial(r, [1 / math.factorial(k) for k in range(8 if x.kind == "f4" else 14)])
    return times_power_of_two(series, x * math.log2(math.e))


def within_reach_of_exp(x: Terms) -> Terms:
    """Clipped to where the exponential is surely 0 or infinite."""
    reach = 1.25 * np.finfo(x.kind).maxexp * math.log(2)
    return minimum(maximum(x, -reach), reach)


def _rounding_constant(kind: str) -> float:
    """Adding this number rounds a small one to a whole number, which is then in the lowest bits."""
    return 1.5 * 2.0 ** np.finfo(kind).nmant


def nearest_whole(x: Terms) -> Terms:
    return x + _rounding_constant(x.kind) - _rounding_constant(x.kind)


def times_power_of_two(x: Terms, exponent: Terms) -> Terms:
    """x × 2ⁿ, for the whole n nearest the exponent. 2ⁿ may overflow, so it comes in halves."""
    info = np.finfo(x.kind)
    whole = f"i{x.kind[1]}"
    rounding_constant = _rounding_constant(x.kind)
    # A float's bits are its exponent plus a bias, above the mantissa. Each half needs one bias.
    bias = 2 * (info.maxexp - 1) - np.array(rounding_constant, x.kind).view(whole)
    biased = (exponent + rounding_constant).view(whole) + bias
    half = biased >> 1
    return x * (half << info.nmant).view(x.kind) * ((biased - half) << info.nmant).view(x.kind)


def near_one(x: Terms) -> tuple[Terms, Terms]:
    """The whole n and the f for which x = 2ⁿ × (1 + f), with 1 + f within a factor of √2 of 1."""
    info = np.finfo(x.kind)
    whole = f"i{x.kind[1]}"
    bits = x.view(whole)
    exponent = (bits - np.array(0.5**0.5, x.kind).view(whole)) >> info.nmant
    f = (bits - (exponent << info.nmant)).view(x.kind) - 1
    return exponent.astype("i4").astype(x.kind), f


def log(x: Terms) -> Terms:
    """n log 2 + log(1 + f). The second term is 2 atanh(s), for s = f/(2 + f)."""
    n, f = near_one(x)
    s = f / (f + 2)
    tail = s * s * polynomial(s * s, [2 / k for k in range(3, 11 if x.kind == "f4" else 23, 2)])
    result = n * LN2[x.kind][0] + (f - (s * (f - tail) - n * LN2[x.kind][1]))
    return unless_log_is_special(x, result)


def unless_log_is_special(x: Terms, logarithm: Terms) -> Terms:
    """The logarithm where x is positive and finite, and else −∞, ∞ or NaN."""
    tiny = np.finfo(x.kind).tiny
    special = (x < tiny).pick((x <= -tiny).pick(x.full(np.nan), -np.inf), x)
    return ((x >= tiny) & (x < np.inf)).pick(logarithm, special)


def log1p(x: Terms) -> Terms:
    """Corrected by what rounding 1 + x lost (Goldberg, 1991)."""
    u = x + 1
    equals_x = u.equals(1) | x.equals(np.inf)
    return equals_x.pick(x, log(u) * (x / (u - 1)))


def expm1(x: Terms) -> Terms:
    """exp(x) − 1, corrected near 0 in the same way as `log1p`."""
    u = exp(x)
    return (abs(x) < 1).pick(u.equals(1).pick(x, (u - 1) * (x / log(u))), u - 1)


def tanh(x: Terms) -> Terms:
    """(e²ˣ − 1)/(e²ˣ + 1). The cap on 2x keeps that from becoming ∞/∞."""
    grown = expm1(minimum(x * 2, 80))
    return grown / (grown + 2)


def integer_power(x: Terms, n: int) -> Terms:
    """xⁿ by repeated squaring."""
    if n < 0:
        return 1 / integer_power(x, -n)
    if n == 0:
        return x.full(1)
    if n == 1:
        return x
    root = integer_power(x, n // 2)
    return root * root * x if n % 2 else root * root


def polynomial(x: Terms, coefficients: Sequence[float]) -> Terms:
    """Horner's rule. The constant term comes first among the coefficients."""
    result = x.graph.terms(coefficients[-1], x.kind)
    for coefficient in coefficients[-2::-1]:
        result = result * x + coefficient
    return result
