"""xʸ as exp(y log x). The exponent multiplies the logarithm's error, so that gets extra precision.

A power whose true value is a float, such as 2¹³ or 3²⁰, comes out exactly. Others are within a
unit in the last place. Only in float64, and past |y log x| = 40, the error grows, to 16 units.
"""

import math
from typing import NamedTuple

import numpy as np

from kuhn_jax.compiler.scalars import elementary
from kuhn_jax.compiler.scalars.elementary import LN2, polynomial
from kuhn_jax.compiler.scalars.graph import Terms


def power(x: Terms, y: Terms) -> Terms:
    """xʸ, with the special cases of C's `pow`."""
    y = y.astype(x.kind)
    known = y.constant
    if known is not None and known.size == 1 and known.item() in range(-2, 5):
        return elementary.integer_power(x, int(known.item()))
    if x.kind == "f4":
        exponent = y.astype("f8") * elementary.log(abs(x).astype("f8"))
        magnitude = elementary.exp(exponent).astype("f4")
    else:
        magnitude = _power_in_float64(abs(x), y)
    is_whole = y.floor().equals(y)
    is_even = (y * 0.5).floor().equals(y * 0.5)
    has_sign = x.view(f"i{x.kind[1]}") < 0  # Unlike `x < 0`, this is true of −0.
    result = (has_sign & is_whole & ~is_even).pick(-magnitude, magnitude)
    result = ((x < 0) & (x > -np.inf) & ~is_whole).pick(np.nan, result)
    is_one = y.equals(0) | x.equals(1) | (x.equals(-1) & abs(y).equals(np.inf))
    return is_one.pick(1, result)


class _Pair(NamedTuple):
    """A number with twice the precision, as the sum of two floats (Dekker, 1971)."""

    high: Terms
    low: Terms


def _exact_sum(a: Terms, b: Terms) -> _Pair:
    """The rounded sum, and what rounding took from it."""
    total = a + b
    part_of_b = total - a
    return _Pair(total, (a - (total - part_of_b)) + (b - part_of_b))


def _exact_product(a: Terms, b: Terms) -> _Pair:
    """Each factor is split into halves, whose products need no rounding."""
    (a_high, a_low) = _halves(a)
    (b_high, b_low) = _halves(b)
    product = a * b
    error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
    return _Pair(product, error)


def _halves(x: Terms) -> _Pair:
    """A float64 as its leading 26 bits and the rest."""
    high = (x.view("i8") & -(2**27)).view("f8")
    return _Pair(high, x - high)


def _log(x: Terms) -> _Pair:
    """As `elementary.log`, with the rounding errors of the leading terms kept."""
    n, f = elementary.near_one(x)
    divisor = _exact_sum(f, f.full(2))
    s = f / divisor.high
    product = _exact_product(s, divisor.high)
    s_low = (f - product.high - product.low - s * divisor.low) / divisor.high
    tail = s * s * s * polynomial(s * s, [2 / k for k in range(3, 27, 2)])
    leading = _exact_sum(n * LN2["f8"][0], s * 2)
    rest = leading.low + s_low * (s * s * 2 + 2) + n * LN2["f8"][1]
    return _exact_sum(leading.high, rest + tail)


def _power_in_float64(x: Terms, y: Terms) -> Terms:
    """xʸ for x ≥ 0. It is `elementary.exp` of y log x, with each step done on pairs."""
    logarithm = _log(x)
    exponent = _exact_product(y, elementary.unless_log_is_special(x, logarithm.high))
    high = elementary.within_reach_of_exp(exponent.high)
    low = high.equals(exponent.high).pick(exponent.low + y * logarithm.low, 0)
    n = elementary.nearest_whole(high * math.log2(math.e))
    r = _exact_sum(high - n * LN2["f8"][0], low - n * LN2["f8"][1])
    tail = r.high * r.high * polynomial(r.high, [1 / math.factorial(k) for k in range(2, 15)])
    leading = _exact_sum(r.high.full(1), r.high)
    series = leading.high + (leading.low + (tail + r.low * leading.high))
    return elementary.times_power_of_two(series, n)
