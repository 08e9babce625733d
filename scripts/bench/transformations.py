"""What `solve` costs under `jit`, `vmap`, `grad` and `jvp`, beside the plain call.

Run alone, `python scripts/bench/transformations.py kuhn` prints one game's times as a line of JSON.
"""

import json
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

import kuhn_jax as kj

if TYPE_CHECKING:
    from bench.processes import Bench

ITERATIONS = 300
REPEATS = 7
VARIANTS = {"kuhn": 4096, "leduc": 128}
GRADIENT, PLAIN = "jit(grad(...))", "plain"


def ways_to_call(name: str) -> dict[str, Callable[[Any], Any]]:
    """The gradient comes first, so that its first call finds nothing compiled."""

    def values(bets: Any) -> Any:
        games = kj.games.kuhn(bet=bets) if name == "kuhn" else kj.games.leduc(bet1=bets)
        return kj.solve(games, kj.solvers.dcfr(), ITERATIONS).value

    # The gradient of a plain sum would not need the values, and JAX would skip computing them.
    return {
        GRADIENT: jax.jit(jax.grad(lambda bets: (values(bets) ** 2).sum())),
        PLAIN: values,
        "jit(...)": jax.jit(values),
        "jit(vmap(...))": jax.jit(jax.vmap(values)),
        "jit(jvp(...))": jax.jit(lambda bets: jax.jvp(values, [bets], [bets])),
    }


def measure(name: str) -> dict[str, Any]:
    """CPU seconds. The ways take turns, so that a busy moment does not fall on one of them."""
    bets = np.linspace(0.5, 3, VARIANTS[name], dtype=np.float32)
    ways = ways_to_call(name)
    seconds: dict[str, list[float]] = {way: [] for way in ways}
    for _ in range(REPEATS):
        for way, function in ways.items():
            started = time.process_time()
            jax.block_until_ready(function(bets))
            seconds[way].append(time.process_time() - started)
    best = {way: min(times) for way, times in seconds.items()}
    return {"best": best, "first_gradient": seconds[GRADIENT][0]}


def transformations(bench: "Bench") -> None:
    """The section of the benchmark."""
    from bench.tables import duration, table, times

    games = [bench.run([sys.executable, __file__, name]) for name in VARIANTS]
    rows = [["The plain call", *(duration(game["best"][PLAIN]) for game in games)]]
    for way in games[0]["best"]:
        if way != PLAIN:
            ratios = (game["best"][way] / game["best"][PLAIN] for game in games)
            rows.append([f"`{way}`", *map(times, ratios)])
    firsts = (duration(game["first_gradient"]) for game in games)
    rows.append([f"The first call of `{GRADIENT}`", *firsts])
    titles = (f"{count:,} {name.title()} variants" for name, count in VARIANTS.items())
    table([f"{ITERATIONS} iterations of discounted CFR", *titles], rows)


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1])))
