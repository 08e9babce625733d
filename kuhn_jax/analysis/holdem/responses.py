"""Walks that change one player's table to better play, from the endings up."""

import itertools

import numpy as np

from kuhn_jax.analysis.holdem.play import ByAction, ByHand, Play
from kuhn_jax.analysis.holdem.spot import RunOuts
from kuhn_jax.analysis.holdem.values import EarlyValues, Walk

_SELDOM = 0.05  # A hand is astray where the solution takes it less than this part as often.


class Response(Walk):
    """Writes a best response into the player's table.

    An action within `tolerance` chips of the best counts as tied with it, because a solver leaves
    such gaps between equal actions. Tied actions keep the mix that they had.
    """

    def __init__(
        self, play: Play, player: int, tolerance: float, early: EarlyValues | None = None
    ) -> None:
        super().__init__(play, player, early)
        self._tolerance = tolerance

    def choose(self, line: int, run_outs: RunOuts, reach: ByHand, values: ByAction) -> ByAction:
        usual = self.play.strategy(line, run_outs)
        met = self.spot.meetings[self.player].met(reach)
        is_best = (values >= values.max(axis=0) - self._tolerance * met) | (met == 0)
        kept = usual * is_best
        weights = np.where(kept.any(axis=0), kept, is_best)
        strategy = np.where(self.may_change(line, run_outs), weights / weights.sum(axis=0), usual)
        self.spot.set_rows(self.play.tables[self.player], line, run_outs, strategy)
        return strategy

    def may_change(self, line: int, run_outs: RunOuts) -> ByHand:
        return ~self.play.is_locked(line, run_outs)


class StrayHands(Response):
    """Gives sound play to the hands that a read takes where the solution hardly ever takes them.

    A solver has no reason to learn how such a hand goes on, so what its table says there is
    arbitrary. The hand takes its best action against the solution instead.
    """

    def __init__(
        self, solution: Play, play: Play, read: np.ndarray, player: int, tolerance: float
    ) -> None:
        super().__init__(play, player, tolerance)
        self._solution, self._read = solution, read
        taken = np.flatnonzero(read > 0)
        is_new_move = solution.tables[player][taken] < _SELDOM * read[taken]
        self._forks = self.spot.lines_with(taken[is_new_move], player)

    def settle(self) -> None:
        """Walk only below the first nodes at which a hand leaves the solution's path."""
        spot = self.spot
        for line in sorted(self._forks):
            if self._steps_at_forks(line):
                continue
            for child in filter(self._decides_again, spot.lines.children(line)):
                for run_outs in spot.every_run_out(spot.street(line)):
                    if self._has_strays_from(child, run_outs):
                        reach = self.play.range(1 - self.player, child, run_outs)
                        self.values(child, run_outs, reach)

    def may_change(self, line: int, run_outs: RunOuts) -> ByHand:
        is_read = self.spot.rows(self._read, line, run_outs)[0] >= 0
        return self._is_stray(line, run_outs) & ~is_read

    def _has_strays_from(self, line: int, run_outs: RunOuts) -> bool:
        """Whether a hand is astray at a line, or may go astray below it."""
        if any(line in self.spot.lines.tree.path(fork) for fork in self._forks):
            return True
        return bool(self._is_stray(line, run_outs).any())

    def _is_stray(self, line: int, run_outs: RunOuts) -> ByHand:
        in_solution = by_read = 1.0 * run_outs.live[self.player]
        for before, after in self._steps_at_forks(line):
            in_solution = in_solution * self._solution.share(before, after, run_outs)
            by_read = by_read * self.play.share(before, after, run_outs)
        return in_solution < _SELDOM * by_read

    def _steps_at_forks(self, line: int) -> list[tuple[int, int]]:
        """The moves on the way to a line that are made where some hand leaves the path."""
        steps = itertools.pairwise([0, *self.spot.lines.tree.path(line)])
        return [(before, after) for before, after in steps if before in self._forks]

    def _decides_again(self, line: int) -> bool:
        """Whether the player has a decision at a line or below it."""
        if self.spot.mover(line) == self.player:
            return True
        return any(map(self._decides_again, self.spot.lines.children(line)))
