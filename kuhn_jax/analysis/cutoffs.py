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
import jax.numpy as jnp
import numpy as np
import pandas as pd

from kuhn_jax.analysis.playout import Playout, host_policy
from kuhn_jax.core import display
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.evaluation import expected_value, exploitability
from kuhn_jax.core.exact_numbers import in_float64
from kuhn_jax.core.game import Game, locks, require_single
from kuhn_jax.core.points import Point, own_reach, points
from kuhn_jax.core.policy import Policy, uniform_policy
from kuhn_jax.core.tree import CHANCE
from kuhn_jax.engine.solve import solve
from kuhn_jax.games.poker.ranks import RanksShape
from kuhn_jax.games.public import HandsShape
from kuhn_jax.solvers import dcfr

_PASSIVE = ("call", "check", "see", "pass")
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
    """

    table: pd.DataFrame
    policy: Policy
    value: float
    exploitability: float
    original_exploitability: float

    def __repr__(self) -> str:
        return f"{self.table.to_string(index=False)}\nexploitability {self.exploitability:.2g}"

    def _repr_html_(self) -> str:
        rows = self.table.round(4).astype(str).to_numpy().tolist()
        return display.html(
            f"Cut-offs, exploitability {self.exploitability:.2g}", rows, list(self.table)
        )


def has_thresholds(game: Game) -> bool:
    shape = game.shape
    if game.players != 2 or any(lock is not None for lock in locks(game)):
        return False
    if isinstance(shape, HandsShape):
        return isinstance(shape, RanksShape) and shape.rounds == 1
    return all(labels.history for labels in shape.labels)


def thresholds(game: Game, policy: Sequence[Any] | None = None) -> Thresholds:
    """The cut-offs of a one-round poker game, from `policy` or else from discounted CFR.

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
    original = host_policy(
        game, solve(game, dcfr(), 4000).policy if policy is None else policy, "thresholds"
    )
    rows, arrays = [], []
    for player, own in enumerate(original):
        table, deck = own.copy(), _deck(game, player)
        reach = own_reach(shape, player, own)
        for point in points(shape, player):
            weights = deck[point.hands]
            played = (weights * reach[point.infosets])[:, None] * own[point.rows]
            arriving = weights * own_reach(shape, player, table)[point.infosets]
            if min(played.sum(), arriving.sum()) > _DUST:
                actions, shares = _stretches(point.actions, played)
                table[point.rows], cuts = _lay_out(actions, shares, arriving, point, deck)
                names = (point.actions[action] for action in actions)
                rows += [(player, point.history, name, *cut) for name, cut in zip(names, cuts)]
        arrays.append(jnp.asarray(table, float))

    cut = Policy(arrays, shape)
    figures = (
        expected_value(game, cut)[0],
        exploitability(game, cut),
        exploitability(game, original),
    )
    return Thresholds(
        pd.DataFrame(rows, columns=["player", "history", "action", "low", "high"]),
        cut,
        *map(float, figures),
    )


def _deck(game: Game, player: int) -> np.ndarray:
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
    passive = next((words.index(word) for word in _PASSIVE if word in words), None)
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
    actions: list[int], shares: np.ndarray, arriving: np.ndarray, point: Point, deck: np.ndarray
) -> tuple[np.ndarray, list[tuple[float, float]]]:
    """The policy that gives the shares to the arriving hands in order, and the cuts in the deck."""
    filled, edges = (np.concatenate([[0], np.cumsum(x) / x.sum()]) for x in (arriving, deck))
    positions = np.concatenate(
        [[0], np.interp(np.cumsum(shares)[:-1], filled, np.arange(len(filled))), [len(arriving)]]
    )
    table, hands = np.zeros(point.rows.shape), np.arange(len(arriving))
    for action, low, high in zip(actions, positions, positions[1:]):
        table[:, action] += np.clip(high - hands, 0, 1) - np.clip(low - hands, 0, 1)
    cuts = np.interp(
        positions, np.arange(len(filled)), edges[[*point.hands, point.hands[-1] + 1]]
    ).tolist()
    return table, list(itertools.pairwise(cuts))
