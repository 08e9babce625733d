"""Where a method starts: its `init` argument."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core import checks
from kuhn_jax.core.evaluation import nash_conv
from kuhn_jax.core.game import Game, treeplexes
from kuhn_jax.core.operators import STATIC
from kuhn_jax.core.pickling import Pickled
from kuhn_jax.core.policy import Policy, as_policy, check_origin, uniform_policy
from kuhn_jax.core.registry import Vector
from kuhn_jax.core.shape import Shape
from kuhn_jax.solvers.building_blocks import policy_from_plan
from kuhn_jax.solvers.randomness import uniform

Init = str | Sequence[Any]
"""Where to start: "uniform", "random", or a policy, which may be a batch."""

_LEAST = 1e-6  # This is added to a probability before its logarithm, so that a 0 can grow again.
_MOST_AHEAD = 1e6


def first_policy(game: Game, key: Array, init: Init = "random") -> Policy:
    """A policy of arrays `[row]` to start one run from, the same for every solver.

    "random" is a uniform draw from each simplex, which depends only on the key and the game's
    shape. "uniform" is even play. Locks are left out, so that its logarithm is finite.

    Returns:
        Probabilities `[row]` for each player, with no batch axes.
    """
    game = Game(game.shape, {})
    if not isinstance(init, str):
        return policy_from_plan(game, as_policy(game, init, "init"))
    if checks.one_of("init", init, ("uniform", "random")) == "uniform":
        return uniform_policy(game)
    # Exponential weights, once normalized, are uniform on the simplex.
    words = jax.random.key_data(key)
    weights = []
    for player, treeplex in enumerate(treeplexes(game)):
        weights.append(-jnp.log(uniform(words, player, np.arange(treeplex.size))))
    return policy_from_plan(game, weights)


def head_start(game: Game, policy: Policy) -> Array:
    """How many times nearer an equilibrium the policy is than uniform play, by NashConv."""
    cold = nash_conv(game, uniform_policy(game))
    ratio = cold / jnp.maximum(nash_conv(game, policy), cold / _MOST_AHEAD)
    return jax.lax.stop_gradient(jnp.where(cold > 0, jnp.maximum(ratio, 1), 1))


@dataclasses.dataclass(frozen=True, eq=False)
class HasStart(Pickled):
    """The fields that hold a factory's `init`, and what follows from it.

    A policy is kept as `warm`, with all players' rows end to end. `start` is then the shape of
    the policy's game; or for plain arrays, which name no game, each player's number of rows.
    """

    start: Any = dataclasses.field(metadata=STATIC)
    warm: Vector | None = dataclasses.field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        # JAX rebuilds a solver from its fields, so `start` may be in its kept form already.
        if isinstance(self.start, Shape):
            return
        if not isinstance(self.start, tuple | list):
            checks.one_of("init", self.start, ("uniform", "random"))
            return
        if all(isinstance(size, int) for size in self.start):
            return

        # Probabilities may be a little out of bounds by rounding.
        tables = [checks.real("init", own, at_least=-1e-4, at_most=1.0001) for own in self.start]
        if any(table.ndim == 0 for table in tables):
            raise checks.ArgumentError("init must hold one array for each player", "init")
        sizes = tuple(table.shape[-1] for table in tables)
        origin = self.start._shape if isinstance(self.start, Policy) else sizes
        object.__setattr__(self, "start", origin)
        object.__setattr__(self, "warm", abs(checks.joined(tables)))

    def first_policy(self, game: Game, key: Array) -> Policy:
        if self.warm is None:
            return first_policy(game, key, self.start)
        sizes = self.start
        if isinstance(self.start, Shape):
            check_origin(game, self.start, "init")
            sizes = [treeplex.size for treeplex in self.start.treeplexes]
        parts = jnp.split(jnp.asarray(self.warm), np.cumsum(sizes)[:-1])
        return first_policy(game, key, parts)

    def first_logits(self, game: Game, key: Array) -> Policy:
        policy = self.first_policy(game, key)
        if self.warm is None:
            return jax.tree.map(jnp.log, policy)
        return jax.tree.map(lambda table: jnp.log(table + _LEAST), policy)

    @property
    def uses_seed(self) -> bool:
        return self.start == "random"

    @property
    def uses_horizon(self) -> bool:
        return False
