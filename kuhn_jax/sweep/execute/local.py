"""Running chunks on this machine, with a thread for each core or for each accelerator."""

import collections
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from typing import Any

import jax

from kuhn_jax.core.shape import Shape
from kuhn_jax.engine import memory
from kuhn_jax.engine.devices import cores, devices_of, tile_lanes
from kuhn_jax.sweep.execute.worker import Tally, Worker
from kuhn_jax.sweep.plan.backlog import Chunk
from kuhn_jax.sweep.plan.settings import Settings
from kuhn_jax.sweep.storage.parts import Parts

_POLL_SECONDS = 0.2


def check_cards(kind: str | None, engine: str) -> None:
    """Before a sweep's first use of a GPU, find out which kernels "auto" may take there."""
    if engine == "auto" and kind in (None, "gpu"):
        from kuhn_jax.engine.gpu.checkup import check_new_cards  # A CPU's sweep does without.

        check_new_cards()


def lanes_on(devices: list[Any], shape: Shape, solves: int, left: int, machines: int = 1) -> int:
    """XLA's lanes per tile, for a group of so many `solves`, of which some are `left` to do here.

    On a CPU they depend on the config alone, so that results do not vary by a bit.
    """
    if devices[0].platform == "cpu":
        return tile_lanes(shape, solves, devices[0])
    return tile_lanes(shape, max(left, 1), devices[0], len(devices) * machines)


def solves_at_once(devices: list[Any], shape: Shape) -> int | None:
    """How many games of this shape the host's memory holds together; None on an accelerator.

    A game that does not fit at all is refused. Each is counted twice, since writing or reading a
    checkpoint copies its tables.
    """
    if devices[0].platform != "cpu":
        return None
    return max(memory.solves_that_fit(shape) // 2, 1)


def _threads_for(devices: list[Any]) -> int:
    if devices[0].platform == "cpu":
        return max(cores(), len(devices))
    return len(devices)


def describe(devices: list[Any]) -> str:
    """The devices in words, as in "4 × cpu, 4 threads"."""
    name = devices[0].device_kind
    if len(devices) > 1:
        name = f"{len(devices)} × {name}"
    return f"{name}, {_threads_for(devices)} threads"


class Local:
    """Runs chunks on this machine's devices of one kind, until they end or `stop` is set."""

    def __init__(
        self, parts: Parts, settings: Settings, kind: str | None, stop: threading.Event
    ) -> None:
        self.parts = parts
        self.settings = settings
        self.stop = stop
        self.devices = devices_of(kind)
        self.description = describe(self.devices)
        self._threads = _threads_for(self.devices)

    def make_room_for(self, shape: Shape) -> None:
        """Use no more threads than the memory allows, if each solved a game of this shape."""
        with jax.enable_x64(self.settings.dtype == "float64"):
            self._threads = min(self._threads, solves_at_once(self.devices, shape) or self._threads)

    def lanes(self, shape: Shape, solves: int, left: int) -> int:
        with jax.enable_x64(self.settings.dtype == "float64"):
            return lanes_on(self.devices, shape, solves, left)

    def run(self, groups: list[Iterator[Chunk]], advance: Callable[[float], None]) -> Tally:
        """`advance` is told how many runs have been done since it was last called."""
        queue = _Queue(groups)

        def work(number: int) -> Tally:
            device = self.devices[number % len(self.devices)]
            worker = Worker(self.parts, device, self.stop, advance)
            for chunk in queue.chunks_for_one_thread(self.stop):
                worker.run(chunk)
            return worker.tally

        with ThreadPoolExecutor(self._threads) as pool:
            futures = [pool.submit(work, number) for number in range(self._threads)]
            try:
                _wait_for_all_or_an_error(futures)
            finally:
                self.stop.set()
        return sum((future.result() for future in futures), Tally())

    def close(self) -> None:
        """Nothing is held between runs."""


class _Queue:
    """Each thread opens a group of its own, so that they compile side by side.

    When no group is left to open, a thread helps with the one that was opened last.
    """

    def __init__(self, groups: list[Iterator[Chunk]]) -> None:
        self._unopened = collections.deque(groups)
        self._open: list[Iterator[Chunk]] = []
        self._lock = threading.Lock()

    def chunks_for_one_thread(self, stop: threading.Event) -> Iterator[Chunk]:
        for group in iter(self._next_group, None):
            while not stop.is_set():
                chunk = self._next_chunk(group)
                if chunk is None:
                    break
                yield chunk
            if stop.is_set():
                return

    def _next_group(self) -> Iterator[Chunk] | None:
        with self._lock:
            if self._unopened:
                self._open.append(self._unopened.popleft())
            return self._open[-1] if self._open else None

    def _next_chunk(self, group: Iterator[Chunk]) -> Chunk | None:
        with self._lock:
            chunk = next(group, None)
            if chunk is None and group in self._open:
                self._open.remove(group)
            return chunk


def _wait_for_all_or_an_error(futures: list[Future]) -> None:
    """The waits are short, so that the main thread can handle signals between them."""
    while True:
        done, pending = wait(futures, _POLL_SECONDS, FIRST_EXCEPTION)
        if not pending or any(future.exception() for future in done):
            return
