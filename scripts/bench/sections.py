"""What the benchmark measures. Each section prints a Markdown table."""

import json
import shutil
from collections.abc import Sequence
from typing import Any, NamedTuple

from bench.processes import Bench


class Job(NamedTuple):
    """`expected` is the exploitability of OpenSpiel's CFR+ after these iterations."""

    title: str
    name: str
    runs: int
    twin: str
    iterations: int
    expected: float
    peers: tuple[str, ...]
    rival: str = "LiteEFG"  # the fastest of them


_PEERS = ("LiteEFG", "OpenSpiel C++", "NoRegret", "OpenSpiel JAX")
_LEDUC = "leduc_poker(suit_isomorphism=True)"
JOBS = (
    Job("4,096 Kuhn variants", "kuhn", 4096, "kuhn_poker", 1000, 8.7e-5, _PEERS),
    Job("128 Leduc variants", "leduc", 128, _LEDUC, 1000, 2.5e-4, _PEERS),
    Job("One Leduc game", "leduc", 1, _LEDUC, 1000, 2.5e-4, _PEERS),
    Job(
        "One 6-sided liar's dice",
        "liars_dice",
        1,
        "liars_dice",
        100,
        4.9e-3,
        _PEERS[:3],
        "NoRegret",
    ),
)


def _table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def _duration(seconds: float) -> str:
    unit, scale = next(
        pair for pair in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)) if seconds >= pair[1]
    )
    return f"{seconds / (scale or 1e-9):.3g} {unit}"


def _times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2f}×"


def iterations(bench: Bench) -> None:
    """CFR+ per run-iteration. The peers solve one game at a time, in float64."""
    rows, measured = [], {}
    for job in JOBS:
        work = {"name": job.name, "runs": job.runs, "iterations": job.iterations}
        results = {
            "kuhn_jax": bench.ours("solve", **work),
            "kuhn_jax, float64": bench.ours("solve", **work, x64=True),
        }
        if results["kuhn_jax"]["engine"] == "fused":
            results["kuhn_jax, XLA engine"] = bench.ours("solve", **work, engine="xla")
        elif bench.device != "cpu" and job.name == "kuhn":
            results["kuhn_jax, fused engine"] = bench.ours("solve", **work, engine="fused")
        if job.runs > 1:
            results["plain `vmap`"] = bench.ours("solve", **work, plain_vmap=True)
        if bench.device != "cpu":
            results["kuhn_jax, one CPU core"] = bench.ours("solve", "cpu", **work)
            reference = results["kuhn_jax, one CPU core"]["early_values"]
            for name, result in results.items():
                pairs = zip(result["early_values"], reference)
                if not (gap := max(abs(a - b) for a, b in pairs)) <= 1e-4:
                    bench.failures.append(
                        f"FAILED: {job.title}: the values of {name} are {gap:.1e} from the CPU's"
                    )
        for peer in job.peers:
            if (peer, job.twin) not in measured:
                measured[peer, job.twin] = bench.peer(peer, job.twin, job.iterations)
            if measured[peer, job.twin]:
                results[peer] = measured[peer, job.twin]
        if job.rival in results:  # noise on a shared machine outlasts a measurement, so take turns
            for _ in range(2):
                again = {
                    "kuhn_jax": bench.ours("solve", **work),
                    job.rival: bench.peer(job.rival, job.twin, job.iterations),
                }
                for name, result in again.items():
                    if result and result["iteration"] < results[name]["iteration"]:
                        results[name] = result
        for k, (name, result) in enumerate(results.items()):
            if not result["exploitability"] <= 3 * job.expected:
                bench.failures.append(
                    f"FAILED: {name} on {job.title} reached only {result['exploitability']:.1e}"
                )
            slower = _times(result["iteration"] / results["kuhn_jax"]["iteration"]) if k else ""
            facts = (
                f"{result['setup']:.1f} s",
                f"{result['megabytes']:,.0f} MB",
                f"{result['exploitability']:.1e}",
            )
            rows.append(
                [job.title * (k == 0), name, _duration(result["iteration"]), slower, *facts]
            )
    _table(
        [
            "Work",
            "Solver",
            "Run-iteration",
            "Against ours",
            "Compile or load",
            "Peak memory",
            "Exploitability",
        ],
        rows,
    )


def ratios(bench: Bench) -> None:
    titles = {
        "cards": "Von Neumann's game: 10,000 cards against 1,000",
        "descent": "Gradient descent against CFR+, 4,096 Kuhn variants",
        "own kuhn": "A user's CFR+ against the built-in one, 4,096 Kuhn variants",
        "own leduc": "A user's CFR+ against the built-in one, 128 Leduc variants",
        "gradient": "Value and gradient against the value alone, 1,024 Kuhn variants",
        "sampling": "Outcome sampling: 6-sided dice against 4-sided, 36 times the histories",
    }
    measured = (
        (title, bench.ours("ratio", kind=kind)["seconds"]) for kind, title in titles.items()
    )
    _table(
        ["Comparison", "Times", "Ratio"],
        [[title, f"{_duration(b)} / {_duration(a)}", _times(b / a)] for title, (a, b) in measured],
    )


