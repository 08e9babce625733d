"""How both players play a spot, read from the policy one decision at a time."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from kuhn_jax.analysis.holdem.spot import Place, RunOuts, Spot
from kuhn_jax.core.game import locks
from kuhn_jax.core.tree import CHANCE


class Play:
    """A policy, with the game's locks in force. Its tables may be memory-mapped."""

    def __init__(self, spot: Spot, policy: Sequence[Any]) -> None:
        self.spot = spot
        self._tables = [np.asarray(table) for table in policy]
        self._locks = [None if lock is None else np.asarray(lock) for lock in locks(spot.game)]

    def strategy(self, line: int, run_outs: RunOuts) -> Float[np.ndarray, "action run_out hand"]:
        player = self.spot.mover(line)
        rows = self.spot.rows(self._tables[player], line, run_outs)
        lock = self._lock(line, run_outs)
        if lock is not None:
            rows = np.where(lock < 0, rows, lock)
        # Probabilities that were rounded to float32 no longer add up to 1 exactly.
        rows = np.maximum(rows, 0, order="C")
        return rows / rows.sum(axis=0)

    def is_locked(self, line: int, run_outs: RunOuts) -> Bool[np.ndarray, "run_out hand"]:
        lock = self._lock(line, run_outs)
        if lock is None:
            return np.zeros_like(run_outs.live[self.spot.mover(line)])
        return lock[0] >= 0

    def _lock(self, line: int, run_outs: RunOuts) -> np.ndarray | None:
        table = self._locks[self.spot.mover(line)]
        return None if table is None else self.spot.rows(table, line, run_outs)

    def ranges(self, line: int, run_outs: RunOuts) -> list[Float[np.ndarray, "run_out hand"]]:
        """By player, the weight of each hand that gets to a node."""
        spot = self.spot
        ranges = [weights * live for weights, live in zip(spot.weights, run_outs.live)]
        for before, after in itertools.pairwise([0, *spot.lines.tree.path(line)]):
            mover = spot.mover(before)
            if mover == CHANCE:
                continue
            so_far = RunOuts(spot, run_outs.dealt[:, : spot.street(before)])
            action = spot.lines.children(before).index(after)
            ranges[mover] = ranges[mover] * self.strategy(before, so_far)[action]
        return ranges

    def ranges_at(self, place: Place) -> list[Float[np.ndarray, " hand"]]:
        return [own[0] for own in self.ranges(place.line, self.spot.only(place.dealt))]
