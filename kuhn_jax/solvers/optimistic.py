"""Optimistic mirror descent with the dilated entropy (Farina, Kroer and Sandholm, 2019)."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import Policy, policy_from_logits
from kuhn_jax.solvers.averaging import average_policy
from kuhn_jax.solvers.building_blocks import realization_plan, soft_response
from kuhn_jax.solvers.running_sum import RunningSum
from kuhn_jax.solvers.safe_step import safe_step
from kuhn_jax.solvers.schedules import Schedule, number_or_schedule, value_at
from kuhn_jax.solvers.start import HasStart, Init


class OptimisticState(NamedTuple):
    """The anchor is the policy that only real payoffs have moved. `inertia` is 1 over the step."""

    iteration: Array
    log_anchor: Policy
    policy: Policy
    plans: RunningSum
    inertia: Array


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class OptimisticMirrorDescent(HasStart):
    """The anchor takes a step along the payoffs, and play takes the same step once more."""

    learning_rate: Array | Schedule | None

    def init(self, game: Game, key: Array, horizon: int) -> OptimisticState:
        logits = self.first_logits(game, key)
        zeros = RunningSum.of(jax.tree.map(jnp.zeros_like, logits))
        if self.learning_rate is None:
            # A softmax moves at most half as fast as a projection, so it can take twice the step.
            inertia = 1 / (2 * safe_step(game))
        else:
            inertia = game.payoff_range / value_at(self.learning_rate, 1.0)
        return OptimisticState(
            jnp.int32(0), logits, policy_from_logits(game, logits), zeros, inertia
        )

    def step(self, game: Game, state: OptimisticState) -> OptimisticState:
        inertia = state.inertia
        if callable(self.learning_rate):
            t = (state.iteration + 1).astype(float)
            inertia = game.payoff_range / value_at(self.learning_rate, t)
        anchor = soft_response(game, state.policy, inertia, state.log_anchor)
        policy = policy_from_logits(game, soft_response(game, state.policy, inertia, anchor))
        plans = state.plans.add(realization_plan(game, state.policy))
        return OptimisticState(state.iteration + 1, anchor, policy, plans, inertia)

    def tidy(self, state: OptimisticState) -> OptimisticState:
        return state._replace(plans=state.plans.tidy())

    def policy(self, game: Game, state: OptimisticState) -> Policy:
        return average_policy(game, state.plans, state.iteration, state.policy)

    def last_policy(self, game: Game, state: OptimisticState) -> Policy:
        return state.policy


def optimistic_mirror_descent(
    learning_rate: ArrayLike | Schedule | None = None, *, init: Init = "uniform"
) -> OptimisticMirrorDescent:
    """Optimistic mirror descent with the dilated entropy, in which every infoset weighs 1.

    In a matrix game it is optimistic multiplicative weights. The policy is the iterates' plain
    average, whose exploitability falls as 1/t.

    Args:
        learning_rate: the step, for payoffs divided by their range; or a schedule. By default it
            is set from how strongly the values react to the policy.
        init: the first policy: "uniform", "random", or a policy.

    Returns:
        A solver, batched over the rate.
    """
    if learning_rate is None:
        return OptimisticMirrorDescent(init, None)
    rate = number_or_schedule("learning_rate", learning_rate, above=0)
    return OptimisticMirrorDescent(init, rate)
