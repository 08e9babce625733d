"""Running chunks on a Dask cluster. Workers write to the results folder themselves."""

import contextlib
import functools
import itertools
import logging
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.shape import Shape
from kuhn_jax.engine.devices import devices_of
from kuhn_jax.sweep.execute.local import check_cards, lanes_on
from kuhn_jax.sweep.execute.saving import Saver
from kuhn_jax.sweep.execute.worker import Tally, Worker
from kuhn_jax.sweep.plan import traces
from kuhn_jax.sweep.plan.backlog import Chunk
from kuhn_jax.sweep.plan.settings import Settings, metric_mark
from kuhn_jax.sweep.storage.parts import Parts
from kuhn_jax.sweep.storage.store import Store, StoreError

RETRIES = 2
_POLL_SECONDS = 0.1
_CONNECT_SECONDS = 10
_FETCH_SECONDS = 2
_GO_ON = "Finished runs are safe, and the same command goes on from them."


class StoppedError(Exception):
    """The sweep was told to stop while it had no worker to tell."""


class Cluster:
    def __init__(
        self,
        parts: Parts,
        settings: Settings,
        kind: str | None,
        stop: threading.Event,
        address: str,
        wait: float,
    ) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError('--scheduler needs Dask: pip install "dask[distributed]"') from None
        self.parts, self.settings, self.kind, self.stop = parts, settings, kind, stop
        self.address, self.wait, self._closing = address, wait, contextlib.ExitStack()
        for log in map(logging.getLogger, ("distributed.client", "distributed.batched", "asyncio")):
            self._closing.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)  # they would bury our one line under tracebacks
        try:
            self.client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            self.close()
            raise InputError(f"cannot reach the Dask scheduler at {address}: {error}") from None
        self._closing.callback(self.client.close)
        self._halt = distributed.Event(client=self.client)

    @functools.cached_property
    def description(self) -> str:
        return f"Dask workers on {self._ask(_device_name)}"

    def lanes(self, shape: Shape, solves: int, left: int) -> int:
        return self._ask(_lanes, self.settings.dtype, shape, solves, left, self._threads())

    def _ask(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """`function(kind, *arguments)` on any worker."""
        self._threads()
        task = functools.partial(_with_checked_cards, self.settings.engine, function, self.kind)
        future = self.client.submit(task, *arguments, pure=False, retries=RETRIES, priority=1)
        while (found := _fetched(future)) is None:
            if self.stop.wait(_POLL_SECONDS / 10):
                raise StoppedError
            self._threads()
        if isinstance(found, Exception):
            self._threads()
            raise found
        return found

    def _threads(self) -> int:
        """How many the workers have, once there is a worker."""
        for attempt in itertools.count():
            try:
                ask = self.client.scheduler.ncores
                threads = sum(self.client.sync(ask, callback_timeout=_CONNECT_SECONDS).values())
            except Exception:
                raise OSError(f"lost the Dask scheduler at {self.address}. {_GO_ON}") from None
            if threads:
                break
            if not attempt:
                deadline = time.monotonic() + self.wait
                message = "Waiting up to %g s for a Dask worker to join %s."
                logging.getLogger("kuhn_jax").warning(message, self.wait, self.address)
            if self.stop.wait(_POLL_SECONDS):
                raise StoppedError
            if time.monotonic() > deadline:
                raise OSError(f"no Dask worker joined {self.address} in {self.wait:g} s. {_GO_ON}")
        return threads

    def run(self, groups: list[Iterator[Chunk]], advance: Callable[[float], None]) -> Tally:
        """Keep a few chunks queued for each worker. Dask moves a dead worker's chunks to others."""
        chunks, tally, store = itertools.chain(*groups), Tally(), self.parts.store
        running: dict[Any, Chunk] = {}
        url = store.root if store.is_local else store.url
        task = functools.partial(_solve, url, self.kind, self._halt.name)
        while True:
            done = {x: found for x in running if (found := _fetched(x)) is not None}
            threads = self._threads()  # so that a lost scheduler fails no run
            for future, found in done.items():
                chunk = running.pop(future)
                if isinstance(found, StoreError):
                    raise found
                if isinstance(found, Exception):
                    saver = Saver(self.parts, chunk, tally.timing)
                    saver.fail(f"{type(found).__name__}: {found}")
                else:
                    tally += found
                advance(len(chunk.ids))
            if self.stop.is_set():
                self._halt.set()  # workers save what they have and return
            room = 0 if self.stop.is_set() else max(2 * threads - len(running), 0)
            with contextlib.suppress(StoppedError):
                for chunk in itertools.islice(chunks, room):
                    running[self.client.submit(task, chunk, pure=False, retries=RETRIES)] = chunk
            if not running:
                return tally
            time.sleep(_POLL_SECONDS)

    def close(self) -> None:
        self._closing.close()


def _fetched(future: Any) -> Any:
    """A task's result or exception, or None for now. A finished one may be lost with its worker."""
    try:
        return future.result(timeout=_FETCH_SECONDS) if future.done() else None
    except Exception as error:
        return None if isinstance(error, TimeoutError) and future.status != "error" else error


class _Halt:
    """The sweep's stop flag on a worker, which also stops if it loses the scheduler."""

    def __init__(self, name: str) -> None:
        from distributed import Event

        self._event = Event(name)

    def is_set(self) -> bool:
        try:
            return self._event.is_set()
        except Exception:
            return True


def _with_checked_cards(
    engine: str, function: Callable[..., Any], kind: str | None, *arguments: Any
) -> Any:
    check_cards(kind, engine)
    return function(kind, *arguments)


def _device_name(kind: str | None) -> str:
    return devices_of(kind)[0].device_kind


def _lanes(kind: str | None, dtype: str, shape: Shape, solves: int, left: int, threads: int) -> int:
    with jax.enable_x64(dtype == "float64"):
        return lanes_on(devices_of(kind), shape, solves, left, threads)


def _solve(url: str, kind: str | None, halt: str, chunk: Chunk) -> Tally:
    if not (store := Store(url)).names():
        raise StoreError(f"a worker cannot see {url}; use a shared disk or a bucket as the output")
    check_cards(kind, chunk.settings.engine)
    _check_code(chunk)
    worker = Worker(Parts(store), devices_of(kind)[0], _Halt(halt))
    worker.run(chunk)
    return worker.tally


def _check_code(chunk: Chunk) -> None:
    """Refuse to store results under the ids of other code than this worker would run."""
    settings = chunk.settings
    if settings.token is None or isinstance(chunk.setup, str):
        return
    game, solver = jax.tree.map(lambda x: x[0], (chunk.setup.game, chunk.setup.hyperparameters))

    def traced_here() -> list[str]:
        with settings.applied():
            code = traces.of_solver(game, solver, chunk.iterations) if chunk.code else ""
            return [code, *(metric_mark(metric, game) for metric in settings.metrics)]

    # Code that never traces the same way twice gets new ids in each sweep, so it cannot be stale.
    found = traced_here()
    if found != [chunk.code, *settings.recorded] and found == traced_here():
        raise InputError(
            "the solver or a metric is another program on this Dask worker than where the sweep "
            "started. Give the workers the same files and library versions, and restart them "
            f"(this one has {traces.libraries()})"
        )
