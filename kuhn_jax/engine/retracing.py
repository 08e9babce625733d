"""When a solver has to be traced again.

A user's code can read anything, and so can change unseen between two calls. It is therefore traced
afresh at every call, and all that is built from it is remembered by what it traced to.
"""

from collections.abc import Callable, Hashable
from typing import TypeVar

import jax
from jax import Array

from kuhn_jax.compiler import closures
from kuhn_jax.compiler.tracing import Trace
from kuhn_jax.core.checks import float_dtype
from kuhn_jax.engine.memo import built_once, compiling
from kuhn_jax.engine.pytree_layout import PytreeLayout
from kuhn_jax.engine.traced_solver import is_built_in
from kuhn_jax.solvers.minimizer import RegretMinimizer

Traced = TypeVar("Traced")

BUILT_IN = ()
"""What `users_code` gives where there is none."""


def users_code(setup: PytreeLayout, is_concrete: bool) -> Hashable | None:
    """A key that changes whenever the user's code does; or None, if only whole traces can tell.

    A local rule is far quicker to trace than the solver around it. But its trace does not show its
    custom derivatives, so it only serves runs that are concrete.
    """
    if is_built_in(setup):
        return BUILT_IN
    solver = setup.shapes.hyperparameters.solver
    metrics = setup.shapes.metrics
    is_local_rule = type(solver) is RegretMinimizer and solver.warm is None
    if not (is_concrete and is_local_rule and metrics.are_built_in):
        return None

    def try_out(t: Array, *inputs: Array) -> list[Array]:
        given = setup.build(inputs)
        return given.hyperparameters.solver.try_users_code(given.game, t)

    with compiling():
        trace = Trace.of(try_out, [jax.ShapeDtypeStruct((), float_dtype()), *setup.arrays])
    return None if closures.captured_by([trace]) else trace.fingerprint


def made_for(kind: Callable[..., Traced], code: Hashable | None, *arguments: Hashable) -> Traced:
    """`kind(*arguments)`, which is a `Start` or a `TracedSolver`.

    An earlier one serves if the user's `code` has the same key, as `users_code` gives it.
    """
    if code is not None:
        return _remembered(kind, code, *arguments)
    with compiling():
        return kind(*arguments)


_remembered = built_once(lambda kind, code, *arguments: kind(*arguments))
