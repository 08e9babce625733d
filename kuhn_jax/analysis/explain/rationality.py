"""Whether the play at each infoset is rational, given what the player may believe there."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from kuhn_jax.analysis.explain.beliefs import BeliefSearch
from kuhn_jax.analysis.playout import Playout
from kuhn_jax.core.evaluation import best_values
from kuhn_jax.core.exact_numbers import in_float64
from kuhn_jax.core.game import Game, centred, locks, plans, prepared
from kuhn_jax.core.policy import Policy, from_blocks, to_blocks
from kuhn_jax.core.tree import CHANCE

RELATIVE_TOLERANCE = 1e-3


class Reasons(NamedTuple):
    """One player's side of a policy. Amounts are theirs, in the game's own units."""

    # By infoset
    reach: np.ndarray
    on_path: np.ndarray
    verdict: np.ndarray
    missed: np.ndarray  # per hand dealt, against the others' play as it is
    # By history at which the player acts, in the order of the infosets
    nodes: np.ndarray
    belief: np.ndarray
    # By row of the policy table
    value: np.ndarray
    indifferent: np.ndarray


def examine(playout: Playout, tolerance: float | None = None) -> list[Reasons]:
    """Each player's reasons. By default the tolerance is a thousandth of the payoffs in play."""
    game, tolerance = playout.game, tolerance or RELATIVE_TOLERANCE * playout.scale
    with jax.enable_x64(True):
        best = jax.device_get(_best_action_values(centred(in_float64(game))[0], playout.policy))
    rare = tolerance / playout.scale
    return [_reasons(playout, p, best[p], tolerance, rare) for p in range(game.players)]


def verdict_on(reasons: Sequence[Reasons]) -> str:
    verdicts = {verdict for own in reasons for verdict in own.verdict}
    return next((x for x in ("fail", "undetermined") if x in verdicts), "pass")


@jax.jit
def _best_action_values(game: Game, policy: Sequence[Array]) -> Policy:
    """Counterfactual values of each action when the player goes on to best respond."""
    game = prepared(game)
    reach = plans(game, to_blocks(game, policy))
    return from_blocks(game, [best_values(game, p, reach).actions for p in range(game.players)])


def _reasons(
    playout: Playout, player: int, best: np.ndarray, tolerance: float, rare: float
) -> Reasons:
    tree, policy, labels = playout.tree, playout.policy[player], playout.game.shape.labels[player]
    count, rows = len(labels.infosets), labels.row_infosets
    by_chance = playout.reach(tree.mover == CHANCE)
    nodes = np.flatnonzero((tree.player == player) & (by_chance > 0))
    nodes = nodes[np.argsort(tree.infoset[nodes], kind="stable")]
    infoset = tree.infoset[nodes]

    def per_infoset(values: np.ndarray) -> np.ndarray:
        return np.bincount(infoset, values[nodes], count)

    def highest(by_row: np.ndarray) -> np.ndarray:
        peak = np.full(count, -np.inf)
        np.maximum.at(peak, rows, by_row)
        return peak[rows]

    by_others = playout.reach(tree.mover != player)
    reach = per_infoset(playout.reach())
    others = per_infoset(by_others)
    possible = per_infoset(by_chance)
    on_path = reach > rare * possible
    lock = locks(playout.game)[player]
    free = np.ones(count, bool) if lock is None else np.bincount(rows, lock, count) < 0
    given_up = np.bincount(rows, policy * (highest(best) - best), count)
    loss = free * given_up / np.where(others > 0, others, 1)
    verdict = np.where(on_path & (loss > tolerance), "fail", "pass").astype(object)

    belief = (
        np.where(others[infoset] > 0, by_others[nodes], by_chance[nodes])
        / np.where(others > 0, others, possible)[infoset]
    )
    search = BeliefSearch(playout, player, tolerance)
    edges = np.searchsorted(infoset, np.arange(count + 1))
    for k in np.flatnonzero(
        free & ~on_path & (possible > 0) & ((others == 0) | (loss > tolerance))
    ):
        own = slice(edges[k], edges[k + 1])
        verdict[k], belief[own] = search.support(nodes[own], belief[own])

    weight = np.zeros(len(tree.parent))
    weight[nodes] = belief
    moves = np.flatnonzero(tree.mover == player)
    value = np.bincount(
        tree.move[moves], weight[tree.parent[moves]] * playout.values[moves, player], len(rows)
    )
    good = (value >= highest(value) - tolerance) & (possible > 0)[rows]
    indifferent = good & (np.bincount(rows, good, count) > 1)[rows]
    return Reasons(reach, on_path, verdict, reach * loss, nodes, belief, value, indifferent)
