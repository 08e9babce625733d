"""What to tell a person who plays a game: what each decision cost, and which bets were bluffs."""

from typing import NamedTuple

import jax
import numpy as np

from kuhn_jax.analysis.central import central
from kuhn_jax.analysis.explain.bluffs import is_wager
from kuhn_jax.analysis.explain.rationality import RELATIVE_TOLERANCE, best_by_infoset
from kuhn_jax.analysis.explain.sorting import passive_action
from kuhn_jax.analysis.playout import Playout, host_policy
from kuhn_jax.core.evaluation import best_response
from kuhn_jax.core.exact_numbers import in_float64
from kuhn_jax.core.labels import Labels
from kuhn_jax.display.numbers import ROUNDING

_OFTEN = 0.01  # An action that an approximate equilibrium takes so often is part of its mix.
_WEAK = 2 / 3  # A hand is weak if it wins less than this much of an even share of showdowns.


class Advice(NamedTuple):
    """By row of one player's policy table, given what they know and their best play afterwards.

    Attributes:
        worth: the action's expected payoff.
        cost: what it gives up against the best action. It is 0 unless the action is a mistake.
    """

    worth: np.ndarray
    cost: np.ndarray


def advice(opponents: Playout, player: int, *, is_equilibrium: bool) -> Advice:
    """`is_equilibrium` says that the opponents play the `central` equilibrium."""
    game, tree = opponents.game, opponents.tree
    with jax.enable_x64(True):
        response = best_response(in_float64(game), opponents.policy, player)
    best_play = Playout(game, host_policy(game, response, "play"))
    by_others = opponents.reach(tree.mover != player)
    met = opponents.by_row(player, by_others, np.ones(len(by_others)))
    weighted = opponents.by_row(player, by_others, best_play.values[:, player])
    worth = weighted / np.where(met > 0, met, 1)
    loss = best_by_infoset(game.shape.labels[player], worth) - worth

    # What an approximate equilibrium loses by its own moves is the solver's error, and no mistake.
    equilibrium = central(game)
    tolerance = ROUNDING if equilibrium.is_exact else RELATIVE_TOLERANCE
    is_mistake = loss > tolerance * opponents.scale
    if is_equilibrium:
        is_mistake &= equilibrium.policy[player] < _OFTEN
    return Advice(worth, np.where(is_mistake, loss, 0))


def bluffing_moves(playout: Playout) -> np.ndarray:
    """By node: whether the move into it is a bluff.

    That is a bet or a raise by a hand that would probably lose a showdown, against the hands
    with which the others get there.
    """
    game, tree = playout.game, playout.tree
    is_bluff = np.zeros(len(tree.parent), bool)
    if not all(labels.history for labels in game.shape.labels):
        return is_bluff
    to_showdown = Playout(game, [_never_folding(labels) for labels in game.shape.labels])
    # A win counts 1 and a tie 1/2.
    wins = to_showdown.expected((np.sign(playout.numbers.payoffs) + 1) / 2)
    for player, labels in enumerate(game.shape.labels):
        by_others = playout.reach(tree.mover != player)
        met = playout.by_row(player, by_others, np.ones(len(by_others)))
        won = playout.by_row(player, by_others, wins[:, player])
        is_weak = won < _WEAK / game.players * met
        wagers = np.array([is_wager(action) for action in labels.row_actions], bool)
        moves = np.flatnonzero(tree.mover == player)
        is_bluff[moves] = (wagers & is_weak)[tree.move[moves]]
    return is_bluff


def _never_folding(labels: Labels) -> np.ndarray:
    """The policy table that always checks or calls, or else takes the last action."""
    table = []
    for actions in labels.actions:
        passive = passive_action(actions)
        chosen = len(actions) - 1 if passive is None else passive
        table += [float(action == chosen) for action in range(len(actions))]
    return np.array(table)
