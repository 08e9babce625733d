"""The value of a zero-sum game as a differentiable function of its numbers.

There are three layers. `_find` solves the game. `_equilibrium` is the same function, but refuses to
be differentiated. `_value` calls that, and has Danskin's rule as its derivative. So only a second
derivative reaches the refusal.
"""

import functools
import warnings
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.custom_derivatives import SymbolicZero
from jax.typing import ArrayLike

from kuhn_jax.autodiff import ConvergenceWarning
from kuhn_jax.autodiff.equilibrium import (
    Found,
    ValueInfo,
    by_best_method,
    careful_policy,
    iterated,
)
from kuhn_jax.autodiff.odds import sets_odds
from kuhn_jax.core import checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.evaluation import expected_value
from kuhn_jax.core.game import Game, is_zero_sum
from kuhn_jax.core.policy import Policy
from kuhn_jax.core.underflow import underflows
from kuhn_jax.engine.hyperparameters import Hyperparameters
from kuhn_jax.solvers import Solver
from kuhn_jax.solvers.default import default_solver

_ITERATIONS = 200_000


class _Options(NamedTuple):
    """The arguments of `game_value` that are never traced."""

    iterations: int
    may_be_exact: bool
    return_info: bool


def game_value(
    game: Game,
    solver: Solver | None = None,
    *,
    tolerance: ArrayLike | None = None,
    iterations: int = _ITERATIONS,
    return_info: bool = False,
) -> Any:
    """Player 0's equilibrium payoff in a two-player zero-sum game, differentiable in its numbers.

    Small games are solved exactly, on the host. Larger ones are iterated, and solved exactly only
    where that falls short. The answer is the same under `jit`, `vmap`, `grad` and `scan`.

    By Danskin's rule the derivative is that of the expected payoff with the equilibrium held
    fixed, so it costs one more evaluation and no memory per iteration. At a kink it is the slope
    for one of the equilibria; `value_slopes` gives both sides. A second derivative raises.

    Args:
        game: a game or a batch. If a traced game turns out not to be zero-sum, its value is NaN.
        solver: the one to iterate with, by default DCFR+ or its predictive form. If you name one,
            or lower `iterations`, no game is solved exactly.
        tolerance: the exploitability to stop at, in payoff units. By default it is 2e-6 of the
            payoffs in play: their range, without stakes that the equilibrium avoids. On a hold'em
            flop it is 2e-5 of them.
        iterations: the most to run, 200,000 by default.
        return_info: whether to return `(value, info)`, with the accuracy reached. Without it, a
            value that misses the tolerance is NaN, and so are its derivatives.

    Returns:
        The value, `[*batch]` in payoff units; with `return_info`, that and a `ValueInfo`.

    >>> round(float(jax.grad(lambda bet: kj.game_value(kj.games.kuhn(bet=bet)))(0.5)), 3)
    -0.06
    """
    if tolerance is not None:
        tolerance = checks.real("tolerance", tolerance, at_least=0)
    hyperparameters = Hyperparameters.of(default_solver(game) if solver is None else solver)
    iterations = checks.count("iterations", iterations, 1)
    may_be_exact = solver is None and iterations >= _ITERATIONS
    options = _Options(iterations, may_be_exact, return_info)
    if checks.is_traced((game, hyperparameters, tolerance)):
        value, info = _value(options, game, hyperparameters, tolerance)
    else:  # A `custom_jvp` function would round the game's float64 numbers on the way in.
        value, info, _ = _find(options, game, hyperparameters, tolerance)
    return (value, info) if return_info else value


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _value(
    options: _Options, game: Game, solver: Hyperparameters, tolerance: Any
) -> tuple[Array, ValueInfo]:
    found = _equilibrium(options, game, solver, tolerance)
    return found.value, found.info


