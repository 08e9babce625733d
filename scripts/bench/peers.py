"""One peer's solver on one game. It runs in the peer's environment and prints a line of JSON."""

import functools
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyspiel

Prepared = tuple[Callable[[int], Any], Callable[[], float]]
"""A function that runs so many iterations, and one that gives the exploitability."""

_SECONDS = 3.0


def lite_efg(game: Any) -> Prepared:
    import LiteEFG
    from LiteEFG.baselines import CFRplus

    environment = LiteEFG.OpenSpielEnv(game, regenerate=True)
    graph = CFRplus.graph()
    environment.set_graph(graph)
    strategy = graph.current_strategy()
    players = game.num_players()

    def run(iterations: int) -> None:
        for _ in range(iterations):
            for player in range(players):  # its own `update_graph` stops at the second
                environment.update(strategy, upd_player=player + 1)
            environment.update_strategy(strategy)

    return run, lambda: sum(environment.exploitability(strategy, "linear-avg-iterate")) / players


def open_spiel_cpp(game: Any) -> Prepared:
    solver = pyspiel.CFRPlusSolver(game)

    def run(iterations: int) -> None:
        for _ in range(iterations):
            solver.evaluate_and_update_policy()

    return run, lambda: pyspiel.exploitability(game, solver.average_policy())


def open_spiel_sampling(kind: Any, game: Any) -> Prepared:
    solver = kind(game, seed=0)

    def run(iterations: int) -> None:
        for _ in range(iterations):
            solver.run_iteration()

    return run, lambda: pyspiel.nash_conv(game, solver.average_policy(), True) / 2


def open_spiel_jax(game: Any) -> Prepared:
    import jax
    from open_spiel.python.algorithms.exploitability import exploitability
    from open_spiel.python.jax.cfr.jax_cfr import JaxCFR

    jax.config.update("jax_enable_x64", True)
    solver = JaxCFR(game)
    solver.step()  # compiles

    def run(iterations: int) -> None:
        solver.multiple_steps(iterations)
        jax.block_until_ready(solver.regrets)

    return run, lambda: exploitability(game, solver.average_policy())


def no_regret(game: Any) -> Prepared:
    import noregret

    kernel = noregret.FPKer()
    form = noregret.to_efg(kernel, noregret.OpenSpielGame(kernel, str(game)))
    polytopes = (form.row_sequence_form_polytope, form.column_sequence_form_polytope)
    players = [noregret.CFR_plus(kernel, polytope) for polytope in polytopes]
    plans = [player.output() for player in players]

    def run(iterations: int) -> None:
        for _ in range(iterations):
            for seat, player in enumerate(players):
                player.observe(form.utility(seat, plans[1 - seat]))
                plans[seat] = player.output()

    return run, lambda: float(form.exploitability(*(player.average_strategy for player in players)))


PEERS: dict[str, Callable[[Any], Prepared]] = {
    "LiteEFG": lite_efg,
    "OpenSpiel C++": open_spiel_cpp,
    "OpenSpiel external": functools.partial(
        open_spiel_sampling, pyspiel.ExternalSamplingMCCFRSolver
    ),
    "OpenSpiel outcome": functools.partial(open_spiel_sampling, pyspiel.OutcomeSamplingMCCFRSolver),
    "OpenSpiel JAX": open_spiel_jax,
    "NoRegret": no_regret,
}


def main(name: str, source: str, iterations: int, target: float) -> None:
    started = time.perf_counter()
    game = (
        pyspiel.load_efg_game(Path(source).read_text())
        if source.endswith(".efg")
        else pyspiel.load_game(source)
    )
    run, exploitability = PEERS[name](game)
    setup = time.perf_counter() - started
    stretch = iterations // 10
    seconds_per_iteration = []

    def time_a_stretch() -> None:
        started = time.perf_counter()
        run(stretch)
        seconds_per_iteration.append((time.perf_counter() - started) / stretch)

    found = []
    for _ in range(10):
        time_a_stretch()
        found.append(exploitability())
    # The best stretch counts, as the best call does for kuhn_jax.
    while sum(seconds_per_iteration) * stretch < _SECONDS:
        time_a_stretch()
    best = min(seconds_per_iteration)
    # This is 0 if the target was never reached, and the table then leaves the figure out.
    stretches = next((k for k, reached in enumerate(found, 1) if reached <= target), 0)
    result = {"setup": setup, "iteration": best, "exploitability": found[-1]}
    print(json.dumps(result | {"to_target": stretches * stretch * best}))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), float(sys.argv[4]))
