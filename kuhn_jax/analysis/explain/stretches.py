"""A strategy as stretches of neighbouring hands that play alike, so that many cards fit a page."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.analysis.explain.deck import edges_of, is_told_on_a_scale
from kuhn_jax.core.game import Game, locks
from kuhn_jax.core.points import RARE, Point, own_reach, points

FEW_HANDS = 13
"""Up to so many hands are told one by one."""

_PURE = 1 - 5e-3
_TOLERANCES = (0.005, 0.05, 0.1, 0.2)
_FEW_STRETCHES = 8


class Stretch(NamedTuple):
    """Neighbouring hands at one decision.

    Attributes:
        first: the weakest hand. A hand that a cut-off splits belongs to two stretches.
        last: the strongest.
        low: where the stretch starts on the scale from 0 to 1; NaN if the game has no such scale.
        high: where it ends.
        mix: the mean of the hands' probabilities, by action.
        is_rare: whether the player's own play almost never brings these hands here.
    """

    first: int
    last: int
    low: float
    high: float
    mix: np.ndarray
    is_rare: bool
    is_locked: bool

    @property
    def only_action(self) -> int | None:
        """The action that these hands always take; None if they mix."""
        return int(self.mix.argmax()) if self.mix.max() > _PURE else None


class DecisionPlay(NamedTuple):
    """Within a stretch, no action's probability differs between hands by more than `tolerance`."""

    player: int
    point: Point
    stretches: list[Stretch]
    tolerance: float


def play_by_stretches(game: Game, policy: Sequence[Any]) -> Iterator[DecisionPlay]:
    """Each player's decisions in turn. Where the hands are few, each is a stretch of its own."""
    has_scale = is_told_on_a_scale(game)
    for player, lock in enumerate(locks(game)):
        table = np.asarray(policy[player], np.float64)
        is_rare = own_reach(game.shape, player, table) < RARE
        is_locked = np.zeros(len(table), bool) if lock is None else np.asarray(lock) >= 0
        edges = edges_of(game, player) if has_scale else None
        for point in points(game.shape, player):
            hands = _Hands(
                point, table[point.rows], is_rare[point.infosets], is_locked[point.rows[:, 0]]
            )
            runs, tolerance = _few_runs(hands)
            stretches = [_stretch(hands, run, edges) for run in runs]
            if has_scale:
                stretches = _with_split_hands(stretches)
            yield DecisionPlay(player, point, stretches, tolerance)


class _Hands(NamedTuple):
    """The hands at one decision. `play` is `[hand, action]`, and the flags are by hand."""

    point: Point
    play: np.ndarray
    is_rare: np.ndarray
    is_locked: np.ndarray


def _few_runs(hands: _Hands) -> tuple[list[range], float]:
    """The runs at the tightest tolerance that makes them few, and that tolerance."""
    count = len(hands.play)
    if count <= FEW_HANDS:
        return [range(hand, hand + 1) for hand in range(count)], 0.0
    for tolerance in _TOLERANCES:
        runs = _runs(hands, tolerance)
        if len(runs) <= _FEW_STRETCHES:
            break
    return runs, tolerance


def _runs(hands: _Hands, tolerance: float) -> list[range]:
    """A run never holds both a hand that mixes and one that does not."""
    kinds = list(zip(hands.is_rare, hands.is_locked, hands.play.max(1) > _PURE))
    starts = [0]
    least = hands.play[0]
    most = hands.play[0]
    for hand, mix in enumerate(hands.play):
        least = np.minimum(least, mix)
        most = np.maximum(most, mix)
        is_alike = kinds[hand] == kinds[starts[-1]] and (most - least).max() <= tolerance
        # What hands would do where they never come is not worth a row for each.
        are_both_rare = hands.is_rare[hand] and hands.is_rare[starts[-1]]
        if not (is_alike or are_both_rare):
            starts.append(hand)
            least = most = mix
    return list(itertools.starmap(range, itertools.pairwise([*starts, len(hands.play)])))


def _stretch(hands: _Hands, run: range, edges: np.ndarray | None) -> Stretch:
    first = int(hands.point.hands[run[0]])
    last = int(hands.point.hands[run[-1]])
    return Stretch(
        first=first,
        last=last,
        low=np.nan if edges is None else float(edges[first]),
        high=np.nan if edges is None else float(edges[last + 1]),
        mix=hands.play[run.start : run.stop].mean(0),
        is_rare=bool(hands.is_rare[run.start]),
        is_locked=bool(hands.is_locked[run.start]),
    )


def _with_split_hands(stretches: list[Stretch]) -> list[Stretch]:
    """A lone hand that mixes its two neighbours' actions is where the cut-off between them lies."""
    result: list[Stretch] = []
    for above in stretches:
        result.append(above)
        if len(result) >= 3 and _is_split(*result[-3:]):
            below, split, _ = result[-3:]
            cutoff = split.low + (split.high - split.low) * split.mix[below.only_action]
            result[-3:] = [
                below._replace(last=split.last, high=cutoff),
                above._replace(first=split.first, low=cutoff),
            ]
    return result


def _is_split(below: Stretch, middle: Stretch, above: Stretch) -> bool:
    if any(stretch.is_rare or stretch.is_locked for stretch in (below, middle, above)):
        return False
    sides = {below.only_action, above.only_action}
    if None in sides or len(sides) == 1 or middle.first != middle.last:
        return False
    of_both_sides = float(sum(middle.mix[action] for action in sides))
    return middle.only_action is None and of_both_sides > _PURE
