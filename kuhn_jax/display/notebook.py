"""What our objects show at the prompt (`text`) and in a notebook (`html`)."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import jax
import numpy as np

from kuhn_jax.display.numbers import amount, given
from kuhn_jax.display.text import printable

_LISTED = 6


def number(value: Any) -> str:
    """A scalar, a short list, or an array's shape and range."""
    is_array = isinstance(value, np.ndarray | jax.Array | np.number)
    if not is_array or isinstance(value, jax.core.Tracer):
        return str(value)
    array = np.asarray(value)
    if array.ndim == 0:
        return _entry(array.item(), given(array.item()))
    if array.size == 0 or (array.ndim == 1 and array.size <= _LISTED):
        return "[" + ", ".join(map(_short, array.ravel())) + "]"
    return f"{_short(array.min())} to {_short(array.max())} in shape {array.shape}"


def _short(value: float) -> str:
    return _entry(value, amount(value, scale=0))


def _entry(value: float, text: str) -> str:
    """A programmer at the prompt wants to see NaN by its name."""
    return "nan" if np.isnan(value) else text


def text(title: str, facts: Iterable[tuple[str, str]]) -> str:
    """One line, such as "<kuhn: players 2, ante 1>"."""
    listed = ", ".join(f"{name} {value}" for name, value in facts)
    return printable(f"<{title}: {listed}>")


def html(title: str, rows: Iterable[Sequence[str]], header: Sequence[str] = ()) -> str:
    """A small table."""
    lines = [_row("td", row) for row in rows]
    if header:
        lines.insert(0, _row("th", header))
    # The classes keep a notebook from reading a label's dollar signs as mathematics.
    table = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{table}<caption>{escape(title)}</caption>{''.join(lines)}</table>"


def _row(tag: str, cells: Sequence[str]) -> str:
    tagged = (f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells)
    return f"<tr>{''.join(tagged)}</tr>"
