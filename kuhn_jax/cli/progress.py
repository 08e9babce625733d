"""Progress on standard error: a bar in a terminal, and in a log a line now and then."""

import contextlib
import time
from collections.abc import Iterator

from rich import progress
from rich.console import Console

from kuhn_jax.cli import terminal

_SECONDS_BETWEEN_LINES = 30


class Bar:
    """How many of some `unit`, such as runs or hands, are done."""

    def __init__(self, display: progress.Progress, unit: str, done: int, total: int) -> None:
        self._display, self._unit = display, unit
        self._task = display.add_task(unit, total=total, completed=done)
        self._last_line = time.monotonic()

    def advance(self, amount: float) -> None:
        self._display.advance(self._task, amount)
        self._write_to_the_log()

    def set(self, done: int, total: int) -> None:
        self._display.update(self._task, completed=done, total=total)
        self._write_to_the_log()

    def _write_to_the_log(self) -> None:
        is_a_log = self._display.disable
        if not is_a_log or time.monotonic() - self._last_line < _SECONDS_BETWEEN_LINES:
            return
        self._last_line = time.monotonic()
        (task,) = self._display.tasks
        terminal.complain(f"{task.completed:,.0f}/{task.total:,.0f} {self._unit}")


@contextlib.contextmanager
def progress_bar(unit: str, done: int, total: int) -> Iterator[Bar]:
    console = Console(stderr=True)
    with progress.Progress(
        progress.BarColumn(),
        progress.TextColumn("{task.completed:,.0f}/{task.total:,.0f} {task.description}"),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        refresh_per_second=4,
    ) as display:
        yield Bar(display, unit, done, total)
