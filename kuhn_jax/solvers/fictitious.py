"""Extensive-form fictitious play (Heinrich, Lanctot and Silver, 2015)."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from kuhn_jax.core import simplex
from kuhn_jax.core.evaluation import best_values
from kuhn_jax.core.game import Game, plans
from kuhn_jax.solvers.base import BuiltIn, Profile, per_lane


class FictitiousState(NamedTuple):
    iteration: Array
    mean_plan: Profile
    response: Profile


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class FictitiousPlay(BuiltIn):
    def init(self, game: Game, key: Array, horizon: int) -> FictitiousState:
        policy = self.first_policy(game, key)
        return FictitiousState(jnp.int32(0), plans(game, policy), policy)

    def step(self, game: Game, state: FictitiousState) -> FictitiousState:
        best = [best_values(game, p, state.mean_plan).actions for p in range(game.players)]
        response = jax.tree.map(simplex.greedy, best)
        share = per_lane(1 / (state.iteration + 2).astype(float))
        mean_plan = jax.tree.map(
            lambda mean, plan: mean + share * (plan - mean), state.mean_plan, plans(game, response)
        )
        return FictitiousState(state.iteration + 1, mean_plan, response)

    def profile(self, game: Game, state: FictitiousState) -> Profile:
        return jax.tree.map(simplex.normalize, state.mean_plan)

    def last_profile(self, game: Game, state: FictitiousState) -> Profile:
        return state.response


def fictitious_play(*, init: str = "uniform") -> FictitiousPlay:
    """Fictitious play: everyone best responds to the others' average play so far."""
    return FictitiousPlay(init)
