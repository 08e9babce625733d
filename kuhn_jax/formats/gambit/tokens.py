"""Reading the tokens that Gambit's .efg and .nfg formats share."""

import math
import re
from fractions import Fraction

from kuhn_jax.core.errors import InputError

_TOKEN = re.compile(
    r"""
    "(?:[^"\\]++|\\"|\\)*+"  # A string, in which a backslash may escape a quote.
    | [{},]
    | [^\s{},"]+  # A word or a number.
    | "  # A string that is never closed.
    """,
    re.VERBOSE,
)
_MAX_DIGITS = 100
_NUMBER = re.compile(r"[+-]?(\d+/\d+|(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)")


class Tokens:
    """A cursor over a file. Its errors name the cause, and `line` gives the place.

    Attributes:
        next: the token that `pop` will give. It is empty at the end of the file.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._matches = _TOKEN.finditer(text)
        self._start_of_last = self._start_of_next = 0
        self.next = ""
        self.pop()

    @property
    def line(self) -> int:
        """The line of the token read last."""
        return self._text.count("\n", 0, self._start_of_last) + 1

    def pop(self) -> str:
        token = self.next
        self._start_of_last = self._start_of_next
        match = next(self._matches, None)
        if match is None:
            self.next = ""
        else:
            self.next = match[0]
            self._start_of_next = match.start()
        return token

    def accept(self, token: str) -> bool:
        """Skip `token` if it comes next, and say whether it did."""
        if self.next != token:
            return False
        self.pop()
        return True

    def unexpected(self, wanted: str) -> InputError:
        """The error for finding the next token where `wanted` should be."""
        found = self.pop()
        if found == "":
            return InputError(f"the file ends early: expected {wanted}")
        if found == '"':
            return InputError(f"the file ends inside a string: expected {wanted}")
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
        """A list of strings in braces."""
        self.expect("{")
        found = []
        while not self.accept("}"):
            found.append(self.string(what))
            self.accept(",")
        return found

    def integer(self, what: str) -> int:
        if not self.next.isdecimal() or len(self.next) > _MAX_DIGITS:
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
