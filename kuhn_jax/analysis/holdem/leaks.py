"""Where a player's departures from the equilibrium cost them chips against an exploit."""

import collections
from collections.abc import Container, Iterator
from typing import NamedTuple

import numpy as np

from kuhn_jax.analysis.holdem.play import ByAction, ByHand, Play
from kuhn_jax.analysis.holdem.spot import RunOuts
from kuhn_jax.analysis.holdem.values import EarlyValues, Walk
from kuhn_jax.display.numbers import ROUNDING
from kuhn_jax.games.poker.holdem.cards import COMBO_NAMES
from kuhn_jax.games.poker.holdem.nodes import ANY_CARD, SpotNode


class Leak(NamedTuple):
    """One betting line, over all of the cards on which the player departs from the equilibrium.

    Attributes:
        line: such as "check check [river] bet_1". A card is named if the leak is on that one alone.
        action: the one that is taken too often.
        plays: how often the player takes it.
        equilibrium: how often the equilibrium would take it with the same hands.
        cost: the line's share of the exploit's gain, in chips.
        dearest: the node, with its cards, that costs the most.
    """

    line: str
    action: str
    plays: float
    equilibrium: float
    cost: float
    dearest: SpotNode


class InfosetLeak(NamedTuple):
    """One combo at one node, with the fields of a `Leak`."""

    infoset: str
    action: str
    plays: float
    equilibrium: float
    cost: float


class _Departures(NamedTuple):
    """The run-outs of one line on which the player departs, and what each hand would save there."""

    dealt: np.ndarray
    savings: ByHand
    played: np.ndarray  # By action, the weight of the pairs of hands that take it.
    balanced: np.ndarray


class LeakWalk(Walk):
    """Notes what the player would save by going back to the equilibrium at one decision alone.

    It looks only at the decisions of the given `lines`.
    """

    def __init__(
        self, play: Play, equilibrium: Play, player: int, early: EarlyValues, lines: Container[int]
    ) -> None:
        super().__init__(play, player, early)
        self._equilibrium, self._lines = equilibrium, lines
        self._found: dict[int, list[_Departures]] = collections.defaultdict(list)

    def choose(self, line: int, run_outs: RunOuts, reach: ByHand, values: ByAction) -> ByAction:
        played = self.play.strategy(line, run_outs)
        if line not in self._lines:
            return played
        balanced = self._equilibrium.strategy(line, run_outs)
        own = self.play.range(self.player, line, run_outs)
        savings = np.maximum(own * ((balanced - played) * values).sum(axis=0), 0)
        departs = (abs(played - balanced) > ROUNDING).any(axis=(0, 2))
        pairs = (own * self.spot.meetings[self.player].met(reach))[departs]
        found = _Departures(
            dealt=run_outs.dealt[departs],
            savings=(savings[departs] / self.spot.deals(self.spot.street(line))).astype(np.float32),
            played=(played[:, departs] * pairs).sum(axis=(1, 2)),
            balanced=(balanced[:, departs] * pairs).sum(axis=(1, 2)),
        )
        self._found[line].append(found)
        return played

    def _chips_per_saving(self, gain: float) -> float:
        """The factor by which all savings add up to the exploit's gain."""
        total = sum(part.savings.sum(dtype=float) for own in self._found.values() for part in own)
        return gain / total if total > 0 else 0.0

    def by_line(self, gain: float) -> list[Leak]:
        spot = self.spot
        scale = self._chips_per_saving(gain)
        leaks = []
        for line, parts in self._found.items():
            dealt = np.concatenate([part.dealt for part in parts])
            costs = scale * np.concatenate([part.savings.sum(1, dtype=float) for part in parts])
            played = np.sum([part.played for part in parts], axis=0)
            balanced = np.sum([part.balanced for part in parts], axis=0)
            if not costs.any() or not played.any():
                continue
            worst = int(np.argmax(played - balanced))
            dearest = SpotNode(line, tuple(dealt[costs.argmax()].tolist()))
            is_shared = (dealt == dealt[0]).all(axis=0)
            shared = tuple(np.where(is_shared, dealt[0], ANY_CARD).tolist())
            leak = Leak(
                line=spot.name(SpotNode(line, shared)),
                action=spot.lines.move_names[spot.lines.children(line)[worst]],
                plays=float(played[worst] / played.sum()),
                equilibrium=float(balanced[worst] / played.sum()),
                cost=float(costs.sum()),
                dearest=dearest,
            )
            leaks.append(leak)
        return sorted(leaks, key=lambda leak: -leak.cost)

    def by_infoset(self, gain: float, least: float) -> Iterator[InfosetLeak]:
        """Each infoset that costs more than `least`."""
        spot = self.spot
        scale = self._chips_per_saving(gain)
        for line, parts in self._found.items():
            actions = [spot.lines.move_names[child] for child in spot.lines.children(line)]
            for part in parts:
                for row, hand in np.argwhere(scale * part.savings > least):
                    place = SpotNode(line, tuple(part.dealt[row].tolist()))
                    played, balanced = (
                        play.strategy(line, spot.only(place.cards))[:, 0, hand]
                        for play in (self.play, self._equilibrium)
                    )
                    worst = np.argmax(played - balanced)
                    combo = COMBO_NAMES[spot.held[self.player][hand]]
                    infoset = f"{combo}: {spot.name(place)}" if line else combo
                    cost = scale * float(part.savings[row, hand])
                    yield InfosetLeak(infoset, actions[worst], played[worst], balanced[worst], cost)
