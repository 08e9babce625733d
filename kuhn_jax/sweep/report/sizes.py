"""A hold'em spot's bet sizes, read back from the parameters that a sweep has stored."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from kuhn_jax.display import numbers
from kuhn_jax.games.poker.sizes import words_of

SIZE_COLUMNS = ("game.bet_sizes", "game.raise_sizes", "game.donk")


def spelled(written: Any) -> Any:
    """The same lists and mappings of sizes, with each size as a word such as "33%".

    >>> spelled({"oop": [0.33, "A"], "ip": "75 %, 2.5x"})
    {'oop': ['33%', 'all-in'], 'ip': ['75%', '2.5x']}
    """
    if isinstance(written, Mapping):
        return {key: spelled(item) for key, item in written.items()}
    if isinstance(written, bool) or written in ("true", "false"):  # as `donk` may be
        return written
    if isinstance(written, list | tuple):
        return [word for item in written for word in spelled(item)]
    return [] if written is None else [_word(word) for word in words_of(str(written))]


def _word(word: str) -> str:
    if word in ("a", "jam", "shove"):
        return "all-in"
    if re.fullmatch(r"[\d.]+", word):
        return f"{numbers.given(100 * float(word))}%"
    return word


def offered(sizes: Any, seat: str, street: str) -> list[str]:
    """One player's `spelled` sizes on one street. The key that names the most decides."""
    fitting = [entry for entry in _entries(sizes, frozenset()) if entry[0] <= {seat, street}]
    _, words = max(fitting, key=lambda entry: len(entry[0]), default=(None, []))
    return words


def _entries(sizes: Any, keys: frozenset[str]) -> Iterator[tuple[frozenset[str], list[str]]]:
    if not isinstance(sizes, Mapping):
        yield keys, sizes
        return
    for key, item in sizes.items():
        yield from _entries(item, keys.union(re.split(r"[\s_-]+", str(key).strip().lower())))
