"""Where a method starts: its `init` argument."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core import checks
from kuhn_jax.core.game import Game, treeplexes
from kuhn_jax.core.operators import STATIC
from kuhn_jax.core.policy import Policy, uniform_policy
from kuhn_jax.solvers.building_blocks import policy_from_plan
from kuhn_jax.solvers.randomness import uniform


def first_policy(game: Game, key: Array, init: str = "random") -> Policy:
    """A policy of arrays `[row]` to start one run from, the same for every solver.

    "random" is a uniform draw from each simplex, which depends only on the key and the game's
    shape. "uniform" is even play. Locks are left out, so that its logarithm is finite.
    """
    game = Game(game.shape, {})
    if checks.one_of("init", init, ("uniform", "random")) == "uniform":
        return uniform_policy(game)
    words, sizes = jax.random.key_data(key), (treeplex.size for treeplex in treeplexes(game))
    draws = [uniform(words, player, np.arange(size)) for player, size in enumerate(sizes)]
    return policy_from_plan(game, [-jnp.log(draw) for draw in draws])


@dataclasses.dataclass(frozen=True, eq=False)
class HasStart:
    """The field that holds a factory's `init`, and what follows from it."""

    start: str = dataclasses.field(metadata=STATIC)

    def __post_init__(self) -> None:
        checks.one_of("init", self.start, ("uniform", "random"))

    @property
    def uses_seed(self) -> bool:
        return self.start == "random"

    @property
    def uses_horizon(self) -> bool:
        return False
