"""A compiler from traced functions of one run to one kernel for many. It knows no game or solver.

    tracing     a JAX function becomes a flat list of equations
    scalars/    the equations become a graph of arithmetic on scalars
    unrolled/   the graph becomes instructions, and those a kernel that loops forwards or backwards
    builder     the kernel is written as LLVM code
    cpu, gpu/   LLVM makes machine code of it, which the `cache` keeps

That is the *unrolled* form, which takes a vector of runs at a time. A step that is too large for
it, or that indexes arrays by what it computes, is written with a `routine` and runs `looped/`.

The compiler declines whatever it does not implement, and its caller then runs the function as
plain JAX.
"""


class UnsupportedError(Exception):
    """The compiler cannot take a function. The message says why."""