def rivers(bench: Bench) -> None:
    """Hold'em, by the combos that the board leaves."""
    titles = {
        "one": "One river",
        "sizes": "The same with 32 sets of sizes",
        "boards": "48 rivers of one turn",
    }
    rows = []
    for kind, title in titles.items():
        found = bench.ours("rivers", kind=kind)
        if not found["reached"] <= 0.1:
            bench.failures.append(
                f"FAILED: {title} reached only {found['reached']:.2g}% of the pot"
            )
        times = (_duration(found[name]) for name in ("iteration", "per_hand_and_node", "first"))
        rows.append([title, f"{found['hands']:,.0f}", *times, f"{found['megabytes']:,.0f} MB"])
    header = ["Work", "Combos a side", "Spot-iteration", "Per hand and node"]
    _table([*header, "First solve to 0.1% of the pot", "Peak memory"], rows)


def _sweep(bench: Bench, config: dict[str, Any], cores: int = 2, cache: str = "") -> dict[str, Any]:
    (bench.folder / "sweep.yaml").write_text(json.dumps({"output": "out", **config}))
    shutil.rmtree(bench.folder / "out", ignore_errors=True)
    return bench.command(
        "sweep",
        "--config",
        "sweep.yaml",
        "--device",
        bench.device,
        "--json",
        cores=cores,
        cache=cache,
    )


def _kuhn_grid(
    bets: int, solvers: Sequence[str] = ("cfr_plus",), cards: Any = 3, **settings: Any
) -> dict[str, Any]:
    games = [{"name": "kuhn", "cards": cards, "bet": {"from": 0.1, "to": 3, "steps": bets}}]
    return {
        "games": games,
        "solvers": [{"name": name, "init": "random"} for name in solvers],
        "seeds": 8,
        "iterations": 1000,
        **settings,
    }


def commands(bench: Bench) -> None:
    """Whole commands on two cores, from start to exit."""
    decks = list(range(3, 14))
    study = _kuhn_grid(30, ("cfr", "cfr_plus", "dcfr"), decks)
    bench.command("match", "kuhn")  # lets matplotlib list its fonts, as it does once per machine
    cold = min(
        (_sweep(bench, study, cache=name) for name in ("a", "b", "study")),
        key=lambda result: result["wall"],
    )
    warm = min(
        (_sweep(bench, study, cache="study") for _ in range(3)), key=lambda result: result["wall"]
    )
    if not all(row["worst"] < 1e-2 for result in (cold, warm) for row in result["summary"]):
        bench.failures.append("FAILED: the study did not converge")

    peer: float | None = 0.0
    for cards in decks:
        bench.command("convert", f"kuhn({cards})", "kuhn.efg", cache="study")
        result = bench.peer("LiteEFG", str(bench.folder / "kuhn.efg"), 1000)
        if result is None:
            peer = None
            break
        peer += result["iteration"] * cold["runs"] / len(decks) * 1000
    rows = [
        [
            f"A study of {result['runs']:,} runs, {name}",
            _duration(result["wall"]),
            f"{_times(peer / result['wall'])} LiteEFG's {peer:,.0f} s" if peer else "",
        ]
        for name, result in (("cold cache", cold), ("warm cache", warm))
    ]

    long = _kuhn_grid(2048, iterations=150_000)
    _sweep(bench, {**long, "iterations": 1}, cache="long")
    walls = [_sweep(bench, long, cores, "long")["wall"] for cores in (1, 2, 1, 2)]
    one, two = min(walls[::2]), min(walls[1::2])
    rows.append(
        ["A long sweep on two cores", _duration(two), f"{_times(one / two)} one core's {one:.1f} s"]
    )
    for title, arguments in (
        ("`kuhn-jax --help`", ["--help"]),
        ("`kuhn-jax solve kuhn`, cold cache", ["solve", "kuhn"]),
    ):
        rows.append(
            [title, _duration(min(bench.command(*arguments)["wall"] for _ in range(3))), ""]
        )
    _table(["Command", "Time", "As fast as"], rows)


def scale(bench: Bench) -> None:
    """Large Kuhn sweeps on two cores, with a cold cache, 1,000 iterations and the report."""
    rows = []
    for bets, save in (
        (12_500, ["curves", "policies"]),
        (125_000, ["curves", "policies"]),
        (125_000, []),
    ):
        result = _sweep(bench, _kuhn_grid(bets, save=save))
        seconds, workers = result["seconds"], result["seconds"]["workers"]
        # While it runs, whatever is not compiling or solving is making or writing chunks.
        busy = (workers["compiling"] + workers["solving"]) / 2
        overhead = seconds["planning"] + seconds["running"] - busy + seconds["gathering"]
        figures = (
            _duration(result["wall"]),
            f"{overhead / result['wall']:.0%}",
            _duration(seconds["reporting"]),
        )
        rows.append(
            [
                f"{result['runs']:,}",
                ", ".join(["runs", *save]),
                *figures,
                f"{result['megabytes']:,.0f} MB",
            ]
        )
    _table(["Runs", "Saved", "Time", "Planning and writing", "Report", "Peak memory"], rows)


ALL = {section.__name__: section for section in (iterations, ratios, rivers, commands, scale)}