@functools.partial(_value.defjvp, symbolic_zeros=True)
def _danskin(options: _Options, primals: tuple, tangents: tuple) -> tuple[Any, Any]:
    """The value's derivative: that of the expected payoff, with the equilibrium held fixed.

    The *stakes* are the numbers that change payoffs, and the *odds* those that change
    probabilities. A slope in the odds needs an equilibrium that also plays well after very rare
    outcomes.
    """
    game, solver, tolerance = primals
    game_tangent, _, _ = tangents
    found = _equilibrium(options, game, solver, tolerance)

    moving = {k: x for k, x in game_tangent.numbers.items() if not isinstance(x, SymbolicZero)}
    odds = {name: x for name, x in moving.items() if sets_odds(game, name)}
    stakes = {name: x for name, x in moving.items() if name not in odds}
    slope = jnp.zeros_like(found.value)
    if stakes:
        slope += _slope(game, stakes, found.policy, found.value)
    if odds:
        careful = careful_policy(game, tuple(odds), solver, options.iterations, found.policy)
        slope += _slope(game, odds, careful, found.value)
    return (found.value, found.info), (slope, jax.tree.map(_zero_tangent, found.info))


def _zero_tangent(x: Array) -> np.ndarray:
    """JAX wants the dtype `float0` for the tangent of a whole number or a boolean."""
    return np.zeros(x.shape, x.dtype if x.dtype.kind == "f" else jax.dtypes.float0)


@jax.jit
def _slope(game: Game, tangents: dict[str, Array], policy: Policy, value: Array) -> Array:
    """How fast the policy's payoff changes as some numbers move; NaN where the value is."""

    def payoff(moving: dict[str, Array]) -> Array:
        return expected_value(Game(game.shape, game.numbers | moving), policy)[..., 0]

    at = {name: game.numbers[name] for name in tangents}
    _, slope = jax.jvp(payoff, (at,), (tangents,))
    return slope * jnp.where(jnp.isnan(value), jnp.nan, 1)


def _find(options: _Options, game: Game, solver: Hyperparameters, tolerance: Any) -> Found:
    """The value and the equilibrium, with NaN for a value that cannot be trusted."""
    zero_sum = game.players == 1 or is_zero_sum(game)
    if zero_sum is False:
        raise InputError(f"only a two-player zero-sum game has a value, and {game.name} is not one")
    find = by_best_method if options.may_be_exact else iterated
    value, info, policy = find(game, solver, options.iterations, tolerance)

    # The linear program works in float64, so it also solves games whose value float32 cannot hold.
    is_too_small = underflows(game)
    if is_too_small.any():
        value = jnp.where(is_too_small, jnp.nan, value)
    info = info._replace(converged=info.converged & jnp.isfinite(value))

    if zero_sum is None:  # The payoffs are traced, so it is known only when the code runs.
        has_value = game.shape.constant_sum(game.numbers)
        value = jnp.where(has_value, value, jnp.nan)
        info = info._replace(converged=info.converged & has_value)
    if not options.return_info:
        value = jnp.where(info.converged, value, jnp.nan)
        if not checks.is_traced(info):
            _warn_unless_converged(info)
    return Found(value, info, policy)


def _warn_unless_converged(info: ValueInfo) -> None:
    missed = ~np.asarray(info.converged)
    if missed.any():
        exploitability = np.asarray(info.exploitability)[missed].max()
        iterations = np.asarray(info.iterations)[missed].max()
        warnings.warn(
            f"game_value has not converged, and gives NaN: exploitability is {exploitability:.2g} "
            f"after {iterations:,} iterations; raise iterations or tolerance, use float64, or "
            "pass return_info=True for the value that was reached",
            ConvergenceWarning,
            stacklevel=2,
        )


_equilibrium = jax.custom_jvp(_find, nondiff_argnums=(0,))


@_equilibrium.defjvp
def _refuse_second_derivative(options: _Options, primals: tuple, tangents: tuple) -> Any:
    raise InputError(
        "game_value has no second derivative: that needs the equilibrium's own derivative, which "
        "may not exist. Differentiate through regularized_equilibrium instead."
    )
