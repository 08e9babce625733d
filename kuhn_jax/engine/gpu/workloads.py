"""A workload for each kind of kernel, and the child process that runs one for `checkup`.

The child takes its task as JSON, and prints its answer as one line of JSON.
"""

import collections
import json
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from kuhn_jax import games, solvers
from kuhn_jax.engine.devices import find_devices
from kuhn_jax.engine.gpu.plugins import startup_failures
from kuhn_jax.engine.solution import Solution
from kuhn_jax.engine.solve import solve

_VARIANTS = 150  # more than fill a GPU's block, and no multiple of it
_SMALLER_ON_CPU = 64


def _figures_of(solution: Solution) -> list[Any]:
    return [*solution.policy, solution.history.value, solution.history.nash_conv]


def _kuhn(bets: Any, seeds: Any, iterations: int, engine: str) -> list[Any]:
    game = games.kuhn(bet=bets)
    solver = solvers.dcfr(init="random")
    return _figures_of(solve(game, solver, iterations, seeds, engine=engine))


def _leduc(bets: Any, seeds: Any, iterations: int, engine: str) -> list[Any]:
    """Policies are left out, since rounding decides them at infosets that are hardly reached."""
    game = games.leduc(bet1=bets)
    solver = solvers.dcfr(init="random")
    history = solve(game, solver, iterations, seeds, engine=engine).history
    return [history.value, history.nash_conv]


def _sampling(bets: Any, seeds: Any, iterations: int, engine: str) -> list[Any]:
    """By outcomes. External sampling meets tied actions, between which rounding decides."""
    game = games.leduc(bet1=bets)
    solver = solvers.mccfr("outcome", init="random")
    history = solve(game, solver, iterations, seeds, engine=engine).history
    return [history.value, history.nash_conv]


@jax.jit(static_argnames=("iterations", "engine"))
def _gradient(bets: Any, seeds: Any, iterations: int, engine: str) -> list[Any]:
    def total_value(bets: Any) -> Any:
        game = games.kuhn(bet=bets)
        solver = solvers.dcfr(init="random")
        return solve(game, solver, iterations, seeds, engine=engine).value.sum()

    return [jax.grad(total_value)(bets)]


class Workload(NamedTuple):
    """Work that the fused engine does with one kind of kernel.

    Attributes:
        work: gives figures with a leading axis of runs.
        copies: how many copies of the variants keep a GPU busy.
        compared: after how many iterations the figures are compared. They are few, because CFR
            amplifies rounding.
        timed: how many iterations are timed.
    """

    work: Callable[[Any, Any, int, str], list[Any]]
    copies: int
    compared: int
    timed: int

    def run(self, copies: int, iterations: int, engine: str) -> list[Any]:
        bets = np.linspace(0.5, 2, _VARIANTS)
        seeds = np.arange(_VARIANTS)
        figures = self.work(np.tile(bets, copies), np.tile(seeds, copies), iterations, engine)
        return jax.block_until_ready(figures)

    def figures(self, copies: int, engine: str) -> list[float]:
        """The lowest and the highest of each figure among the copies, so that every run counts."""
        figures = self.run(copies, self.compared, engine)
        by_copy = np.hstack([np.reshape(np.asarray(x), (copies, -1)) for x in figures])
        return [*by_copy.min(0).tolist(), *by_copy.max(0).tolist()]


WORKLOADS = {
    "in registers": Workload(_kuhn, copies=1728, compared=8, timed=1000),
    "in memory": Workload(_leduc, copies=108, compared=3, timed=500),
    "looped": Workload(_sampling, copies=108, compared=8, timed=200),
    "pullback": Workload(_gradient, copies=432, compared=5, timed=100),
}


def _devices() -> dict[str, Any]:
    failures = startup_failures()
    found = dict.fromkeys([*find_devices(None), *find_devices("cpu")])
    listed = []
    seen = collections.Counter[str]()
    for device in found:
        index = seen[device.platform]
        listed.append({"platform": device.platform, "index": index, "name": device.device_kind})
        seen[device.platform] += 1
    return {"devices": listed, "startup_failures": failures}


def _reference(kernel: str) -> dict[str, Any]:
    jax.config.update("jax_enable_x64", True)
    return {"figures": WORKLOADS[kernel].figures(1, "xla")}


def _check(kernel: str, platform: str, index: int, engine: str) -> dict[str, Any]:
    jax.config.update("jax_enable_x64", False)
    jax.config.update("jax_default_device", find_devices(platform)[index])
    workload, seconds = WORKLOADS[kernel], []
    copies = max(workload.copies // _SMALLER_ON_CPU, 1) if platform == "cpu" else workload.copies
    for _ in range(3):
        started = time.perf_counter()
        workload.run(copies, workload.timed, engine)
        seconds.append(time.perf_counter() - started)
    return {
        "figures": workload.figures(copies, engine),
        "run_iterations_per_second": copies * _VARIANTS * workload.timed / min(seconds),
    }


if __name__ == "__main__":
    name, *arguments = json.loads(sys.argv[1])
    tasks: dict[str, Any] = {"devices": _devices, "reference": _reference, "check": _check}
    print(json.dumps(tasks[name](*arguments)))
