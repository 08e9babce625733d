"""The numbers on a game's history tree, on the host and in float64 whatever JAX's precision."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core.game import Game


class TreeNumbers(NamedTuple):
    chance: np.ndarray  # by chance edge
    payoffs: np.ndarray  # by terminal and player
    chance_reach: np.ndarray  # by terminal


@jax.jit
def tree_numbers(game: Game) -> tuple[Array, Array, Array]:
    """The fields of `TreeNumbers` for one game, traced."""
    shape, numbers = game.shape, game.numbers
    return (
        jnp.asarray(shape.all_chance(numbers)),
        jnp.asarray(shape.all_payoffs(numbers)),
        shape.chance_reach(numbers),
    )


def in_float64(game: Game) -> Game:
    return jax.tree.map(lambda x: np.asarray(x, np.float64), game)


def exact_numbers(game: Game) -> TreeNumbers:
    with jax.enable_x64(True):
        return TreeNumbers(*map(np.asarray, tree_numbers(in_float64(game))))
