"""Magnetic mirror descent (Sokota et al., arXiv 2206.05825), in sequence form."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import Policy, policy_from_logits
from kuhn_jax.solvers.building_blocks import soft_response
from kuhn_jax.solvers.schedules import Schedule, number_or_schedule, value_at
from kuhn_jax.solvers.start import HasStart, Init


class MirrorState(NamedTuple):
    iteration: Array
    log_policy: Policy


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class MMD(HasStart):
    """Each player in turn maximizes payoff + τ × entropy − (divergence from the last plan)/η."""

    temperature: Array | Schedule
    learning_rate: Array | Schedule

    def init(self, game: Game, key: Array, horizon: int) -> MirrorState:
        return MirrorState(jnp.int32(0), self.first_logits(game, key))

    def step(self, game: Game, state: MirrorState) -> MirrorState:
        t = (state.iteration + 1).astype(float)
        inertia = game.payoff_range / value_at(self.learning_rate, t)  # 1/η
        softness = inertia + value_at(self.temperature, t)
        # A bonus of the last policy's logarithm turns that share of the entropy into a divergence.
        bonus = [inertia / softness * own for own in state.log_policy]
        log_policy = list(state.log_policy)
        for player in range(game.players):
            policy = [jnp.exp(own) for own in log_policy]
            log_policy[player] = soft_response(game, policy, softness, bonus)[player]
        return MirrorState(state.iteration + 1, Policy(log_policy, game.shape))

    def policy(self, game: Game, state: MirrorState) -> Policy:
        return policy_from_logits(game, state.log_policy)


def mmd(
    temperature: ArrayLike | Schedule = 0.05,
    learning_rate: ArrayLike | Schedule = 3.0,
    *,
    init: Init = "uniform",
) -> MMD:
    """Magnetic mirror descent, which converges to the regularized equilibrium, not to Nash.

    Args:
        temperature: the weight of each player's entropy, in payoff units; or a schedule.
        learning_rate: the step, for payoffs divided by their range; or a schedule.
        init: the first policy: "uniform", "random", or a policy.

    Returns:
        A solver, batched over `temperature` and the rate. Its policy is the last iterate.
    """
    temperature = number_or_schedule("temperature", temperature, at_least=0)
    return MMD(init, temperature, number_or_schedule("learning_rate", learning_rate, above=0))
