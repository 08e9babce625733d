"""The regularized equilibrium: the logit equilibrium of the sequence form.

An action's score is its counterfactual value over the temperature, plus the entropy of the
player's own later play. The rationality is 1 / temperature.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Bool, Float

from kuhn_jax.autodiff import continuation, logit
from kuhn_jax.core import checks, simplex
from kuhn_jax.core.evaluation import choosing
from kuhn_jax.core.game import Game, is_zero_sum, plans, treeplexes, utilities
from kuhn_jax.core.treeplex import Blocks, Utilities


class RegularizedInfo(NamedTuple):
    """The accuracy reached.

    Attributes:
        residual: the largest gap between a probability and its soft best response, or the largest
            change that Newton's method would still make to one, if that is less.
        converged: whether the temperature was reached, with a residual within the tolerance.
    """

    residual: Float[Array, "*batch"]
    converged: Bool[Array, "*batch"]


def regularized_equilibrium(
    game: Game,
    temperature: ArrayLike,
    *,
    tolerance: float | None = None,
    iterations: int = 50,
    return_info: bool = False,
) -> Any:
    """The policy in which everyone maximizes payoff + temperature × own dilated entropy.

    In a two-player zero-sum game it is unique and smooth. Other games may have several, and this
    is the one on the principal branch, which is followed down from an infinite temperature. For a
    matrix game it is `quantal_response(game, 1 / temperature)`. Derivatives of any order, in the
    game's numbers and the temperature, come from the implicit function theorem.

    Args:
        game: a game or a batch.
        temperature: in payoff units; it broadcasts against the batch.
        tolerance: the residual that counts as converged: 1e-9 in float64 and 1e-4 in float32 by
            default.
        iterations: the most Newton steps to take at each temperature on the way.
        return_info: whether to return `(policy, info)`.

    Returns:
        Probabilities `[*batch, row]` for each player, which are NaN in a game that has not
        converged. With `return_info`, the last policy that was found, and a `RegularizedInfo`.

    >>> policy = kj.regularized_equilibrium(kj.games.kuhn(), 0.1)
    >>> round(float(policy[0][1]), 4)  # how often a Jack bets
    0.2464
    """
    temperature = checks.real("temperature", temperature, above=0)
    if tolerance is None:
        tolerance = logit.default_tolerance()
    found = logit.principal_equilibrium(
        sequence_form(game),
        game,
        1 / temperature,
        checks.real("tolerance", tolerance, at_least=0),
        checks.count("iterations", iterations, 0),
    )
    logit.warn_unless_converged(found, "regularized_equilibrium", "raise the temperature")
    if return_info:
        return found.policy, RegularizedInfo(found.residual, found.converged)
    return logit.policy_or_nan(found)


def sequence_form(game: Game) -> logit.Model:
    """The model of this equilibrium. A zero-sum game has only one, so no step can find another."""
    pace = continuation.BOLD if is_zero_sum(game) else continuation.CAREFUL
    return logit.Model(_scores, _start, pace)


def _scores(game: Game, play: logit.Play, rationality: Array) -> list[Blocks]:
    """Each action's counterfactual value times the rationality, plus the entropy after it."""

    def value_and_entropy(scores: Array, probabilities: Array, logs: Array) -> Array:
        return simplex.expectation(scores - logs, probabilities)

    reach = plans(game, play.probabilities)
    scores = []
    for player, treeplex in enumerate(treeplexes(game)):
        earned = jax.tree.map(lambda x: rationality * x, utilities(game, player, reach))
        own = (play.probabilities[player], play.logs[player])
        scores.append(treeplex.backup(earned, value_and_entropy, *own).actions)
    return scores


def _start(game: Game) -> list[Blocks]:
    """With no payoffs, an action's score is the most entropy that the play after it can have."""
    scores = []
    for player, treeplex in enumerate(treeplexes(game)):
        nothing = Utilities(jnp.zeros(treeplex.hands), treeplex.split(jnp.zeros(treeplex.size)))
        scores.append(choosing(game, player, nothing, simplex.logsumexp).actions)
    return scores
