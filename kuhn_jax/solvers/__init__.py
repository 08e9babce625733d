"""Solvers. Each is a factory of a frozen pytree that `kj.solve` drives."""

from kuhn_jax.core.registry import Registry
from kuhn_jax.solvers.base import Solver
from kuhn_jax.solvers.fictitious import fictitious_play
from kuhn_jax.solvers.gradient import gradient_descent
from kuhn_jax.solvers.mirror import mmd
from kuhn_jax.solvers.projected import exploitability_descent, gradient_play
from kuhn_jax.solvers.regret import cfr, cfr_plus, dcfr, linear_cfr, pcfr_plus
from kuhn_jax.solvers.sampling import mccfr

__all__ = [
    "Solver",
    "cfr",
    "cfr_plus",
    "dcfr",
    "exploitability_descent",
    "fictitious_play",
    "gradient_descent",
    "gradient_play",
    "linear_cfr",
    "mccfr",
    "mmd",
    "pcfr_plus",
]

REGISTRY = Registry(
    "solver",
    cfr,
    cfr_plus,
    linear_cfr,
    dcfr,
    pcfr_plus,
    mccfr,
    gradient_descent,
    exploitability_descent,
    gradient_play,
    mmd,
    fictitious_play,
)
