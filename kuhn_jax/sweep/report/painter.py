"""Draws `convergence.png`, if need be in a second process.

Importing matplotlib and drawing are a quarter of a short sweep's time. So a command starts that
process first of all, while it imports JAX itself. This module must stay quick to import.
"""

import contextlib
import pickle
import subprocess
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kuhn_jax.display.curves import Curve


class Painter:
    """Without a `process`, or if that fails, the picture is drawn in this one."""

    def __init__(self, process: subprocess.Popen | None = None) -> None:
        self._process = process
        self._curves: list[Curve] = []
        self._target: float | None = None

    def begin(self, curves: "list[Curve]", target: float | None) -> None:
        self._curves, self._target = curves, target
        if curves and self._process and self._process.stdin:
            with contextlib.suppress(OSError), self._process.stdin as pipe:
                pickle.dump((curves, target), pipe)

    def picture(self) -> bytes | None:
        """The PNG of what was begun; None if there are no curves."""
        if not self._curves:
            return None
        if self._process and self._process.stdout:
            drawn = self._process.stdout.read()
            if drawn.endswith(_END_OF_A_PNG):
                return drawn
        return _draw(self._curves, self._target)


_END_OF_A_PNG = b"IEND\xaeB`\x82"


@contextlib.contextmanager
def painter_at_hand(is_needed: bool = True) -> Iterator[Painter]:
    """A painter with a process of its own, unless this process has matplotlib already."""
    if not is_needed or "matplotlib" in sys.modules:
        yield Painter()
        return
    # The flag -P keeps the files of the user's folder from being imported.
    command = [sys.executable, "-P", "-m", __name__]
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=nowhere) as process:
        try:
            yield Painter(process)
        finally:
            process.kill()


def _draw(curves: "list[Curve]", target: float | None) -> bytes:
    from kuhn_jax.plot import bands, files, style

    figure = style.figure(*bands.grid_for(curves).inches)
    for ax in bands.draw_panels(figure, curves):
        if target and ax.get_gid() == "exploitability":
            ax.axhline(target, color="0.4", linestyle=":")
    return files.png(figure)


def _serve() -> None:
    import gc
    import os

    gc.disable()  # The process is short, and importing makes many objects that live on.
    import kuhn_jax.plot.bands
    import kuhn_jax.plot.files  # noqa: F401

    curves, target = pickle.load(sys.stdin.buffer)
    sys.stdout.buffer.write(_draw(curves, target))
    sys.stdout.flush()
    os._exit(0)  # The sweep is waiting, and there is nothing to clean up.


if __name__ == "__main__":
    _serve()
