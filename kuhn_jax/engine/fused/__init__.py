"""A compiler from traced functions of one run to one kernel for many. It knows no game or solver.

trace -> interpreter -> graph of scalars -> instructions on slots -> LLVM -> CPU code or PTX
"""

from collections.abc import Callable
from pathlib import Path

from kuhn_jax.formats.cache import cached, code_digest


class UnsupportedError(Exception):
    """The kernel cannot take a function. The message says why."""


def cached_kernel(source: str, build: Callable[[], bytes]) -> bytes:
    compiler = code_digest(*sorted(Path(__file__).parent.glob("*.py")))
    return cached("kernels", source + compiler, build)
