"""Running chunks on a Dask cluster. Workers write to the results folder themselves."""

import contextlib
import functools
import itertools
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import jax

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.shape import Shape
from kuhn_jax.engine.devices import cores, devices_of
from kuhn_jax.sweep.execute.local import check_cards, lanes_on, solves_at_once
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


class _Orders(NamedTuple):
    """What a worker is told with every chunk.

    Attributes:
        url: the results folder.
        kind: that of the device to use, or None for the worker's default.
        halt: the name of the event that stops the sweep.
        per_host: how many chunks may be in one machine's memory at once; None for any number.
        workers: the addresses of all workers, from which each learns how many share its cores.
    """

    url: str
    kind: str | None
    halt: str
    per_host: int | None
    workers: tuple[str, ...]


class Cluster:
    """Runs chunks on the workers of the scheduler at `address`, until they end or `stop` is set."""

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
        self.parts = parts
        self.settings = settings
        self.kind = kind
        self.stop = stop
        self.address = address
        self.wait = wait
        self._closing = contextlib.ExitStack()
        self._per_host: int | None = None
        self._workers: tuple[str, ...] = ()
        # These loggers would bury our one line about a lost cluster under tracebacks.
        for log in map(logging.getLogger, ("distributed.client", "distributed.batched", "asyncio")):
            self._closing.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)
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

    def make_room_for(self, shape: Shape) -> None:
        """Have the workers of one machine take turns, if it cannot hold a game for each."""
        at_once = self._ask(_solves_at_once, self.settings.dtype, shape)
        if at_once and at_once < self._threads():
            self._per_host = at_once

    def run(self, groups: list[Iterator[Chunk]], advance: Callable[[float], None]) -> Tally:
        """Keep a few chunks queued for each worker. Dask moves a dead worker's chunks to others."""
        chunks = itertools.chain(*groups)
        tally = Tally()
        store = self.parts.store
        url = store.root if store.is_local else store.url
        running: dict[Any, Chunk] = {}
        while True:
            results = {future: _fetched(future) for future in running}
            threads = self._threads()  # This comes first, so that a lost scheduler fails no run.
            for future, result in results.items():
                if result is not None:
                    chunk = running.pop(future)
                    tally += self._settled(chunk, result)
                    advance(len(chunk.ids))
            if self.stop.is_set():
                self._halt.set()  # The workers then save what they have, and return.
            else:
                orders = _Orders(url, self.kind, self._halt.name, self._per_host, self._workers)
                task = functools.partial(_solve, orders)
                with contextlib.suppress(StoppedError):
                    for chunk in itertools.islice(chunks, max(2 * threads - len(running), 0)):
                        future = self.client.submit(task, chunk, pure=False, retries=RETRIES)
                        running[future] = chunk
            if not running:
                return tally
            time.sleep(_POLL_SECONDS)

    def _settled(self, chunk: Chunk, result: Tally | Exception) -> Tally:
        """A chunk that failed on every try is saved as failed runs."""
        if isinstance(result, Tally):
            return result
        if isinstance(result, StoreError):
            raise result
        tally = Tally()
        Saver(self.parts, chunk, tally.timing).fail(f"{type(result).__name__}: {result}")
        return tally

    def _ask(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """`function(kind, *arguments)` on any worker. It must not return None."""
        self._threads()
        task = functools.partial(_with_checked_cards, self.settings.engine, function, self.kind)
        future = self.client.submit(task, *arguments, pure=False, retries=RETRIES, priority=1)
        while True:
            result = _fetched(future)
            self._threads()  # A lost cluster is reported in our words, and not in Dask's.
            if isinstance(result, Exception):
                raise result
            if result is not None:
                return result
            if self.stop.wait(_POLL_SECONDS / 10):
                raise StoppedError

    def _threads(self) -> int:
        """How many threads the workers have. If there is no worker, this waits for one."""
        threads = self._threads_now()
        if threads:
            return threads
        message = "Waiting up to %g s for a Dask worker to join %s."
        logging.getLogger("kuhn_jax").warning(message, self.wait, self.address)
        deadline = time.monotonic() + self.wait
        while not threads:
            if self.stop.wait(_POLL_SECONDS):
                raise StoppedError
            if time.monotonic() > deadline:
                raise OSError(f"no Dask worker joined {self.address} in {self.wait:g} s. {_GO_ON}")
            threads = self._threads_now()
        return threads

    def _threads_now(self) -> int:
        try:
            ask = self.client.scheduler.ncores
            threads = self.client.sync(ask, callback_timeout=_CONNECT_SECONDS)
        except Exception:
            raise OSError(f"lost the Dask scheduler at {self.address}. {_GO_ON}") from None
        self._workers = tuple(threads)
        return sum(threads.values())

    def close(self) -> None:
        self._closing.close()


def _fetched(future: Any) -> Any:
    """A task's result or exception, or None for now. A finished one may be lost with its worker."""
    if not future.done():
        return None
    try:
        return future.result(timeout=_FETCH_SECONDS)
    except Exception as error:
        is_being_redone = isinstance(error, TimeoutError) and future.status != "error"
        return None if is_being_redone else error


# What follows runs on the workers.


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


def _solves_at_once(kind: str | None, dtype: str, shape: Shape) -> int:
    """It is 0 where there is no limit."""
    with jax.enable_x64(dtype == "float64"):
        return solves_at_once(devices_of(kind), shape) or 0


def _solve(orders: _Orders, chunk: Chunk) -> Tally:
    store = Store(orders.url)
    if not store.names():
        advice = "use a shared disk or a bucket as the output"
        raise StoreError(f"a worker cannot see {orders.url}; {advice}")
    check_cards(orders.kind, chunk.settings.engine)
    _check_code(chunk)
    worker = Worker(Parts(store), devices_of(orders.kind)[0], _Halt(orders.halt))
    with _turn_on_this_host(orders):
        worker.run(chunk)
    return worker.tally


def _turn_on_this_host(orders: _Orders) -> Any:
    """Take this worker's share of its machine's cores, and give a context that waits for memory."""
    from distributed import Semaphore, get_worker

    from kuhn_jax.compiler.looped.threads import share_machine

    host = urlsplit(get_worker().address).hostname
    neighbours = [address for address in orders.workers if urlsplit(address).hostname == host]
    is_pinned = cores() < (os.cpu_count() or 1)  # A queue has then given it cores of its own.
    share_machine(1 if is_pinned else len(neighbours))
    if orders.per_host is None:
        return contextlib.nullcontext()
    return Semaphore(orders.per_host, name=f"{orders.halt}-{host}")


def _check_code(chunk: Chunk) -> None:
    """Refuse to store results under the ids of other code than this worker would run."""
    settings = chunk.settings
    if settings.token is None or chunk.setup is None:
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
