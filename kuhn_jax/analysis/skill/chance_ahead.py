"""The probability that the winnings of many independent hands add up to more than 0."""

import math
import statistics
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

_MAX_LATTICE = 2**24
_MOST_SAMPLES = 1_000_000
_MOST_DRAWS = 20_000_000
_BERRY_ESSEEN = 0.56  # the constant of that theorem, for terms with different distributions


class Hands(NamedTuple):
    """So many hands in one seat, each of which wins one of the `amounts` by these `odds`."""

    amounts: np.ndarray
    odds: np.ndarray
    number: int

    @property
    def mean(self) -> float:
        """Of one hand."""
        return float(self.amounts @ self.odds)

    def moment(self, power: int) -> float:
        """The mean of one hand's distance from its mean, to a power."""
        return float(abs(self.amounts - self.mean) ** power @ self.odds)


def exact_chance_ahead(seats: Sequence[Hands]) -> float | None:
    """By convolution. None unless all amounts are multiples of one unit, with few enough totals."""
    seats = _in_units_of_largest(seats)
    hands = sum(seat.number for seat in seats)
    # The lattice has so many steps to the largest amount.
    units = 1
    for amount in np.unique(np.concatenate([seat.amounts for seat in seats])):
        units = math.lcm(units, Fraction(amount).limit_denominator(10_000).denominator)
        totals = 2 * units * hands + 1
        steps = amount * units
        if totals > _MAX_LATTICE or abs(steps - round(steps)) > 1e-6 * min(abs(steps), 1):
            return None
    # A sum's distribution is a convolution, which is a product of Fourier transforms.
    size = 1 << totals.bit_length()
    spectrum = np.ones(size // 2 + 1, complex)
    for seat in seats:
        places = np.round(seat.amounts * units).astype(int) % size  # Losses wrap around.
        spectrum *= np.fft.rfft(np.bincount(places, seat.odds, size)) ** seat.number
    return float(np.clip(np.fft.irfft(spectrum, size)[1 : size // 2].sum(), 0, 1))


def estimated_chance_ahead(seats: Sequence[Hands]) -> float:
    """By sampling, or by the normal approximation where that is known to be closer.

    The normal approximation alone is far off in a short match, and where a rare hand wins a lot.
    """
    seats = _in_units_of_largest(seats)
    draws_per_match = sum(min(len(seat.amounts), seat.number) for seat in seats)
    samples = int(np.clip(_MOST_DRAWS // draws_per_match, 1000, _MOST_SAMPLES))

    deviation = math.sqrt(sum(seat.number * seat.moment(2) for seat in seats))
    third_moments = sum(seat.number * seat.moment(3) for seat in seats)
    # The Berry-Esseen theorem bounds the approximation's error. Sampling's is under 1/√samples.
    if _BERRY_ESSEEN * third_moments < deviation**3 / math.sqrt(samples):
        mean = sum(seat.number * seat.mean for seat in seats)
        return statistics.NormalDist().cdf(mean / deviation)

    generator = np.random.default_rng(0)
    totals = np.zeros(samples)
    turnovers = np.zeros(samples)
    for seat in seats:
        winnings = _sample_winnings(seat, samples, generator)
        totals += winnings.sum(1)
        turnovers += abs(winnings).sum(1)
    return float(np.mean(totals > 1e-13 * turnovers))  # A tie may be rounded to just above 0.


def _sample_winnings(seat: Hands, samples: int, generator: np.random.Generator) -> np.ndarray:
    """Rows that each add up to one match's winnings: by hand, or by amount if those are fewer."""
    odds = seat.odds / seat.odds.sum()
    if seat.number < len(seat.amounts):
        return generator.choice(seat.amounts, (samples, seat.number), p=odds)
    return generator.multinomial(seat.number, odds, samples) * seat.amounts


def _in_units_of_largest(seats: Sequence[Hands]) -> list[Hands]:
    largest = max(abs(seat.amounts).max() for seat in seats) or 1.0
    return [seat._replace(amounts=seat.amounts / largest) for seat in seats]
