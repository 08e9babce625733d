"""A compiler from traced functions of one run to one kernel for many. It knows no game or solver.

trace -> interpreter -> graph of scalars -> instructions on slots -> LLVM -> CPU code or PTX
"""


class UnsupportedError(Exception):
    """The kernel cannot take a function. The message says why."""
