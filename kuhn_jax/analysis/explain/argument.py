"""The classic argument for bluffing, with every number worked out from the game.

A bettor may check or bet, and a caller may then only fold or call. The bettor's bluffs leave some
hand of the caller's indifferent, and the caller's calls leave a bluffing hand indifferent. Each
claim is checked here, and one that does not hold in this game is None.
"""

import itertools
from typing import Any, NamedTuple

import jax
import numpy as np

from kuhn_jax.analysis.accuracy import accuracy_of
from kuhn_jax.analysis.explain.bluffs import Bluff, find_bluffs, is_locked
from kuhn_jax.analysis.explain.deck import heads_up_sums
from kuhn_jax.analysis.explain.indifference import prospects
from kuhn_jax.analysis.explain.other_equilibria import plainest_equilibrium
from kuhn_jax.analysis.explain.words import narrator_of
from kuhn_jax.core.game import Game
from kuhn_jax.core.points import RARE, own_reach

_FOLD, _CALL = 0, 1
_INDIFFERENT = 1e-4  # Values within this share of the stakes count as equal.
_NEVER = 1e-5  # A smaller probability is the solver's noise.
_FEW_CASES = 4


class Case(NamedTuple):
    """Neighbouring hands of the opponent's: how likely they are, and how often they bet or call."""

    first: int
    last: int
    chance: float
    frequency: float

    @property
    def joint(self) -> float:
        """How likely the opponent is to hold one of them and to bet or call."""
        return self.chance * self.frequency


class CatcherSums(NamedTuple):
    """Why a bluff-catcher, a `hand` that beats only bluffs, is indifferent.

    The caller gets `fold` for a fold. A call gets `win` against a bluff, and `lose` otherwise.
    """

    hand: int
    bluffs: list[Case]
    value_bets: list[Case]
    fold: float
    win: float
    lose: float

    @property
    def bluffing(self) -> float:
        return sum(case.joint for case in self.bluffs)

    @property
    def value_betting(self) -> float:
        return sum(case.joint for case in self.value_bets)

    @property
    def bluff_share(self) -> float:
        return self.bluffing / (self.bluffing + self.value_betting)

    @property
    def call(self) -> float:
        return self.bluff_share * self.win + (1 - self.bluff_share) * self.lose


class BlufferSums(NamedTuple):
    """Why a bluffing `hand` is indifferent. Amounts are the bettor's payoffs.

    Attributes:
        is_cutoff: whether it is rather the cut-off just below `hand`, in a game of numbers.
        callers: the hands that ever call. They all beat the bluff.
        steal: what the bluff wins if the caller folds.
        caught: what it gets if the caller calls.
        showdown: if a check ends the hand and cannot tie, the chance that it wins, and its
            `Payoffs`. Otherwise these two are None.
        folds_to_honest_bets: how often a caller folds who expects no bluffs, at the least.
    """

    hand: int
    is_cutoff: bool
    callers: list[Case]
    steal: float
    caught: float
    check: float
    chance_ahead: float | None
    showdown: Any
    folds_to_honest_bets: float

    @property
    def called(self) -> float:
        return sum(case.joint for case in self.callers)

    def bet(self, called: float) -> float:
        """What the bluff is worth if it is called so often."""
        return (1 - called) * self.steal + called * self.caught


class Reward(NamedTuple):
    """What the only hand that bets for value wins, now that weaker `callers` pay it."""

    callers: list[Case]
    win_if_called: float
    win_otherwise: float

    @property
    def called(self) -> float:
        return sum(case.joint for case in self.callers)


class Argument(NamedTuple):
    """All that is needed to tell why one bluff is made, and how often.

    Attributes:
        policy: the equilibrium that the argument is about.
        line_says_nothing: whether both players make the moves so far with every hand.
        catcher: the first half, which gives how often to bluff.
        bluffer: the second half, which gives how often to call.
        reward: what the value bet gains by it. It is None unless just one hand bets for value.
    """

    policy: list[np.ndarray]
    bluff: Bluff
    line_says_nothing: bool
    catcher: CatcherSums
    bluffer: BlufferSums | None
    reward: Reward | None


