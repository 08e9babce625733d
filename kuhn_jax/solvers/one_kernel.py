"""Asking XLA's CPU compiler to emit a whole loop as one kernel, rather than one per fusion.

XLA does this by itself for tiny loops, by marking them; here we set the same mark. It saves about
a third of the time on small games. Nothing depends on it for being right: it is used only for
plain arithmetic, and `programs` compiles again without it if XLA objects.
"""

from collections.abc import Callable
from typing import Any

import jax
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend.core import jaxprs_in_params

# Reductions, matrix products, sorts and scatters become library calls, which the kernel lacks.
_PLAIN = frozenset(
    """abs add and broadcast_in_dim concatenate convert_element_type custom_jvp_call div eq exp
    gather ge gt is_finite jit le log logistic lt max min mul ne neg not or pad reshape rev select_n
    slice sqrt squeeze stop_gradient sub while""".split()  # noqa: SIM905
)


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
