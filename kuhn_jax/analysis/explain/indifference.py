"""Why each cut-off lies where it does: there, the two actions are worth the same."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from kuhn_jax.analysis.explain.deck import edges_of, heads_up_sums
from kuhn_jax.analysis.explain.stretches import play_by_stretches
from kuhn_jax.analysis.playout import Playout, host_policy
from kuhn_jax.core.evaluation import counterfactual_values
from kuhn_jax.core.exact_numbers import in_float64
from kuhn_jax.core.game import Game
from kuhn_jax.core.points import Point

_ON_EDGE = 1e-9


class Cutoff(NamedTuple):
    """Where play changes. Between two hands, the figures are the means of theirs.

    Attributes:
        at: its place on the scale from 0 to 1.
        below: the action of the hands below it.
        above: that of the hands above it.
        ahead: the belief that the other hand is weaker, a tie counting half; NaN if unknown.
    """

    player: int
    point: Point
    at: float
    below: int
    above: int
    worth_below: float
    worth_above: float
    ahead: float


class Prospects(NamedTuple):
    """The hands at one decision. Both arrays are NaN for a hand that the other never meets here.

    Attributes:
        worth: `[hand, action]`, given that the hand gets here.
        ahead: by hand, as in `Cutoff`.
    """

    worth: np.ndarray
    ahead: np.ndarray


def cutoffs_explained(game: Game, policy: Sequence[Any]) -> list[Cutoff]:
    """The cut-offs of a game with many hands, at the decisions that play can reach."""
    tables = host_policy(game, policy, "thresholds")
    found = []
    for player, point, stretches, _ in play_by_stretches(game, tables):
        edges = edges_of(game, player)
        lows = edges[point.hands] - _ON_EDGE
        highs = edges[point.hands + 1] + _ON_EDGE
        worth, ahead = prospects(game, tables, player, point)
        for lower, upper in itertools.pairwise(stretches):
            below = lower.only_action
            above = upper.only_action
            at = lower.high
            if below is None or above is None or below == above or lower.is_rare or upper.is_rare:
                continue
            touches = (lows <= at) & (at <= highs) & ~np.isnan(worth[:, 0])
            if touches.any():
                means = worth[touches].mean(0)
                figures = (float(means[below]), float(means[above]), float(ahead[touches].mean()))
                found.append(Cutoff(player, point, at, below, above, *figures))
    return found


def prospects(game: Game, policy: list[np.ndarray], player: int, point: Point) -> Prospects:
    with jax.enable_x64(True):
        values = np.asarray(counterfactual_values(in_float64(game), policy)[player])
        sums = heads_up_sums(game)
    if sums is None:
        met = _met_in_the_tree(game, policy, player, point)
        ahead = np.full(len(point.hands), np.nan)
    else:
        met, ahead = _met_heads_up(sums, policy, player, point)
    # A counterfactual value is weighted by how often chance and the other player lead here.
    return Prospects(values[point.rows] / np.where(met > 0, met, np.nan)[:, None], ahead)


def _met_in_the_tree(game: Game, policy: list[np.ndarray], player: int, point: Point) -> np.ndarray:
    """By hand: how likely chance and the other player are to lead here."""
    tree = game.shape.tree
    nodes = np.flatnonzero(tree.player == player)
    by_others = Playout(game, policy).reach(tree.mover != player)
    return np.bincount(tree.infoset[nodes], by_others[nodes])[point.infosets]


def _met_heads_up(
    sums: Any, policy: list[np.ndarray], player: int, point: Point
) -> tuple[np.ndarray, np.ndarray]:
    """The same without the history tree, and by hand the belief that the other is weaker."""
    own = sums.decks[player]
    theirs = sums.decks[1 - player]
    blocked = 1 - sums.left_of_own_rank
    arriving = sums.arriving(policy, 1 - player, sums.node_of(player, point))
    possible = arriving.sum() - blocked * arriving
    weaker = np.cumsum(arriving) - arriving
    tied = sums.left_of_own_rank * arriving
    ahead = (weaker + tied / 2) / np.where(possible > 0, possible, np.nan)
    all_deals = 1 - blocked * own @ theirs
    return (own * possible / all_deals)[point.hands], ahead[point.hands]
