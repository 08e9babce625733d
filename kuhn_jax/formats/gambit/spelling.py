"""Labels and numbers in the spelling that both Gambit and OpenSpiel read."""

import unicodedata
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from kuhn_jax.core.game import Game
from kuhn_jax.core.labels import distinct

_LARGEST_DENOMINATOR = 10**6
_DECIMALS = 30


def header(kind: str, game: Game) -> str:
    """A file's first line. `kind` is the format with its version, such as "EFG 2"."""
    names = game.shape.player_names or [f"Player {player}" for player in range(game.players)]
    (title,) = quoted([game.name])
    return f"{kind} R {title} {{ {' '.join(quoted(names))} }}"


def quoted(labels: Iterable[str]) -> list[str]:
    """Labels as Gambit and OpenSpiel both take them: distinct, in printable ASCII, no escapes."""
    return [f'"{label}"' for label in distinct(map(_plain, labels), "label")]


def _plain(label: str) -> str:
    if not (label.isascii() and label.isprintable()):
        label = "".join(map(_in_ascii, unicodedata.normalize("NFKD", label)))
    return label.replace('"', "'").replace("\\", "/")


def _in_ascii(character: str) -> str:
    """An accent is dropped, and any other foreign character is named by its code."""
    if unicodedata.combining(character):
        return ""
    if " " <= character <= "~" or character.isspace():
        return character
    return f"U+{ord(character):04X}"


def decimal(value: float) -> str:
    """The shortest decimal that reads back as `value`, without the exponent that Gambit rejects."""
    return np.format_float_positional(value + 0.0, trim="-")  # Adding 0 turns -0 into 0.


def probabilities(values: Iterable[float]) -> list[str]:
    """Numbers that total exactly 1, as Gambit demands: small fractions, else repaired decimals."""
    values = list(values)
    fractions = [Fraction(value).limit_denominator(_LARGEST_DENOMINATOR) for value in values]
    are_exact = all(abs(fraction - x) <= 1e-15 * x for fraction, x in zip(fractions, values))
    if are_exact and sum(fractions) == 1:
        return [str(fraction) for fraction in fractions]

    # Count in units of the last decimal, and give the largest number whatever is missing.
    one = 10**_DECIMALS
    units = [round(Fraction(decimal(value)) * one) for value in values]
    units[units.index(max(units))] += one - sum(units)
    padded = [f"{count // one}.{count % one:0{_DECIMALS}d}" for count in units]
    return [text.rstrip("0").rstrip(".") for text in padded]
