"""Running chunks on this machine: a thread for each core, or for each accelerator."""

import collections
import contextlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import jax

from kuhn_jax.core.shape import Shape
from kuhn_jax.engine.devices import cores, devices_of, tile_lanes
from kuhn_jax.engine.gpu.checkup import check_new_cards
from kuhn_jax.sweep.execute.worker import Tally, Worker
from kuhn_jax.sweep.plan.backlog import Chunk
from kuhn_jax.sweep.plan.settings import Settings
from kuhn_jax.sweep.storage.parts import Parts


def check_cards(kind: str | None, engine: str) -> None:
    """Before a sweep's first use of a GPU, find out which kernels "auto" may take there."""
    if engine == "auto" and kind in (None, "gpu"):
        check_new_cards()


def lanes_on(
    kind: str | None, dtype: str, shape: Shape, solves: int, left: int, machines: int = 1
) -> int:
    """XLA's lanes per tile, for a group of so many `solves`, of which some are `left` to do here.

    On a CPU they depend on the config alone, so results do not vary by a bit, and tiles are small.
    """
    devices = devices_of(kind)
    with jax.enable_x64(dtype == "float64"):
        if devices[0].platform == "cpu":
            return tile_lanes(shape, solves, devices[0])
        return tile_lanes(shape, max(left, 1), devices[0], len(devices) * machines)


class Local:
    def __init__(
        self, parts: Parts, settings: Settings, kind: str | None, stop: threading.Event
    ) -> None:
        self.parts, self.settings, self.kind, self.stop = parts, settings, kind, stop
        devices = devices_of(kind)
        threads = max(cores(), len(devices)) if devices[0].platform == "cpu" else len(devices)
        self.devices = [devices[k % len(devices)] for k in range(threads)]
        self.description = (
            f"{len(devices)} × {devices[0].device_kind}, {threads} threads".removeprefix("1 × ")
        )

    def lanes(self, shape: Shape, solves: int, left: int) -> int:
        return lanes_on(self.kind, self.settings.dtype, shape, solves, left)

    def run(self, groups: list[Iterator[Chunk]], advance: Callable[[float], None]) -> Tally:
        """Each thread opens a group of its own, so they compile side by side; then it helps out."""
        unopened, stop = collections.deque(groups), self.stop
        opened = collections.deque[Iterator[Chunk]]()
        lock = threading.Lock()

        def work(worker: Worker) -> Tally:
            while not stop.is_set():
                with lock:
                    if unopened:
                        opened.append(unopened.popleft())
                    if not opened:
                        break
                    group = opened[-1]
                while not stop.is_set():
                    with lock:
                        if (chunk := next(group, None)) is None:
                            with contextlib.suppress(ValueError):
                                opened.remove(group)
                            break
                    worker.run(chunk)
            return worker.tally

        with ThreadPoolExecutor(len(self.devices)) as pool:
            futures = [
                pool.submit(work, Worker(self.parts, d, stop, advance)) for d in self.devices
            ]
            try:
                while wait(futures, 0.2, FIRST_EXCEPTION).not_done and not any(
                    f.done() and f.exception() for f in futures
                ):
                    pass  # short waits let the main thread handle signals
            finally:
                stop.set()
        return sum((future.result() for future in futures), Tally())

    def close(self) -> None:
        """Nothing is held between runs."""
