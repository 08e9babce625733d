"""Small pieces of text that every view needs."""

import re
from collections.abc import Sequence

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """Text with control characters spelled out, so that it cannot steer a terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text))


def listing(names: Sequence[str], last: str = "and") -> str:
    """Names as a sentence lists them.

    >>> listing(["J", "Q", "K"], "or")
    'J, Q or K'
    """
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} {last} {names[-1]}"


def capitalized(sentence: str) -> str:
    """With a capital first letter. Unlike `str.capitalize`, it leaves the other letters alone."""
    return sentence[:1].upper() + sentence[1:]
