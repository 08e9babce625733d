"""Why each cut-off lies where it does: there, the two actions are worth the same."""

import itertools
from typing import NamedTuple

import jax
import numpy as np

from kuhn_jax.analysis.explain.cutoffs import Thresholds, deck_of
from kuhn_jax.analysis.playout import Playout, host_policy
from kuhn_jax.core.evaluation import counterfactual_values
from kuhn_jax.core.exact_numbers import in_float64
from kuhn_jax.core.game import Game
from kuhn_jax.core.points import Point, points
from kuhn_jax.games.poker.ranks import RanksShape

_ON_EDGE = 1e-9


class Border(NamedTuple):
    """A cut-off. Where it lies between two hands, the figures are the means of theirs.

    Attributes:
        actions: the rows, in the player's part of the policy table, of the actions on either side.
        ahead: the belief that the other hand is weaker, a tie counting half; NaN if unknown.
    """

    player: int
    infoset: int
    at: float
    actions: tuple[int, int]
    values: tuple[float, float]
    ahead: float


def borders(game: Game, cutoffs: Thresholds) -> list[Border]:
    """Those at decisions that play can reach."""
    policy, found = host_policy(game, cutoffs.policy, "thresholds"), []
    with jax.enable_x64(True):
        values = jax.device_get(counterfactual_values(in_float64(game), policy))
    for (player, history), table in cutoffs.table.groupby(["player", "history"], sort=False):
        point = next(x for x in points(game.shape, player) if x.history == history)
        deck = deck_of(game, player)[point.hands]
        met, ahead = _facing(game, policy, player, point)
        for below, above in itertools.pairwise(table.itertuples()):
            lows, highs = np.cumsum(deck) - deck - _ON_EDGE, np.cumsum(deck) + _ON_EDGE
            hands = np.flatnonzero((lows <= below.high) & (below.high <= highs) & (met > 0))
            if len(hands):
                rows = point.rows[hands][:, [point.actions.index(x.action) for x in (below, above)]]
                worth = (values[player][rows] / met[hands, None]).mean(0)
                place = (player, int(point.infosets[hands[0]]), below.high, tuple(rows[0].tolist()))
                found.append(Border(*place, tuple(worth.tolist()), float(ahead[hands].mean())))
    return found


def _facing(
    game: Game, policy: list[np.ndarray], player: int, point: Point
) -> tuple[np.ndarray, np.ndarray]:
    """By hand: how likely chance and the other player are to lead here, and to be behind."""
    shape = game.shape
    if not isinstance(shape, RanksShape):
        playout, tree = Playout(game, policy), shape.tree
        nodes = np.flatnonzero(tree.player == player)
        met = np.bincount(tree.infoset[nodes], playout.reach(tree.mover != player)[nodes])
        return met[point.infosets], np.full(len(point.hands), np.nan)

    # Ranks need no history tree, which for thousands of them could not be made.
    public, other = shape.public.tree, 1 - player
    own, theirs = deck_of(game, player), deck_of(game, other)
    same = 1 - 1 / (shape.rules.deck.copies or np.inf)  # of a rank, once a card of it is dealt
    deals = 1 - (1 - same) * own @ theirs
    node = np.flatnonzero(public.player == player)[point.infosets[0] // len(point.hands)]
    arriving = theirs.copy()
    for step in (n for n in public.path(node) if public.mover[n] == other):
        before = points(shape, other)[public.infoset[public.parent[step]]]
        action = step - public.first_child[public.parent[step]]
        arriving[before.hands] *= policy[other][before.rows[:, action]]
    possible = arriving.sum() - (1 - same) * arriving
    weaker = np.cumsum(arriving) - arriving + same * arriving / 2
    ahead = weaker / np.where(possible > 0, possible, np.nan)
    return (own * possible / deals)[point.hands], ahead[point.hands]
