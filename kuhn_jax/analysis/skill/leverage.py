"""Skill and luck leverage (Silver, arXiv 2511.11611), computed exactly on the history tree."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from kuhn_jax.core import checks, simplex
from kuhn_jax.core.batch import map_runs, own_axes
from kuhn_jax.core.evaluation import choosing
from kuhn_jax.core.game import Game, centred, treeplexes
from kuhn_jax.core.indexing import largest, take
from kuhn_jax.core.policy import obeying, uniform_policy
from kuhn_jax.core.tree import CHANCE, HistoryTree
from kuhn_jax.core.treeplex import Utilities

OUTCOMES = ("payoff", "win")
_ROUNDING = 32  # Two values tie if they are within so many units in the last place.


class SkillLuck(NamedTuple):
    """All on a scale where the measured player's outcome lies in [0, 1].

    Attributes:
        skill: K, what a best response gains over random play, against random play.
        luck: L, the gap between the kindest and the cruellest chance, under random play.
        index: S = (K − L)/(K + L), from −1 for pure chance to 1 for pure skill.
        volatility: Σ, the outcome's variance that is due to chance after the first decision.
        deal_variance: the part due to chance before any decision.
        decision_variance: the part due to the players' randomness.
    """

    skill: Float[Array, "*batch"]
    luck: Float[Array, "*batch"]
    index: Float[Array, "*batch"]  # type: ignore[assignment]
    volatility: Float[Array, "*batch"]
    deal_variance: Float[Array, "*batch"]
    decision_variance: Float[Array, "*batch"]


def skill_luck(game: Game, outcome: str = "payoff", player: int = 0) -> SkillLuck:
    """How much of a game is skill. It batches over the game's numbers and is differentiable.

    Args:
        outcome: "payoff" rescales the player's payoffs from their lowest to their highest; "win"
            counts 1, 1/2 and 0 for a gain, a tie and a loss.
        player: the seat that is measured. All others play at random.

    Returns:
        `SkillLuck`, whose fields are `[*batch]` arrays for one hand with outcomes on [0, 1].

    >>> round(float(kj.skill_luck(kj.games.kuhn()).index) * 19, 4)
    -13.0
    """
    outcome = checks.one_of("outcome", outcome, OUTCOMES)
    if outcome == "payoff":  # A win depends on the payoff's sign, which centring would change.
        game, _ = centred(game)
    return _batched(game, outcome, checks.count("player", player, 0, game.players - 1))


@functools.partial(jax.jit, static_argnums=(1, 2))
def _batched(game: Game, outcome: str, player: int) -> SkillLuck:
    return map_runs(lambda game: _skill_luck(game, outcome, player), (game,), (own_axes(game),))


def _skill_luck(game: Game, outcome: str, player: int) -> SkillLuck:
    tree = game.shape.tree
    score = _scores(game, outcome, player)
    # The barrier keeps XLA from folding passes over a large constant tree at compile time.
    chance, policy = lax.optimization_barrier(
        (game.shape.all_chance(game.numbers), list(uniform_policy(game)))
    )
    random = tree.probabilities(chance, policy)
    policy[player] = _best_response(game, player, random, score)
    skilled = tree.probabilities(chance, obeying(game, policy))

    values = _values(tree, skilled, score)
    skill = _above_rounding(values[0] - _values(tree, random, score)[0])
    kindest = _kindest(tree, random, score)
    cruellest = -_kindest(tree, random, -score)
    luck = _above_rounding(kindest - cruellest)
    index = (skill - luck) / jnp.where(skill + luck > 0, skill + luck, 1)

    # Each move adds its probability times its squared surprise to the outcome's variance.
    surprise = tree.reach(skilled) * (values - take(values, tree.parent)) ** 2
    is_after_a_decision = np.any([tree.last_move(p) > 0 for p in range(game.players)], axis=0)
    is_by_chance = tree.mover == CHANCE
    return SkillLuck(
        skill=skill,
        luck=luck,
        index=index,
        volatility=jnp.where(is_by_chance & is_after_a_decision, surprise, 0).sum(),
        deal_variance=jnp.where(is_by_chance & ~is_after_a_decision, surprise, 0).sum(),
        decision_variance=jnp.where(tree.mover >= 0, surprise, 0).sum(),
    )


def _scores(game: Game, outcome: str, player: int) -> Array:
    """The player's outcome at each terminal, on [0, 1]."""
    payoffs = jnp.asarray(game.shape.all_payoffs(game.numbers))[:, player]
    if outcome == "win":
        return (jnp.sign(payoffs) + 1) / 2
    spread = payoffs.max() - payoffs.min()
    return (payoffs - payoffs.min()) / jnp.where(spread > 0, spread, 1)


def _above_rounding(x: Array) -> Array:
    return jnp.where(x <= _ROUNDING / 4 * jnp.finfo(x.dtype).eps, 0, x)


def _values(tree: HistoryTree, probabilities: Array, score: Array) -> Array:
    return tree.backup(score, lambda values: tree.over_children(probabilities * values))


def _kindest(tree: HistoryTree, probabilities: Array, score: Array) -> Array:
    """The root's value when chance always picks the best outcome that is possible at all."""

    def rule(values: Array) -> Array:
        # Scores lie between −1 and 1, so an impossible outcome at −2 is never the best.
        possible = jnp.where(probabilities > 0, values, -2)
        best = tree.over_children(possible, jax.ops.segment_max)
        return jnp.where(tree.player == CHANCE, best, tree.over_children(probabilities * values))

    return tree.backup(score, rule)[0]


def _best_response(game: Game, player: int, probabilities: Array, score: Array) -> Array:
    """The player's best response for `score`, with ties up to rounding split evenly."""
    tree = game.shape.tree
    treeplex = treeplexes(game)[player]
    others = take(tree.reach(jnp.where(tree.mover == player, 1, probabilities)), tree.terminals)

    def action_values(by_terminal: Array) -> tuple[Array, ...]:
        last = tree.last_move(player)[tree.terminals]
        by_row = jax.ops.segment_sum(lax.stop_gradient(by_terminal), last, 1 + treeplex.size)[1:]
        earned = Utilities(jnp.zeros(treeplex.hands), treeplex.split(by_row))
        return choosing(game, player, earned).actions

    # An action's rounding error is in proportion to the probability that was summed into it.
    rounding = _ROUNDING * jnp.finfo(score.dtype).eps
    slacks = [rounding * largest(mass) for mass in action_values(others)]
    return treeplex.join(tuple(map(simplex.greedy, action_values(others * score), slacks)))
