"""Magnetic mirror descent (Sokota et al., arXiv 2206.05825), in sequence form."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from kuhn_jax.core import checks, simplex
from kuhn_jax.core.game import Game, plans, treeplexes, utilities
from kuhn_jax.solvers.base import BuiltIn, Profile, per_lane


class MirrorState(NamedTuple):
    iteration: Array
    log_policy: Profile


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class MMD(BuiltIn):
    """Each player in turn maximizes payoff + τ × entropy − (divergence from the last plan)/η."""

    temperature: Array
    learning_rate: Array

    def init(self, game: Game, key: Array, horizon: int) -> MirrorState:
        return MirrorState(jnp.int32(0), jax.tree.map(jnp.log, self.first_policy(game, key)))

    def step(self, game: Game, state: MirrorState) -> MirrorState:
        eta = per_lane(self.learning_rate / game.payoff_range)
        shrink = 1 / (1 + eta * per_lane(self.temperature))

        def logits(action_values: Array, log_policy: Array) -> Array:
            return shrink * (log_policy + eta * action_values)

        def value(action_values: Array, log_policy: Array) -> Array:
            return simplex.logsumexp(logits(action_values, log_policy)) / (shrink * eta)[0]

        log_policy = list(state.log_policy)
        reach = plans(game, jax.tree.map(jnp.exp, log_policy))
        for player, treeplex in enumerate(treeplexes(game)):
            values = treeplex.backup(utilities(game, player, reach), value, log_policy[player])
            moved = map(logits, values.actions, log_policy[player])
            log_policy[player] = tuple(map(simplex.log_softmax, moved))
            reach[player] = treeplex.plan(tuple(map(jnp.exp, log_policy[player])))
        return MirrorState(state.iteration + 1, log_policy)

    def profile(self, game: Game, state: MirrorState) -> Profile:
        return jax.tree.map(simplex.softmax, state.log_policy)


def mmd(
    temperature: ArrayLike = 0.05, learning_rate: ArrayLike = 3.0, *, init: str = "uniform"
) -> MMD:
    """Magnetic mirror descent, which converges to the regularized equilibrium, not to Nash.

    Args:
        temperature: the weight of each player's entropy, in payoff units.
        learning_rate: the step, for payoffs divided by their range.
        init: the first policy: "uniform" or "random".
    """
    temperature = checks.real("temperature", temperature, at_least=0)
    return MMD(init, temperature, checks.real("learning_rate", learning_rate, above=0))
