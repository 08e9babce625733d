"""Exact one-sided derivatives of the value."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.autodiff import ConvergenceWarning
from kuhn_jax.autodiff.value import game_value
from kuhn_jax.core import checks
from kuhn_jax.core.exact_numbers import listed_numbers, with_reach
from kuhn_jax.core.game import Game, require_single
from kuhn_jax.exact.faces import slope
from kuhn_jax.exact.linear_program import SequenceForm

_STEP = 2.0**-42  # of x: far enough to be past a kink in spite of rounding
_STEP_IF_ITERATED = 1e-3  # The same, in spite of an iterative solver's error.


class Slopes(NamedTuple):
    """The value's one-sided derivatives, which differ at a kink.

    Attributes:
        left: from below.
        right: from above.
    """

    left: float
    right: float


@jax.jit
def _weighted_payoffs(game: Game) -> Array:
    """Player 0's payoff at each terminal, times the odds that chance and the locks give it."""
    numbers = with_reach(game.shape, listed_numbers(game))
    return jnp.asarray(numbers.payoffs[:, 0] * numbers.chance_reach)


def value_slopes(make_game: Callable[[Any], Game], at: float) -> Slopes:
    """The left and right derivatives of the value of `make_game(x)` at `x = at`.

    They differ at a kink, where the game has several equilibria that fare differently as x moves,
    or where `make_game` has one. They come from linear programs in float64, not from finite
    differences. On a side where the game's numbers jump, the slope is NaN, with a warning.

    A hold'em flop is too large for a linear program. Its slopes are the gradients of `game_value`
    just below and just above `at`, and are as accurate as that is.

    Returns:
        The floats `left` and `right`, in payoff units per unit of x.

    >>> [round(slope * 54, 6) for slope in kj.value_slopes(lambda b: kj.games.kuhn(bet=b), 1.0)]
    [-5.0, 1.0]
    """
    point = checks.real("at", at)
    if checks.is_traced(point) or point.ndim:
        raise checks.ArgumentError(
            "at must be one concrete number: linear programs cannot be traced", "at"
        )

    def weighted_payoffs(x: Array) -> Array:
        return _weighted_payoffs(make_game(x))

    def payoffs_and_change(x: Any) -> tuple[np.ndarray, np.ndarray]:
        return jax.device_get(jax.jvp(weighted_payoffs, (jnp.asarray(x),), (jnp.ones(()),)))

    def one_sided(side: int) -> float:
        """The slope to the left if `side` is -1, and to the right if it is 1."""
        step = side * _STEP * max(abs(float(point)), 1 / 64)
        near, change = payoffs_and_change(point + step)
        _, change_further_on = payoffs_and_change(point + 16 * step)
        slack = 1e-6 * (abs(change) + abs(here) + form.unit)
        is_continuous = abs(near - here) <= slack / 64
        has_steady_slope = abs(change_further_on - change) <= slack
        if (is_continuous & has_steady_slope).all():
            return side * slope(form, side * change) + 0.0  # -0.0 becomes 0.0.
        warnings.warn(
            f"the game's numbers have no {'left' if side < 0 else 'right'} derivative at {at}",
            ConvergenceWarning,
            stacklevel=3,
        )
        return np.nan

    with jax.enable_x64(True):
        game = make_game(float(point))
        require_single(game, "value_slopes")
    if game.shape.is_large:
        return _iterated_slopes(make_game, float(point))
    with jax.enable_x64(True):
        form = SequenceForm.of(game)
        here = np.asarray(weighted_payoffs(jnp.asarray(point)))
        return Slopes(one_sided(-1), one_sided(1))


def _iterated_slopes(make_game: Callable[[Any], Game], at: float) -> Slopes:
    """The gradients a little below and a little above, for a game that is too large for more."""
    gradient = jax.grad(lambda x: game_value(make_game(x)))
    step = _STEP_IF_ITERATED * max(abs(at), 1 / 64)
    return Slopes(float(gradient(at - step)), float(gradient(at + step)))
