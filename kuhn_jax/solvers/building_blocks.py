"""The parts that solvers are written from, ours and yours alike.

Each takes and gives one array `[*batch, row]` per player, in the order of the policy table's rows,
and is differentiable. What a step computes and does not use costs nothing, so
`regrets(game, policy)[player]` pays for that player alone. Every policy that they give or take
obeys the game's locks.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from kuhn_jax.core import simplex
from kuhn_jax.core.batch import map_runs, own_axes
from kuhn_jax.core.evaluation import choosing, evaluate, evaluate_tables, greedy_responses
from kuhn_jax.core.game import Game, centred, locks, plans, prepared, treeplexes, utilities
from kuhn_jax.core.policy import (
    Policy,
    as_policy,
    at_each_infoset,
    from_blocks,
    in_locked,
    obeying,
    to_blocks,
)
from kuhn_jax.core.tiling import call_in_tiles
from kuhn_jax.core.treeplex import Blocks, Utilities
from kuhn_jax.core.validity import checked_policy


def regrets(game: Game, policy: Sequence[Any]) -> Policy:
    """Each action's counterfactual value less its infoset's, in payoff units.

    Returns:
        Regrets `[*batch, row]` for each player, weighted by chance's and the others' reach.

    >>> game = kj.games.matrix([[2, 0], [0, 0]])
    >>> kj.regrets(game, kj.uniform_policy(game))[0].tolist()
    [0.5, -0.5]
    """
    return evaluate_tables(_regrets_of_run, game, as_policy(game, policy))


def regret_matching(game: Game, regrets: Sequence[Any]) -> Policy:
    """The policy in proportion to the positive regrets; uniform where there is none.

    Returns:
        Probabilities `[*batch, row]` for each player.

    >>> game = kj.games.matrix([[2, 0], [0, 0]])
    >>> [own.tolist() for own in kj.regret_matching(game, [[3, -1], [0, -2]])]
    [[1.0, 0.0], [0.5, 0.5]]
    """
    regrets = as_policy(game, regrets, "regrets")
    return obeying(game, call_in_tiles(_matched, game.shape, regrets))


def realization_plan(game: Game, policy: Sequence[Any]) -> Policy:
    """Each action's probability times that of its player's own moves before it.

    Returns:
        Weights in [0, 1], `[*batch, row]` for each player. Those of one infoset add up to the
        probability that the player's own moves lead there.

    >>> game = kj.games.kuhn()
    >>> kj.realization_plan(game, kj.uniform_policy(game))[0][4:8].tolist()
    [0.5, 0.5, 0.25, 0.25]
    """
    return call_in_tiles(_plans, game.shape, obeying(game, as_policy(game, policy)))


def policy_from_plan(game: Game, plan: Sequence[Any]) -> Policy:
    """The policy in proportion to a plan, or to a sum of plans; uniform where all of it is 0.

    Returns:
        Probabilities `[*batch, row]` for each player.
    """
    return obeying(game, call_in_tiles(_normalized, game.shape, as_policy(game, plan, "plan")))


def nearest_policy(game: Game, point: Sequence[Any]) -> Policy:
    """The policy closest to any numbers: their Euclidean projection at each infoset.

    Returns:
        Probabilities `[*batch, row]` for each player.
    """
    return obeying(game, at_each_infoset(simplex.project, as_policy(game, point, "point")))


def best_responses(game: Game, policy: Sequence[Any]) -> Policy:
    """Each player's best response to the others' part of `policy`. Exact ties are split evenly.

    Returns:
        Probabilities `[*batch, row]` for each player.
    """
    return evaluate(greedy_responses, game, checked_policy(game, policy))


def soft_response(
    game: Game, policy: Sequence[Any], temperature: ArrayLike, bonus: Sequence[Any] | None = None
) -> Policy:
    """The logarithm of each player's soft best response to the others' part of `policy`.

    It maximizes payoff + temperature × (dilated entropy + `bonus` · plan). With the logarithm of a
    policy as the bonus, that is payoff − temperature × the divergence from that policy: a step of
    mirror descent. The temperature is in payoff units.

    Returns:
        Natural logarithms of probabilities, `[*batch, row]` for each player.
    """
    bonus = None if bonus is None else as_policy(game, bonus, "bonus")
    return _soft_response(centred(game)[0], as_policy(game, policy), temperature, bonus)


def nash_conv_slopes(game: Game, policy: Sequence[Any], responses: Sequence[Any]) -> Policy:
    """The gradient of NashConv in the logits of `policy`, with each player's response held fixed.

    For best responses that is the whole gradient (Danskin). NashConv is then linear in each
    player's plan, so it takes one more upward pass, where autodiff would scatter.

    Returns:
        Payoff units per logit, `[*batch, row]` for each player; 0 at locked infosets.
    """
    return _slopes(
        centred(game)[0], as_policy(game, policy), as_policy(game, responses, "responses")
    )


def _regrets_of_run(game: Game, policy: Policy) -> Policy:
    return game.shape.passes.regrets(game, policy)


def _with_locked_rows(game: Game, tables: Policy, fill: Callable[[Array], Array]) -> Policy:
    """The tables, with `fill(lock)` in the locked rows."""
    filled = []
    for lock, table in zip(locks(game), tables):
        if lock is not None:
            table = in_locked(lock, fill(lock), table)
        filled.append(table)
    return Policy(filled, game.shape)


def _finite_log(x: Array) -> Array:
    return jnp.log(jnp.maximum(x, 1e-30))


@jax.jit
def _plans(policy: Policy) -> Policy:
    return map_runs(policy._shape.passes.plans, (policy,), (own_axes(policy, 1),))


@jax.jit
def _normalized(weights: Policy) -> Policy:
    return map_runs(weights._shape.passes.normalized, (weights,), (own_axes(weights, 1),))


@jax.jit
def _matched(regrets: Policy) -> Policy:
    return _normalized(jax.tree.map(lambda table: jnp.maximum(table, 0), regrets))


@jax.jit
def _soft_response(game: Game, policy: Policy, temperature: Array, bonus: Policy | None) -> Policy:
    axes = (own_axes(game), own_axes(policy, 1), 0, own_axes(bonus, 1))
    return map_runs(_soft_response_of_run, (game, policy, temperature, bonus), axes)


def _soft_response_of_run(
    game: Game, policy: Policy, temperature: Array, bonus: Policy | None
) -> Policy:
    reach = plans(game, to_blocks(game, policy))
    game = prepared(game)
    if bonus is not None:
        bonus = _with_locked_rows(game, bonus, jnp.zeros_like)
    log_policies = []
    for player, treeplex in enumerate(treeplexes(game)):
        earned = jax.tree.map(lambda payoff: payoff / temperature, utilities(game, player, reach))
        if bonus is not None:
            blocks = map(jnp.add, earned.blocks, treeplex.split(bonus[player]))
            earned = earned._replace(blocks=tuple(blocks))
        # A soft maximum in place of the maximum makes each action's value its logit.
        values = choosing(game, player, earned, simplex.logsumexp)
        log_policies.append(tuple(map(simplex.log_softmax, values.actions)))
    return _with_locked_rows(game, from_blocks(game, log_policies), _finite_log)


@jax.jit
def _slopes(game: Game, policy: Policy, responses: Policy) -> Policy:
    axes = (own_axes(game), own_axes(policy, 1), own_axes(responses, 1))
    return map_runs(_slopes_of_run, (game, policy, responses), axes)


def _slopes_of_run(game: Game, policy: Policy, responses: Policy) -> Policy:
    game = prepared(game)
    blocks = to_blocks(game, policy)
    played = plans(game, blocks)
    responding = plans(game, to_blocks(game, responses))
    slopes = []
    for player, treeplex in enumerate(treeplexes(game)):
        # The slope in a logit is the plan times the regret, in a game whose payoff is NashConv.
        by_sequence = _slope_in_plan(game, player, played, responding)
        regrets = treeplex.backup(by_sequence, simplex.expectation, blocks[player]).regrets
        slopes.append(tuple(map(jnp.multiply, played[player], regrets)))
    return _with_locked_rows(game, from_blocks(game, slopes), jnp.zeros_like)


def _slope_in_plan(
    game: Game, player: int, played: list[Blocks], responding: list[Blocks]
) -> Utilities:
    """NashConv's gradient in one player's plan: what the others' responses earn, less all play."""
    terms = []
    for other in range(game.players):
        if other != player:
            deviation = list(played)
            deviation[other] = responding[other]
            terms.append(utilities(game, player, deviation, payee=other))
    if not game.shape.zero_sum:  # In a zero-sum game, the payoffs of play cancel.
        for payee in range(game.players):
            terms.append(jax.tree.map(jnp.negative, utilities(game, player, played, payee)))
    return jax.tree.map(lambda *parts: functools.reduce(jnp.add, parts), *terms)
