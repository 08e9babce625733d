"""The solver that reaches a given accuracy soonest, for callers who have no wish of their own."""

from kuhn_jax.core.game import Game
from kuhn_jax.solvers import regret
from kuhn_jax.solvers.minimizer import RegretMinimizer


def default_solver(game: Game) -> RegretMinimizer:
    """It depends only on the game's shape, and is what the factory of its `name` gives.

    docs/solvers.md has the measurements behind this choice.
    """
    if game.shape.suits_prediction:
        return regret.pdcfr_plus()
    return regret.dcfr_plus()
