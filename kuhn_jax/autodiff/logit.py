"""The principal branch of a logit equilibrium, with implicit derivatives.

In a logit equilibrium each infoset's policy is the softmax of its actions' scores. The scores
depend on the policy and on a rationality, and each `Model` defines them in its own way. At
rationality 0 there is one equilibrium. The principal branch is the curve that starts there.
"""

import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.flatten_util import ravel_pytree

from kuhn_jax.autodiff import ConvergenceWarning, continuation, linear_systems
from kuhn_jax.autodiff.roots import known_root
from kuhn_jax.core import checks, simplex
from kuhn_jax.core.batch import batch_shape, flatten, is_eager, map_runs, own_axes, unflatten
from kuhn_jax.core.game import Game, centred, locks, prepared, treeplexes
from kuhn_jax.core.indexing import largest
from kuhn_jax.core.policy import Policy, from_blocks, in_locked, obeying, to_blocks
from kuhn_jax.core.treeplex import Blocks

_NUMBERS_AT_ONCE = 2**26  # This bounds the memory that a batch takes on an accelerator.


class Play(NamedTuple):
    """Every player's policy, with the locks in place. `logs` is 0 at locked infosets."""

    probabilities: list[Blocks]
    logs: list[Blocks]


class Model(NamedTuple):
    """A kind of logit equilibrium.

    Attributes:
        scores: every action's score, given one game, the play and the rationality.
        start: the scores in the equilibrium of one game at rationality 0.
        pace: how boldly the branch may be followed.
    """

    scores: Callable[[Game, Play, Array], list[Blocks]]
    start: Callable[[Game], list[Blocks]]
    pace: continuation.Pace


class Equilibrium(NamedTuple):
    """The end of the principal branch, as far as it could be followed.

    Attributes:
        residual: how far the policy is from being its own response, as a probability.
        rationality: that of the policy, which is less than was asked for if the branch was lost.
        steps: how many steps along the branch were tried.
    """

    policy: Policy
    residual: Array
    converged: Array
    rationality: Array
    steps: Array


class _Root(NamedTuple):
    """One game's `Equilibrium` as logits. It has `arrived` if the rationality was reached."""

    logits: Array
    residual: Array
    arrived: Array
    rationality: Array
    steps: Array


def default_tolerance() -> float:
    return 1e-9 if checks.is_x64() else 1e-4


def principal_equilibrium(
    model: Model, game: Game, rationality: Array, tolerance: float, iterations: int
) -> Equilibrium:
    """Where the principal branch first reaches `rationality`, across a batch.

    Sharp play magnifies rounding, so the work is done in float64 wherever JAX allows it. Inside a
    transformation it does not: there the caller's precision is used.
    """
    centred_game, _ = centred(game)
    arguments = (centred_game, rationality, tolerance, iterations)
    if checks.is_x64() or not is_eager(arguments):
        return _equilibria(model, *arguments)
    with jax.enable_x64(True):
        found = jax.device_get(_equilibria(model, *arguments))
    return jax.device_put(found)  # This rounds it to float32.


def policy_or_nan(found: Equilibrium) -> Policy:
    """The policy where it has converged. Elsewhere both it and its derivatives are NaN."""
    factor = jnp.where(found.converged, 1.0, jnp.nan)[..., None]
    return jax.tree.map(lambda own: own * factor, found.policy)


def warn_unless_converged(found: Equilibrium, function: str, advice: str) -> None:
    """Say why a result is NaN, where it can be read."""
    if checks.is_traced(found.converged) or found.converged.all():
        return
    message = f"{function} has not converged"
    if found.converged.ndim:
        message += f" in {(~found.converged).sum()} of {found.converged.size} games"
    if not checks.is_x64():
        advice += ", or use float64"
    warnings.warn(f"{message}; {advice}", ConvergenceWarning, stacklevel=3)


@functools.partial(jax.jit, static_argnames="model")
def _equilibria(
    model: Model, game: Game, rationality: Array, tolerance: Array, iterations: Array
) -> Equilibrium:
    """Find each game's root without derivatives, and then attach those to its policy."""
    arguments = (game, rationality)
    axes = (own_axes(game), 0)
    batch = batch_shape(arguments, axes)
    roots = lax.map(
        lambda run: _find_root(model, *run),
        lax.stop_gradient(flatten((*arguments, iterations), (*axes, 0), batch)),
        batch_size=_games_at_once(game),
    )
    roots = unflatten(roots, batch)
    policy = map_runs(functools.partial(_policy_at, model), (*arguments, roots.logits), (*axes, 1))
    converged = roots.arrived & (roots.residual <= tolerance)
    return Equilibrium(policy, roots.residual, converged, roots.rationality, roots.steps)


