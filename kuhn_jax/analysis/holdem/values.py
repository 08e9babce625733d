"""What each hand is worth at a node, by a walk of the tree below it.

A hand's *counterfactual value* is its payoff since the spot began, summed over the other player's
combos with the weights that reach the node. Divided by the sum of those weights, it is an EV.

A *line* is a node of the betting tree, whatever the cards. The walk takes a line on many run-outs
at once, so its arrays are `[run_out, hand]`.
"""

import functools
import itertools
from typing import Any, NamedTuple

import jax
import numpy as np

from kuhn_jax.analysis.holdem.play import ByAction, ByHand, Play
from kuhn_jax.analysis.holdem.spot import DECK, PLAYERS, RunOuts, Spot
from kuhn_jax.core.tree import CHANCE, TERMINAL

_MOST_ROWS_FOR_NUMPY = 10_000_000  # A larger policy repays compiling the walk.


class Values(NamedTuple):
    """One player's counterfactual values, if they keep to the policy and if they respond best."""

    played: ByHand
    best: ByHand


class Evs(NamedTuple):
    """A player's EV at the start, if they keep to the policy and if they respond best."""

    played: float
    best: float

    @classmethod
    def of(cls, spot: Spot, player: int, start: Values) -> "Evs":
        return cls(*(float(spot.weights[player] @ values[0] / spot.pairs) for values in start))


class EarlyValues:
    """Both players' `Values` at every node before the river. They take a walk of the whole tree.

    A saved solution holds them. The river's nodes are so many and so cheap that they are left out.

    Attributes:
        arrays: by player, `[slot, 2, hand]`, where the 2 are the fields of `Values`. A line of the
            first street has one slot, and a line of a flop's turn has one for each of the 52 cards.
    """

    def __init__(self, spot: Spot, arrays: list[Any] | None = None) -> None:
        self._first_slot, slots = {}, 0
        for line in filter(spot.is_before_the_river, range(len(spot.lines.states))):
            self._first_slot[line] = slots
            slots += DECK ** spot.street(line)
        self.arrays = arrays or [np.zeros((slots, 2, len(held))) for held in spot.held]

    @classmethod
    def of(cls, play: Play) -> "EarlyValues":
        early = cls(play.spot)
        if play.spot.shape.rows > _MOST_ROWS_FOR_NUMPY:
            early._take_compiled_values(play)
        else:
            for player in PLAYERS:
                Walk(play, player, early).from_the_start()
        return early

    def _take_compiled_values(self, play: Play) -> None:
        """Get the values from the solver's compiled loops, in the policy's own precision.

        Those values include the odds of the deal and the hand's own weight, which `scale` removes.
        """
        from kuhn_jax.games.poker.holdem.node_values import node_values

        spot = play.spot
        tables = [np.asarray(table) for table in play.tables]
        with jax.enable_x64(tables[0].dtype == np.float64):
            played, best = (node_values(spot.game, tables, best=flag) for flag in (False, True))
        for player, line in itertools.product(PLAYERS, self._first_slot):
            street = spot.street(line)
            scale = np.nan_to_num(ratio(spot.pairs * spot.deals(street), spot.weights[player]))
            values = Values(scale * played[player][line], scale * best[player][line])
            self.set(player, line, RunOuts(spot, spot.shape.nodes.run_outs(street)), values)

    def get(self, player: int, line: int, run_outs: RunOuts) -> Values:
        found = self.arrays[player][self._slots(line, run_outs)]
        return Values(played=found[:, 0], best=found[:, 1])

    def set(self, player: int, line: int, run_outs: RunOuts, values: Values) -> None:
        self.arrays[player][self._slots(line, run_outs)] = np.stack(values, axis=1)

    def _slots(self, line: int, run_outs: RunOuts) -> np.ndarray:
        has_turn = run_outs.dealt.shape[1] == 1
        turns = run_outs.dealt[:, 0] if has_turn else np.zeros(1, int)
        return self._first_slot[line] + turns


