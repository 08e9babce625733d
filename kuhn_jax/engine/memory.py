"""How much memory a solve takes, and refusing one that will not fit before it allocates any."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from kuhn_jax import machine
from kuhn_jax.core.checks import float_dtype
from kuhn_jax.core.shape import Shape
from kuhn_jax.core.tree import TooLargeError

_ALWAYS_FITS = 50e6  # bytes, below which the system is not asked

# These count tables, each of which has a number for every row of the policy.
_LEAST_STATE = 2  # the regrets and the average
_WORKING_IN_PLACE = 0.3  # the payoff operator, and the lists that the passes follow
_WORKING_WITH_COPIES = 6  # the solver's temporaries, and the copies that a launch makes


def table_bytes(shape: Shape) -> int:
    """The bytes of one policy, in JAX's present precision."""
    return shape.rows * float_dtype().itemsize


def bytes_of(arrays: Iterable[Any]) -> int:
    return sum(math.prod(array.shape) * array.dtype.itemsize for array in arrays)


class RunBytes(NamedTuple):
    """The size of one run's state, and of its inputs, among which a lock is a whole table."""

    state: int
    inputs: int = 0


def bytes_to_solve(
    shape: Shape, runs: int = 1, at_once: int = 1, sizes: RunBytes | None = None
) -> int:
    """About what so many runs take with their solutions, if `at_once` are in progress together.

    The `sizes` are by default the least that CFR needs.
    """
    table = table_bytes(shape)
    sizes = sizes or RunBytes(_LEAST_STATE * table)
    if _is_solved_in_place(shape):
        # The policy is a part of the state, unless a lock has to be put into it.
        kept = sizes.state + sizes.inputs
        working = _WORKING_IN_PLACE * table + sizes.inputs
    else:
        kept = sizes.state + 2 * table
        working = _WORKING_WITH_COPIES * table + sizes.inputs
    # A batch's results are joined one array at a time, and each is there twice while that lasts.
    joining = table / 2 * runs if runs > 1 else 0
    return int(runs * kept + max(min(at_once, runs) * working, joining))


def solves_that_fit(shape: Shape) -> int:
    """How many single runs may be in progress side by side. If not even one may, it is refused."""
    check_room(shape)
    return max(machine.room_in_bytes() // max(bytes_to_solve(shape), 1), 1)


def check_room(
    shape: Shape, runs: int = 1, at_once: int = 1, sizes: RunBytes | None = None
) -> None:
    """Refuse runs that need more than this process may take. See `bytes_to_solve`."""
    needed = bytes_to_solve(shape, runs, at_once, sizes)
    if needed <= _ALWAYS_FITS:
        return
    room = max(machine.room_in_bytes(), 0)
    if needed <= room:
        return

    advice = []
    if runs > 1 and bytes_to_solve(shape, sizes=sizes) <= room:
        advice.append("Solve fewer at a time, or use a sweep, which writes its results to disk.")
    else:
        advice.append(shape.how_to_shrink)
    if float_dtype().itemsize == 8:
        advice.append("float32 needs half as much as float64.")
    is_larger_state = sizes is not None and sizes.state > (_LEAST_STATE + 0.5) * table_bytes(shape)
    if is_larger_state and _is_solved_in_place(shape):
        advice.append("dcfr and cfr_plus need less than this solver.")
    what = "this game" if runs == 1 else f"these {runs:,} runs"
    raise TooLargeError(
        f"solving {what} needs about {_gigabytes(needed)} of memory, and {_gigabytes(room)} are "
        f"within reach. {' '.join(advice)}"
    )


def _is_solved_in_place(shape: Shape) -> bool:
    return shape.is_large and shape.passes.is_compact


def _gigabytes(size: int) -> str:
    decimals = 2 if size < 1e9 else 1
    return f"{size / 1e9:,.{decimals}f} GB"
