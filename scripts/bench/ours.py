"""One measurement of kuhn_jax, through its public functions. It prints a line of JSON."""

import functools
import json
import platform
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from plain_cfr_plus import CFRPlus, FlooredRegrets, solve_matrix
from ruamel.yaml import YAML

import kuhn_jax as kj
from kuhn_jax.engine.devices import find_devices
from kuhn_jax.solvers.default import default_solver

_SECONDS = 3.0
_WIDE_RANGES = (
    "22+,A2+,K2s+,K7o+,Q4s+,Q8o+,J6s+,J8o+,T6s+,T8o+,96s+,98o,85s+,75s+,64s+,54s",
    "TT-22,AQ-A2,K2s+,K5o+,Q2s+,Q8o+,J4s+,J8o+,T6s+,T8o+,96s+,98o,85s+,87o,74s+,64s+,53s+,43s",
)
_THREE_BET_POT = {
    "board": "Ks7d2c",
    "oop_range": "TT+,AQ+,AJs,KQs,A5s-A4s,76s,65s",
    "ip_range": "JJ-66,AQs-ATs,KTs+,QTs+,JTs,T9s,98s,AQo",
    "pot": 200,
    "stack": 900,
    "bet_sizes": {"flop": [0.33], "turn": [0.66], "river": [0.75]},
}
_FLOPS = {
    "three-bet pot": _THREE_BET_POT,
    "monotone": _THREE_BET_POT | {"board": "Ks7s2s"},
    "wide": dict(zip(("oop_range", "ip_range"), _WIDE_RANGES), board="AhTd7c", pot=100, stack=400),
}


class Times(NamedTuple):
    """The seconds of the first two rounds, which compile, and each function's best since."""

    warming_up: float
    best: list[float]


def race(*functions: Callable[[], Any]) -> Times:
    """Time the functions in turns, so that a busy moment does not fall on one of them."""

    def timed(function: Callable[[], Any]) -> float:
        started = time.perf_counter()
        jax.block_until_ready(function())
        return time.perf_counter() - started

    warming_up = sum(map(timed, functions * 2))
    rounds: list[list[float]] = []
    while len(rounds) < 3 or np.sum(rounds) < _SECONDS * len(functions):
        rounds.append(list(map(timed, functions)))
    return Times(warming_up, np.min(rounds, axis=0).tolist())


def variants(name: str, runs: int) -> kj.Game:
    """The standard game first, then others with different stakes."""
    if runs == 1:
        return kj.load_game(name)
    scale = np.linspace(1, 2, runs)
    return kj.games.kuhn(bet=scale) if name == "kuhn" else kj.games.leduc(bet1=2 * scale)


def _processor_name() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.processor()


def machine() -> dict[str, Any]:
    device = jax.config.jax_default_device
    name = _processor_name() if device.platform == "cpu" else device.device_kind
    return {"description": f"{name}; Python {platform.python_version()}; jax {jax.__version__}"}


