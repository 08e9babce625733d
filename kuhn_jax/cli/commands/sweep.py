"""`kuhn-jax sweep`, `report`, `init` and `schema`."""

import importlib.resources
import time
from pathlib import Path
from typing import Annotated

import typer

from kuhn_jax.cli import terminal
from kuhn_jax.cli.options import AsJson, Device, Engine, leave_cards_alone, start_jax
from kuhn_jax.core.errors import InputError


def sweep(
    config: Annotated[Path, typer.Option(help="The YAML file that describes the sweep.")],
    output: Annotated[
        str | None,
        typer.Option(help="A folder or a URL such as s3://bucket/study, in place of the config's."),
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Override the config, as in iterations=5000 or games.kuhn.bet=2.",
        ),
    ] = None,
    device: Device = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Solve only share I of N, counting from 0.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Solve on this Dask cluster.")
    ] = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Only print the runs, compilations and memory to expect."),
    ] = False,
    report: Annotated[bool, typer.Option(help="Write report.html and the plots.")] = True,
    as_json: AsJson = False,
    engine: Engine = None,
    wait: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long to wait when Dask has no worker.")
    ] = 600,
) -> None:
    """Solve a grid of games, solvers and seeds.

    Runs that the output already holds are skipped, so the same command resumes. The exit status
    is 1 if a run failed, and 2 for a bad config.
    """
    from kuhn_jax.sweep.report.painter import painter_at_hand

    started = time.perf_counter()
    overrides = list(overrides or ())
    if engine:
        overrides.append(f"engine={engine}")
    with painter_at_hand(is_needed=report and not dry_run and shard is None) as painter:
        # A GPU is not opened yet, since the sweep may first have to check it in another process.
        is_solved_elsewhere = scheduler is not None and not dry_run
        start_jax(device="cpu" if device == "cpu" or is_solved_elsewhere else None)
        from kuhn_jax.cli.progress import progress_bar
        from kuhn_jax.cli.views import sweep_summary
        from kuhn_jax.sweep.config.model import load_config
        from kuhn_jax.sweep.forecast import forecast
        from kuhn_jax.sweep.plan.grid import Shard
        from kuhn_jax.sweep.run import Sweep

        job = Sweep(*load_config(config, output, overrides), Shard.parse(shard))
        if scheduler is None:
            device = job.local_device(device)
        if device == "cpu":
            leave_cards_alone()
        if dry_run:
            return sweep_summary.show_forecast(forecast(job, device), as_json)
        with progress_bar("runs", len(job.backlog.done), len(job.backlog.ids)) as bar:
            job.run(device, scheduler, wait, bar.advance)
        found = None
        if job.shard.total == 1 and job.stopped_by is None:
            found = job.findings(painter if report else None)
    raise typer.Exit(sweep_summary.show_outcome(job, found, started, as_json))


def report(
    folder: Annotated[str, typer.Argument(help="A sweep's output folder or URL.")],
    as_json: AsJson = False,
) -> None:
    """Gather a sweep's results and write its report."""
    from kuhn_jax.sweep.report.painter import painter_at_hand

    with painter_at_hand() as painter:
        leave_cards_alone()
        from kuhn_jax.cli.views import sweep_summary
        from kuhn_jax.sweep.report.files import write_report
        from kuhn_jax.sweep.report.findings import Findings
        from kuhn_jax.sweep.report.summary import Summary
        from kuhn_jax.sweep.storage.folder import open_folder
        from kuhn_jax.sweep.storage.gather import gather

        reader = open_folder(folder)
        gather(reader)
        found = Findings(Summary(reader))
        address = write_report(found, painter)
    if as_json:
        facts = {"report": address, "missing": found.summary.missing}
        return terminal.print_json(facts | sweep_summary.as_records(found))
    sweep_summary.show_findings(found)
    terminal.say(f"Report: {address}")


def init(
    path: Annotated[Path, typer.Argument(help="Where to write it.")] = Path("sweep.yaml"),
) -> None:
    """Write a commented starter config."""
    from kuhn_jax.formats.atomic import replacing

    path = path / "sweep.yaml" if path.is_dir() else path
    if path.exists():
        raise InputError(f"{path} exists already and is left as it is; give another name")
    with replacing(path) as temporary:
        temporary.write_bytes(
            (importlib.resources.files("kuhn_jax.cli") / "starter.yaml").read_bytes()
        )
    terminal.say(f"Wrote {path}. Run it with: kuhn-jax sweep --config {path}")


def schema() -> None:
    """Print the JSON Schema of configs, for editors."""
    from kuhn_jax.sweep.config.schema import json_schema

    terminal.print_json(json_schema())
