"""How a spot is solved when nobody names a solver, so that all commands show one solution."""

from typing import Any

from kuhn_jax.core.game import Game
from kuhn_jax.engine.solution import Solution
from kuhn_jax.solvers.default import default_solver

USUAL_TOLERANCE = 1e-3  # Of the pot. Poker players count this exploitability as well solved.
MOST_ITERATIONS = 5000
_FLOP_CARDS = 3
# The solver measures its exploitability in float32, and a report measures it again in float64.
_MARGIN = 0.995


def is_flop(game: Game) -> bool:
    return game.numbers["board"].shape[-1] == _FLOP_CARDS


def usual_aim(game: Game) -> float:
    """The exploitability to stop at, as a part of the pot. Only a flop's last digit is dear."""
    return USUAL_TOLERANCE if is_flop(game) else USUAL_TOLERANCE / 10


def target_in_chips(game: Game, aim: float) -> Any:
    return _MARGIN * aim * game.numbers["pot"]


def usual_run(game: Game) -> Solution:
    from kuhn_jax.engine.solve import solve  # A saved solution is shown without importing it.

    target = target_in_chips(game, usual_aim(game))
    return solve(game, default_solver(game), MOST_ITERATIONS, target_exploitability=target)
