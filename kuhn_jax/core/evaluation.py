"""Exact values, best responses and exploitability of any policy.

The public functions broadcast a batch of games against a batch of policies. Those under
"In blocks" take a single run. Concrete arrays that are not probabilities are refused.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from kuhn_jax.core import checks, simplex
from kuhn_jax.core.batch import map_runs, own_axes
from kuhn_jax.core.game import Game, centred, locks, plans, prepared, treeplexes, utilities
from kuhn_jax.core.indexing import largest
from kuhn_jax.core.policy import Policy, as_policy, from_blocks, obeying, to_blocks
from kuhn_jax.core.tiling import call_in_tiles
from kuhn_jax.core.treeplex import Backup, Blocks, Utilities
from kuhn_jax.core.validity import checked_policy

TREMBLE = 1e-4  # How often a player who slips picks an action at random.


def expected_value(game: Game, policy: Sequence[Any]) -> Float[Array, "*batch player"]:
    """Each player's expected payoff, in the game's own units.

    Returns:
        The payoffs per hand, `[*batch, player]`.
    """
    values = evaluate_tables(_expected_value, game, checked_policy(game, policy))
    _, offsets = centred(game)
    if offsets is None:
        return values
    return values + jnp.asarray(offsets, values.dtype)


def nash_conv(game: Game, policy: Sequence[Any]) -> Float[Array, "*batch"]:
    """The sum over players of what each gains by switching to a best response.

    Returns:
        That gain per hand in the game's own units, `[*batch]`; never below 0.

    >>> game = kj.games.kuhn()
    >>> round(float(kj.nash_conv(game, kj.uniform_policy(game))) * 12, 4)
    11.0
    """
    return evaluate_tables(_nash_conv, game, checked_policy(game, policy))


def exploitability(game: Game, policy: Sequence[Any]) -> Float[Array, "*batch"]:
    """NashConv over the number of players, as in OpenSpiel. It is 0 exactly at an equilibrium.

    Returns:
        A player's mean gain per hand in the game's own units, `[*batch]`.
    """
    return nash_conv(game, policy) / game.players


def best_response(game: Game, policy: Sequence[Any], player: int) -> Policy:
    """`policy` with `player`'s part replaced by a best response. Exact ties are split evenly.

    Where the others' play never leads, any action is a best response. There it is the best against
    others who slip, and take each of their actions now and then.

    Returns:
        A whole policy: one `[*batch, action]` array of probabilities per player.

    >>> game = kj.games.kuhn()
    >>> response = kj.best_response(game, kj.uniform_policy(game), 0)
    >>> round(float(kj.expected_value(game, response)[0]), 6)
    0.5
    """
    player = checks.count("player", player, 0, game.players - 1)
    policy = checked_policy(game, policy, player)
    return _across_batch(_best_response, centred(game)[0], policy, (player,))


def payoff_scale(game: Game, policy: Sequence[Any]) -> Float[Array, "*batch"]:
    """`scale_in_play`, across a batch."""
    return evaluate_tables(_scale_in_play, game, as_policy(game, policy))


def counterfactual_values(game: Game, policy: Sequence[Any]) -> Policy:
    """Each action's expected payoff, times the probability that chance and the others reach it.

    It is what CFR and gradient play learn from.

    Returns:
        One `[*batch, action]` array per player, laid out like a policy, in the game's own units.
    """
    return _across_batch(_action_values, game, checked_policy(game, policy), ())


def evaluate(function: Callable[..., Any], game: Game, policy: Policy, options: tuple = ()) -> Any:
    """`function(game, blocks, *options)` of a single run, across a batch, on the centred game."""
    return _across_batch(_in_blocks, centred(game)[0], policy, (function, *options))


def evaluate_tables(function: Callable[[Game, Policy], Any], game: Game, policy: Policy) -> Any:
    """As `evaluate`, for a function that takes the policy's tables as they are."""
    return _across_batch(function, centred(game)[0], policy, ())


def _in_blocks(game: Game, policy: Policy, function: Callable[..., Any], *options: Any) -> Any:
    return function(game, to_blocks(game, policy), *options)


def _across_batch(function: Callable[..., Any], game: Game, policy: Policy, options: tuple) -> Any:
    program = functools.partial(_evaluate_batch, function, options)
    return call_in_tiles(program, game.shape, game, policy)


@functools.partial(jax.jit, static_argnums=(0, 1))
def _evaluate_batch(
    function: Callable[..., Any], options: tuple, game: Game, policy: Policy
) -> Any:
    def one(game: Game, policy: Policy) -> Any:
        return function(prepared(game), policy, *options)

    return map_runs(one, (game, policy), (own_axes(game), own_axes(policy, 1)))


