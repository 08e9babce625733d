"""The sine and cosine of any finite angle.

Up to an angle of 2²⁰ they are within 2 units in the last place. Past that, the error is within 2.5
units in the last place of 1, which is more than that of a result near 0.

The angle is reduced by whole half turns, in float64, and a polynomial does the rest.
"""

import functools
import itertools
import math

import numpy as np

from kuhn_jax.compiler.scalars.elementary import polynomial
from kuhn_jax.compiler.scalars.graph import Terms

# The first two parts of π have so few bits that their products with a whole number are exact.
_PI = (3.1415926534682512, 1.2154201012607932e-10, 4.044532497591901e-21)
_LARGE = 2.0**20  # Past this angle, those products are no longer exact.
_FRACTION_BITS = 52
_WORDS = 20  # of 64 bits, which is enough of 1/(2π) for the largest float64


def sine(x: Terms, half_turns: float = 0.0) -> Terms:
    """sin(x + π × half_turns)."""
    angle = x.astype("f8")
    is_large = (abs(angle) > _LARGE) & (abs(angle) < np.inf)
    r = is_large.pick(_within_one_turn(angle, np.finfo(x.kind).maxexp), angle)
    turns = (r * (1 / math.pi) + half_turns).rint()
    for part in _PI:
        r = r - (turns - half_turns) * part
    r = r.astype(x.kind)
    is_even = (turns * 0.5).floor().equals(turns * 0.5)
    orders = range(1, 7 if x.kind == "f4" else 11)
    series = polynomial(r * r, [(-1) ** k / math.factorial(2 * k + 1) for k in orders])
    result = r + r * r * r * series
    return is_even.pick(result, -result)


def _within_one_turn(angle: Terms, largest_exponent: int) -> Terms:
    """The same direction as a large angle, from −π to π (Payne and Hanek, 1983).

    The angle is a whole number m times 2ᵉ. Of 2ᵉ/(2π), the whole part only adds whole turns. So it
    is enough to multiply m by the 128 bits of that number which follow the point.
    """
    bits = abs(angle).view("u8")
    m = (bits & (2**_FRACTION_BITS - 1)) | 2**_FRACTION_BITS
    first_bit = (bits >> _FRACTION_BITS) + 64 - (1023 + _FRACTION_BITS)  # It is e + 64.
    words = _three_words_from(first_bit >> 6, (largest_exponent + 12) // 64)
    shift = first_bit & 63
    high, low = ((a << shift) | (b >> 1 >> (63 - shift)) for a, b in itertools.pairwise(words))

    # In units of 2⁻⁶⁴ turns, so that overflow drops the whole turns.
    # The top 64 bits of m × low come from products of 32-bit halves.
    m_high, m_low = m >> 32, m & (2**32 - 1)
    low_high, low_low = low >> 32, low & (2**32 - 1)
    turn = m * high + m_high * low_high + (m_high * low_low >> 32) + (m_low * low_high >> 32)
    upper, lower = ((x & (2**32 - 1)).astype("u4") for x in (turn >> 32, turn))
    turns = upper.view("i4").astype("f8") * 2.0**-32 + lower.astype("f8") * 2.0**-64
    return (angle < 0).pick(-turns, turns) * (2 * math.pi)


def _three_words_from(index: Terms, largest: int) -> list[Terms]:
    """Words of 1/(2π). A kernel cannot index a table, so each bit of the index moves the list."""
    words = [index.full(word) for word in _inverse_of_two_pi()[: largest + 3]]
    for bit in reversed(range(largest.bit_length())):
        is_set = (index & 2**bit).differs(0)
        moved = words[2**bit :]
        words = [is_set.pick(a, b) for a, b in zip(moved, words)] + words[len(moved) :]
    return words[:3]


@functools.cache
def _inverse_of_two_pi() -> list[int]:
    """Its bits, in words of 64, with the point after the first word. π is by Machin's formula."""
    one = 2 ** (64 * (_WORDS + 1))

    def arctan_of_inverse(n: int) -> int:
        return sum((-1) ** k * (one // n ** (2 * k + 1) // (2 * k + 1)) for k in range(300))

    pi = 16 * arctan_of_inverse(5) - 4 * arctan_of_inverse(239)
    inverse = 2 ** (64 * (_WORDS - 1)) * one // (2 * pi)
    return [inverse >> 64 * k & (2**64 - 1) for k in reversed(range(_WORDS))]
