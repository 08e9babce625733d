"""The protocol that every solver follows, and what the built-in ones share."""

import dataclasses
from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core import checks, simplex
from kuhn_jax.core.game import Game, treeplexes
from kuhn_jax.core.operators import STATIC
from kuhn_jax.core.policy import Policy, from_blocks
from kuhn_jax.core.treeplex import Blocks
from kuhn_jax.solvers.draws import key_words, uniform

Profile = list[Blocks]
"""One number per action for every player, in blocks."""


class Solver(Protocol):
    """A frozen pytree whose leaves are scalar hyperparameters, written for a single run.

    `solve` batches it over games, hyperparameters and seeds. The state is any pytree of arrays.
    A method `last_policy(game, state)` and a state field `iteration` are used where they exist.
    """

    def init(self, game: Game, key: Array, horizon: int) -> Any:
        """The state before the first iteration, for a run of `horizon` iterations."""

    def step(self, game: Game, state: Any) -> Any:
        """The state after one more iteration."""

    def policy(self, game: Game, state: Any) -> Sequence[Array]:
        """The policy that the method's guarantee is about."""


@dataclasses.dataclass(frozen=True, eq=False)
class BuiltIn:
    """What `solve` and a sweep may assume of a solver. User solvers get the cautious answers."""

    start: str = dataclasses.field(metadata=STATIC)

    lanes_last: ClassVar[bool] = True  # `step` and `policy` also take lanes on the last axis
    starts_on_host: ClassVar[bool] = False  # `init` also takes NumPy lanes, saving a program
    uses_horizon: ClassVar[bool] = False  # if not, a new horizon needs no new program

    def __post_init__(self) -> None:
        checks.one_of("init", self.start, ("uniform", "random"))

    @property
    def uses_seed(self) -> bool:
        return self.start == "random"

    @property
    def caveat(self) -> str:
        """Why the method may not converge even in a two-player zero-sum game."""
        return ""

    def profile(self, game: Game, state: Any) -> Profile:
        """`policy`, in blocks."""
        raise NotImplementedError

    def last_profile(self, game: Game, state: Any) -> Profile:
        """`last_policy`, in blocks."""
        return self.profile(game, state)

    def policy(self, game: Game, state: Any) -> Policy:
        return from_blocks(game, self.profile(game, state))

    def last_policy(self, game: Game, state: Any) -> Policy:
        return from_blocks(game, self.last_profile(game, state))

    def first_policy(self, game: Game, key: Any) -> Profile:
        """Uniform play, or a uniform draw from each simplex that is the same for every solver."""
        words = key_words(key)
        xp: Any = np if isinstance(words, np.ndarray) else jnp

        def block(player: int, rows: np.ndarray) -> Array:
            if self.start == "uniform":
                return xp.full(rows.shape + words.shape[1:], 1 / len(rows), checks.float_dtype())
            weights = -xp.log(uniform(words, player, rows))
            return weights / weights.sum(0, keepdims=True)

        layouts = enumerate(treeplex.layout for treeplex in treeplexes(game))
        return [tuple(block(p, rows) for rows in layout.table_rows) for p, layout in layouts]


def planned_horizon(solver: Solver, horizon: int) -> int:
    """The horizon to compile for: 0 for a solver that ignores it, so that programs are shared."""
    return horizon if getattr(solver, "uses_horizon", True) else 0


def zeros_like(profile: Profile) -> Profile:
    return jax.tree.map(lambda x: 0 * x, profile)


def per_lane(number: Any) -> Array:
    """A number per lane, shaped to broadcast against a block."""
    return jnp.expand_dims(number, (0, 1, 2))


def soft_maximum(values: Array, temperature: Array) -> Array:
    """The local rule of a soft best response: the best value of payoff + temperature × entropy."""
    temperature = per_lane(temperature)
    return temperature[0] * simplex.logsumexp(values / temperature)
