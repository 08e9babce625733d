"""Figures. Each function draws on the matplotlib axes `ax`, or on new ones, and returns them."""

from kuhn_jax.plot.landscape import skill_biplot, skill_map, skill_ranking
from kuhn_jax.plot.learning import convergence, path
from kuhn_jax.plot.luck import bankrolls
from kuhn_jax.plot.ranges import range_grid
from kuhn_jax.plot.strategies import strategy

__all__ = [
    "bankrolls",
    "convergence",
    "path",
    "range_grid",
    "skill_biplot",
    "skill_map",
    "skill_ranking",
    "strategy",
]
