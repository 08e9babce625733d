"""How these files in version 1 of the saved form were made: `python make.py`, in this folder.

Each .npz file holds 6 iterations with their state. `solutions.pickle.gz` has the same by name, and
`expected.json` has the NashConv after 6 more.
"""

import gzip
import json
import pickle
from pathlib import Path

import jax
import numpy as np

import kuhn_jax as kj
from kuhn_jax import games, solvers

jax.config.update("jax_enable_x64", True)
kuhn = kj.lock(games.kuhn(bet=[0.6, 1.3]), {0: {"J": {"bet": 0.25}}})
dice = games.liars_dice(2)
payoffs = kj.terminal_table(dice).filter(like="payoff").to_numpy()
no_limit = games.poker(bets=["50%", "e"], stack=9, max_raises=2, rake=0.05)
turn = games.holdem("Qd8s6h3c", "QsQh,JsTs", "9s9h", 80, 60, raises=0, donk=False)

cases = {
    "kuhn": (kuhn, solvers.dcfr()),
    "no_limit": (no_limit, solvers.pcfr_plus()),
    "turn": (turn, solvers.cfr_plus()),
    "matrix": (games.matrix([[2, 0], [0, 1]], [[1, 0], [0, 2]]), solvers.gradient_descent()),
    "free_payoffs": (kj.with_payoffs(dice, 2 * payoffs), solvers.mmd(init="random")),
    "tree": (games.sheriff(1, 1, 1), solvers.mccfr()),
}
stored, expected = {}, {}
for name, (game, solver) in cases.items():
    solution = kj.solve(game, solver, 6, horizon=12)
    kj.save_solution(game, solution, f"{name}.npz", state=True)
    stored[name] = game, solution
    further = kj.solve(game, solver, 6, state=solution.state)
    expected[name] = np.asarray(further.nash_conv).tolist()
Path("solutions.pickle.gz").write_bytes(gzip.compress(pickle.dumps(stored), mtime=0))
Path("expected.json").write_text(json.dumps(expected, indent=1) + "\n")
