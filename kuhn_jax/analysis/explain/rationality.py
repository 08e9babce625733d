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
from kuhn_jax.core.labels import Labels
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
    if tolerance is None:
        tolerance = RELATIVE_TOLERANCE * playout.scale
    with jax.enable_x64(True):
        game, _ = centred(in_float64(playout.game))
        best = jax.device_get(_best_action_values(game, playout.policy))
    return [_reasons(playout, player, values, tolerance) for player, values in enumerate(best)]


def verdict_on(reasons: Sequence[Reasons]) -> str:
    """The worst verdict at any infoset."""
    verdicts = {verdict for own in reasons for verdict in own.verdict}
    for verdict in ("fail", "undetermined"):
        if verdict in verdicts:
            return verdict
    return "pass"


def best_by_infoset(labels: Labels, by_row: np.ndarray) -> np.ndarray:
    """For each row of a player's policy table, the largest number in its infoset."""
    infosets = labels.row_infosets
    largest = np.full(len(labels.infosets), -np.inf)
    np.maximum.at(largest, infosets, by_row)
    return largest[infosets]


@jax.jit
def _best_action_values(game: Game, policy: Sequence[Array]) -> Policy:
    """Counterfactual values of each action when the player goes on to best respond."""
    game = prepared(game)
    reach = plans(game, to_blocks(game, policy))
    return from_blocks(game, [best_values(game, p, reach).actions for p in range(game.players)])


def _reasons(playout: Playout, player: int, best: np.ndarray, tolerance: float) -> Reasons:
    """`best` holds the player's `_best_action_values`."""
    tree = playout.tree
    labels = playout.game.shape.labels[player]
    count = len(labels.infosets)
    infoset_of_row = labels.row_infosets

    # The histories at which the player acts, by infoset, without those that chance rules out.
    by_chance = playout.reach(tree.mover == CHANCE)
    by_others = playout.reach(tree.mover != player)
    nodes = np.flatnonzero((tree.player == player) & (by_chance > 0))
    nodes = nodes[np.argsort(tree.infoset[nodes], kind="stable")]
    infoset = tree.infoset[nodes]

    # How likely each infoset is: in all, if the player aims for it, and if everyone does.
    reach = np.bincount(infoset, playout.reach()[nodes], count)
    met = np.bincount(infoset, by_others[nodes], count)
    possible = np.bincount(infoset, by_chance[nodes], count)
    on_path = reach > tolerance / playout.scale * possible

    # What the play gives up once it is at an infoset. A locked one gives up nothing.
    lock = locks(playout.game)[player]
    is_free = np.ones(count, bool) if lock is None else np.bincount(infoset_of_row, lock, count) < 0
    regrets = playout.policy[player] * (best_by_infoset(labels, best) - best)
    given_up = np.where(is_free, np.bincount(infoset_of_row, regrets, count), 0)
    loss = given_up / np.where(met > 0, met, 1)
    verdict = np.where(on_path & (loss > tolerance), "fail", "pass").astype(object)

    # Beliefs follow Bayes' rule. Where the others never lead, the first guess follows chance alone.
    weights = np.where(met[infoset] > 0, by_others[nodes], by_chance[nodes])
    belief = weights / np.where(met > 0, met, possible)[infoset]

    # Off the path, any belief that supports the play will do.
    is_in_doubt = is_free & ~on_path & (possible > 0) & ((met == 0) | (loss > tolerance))
    search = BeliefSearch(playout, player, tolerance)
    starts = np.searchsorted(infoset, np.arange(count + 1))
    for doubted in np.flatnonzero(is_in_doubt):
        members = slice(starts[doubted], starts[doubted + 1])
        verdict[doubted], belief[members] = search.support(nodes[members], belief[members])

    belief_by_node = np.zeros(len(tree.parent))
    belief_by_node[nodes] = belief
    value = playout.by_row(player, belief_by_node, playout.values[:, player])
    is_best = (value >= best_by_infoset(labels, value) - tolerance) & (possible > 0)[infoset_of_row]
    has_several_best = np.bincount(infoset_of_row, is_best, count) > 1
    return Reasons(
        reach=reach,
        on_path=on_path,
        verdict=verdict,
        missed=reach * loss,
        nodes=nodes,
        belief=belief,
        value=value,
        indifferent=is_best & has_several_best[infoset_of_row],
    )
