"""What `kuhn-jax sweep` and `kuhn-jax report` print."""

import time
from typing import TYPE_CHECKING, Any, NamedTuple

from kuhn_jax.cli import terminal
from kuhn_jax.formats.tables import records
from kuhn_jax.sweep.forecast import Forecast
from kuhn_jax.sweep.run import Sweep

if TYPE_CHECKING:  # These load pandas, which a dry run does without.
    from kuhn_jax.sweep.report.findings import Findings
    from kuhn_jax.sweep.report.tables import Table

_PHASES = ("compiling", "solving", "analysing", "writing")
_MOST_FAILURES = 5
_ONLY_ON_THE_PAGE = ("kind", "weight", "IP equity", "IP EQR")  # A terminal is too narrow for all.


def show_forecast(forecast: Forecast, as_json: bool) -> None:
    if as_json:
        return terminal.print_json(forecast._asdict())
    runs = f"{forecast.runs:,}"
    if forecast.in_shard < forecast.runs:
        runs += f", {forecast.in_shard:,} in this shard"
    terminal.say(f"runs          {runs}, {forecast.done:,} done already")
    terminal.say(f"compilations  {forecast.compilations:,}")
    terminal.say(
        f"memory        about {forecast.host_bytes / 1e9:.1f} GB on the host, and "
        f"{max(forecast.device_bytes / 1e6, 1):,.0f} MB for each worker"
    )
    terminal.say(f"device        {forecast.device}")
    for note in forecast.notes:
        terminal.say(note)


class _Counts(NamedTuple):
    """What became of a shard's runs. `solved` includes `continued`, and `skipped` `analysed`."""

    runs: int
    solved: int
    continued: int
    analysed: int
    skipped: int
    unfinished: int

    @classmethod
    def of(cls, job: Sweep) -> "_Counts":
        runs = len(job.backlog.ids)
        unfinished = job.unfinished()
        analysed = job.tally.runs["analysed"]
        skipped = len(job.backlog.done) + analysed
        solved = runs - skipped - unfinished
        return cls(runs, solved, job.tally.runs["continued"], analysed, skipped, unfinished)


def show_outcome(job: Sweep, found: "Findings | None", started: float, as_json: bool) -> int:
    """Print what a sweep found and what it did, and return the exit status."""
    counts = _Counts.of(job)
    phases = {phase: float(job.tally.seconds[phase]) for phase in _PHASES}
    engines = {name: runs for name, runs in job.tally.engines.most_common() if runs}
    if as_json:
        facts = {} if found is None else as_records(found)
        seconds = {"total": time.perf_counter() - started, **job.seconds, "workers": phases}
        outcome = {"output": job.store.url, **counts._asdict(), "engines": engines}
        terminal.print_json({**outcome, "seconds": seconds, **facts})
    else:
        if found is not None:
            show_findings(found)
        terminal.say(_runs_line(counts, was_stopped=job.stopped_by is not None))
        if engines:
            used = ", ".join(f"{name} ({runs:,} runs)" for name, runs in engines.items())
            terminal.say(f"Engine: {used}.")
        terminal.say(_time_line(time.perf_counter() - started, phases))
        terminal.say(_what_next(job))

    if job.stopped_by is not None:
        return 128 + job.stopped_by
    return 1 if counts.unfinished else 0


def _runs_line(counts: _Counts, was_stopped: bool) -> str:
    line = f"Runs: {counts.solved:,} solved"
    if counts.continued:
        line += f" ({counts.continued:,} of them from saved states)"
    line += f", {counts.skipped:,} done already"
    if counts.analysed:
        line += f" ({counts.analysed:,} of them newly analysed)"
    if counts.unfinished:
        line += f", {counts.unfinished:,} {'left' if was_stopped else 'failed'}"
    return f"{line}."


def _time_line(total: float, phases: dict[str, float]) -> str:
    shown = [
        f"{seconds:.1f} s {phase}"
        for phase, seconds in phases.items()
        if phase in ("compiling", "solving") or seconds >= 0.05
    ]
    return f"Time: {total:.1f} s. Summed over workers: {', '.join(shown)}."


def _what_next(job: Sweep) -> str:
    url = job.store.url
    if job.stopped_by is not None:
        return f"Stopped. What is finished is in {url}; the same command goes on from here."
    if job.shard.total > 1:
        return f"Once all shards have ended, gather them with: kuhn-jax report {url}"
    names = [name for name in job.store.names() if not name.startswith("_")]
    return f"Results: {url} ({', '.join(names)})"


def as_records(found: "Findings") -> dict[str, Any]:
    """The findings for `--json`."""
    from kuhn_jax.sweep.report.answers import answers

    standings = found.standings
    if found.summary.target is None:
        standings = standings.drop(columns=["met", "stopped_at"])
    facts: dict[str, Any] = {
        "answers": answers(found),
        "summary": records(standings),
        "failures": records(found.failures),
        "notes": found.summary.notes,
    }
    if found.aggregates:
        facts["board_kinds"] = [
            {"with": aggregate.place, "kind": kind, **means}
            for aggregate in found.aggregates
            for kind, means in aggregate.kinds.drop(columns="game.pot").to_dict("index").items()
        ]
    if found.tree_costs:
        facts["tree_costs"] = [cost._asdict() for cost in found.tree_costs]
    return facts


def show_findings(found: "Findings") -> None:
    """The main tables, and then the answers, which thus stay on the screen."""
    from kuhn_jax.sweep.report import tables
    from kuhn_jax.sweep.report.answers import answers

    if found.spots is not None:
        _show(tables.boards(found.spots))
        for aggregate in found.aggregates[:1]:
            if aggregate.place:
                terminal.say(f"With {aggregate.place}:")
            _show(tables.board_kinds(aggregate, found.spots.frequencies))
    if found.tree_costs:
        _show(tables.tree_costs(found.tree_costs))
    has_target = found.summary.target is not None
    _show(tables.standings(found.standings, has_target, with_seeds=False))

    for failure in found.failures.head(_MOST_FAILURES).itertuples():
        terminal.say(
            f"Failed ({failure.runs:,}): {failure.game}, {failure.setting}: {failure.status}"
        )
    for sentence in (*found.summary.notes, *answers(found)):
        terminal.say(sentence)
    terminal.say()


def _show(table: "Table") -> None:
    table = table._replace(columns=[x for x in table.columns if x.name not in _ONLY_ON_THE_PAGE])
    header = [column.name for column in table.columns]
    rows = [[cell.text for cell in row] for row in table.rows[: terminal.MAX_ROWS]]
    numeric = [position for position, column in enumerate(table.columns) if column.is_number]
    terminal.table(header, rows, left=min(numeric))
    left_out = table.left_out + len(table.rows) - len(rows)
    if left_out:
        terminal.say(f"... and {left_out:,} more rows, which are in the results folder.")
