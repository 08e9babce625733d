"""A sweep from start to end: plan, skip what is done, solve, gather, report."""

import contextlib
import datetime
import hashlib
import importlib.metadata
import os
import platform
import re
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import kuhn_jax
from kuhn_jax.core.errors import InputError
from kuhn_jax.sweep import identity, parts
from kuhn_jax.sweep.cluster import Cluster
from kuhn_jax.sweep.config import Config, load_config
from kuhn_jax.sweep.gather import gather
from kuhn_jax.sweep.grid import Chunk, Grid, Group, Shard
from kuhn_jax.sweep.local import Local
from kuhn_jax.sweep.reader import Reader
from kuhn_jax.sweep.results import Results
from kuhn_jax.sweep.store import CHECKPOINTS, Store
from kuhn_jax.sweep.worker import Timing

if TYPE_CHECKING:
    from kuhn_jax.sweep.digest import Digest


def run_sweep(
    config: str | os.PathLike | Mapping[str, Any],
    output: str | os.PathLike | None = None,
    *,
    overrides: Sequence[str] = (),
    device: str | None = None,
    shard: str | None = None,
    scheduler: str | None = None,
    report: bool = True,
) -> Results:
    """Solve the runs of a config that its results folder does not hold yet.

    A failed run is a row whose `status` gives the cause. On Ctrl-C, what is finished is saved
    before `KeyboardInterrupt` is raised.

    Args:
        config: a YAML file, or the same as a mapping.
        output: a folder or an fsspec URL, in place of the config's.
        overrides: assignments such as "iterations=5000" or "games.kuhn.bet=[1, 2]".
        device: "cpu" or "gpu"; JAX's default if left out. All local ones of the kind are used.
        shard: "I/N" to solve only share I of N, counting from 0.
        scheduler: the address of a Dask scheduler whose workers do the solving.
        report: whether to write `report.html` and the plots.

    >>> config = {"games": [{"name": "kuhn", "bet": [0.5, 1]}], "solvers": ["cfr_plus"]}
    >>> kj.run_sweep(config, "results/example", report=False).runs.value.round(3).tolist()
    [-0.017, -0.056]
    """
    sweep = Sweep(load_config(config, output, overrides), parse_shard(shard))
    for message in sweep.damage:
        warnings.warn(message, stacklevel=2)
    sweep.run(device, scheduler)
    if sweep.stopped_by is not None:
        signal.raise_signal(sweep.stopped_by)
    if report and sweep.shard.total == 1:
        sweep.digest(report=True)
    return Results(sweep.store, manifest=sweep.manifest)


def parse_shard(text: str | None) -> Shard:
    if text is None:
        return Shard()
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", str(text))
    if not match or int(match[1]) >= int(match[2]):
        raise InputError(f"shard must be I/N with I from 0 to N - 1, such as 0/4, not {text!r}")
    return Shard(int(match[1]), int(match[2]))


