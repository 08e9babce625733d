"""The sums of the sampled plans, in which iteration t weighs tᵞ.

The other solvers shrink all earlier terms in each iteration, and now and then tidy their sums.
Both would cost as much as the table is large. So here the new terms grow, and the rest is done
at an infoset when it is visited:

- A sum is kept as two floats, of which the second holds what rounding took from the first.
- Whenever the weight passes 2³², it is divided by that and a new *era* begins. Each row has the
  era in whose units its sum is. A policy depends only on the ratios within an infoset, so an
  infoset's sums need to be converted only when something is added to them.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from kuhn_jax.compiler.builder import Builder, Pointer, Register
from kuhn_jax.solvers.averaging import Fixed
from kuhn_jax.solvers.sampling.arrays import Given, Visits
from kuhn_jax.solvers.schedules import Schedule, value_at

_COLUMNS = 3
_SUM, _LOST, _ERA = range(_COLUMNS)
_ERA_GROWTH = 2.0**32


def _added(total: Any, lost: Any, term: Any) -> tuple[Any, Any]:
    """A sum with one more term, and what rounding has taken from it (Kahan, 1965)."""
    more = lost + term
    after = total + more
    return after, more - (after - total)


class PlanWeight(NamedTuple):
    """What the last iteration weighed, in the units of its era."""

    weight: Array
    lost: Array
    era: Array

    @classmethod
    def first(cls) -> "PlanWeight":
        return cls(jnp.ones(()), jnp.zeros(()), jnp.zeros(()))

    def following(self, gamma: Array | Schedule | Fixed, t: Array) -> "PlanWeight":
        """The weight of iteration t, which is (t/(t − 1))ᵞ times this one."""
        if isinstance(gamma, Fixed) and gamma == 0:
            return self
        before = jnp.maximum(t - 1, 1)
        growth = jnp.where(t < 2, t - 1, 1 / before)
        if not isinstance(gamma, Fixed):
            # Beside a term that outweighs them by a whole era, the earlier ones no longer count.
            exponent = jnp.minimum(value_at(gamma, t) * jnp.log1p(growth), jnp.log(_ERA_GROWTH))
            growth = jnp.expm1(exponent)
        weight, lost = _added(self.weight, self.lost, self.weight * growth)
        is_new_era = weight >= _ERA_GROWTH
        unit = jnp.where(is_new_era, 1 / _ERA_GROWTH, 1)
        return PlanWeight(weight * unit, lost * unit, self.era + is_new_era)


def first_sums(settled: Any, recent: Any, xp: Any = jnp) -> Any:
    """The table `[row, 3]` for sums that are given in two parts."""
    return xp.stack([settled, recent, xp.zeros_like(settled)], axis=-1)


def totals(plans: Array) -> Array:
    """The sums `[row]`, each infoset's in its own units."""
    return abs(plans[..., _SUM] + plans[..., _LOST])


def add(plans: Array, visits: Visits, given: Given) -> Array:
    """The table with the amounts added. A row that is visited twice must list their sum twice."""
    old = plans.at[visits.rows].get(mode="clip")
    eras = given.era - old[..., _ERA]
    unit = jnp.where(eras == 0, 1, jnp.where(eras == 1, _ERA_GROWTH**-1, _ERA_GROWTH**-2))
    term = given.plan_weight * visits.amounts
    total, lost = _added(old[..., _SUM] * unit, old[..., _LOST] * unit, term)
    new = jnp.stack([total, lost, jnp.full_like(total, given.era)], axis=-1)
    return plans.at[visits.rows].set(new, mode="drop")


def write_add(
    builder: Builder,
    plans: Pointer,
    first_row: Register,
    actions: Register,
    policy: Pointer,
    reach: Register,
    given: Given,
) -> None:
    """The loops that add `reach` times the policy at one infoset."""
    infoset = plans + first_row * _COLUMNS
    era = given.era[0]
    eras = era - infoset[_ERA]
    with builder.when(eras.differs(0)), builder.loop(actions) as action:
        row = infoset + action * _COLUMNS
        unit = eras.equals(1).pick(builder.like(era, _ERA_GROWTH**-1), _ERA_GROWTH**-2)
        row[_SUM] *= unit
        row[_LOST] *= unit
        row[_ERA] = era

    weight = given.plan_weight[0] * reach
    with builder.loop(actions) as action:
        row = infoset + action * _COLUMNS
        row[_SUM], row[_LOST] = _added(row[_SUM], row[_LOST], weight * policy[action])
