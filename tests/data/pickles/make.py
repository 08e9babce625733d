"""How the two pickles here were made: `python make.py`, in this folder, once with each release.

Release 0.1.0 is commit cc4f0a5, and 0.2.0 is commit 5477e67. Each pickle maps a name to a game, a
solver, its solution after 6 iterations, and the NashConv that the release reached with 6 more.
Between them and the releases' own folders, they name every class that a release could pickle.
"""

import gzip
import pickle
from pathlib import Path

import jax
import numpy as np
import optax

import kuhn_jax as kj
from kuhn_jax import games, solvers

jax.config.update("jax_enable_x64", True)
kuhn = games.kuhn(bet=0.7)
near = kj.solve(kuhn, iterations=20).policy


def guessing(history):
    if not history:
        return games.Chance({"low": 0.25, "high": 0.75})
    if len(history) == 1:
        return games.Decision(0, ["stay", "go"], hand=int(history[0] == "high"), history="")
    if len(history) == 2:
        return games.Decision(1, ["fold", "call"], hand=0, history=history[1])
    won = len(history[0]) - len(history[1]) * (history[2] == "call")
    return games.Terminal([won, -won])


by_game = {
    "akq": games.akq(),
    "von_neumann": games.von_neumann(20),
    "poker": games.poker(ranks=3, suits=2, bets=[1, 2], weights=[1, 2, 3], max_raises=2),
    "poker with a board": games.poker(ranks=2, suits=2, rounds=2, board_bets=[2]),
    "bimatrix": games.matrix([[2, 0], [0, 1]], [[1, 0], [0, 2]]),
    "openspiel": kj.load_game("openspiel:kuhn_poker"),
}
by_solver = {
    "adam": solvers.gradient_descent(optimizer="adam", schedule="linear", temperature=0.1),
    "sgd": solvers.gradient_descent(optimizer=optax.sgd, schedule="exponential"),
    "constant": solvers.gradient_descent(schedule="constant"),
    # From a uniform start some regrets are 0 but for rounding, which then decides the next policy.
    "chance sampling": solvers.mccfr("chance", init="random"),
}
if kj.__version__ == "0.2.0":
    river = "Qd8s6h3c2d", "QQ,JTs", "99", 80, 2000
    by_game |= {
        "no limit": games.poker(bets=["50%", "e"], stack=9, max_raises=3, blinds=[0.5, 1]),
        "ranges and rake": games.poker(ranges=([1, 0, 1], [1, 1, 1]), rake=0.05, rake_cap=0.15),
        "clairvoyance": games.clairvoyance(),
        "jam_or_fold": games.jam_or_fold(cards=5),
        "dice": games.liars_dice(2, wild=False),
        "goofspiel": games.goofspiel(3),
        "battleship": games.battleship(shots=1),
        "sheriff": games.sheriff(1, 1, 1),
        "rules": games.from_rules(guessing),
        "locked": kj.lock(kuhn, {0: {"J": {"bet": 0.25}}}),
        "geometric re-raises": games.holdem(*river, raise_sizes="3e", raises=2, rake=0.05),
    }
    by_solver |= {
        "warm mmd": solvers.mmd(init=near),
        "warm descent": solvers.gradient_descent(init=tuple(near)),
    }

cases = {name: (game, solvers.dcfr()) for name, game in by_game.items()}
cases |= {name: (kuhn, solver) for name, solver in by_solver.items()}
stored = {}
for name, (game, solver) in cases.items():
    solution = kj.solve(game, solver, 6, horizon=12)
    further = kj.solve(game, solver, 6, state=solution.state)
    stored[name] = game, solver, solution, np.asarray(further.nash_conv)
stored["exact"] = kuhn, None, kj.solve_exact(kuhn), None
Path(f"{kj.__version__}.pickle.gz").write_bytes(gzip.compress(pickle.dumps(stored), mtime=0))
