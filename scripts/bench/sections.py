"""What the benchmark measures. Each section prints a Markdown table."""

import json
import shutil
from collections.abc import Sequence
from typing import Any

from bench.iterations import iterations
from bench.processes import Bench
from bench.quantal import quantal
from bench.sampling import sampling
from bench.tables import duration, table, times
from bench.transformations import transformations
from bench.values import values


def first(bench: Bench) -> None:
    """From building the game to 1,000 iterations of CFR+, in a new process with a cold cache."""
    rows = []
    for name in ("kuhn", "leduc", "liars_dice"):
        seconds = min(bench.ours("first", name=name)["seconds"] for _ in range(3))
        rows.append([f"`{name}`", duration(seconds)])
    table(["Game", "First solve"], rows)


def ratios(bench: Bench) -> None:
    """Pairs of similar jobs, and how many times as long the one takes as the other."""
    titles = {
        "cards": "Von Neumann's game: 10,000 cards against 1,000",
        "descent": "Gradient descent against CFR+, 4,096 Kuhn variants",
        "own kuhn": "A user's CFR+ against the built-in one, 4,096 Kuhn variants",
        "own leduc": "A user's CFR+ against the built-in one, 128 Leduc variants",
        "rule kuhn": "A user's rule against the built-in one, 4,096 Kuhn variants",
        "rule dice": "A user's rule against the built-in one, 6-sided dice",
        "matrix": "One 700 × 1,200 matrix against CFR+ in plain JAX",
        "gradient": "Value and gradient against the value alone, 1,024 Kuhn variants",
        "sampling": "Outcome sampling: 6-sided dice against 4-sided, 36 times the histories",
    }
    measured = (
        (title, bench.ours("ratio", kind=kind)["seconds"]) for kind, title in titles.items()
    )
    table(
        ["Comparison", "Times", "Ratio"],
        [[title, f"{duration(b)} / {duration(a)}", times(b / a)] for title, (a, b) in measured],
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
        spans = (duration(found[name]) for name in ("iteration", "per_hand_and_node", "first"))
        rows.append([title, f"{found['hands']:,.0f}", *spans, f"{found['megabytes']:,.0f} MB"])
    header = ["Work", "Combos a side", "Spot-iteration", "Per hand and node"]
    table([*header, "First solve to 0.1% of the pot", "Peak memory"], rows)


def turn(bench: Bench) -> None:
    """A hold'em turn with about 500 combos a side, to 0.1% of the pot, in CPU time."""
    found = bench.ours("turn")
    if not found["reached"] <= 0.1:
        bench.failures.append(f"FAILED: the turn reached only {found['reached']:.2g}% of the pot")
    spans = (duration(found[name]) for name in ("first", "later", "other_board"))
    header = ["Iterations", "First solve, cold cache", "Later solve", "Another board"]
    row = [str(found["iterations"]), *spans, f"{found['megabytes']:,.0f} MB"]
    table([*header, "Peak memory"], [row])


def flop(bench: Bench) -> None:
    """Hold'em flops to 0.1% of the pot, with a cold cache. They are always solved on the CPU."""
    titles = {
        "three-bet pot": "A three-bet pot, 77 and 86 combos",
        "monotone": "The same on three spades",
        "wide": "522 and 549 combos",
    }
    rows = []
    for name, title in titles.items():
        one, two = (bench.ours_on_cores(cores, "flop", name=name) for cores in (1, 2))
        if not one["reached"] <= 0.1:
            bench.failures.append(f"FAILED: {title} reached only {one['reached']:.2g}% of the pot")
        spans = [duration(one["cpu"]), times(one["seconds"] / two["seconds"])]
        size = f"{one['rows'] / 1e6:,.0f} million"
        rows.append([title, size, str(one["iterations"]), *spans, f"{one['megabytes']:,.0f} MB"])
    table(["Flop", "Rows", "Iterations", "One core", "Two cores", "Peak memory"], rows)


def _sweep(bench: Bench, config: dict[str, Any], cores: int = 2, cache: str = "") -> dict[str, Any]:
    """Time a sweep of this config, into an empty folder."""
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
    """The config of a sweep over so many bets, with 8 seeds."""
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
            duration(result["wall"]),
            f"{times(peer / result['wall'])} LiteEFG's {peer:,.0f} s" if peer else "",
        ]
        for name, result in (("cold cache", cold), ("warm cache", warm))
    ]

    long = _kuhn_grid(2048, iterations=150_000)
    _sweep(bench, {**long, "iterations": 1}, cache="long")
    walls = [_sweep(bench, long, cores, "long")["wall"] for cores in (1, 2, 1, 2)]
    one, two = min(walls[::2]), min(walls[1::2])
    rows.append(
        ["A long sweep on two cores", duration(two), f"{times(one / two)} one core's {one:.1f} s"]
    )
    for title, arguments in (
        ("`kuhn-jax --help`", ["--help"]),
        ("`kuhn-jax solve kuhn`, cold cache", ["solve", "kuhn"]),
    ):
        rows.append([title, duration(min(bench.command(*arguments)["wall"] for _ in range(3))), ""])
    table(["Command", "Time", "As fast as"], rows)


def scale(bench: Bench) -> None:
    """Large Kuhn sweeps on two cores, with a cold cache, 1,000 iterations and the report."""
    rows = []
    for bets, save in (
        (12_500, ["curves", "policies"]),
        (125_000, ["curves", "policies"]),
        (125_000, []),
    ):
        result = _sweep(bench, _kuhn_grid(bets, save=save))
        seconds = result["seconds"]
        workers = result["seconds"]["workers"]
        # While it runs, whatever is not compiling or solving is making or writing chunks.
        busy = (workers["compiling"] + workers["solving"]) / 2
        overhead = seconds["planning"] + seconds["running"] - busy + seconds["gathering"]
        figures = (
            duration(result["wall"]),
            f"{overhead / result['wall']:.0%}",
            duration(seconds["reporting"]),
        )
        rows.append(
            [
                f"{result['runs']:,}",
                ", ".join(["runs", *save]),
                *figures,
                f"{result['megabytes']:,.0f} MB",
            ]
        )
    table(["Runs", "Saved", "Time", "Planning and writing", "Report", "Peak memory"], rows)


ALL = {
    section.__name__: section
    for section in (
        iterations,
        first,
        sampling,
        ratios,
        transformations,
        rivers,
        turn,
        flop,
        values,
        quantal,
        commands,
        scale,
    )
}
