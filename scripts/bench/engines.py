"""Times one row of the benchmark's GPU table on each engine of one device, and prints JSON."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np
from ruamel.yaml import YAML

import kuhn_jax as kj
from kuhn_jax.engine.devices import find_devices

_EARLY_CHECKPOINTS = 4  # checkpoints to compare; CFR amplifies rounding
_LEAST_SECONDS = 1.0


def variants(name: str, scale: Any) -> kj.Game:
    """Games with their bets so many times the usual ones."""
    if name == "river":
        config = YAML(typ="safe").load(Path(__file__).parents[2] / "configs" / "rivers.yaml")
        spot = {name: x for name, x in config["games"][0].items() if name != "name"}
        spot |= {"board": "AhTd7c4d2s", "oop_range": "any", "ip_range": "any"}
        sizes = np.multiply.outer(0.85 + scale / 10, [0.33, 0.75, 1.5])
        return kj.games.holdem(**spot | {"bet_sizes": sizes})
    return {
        "kuhn": lambda: kj.games.kuhn(bet=scale),
        "kuhn(13)": lambda: kj.games.kuhn(13, bet=scale),
        "leduc": lambda: kj.games.leduc(bet1=2 * scale),
        "liars_dice": lambda: kj.games.liars_dice(stake=scale),
    }[name]()


def measure(games: kj.Game, iterations: int, engine: str, every: int) -> dict[str, Any]:
    """The times of the first call and of the best, and the figures of one run in `every`."""
    solver = kj.solvers.cfr_plus(init="random")
    seconds = list[float]()
    while len(seconds) < 3 or sum(seconds[1:]) < _LEAST_SECONDS:
        started = time.perf_counter()
        solution = jax.block_until_ready(kj.solve(games, solver, iterations, engine=engine))
        seconds.append(time.perf_counter() - started)
    history = solution.history
    value, nash_conv, exploitability = (
        np.asarray(x).reshape(solution.value.size, -1)[::every]
        for x in (history.value, history.nash_conv, solution.exploitability)
    )
    return {
        "first": seconds[0],
        "call": min(seconds),
        "iteration": min(seconds) / (solution.value.size * iterations),
        "early": np.ravel(
            [value[:, :_EARLY_CHECKPOINTS], nash_conv[:, :_EARLY_CHECKPOINTS]]
        ).tolist(),
        "exploitability": float(exploitability.mean()),
    }


def main(
    kind: str, name: str, runs: int, sample: int, iterations: int, engines: list[str], x64: bool
) -> dict[str, Any]:
    """Each engine's figures. A CPU solves only an evenly spaced `sample` of the runs."""
    jax.config.update("jax_platforms", "cpu" if kind == "cpu" else None)
    jax.config.update("jax_default_device", find_devices(kind)[0])
    jax.config.update("jax_enable_x64", x64)
    scale = np.linspace(1, 2, runs)
    every = runs // sample
    if kind == "cpu":
        scale, every = scale[::every], 1
    games = variants(name, scale if runs > 1 else 1.0)
    return {engine: measure(games, iterations, engine, every) for engine in engines}


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], **json.loads(sys.argv[2]))))
