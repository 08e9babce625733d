"""The agent logit equilibrium (McKelvey and Palfrey, 1998).

An action's score is the rationality times its expected payoff, given that its infoset is reached.
Sharp players reach some infosets with probabilities far below the smallest float. So beliefs are
computed from logarithms, on the history tree.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike
from jaxtyping import Bool, Float, Int

from kuhn_jax.autodiff import continuation, logit
from kuhn_jax.autodiff.regularized import sequence_form
from kuhn_jax.core import checks
from kuhn_jax.core.game import Game, locks, treeplexes
from kuhn_jax.core.indexing import take
from kuhn_jax.core.policy import from_blocks, in_locked
from kuhn_jax.core.tree import TERMINAL, HistoryTree, TooLargeError
from kuhn_jax.core.treeplex import Blocks

MAX_ROWS = 20_000
MAX_HISTORIES = 200_000
_NEWTON_ITERATIONS = 20


class QuantalInfo(NamedTuple):
    """How far the principal branch was followed, and the accuracy there.

    Attributes:
        residual: the largest gap between a probability and its logit response, or the largest
            change that Newton's method would still make to one, if that is less.
        converged: whether the rationality was reached, with a residual within 1e-9 in float64, or
            1e-4 in float32.
        rationality: that of the policy. It is less than was asked for if the branch was lost.
        steps: how many steps along the branch were tried.
    """

    residual: Float[Array, "*batch"]
    converged: Bool[Array, "*batch"]
    rationality: Float[Array, "*batch"]
    steps: Int[Array, "*batch"]


def quantal_response(game: Game, rationality: ArrayLike, *, return_info: bool = False) -> Any:
    """The agent logit equilibrium on the principal branch, for any payoffs and number of players.

    At each infoset, an action's probability is in proportion to exp(rationality × its expected
    payoff, given that the infoset is reached). A game may have several such policies. This is the
    first with that rationality on the curve that starts from uniform play at 0. Derivatives of any
    order, in the game's numbers and the rationality, come from the implicit function theorem.

    Args:
        game: a game or a batch, with at most 20,000 rows in its policy table and 200,000
            histories. Locked infosets keep their locks.
        rationality: at least 0, per unit of payoff; it broadcasts against the batch.
        return_info: whether to return `(policy, info)`.

    Returns:
        Probabilities `[*batch, row]` for each player, which are NaN in a game that has not
        converged. With `return_info`, the last policy that was found, and a `QuantalInfo`.

    >>> policy = kj.quantal_response(kj.games.kuhn(), 3.0)
    >>> round(float(policy[0][1]), 4)  # how often a Jack bets
    0.2248
    """
    rationality = checks.real("rationality", rationality, at_least=0)
    _check_size(game)
    if _is_simultaneous(game.shape.tree):
        # Every infoset is certain to be reached, so the two equilibria are the same.
        model = sequence_form(game)
    else:
        model = logit.Model(_scores, _start, continuation.CAREFUL)
    found = logit.principal_equilibrium(
        model, game, rationality, logit.default_tolerance(), _NEWTON_ITERATIONS
    )
    logit.warn_unless_converged(found, "quantal_response", "lower the rationality")
    if return_info:
        info = QuantalInfo(found.residual, found.converged, found.rationality, found.steps)
        return found.policy, info
    return logit.policy_or_nan(found)


def _check_size(game: Game) -> None:
    shape = game.shape
    # Counting the deals first spares building the tree of a game that is far too large.
    deals = math.prod(treeplex.hands for treeplex in shape.treeplexes)
    if shape.rows > MAX_ROWS:
        excess = f"{MAX_ROWS:,} rows in the policy table, and this game has {shape.rows:,}"
    elif deals > MAX_HISTORIES or len(shape.tree.parent) > MAX_HISTORIES:
        excess = f"{MAX_HISTORIES:,} histories, and this game has more"
    else:
        return
    raise TooLargeError(
        f"quantal_response takes at most {excess}; regularized_equilibrium takes larger games"
    )


def _is_simultaneous(tree: HistoryTree) -> bool:
    """Whether each player has one infoset, and every play passes through it."""
    return all(
        len(actions) == 1 and tree.last_move(player)[tree.terminals].all()
        for player, actions in enumerate(tree.actions)
    )


def _start(game: Game) -> list[Blocks]:
    """At rationality 0 every score is 0, so play is uniform."""
    return [treeplex.split(jnp.zeros(treeplex.size)) for treeplex in treeplexes(game)]


def _scores(game: Game, play: logit.Play, rationality: Array) -> list[Blocks]:
    """The rationality times each action's expected payoff, given that its infoset is reached."""
    shape, tree = game.shape, game.shape.tree
    chance = shape.all_chance(game.numbers)
    probabilities = tree.probabilities(chance, from_blocks(game, play.probabilities))
    values = _node_values(tree, probabilities, jnp.asarray(shape.all_payoffs(game.numbers)))
    reach = _reach(game, chance, play)

    scores = []
    for player, treeplex in enumerate(treeplexes(game)):
        nodes = np.flatnonzero(tree.player == player)
        children = np.flatnonzero(tree.mover == player)
        beliefs = _beliefs(tree, reach, player)
        weights = take(beliefs, np.searchsorted(nodes, tree.parent[children]))
        terms = weights * take(values[:, player], children)
        expected = jax.ops.segment_sum(terms, tree.move[children], treeplex.size)
        scores.append(treeplex.split(rationality * expected))
    return scores