def solve(
    name: str,
    runs: int,
    iterations: int,
    target: float,
    x64: bool = False,
    plain_vmap: bool = False,
    engine: str = "auto",
) -> dict[str, Any]:
    """The seconds of CFR+ for one iteration of one run, and for one run to the `target`."""
    jax.config.update("jax_enable_x64", x64)
    games = variants(name, runs)
    solver = kj.solvers.cfr_plus()

    def plain(game: kj.Game) -> jax.Array:
        state = solver.init(game, jax.random.key(0), iterations)
        state = jax.lax.fori_loop(0, iterations, lambda _, state: solver.step(game, state), state)
        return kj.exploitability(game, solver.policy(game, state))

    run = (
        jax.jit(jax.vmap(plain))
        if plain_vmap
        else lambda games: kj.solve(games, solver, iterations, engine=engine).exploitability
    )
    first, (best,) = race(lambda: run(games))
    result = {
        "setup": first - 2 * best,
        "iteration": best / (runs * iterations),
        "exploitability": float(run(games).ravel()[0]),
    }
    if plain_vmap:
        return result | {"to_target": 0}

    # Like a peer, it may stop after each tenth of the iterations. It ends when all runs have.
    stops = {"checkpoints": range(iterations // 10, 3 * iterations, iterations // 10)}
    to_target = functools.partial(
        kj.solve, games, solver, 3 * iterations, target_exploitability=target, engine=engine
    )
    solution = to_target(**stops)
    _, (seconds,) = race(lambda: to_target(**stops))
    if not solution.exploitability.max() <= target:
        seconds = 0  # The table leaves such a figure out.
    return result | {"engine": solution.engine, "to_target": seconds / runs}


def first(name: str) -> dict[str, Any]:
    """The seconds from building a game to the end of its first solve."""
    started = time.perf_counter()
    jax.block_until_ready(kj.solve(kj.load_game(name), kj.solvers.cfr_plus(), 1000))
    return {"seconds": time.perf_counter() - started}


def ratio(kind: str) -> dict[str, Any]:
    """The best times of two similar jobs, of which the table shows the second over the first."""
    kuhn = variants("kuhn", 4096)
    bets = np.linspace(0.1, 3, 1024, dtype=np.float32)

    def total_value(bet: Any) -> jax.Array:
        return kj.game_value(kj.games.kuhn(bet=bet)).sum()

    def solving(game: kj.Game, solver: Any, iterations: int = 1000) -> Callable[[], Any]:
        return lambda: kj.solve(game, solver, iterations).value

    def against_own_rule(game: kj.Game, iterations: int) -> list[Callable[[], Any]]:
        solvers = kj.solvers.cfr_plus(), kj.solvers.regret_minimizer(FlooredRegrets(), gamma=1)
        return [solving(game, solver, iterations) for solver in solvers]

    def against_plain_jax() -> list[Callable[[], Any]]:
        payoffs = jax.random.normal(jax.random.key(0), (700, 1200))
        ours = solving(kj.games.matrix(payoffs), kj.solvers.cfr_plus())
        return [lambda: solve_matrix(payoffs, 1000), ours]

    jobs = {
        "cards": lambda: [
            solving(kj.games.von_neumann(n), kj.solvers.cfr_plus()) for n in (1000, 10_000)
        ],
        "descent": lambda: [
            solving(kuhn, s) for s in (kj.solvers.cfr_plus(), kj.solvers.gradient_descent())
        ],
        "own kuhn": lambda: [solving(kuhn, s) for s in (kj.solvers.cfr_plus(), CFRPlus())],
        "own leduc": lambda: [
            solving(variants("leduc", 128), s) for s in (kj.solvers.cfr_plus(), CFRPlus())
        ],
        "rule kuhn": lambda: against_own_rule(kuhn, 10_000),
        "rule dice": lambda: against_own_rule(kj.games.liars_dice(), 10_000),
        "matrix": against_plain_jax,
        "gradient": lambda: [
            lambda: total_value(bets),
            lambda: jax.value_and_grad(total_value)(bets),
        ],
        "sampling": lambda: [
            solving(kj.games.liars_dice(n), kj.solvers.mccfr("outcome"), 1_000_000) for n in (4, 6)
        ],
    }
    return {"seconds": race(*jobs[kind]()).best}


def sampled(name: str, sampler: str, seeds: int, iterations: int) -> dict[str, Any]:
    """Whole calls of `solve` with Monte Carlo CFR, and the median of what they reach."""
    game = kj.load_game(name)
    solver = kj.solvers.mccfr(sampler)

    def reached() -> jax.Array:
        return kj.solve(game, solver, iterations, np.arange(seeds)).exploitability

    _, (seconds,) = race(reached)
    median = float(np.median(reached()))
    return {"iteration": seconds / (seeds * iterations), "exploitability": median}


def rivers(kind: str) -> dict[str, Any]:
    """Discounted CFR on the tree of configs/rivers.yaml, which has 69 nodes."""
    config = YAML(typ="safe").load(Path(__file__).parents[2] / "configs" / "rivers.yaml")
    spot = {name: x for name, x in config["games"][0].items() if name != "name"}
    if kind != "boards":
        spot |= {"board": "AhTd7c4d2s", "oop_range": "any", "ip_range": "any"}
    if kind == "sizes":
        spot["bet_sizes"] = np.linspace(0.95, 1.05, 32)[:, None] * [0.33, 0.75, 1.5]
    started = time.perf_counter()
    solver = kj.solvers.dcfr()
    iterations = 500
    games = kj.games.holdem(**spot)
    reached = kj.solve(games, solver, 1000, target_exploitability=0.1).exploitability.max()
    first = time.perf_counter() - started

    (best,) = race(lambda: kj.solve(games, solver, iterations).value).best
    boards = np.reshape(spot["board"], -1)
    live = [kj.games.holdem(**spot | {"board": str(board)}).shape.held for board in boards]
    hands = np.mean([len(own) for both in live for own in both])
    spots = int(np.prod(games.batch_shape))
    nodes = len(games.shape.public.states)
    iteration = best / (spots * iterations)
    found = {"first": first, "reached": float(reached), "hands": hands}
    return found | {"iteration": iteration, "per_hand_and_node": iteration / (hands * nodes)}


def turn() -> dict[str, Any]:
    """CPU seconds to build a wide turn and solve it to 0.1% of the pot, in a fresh process."""

    def solved(board: str) -> tuple[float, kj.Solution]:
        started = time.process_time()
        game = kj.games.holdem(board, *_WIDE_RANGES, pot=100, stack=400)
        solution = kj.solve(game, kj.solvers.dcfr(), 1000, target_exploitability=0.1)
        jax.block_until_ready(solution)
        return time.process_time() - started, solution

    first, solution = solved("AhTd7c4d")
    found = {"first": first, "iterations": int(solution.iterations)}
    found["reached"] = float(solution.exploitability)
    del solution
    found["later"] = min(solved("AhTd7c4d")[0] for _ in range(3))
    return found | {"other_board": solved("Ks9h5c2d")[0]}


def flop(name: str) -> dict[str, Any]:
    """Seconds to build a flop and solve it to 0.1% of the pot, in a fresh process."""
    cpu_started, started = time.process_time(), time.perf_counter()
    game = kj.games.holdem(**_FLOPS[name])
    percent = _FLOPS[name]["pot"] / 100
    solution = kj.solve(game, default_solver(game), 2000, target_exploitability=0.1 * percent)
    return {
        "rows": game.shape.rows,
        "iterations": int(solution.iterations),
        "reached": float(solution.exploitability) / percent,
        "cpu": time.process_time() - cpu_started,
        "seconds": time.perf_counter() - started,
    }


if __name__ == "__main__":
    jax.config.update("jax_default_device", find_devices(sys.argv[2])[0])
    measurements = {
        f.__name__: f for f in (machine, solve, first, sampled, ratio, rivers, turn, flop)
    }
    print(json.dumps(measurements[sys.argv[1]](**json.loads(sys.argv[3]))))