def best_argument(game: Game, equilibrium: list[np.ndarray]) -> Argument | None:
    """The argument for the bluff that teaches most: one that is necessary, and has both halves."""
    with jax.enable_x64(True):
        sums = heads_up_sums(game)
        if sums is None:
            return None
        found = []
        for policy in (plainest_equilibrium(game, equilibrium), equilibrium):
            found += [_argument(game, sums, policy, bluff) for bluff in find_bluffs(game, policy)]

    def merit(argument: Argument) -> tuple[bool, ...]:
        is_optional = argument.bluff.is_necessary is False
        return (not is_optional, argument.bluffer is not None, argument.line_says_nothing)

    return max((argument for argument in found if argument), key=merit, default=None)


def _argument(game: Game, sums: Any, policy: list[np.ndarray], bluff: Bluff) -> Argument | None:
    is_plain_bet = bluff.point.actions[bluff.passive] == "check" and bluff.reply.actions == (
        "fold",
        "call",
    )
    if not is_plain_bet or is_locked(game, 1 - bluff.player, bluff.reply):
        return None
    spot = _Spot(game, sums, policy, bluff)
    if spot.payoffs(spot.caller, _CALL) is None or spot.payoffs(spot.caller, _FOLD) is None:
        return None
    catcher = spot.catcher()
    if catcher is None:
        return None
    return Argument(
        policy, bluff, spot.line_says_nothing, catcher, spot.bluffer(catcher), spot.reward(catcher)
    )


