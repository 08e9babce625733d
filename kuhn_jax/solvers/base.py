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
from kuhn_jax.core.operators import static
from kuhn_jax.core.policy import Policy, from_blocks
from kuhn_jax.core.treeplex import Blocks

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

    start: str = static()

    lanes_last: ClassVar[bool] = True  # `step` and `policy` also take lanes on the last axis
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

    def first_policy(self, game: Game, key: Array) -> Profile:
        """Uniform play, or a uniform draw from each simplex that no solver or precision changes."""
        rows = [treeplex.layout.table_rows for treeplex in treeplexes(game)]
        if self.start == "uniform":
            return jax.tree.map(lambda r: jnp.full(r.shape, 1 / len(r)), [*map(tuple, rows)])
        return [
            tuple(simplex.normalize(-jnp.log(uniform(key, player, block))) for block in own)
            for player, own in enumerate(rows)
        ]


def uniform(key: Array, stream: Any, counter: Any) -> Array:
    """A number in (0, 1) for each counter: a hash of the key, the stream and the counter.

    `jax.random` would do, but on a CPU its loop costs more to compile than a CFR step and more to
    run than a sampled traversal. This also keeps a seed's meaning from changing with JAX.
    """

    def mix(x: Array) -> Array:  # the finalizer of MurmurHash3
        x = (x ^ (x >> 16)) * np.uint32(0x85EBCA6B)
        x = (x ^ (x >> 13)) * np.uint32(0xC2B2AE35)
        return x ^ (x >> 16)

    words, golden = (
        key if key.dtype == np.uint32 else jax.random.key_data(key),
        np.uint32(0x9E3779B9),
    )
    seed = mix(mix(words[0] + golden) ^ words[1])
    inner = mix(seed + golden * (jnp.asarray(stream, np.uint32) + 1))
    bits = mix(mix(inner + golden * counter.astype(np.uint32)) ^ seed)
    return ((bits >> 9).astype(float) + 0.5) * 2.0**-23


def planned_horizon(solver: Solver, horizon: int) -> int:
    """The horizon to compile for: 0 for a solver that ignores it, so that programs are shared."""
    return horizon if getattr(solver, "uses_horizon", True) else 0


def zeros_like(profile: Profile) -> Profile:
    return jax.tree.map(jnp.zeros_like, profile)


def per_lane(number: Any) -> Array:
    """A number per lane, shaped to broadcast against a block."""
    return jnp.expand_dims(number, (0, 1, 2))


def soft_maximum(values: Array, temperature: Array) -> Array:
    """The local rule of a soft best response: the best value of payoff + temperature × entropy."""
    temperature = per_lane(temperature)
    return temperature[0] * simplex.logsumexp(values / temperature)
