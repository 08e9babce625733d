"""The value of a zero-sum game as a differentiable function of its numbers."""

import functools
import warnings
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.custom_derivatives import SymbolicZero
from jax.typing import ArrayLike

from kuhn_jax.autodiff import ConvergenceWarning
from kuhn_jax.autodiff.equilibrium import Found, ValueInfo, finished, for_odds, iterated
from kuhn_jax.core import checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.evaluation import expected_value
from kuhn_jax.core.game import Game, is_zero_sum
from kuhn_jax.core.policy import Policy
from kuhn_jax.core.shape import LOCK
from kuhn_jax.engine.hyperparameters import Hyperparameters
from kuhn_jax.solvers import Solver, dcfr

_ITERATIONS = 200_000


class _Effort(NamedTuple):
    iterations: int
    may_be_exact: bool
    reports: bool


def game_value(
    game: Game,
    solver: Solver | None = None,
    *,
    tolerance: ArrayLike | None = None,
    iterations: int = _ITERATIONS,
    return_info: bool = False,
) -> Any:
    """Player 0's equilibrium payoff in a two-player zero-sum game, differentiable in its numbers.

    By Danskin's rule the derivative is that of the expected payoff with the equilibrium held
    fixed, so it costs one more evaluation and no memory per iteration. At a kink it lies between
    the two slopes that `value_slopes` gives. The rule is first-order: a second derivative raises.

    Args:
        game: a game or a batch. If a traced game turns out not to be zero-sum, its value is NaN.
        solver: by default discounted CFR. Outside `jit` and `vmap`, the linear program then takes
            over where that falls short, unless `iterations` was lowered.
        tolerance: the exploitability to stop at, in payoff units. By default it is 2e-6 of the
            payoffs in play: their range, without stakes that the equilibrium avoids.
        iterations: the most to run, 200,000 by default. Stopping short gives a warning, or under
            `jit` with `return_info`, only `converged=False`.
        return_info: whether to return `(value, info)`, with the accuracy reached.

    Returns:
        The value, `[*batch]` in payoff units; with `return_info`, that and a `ValueInfo`.

    >>> round(float(jax.grad(lambda bet: kj.game_value(kj.games.kuhn(bet=bet)))(0.5)), 3)
    -0.06
    """
    if tolerance is not None:
        tolerance = checks.real("tolerance", tolerance, at_least=0)
    hyperparameters = Hyperparameters.of(dcfr() if solver is None else solver)
    iterations = checks.count("iterations", iterations, 1)
    effort = _Effort(iterations, solver is None and iterations >= _ITERATIONS, return_info)
    value, info = _value(effort, game, hyperparameters, tolerance)
    return (value, info) if return_info else value


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _value(
    effort: _Effort, game: Game, solver: Hyperparameters, tolerance: Any
) -> tuple[Array, ValueInfo]:
    return _equilibrium(effort, game, solver, tolerance)[:2]


def _danskin(effort: _Effort, primals: tuple, tangents: tuple) -> tuple[Any, Any]:
    (game, solver, _), (value, info, policy) = primals, _equilibrium(effort, *primals)
    moving = {k: x for k, x in tangents[0].numbers.items() if not isinstance(x, SymbolicZero)}
    slope = jnp.zeros_like(value)
    if names := [name for name in moving if name in game.shape.odds or name.startswith(LOCK)]:
        nearby, careful = for_odds(game, names, solver, effort.iterations, policy)
        slope += _slope(nearby, {name: moving.pop(name) for name in names}, careful, value)
    if moving:
        slope += _slope(game, moving, policy, value)
    still = jax.tree.map(
        lambda x: np.zeros(x.shape, x.dtype if x.dtype.kind == "f" else jax.dtypes.float0), info
    )
    return (value, info), (slope, still)


_value.defjvp(_danskin, symbolic_zeros=True)


@jax.jit
def _slope(game: Game, tangents: dict[str, Array], policy: Policy, value: Array) -> Array:
    def payoff(moving: dict[str, Array]) -> Array:
        return expected_value(Game(game.shape, game.numbers | moving), policy)[..., 0]

    _, slope = jax.jvp(payoff, ({name: game.numbers[name] for name in tangents},), (tangents,))
    return slope * jnp.where(jnp.isnan(value), jnp.nan, 1)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _equilibrium(effort: _Effort, game: Game, solver: Hyperparameters, tolerance: Any) -> Found:
    zero_sum = game.players == 1 or is_zero_sum(game)
    if zero_sum is False:
        raise InputError(f"only a two-player zero-sum game has a value, and {game.name} is not one")
    found = iterated(game, solver, effort.iterations, tolerance)
    warn = functools.partial(_warn, effort.iterations)
    if not checks.is_traced(found):
        found = finished(game, found, tolerance) if effort.may_be_exact else found
        warn(found.info)
    elif not effort.reports:
        zeros = jnp.zeros_like(found.value)
        call = functools.partial(jax.pure_callback, warn, zeros, vmap_method="broadcast_all")
        zeros = lax.cond(found.info.converged.all(), lambda _: zeros, call, found.info)
        found = found._replace(value=found.value + zeros)  # or the call would be dropped
    if zero_sum is None:
        value = jnp.where(game.shape.constant_sum(game.numbers), found.value, jnp.nan)
        found = found._replace(value=value)
    return found


def _warn(iterations: int, info: ValueInfo) -> np.ndarray:
    gaps, converged = np.asarray(info.exploitability), np.asarray(info.converged)
    if not converged.all():
        warnings.warn(
            f"game_value has not converged: exploitability is {gaps[~converged].max():.2g} "
            f"after {iterations:,} iterations; raise iterations or tolerance, or use float64",
            ConvergenceWarning,
            stacklevel=2,
        )
    return np.zeros_like(gaps)


@_equilibrium.defjvp
def _refuse(effort: _Effort, primals: tuple, tangents: tuple) -> Any:
    raise InputError(
        "game_value has no second derivative: that needs the equilibrium's own derivative, which "
        "may not exist. Differentiate through regularized_equilibrium instead."
    )
