"""Extensive-form fictitious play (Heinrich, Lanctot and Silver, 2015)."""

import dataclasses
import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import Policy
from kuhn_jax.solvers.building_blocks import best_responses, policy_from_plan, realization_plan
from kuhn_jax.solvers.running_sum import RunningSum
from kuhn_jax.solvers.start import HasStart, Init, head_start


class FictitiousState(NamedTuple):
    iteration: Array
    plans: RunningSum
    response: Policy


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class FictitiousPlay(HasStart):
    def init(self, game: Game, key: Array, horizon: int) -> FictitiousState:
        policy = self.first_policy(game, key)
        plans = realization_plan(game, policy)
        if self.warm is not None:
            plans = jax.tree.map(functools.partial(jnp.multiply, head_start(game, policy)), plans)
        return FictitiousState(jnp.int32(0), RunningSum.of(plans), policy)

    def step(self, game: Game, state: FictitiousState) -> FictitiousState:
        response = best_responses(game, self.policy(game, state))
        plans = state.plans.add(realization_plan(game, response))
        return FictitiousState(state.iteration + 1, plans, response)

    def tidy(self, state: FictitiousState) -> FictitiousState:
        return state._replace(plans=state.plans.tidy())

    def policy(self, game: Game, state: FictitiousState) -> Policy:
        return policy_from_plan(game, state.plans.total())

    def last_policy(self, game: Game, state: FictitiousState) -> Policy:
        return state.response


def fictitious_play(*, init: Init = "uniform") -> FictitiousPlay:
    """Fictitious play: everyone best responds to the others' average play so far.

    Returns:
        A solver whose policy is the average play, and whose last policy is the latest responses.
    """
    return FictitiousPlay(init)
