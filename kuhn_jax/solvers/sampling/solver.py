"""The solver of Monte Carlo CFR, and its state."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core.game import Game, locks, treeplexes
from kuhn_jax.core.operators import STATIC
from kuhn_jax.core.policy import Policy
from kuhn_jax.solvers import rules, warm
from kuhn_jax.solvers.averaging import Fixed
from kuhn_jax.solvers.building_blocks import policy_from_plan
from kuhn_jax.solvers.sampling import average, learning
from kuhn_jax.solvers.sampling.arrays import Given, Tables
from kuhn_jax.solvers.sampling.average import PlanWeight
from kuhn_jax.solvers.sampling.chance import ChanceTotals
from kuhn_jax.solvers.sampling.iteration import iterate
from kuhn_jax.solvers.sampling.walk import Walk, groups_for, walk_for
from kuhn_jax.solvers.schedules import Schedule, value_at
from kuhn_jax.solvers.start import HasStart

_UNTOUCHED = 2.0**-60  # The first policy has this weight, so it shows only until a visit.
_LOW_BITS = 24


class Count(NamedTuple):
    """The number `high × 2²⁴ + low`. Each part is exact as a float32, so the sum rounds only once.

    A negative `high` stands for a count that is not known.
    """

    high: Any
    low: Any

    def add(self, more: Array) -> "Count":
        low = self.low + more
        return Count(self.high + (low >> _LOW_BITS), low & (2**_LOW_BITS - 1))

    def total(self) -> Array:
        total = self.high.astype(float) * 2.0**_LOW_BITS + self.low.astype(float)
        return jnp.where(self.high < 0, jnp.nan, total)


class SampledState(NamedTuple):
    """One run of Monte Carlo CFR. `touched` counts the nodes that its samples have met."""

    iteration: Array
    key: Array
    tables: Tables
    plan_weight: PlanWeight
    head_start: Array  # the iterations that a warm start stands for
    touched: Count

    @property
    def nodes_touched(self) -> Array:
        return self.touched.total()


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class SampledMinimizer(HasStart):
    """One iteration samples one traversal for each player. Iteration t weighs tᵞ."""

    rule: rules.Rule
    gamma: Array | Schedule | Fixed
    alternating: bool = dataclasses.field(metadata=STATIC)
    sampling: str = dataclasses.field(metadata=STATIC)
    exploration: Array | Schedule
    baseline_rate: Array | Schedule | None = None

    def init(self, game: Game, key: Array, horizon: int) -> SampledState:
        policy = self.first_policy(game, key)
        weights = jnp.concatenate(policy)
        earlier_plans = jnp.zeros_like(weights)
        warm_regrets = None
        head_start = jnp.zeros(())
        if self.warm is not None:
            start = warm.sampled_start(game, policy, self.gamma)
            earlier_plans = jnp.concatenate(start.plans)
            head_start = start.iterations
            warm_regrets = jnp.concatenate(start.regrets)

        baselines = None
        if self.baseline_rate is not None:
            baselines = jnp.zeros((game.players, len(game.shape.tree.parent)))
        regrets = learning.first_state(
            self.rule, groups_for(game.shape), warm_regrets, head_start + 1
        )
        plans = average.first_sums(earlier_plans, _UNTOUCHED * weights)
        return SampledState(
            iteration=jnp.int32(0),
            key=jax.random.key_data(key),
            tables=Tables(regrets, weights, plans, baselines),
            plan_weight=PlanWeight.first(),
            head_start=head_start,
            touched=Count(jnp.int32(0), jnp.int32(0)),
        )

    def step(self, game: Game, state: SampledState) -> SampledState:
        if not game.shape.rows:
            return state._replace(iteration=state.iteration + 1)
        t = (state.iteration + 1).astype(float) + state.head_start
        plan_weight = state.plan_weight.following(self.gamma, t)
        walk = walk_for(game.shape, self.sampling)
        learner, rule_arguments = learning.learner_for(
            self.rule, walk.groups, state.tables.regrets, keeps_first_policy=self.start == "random"
        )
        given = Given(
            key=state.key,
            stream=game.players + state.iteration,  # Lower streams belong to the first policy.
            t=t,
            plan_weight=plan_weight.weight,
            era=plan_weight.era,
            exploration=value_at(self.exploration, t),
            baseline_rate=None if self.baseline_rate is None else value_at(self.baseline_rate, t),
            rule_arguments=rule_arguments,
            lock=_lock(game),
            numbers=game.numbers,
            payoffs=jnp.asarray(game.shape.all_payoffs(game.numbers), float),
            chance_totals=_chance_totals(game, walk),
        )
        tables, touched = iterate(game.shape, walk, learner, self.alternating, state.tables, given)
        return state._replace(
            iteration=state.iteration + 1,
            tables=tables,
            plan_weight=plan_weight,
            touched=state.touched.add(touched),
        )

    def policy(self, game: Game, state: SampledState) -> Policy:
        return policy_from_plan(game, _by_player(game, average.totals(state.tables.plans)))

    def last_policy(self, game: Game, state: SampledState) -> Policy:
        return policy_from_plan(game, _by_player(game, state.tables.weights))

    @property
    def uses_seed(self) -> bool:
        return True

    @property
    def name(self) -> str:
        if type(self.rule) is rules.CFR:
            return "MCCFR"
        return f"MCCFR with {type(self.rule).__name__}"


def _by_player(game: Game, table: Array) -> list[Array]:
    """A table of all players' rows, cut into one for each player."""
    ends = np.cumsum([0, *(treeplex.size for treeplex in treeplexes(game))])
    return [table[..., ends[player] : ends[player + 1]] for player in range(game.players)]


def _chance_totals(game: Game, walk: Walk) -> Array:
    """The running totals of chance's probabilities, or a placeholder in a game without chance."""
    if not walk.has_chance:
        return jnp.zeros(1)
    return ChanceTotals(walk)(jnp.asarray(game.shape.all_chance(game.numbers), float))[0]


def _lock(game: Game) -> Array | None:
    """All players' locks, end to end."""
    if all(lock is None for lock in locks(game)):
        return None
    parts = []
    for lock, treeplex in zip(locks(game), treeplexes(game)):
        all_free = -jnp.ones(treeplex.size)
        parts.append(all_free if lock is None else lock)
    return jnp.concatenate(parts)
