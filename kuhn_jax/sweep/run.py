"""A sweep from start to end: plan, skip what is done, solve, gather, report."""

import contextlib
import datetime
import importlib.metadata
import os
import platform
import signal
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import kuhn_jax
from kuhn_jax.core import checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.engine.placement import Work, belongs_on_cpu
from kuhn_jax.engine.progress import Interruption, catching_ctrl_c
from kuhn_jax.formats.yaml_file import YamlFile
from kuhn_jax.sweep import output_folder
from kuhn_jax.sweep.config.model import Config, load_config
from kuhn_jax.sweep.execute.cluster import Cluster, StoppedError
from kuhn_jax.sweep.execute.local import Local, check_cards
from kuhn_jax.sweep.execute.worker import Tally
from kuhn_jax.sweep.plan.backlog import Backlog, Chunk
from kuhn_jax.sweep.plan.grid import Grid, Group, Shard
from kuhn_jax.sweep.report.painter import Painter
from kuhn_jax.sweep.results import Results
from kuhn_jax.sweep.storage import checkpoints, folder, manifest
from kuhn_jax.sweep.storage.gather import gather
from kuhn_jax.sweep.storage.parts import SHELF
from kuhn_jax.sweep.storage.reader import Reader
from kuhn_jax.sweep.storage.store import Store

if TYPE_CHECKING:
    from kuhn_jax.sweep.report.findings import Findings

_LIBRARIES = ("jax", "jaxlib", "optax", "numpy", "pyarrow")


def run_sweep(
    config: str | os.PathLike | Mapping[str, Any],
    output: str | os.PathLike | None = None,
    *,
    overrides: Sequence[str] = (),
    device: str | None = None,
    shard: str | None = None,
    scheduler: str | None = None,
    report: bool = True,
    wait: float = 600,
) -> Results:
    """Solve the runs of a config that its results folder does not hold yet.

    A failed run is a row whose `status` gives the cause. On Ctrl-C, what is finished is saved
    before `KeyboardInterrupt` is raised.

    Args:
        config: a YAML file, or the same as a mapping. That may also hold games, solvers,
            their factories and metrics themselves.
        output: a folder or an fsspec URL, in place of the config's.
        overrides: assignments such as "iterations=5000" or "games.kuhn.bet=[1, 2]".
        device: "cpu" or "gpu"; by default, whichever should finish first. All local ones of the
            kind are used.
        shard: "I/N" to solve only share I of N, counting from 0.
        scheduler: the address of a Dask scheduler whose workers do the solving.
        report: whether to write `report.html` and the plots.
        wait: the seconds to wait for a Dask worker whenever there is none.

    Returns:
        `Results` for all of the config's runs that the folder now holds, whenever they were solved.

    >>> config = {"games": [{"name": "kuhn", "bet": [0.5, 1]}], "solvers": ["cfr_plus"]}
    >>> kj.run_sweep(config, "results/example", report=False).runs.value.round(3).tolist()
    [-0.017, -0.056]
    """
    sweep = Sweep(*load_config(config, output, overrides), Shard.parse(shard))
    sweep.run(device, scheduler, wait)
    if sweep.stopped_by is not None:
        signal.raise_signal(sweep.stopped_by)
    if report and sweep.shard.total == 1:
        sweep.findings(Painter())
    return Results(sweep.reader, grid=sweep.grid)


