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

These words are used throughout:

    run      one independent set of arguments, such as one game with one solver setting
    lane     one position in a vector of the processor
    kind     NumPy's code for a dtype, such as "f4"
    carry    the arrays that a loop hands from one step to the next, as in `lax.scan`
    frozen   said of a run that has finished, and that later steps leave as it is
    section  a part of a program that runs as a whole, such as one step
    emit     to add code to a `Builder`, which does not run that code
"""


class UnsupportedError(Exception):
    """The compiler cannot take a function. The message says why."""
