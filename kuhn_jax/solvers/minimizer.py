"""Counterfactual regret minimization (Zinkevich et al., 2007), with any rule at the infosets.

Its iterates are OpenSpiel's.
"""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from kuhn_jax.core.evaluation import Figures
from kuhn_jax.core.game import Game, centred, prepared
from kuhn_jax.core.operators import STATIC
from kuhn_jax.core.policy import Policy
from kuhn_jax.solvers import local_rule, rules, warm
from kuhn_jax.solvers.averaging import Fixed, kept_share
from kuhn_jax.solvers.minimizer_states import CompactState, Iteration, MinimizerState
from kuhn_jax.solvers.running_sum import RunningSum
from kuhn_jax.solvers.schedules import Schedule, value_at
from kuhn_jax.solvers.start import HasStart

State = MinimizerState | CompactState


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class RegretMinimizer(HasStart):
    """Each player in turn applies the rule at every infoset. Iteration t weighs tᵞ."""

    rule: rules.Rule
    gamma: Array | Schedule | Fixed
    alternating: bool = dataclasses.field(metadata=STATIC)
    final_gamma: Array | None = None

    def init(self, game: Game, key: Array, horizon: int) -> State:
        policy = self.first_policy(game, key)
        is_compact = game.shape.passes.is_compact
        if self.warm is None:
            plans = jax.tree.map(jnp.zeros_like, policy)
            warm_regrets = None
            head_start = None
        else:
            plans, warm_regrets, head_start = warm.start(game, policy, self.rule, self.gamma)
        t = jnp.ones(()) if head_start is None else head_start + 1
        states = local_rule.first_states(self.rule, game, warm_regrets, t, keeps_weights=is_compact)

        slope = None
        if self.final_gamma is not None:
            slope = (self.final_gamma - value_at(self.gamma, t)) / max(horizon, 1)
        zero = jnp.int32(0)
        if not is_compact:
            return MinimizerState(zero, states, policy, RunningSum.of(plans), slope, head_start)
        weight = jnp.zeros(()) if head_start is None else warm.summed_weight(head_start, self.gamma)
        earlier = CompactState.nothing_earlier(policy)
        symmetries = self._symmetries(game, policy, states)
        return CompactState(zero, states, policy, weight, earlier, slope, head_start, symmetries)

    def step(self, game: Game, state: State) -> State:
        count = (state.iteration + 1).astype(float)
        t = count if state.head_start is None else count + state.head_start
        kept = kept_share(self._gamma(state, count), t)
        iteration = Iteration(self.rule, t, kept, self.alternating)
        return state.after(prepared(centred(game)[0]), iteration)

    def tidy(self, state: State) -> State:
        return state.tidied()

    def policy(self, game: Game, state: State) -> Policy:
        return state.average_policy(game)

    def last_policy(self, game: Game, state: State) -> Policy:
        return state.current_policy(game, self.rule)

    def measure(self, game: Game, state: State) -> Figures | None:
        """The average's figures, if the state holds it as it is and it needs no check; or None."""
        if isinstance(state, CompactState) and state.earlier is None:
            return game.shape.passes.measure(game, state.average, state.symmetries)
        return None

    def try_users_code(self, game: Game, t: Array) -> list[Array]:
        """Call all that a user can have given a solver with a cold start: a rule and schedules."""
        return [*local_rule.try_out(self.rule, game, t), kept_share(self.gamma, t)]

    def _symmetries(self, game: Game, first_policy: Policy, states: Policy) -> Array | None:
        if isinstance(states[0], local_rule.ByBlock):  # Only tables can be mirrored.
            return None
        return game.shape.passes.symmetries(game, None if self.start == "uniform" else first_policy)

    def _gamma(self, state: State, count: Array) -> Any:
        if self.final_gamma is None or state.gamma_slope is None:
            return self.gamma
        first = value_at(self.gamma, 1.0)
        last = self.final_gamma
        moved = first + state.gamma_slope * count
        return jnp.clip(moved, jnp.minimum(first, last), jnp.maximum(first, last))

    @property
    def uses_horizon(self) -> bool:
        return self.final_gamma is not None

    @property
    def name(self) -> str:
        return rules.FACTORY_NAMES.get(type(self.rule), type(self.rule).__name__)