class _Reach(NamedTuple):
    """The factors of each node's probability, kept apart so that none underflows.

    Attributes:
        log_choices: `[node, player]`, the log probability of the other players' free moves.
        log_odds: the log probability of chance's moves and of locked ones, without those of 0.
        zeros: how many moves of probability 0 lead to the node.
        possible: the product of those moves' probabilities, so 1 or 0. It carries their slopes.
    """

    log_choices: Array
    log_odds: Array
    zeros: Array
    possible: Array


def _reach(game: Game, chance: Array, play: logit.Play) -> _Reach:
    tree = game.shape.tree
    logs = jnp.concatenate([jnp.zeros(1 + len(chance)), *from_blocks(game, play.logs)])
    by_others = tree.mover[:, None] != np.arange(game.players)
    choices = jnp.where(by_others, take(logs, tree.edge_index)[:, None], 0)

    held = [
        jnp.ones(treeplex.size) if lock is None else in_locked(lock, lock, 1)
        for treeplex, lock in zip(treeplexes(game), locks(game))
    ]
    odds = tree.probabilities(chance, held)
    is_zero = odds == 0
    return _Reach(
        log_choices=_path_sums(tree, choices),
        log_odds=_path_sums(tree, jnp.log(jnp.where(is_zero, 1, odds))),
        zeros=_path_sums(tree, is_zero.astype(int)),
        possible=tree.reach(jnp.where(is_zero, odds, 1)),
    )


def _beliefs(tree: HistoryTree, reach: _Reach, player: int) -> Array:
    """The probability of each of the player's nodes, given that its infoset is reached.

    Where chance or a lock rules out a whole infoset, these are the limits as every move of
    probability 0 gets the same small probability. Only the nodes with the fewest such moves count.
    """
    nodes = np.flatnonzero(tree.player == player)
    infoset = tree.infoset[nodes]
    infosets = len(tree.actions[player])

    def across_infoset(reduce: Any, values: Array) -> Array:
        return take(reduce(values, infoset, infosets), infoset)

    zeros = take(reach.zeros, nodes)
    fewest = across_infoset(jax.ops.segment_min, zeros)
    is_counted = zeros == fewest

    def less_largest(logs: Array) -> Array:
        counted = jnp.where(is_counted, lax.stop_gradient(logs), -jnp.inf)
        return logs - across_infoset(jax.ops.segment_max, counted)

    logs = less_largest(take(reach.log_choices[:, player], nodes))
    logs = less_largest(logs + take(reach.log_odds, nodes))
    # Only a node that does not count can pass this cap, which keeps its weight at 0 and not NaN.
    logs = jnp.minimum(logs, np.log(jnp.finfo(logs.dtype).max) / 2)
    weights = jnp.exp(logs) * jnp.where(fewest == 0, take(reach.possible, nodes), is_counted)
    return weights / across_infoset(jax.ops.segment_sum, weights)


def _path_sums(tree: HistoryTree, terms: Array) -> Array:
    """The sum along each node's path, by pointer doubling. The root's term must be 0."""
    above = tree.parent
    while above.any():
        terms = terms + take(terms, above)
        above = above[above]
    return terms


def _node_values(tree: HistoryTree, probabilities: Array, payoffs: Array) -> Array:
    """The expected payoffs from each node on, `[node, player]`.

    Each round doubles how many moves ahead a node looks, so that a deep game needs few rounds.
    """
    is_terminal = tree.player == TERMINAL
    latest_terminal = np.maximum(np.cumsum(is_terminal) - 1, 0)
    values = jnp.where(is_terminal[:, None], take(payoffs, latest_terminal), 0)
    # `above` is each node's ancestor `distance` moves up, and `odds` those of the moves between.
    distance = 1
    above = tree.parent
    odds = probabilities
    while distance < len(tree.levels):
        deep = slice(tree.levels[distance].start, None)
        values = values.at[above[deep]].add(odds[deep, None] * values[deep])
        odds = odds * take(odds, above)
        above = above[above]
        distance *= 2
    return values
