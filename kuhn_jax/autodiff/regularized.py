"""The regularized equilibrium, with implicit derivatives.

It is the root of "log policy − log soft best response". Iterating that map diverges, so mirror
descent comes close at a mild temperature, and Newton's method follows the root down from there. The
same linear system gives the derivatives.
"""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.flatten_util import ravel_pytree
from jax.scipy.sparse.linalg import gmres
from jax.typing import ArrayLike
from jaxtyping import Bool, Float

from kuhn_jax.autodiff import ConvergenceWarning
from kuhn_jax.core import checks
from kuhn_jax.core.batch import map_runs, own_axes
from kuhn_jax.core.game import Game, centred, prepared
from kuhn_jax.core.policy import Policy, policy_from_logits
from kuhn_jax.solvers.building_blocks import soft_response
from kuhn_jax.solvers.mirror import MMD

_WARM_UP = 1000
_DENSE_ROWS = 1500  # up to here LU beats GMRES, and is safer in float32
_HALVINGS = 20
_MOST_DROPS = 60
_MILD = 1 / 500  # of the payoff range: the temperature down to which the warm-up is enough
_UNLIKELY = -60.0  # Newton's method does not tell lower logits apart


class RegularizedInfo(NamedTuple):
    """The accuracy reached.

    Attributes:
        residual: the largest gap between a probability and its soft best response.
        converged: whether that is within the tolerance.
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

    In a two-player zero-sum game it is unique and smooth; for a matrix game it is the logit
    quantal response. Other games may have several, and this finds at most one. Derivatives of any
    order, in the game's numbers and the temperature, come from the implicit function theorem.

    Args:
        game: a game or a batch.
        temperature: in payoff units; it broadcasts against the batch.
        tolerance: the residual that counts as converged: 1e-9 in float64 and 1e-4 in float32 by
            default. Outside a transform, missing it gives a warning.
        iterations: the most Newton steps to take at each temperature on the way.
        return_info: whether to return `(policy, info)`, with the residual.

    Returns:
        Probabilities `[*batch, row]` for each player; with `return_info`, those and a
        `RegularizedInfo`.

    >>> policy = kj.regularized_equilibrium(kj.games.kuhn(), 0.1)
    >>> round(float(policy[0][1]), 4)  # how often a Jack bets
    0.2464
    """
    temperature = checks.real("temperature", temperature, above=0)
    if tolerance is None:
        tolerance = 1e-9 if checks.is_x64() else 1e-4
    tolerance = checks.real("tolerance", tolerance, at_least=0)
    policy, residual = _equilibria(
        centred(game)[0], temperature, checks.count("iterations", iterations, 0)
    )
    info = RegularizedInfo(residual, residual <= tolerance)
    if not checks.is_traced(info) and not info.converged.all():
        warnings.warn(
            f"regularized_equilibrium has not converged: the residual is {residual.max():.2g}; "
            "raise the temperature or iterations, or use float64",
            ConvergenceWarning,
            stacklevel=2,
        )
    return (policy, info) if return_info else policy


@jax.jit
def _equilibria(game: Game, temperature: Array, iterations: Array) -> tuple[Policy, Array]:
    return map_runs(_equilibrium, (game, temperature, iterations), (own_axes(game), 0, 0))


