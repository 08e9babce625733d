"""What each hand is worth at a node, by a walk of the tree below it.

A hand's *counterfactual value* is its payoff since the spot began, summed over the other player's
combos with the weights that reach the node. Divided by the sum of those weights, it is an EV.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from kuhn_jax.analysis.holdem.play import Play
from kuhn_jax.analysis.holdem.spot import DECK, PLAYERS, RunOuts, Spot
from kuhn_jax.core.tree import CHANCE, TERMINAL

ByHand = Float[np.ndarray, "run_out hand"]


class Values(NamedTuple):
    """One player's counterfactual values, if they keep to the policy and if they respond best."""

    played: ByHand
    best: ByHand


class Walk:
    """One player's `Values` against the other's play."""

    def __init__(self, play: Play, player: int) -> None:
        self.play, self.spot, self.player = play, play.spot, player

    def values(self, line: int, run_outs: RunOuts, reach: ByHand) -> Values:
        """At one node of the lines, where `reach` is the other player's range."""
        mover = self.spot.mover(line)
        if mover == TERMINAL:
            return self._ending(line, run_outs, reach)
        if mover == CHANCE:
            return self._deal(line, run_outs, reach)
        if mover == self.player:
            return self._own_move(line, run_outs, reach)
        return self._other_move(line, run_outs, reach)

    def _ending(self, line: int, run_outs: RunOuts, reach: ByHand) -> Values:
        spot, active = self.spot, self.spot.lines.states[line].active
        met = spot.meetings[self.player].met(reach)
        values = -spot.put_in[line, self.player] * met
        if len(active) == 2:
            values += spot.prize(line) * run_outs.showdowns[self.player].won(reach)
        elif self.player in active:
            values += spot.prize(line) * met
        values *= run_outs.live[self.player]
        return Values(values, values)

    def _deal(self, line: int, run_outs: RunOuts, reach: ByHand) -> Values:
        (child,) = self.spot.lines.children(line)
        played, best = [], []
        for dealt, own_reach in zip(run_outs.each(), reach):
            following = self.spot.after(dealt)
            values = self.values(child, following, own_reach * following.live[1 - self.player])
            played.append(values.played.sum(axis=0))
            best.append(values.best.sum(axis=0))
        unseen = self.spot.unseen(self.spot.street(line))
        return Values(np.array(played) / unseen, np.array(best) / unseen)

    def _own_move(self, line: int, run_outs: RunOuts, reach: ByHand) -> Values:
        children = [self.values(child, run_outs, reach) for child in self.spot.lines.children(line)]
        played, best = map(np.array, zip(*children))
        strategy, is_locked = (
            self.play.strategy(line, run_outs),
            self.play.is_locked(line, run_outs),
        )
        return Values(
            played=(strategy * played).sum(axis=0),
            best=np.where(is_locked, (strategy * best).sum(axis=0), best.max(axis=0)),
        )

    def _other_move(self, line: int, run_outs: RunOuts, reach: ByHand) -> Values:
        moves = zip(self.spot.lines.children(line), self.play.strategy(line, run_outs))
        children = [self.values(child, run_outs, reach * share) for child, share in moves]
        played, best = map(sum, zip(*children))
        return Values(played, best)


class EarlyValues:
    """Both players' `Values` at every node before the river, which takes a walk of the whole tree.

    A saved solution holds them. A river's nodes are so many and so cheap that they are left out.

    Attributes:
        arrays: by player, `[2, slot, hand]`. A node of the first street has one slot, and a node
            of a flop's turn has one for each card of the deck.
    """

    def __init__(self, spot: Spot, arrays: list[np.ndarray] | None = None) -> None:
        self._first_slot, slots = {}, 0
        for line in filter(spot.is_before_the_river, range(len(spot.lines.states))):
            self._first_slot[line] = slots
            slots += DECK ** spot.street(line)
        self.arrays = arrays or [np.zeros((2, slots, len(held))) for held in spot.held]

    @classmethod
    def of(cls, play: Play) -> "EarlyValues":
        spot = play.spot
        early = cls(spot)
        for player in PLAYERS:
            reach = spot.weights[1 - player][None]
            _RecordingWalk(play, player, early).values(0, spot.only(()), reach)
        return early

    def get(self, player: int, line: int, run_outs: RunOuts) -> Values:
        return Values(*self.arrays[player][:, self._slots(line, run_outs)])

    def set(self, player: int, line: int, run_outs: RunOuts, values: Values) -> None:
        self.arrays[player][:, self._slots(line, run_outs)] = values

    def _slots(self, line: int, run_outs: RunOuts) -> np.ndarray:
        return self._first_slot[line] + run_outs.dealt.sum(axis=1)  # At most one card is dealt.


class _RecordingWalk(Walk):
    def __init__(self, play: Play, player: int, early: EarlyValues) -> None:
        super().__init__(play, player)
        self._early = early

    def values(self, line: int, run_outs: RunOuts, reach: ByHand) -> Values:
        values = super().values(line, run_outs, reach)
        if self.spot.is_before_the_river(line):
            self._early.set(self.player, line, run_outs, values)
        return values


def equities(spot: Spot, player: int, dealt: tuple[int, ...], reach: np.ndarray) -> np.ndarray:
    """Each hand's share of the pot against the range `reach`, if both checked to the end."""
    boards = spot.to_the_river(dealt)
    on_each = reach * boards.live[1 - player]
    won = boards.showdowns[player].won(on_each) * boards.live[player]
    met = spot.meetings[player].met(on_each) * boards.live[player]
    return ratio(won.sum(axis=0), met.sum(axis=0)).clip(0, 1)


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """`part / whole`, and NaN where the whole is 0."""
    return part / np.where(whole > 0, whole, np.nan)