class Sweep:
    """Building one checks the config and reads the folder. Only `run` writes."""

    def __init__(self, config: Config, shard: Shard) -> None:
        started = time.perf_counter()
        self.config, self.shard, self.grid = config, shard, Grid(config)
        self.store = Store(config.settings.output)
        self.is_new = self.store.manifest() is None
        self.timing = Timing()
        self.manifest: dict[str, Any] = {}
        self.stopped_by: int | None = None
        self.seconds: dict[str, float] = {}
        self._damaged: list[str] = []
        self.ids = self.grid.ids(shard)
        self.done = self._finished()
        self.seconds["planning"] = time.perf_counter() - started

    @property
    def damage(self) -> list[str]:
        return [
            f"{self.store.url}/{name} is damaged; its runs are solved again"
            for name in self._damaged
        ]

    def _finished(self) -> np.ndarray:
        found = parts.scan(self.store, self.ids, self.config.settings.asked, self._damaged)
        ids = np.sort(
            np.concatenate([np.zeros(0, np.uint64), *(part.ids[part.ok] for part in found)])
        )
        return self.ids[identity.contains(ids, self.ids)]

    def unfinished(self) -> int:
        """How many of the shard's runs the folder now lacks or holds as failed."""
        return len(self.ids) - len(self._finished())

    def run(
        self,
        device: str | None,
        scheduler: str | None,
        advance: Callable[[float], None] = lambda runs: None,
    ) -> None:
        settings, stop = self.config.settings, threading.Event()
        executor = (
            Local(self.store, settings, device)
            if scheduler is None
            else Cluster(self.store, settings, device, scheduler)
        )
        with contextlib.closing(executor), self._stopping(stop):
            self.manifest = self._claim(executor.description)
            checkpoints = self._checkpoints()

            def chunks(group: Group) -> Iterator[Chunk]:
                games, sizes = group.games, (group.solves, group.solves_left(self.shard, self.done))
                lanes = 1 if games.error else executor.lanes(games.example.shape, *sizes)
                yield from group.chunks(self.shard, self.done, checkpoints, lanes)

            # The largest go first, so that no worker is left alone with one at the end.
            groups = sorted(
                self.grid.groups, key=lambda g: 0 if g.games.error else -g.games.example.shape.work
            )
            with self._timed("running"):
                self.timing = executor.run(list(map(chunks, groups)), stop, advance)
            if self.shard.total == 1:
                with self._timed("gathering"):
                    self.store.write_manifest(self.manifest)  # another config may have replaced it
                    gather(self.store)

    def digest(self, report: bool) -> "Digest":
        """What the gathered results say, also written as a report if that is wanted."""
        from kuhn_jax.sweep.digest import Digest

        with self._timed("reporting"):
            digest = Digest(Reader(self.store, self.manifest))
            if report:
                from kuhn_jax.sweep.report import write_report

                write_report(digest)
        return digest

    def _claim(self, device: str) -> dict[str, Any]:
        """Mark the folder as ours, and record which runs belong to this config."""
        ids = self.ids if self.shard.total == 1 else self.grid.ids(Shard())
        libraries = {
            name: importlib.metadata.version(name)
            for name in ("jax", "jaxlib", "optax", "numpy", "pyarrow")
        }
        digest = hashlib.sha256(ids.astype("<u8").data).hexdigest()[:16]
        manifest = {
            "written": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            "config": self.config.document.data,
            "runs": len(ids),
            "asked": self.config.settings.asked,
            "ids": f"{parts.FOLDER}/ids-{digest}.npz",
            "notes": self.grid.notes,
            "device": device,
            "versions": {
                "kuhn_jax": kuhn_jax.__version__,
                "python": platform.python_version(),
                **libraries,
            },
        }
        if self.is_new:
            self.store.write_manifest(manifest)
        self.store.write_arrays(manifest["ids"], ids)
        manifest = self.store.write_manifest(manifest)
        for name in self._damaged:
            parts.discard(self.store, name)
        return manifest

    def _checkpoints(self) -> list[np.ndarray]:
        """The runs that each checkpoint holds. Those that are damaged or spent are removed."""
        found = []
        for name in (f"{CHECKPOINTS}/{name}" for name in self.store.names(CHECKPOINTS)):
            arrays = self.store.read_arrays(name)
            if arrays is None or identity.contains(self.done, arrays[0]).all():
                self.store.remove(name)
            else:
                found.append(arrays[0])
        return found

    @contextlib.contextmanager
    def _timed(self, phase: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[phase] = time.perf_counter() - started

    @contextlib.contextmanager
    def _stopping(self, stop: threading.Event) -> Iterator[None]:
        """Turn the first Ctrl-C or SIGTERM into a clean stop. A second one acts as usual."""
        numbers = (
            (signal.SIGINT, signal.SIGTERM)
            if threading.current_thread() is threading.main_thread()
            else ()
        )
        previous = {number: signal.getsignal(number) for number in numbers}

        def restore() -> None:
            for number, handler in previous.items():
                signal.signal(number, signal.SIG_DFL if handler is None else handler)

        def handle(number: int, frame: Any) -> None:
            self.stopped_by = number
            stop.set()
            restore()

        for number in numbers:
            signal.signal(number, handle)
        try:
            yield
        finally:
            restore()