def _games_at_once(game: Game) -> int | None:
    """How many branches to follow side by side, or None for one after another.

    Side by side they all wait for the slowest, which pays only on an accelerator.
    """
    if jax.default_backend() == "cpu":
        return None
    return max(_NUMBERS_AT_ONCE // (game.shape.rows * game.shape.work + 1), 1)


def _find_root(model: Model, game: Game, rationality: Array, iterations: Array) -> _Root:
    """Follow the principal branch of one game."""
    game = prepared(game)
    first_scores = _zero_where_locked(game, model.start(game))
    start = _as_vector(jax.tree.map(simplex.log_softmax, first_scores))
    if game.shape.rows == 0:
        return _Root(start, jnp.zeros(()), jnp.bool_(True), rationality, jnp.int32(0))

    # The curve's parameter is the rationality times the payoff range, which has no units.
    stakes = game.payoff_range
    end = continuation.follow(
        continuation.Problem(
            equations=lambda point: _gap(model, game, point[:-1], point[-1] / stakes),
            start=jnp.append(start, 0),
            goal=rationality * stakes,
            pace=model.pace,
            iterations=iterations,
        )
    )
    logits = end.point[:-1]

    def distance_to(other: Array) -> Array:
        return jnp.abs(_as_vector(_policy(game, logits)) - _as_vector(_policy(game, other))).max()

    # A sharp response magnifies the rounding of a policy that is right to the last digit.
    # Newton's correction does not, so it counts where it is the smaller.
    residual = distance_to(logits - _gap(model, game, logits, rationality))
    correction = distance_to(logits + end.correction[:-1])
    return _Root(
        logits,
        residual=jnp.where(end.arrived, jnp.minimum(residual, correction), residual),
        arrived=end.arrived,
        rationality=jnp.where(end.arrived, rationality, end.point[-1] / stakes),
        steps=end.steps,
    )


def _policy_at(model: Model, game: Game, rationality: Array, root: Array) -> Policy:
    """The policy at a root of `_gap`, with derivatives by the implicit function theorem."""
    if game.shape.rows == 0:
        return _policy(game, root)
    game = prepared(game)

    def gap(parameters: tuple[Game, Array], logits: Array) -> Array:
        game, rationality = parameters
        return _gap(model, game, logits, rationality)

    return _policy(game, known_root(gap, _solve_scaled, (game, rationality), root))


def _solve_scaled(root: Array, product: Callable[[Array], Array], vector: Array) -> Array:
    """Solve a linear system with each unknown in units of its own logit.

    A forbidden action has a huge logit, and its equation would swamp the others if unscaled.
    """
    units = 1 + jnp.abs(root)

    def scaled(change: Array) -> Array:
        return product(units * change) / units

    return units * linear_systems.solve_differentiably(scaled, vector / units)


def _gap(model: Model, game: Game, logits: Array, rationality: Array) -> Array:
    """The logits less the scores, which are shifted at each infoset to be a log policy at a root.

    A log-softmax would do that too, but it bends ever more sharply as the rationality grows.
    This shift is linear in the scores, so Newton's method converges from much farther away.
    """

    def shifted(scores: Array, logits: Array) -> Array:
        scores = scores - lax.stop_gradient(largest(scores))[None]  # This only lessens rounding.
        excess = scores - simplex.log_softmax(logits)
        return scores - simplex.expectation(excess, simplex.softmax(logits))[None]

    blocks = _as_blocks(game, logits)
    play = Play(
        to_blocks(game, _policy(game, logits)),
        _zero_where_locked(game, jax.tree.map(simplex.log_softmax, blocks)),
    )
    # The logits of a locked infoset are never used, and following them would cost steps.
    scores = _zero_where_locked(game, model.scores(game, play, rationality))
    return logits - _as_vector(jax.tree.map(shifted, scores, blocks))


def _policy(game: Game, logits: Array) -> Policy:
    """The softmax of the logits at each infoset, with the locks in place."""
    return obeying(game, from_blocks(game, jax.tree.map(simplex.softmax, _as_blocks(game, logits))))


def _as_vector(arrays: Any) -> Array:
    return ravel_pytree(arrays)[0].astype(float)


def _as_blocks(game: Game, vector: Array) -> list[Blocks]:
    """The inverse of `_as_vector`, for every player's blocks."""
    like = [treeplex.split(jnp.zeros(treeplex.size)) for treeplex in treeplexes(game)]
    _, unravel = ravel_pytree(like)
    return unravel(vector)


def _zero_where_locked(game: Game, tables: list[Blocks]) -> list[Blocks]:
    result = []
    for treeplex, lock, blocks in zip(treeplexes(game), locks(game), tables):
        if lock is not None:
            pairs = zip(treeplex.split(lock), blocks)
            blocks = tuple(in_locked(held, 0, block) for held, block in pairs)
        result.append(blocks)
    return result
