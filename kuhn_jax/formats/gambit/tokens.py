"""The tokens that Gambit's .efg and .nfg formats share, read leniently and written strictly."""

import math
import re
import unicodedata
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.core.labels import distinct

_TOKEN = re.compile(r'"(?:[^"\\]++|\\"|\\)*+"|[{},]|[^\s{},"]+|"')
_NUMBER = re.compile(r"[+-]?(\d+/\d+|(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)")


class Tokens:
    """A cursor over a file. Its errors name the cause, and `line` gives the place."""

    def __init__(self, text: str) -> None:
        self._text, self._matches = text, _TOKEN.finditer(text)
        self.position = self._upcoming = 0
        self.next = ""
        self.pop()

    @property
    def line(self) -> int:
        """The line of the token read last."""
        return self._text.count("\n", 0, self.position) + 1

    def pop(self) -> str:
        token, match = self.next, next(self._matches, None)
        self.position = self._upcoming
        self.next, self._upcoming = (match[0], match.start()) if match else ("", self.position)
        return token

    def accept(self, token: str) -> bool:
        """Skip `token` if it comes next."""
        return self.next == token and bool(self.pop())

    def unexpected(self, wanted: str) -> InputError:
        found = self.pop()
        if found in ("", '"'):
            return InputError(
                f"the file ends {'inside a string' if found else 'early'}: expected {wanted}"
            )
        return InputError(f"expected {wanted}, not {found[:40]!r}")

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected(repr(token))

    @property
    def at_string(self) -> bool:
        return len(self.next) > 1 and self.next[0] == '"'

    def string(self, what: str) -> str:
        if not self.at_string:
            raise self.unexpected(f"{what} in double quotes")
        return self.pop()[1:-1].replace('\\"', '"')

    def optional_string(self) -> str:
        return self.string("a name") if self.at_string else ""

    def strings(self, what: str) -> list[str]:
        self.expect("{")
        found = []
        while not self.accept("}"):
            found.append(self.string(what))
            self.accept(",")
        return found

    def integer(self, what: str) -> int:
        if not self.next.isdecimal() or len(self.next) > 100:
            raise self.unexpected(what)
        return int(self.pop())

    def number(self, what: str) -> float:
        if not _NUMBER.fullmatch(self.next):
            raise self.unexpected(what)
        token = self.pop()
        try:
            value = float(Fraction(token)) if "/" in token else float(token)
        except (ZeroDivisionError, OverflowError, ValueError):
            value = math.inf
        if not math.isfinite(value):
            raise InputError(f"{token[:40]} is not a finite number")
        return value

    def payoffs(self, players: int) -> tuple[float, ...]:
        """One payoff per player, up to and including the closing brace."""
        found = []
        while not self.accept("}"):
            found.append(self.number("a payoff"))
            self.accept(",")
        if len(found) != players:
            raise InputError(f"expected {players} payoffs, one per player, not {len(found)}")
        return tuple(found)

    def header(self, kind: str, version: str) -> tuple[str, list[str]]:
        """The title and the players' names."""
        for allowed in ((kind,), (version,), ("R", "D")):
            if self.next.upper() not in allowed:
                raise self.unexpected(f"a header that starts with '{kind} {version} R'")
            self.pop()
        title = " ".join(self.string("a title").split()) or "untitled"
        return title, self.strings("a player's name")


def header(kind: str, game: Game) -> str:
    names = game.shape.player_names or [f"Player {p}" for p in range(game.players)]
    return f"{kind} R {quoted([game.name])[0]} {{ {' '.join(quoted(names))} }}"


def quoted(labels: Iterable[str]) -> list[str]:
    """Labels as Gambit and OpenSpiel both take them: distinct, in printable ASCII, no escapes."""
    return [f'"{label}"' for label in distinct(map(_plain, labels), "label")]


def _plain(label: str) -> str:
    if not (label.isascii() and label.isprintable()):
        letters = (c for c in unicodedata.normalize("NFKD", label) if not unicodedata.combining(c))
        label = "".join(c if " " <= c <= "~" or c.isspace() else f"U+{ord(c):04X}" for c in letters)
    return label.replace('"', "'").replace("\\", "/")


def decimal(value: float) -> str:
    """The shortest decimal that reads back as `value`, without the exponent that Gambit rejects."""
    return np.format_float_positional(value + 0.0, trim="-")


def probabilities(values: Iterable[float]) -> list[str]:
    """Numbers that total exactly 1, as Gambit demands: small fractions, else repaired decimals."""
    values = list(values)
    simple = [Fraction(value).limit_denominator(10**6) for value in values]
    if sum(simple) == 1 and all(abs(f - v) <= 1e-15 * v for f, v in zip(simple, values)):
        return [str(fraction) for fraction in simple]
    scale = 10**30
    digits = [round(Fraction(decimal(value)) * scale) for value in values]
    digits[digits.index(max(digits))] += scale - sum(digits)
    return [f"{d // scale}.{d % scale:030d}".rstrip("0").rstrip(".") for d in digits]
