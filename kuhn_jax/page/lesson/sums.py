"""The template's filters for writing sums: the shared number formats, with a long minus sign."""

import re
from collections.abc import Callable

from kuhn_jax.display import numbers
from kuhn_jax.display.text import capitalized, listing

_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


def filters(scale: float) -> dict[str, Callable]:
    """`scale` is the size of the game's payoffs."""

    def size(value: float) -> str:
        """An amount: a decimal if that is exact, and else a fraction if it is a simple one."""
        decimal = numbers.amount(value, scale)
        is_exact = numbers.without_rounding(float(decimal) - value, scale) == 0
        return _long_minus(decimal if is_exact else numbers.fraction(value, scale))

    def payoff(value: float) -> str:
        return f"+{size(value)}" if numbers.without_rounding(value, scale) > 0 else size(value)

    def mean(value: float) -> str:
        """A payoff that comes from chances, which are fractions, and so is best told as one too."""
        text = _long_minus(numbers.fraction(value, scale))
        return f"+{text}" if numbers.without_rounding(value, scale) > 0 else text

    return {
        "mean": mean,
        "often": _often,
        "in_division": _in_division,
        "size": size,
        "payoff": payoff,
        "chance": numbers.fraction,
        "given": lambda value: _long_minus(numbers.given(value)),
        "error_size": lambda value: numbers.error_size(value, scale),
        "bluffs_to_value_bets": _bluffs_to_value_bets,
        "capitalized": capitalized,
        "listing": listing,
    }


def _long_minus(text: str) -> str:
    return re.sub("^-", "−", text)


def _often(probability: float) -> str:
    text = numbers.fraction(probability)
    return "every time" if text == "1" else f"{text} of the time"


def _in_division(text: str) -> str:
    """A fraction beside a division sign needs brackets."""
    return f"({text})" if "/" in text else text


def _bluffs_to_value_bets(ratio: float) -> str:
    """ "one bluff to three value bets", for a ratio of 1/3."""
    simple = numbers.simple_fraction(ratio)
    if simple is None:
        return f"one bluff to {numbers.amount(1 / ratio)} value bets"
    return f"{_counted(simple.numerator, 'bluff')} to {_counted(simple.denominator, 'value bet')}"


def _counted(count: int, noun: str) -> str:
    text = numbers.counted(count, noun)
    return text.replace(str(count), _WORDS[count - 1]) if 1 <= count <= len(_WORDS) else text
