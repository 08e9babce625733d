"""Refusing, before any work, a policy table that is too large."""

import math

from kuhn_jax import machine
from kuhn_jax.core.shape import Shape
from kuhn_jax.core.tree import TooLargeError

# This was measured on a hold'em turn, whose labels are long. It includes the labels themselves.
BYTES_PER_ROW = 500
# Arrow holds up to 2 GB of text in one array, and the labels of a larger game may need more.
_MAX_ROWS = 50_000_000
_ALWAYS_FITS = 10**7  # bytes
_ADVICE = "keep the solution as an .npz file instead, with --output FILE.npz or kj.save_solution"


def check_table_fits(shape: Shape, batch: tuple[int, ...] = ()) -> None:
    """Refuse the table of a batch of policies, if it is too large. No label is made."""
    rows = shape.rows * math.prod(batch)
    check_room(rows * BYTES_PER_ROW, f"a policy table of {rows:,} rows")
    if shape.rows > _MAX_ROWS:
        raise TooLargeError(
            f"a policy of {shape.rows:,} rows is too large for a table: the limit is "
            f"{_MAX_ROWS:,}; {_ADVICE}"
        )


def check_room(needed: int, subject: str) -> None:
    """Refuse if `needed` bytes of memory are not to be had. The message starts with `subject`."""
    if needed <= _ALWAYS_FITS:
        return
    room = max(machine.room_in_bytes(), 0)
    if needed > room:
        raise TooLargeError(
            f"{subject} needs about {needed / 1e9:.1f} GB of memory, and {room / 1e9:.1f} GB are "
            f"within reach; {_ADVICE}"
        )
