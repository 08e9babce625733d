"""The GPU's section: batches that fill a card and ones that do not, checked against a CPU core."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from bench.processes import HERE, Bench
from bench.tables import duration, table, times

_TOLERANCE = 1e-4  # of the value and of NashConv after a few iterations, in the game's largest


class Work(NamedTuple):
    """The CPU solves an evenly spaced `sample` of the runs."""

    title: str
    name: str
    runs: int
    sample: int
    iterations: int
    engines: tuple[str, ...] = ("xla",)
    x64: bool = False


_BOTH = ("fused", "xla")
WORKS = (
    Work("262,144 Kuhn variants", "kuhn", 2**18, 4096, 10_000, _BOTH),
    Work("The same in float64", "kuhn", 2**18, 4096, 10_000, _BOTH, x64=True),
    Work("4,096 Kuhn variants", "kuhn", 4096, 4096, 1000, _BOTH),
    Work("One Kuhn game", "kuhn", 1, 1, 1000, _BOTH),
    Work("65,536 with 13 cards", "kuhn(13)", 2**16, 512, 2000, _BOTH),
    Work("16,384 Leduc variants", "leduc", 2**14, 128, 1000),
    Work("One 6-sided liar's dice", "liars_dice", 1, 1, 300),
    Work("One river", "river", 1, 1, 500),
    Work("256 sets of sizes on a river", "river", 256, 2, 500),
)


def _measure(bench: Bench, work: Work, device: str) -> dict[str, Any]:
    on_cpu = device == "cpu"
    arguments = work._asdict() | ({"engines": ["auto"]} if on_cpu else {})
    del arguments["title"]
    command = [sys.executable, HERE / "engines.py", device, json.dumps(arguments)]
    return bench.run(command, cores=int(on_cpu))


def gpu(bench: Bench) -> None:
    """CFR+ from a random start, which has no ties for rounding to break."""
    rows = []
    with ThreadPoolExecutor(1) as beside:
        on_cpu = beside.map(lambda work: _measure(bench, work, "cpu")["auto"], WORKS)
        on_gpu = [_measure(bench, work, bench.device) for work in WORKS]
    for work, found, cpu in zip(WORKS, on_gpu, on_cpu):
        for k, engine in enumerate(work.engines):
            result, pairs = found[engine], zip(found[engine]["early"], cpu["early"], strict=True)
            gaps = [abs(a - b) / max(1, *map(abs, cpu["early"])) for a, b in pairs]
            reached = result["exploitability"] <= 3 * cpu["exploitability"]
            if not (reached and all(gap <= _TOLERANCE for gap in gaps)):
                bench.failures.append(f"FAILED: {work.title}: {engine} disagrees with the CPU")
            spans = map(duration, (result["first"], result["call"], result["iteration"]))
            faster = times(cpu["iteration"] / result["iteration"])
            title = f"{work.title}, {work.iterations:,}" * (k == 0)
            rows.append([title, engine, *spans, faster, f"{max(gaps):.0e}"])
    header = ["Work, iterations", "Engine", "First call", "Later calls", "Run-iteration"]
    table([*header, "Against a CPU core", "Gap"], rows)
