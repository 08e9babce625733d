"""Running chunks on a Dask cluster. Workers write to the results folder themselves."""

import functools
import itertools
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.shape import Shape
from kuhn_jax.sweep.config import Settings
from kuhn_jax.sweep.grid import Chunk
from kuhn_jax.sweep.local import devices_of, lanes_on
from kuhn_jax.sweep.store import Store, StoreError
from kuhn_jax.sweep.worker import Timing, Worker

RETRIES = 2
_POLL_SECONDS = 0.1
_CONNECT_SECONDS = 10
_WORKER_SECONDS = 600


class Cluster:
    def __init__(self, store: Store, settings: Settings, kind: str | None, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError('--scheduler needs Dask: pip install "dask[distributed]"') from None
        self.store, self.settings, self.kind, self._distributed = store, settings, kind, distributed
        try:
            self.client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach the Dask scheduler at {address}: {error}") from None
        try:
            self.client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            self.description = f"Dask workers on {self._ask(_device_name, kind)}"
        except BaseException:
            self.close()
            raise

    def _ask(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.client.submit(
            function, *arguments, pure=False, retries=RETRIES, priority=1
        ).result()

    def _threads(self) -> int:
        return max(sum(self.client.nthreads().values()), 1)

    def lanes(self, shape: Shape, solves: int, left: int) -> int:
        return self._ask(
            lanes_on, self.kind, self.settings.dtype, shape, solves, left, self._threads()
        )

    def run(
        self, groups: list[Iterator[Chunk]], stop: threading.Event, advance: Callable[[float], None]
    ) -> Timing:
        """Keep a few chunks queued for each worker. Dask moves a dead worker's chunks to others."""
        chunks, timing = itertools.chain(*groups), Timing()
        url = self.store.root if self.store.is_local else self.store.url
        running: dict[Any, Chunk] = {}
        halt = self._distributed.Event(client=self.client)
        task = functools.partial(_solve, url, self.settings, self.kind, halt.name)
        while True:
            if stop.is_set():
                halt.set()  # workers save what they have and return
            room = 0 if stop.is_set() else max(2 * self._threads() - len(running), 0)
            for chunk in itertools.islice(chunks, room):
                running[self.client.submit(task, chunk, pure=False, retries=RETRIES)] = chunk
            if not running:
                break
            time.sleep(_POLL_SECONDS)
            for future in [future for future in running if future.done()]:
                chunk = running.pop(future)
                try:
                    timing += future.result()
                    advance(len(chunk.ids))
                except StoreError:
                    raise
                except Exception as error:
                    Worker(self.store, self.settings, None, advance=advance).fail(
                        chunk, f"{type(error).__name__}: {error}"
                    )
        return timing

    def close(self) -> None:
        self.client.close()


def _device_name(kind: str | None) -> str:
    return devices_of(kind)[0].device_kind


def _solve(url: str, settings: Settings, kind: str | None, halt: str, chunk: Chunk) -> Timing:
    from distributed import Event

    store = Store(url)
    if store.manifest() is None:
        raise StoreError(f"a worker cannot see {url}; use a shared disk or a bucket as the output")
    worker = Worker(store, settings, devices_of(kind)[0], Event(halt))
    worker.run(chunk)
    return worker.timing
