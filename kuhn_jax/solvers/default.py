"""The solver that reaches a given accuracy soonest, for callers who have no wish of their own."""

from kuhn_jax.core.game import Game
from kuhn_jax.solvers import regret
from kuhn_jax.solvers.minimizer import RegretMinimizer


def default_solver(game: Game) -> RegretMinimizer:
    """It depends only on the game's shape. Its `name` is that of its factory."""
    if game.shape.passes.is_compact:
        return regret.dcfr(gamma=3)
    return regret.dcfr()
