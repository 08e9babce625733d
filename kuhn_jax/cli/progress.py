"""Progress on standard error: a bar in a terminal, and in a log a line now and then."""

import contextlib
import time
from collections.abc import Iterator

from rich import progress
from rich.console import Console

from kuhn_jax.cli import terminal

_LOG_SECONDS = 30


class Bar:
    def __init__(self, display: progress.Progress, unit: str, done: int, total: int) -> None:
        self._display, self._unit, self._logged = display, unit, time.monotonic()
        self._task = display.add_task(unit, total=total, completed=done)

    def advance(self, amount: float) -> None:
        self._display.advance(self._task, amount)
        self._log()

    def set(self, done: int, total: int) -> None:
        self._display.update(self._task, completed=done, total=total)
        self._log()

    def _log(self) -> None:
        if self._display.disable and time.monotonic() - self._logged > _LOG_SECONDS:
            self._logged, task = time.monotonic(), self._display.tasks[0]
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
