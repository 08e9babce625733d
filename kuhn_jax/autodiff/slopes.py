"""Exact one-sided derivatives of the value."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core import checks
from kuhn_jax.core.exact_numbers import tree_numbers
from kuhn_jax.core.game import Game, require_single
from kuhn_jax.exact.linear_program import SequenceForm


class Slopes(NamedTuple):
    left: float
    right: float


def value_slopes(make_game: Callable[[Any], Game], at: float) -> Slopes:
    """The left and right derivatives of the value of `make_game(x)` at `x = at`.

    They differ at a kink, where the game has several equilibria that fare differently as x moves.
    They come from linear programs in float64, not from finite differences.

    >>> [round(slope * 54, 6) for slope in kj.value_slopes(lambda b: kj.games.kuhn(bet=b), 1.0)]
    [-5.0, 1.0]
    """
    point = checks.real("at", at)
    if checks.is_traced(point) or point.ndim:
        raise checks.ArgumentError(
            "at must be one concrete number: linear programs cannot be traced", "at"
        )

    def weighted_payoffs(x: Array) -> Array:
        _, payoffs, reach = tree_numbers(make_game(x))
        return payoffs[:, 0] * reach

    with jax.enable_x64(True):
        game = make_game(float(point))
        require_single(game, "value_slopes")
        program = SequenceForm(game)
        change = np.asarray(jax.jvp(weighted_payoffs, (jnp.asarray(point),), (jnp.ones(()),))[1])
    return Slopes(-program.slope(-change), program.slope(change))
