"""Walking a game given as code, after a quick look at whether it is small enough."""

import random
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

from kuhn_jax.core.tree import MAX_HISTORIES, TooLargeError, check_size

_FIRST_PROBES = 64
_PROBE_SECONDS = 2.0


def refuse_if_huge(
    root: Any, moves: Callable[[Any], Sequence[Any]], play: Callable[[Any, Any], Any]
) -> None:
    """Estimate the tree's size from random plays (Knuth, 1975), and refuse one clearly too large.

    A play that meets b₁, b₂, ... moves estimates 1 + b₁ + b₁b₂ + ... nodes without bias. A game
    that slips through is still refused when the walk reaches the limit.
    """
    generator, started = random.Random(0), time.monotonic()

    def probe() -> float:
        state, width, size, depth = root, 1.0, 1.0, 0
        while size < 1e6 * MAX_HISTORIES and (options := moves(state)):
            width, depth = width * len(options), depth + 1
            size += width
            check_size(0, depth)
            state = play(state, generator.choice(options))
        return size

    sizes = [probe() for _ in range(_FIRST_PROBES)]
    while statistics.fmean(sizes) > MAX_HISTORIES / 4:
        mean, error = statistics.fmean(sizes), statistics.stdev(sizes) / len(sizes) ** 0.5
        out_of_time = time.monotonic() - started > _PROBE_SECONDS or len(sizes) > 20_000
        if mean - 3 * error > MAX_HISTORIES or (out_of_time and mean > 100 * MAX_HISTORIES):
            raise TooLargeError(
                f"the game is too large: random plays suggest {mean:.0e} histories or more, "
                f"and the limit is {MAX_HISTORIES:,}"
            )
        if out_of_time:
            return
        sizes += [probe() for _ in range(len(sizes) // 2)]
