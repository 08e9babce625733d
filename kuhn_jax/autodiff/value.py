"""The value of a zero-sum game as a differentiable function of its numbers."""

import functools
import warnings
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Bool, Float, Int

from kuhn_jax.autodiff import ConvergenceWarning
from kuhn_jax.core import checks
from kuhn_jax.core.evaluation import expected_value
from kuhn_jax.core.game import Game, is_zero_sum
from kuhn_jax.core.policy import Policy
from kuhn_jax.engine.hyperparameters import Hyperparameters
from kuhn_jax.engine.recipe import Setup
from kuhn_jax.engine.runs import key_words
from kuhn_jax.engine.solve import drive
from kuhn_jax.solvers import Solver, dcfr

RELATIVE_TOLERANCE = 2e-6


class ValueInfo(NamedTuple):
    """The accuracy reached. The true value lies within `nash_conv` of the one returned."""

    exploitability: Float[Array, "*batch"]
    nash_conv: Float[Array, "*batch"]
    iterations: Int[Array, "*batch"]
    converged: Bool[Array, "*batch"]


def game_value(
    game: Game,
    solver: Solver | None = None,
    *,
    tolerance: ArrayLike | None = None,
    iterations: int = 200_000,
    return_info: bool = False,
) -> Any:
    """Player 0's equilibrium payoff in a two-player zero-sum game, differentiable in its numbers.

    By Danskin's rule the derivative is that of the expected payoff with the equilibrium held
    fixed, so it costs one more evaluation and no memory per iteration. At a kink it lies between
    the two slopes that `value_slopes` gives. The rule is first-order: a second derivative raises.

    Args:
        game: a game or a batch. If a traced game turns out not to be zero-sum, its value is NaN.
        solver: discounted CFR by default.
        tolerance: the exploitability to stop at, in payoff units; 2e-6 of the range by default.
        iterations: the most to run. Outside `jit` and `vmap`, stopping short gives a warning.
        return_info: whether to return `(value, info)`, with the accuracy reached.

    >>> round(float(jax.grad(lambda bet: kj.game_value(kj.games.kuhn(bet=bet)))(0.5)), 3)
    -0.06
    """
    if tolerance is not None:
        tolerance = checks.real("tolerance", tolerance, at_least=0)
    hyperparameters = Hyperparameters.of(dcfr() if solver is None else solver)
    value, info = _value(
        checks.count("iterations", iterations, 1), game, hyperparameters, tolerance
    )
    return (value, info) if return_info else value


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _value(
    iterations: int, game: Game, solver: Hyperparameters, tolerance: Any
) -> tuple[Array, ValueInfo]:
    return _equilibrium(iterations, game, solver, tolerance)[:2]


@_value.defjvp
def _danskin(iterations: int, primals: tuple, tangents: tuple) -> tuple[Any, Any]:
    value, info, policy = _equilibrium(iterations, *primals)
    slope = _slope(primals[0], tangents[0], policy, value)
    still = jax.tree.map(
        lambda x: np.zeros(x.shape, x.dtype if x.dtype.kind == "f" else jax.dtypes.float0), info
    )
    return (value, info), (slope, still)


@jax.jit
def _slope(game: Game, tangent: Game, policy: Policy, value: Array) -> Array:
    _, slope = jax.jvp(lambda game: expected_value(game, policy)[..., 0], (game,), (tangent,))
    return slope * jnp.where(jnp.isnan(value), jnp.nan, 1)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _equilibrium(
    iterations: int, game: Game, solver: Hyperparameters, tolerance: Any
) -> tuple[Array, ValueInfo, Policy]:
    zero_sum = game.players == 1 or is_zero_sum(game)
    if zero_sum is False:
        raise ValueError(f"only a two-player zero-sum game has a value, and {game.name} is not one")
    if tolerance is None:
        tolerance = RELATIVE_TOLERANCE * game.payoff_range
    # Fewer checkpoints early on keep a lucky dip in exploitability from ending the run.
    checkpoints = np.unique(np.geomspace(min(iterations, 200), iterations, 24).round().astype(int))
    setup = Setup(game, solver, tolerance)
    solution = drive(setup, key_words(0), checkpoints, iterations, reversible=False)
    value, converged = solution.value, solution.exploitability <= tolerance
    if zero_sum is None:
        value = jnp.where(game.shape.constant_sum(game.numbers), value, jnp.nan)
    if not checks.is_traced(converged) and not converged.all():
        warnings.warn(
            f"game_value has not converged: exploitability is {solution.exploitability.max():.2g} "
            f"after {iterations:,} iterations; raise iterations or tolerance",
            ConvergenceWarning,
            stacklevel=2,
        )
    return (
        value,
        ValueInfo(solution.exploitability, solution.nash_conv, solution.iterations, converged),
        solution.policy,
    )


@_equilibrium.defjvp
def _refuse(iterations: int, primals: tuple, tangents: tuple) -> Any:
    raise ValueError(
        "game_value has no second derivative: that needs the equilibrium's own derivative, which "
        "may not exist. Differentiate through regularized_equilibrium instead."
    )
