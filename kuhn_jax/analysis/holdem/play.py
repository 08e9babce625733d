"""How both players play a spot, read from the policy one decision at a time."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from kuhn_jax.analysis.holdem.spot import PLAYERS, RunOuts, Spot
from kuhn_jax.core.game import locks
from kuhn_jax.games.poker.holdem.nodes import SpotNode

ByHand = Float[np.ndarray, "run_out hand"]
ByAction = Float[np.ndarray, "action run_out hand"]


class Play:
    """A policy, with the game's locks in force. Its tables may lie in a file."""

    def __init__(self, spot: Spot, tables: Sequence[Any]) -> None:
        self.spot, self.tables = spot, list(tables)
        self.locks = [None if lock is None else np.asarray(lock) for lock in locks(spot.game)]

    def strategy(self, line: int, run_outs: RunOuts) -> ByAction:
        rows = self.spot.rows(self.tables[self.spot.mover(line)], line, run_outs)
        lock = self._lock(line, run_outs)
        if lock is not None:
            rows = np.where(lock < 0, rows, lock)
        # Probabilities that were rounded to float32 no longer add up to 1 exactly.
        rows = np.maximum(rows, 0)
        return rows / rows.sum(axis=0)

    def is_locked(self, line: int, run_outs: RunOuts) -> Bool[np.ndarray, "run_out hand"]:
        lock = self._lock(line, run_outs)
        if lock is None:
            return np.zeros_like(run_outs.live[self.spot.mover(line)])
        return lock[0] >= 0

    def _lock(self, line: int, run_outs: RunOuts) -> ByAction | None:
        table = self.locks[self.spot.mover(line)]
        return None if table is None else self.spot.rows(table, line, run_outs)

    def share(self, before: int, after: int, run_outs: RunOuts) -> ByHand:
        """How much of each hand moves from one line to the next, on the way to these run-outs."""
        spot = self.spot
        dealt = run_outs.dealt[:, : spot.street(before)]
        so_far, rows = np.unique(dealt, return_inverse=True, axis=0)
        action = spot.lines.children(before).index(after)
        return self.strategy(before, RunOuts(spot, so_far))[action, rows.ravel()]

    def range(self, player: int, line: int, run_outs: RunOuts) -> ByHand:
        """The weight of each of a player's hands that gets to a node."""
        weights = self.spot.weights[player] * run_outs.live[player]
        for before, after in itertools.pairwise([0, *self.spot.lines.tree.path(line)]):
            if self.spot.mover(before) == player:
                weights = weights * self.share(before, after, run_outs)
        return weights

    def ranges(self, line: int, run_outs: RunOuts) -> list[ByHand]:
        return [self.range(player, line, run_outs) for player in PLAYERS]

    def ranges_at(self, place: SpotNode) -> list[Float[np.ndarray, " hand"]]:
        return [own[0] for own in self.ranges(place.line, self.spot.only(place.cards))]