def _expected_value(game: Game, policy: Policy) -> Array:
    return game.shape.passes.values(game, policy)


def _nash_conv(game: Game, policy: Policy) -> Array:
    return game.shape.passes.measure(game, policy).nash_conv


def _scale_in_play(game: Game, policy: Policy) -> Array:
    return game.shape.passes.scale_in_play(game, policy)


def _best_response(game: Game, policy: Policy, player: int) -> Policy:
    return game.shape.passes.best_response(game, policy, player)


def _action_values(game: Game, policy: Policy) -> Policy:
    return game.shape.passes.action_values(game, policy)


# In blocks


class Figures(NamedTuple):
    """Player 0's expected payoff, and NashConv."""

    value: Float[Array, ""]
    nash_conv: Float[Array, ""]

    @classmethod
    def of(cls, game: Game, played: Sequence[Array], best: Sequence[Array]) -> "Figures":
        """From each player's payoff and best response's. A zero-sum game needs only one payoff."""
        gain = sum(best) if game.shape.zero_sum else sum(best) - sum(played)
        return cls(played[0], jnp.maximum(gain, 0))  # It is below 0 only by rounding.


def own_values(game: Game, player: int, policy: Blocks, plans: Sequence[Blocks]) -> Backup:
    """Counterfactual values when the player follows `policy` against the others' plans."""
    earned = utilities(game, player, plans)
    return treeplexes(game)[player].backup(earned, simplex.expectation, policy)


def best_values(game: Game, player: int, plans: Sequence[Blocks]) -> Backup:
    """Counterfactual values when the player best responds to the others' plans."""
    return choosing(game, player, utilities(game, player, plans))


def careful_response(game: Game, policies: Sequence[Blocks], player: int) -> Policy:
    """`best_response`, for one run."""

    def slipping(block: Array) -> Array:
        return block + TREMBLE * (1 / len(block) - block)

    as_played = best_values(game, player, plans(game, policies)).actions
    with_slips = best_values(game, player, plans(game, jax.tree.map(slipping, policies))).actions
    responding = list(policies)
    responding[player] = tuple(map(careful_choice, as_played, with_slips))
    return obeying(game, from_blocks(game, responding))


def careful_choice(values: Array, if_they_slip: Array) -> Array:
    """Even play over the best actions, or where nothing is at stake, the best against slips."""
    is_unreached = largest(abs(values))[None] == 0
    return simplex.greedy(jnp.where(is_unreached, if_they_slip, values))


def greedy_responses(game: Game, policies: Sequence[Blocks]) -> Policy:
    """Every player's best response, with even play wherever the others never lead."""
    responses = []
    for player in range(game.players):
        values = best_values(game, player, plans(game, policies)).actions
        responses.append(tuple(simplex.greedy(block) for block in values))
    return obeying(game, from_blocks(game, responses))


def choosing(
    game: Game, player: int, earned: Utilities, rule: Callable[[Array], Array] = largest
) -> Backup:
    """The upward pass of a player who chooses by `rule` wherever a lock leaves the choice."""
    treeplex = treeplexes(game)[player]
    lock = locks(game)[player]
    if lock is None:
        return treeplex.backup(earned, rule)

    def unless_locked(values: Array, lock: Array) -> Array:
        return jnp.where(largest(lock) < 0, rule(values), simplex.expectation(values, lock))

    return treeplex.backup(earned, unless_locked, treeplex.split(lock))


def play_values(game: Game, policies: Sequence[Blocks]) -> list[Backup]:
    """Every player's counterfactual values under the profile."""
    reach = plans(game, policies)
    return [own_values(game, player, policy, reach) for player, policy in enumerate(policies)]


def scale_in_play(game: Game, policies: Sequence[Blocks]) -> Array:
    """What accuracy is judged against: the payoff range, without stakes that play avoids."""
    return game.shape.scale_in_play(game.numbers, plans(game, policies))


def measure(game: Game, policies: Sequence[Blocks]) -> Figures:
    """Player 0's expected payoff and the NashConv of one run's policies."""
    reach = plans(game, policies)
    best, played = [], []
    for player, treeplex in enumerate(treeplexes(game)):
        earned = utilities(game, player, reach)
        best.append(choosing(game, player, earned).value)
        if player == 0 or not game.shape.zero_sum:
            played.append(treeplex.backup(earned, simplex.expectation, policies[player]).value)
    return Figures.of(game, played, best)
