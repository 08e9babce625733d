"""Compute the figures of tests/data/openspiel.json from the installed OpenSpiel.

    python scripts/openspiel_figures.py                  # rewrite the file; many minutes
    python scripts/openspiel_figures.py --check          # only compare; status 1 if any differs
    python scripts/openspiel_figures.py --only kuhn      # one game

Nothing here uses kuhn_jax. The file itself says which games, solvers and iterations are wanted, and
keeps its tolerances, which are not OpenSpiel's. Each is the most that a separate implementation
had strayed by that iteration under random orders of summation, times 100 in float64 and 10 in
float32, rounded up to a power of ten. It is null above 1e-8 and 1e-4.
"""

import argparse
import collections
import importlib.metadata
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyspiel
from open_spiel.python.algorithms import discounted_cfr, exploitability
from scipy import optimize, sparse

FILE = Path(__file__).parents[1] / "tests" / "data" / "openspiel.json"
SOURCE = (
    "Computed with OpenSpiel {}. A trace row is: iteration, NashConv, and the absolute tolerance "
    "in float64 and in float32 (null where rounding has grown too large to pin)."
)
SOLVERS: dict[str, tuple[Callable[..., Any], Callable[..., float]]] = {
    "cfr": (pyspiel.CFRSolver, pyspiel.nash_conv),
    "cfr_plus": (pyspiel.CFRPlusSolver, pyspiel.nash_conv),
    "dcfr": (discounted_cfr.DCFRSolver, exploitability.nash_conv),
    "linear_cfr": (discounted_cfr.LCFRSolver, exploitability.nash_conv),
}


class SequenceForm:
    """One walk of an OpenSpiel game. Each player's sequence 0 is the empty one."""

    def __init__(self, game: Any) -> None:
        players = game.num_players()
        self.histories = self.terminals = 0
        self.sequences = [1] * players
        # For each infoset, the sequence that leads to it and those of its actions.
        self.infosets: list[dict[str, tuple[int, range]]] = [{} for _ in range(players)]
        self.payoffs = collections.defaultdict[tuple[int, ...], float](float)
        self._walk(game.new_initial_state(), (0,) * players, 1.0)

    def _walk(self, state: Any, last: tuple[int, ...], reach: float) -> None:
        """Count a history and all below it. `last` holds each player's last sequence."""
        self.histories += 1
        if state.is_terminal():
            self.terminals += 1
            self.payoffs[last] += reach * state.returns()[0]
        elif state.is_chance_node():
            for action, odds in state.chance_outcomes():
                self._walk(state.child(action), last, reach * odds)
        else:
            player = state.current_player()
            actions = state.legal_actions()
            known = self.infosets[player]
            name = state.information_state_string()
            if name not in known:
                first = self.sequences[player]
                self.sequences[player] += len(actions)
                known[name] = last[player], range(first, self.sequences[player])
            _, own_sequences = known[name]
            for action, sequence in zip(actions, own_sequences):
                following = (*last[:player], sequence, *last[player + 1 :])
                self._walk(state.child(action), following, reach)

    def _flow(self, player: int) -> sparse.csr_array:
        """Times a realization plan, it gives 1 and then a 0 for each infoset."""
        cells = [(0, 0, 1.0)]
        for row, (parent, own) in enumerate(self.infosets[player].values(), 1):
            cells += [(row, parent, -1.0), *((row, sequence, 1.0) for sequence in own)]
        rows, columns, entries = zip(*cells)
        return sparse.csr_array((entries, (rows, columns)))

    def value(self) -> float:
        """Player 0's, by the linear program. OpenSpiel's own needs CVXPY, and is dense."""
        own, other = self._flow(0), self._flow(1)
        payoffs = sparse.csr_array(
            (list(self.payoffs.values()), tuple(zip(*self.payoffs))), shape=tuple(self.sequences)
        )
        plan, values = own.shape[1], other.shape[0]
        result = optimize.linprog(
            -np.eye(1, plan + values, plan)[0],
            A_ub=sparse.hstack([-payoffs.T, other.T]),
            b_ub=np.zeros(other.shape[1]),
            A_eq=sparse.hstack([own, sparse.csr_array((own.shape[0], values))]),
            b_eq=np.eye(1, own.shape[0])[0],
            bounds=[(0, None)] * plan + [(None, None)] * values,
        )
        if not result.success:
            raise RuntimeError(result.message)
        return -result.fun


def trace(game: Any, name: str, rows: list[list[Any]]) -> Iterator[list[Any]]:
    """The stored rows of one solver's curve, with the NashConv that OpenSpiel gives now."""
    make, nash_conv = SOLVERS[name]
    solver, done = make(game), 0
    for iteration, _, *tolerances in rows:
        for _ in range(iteration - done):
            solver.evaluate_and_update_policy()
        done = iteration
        yield [iteration, float(nash_conv(game, solver.average_policy())), *tolerances]


def figures(stored: dict[str, Any]) -> dict[str, Any]:
    """A game's entry, computed again."""
    game = pyspiel.load_game(stored["game"])
    form = SequenceForm(game)
    value = form.value() if game.num_players() == 2 else None
    if value is not None and abs(value - stored.get("value", np.inf)) < 1e-13:
        value = stored["value"]  # the last digits depend on the order of the pivots
    return {
        "game": stored["game"],
        "histories": form.histories,
        "terminals": form.terminals,
        "infosets": list(map(len, form.infosets)),
        "sequences": form.sequences,
        "uniform_nash_conv": pyspiel.nash_conv(game, pyspiel.UniformRandomPolicy(game)),
        "value": value,
        "traces": {name: list(trace(game, name, rows)) for name, rows in stored["traces"].items()},
    }


def differences(stored: dict[str, Any], found: dict[str, Any]) -> Iterator[str]:
    for name, figure in found.items():
        if name != "traces" and figure != stored.get(name):
            yield f"{name}: {stored.get(name)} is now {figure}"
    for name, rows in found["traces"].items():
        for old, new in zip(stored["traces"][name], rows):
            if old != new:
                yield f"{name} at iteration {old[0]}: {old[1]} is now {new[1]}"


def as_text(games: dict[str, Any]) -> str:
    """JSON with a line for each game and each trace."""

    def entry(key: str, facts: dict[str, Any]) -> str:
        head = json.dumps(facts | {"traces": {}}).removesuffix("}}")
        traces = (f'"{name}": {json.dumps(rows)}' for name, rows in facts["traces"].items())
        return f'"{key}": {head}\n  ' + ",\n  ".join(traces) + "}}"

    source = SOURCE.format(importlib.metadata.version("open_spiel"))
    entries = ",\n".join(entry(*pair) for pair in games.items())
    return f'{{\n"source": "{source}",\n"games": {{\n{entries}\n}}}}\n'


def main() -> int:
    games = json.loads(FILE.read_text())["games"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--check", action="store_true", help="leave the file as it is")
    parser.add_argument("--only", nargs="+", choices=games, help="the games to compute")
    options = parser.parse_args()
    differs = False
    for key in options.only or list(games):
        stored = games[key]
        games[key] = figures(games[key])
        changes = list(differences(stored, games[key]))
        print(f"{key}: " + ("; ".join(changes) or "the same"), flush=True)
        differs |= bool(changes)
    if not options.check:
        FILE.write_text(as_text(games))
    return 1 if differs and options.check else 0


if __name__ == "__main__":
    sys.exit(main())
