"""A recorded run of the solver, for the page to play back."""

from typing import Any

import jax
import numpy as np

from kuhn_jax.core.game import Game
from kuhn_jax.engine.schedule import checkpoint_iterations
from kuhn_jax.engine.solve import solve
from kuhn_jax.page.assembly import rounded
from kuhn_jax.page.lesson import strategies
from kuhn_jax.solvers import cfr_plus

_STORED_NUMBERS = 400_000
_QUICK_WORK = 10_000  # Up to this `Shape.work`, the run is ten times as long.


def frames(game: Game) -> list[dict[str, Any]]:
    """CFR+ from a random start, at ever wider intervals."""
    last = 10_000 if game.shape.work <= _QUICK_WORK else 1000
    count = int(np.clip(_STORED_NUMBERS // game.shape.rows, 12, 60))
    stops = checkpoint_iterations(last, [0, *np.geomspace(1, last, count).round().astype(int)])
    found, state = [], None
    for more in np.diff(stops, prepend=0).tolist():
        solution = solve(game, cfr_plus(init="random"), more, state=state, checkpoints=[])
        state = solution.state
        found.append(
            {
                "iteration": int(solution.iterations),
                "exploitability": rounded(float(solution.exploitability), digits=3),
                "value": rounded(float(solution.value)),
                "tables": strategies.tables(game, jax.device_get(solution.policy)),
            }
        )
    return found