class Sweep:
    """Building one checks the config and reads the folder. Only `run` writes."""

    reader: Reader

    def __init__(self, config: Config, file: YamlFile, shard: Shard) -> None:
        self.file = file
        self.shard = shard
        self.tally = Tally()
        self._stop = Interruption()
        self.seconds: dict[str, float] = {}
        with self._timed("planning"):
            self.grid = Grid(config, file)
            if shard.total > 1 and not self.grid.is_repeatable():
                raise InputError(
                    "shards cannot agree on their runs, because a solver or a metric calls back "
                    "into Python, or traces to other numbers each time. Write it in JAX alone, "
                    "with fixed seeds, or run the sweep whole or with a Dask scheduler"
                )
            self._has_default_output = config.output is None
            self._open(config.output or output_folder.find(file))

    def _open(self, output: str) -> None:
        self.store = Store(output)
        self._manifest = manifest.read(self.store)
        self._is_new = self._manifest is None
        self.parts = folder.parts_of(self.store, self._manifest)
        self.backlog = Backlog(self.grid, self.shard, self.parts)

    @property
    def stopped_by(self) -> int | None:
        """The number of the signal that stopped the sweep, if one did."""
        return self._stop.signal_number

    def unfinished(self) -> int:
        """How many of the shard's runs the folder now lacks or holds as failed."""
        return len(self.backlog.ids) - len(Backlog(self.grid, self.shard, self.parts).done)

    def local_device(self, wanted: str | None) -> str | None:
        """The kind of device for what is left to solve on this machine; None for JAX's default."""
        if wanted is None and belongs_on_cpu(self._work_left):
            return "cpu"
        return wanted

    @property
    def _work_left(self) -> list[Work]:
        left = []
        for group in self.grid.groups:
            solves = self.backlog.solves_left(group)
            if solves and not group.error:
                left.append(Work(group.shape, solves, group.iterations))
        return left

    def run(
        self,
        device: str | None,
        scheduler: str | None,
        wait: float,
        advance: Callable[[float], None] = lambda runs: None,
    ) -> None:
        """Solve and gather. `advance` is told how many more runs have been done."""
        if self._has_default_output and self._is_new:
            # Another config of the same name may have taken the folder in the meantime.
            output = output_folder.reserve(self.file)
            if output != self.store.url:
                self._open(output)
        for path in sorted(self.parts.damaged):
            message = f"{self.store.url}/{path} is damaged; its runs are solved again"
            warnings.warn(message, stacklevel=3)
        if folder.upgrade(self.store, self._manifest):
            self._open(self.store.url)
        for name in (SHELF, checkpoints.FOLDER):
            self.store.remove_abandoned(name)
        executor = self._executor(device, scheduler, wait)

        # The largest games go first, so that no worker is left alone with one at the end.
        groups = sorted(self.grid.groups, key=lambda x: 0 if x.error else -x.shape.work)
        with (
            contextlib.closing(executor),
            catching_ctrl_c(self._stop),
            contextlib.suppress(StoppedError),
        ):
            shapes = [work.shape for work in self._work_left]
            if shapes:
                executor.make_room_for(max(shapes, key=lambda shape: shape.rows))
            claimed = self._claim(executor.description)
            self.reader = Reader(self.parts, claimed, self.grid.selection)
            with self._timed("running"):
                self.tally = executor.run([self._chunks(x, executor) for x in groups], advance)
            if self.shard.total == 1:
                with self._timed("gathering"):
                    gather(self.reader)

    def _executor(self, device: str | None, scheduler: str | None, wait: float) -> Local | Cluster:
        wait = float(checks.real("wait", wait, at_least=0))
        if scheduler is not None:
            return Cluster(self.parts, self.grid.settings, device, self._stop, scheduler, wait)
        device = self.local_device(device)
        check_cards(device, self.grid.settings.engine)
        return Local(self.parts, self.grid.settings, device, self._stop)

    def _chunks(self, group: Group, executor: Local | Cluster) -> Iterator[Chunk]:
        left = self.backlog.solves_left(group)
        if left:
            lanes = 1 if group.error else executor.lanes(group.shape, group.solves, left)
            yield from self.backlog.chunks(group, lanes)

    def findings(self, painter: Painter | None) -> "Findings":
        """What the results say. With a painter for its picture, the report is written too."""
        from kuhn_jax.sweep.report.findings import Findings
        from kuhn_jax.sweep.report.summary import Summary

        with self._timed("reporting"):
            found = Findings(Summary(self.reader, grid=self.grid))
            if painter is not None:
                from kuhn_jax.sweep.report.files import write_report

                write_report(found, painter)
        return found

    def _claim(self, device: str) -> dict[str, Any]:
        """Mark the folder as ours, and record which runs belong to this config."""
        store, settings = self.store, self.grid.settings
        versions = {"kuhn_jax": kuhn_jax.__version__, "python": platform.python_version()}
        facts = {
            "written": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            **output_folder.origin(self.file, store),
            "runs": len(self.grid.selection.ids),
            "asked": [*(name for name in settings.asked if name != "runs"), *settings.analyses],
            "has": settings.asked,
            "notes": self.grid.notes,
            "device": device,
            "versions": versions | {x: importlib.metadata.version(x) for x in _LIBRARIES},
        }
        if self._is_new:
            manifest.write(store, facts)
        return manifest.write(store, facts | {"ids": self.grid.selection.save(store, SHELF)})

    @contextlib.contextmanager
    def _timed(self, phase: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[phase] = time.perf_counter() - started
