"""Magnetic mirror descent (Sokota et al., arXiv 2206.05825), in sequence form."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from kuhn_jax.core import checks
from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import Policy, policy_from_logits
from kuhn_jax.solvers.building_blocks import soft_response
from kuhn_jax.solvers.start import HasStart, Init


class MirrorState(NamedTuple):
    iteration: Array
    log_policy: Policy


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class MMD(HasStart):
    """Each player in turn maximizes payoff + τ × entropy − (divergence from the last plan)/η."""

    temperature: Array
    learning_rate: Array

    def init(self, game: Game, key: Array, horizon: int) -> MirrorState:
        return MirrorState(jnp.int32(0), self.first_logits(game, key))

    def step(self, game: Game, state: MirrorState) -> MirrorState:
        inertia = game.payoff_range / self.learning_rate  # 1/η
        softness, logs = inertia + self.temperature, list(state.log_policy)
        bonus = [inertia / softness * own for own in logs]
        for p in range(game.players):
            logs[p] = soft_response(game, list(map(jnp.exp, logs)), softness, bonus)[p]
        return MirrorState(state.iteration + 1, Policy(logs, game.shape))

    def policy(self, game: Game, state: MirrorState) -> Policy:
        return policy_from_logits(game, state.log_policy)


def mmd(
    temperature: ArrayLike = 0.05, learning_rate: ArrayLike = 3.0, *, init: Init = "uniform"
) -> MMD:
    """Magnetic mirror descent, which converges to the regularized equilibrium, not to Nash.

    Args:
        temperature: the weight of each player's entropy, in payoff units.
        learning_rate: the step, for payoffs divided by their range.
        init: the first policy: "uniform", "random", or a policy.

    Returns:
        A solver, batched over `temperature` and the rate. Its policy is the last iterate.
    """
    temperature = checks.real("temperature", temperature, at_least=0)
    return MMD(init, temperature, checks.real("learning_rate", learning_rate, above=0))