def _equilibrium(game: Game, temperature: Array, iterations: Array) -> tuple[Policy, Array]:
    game = prepared(game)
    mild = lax.stop_gradient(jnp.maximum(temperature, _MILD * game.payoff_range))
    guess, unravel = ravel_pytree(_warm_up(lax.stop_gradient(game), mild))
    if not len(guess):
        return unravel(guess), jnp.zeros(())

    def response(logits: Array, game: Game, temperature: Array) -> Array:
        policy = policy_from_logits(game, unravel(logits))
        return ravel_pytree(soft_response(game, policy, temperature))[0]

    def gap(logits: Array, game: Game, temperature: Array) -> Array:
        return logits - jnp.maximum(response(logits, game, temperature), _UNLIKELY)

    def root(_: Any, guess: Array) -> Array:
        fixed, goal = lax.stop_gradient((game, temperature))
        return _cooled(lambda z, t: gap(z, fixed, t), guess, mild, goal, iterations)

    logits = lax.custom_root(lambda z: gap(z, game, temperature), guess, root, _solve_linear)
    logits = jnp.where(logits < _UNLIKELY + 1, response(logits, game, temperature), logits)
    policy = policy_from_logits(game, unravel(logits))
    gaps = ravel_pytree(policy)[0] - jnp.exp(response(logits, game, temperature))
    return policy, jnp.abs(lax.stop_gradient(gaps)).max()


def _cooled(
    function: Callable[[Array, Array], Array], guess: Array, start: Array, goal: Array, steps: Array
) -> Array:
    """The root at the temperature `goal`. Where a drop loses it, a smaller one is tried."""

    def drop(carry: tuple[Array, ...]) -> tuple[Array, ...]:
        point, reached, factor, tries = carry
        temperature = jnp.maximum(reached * factor, goal)
        root = _newton(lambda z: function(z, temperature), point, steps)
        found = (jnp.abs(function(root, temperature)).max() < 0.1) | (tries == 0)
        factor = jnp.where(found, jnp.maximum(factor**1.5, 1 / 16), jnp.sqrt(factor))
        point, reached = jnp.where(found, root, point), jnp.where(found, temperature, reached)
        return point, reached, factor, tries + 1

    def going(carry: tuple[Array, ...]) -> Array:
        return (carry[1] > goal) & (carry[2] < 0.99) & (carry[3] < _MOST_DROPS)

    first: Any = (jnp.maximum(guess, _UNLIKELY), 2 * start, jnp.full((), 0.5), jnp.int32(0))
    return lax.while_loop(going, drop, first)[0]


def _warm_up(game: Game, temperature: Array) -> Policy:
    solver = MMD("uniform", temperature, jnp.asarray(2.0))
    state = solver.init(game, jax.random.key(0), _WARM_UP)
    return lax.fori_loop(0, _WARM_UP, lambda _, state: solver.step(game, state), state).log_policy


def _newton(function: Callable[[Array], Array], guess: Array, iterations: Array) -> Array:
    """Damped Newton steps, until one no longer shrinks the residual."""

    def step(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        point, count, _ = carry
        residual, jacobian = jax.linearize(function, point)
        direction, size = _solve_linear(jacobian, residual), jnp.linalg.norm(residual)

        def too_long(length: Array) -> Array:
            shrinks = (
                jnp.linalg.norm(function(point - length * direction)) < (1 - length / 4) * size
            )
            return ~shrinks & (length > 2.0**-_HALVINGS)

        length = lax.while_loop(too_long, lambda length: length / 2, jnp.ones(()))
        moved = length > 2.0**-_HALVINGS
        return jnp.where(moved, point - length * direction, point), count + 1, moved

    start = (guess, jnp.int32(0), jnp.bool_(True))
    return lax.while_loop(lambda carry: carry[2] & (carry[1] < iterations), step, start)[0]


def _solve_linear(matvec: Callable[[Array], Array], vector: Array) -> Array:
    if len(vector) <= _DENSE_ROWS:
        return jnp.linalg.solve(jax.vmap(matvec, out_axes=1)(jnp.eye(len(vector))), vector)

    def iterate(matvec: Callable[[Array], Array], vector: Array) -> Array:
        size = jnp.maximum(jnp.abs(vector).max(), jnp.finfo(vector.dtype).tiny)
        tolerance = float(jnp.finfo(vector.dtype).eps) ** 0.75
        return (
            size
            * gmres(
                matvec,
                vector / size,
                tol=tolerance,
                restart=100,
                maxiter=20,
                solve_method="incremental",
            )[0]
        )

    return lax.custom_linear_solve(matvec, vector, iterate, iterate)
