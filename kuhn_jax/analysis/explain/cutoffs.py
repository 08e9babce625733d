"""A one-round strategy over many cards, told as cut-offs.

CFR smears an action over all hands that are indifferent to it, with the right total. Here each
total is moved onto one stretch of hands, and the result is measured again, since moving it need
not keep an equilibrium.
"""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
import pandas as pd

from kuhn_jax.analysis.accuracy import accuracy_of, usual_tolerance
from kuhn_jax.analysis.any_method import accurate_equilibrium
from kuhn_jax.analysis.playout import Playout, host_policy
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.evaluation import expected_value, exploitability, payoff_scale
from kuhn_jax.core.exact_numbers import in_float64
from kuhn_jax.core.game import Game, locks, require_single
from kuhn_jax.core.points import PASSIVE, Point, own_reach, points
from kuhn_jax.core.policy import Policy, uniform_policy
from kuhn_jax.core.tree import CHANCE
from kuhn_jax.display import notebook as display
from kuhn_jax.games.poker.ranks import RanksShape
from kuhn_jax.games.public import HandsShape

_MANY_HANDS = 20
_DUST = 2e-4  # a smaller share of the hands is what an average has not yet forgotten


@dataclasses.dataclass(frozen=True, repr=False)
class Thresholds:
    """A strategy as cut-offs.

    Attributes:
        table: `player`, `history`, `action`, and the stretch of the deck from `low` to `high`
            that takes it, where 0 is the weakest hand and 1 the strongest.
        policy: the same as a policy; only a hand that a cut-off splits mixes.
        value: player 0's expected payoff under it.
        exploitability: its own.
        original_exploitability: that of the policy which it was made from.
        is_equilibrium: whether the cut-offs are one, as nearly as that policy is. Where they are
            not, the game needs more than cut-offs, such as a strong hand that checks to trap.
    """

    table: pd.DataFrame
    policy: Policy
    value: float
    exploitability: float
    original_exploitability: float
    is_equilibrium: bool = True

    @property
    def _summary(self) -> str:
        doubt = "" if self.is_equilibrium else ": these cut-offs are not an equilibrium"
        return f"exploitability {self.exploitability:.2g}{doubt}"

    def __repr__(self) -> str:
        return f"{self.table.to_string(index=False)}\n{self._summary}"

    def _repr_html_(self) -> str:
        rows = self.table.round(4).astype(str).to_numpy().tolist()
        return display.html(f"Cut-offs, {self._summary}", rows, list(self.table))


def has_thresholds(game: Game) -> bool:
    shape = game.shape.original
    if game.players != 2 or any(lock is not None for lock in locks(game)):
        return False
    if isinstance(shape, HandsShape):
        return isinstance(shape, RanksShape) and shape.rounds == 1
    return all(labels.history for labels in shape.labels)


def has_many_hands(game: Game) -> bool:
    """Whether a strategy is better told as stretches of the deck than hand by hand."""
    return has_thresholds(game) and any(len(x.hands) > _MANY_HANDS for x in points(game.shape, 0))


def thresholds(game: Game, policy: Sequence[Any] | None = None) -> Thresholds:
    """The cut-offs of a one-round poker game, from `policy` or else from an equilibrium.

    A cut-off falls between two hands, unless the equilibrium needs it to split one.

    Returns:
        `Thresholds`: the stretches of the deck on [0, 1], the same as a policy, and whether that
        is an equilibrium.

    >>> kj.thresholds(kj.games.von_neumann()).table.high.round(2).tolist()
    [0.1, 0.7, 1.0, 0.4, 1.0]
    """
    require_single(game, "thresholds")
    shape = game.shape
    if not has_thresholds(game):
        raise InputError(
            "thresholds needs a one-round poker game for two players, or rules that declare each "
            f"hand, and no lock; {game.name} is not one"
        )
    if policy is None:
        policy = accurate_equilibrium(game).policy
    original = host_policy(game, policy, "thresholds")
    with jax.enable_x64(True):
        exact = in_float64(game)
        before, scale = (float(f(exact, original)) for f in (exploitability, payoff_scale))

        def attempt(whole: set[tuple]) -> tuple[float, Policy, list[tuple], list[tuple]]:
            parts = [_cut(game, player, own, whole) for player, own in enumerate(original)]
            cut = Policy((part[0] for part in parts), shape)
            rows, places = ([x for part in parts for x in part[k]] for k in (1, 2))
            return float(exploitability(exact, cut)), cut, rows, places

        whole: set[tuple] = set()
        best = attempt(whole)
        allowed = max(best[0], 1e-12 * scale) * (1 + 1e-6)
        for more in (set(best[3]), *({place} for place in best[3])):
            if not more <= whole and (tried := attempt(whole | more))[0] <= allowed:
                whole, best = whole | more, tried
        error, cut, rows, _ = best
        value = float(expected_value(exact, cut)[0])
    table = pd.DataFrame(rows, columns=["player", "history", "action", "low", "high"])
    is_equilibrium = error <= min(10 * before + 1e-5 * scale, 1e-3 * scale)
    return Thresholds(table, cut, value, error, before, is_equilibrium)


