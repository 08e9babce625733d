"""The GPU's section: batches that fill a card and ones that do not, checked against a CPU core."""

import json
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from bench.processes import HERE, Bench
from bench.tables import duration, table, times

_TOLERANCE = 1e-4  # of the value and of NashConv after a few iterations, in the game's largest


class Work(NamedTuple):
    """One batch to time. The CPU solves only an evenly spaced `sample` of its runs."""

    title: str
    name: str
    runs: int
    sample: int
    iterations: int
    engines: tuple[str, ...] = ("xla",)
    x64: bool = False


_BOTH = ("fused", "xla")
_KUHN = Work("262,144 Kuhn variants", "kuhn", 2**18, 4096, 10_000, _BOTH)
_LEDUC = Work("16,384 Leduc variants", "leduc", 2**14, 128, 1000, _BOTH)
WORKS = (
    _KUHN,
    Work("The same in float64", "kuhn", 2**18, 4096, 10_000, _BOTH, x64=True),
    Work("4,096 Kuhn variants", "kuhn", 4096, 4096, 1000, _BOTH),
    Work("One Kuhn game", "kuhn", 1, 1, 1000, _BOTH),
    Work("65,536 with 13 cards", "kuhn(13)", 2**16, 512, 2000, _BOTH),
    _LEDUC,
    Work("One 6-sided liar's dice", "liars_dice", 1, 1, 300),
    Work("One river", "river", 1, 1, 500),
    Work("256 sets of sizes on a river", "river", 256, 2, 500),
)


def gpu(bench: Bench, works: Sequence[Work] = WORKS) -> None:
    """CFR+ from a random start, which has no ties for rounding to break.

    Each row is printed as soon as it is known, since time on a rented card may run out.
    """
    header = ["Work, iterations", "Engine", "First call", "Later calls", "Run-iteration"]
    with ThreadPoolExecutor(1) as beside:
        on_cpu = beside.map(lambda work: _measure(bench, work, "cpu", ["auto"])["auto"], works)
        rows = (row for work in works for row in _rows(bench, work, on_cpu))
        table([*header, "Against a CPU core", "Gap"], rows)


def short(bench: Bench) -> None:
    """As much as `make test-gpu` has time for."""
    gpu(bench, [_KUHN, _LEDUC._replace(engines=("fused",))])


def _rows(bench: Bench, work: Work, on_cpu: Iterator[dict[str, Any]]) -> Iterator[list[str]]:
    """The work's row for each engine. A result that is not the CPU's is noted as a failure."""
    found = _measure(bench, work, bench.device, work.engines)
    cpu = next(on_cpu)
    title = f"{work.title}, {work.iterations:,}"
    for engine in work.engines:
        result = found[engine]
        largest = max(1, *map(abs, cpu["early"]))
        gaps = [abs(a - b) / largest for a, b in zip(result["early"], cpu["early"], strict=True)]
        reached = result["exploitability"] <= 3 * cpu["exploitability"]
        if not (reached and all(gap <= _TOLERANCE for gap in gaps)):
            bench.failures.append(f"FAILED: {work.title}: {engine} disagrees with the CPU")
        spans = map(duration, (result["first"], result["call"], result["iteration"]))
        faster = times(cpu["iteration"] / result["iteration"])
        yield [title, engine, *spans, faster, f"{max(gaps):.0e}"]
        title = ""


def _measure(bench: Bench, work: Work, device: str, engines: Sequence[str]) -> dict[str, Any]:
    arguments = work._asdict() | {"engines": engines}
    del arguments["title"]
    command = [sys.executable, HERE / "engines.py", device, json.dumps(arguments)]
    return bench.run(command, cores=1 if device == "cpu" else 0)
