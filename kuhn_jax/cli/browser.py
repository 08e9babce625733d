"""Handing a page to the user: writing its file, and opening it."""

import webbrowser
from pathlib import Path

from kuhn_jax.cli import terminal
from kuhn_jax.cli.file_names import Origin, write_named_after
from kuhn_jax.formats.atomic import replacing


def write_page(page: str, origin: Origin, output: Path | None, show: bool) -> None:
    """Write where the user chose, or else under a name that comes from the input."""
    if output is None:
        path = write_named_after(origin, ".html", page.encode())
    else:
        path = output
        with replacing(path) as temporary:
            temporary.write_bytes(page.encode())
    terminal.say(f"Page: {path} ({path.stat().st_size / 1e6:.2f} MB)")
    if show:
        open_page(path.resolve().as_uri())


def open_page(address: str) -> None:
    if not webbrowser.open(address):
        terminal.say(f"No browser was found. Open {address} in one yourself.")
