"""Telling the caller how a long solve gets on, and letting them stop it."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.engine.memo import compile_seconds
from kuhn_jax.engine.tiles import Measurement, Tile

# Exploitability falls as a power of the iterations. These are its usual exponent and its bounds.
_USUAL_FALL = 1.6
_SLOWEST_FALL = 0.5
_FASTEST_FALL = 2.0


class Progress(NamedTuple):
    """How far a solve has got. In a batch, the first two are about the runs that are in progress.

    Attributes:
        iterations: how many have been run, those behind a `state` included.
        exploitability: the largest at the latest measurement, in payoff units; None before one.
        seconds: how long this call has taken so far.
        seconds_left: an estimate for the whole call. With a target, it assumes that exploitability
            goes on falling as it has, and it is None before the first measurement.
    """

    iterations: int
    exploitability: float | None
    seconds: float
    seconds_left: float | None


class Reporter:
    """Calls the user's function after each launch, from one thread at a time."""

    def __init__(self, callback: Callable[[Progress], Any], runs: int) -> None:
        self._callback, self._runs = callback, runs
        self._lock = threading.Lock()
        self._started = time.perf_counter()
        self._compiled = compile_seconds()
        self._run_iterations: dict[int, int] = {}  # by the first run of each tile

    def wants_to_stop(self, tile: Tile, runs: slice) -> bool:
        """Report on the tile of these runs, and pass on the function's answer."""
        with self._lock:
            self._run_iterations[runs.start] = len(tile.runs) * tile.done
            latest = tile.measurements[-1] if tile.measurements else None
            seconds = time.perf_counter() - self._started
            progress = Progress(
                iterations=tile.iterations,
                exploitability=None if latest is None else latest.exploitability,
                seconds=seconds,
                seconds_left=self._seconds_left(tile, seconds),
            )
            return bool(self._callback(progress))

    def _seconds_left(self, tile: Tile, seconds: float) -> float | None:
        """All runs are taken to need as many iterations as this tile's."""
        expected: float = int(tile.checkpoints[-1])
        if tile.runs.target is not None and not tile.finished:
            if not tile.measurements:
                return None
            in_all = _iterations_to_reach(float(np.min(tile.runs.target)), tile.measurements)
            expected = min(expected, tile.done + max(in_all - tile.iterations, 1))
        done = sum(self._run_iterations.values())
        if done == 0:
            return None
        solving = seconds - max(compile_seconds() - self._compiled, 0)
        return max(expected * self._runs - done, 0) * solving / done


def _iterations_to_reach(target: float, measurements: list[Measurement]) -> float:
    latest = measurements[-1]
    if not (target > 0 and 0 < latest.exploitability < math.inf):
        return math.inf
    fall = _USUAL_FALL
    well_before = [x for x in measurements if 0 < 2 * x.iterations <= latest.iterations]
    if well_before and well_before[-1].exploitability > 0:
        earlier = well_before[-1]
        fallen = math.log(earlier.exploitability / latest.exploitability)
        fall = fallen / math.log(latest.iterations / earlier.iterations)
        fall = min(max(fall, _SLOWEST_FALL), _FASTEST_FALL)
    return latest.iterations * (latest.exploitability / target) ** (1 / fall)


class Interruption(threading.Event):
    """An event that also tells the number of the signal that set it, if one did."""

    signal_number: int | None = None


@contextlib.contextmanager
def catching_ctrl_c(interrupted: Interruption | None = None) -> Iterator[Interruption]:
    """Gives an event, or this one, that the first Ctrl-C or SIGTERM sets.

    A second signal acts as usual. Only the main thread gets signals, so in any other the event is
    never set.
    """
    event = interrupted or Interruption()
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    previous = {number: signal.getsignal(number) for number in numbers}

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def handle(number: int, frame: Any) -> None:
        event.signal_number = number
        event.set()
        restore()

    for number in numbers:
        signal.signal(number, handle)
    try:
        yield event
    finally:
        restore()
