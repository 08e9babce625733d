"""The benchmark's main section: CFR+ beside the peers, which solve one game at a time."""

import functools
from typing import Any, NamedTuple

from bench.processes import Bench
from bench.tables import duration, table, times


class Job(NamedTuple):
    """One batch of games to time, for kuhn_jax and for the other solvers, its `peers`.

    Attributes:
        twin: OpenSpiel's name of the same game, which the peers are given.
        expected: the exploitability of OpenSpiel's CFR+ after these iterations.
        target: the exploitability to which a whole run is timed.
        peers: the fastest comes first.
    """

    title: str
    name: str
    runs: int
    twin: str
    iterations: int
    expected: float
    target: float
    peers: tuple[str, ...]


_ALL = ("LiteEFG", "OpenSpiel C++", "NoRegret", "OpenSpiel JAX")
_LARGE = ("NoRegret", "LiteEFG", "OpenSpiel C++")
_LEDUC = "leduc_poker(suit_isomorphism=True)"
_LEDUC_3 = "leduc_poker(players=3,suit_isomorphism=True)"  # NoRegret takes only two players
_GOOFSPIEL = "goofspiel(num_cards=5,imp_info=True,points_order=descending)"
_IN_TURNS = f"turn_based_simultaneous_game(game={_GOOFSPIEL})"
JOBS = (
    Job("4,096 Kuhn variants", "kuhn", 4096, "kuhn_poker", 1000, 8.7e-5, 1e-3, _ALL),
    Job("128 Leduc variants", "leduc", 128, _LEDUC, 1000, 2.5e-4, 1e-3, _ALL),
    Job("One Leduc game", "leduc", 1, _LEDUC, 1000, 2.5e-4, 1e-3, _ALL),
    Job("One 6-sided liar's dice", "liars_dice", 1, "liars_dice", 100, 4.9e-3, 1e-2, _LARGE),
    Job("Three-player Leduc", "leduc(players=3)", 1, _LEDUC_3, 100, 2.9e-2, 1e-1, _LARGE[1:]),
    Job("Goofspiel with 5 cards", "goofspiel(5)", 1, _IN_TURNS, 100, 1.1e-2, 3e-2, _LARGE),
)


def _results(bench: Bench, job: Job, peer: Any) -> dict[str, Any]:
    """Each solver's measurement of the job, by the solver's name."""
    work = {name: getattr(job, name) for name in ("name", "runs", "iterations", "target")}
    ours = functools.partial(bench.ours, "solve", **work)
    arguments = job.twin, job.iterations, job.target
    results = {"kuhn_jax": ours(), "kuhn_jax, float64": ours(x64=True)}
    if results["kuhn_jax"]["engine"] == "fused":
        results["kuhn_jax, XLA engine"] = ours(engine="xla")
    if job.runs > 1:
        results["plain `vmap`"] = ours(plain_vmap=True)
    for name in job.peers:
        found = peer(name, *arguments)
        if found is not None:
            results[name] = found

    # A shared machine can be slow for longer than a measurement lasts, so the two sides take turns.
    rival = job.peers[0]
    if rival in results:
        again = {
            "kuhn_jax": ours(),
            rival: bench.peer(rival, *arguments),
            "kuhn_jax, float64": ours(x64=True),
        }
        for name, result in again.items():
            if result is not None and result["iteration"] < results[name]["iteration"]:
                results[name] = result
    return results


def _row(job: Job, name: str, results: dict[str, Any]) -> list[str]:
    """One solver's figures. Ours open the job's rows, and the others are compared with them."""
    result = results[name]
    is_first = name == "kuhn_jax"
    row = [f"{job.title}; {job.target:g}" if is_first else "", name]
    for figure in ("iteration", "to_target"):
        own, ours = result[figure], results["kuhn_jax"][figure]
        if not (own and ours):
            row += ["", ""]
        elif is_first:
            row += [duration(own), ""]
        else:
            row += [duration(own), times(own / ours)]
    return [*row, f"{result['setup']:.1f} s", f"{result['megabytes']:,.0f} MB"]


def iterations(bench: Bench) -> None:
    """The time of one iteration of one run, and of one run to the job's target."""
    peer = functools.cache(bench.peer)
    rows = []
    for job in JOBS:
        results = _results(bench, job, peer)
        for name, result in results.items():
            reached = result["exploitability"]
            if not reached <= 3 * job.expected:
                bench.failures.append(f"FAILED: {name} on {job.title} reached only {reached:.1e}")
            rows.append(_row(job, name, results))
    header = ["Work; target", "Solver", "Run-iteration", "Ratio", "Run to the target", "Ratio"]
    table([*header, "Compile or load", "Peak memory"], rows)
