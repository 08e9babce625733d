"""Walking a game given as code, after a quick look at whether it is small enough."""

import random
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

from kuhn_jax.core.tree import MAX_HISTORIES, TooLargeError, check_size

_FIRST_PROBES = 64
_MOST_PROBES = 20_000
_PROBE_SECONDS = 2.0
_FAR_TOO_MANY = 1e6 * MAX_HISTORIES


def refuse_if_huge(
    root: Any, moves: Callable[[Any], Sequence[Any]], play: Callable[[Any, Any], Any]
) -> None:
    """Estimate the tree's size from random plays (Knuth, 1975), and refuse one clearly too large.

    A play that meets b₁, b₂, ... moves estimates 1 + b₁ + b₁b₂ + ... nodes without bias. A game
    that slips through is still refused when the walk reaches the limit.
    """
    generator = random.Random(0)
    deadline = time.monotonic() + _PROBE_SECONDS

    def probe() -> float:
        state, width, size, depth = root, 1.0, 1.0, 0
        while size < _FAR_TOO_MANY:
            options = moves(state)
            if not options:
                break
            width *= len(options)
            size += width
            depth += 1
            check_size(0, depth)
            state = play(state, generator.choice(options))
        return size

    # More plays are drawn for as long as the estimate is near the limit, and is not yet certain.
    sizes = [probe() for _ in range(_FIRST_PROBES)]
    while statistics.fmean(sizes) > MAX_HISTORIES / 4:
        mean = statistics.fmean(sizes)
        standard_error = statistics.stdev(sizes) / len(sizes) ** 0.5
        is_certain = mean - 3 * standard_error > MAX_HISTORIES
        out_of_time = time.monotonic() > deadline or len(sizes) > _MOST_PROBES
        if is_certain or (out_of_time and mean > 100 * MAX_HISTORIES):
            raise TooLargeError(
                f"the game is too large: random plays suggest {mean:.0e} histories or more, "
                f"and the limit is {MAX_HISTORIES:,}"
            )
        if out_of_time:
            return
        sizes += [probe() for _ in range(len(sizes) // 2)]
