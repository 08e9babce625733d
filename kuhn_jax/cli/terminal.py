"""Printing. Users' text goes out as plain text: never as markup or control characters."""

import json
import math
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from kuhn_jax.display.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from kuhn_jax.cli.file_names import Origin

MAX_ROWS = 60


def _text(value: object, style: str = "") -> Text:
    encoding = sys.stdout.encoding or "utf-8"
    return Text(printable(value).encode(encoding, "replace").decode(encoding), style)


def _console() -> Console:
    return Console(highlight=False, width=None if sys.stdout.isatty() else 200)


def say(message: str = "", style: str = "") -> None:
    _console().print(_text(message, style), soft_wrap=True)


def complain(message: str) -> None:
    Console(stderr=True, highlight=False).print(_text(message), soft_wrap=True)


def table(
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    left: int = 1,
    limit: int | None = MAX_ROWS,
    hint: str = "",
) -> None:
    """Print rows, the first `left` columns aligned left and the others right."""
    rows = list(rows)
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column, name in enumerate(header):
        grid.add_column(_text(name), justify="left" if column < left else "right", overflow="fold")
    for row in rows[:limit]:
        grid.add_row(*map(_text, row))
    _console().print(grid)
    if limit is not None and len(rows) > limit:
        say(f"... and {len(rows) - limit:,} more rows{hint}")
    say()


def print_json(result: Any) -> None:
    """Strict JSON, with null for what is not a finite number."""

    def plain(value: Any) -> Any:
        if hasattr(value, "tolist"):
            value = value.tolist()
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        return None if isinstance(value, float) and not math.isfinite(value) else value

    print(json.dumps(plain(result), indent=1))


def save_figure(figure: "Figure", chosen: Path | None, origin: "Origin", quiet: bool) -> None:
    """Save where the user chose, or else under a name that comes from the input."""
    from kuhn_jax.cli.file_names import write_named_after
    from kuhn_jax.plot import files

    if chosen is None:
        path = write_named_after(origin, ".png", files.png(figure))
    else:
        path = chosen
        files.save(figure, path)
    if not quiet:
        say(f"Plot: {path}")
