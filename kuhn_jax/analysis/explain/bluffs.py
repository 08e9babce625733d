"""Where an equilibrium bluffs, and what bluffing more or less there would cost."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.analysis.explain.deck import edges_of
from kuhn_jax.analysis.explain.sorting import passive_action
from kuhn_jax.core.evaluation import best_response, expected_value
from kuhn_jax.core.game import Game, locks
from kuhn_jax.core.points import RARE, Point, own_reach, points
from kuhn_jax.exact.family import known_families

_WAGERS = ("bet", "raise", "all_in", "jam", "shove")
_STOPS = 51


class Bluff(NamedTuple):
    """A wager by the weakest hands that get to a decision, where some better hand checks or calls.

    Attributes:
        wager: the action that bluffs.
        passive: the action that checks or calls.
        arriving: the hands that get here, as places among those of the `point`.
        bluffing: how many of them bluff, from the weakest on.
        reply: the other player's decision after the wager.
        is_necessary: whether every equilibrium that gets here has it; None if that is unknown.
    """

    player: int
    point: Point
    wager: int
    passive: int
    arriving: np.ndarray
    bluffing: int
    reply: Point
    is_necessary: bool | None

    @property
    def bluffers(self) -> np.ndarray:
        return self.arriving[: self.bluffing]


class BluffCurve(NamedTuple):
    """What more or less bluffing earns against a best response, if the other play stays as it is.

    Attributes:
        stops: how often the bluffing hands bluff; or the cut-off below which all hands do.
        usual: which stop is the equilibrium's.
        values: the bluffer's, at each stop.
        policies: both players' play, at each stop.
    """

    stops: np.ndarray
    usual: int
    values: np.ndarray
    policies: list[Sequence[Any]]


def is_wager(action: str) -> bool:
    return action.lower().startswith(_WAGERS)


def find_bluffs(game: Game, policy: list[np.ndarray]) -> list[Bluff]:
    """The bluffs of an equilibrium for two players with ranked hands, in the order of play."""
    if game.players != 2 or not all(labels.history for labels in game.shape.labels):
        return []
    found = []
    for player in (0, 1):
        replies = {point.title: point for point in points(game.shape, 1 - player)}
        reach = own_reach(game.shape, player, policy[player])
        for point in points(game.shape, player):
            passive = passive_action(point.actions)
            # With a board card, the lowest rank may be the best hand.
            has_board = point.title != point.history
            if passive is None or has_board or is_locked(game, player, point):
                continue
            arriving = np.flatnonzero(reach[point.infosets] >= RARE)
            for wager, name in enumerate(point.actions):
                reply = replies.get(f"{point.title} {name}".strip())
                count = _count_bluffers(policy[player][point.rows[arriving, wager]])
                if is_wager(name) and reply is not None and count:
                    necessary = _is_necessary(game, player, point.rows[arriving[:count], wager])
                    found.append(
                        Bluff(player, point, wager, passive, arriving, count, reply, necessary)
                    )
    return sorted(found, key=lambda bluff: len(bluff.point.title.split()))


def is_locked(game: Game, player: int, point: Point) -> bool:
    """Whether any hand's play is locked there."""
    lock = locks(game)[player]
    return lock is not None and bool((np.asarray(lock)[point.rows] >= 0).any())


def _count_bluffers(wagers: np.ndarray) -> int:
    """How many of the weakest hands bluff, given how often each hand makes a wager."""
    if len(wagers) < 2 or wagers[0] < RARE or wagers.min() > 1 - RARE:
        return 0
    never = np.flatnonzero(wagers < RARE)
    return int(never[0]) if len(never) else 1


def _is_necessary(game: Game, player: int, rows: np.ndarray) -> bool | None:
    families = known_families(game)
    if not families:
        return None
    if families[player].low[rows].max() > 0:
        return True
    # If each of several hands can do without the bluff, they may still need it between them.
    return False if len(rows) == 1 else None


def curve_by_frequency(game: Game, policy: list[np.ndarray], bluff: Bluff) -> BluffCurve:
    """The same hands bluff, from never to always."""
    wagers = policy[bluff.player][bluff.point.rows[bluff.bluffers, bluff.wager]]
    usual = float(wagers.mean())
    stops = _stops(1.0, usual)
    by_hand = [np.interp(stops, [0, usual, 1], [0, wager, 1]) for wager in wagers]
    return _curve(game, policy, bluff, stops, usual, np.transpose(by_hand))


def curve_by_cutoff(game: Game, policy: list[np.ndarray], bluff: Bluff) -> BluffCurve:
    """All hands below a cut-off bluff. It moves from the weakest hand to twice as far as usual."""
    wagers = policy[bluff.player][bluff.point.rows[bluff.bluffers, bluff.wager]]
    hands = bluff.point.hands[bluff.arriving[: 2 * bluff.bluffing]]
    # Here the stops are counted in hands: at 2.5, two hands bluff and the third half of the time.
    usual = float(wagers.sum())
    stops = _stops(len(hands), usual)
    by_stop = np.clip(stops[:, None] - np.arange(len(hands)), 0, 1)
    curve = _curve(game, policy, bluff, stops, usual, by_stop)
    edges = edges_of(game, bluff.player)[[*hands, hands[-1] + 1]]
    return curve._replace(stops=np.interp(stops, np.arange(len(edges)), edges))


def _stops(highest: float, usual: float) -> np.ndarray:
    grid = np.linspace(0, highest, _STOPS)
    return np.sort(np.append(grid[abs(grid - usual) > 1e-3 * highest], usual))


def _curve(
    game: Game,
    policy: list[np.ndarray],
    bluff: Bluff,
    stops: np.ndarray,
    usual: float,
    wagers: np.ndarray,
) -> BluffCurve:
    """`wagers[stop, hand]` says how often each of the weakest hands makes the wager."""
    rows = bluff.point.rows[bluff.arriving[: wagers.shape[1]]]
    policies: list[Sequence[Any]] = []
    # The stops go one by one, since the programs for a single policy are compiled already.
    for stop, wanted in zip(stops, wagers):
        if stop == usual:
            policies.append(policy)
            continue
        changed = [table.copy() for table in policy]
        changed[bluff.player][rows] = _with_wagers(policy[bluff.player][rows], bluff, wanted)
        policies.append(best_response(game, changed, 1 - bluff.player))
    values = np.array([expected_value(game, both) for both in policies])[:, bluff.player]
    return BluffCurve(stops, int(np.searchsorted(stops, usual)), values, policies)


def _with_wagers(play: np.ndarray, bluff: Bluff, wanted: np.ndarray) -> np.ndarray:
    """`play[hand, action]` with other probabilities for the wager.

    A hand that bluffs less checks or calls instead. One that bluffs more does less of all else.
    """
    play = play.copy()
    play[:, bluff.passive] += np.maximum(play[:, bluff.wager] - wanted, 0)
    play[:, bluff.wager] = 0
    rest = play.sum(1)
    play *= ((1 - wanted) / np.where(rest > 0, rest, 1))[:, None]
    play[:, bluff.wager] = wanted
    return play