class Walk:
    """One player's `Values` against the other's play. They are noted in `early`, if it is given."""

    def __init__(self, play: Play, player: int, early: EarlyValues | None = None) -> None:
        self.play = play
        self.spot = play.spot
        self.player = player
        self._early = early

    def from_the_start(self) -> Evs:
        values = self.values(0, self.spot.start, self.spot.weights[1 - self.player][None])
        return Evs.of(self.spot, self.player, values)

    def values(self, line: int, run_outs: RunOuts, reach: ByHand) -> Values:
        """The values at a line. `reach` has the other player's weights that get there."""
        mover = self.spot.mover(line)
        if not reach.any():
            nothing = np.zeros(run_outs.live[self.player].shape)
            return Values(nothing, nothing)
        if mover == TERMINAL:
            values = self._ending(line, run_outs, reach)
        elif mover == CHANCE:
            values = self._deal(line, run_outs, reach)
        elif mover == self.player:
            values = self._own_move(line, run_outs, reach)
        else:
            values = self._other_move(line, run_outs, reach)
        if self._early is not None and self.spot.is_before_the_river(line):
            self._early.set(self.player, line, run_outs, values)
        return values

    def choose(self, line: int, run_outs: RunOuts, reach: ByHand, values: ByAction) -> ByAction:
        """The player's strategy at a decision. A subclass may look at its actions' `values`."""
        return self.play.strategy(line, run_outs)

    def _ending(self, line: int, run_outs: RunOuts, reach: ByHand) -> Values:
        spot = self.spot
        active = self.spot.lines.states[line].active
        # For each hand, this is the weight of the other's combos that share no card with it.
        met = spot.meetings[self.player].met(reach)
        values = -spot.put_in[line, self.player] * met
        if len(active) == 2:
            values += spot.prize(line) * run_outs.showdowns(self.player).won(reach)
        elif self.player in active:
            values += spot.prize(line) * met
        values *= run_outs.live[self.player]
        return Values(values, values)

    def _deal(self, line: int, run_outs: RunOuts, reach: ByHand) -> Values:
        (child,) = self.spot.lines.children(line)
        cards = len(self.spot.cards_left(run_outs.each()[0]))
        played, best = np.zeros((2, *run_outs.live[self.player].shape))
        for rows, following in run_outs.with_next_card:
            reach_after = reach[rows].repeat(cards, axis=0) * following.live[1 - self.player]
            values = self.values(child, following, reach_after)
            played[rows] = values.played.reshape(-1, cards, played.shape[1]).sum(axis=1)
            best[rows] = values.best.reshape(-1, cards, played.shape[1]).sum(axis=1)
        unseen = self.spot.unseen(self.spot.street(line))
        return Values(played / unseen, best / unseen)

    def _own_move(self, line: int, run_outs: RunOuts, reach: ByHand) -> Values:
        children = [self.values(child, run_outs, reach) for child in self.spot.lines.children(line)]
        played, best = map(np.array, zip(*children))
        strategy = self.choose(line, run_outs, reach, played)
        response = best.max(axis=0)
        is_locked = self.play.is_locked(line, run_outs)
        if is_locked.any():
            response = np.where(is_locked, (strategy * best).sum(axis=0), response)
        return Values((strategy * played).sum(axis=0), response)

    def _other_move(self, line: int, run_outs: RunOuts, reach: ByHand) -> Values:
        moves = zip(self.spot.lines.children(line), self.play.strategy(line, run_outs))
        children = [self.values(child, run_outs, reach * share) for child, share in moves]
        return Values(*(functools.reduce(np.add, parts) for parts in zip(*children)))


def ratio(part: Any, whole: Any) -> np.ndarray:
    """`part / whole`, and NaN where the whole is 0."""
    return part / np.where(whole > 0, whole, np.nan)
