"""Asking XLA's CPU compiler to emit a whole loop as one kernel, rather than one per fusion.

XLA does this by itself for tiny loops, by marking them; here we set the same mark. It saves about
a third of the time on small games. Nothing depends on it for being right, but XLA aborts if one
mark lies inside another, so it is kept to a narrow and regular class of programs. Should XLA
refuse it, `programs` compiles again without.
"""

from collections.abc import Callable
from typing import Any

import jax
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend.core import jaxprs_in_params

from kuhn_jax.core.shape import Shape
from kuhn_jax.solvers.regret import CFR

# Reductions, matrix products, sorts and scatters become library calls, which the kernel lacks.
_PLAIN = frozenset(
    """abs add and broadcast_in_dim concatenate convert_element_type custom_jvp_call div eq exp
    gather ge gt is_finite jit le log logistic lt max min mul ne neg not or pad reshape rev select_n
    slice sqrt squeeze stop_gradient sub while""".split()  # noqa: SIM905
)


def suits(shape: Shape, solver: Any, lanes: int) -> bool:
    """CFR by hands, too large for XLA to mark any of its loops and small enough to compile."""
    by_hands = all(t.hands > 1 and t.layout.sweeps == 1 for t in shape.treeplexes)
    return isinstance(solver, CFR) and by_hands and shape.work <= 4000 and shape.work * lanes >= 512


def in_one_kernel(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments)`, marked if it is plain arithmetic."""
    jitted = jax.jit(function)
    result = jitted(*arguments)
    if not _is_plain(jitted.trace(*arguments).jaxpr.jaxpr):
        return result
    return set_xla_metadata(result, xla_cpu_small_call="true", inlineable="false")


def _is_plain(jaxpr: Any) -> bool:
    return all(
        equation.primitive.name in _PLAIN and all(map(_is_plain, jaxprs_in_params(equation.params)))
        for equation in jaxpr.eqns
    )
