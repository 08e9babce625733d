"""Small tables for notebooks and the prompt."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import jax
import numpy as np

from kuhn_jax.core.labels import printable


def number(value: Any) -> str:
    """A scalar, a short list, or an array's shape and range."""
    if isinstance(value, jax.core.Tracer) or not isinstance(
        value, np.ndarray | jax.Array | np.number
    ):
        return str(value)
    array = np.asarray(value)
    if array.ndim == 0:
        return f"{array.item():.6g}"
    if array.size == 0 or (array.ndim == 1 and array.size <= 6):
        return "[" + ", ".join(f"{x:.4g}" for x in array.ravel()) + "]"
    return f"{array.min():.4g} to {array.max():.4g} in shape {array.shape}"


def text(title: str, facts: Iterable[tuple[str, str]]) -> str:
    return printable(f"<{title}: " + ", ".join(f"{name} {value}" for name, value in facts) + ">")


def html(title: str, rows: Iterable[Sequence[str]], header: Sequence[str] = ()) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        style = 'style="text-align:left"'
        return "<tr>" + "".join(f"<{tag} {style}>{escape(c)}</{tag}>" for c in cells) + "</tr>"

    body = (line("th", header) if header else "") + "".join(line("td", row) for row in rows)
    # The classes keep a notebook from reading a label's dollar signs as mathematics.
    table = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{table}<caption>{escape(title)}</caption>{body}</table>"
