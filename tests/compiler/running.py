"""Running a plain function of arrays as a kernel."""

import jax

from kuhn_jax.compiler import cpu
from kuhn_jax.compiler.looped.executable import LoopedExecutable
from kuhn_jax.compiler.programs import Function
from kuhn_jax.compiler.tracing import Trace
from kuhn_jax.compiler.unrolled.frame import Schedule


def program(function, *arrays):
    """The function, for one row of each array."""
    return Function(Trace.of(lambda *xs: jax.tree.leaves(function(*xs)), [x[0] for x in arrays]))


def run(function, *arrays, is_compiled=True):
    """The function on each row of the arrays, as machine code or else interpreted."""
    compiled = ("function",) if is_compiled else ()
    return cpu.Executable(program(function, *arrays), 4, compiled)(Schedule(), arrays)


def run_in_loops(function, *arrays):
    """The same in the looped form, which a function that is too large to unroll gets."""
    return LoopedExecutable(program(function, *arrays))(Schedule(), arrays)
