"""Walks that change one player's table to better play, from the endings up."""

import itertools

import numpy as np

from kuhn_jax.analysis.holdem.play import ByAction, ByHand, Play
from kuhn_jax.analysis.holdem.spot import RunOuts
from kuhn_jax.analysis.holdem.values import EarlyValues, Walk

_SELDOM = 0.05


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
        self._read_lines = self.spot.lines_with(read >= 0, player)

    def settle(self) -> None:
        """Walk only below the read's first nodes, since no hand strays before them."""
        spot = self.spot
        for line in sorted(self._read_lines):
            if self._read_steps(line) or not self._decides_again(line):
                continue
            for run_outs in spot.every_run_out(spot.street(line)):
                self.values(line, run_outs, self.play.range(1 - self.player, line, run_outs))

    def _decides_again(self, line: int) -> bool:
        return any(
            self.spot.mover(child) == self.player or self._decides_again(child)
            for child in self.spot.lines.children(line)
        )

    def _read_steps(self, line: int) -> list[tuple[int, int]]:
        """The moves on the way to a line that are made at one of the read's nodes."""
        steps = itertools.pairwise([0, *self.spot.lines.tree.path(line)])
        return [(before, after) for before, after in steps if before in self._read_lines]

    def _is_read(self, line: int, run_outs: RunOuts) -> ByHand:
        return self.spot.rows(self._read, line, run_outs)[0] >= 0

    def may_change(self, line: int, run_outs: RunOuts) -> ByHand:
        in_solution = by_read = np.ones(run_outs.live[self.player].shape)
        for before, after in self._read_steps(line):
            in_solution = in_solution * self._solution.share(before, after, run_outs)
            by_read = by_read * self.play.share(before, after, run_outs)
        is_stray = in_solution < _SELDOM * by_read
        return is_stray & ~self._is_read(line, run_outs) & super().may_change(line, run_outs)