def accurate_cutoffs(game: Game, policy: Sequence[Any]) -> Thresholds | None:
    """An equilibrium as cut-offs, if the game has many hands and they are an equilibrium too."""
    if not has_many_hands(game):
        return None
    cutoffs = thresholds(game, policy)
    is_accurate = accuracy_of(game, cutoffs.policy).error <= usual_tolerance(game)
    return cutoffs if cutoffs.is_equilibrium and is_accurate else None


def _cut(
    game: Game, player: int, own: np.ndarray, whole: set[tuple]
) -> tuple[np.ndarray, list[tuple], list[tuple]]:
    """One player's table, its stretches, and each cut's place. Those in `whole` are rounded."""
    shape, table, deck, rows, places = game.shape, own.copy(), deck_of(game, player), [], []
    reach = own_reach(shape, player, own)
    for k, point in enumerate(points(shape, player)):
        weights = deck[point.hands]
        played = (weights * reach[point.infosets])[:, None] * own[point.rows]
        arriving = weights * own_reach(shape, player, table)[point.infosets]
        if min(played.sum(), arriving.sum()) > _DUST:
            actions, shares = _stretches(point.actions, played)
            places += (cuts := [(player, k, n) for n in range(len(actions) - 1)])
            rounded = np.array([cut in whole for cut in cuts], bool)
            table[point.rows], spans = _lay_out(actions, shares, arriving, point, deck, rounded)
            names = (point.actions[action] for action in actions)
            rows += [(player, point.history, x, *span) for x, span in zip(names, spans)]
    return table, [row for row in rows if row[3] < row[4]], places


def deck_of(game: Game, player: int) -> np.ndarray:
    """How likely the player is to be dealt each hand."""
    if isinstance(game.shape, RanksShape):
        with jax.enable_x64(True):
            return np.asarray(game.shape.hand_weights(in_float64(game).numbers)[player])
    playout, hands = Playout(game, uniform_policy(game)), game.shape.labels[player].hand
    assert hands is not None
    tree, deck = playout.tree, np.zeros(hands.max() + 1)
    nodes = np.flatnonzero(tree.player == player)
    by_infoset = np.bincount(tree.infoset[nodes], playout.reach(tree.mover == CHANCE)[nodes])
    np.maximum.at(deck, hands, by_infoset)
    return deck / deck.sum()


def _stretches(names: Sequence[str], played: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Actions from the weakest hands to the strongest, with their shares.

    A bet or a raise comes twice: as a bluff below the hands that check or call, and for value
    above them. With no such action, as in jam or fold, it comes once.
    """
    words = [name.lower() for name in names]
    hands = np.arange(len(played))
    passive = next((words.index(word) for word in PASSIVE if word in words), None)
    is_played = passive is not None and played[:, passive].any()
    reference = np.cumsum(played[:, passive] if is_played else played.sum(1))
    weak = (hands < np.searchsorted(reference, reference[-1] / 2)) & (passive is not None)
    found = []
    for action, name in enumerate(words):
        groups = (
            {0: True} if name == "fold" else {2: True} if action == passive else {1: weak, 3: ~weak}
        )
        for group, mask in groups.items():
            if (mass := played[:, action] * mask).sum() > _DUST * played.sum():
                found.append((group, mass @ hands / mass.sum(), action, mass.sum()))
    actions: list[int] = []
    shares: list[float] = []
    for _, _, action, mass in sorted(found):
        if action not in actions[-1:]:
            actions.append(action)
            shares.append(0.0)
        shares[-1] += mass
    return actions, np.array(shares) / sum(shares)


def _lay_out(
    actions: list[int],
    shares: np.ndarray,
    arriving: np.ndarray,
    point: Point,
    deck: np.ndarray,
    rounded: np.ndarray,
) -> tuple[np.ndarray, list[tuple[float, float]]]:
    """The policy that gives the shares to the arriving hands in order, and the cuts in the deck."""
    filled, edges = (np.concatenate([[0], np.cumsum(x) / x.sum()]) for x in (arriving, deck))
    inner = np.interp(np.cumsum(shares)[:-1], filled, np.arange(len(filled)))
    inner = np.maximum.accumulate(np.where(rounded, inner.round(), inner))
    positions = np.concatenate([[0], inner, [len(arriving)]])
    table, hands = np.zeros(point.rows.shape), np.arange(len(arriving))
    for action, low, high in zip(actions, positions, positions[1:]):
        table[:, action] += np.clip(high - hands, 0, 1) - np.clip(low - hands, 0, 1)
    cuts = np.interp(
        positions, np.arange(len(filled)), edges[[*point.hands, point.hands[-1] + 1]]
    ).tolist()
    return table, list(itertools.pairwise(cuts))