class _Spot:
    """One bet and the reply to it. Arrays are by card of the deck.

    Attributes:
        sums: the game's `heads_up_sums`, which know its betting tree and its payoffs.
        arriving: for each player, how likely they are to hold each card and to play up to here.
        bets, calls: how often the bettor bets, and the caller calls, with each card.
    """

    def __init__(self, game: Game, sums: Any, policy: list[np.ndarray], bluff: Bluff) -> None:
        self.game = game
        self.sums = sums
        self.policy = policy
        self.bluff = bluff
        self.bettor = bluff.player
        self.caller = 1 - bluff.player
        self.node = sums.node_of(self.bettor, bluff.point)
        self.tolerance = _INDIFFERENT * accuracy_of(game, policy).stakes.min()
        self.arriving = [sums.arriving(policy, player, self.node) for player in (0, 1)]
        self.line_says_nothing = np.allclose(self.arriving, sums.decks, rtol=_NEVER, atol=0)

        self.bets, self.calls = np.zeros((2, len(sums.decks[0])))
        self.bets[bluff.point.hands] = policy[self.bettor][bluff.point.rows[:, bluff.wager]]
        self.calls[bluff.reply.hands] = policy[self.caller][bluff.reply.rows[:, _CALL]]

    def payoffs(self, player: int, reply: int) -> Any:
        after_bet = self.sums.after(self.node, self.bluff.wager)
        return self.sums.payoffs(player, self.sums.after(after_bet, reply))

    def chances(self, player: int, other_hand: int | None) -> np.ndarray:
        """What the player may hold before the bet, as seen by the other, who holds `other_hand`."""
        weights = self.arriving[player].copy()
        if other_hand is not None:
            weights[other_hand] *= self.sums.left_of_own_rank
        return weights / (weights.sum() or 1)

    def catcher(self) -> CatcherSums | None:
        """The first indifferent hand: one that mixes if there is one, or else one that calls."""
        reply = self.bluff.reply
        reach = own_reach(self.game.shape, self.caller, self.policy[self.caller])[reply.infosets]
        hands = reply.hands[(reach >= RARE) & (self.arriving[self.caller][reply.hands] > 0)]
        calling = [hand for hand in hands.tolist() if self.calls[hand] > _NEVER]
        fold = self.payoffs(self.caller, _FOLD).behind
        showdown = self.payoffs(self.caller, _CALL)
        for hand in sorted(calling, key=lambda hand: self.calls[hand] > 1 - _NEVER):
            chances = self.chances(self.bettor, hand)
            could_tie = chances[hand] > 0 and self.bets[hand] > _NEVER
            if could_tie:
                continue
            bluffs = _cases(chances, self.bets, range(hand))
            value_bets = _cases(chances, self.bets, range(hand + 1, len(chances)))
            found = CatcherSums(hand, bluffs, value_bets, fold, showdown.ahead, showdown.behind)
            if bluffs and value_bets and abs(found.call - fold) <= self.tolerance:
                return found
        return None

    def bluffer(self, catcher: CatcherSums) -> BlufferSums | None:
        """The strongest hand that bluffs, or the cut-off just above it, if that is indifferent."""
        strongest = catcher.bluffs[-1].last
        found = self._bluffer(catcher, strongest, is_cutoff=False)
        if found is None and narrator_of(self.game).deals_numbers:
            return self._bluffer(catcher, strongest + 1, is_cutoff=True)
        return found

    def _bluffer(self, catcher: CatcherSums, hand: int, is_cutoff: bool) -> BlufferSums | None:
        chances = self.chances(self.caller, None if is_cutoff else hand)
        first_better = hand if is_cutoff else hand + 1
        if _cases(chances, self.calls, range(first_better)):
            return None  # The bluff would win or tie against some calls.

        # A cut-off is worth the mean of the two hands beside it.
        point = self.bluff.point
        neighbours = [hand - 1, hand] if is_cutoff else [hand]
        worth = prospects(self.game, self.policy, self.bettor, point).worth
        check = worth[np.isin(point.hands, neighbours), self.bluff.passive].mean()
        showdown = self.sums.payoffs(self.bettor, self.sums.after(self.node, self.bluff.passive))
        if not is_cutoff and chances[hand] > 0:
            showdown = None
        found = BlufferSums(
            hand=hand,
            is_cutoff=is_cutoff,
            callers=_cases(chances, self.calls, range(first_better, len(chances))),
            steal=self.payoffs(self.bettor, _FOLD).ahead,
            caught=self.payoffs(self.bettor, _CALL).behind,
            check=float(check),
            chance_ahead=None if showdown is None else float(chances[:hand].sum()),
            showdown=showdown,
            folds_to_honest_bets=float(chances[: catcher.value_bets[0].first].sum()),
        )
        return found if abs(found.bet(found.called) - check) <= self.tolerance else None

    def reward(self, catcher: CatcherSums) -> Reward | None:
        """None unless one hand makes all value bets, and the caller can neither beat nor tie it."""
        hand = catcher.value_bets[0].first
        chances = self.chances(self.caller, hand)
        if hand != catcher.value_bets[-1].last or chances[hand:].any():
            return None
        return Reward(
            callers=_cases(chances, self.calls, range(hand)),
            win_if_called=self.payoffs(self.bettor, _CALL).ahead,
            win_otherwise=self.payoffs(self.bettor, _FOLD).ahead,
        )


def _cases(chances: np.ndarray, frequencies: np.ndarray, hands: range) -> list[Case]:
    """Those of the `hands` that ever act so. Neighbours that do it equally often share a case."""

    def case(members: list[int]) -> Case:
        chance = chances[members].sum()
        frequency = chances[members] @ frequencies[members] / chance
        return Case(members[0], members[-1], float(chance), float(frequency))

    possible = [hand for hand in hands if chances[hand] > 0]
    groups = itertools.groupby(possible, lambda hand: round(frequencies[hand] / _NEVER))
    cases = [case(list(members)) for steps, members in groups if steps > 0]
    if len(cases) > _FEW_CASES:
        return [case([hand for hand in possible if cases[0].first <= hand <= cases[-1].last])]
    return cases
