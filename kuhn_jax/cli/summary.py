"""What `kuhn-jax sweep` prints before, while and after it solves."""

import time
from typing import TYPE_CHECKING, Any

import jax

from kuhn_jax.cli import terminal
from kuhn_jax.engine.devices import lane_bytes
from kuhn_jax.formats.tables import records
from kuhn_jax.sweep.local import Local
from kuhn_jax.sweep.run import Sweep

if TYPE_CHECKING:
    from kuhn_jax.sweep.digest import Digest

_BASE_BYTES = 600e6  # Python, JAX and Arrow
_PROGRAM_BYTES = 25e6
_RUN_BYTES = 700  # ids, and the runs table when the report reads it


def show_plan(job: Sweep, device: str | None, as_json: bool) -> None:
    local = Local(job.store, job.config.settings, device)
    groups = [g for g in job.grid.groups if not g.games.error]
    shapes = [(g.games.example.shape, g.solves, g.solves_left(job.shard, job.done)) for g in groups]
    with jax.enable_x64(job.config.settings.dtype == "float64"):
        tile = max(local.lanes(shape, *sizes) * lane_bytes(shape) for shape, *sizes in shapes)
    plan: dict[str, Any] = {
        "runs": job.grid.runs,
        "in_shard": len(job.ids),
        "done": len(job.done),
        "solves": job.grid.solves,
        "compilations": len(groups),
        "device": local.description,
        "device_bytes": tile,
        "host_bytes": int(
            _BASE_BYTES + _PROGRAM_BYTES * min(len(groups), 128) + _RUN_BYTES * job.grid.runs
        ),
        "notes": job.grid.notes,
    }
    if as_json:
        return terminal.print_json(plan)
    share = f", {len(job.ids):,} in this shard" * (job.shard.total > 1)
    terminal.say(f"runs          {job.grid.runs:,}{share}, {len(job.done):,} done already")
    terminal.say(f"compilations  {len(groups):,}")
    terminal.say(
        f"memory        about {plan['host_bytes'] / 1e9:.1f} GB on the host, and "
        f"{max(tile / 1e6, 1):,.0f} MB for each worker's tile"
    )
    terminal.say(f"device        {local.description}")
    for note in job.grid.notes:
        terminal.say(note)


def show_outcome(job: Sweep, report: bool, started: float, as_json: bool) -> int:
    """Print the summary, and return the exit status."""
    whole = job.shard.total == 1 and job.stopped_by is None
    digest = job.digest(report) if whole else None
    unfinished = job.unfinished() if digest is None else len(job.ids) - len(digest.ok)
    solved, url = len(job.ids) - len(job.done) - unfinished, job.store.url
    seconds = {
        "total": time.perf_counter() - started,
        **job.seconds,
        "workers": job.timing.seconds,
    }
    if as_json:
        counts = {
            "runs": len(job.ids),
            "solved": solved,
            "skipped": len(job.done),
            "unfinished": unfinished,
        }
        terminal.print_json(
            {
                "output": url,
                **counts,
                "engines": dict(job.timing.engines),
                "seconds": seconds,
                **({} if digest is None else facts(digest)),
            }
        )
    else:
        if digest is not None:
            show_digest(digest)
        left = f", {unfinished:,} {'failed' if job.stopped_by is None else 'left'}" * bool(
            unfinished
        )
        spent = ", ".join(
            f"{value:.1f} s {name}"
            for name, value in job.timing.seconds.items()
            if value >= 0.05 or name in ("compiling", "solving")
        )
        terminal.say(f"Runs: {solved:,} solved, {len(job.done):,} done already{left}.")
        if engines := [
            f"{name} ({runs:,} runs)" for name, runs in job.timing.engines.most_common()
        ]:
            terminal.say(f"Engine: {', '.join(engines)}.")
        terminal.say(f"Time: {seconds['total']:.1f} s. Summed over workers: {spent}.")
        if job.stopped_by is not None:
            terminal.say(
                f"Stopped. What is finished is in {url}; the same command goes on from here."
            )
        elif not whole:
            terminal.say(f"Once all shards have ended, gather them with: kuhn-jax report {url}")
        else:
            terminal.say(
                f"Results: {url} "
                f"({', '.join(n for n in job.store.names() if not n.startswith('_'))})"
            )
    return int(unfinished > 0) if job.stopped_by is None else 128 + job.stopped_by


def facts(digest: "Digest") -> dict[str, Any]:
    return {
        "summary": records(digest.summary),
        "failures": records(digest.failures),
        "notes": digest.notes,
    }


def show_digest(digest: "Digest") -> None:
    header, rows = ["game", "solver", "runs", "median exploitability", "worst"], []
    for row in digest.summary.itertuples():
        cells = [
            row.game,
            row.solver,
            f"{row.runs:,}" + f" ({row.failed:,} failed)" * bool(row.failed),
        ]
        cells += ["" if row.runs == row.failed else f"{x:.1e}" for x in (row.median, row.worst)]
        if digest.target >= 0:
            cells += [f"{row.met:.0%}", f"{row.stopped_at:,.0f}" if row.met > 0.5 else ""]
        rows.append(cells)
    terminal.table(header + ["met target", "median at"] * bool(digest.target >= 0), rows, 2)
    for failure in digest.failures.head(5).itertuples():
        terminal.say(
            f"Failed ({failure.runs:,}): {failure.game}, {failure.setting}: {failure.status}"
        )
    for note in digest.notes:
        terminal.say(note)
