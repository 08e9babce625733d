"""A long solve's progress on standard error: one line in a terminal, and in a log now and then."""

import contextlib
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.live import Live
from rich.text import Text

from kuhn_jax.cli import terminal
from kuhn_jax.display import numbers
from kuhn_jax.engine.progress import Progress

_QUIET_SECONDS = 2.0  # A solve that is over sooner shows nothing.
_LONGEST_GAP_IN_A_LOG = 30  # seconds


@contextlib.contextmanager
def showing_progress(pot: float, aim: float | None) -> Iterator[Callable[[Progress], None]]:
    """Gives the function to call with each `Progress`. `aim` is a part of the pot."""
    console = Console(stderr=True)
    due = _QUIET_SECONDS

    def show(progress: Progress) -> None:
        nonlocal due
        if progress.seconds < due:
            return
        if console.is_terminal:
            live.start()
            live.update(Text(progress_line(progress, pot, aim)), refresh=True)
        else:
            terminal.complain(progress_line(progress, pot, aim))
            due = progress.seconds + min(progress.seconds / 2, _LONGEST_GAP_IN_A_LOG)

    live = Live(console=console, transient=True, auto_refresh=False, redirect_stdout=False)
    try:
        yield show
    finally:
        live.stop()


def progress_line(progress: Progress, pot: float, aim: float | None) -> str:
    parts = [numbers.counted(progress.iterations, "iteration")]
    if progress.exploitability is not None:
        accuracy = numbers.amount(100 * progress.exploitability / pot, digits=3)
        goal = "" if aim is None else f" (aiming at {numbers.given(100 * aim)}%)"
        parts.append(f"exploitability {accuracy}% of the pot{goal}")
    if progress.seconds_left is not None:
        parts.append(f"about {_duration(progress.seconds_left)} left")
    return ", ".join(parts)


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    if seconds < 100 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"
