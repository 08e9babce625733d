"""The sums of the sampled plans, in which iteration t weighs tᵞ.

The other solvers shrink all earlier terms in each iteration, and now and then move their recent
terms into a second sum, to limit rounding. Both would cost as much as the table is large. So here
the new terms grow, and the rest is done at an infoset when it is visited:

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
        # This is the weight's relative growth for γ = 1, which is the only other `Fixed` one.
        growth = jnp.where(t < 2, t - 1, 1 / before)
        if not isinstance(gamma, Fixed):
            # Beside a term that outweighs them by a whole era, the earlier ones no longer count.
            exponent = jnp.minimum(value_at(gamma, t) * jnp.log1p(growth), jnp.log(_ERA_GROWTH))
            growth = jnp.expm1(exponent)
        weight, lost = _added(self.weight, self.lost, self.weight * growth)
        is_new_era = weight >= _ERA_GROWTH
        unit = jnp.where(is_new_era, 1 / _ERA_GROWTH, 1)
        return PlanWeight(weight * unit, lost * unit, self.era + is_new_era)


def first_sums(large_part: Any, small_part: Any, xp: Any = jnp) -> Any:
    """The table `[row, 3]` for sums that are given in two parts. `xp` is NumPy or `jax.numpy`."""
    return xp.stack([large_part, small_part, xp.zeros_like(large_part)], axis=-1)


def totals(plans: Array) -> Array:
    """The sums `[row]`, each infoset's in its own units."""
    return abs(plans[..., _SUM] + plans[..., _LOST])


def add(plans: Array, visits: Visits, given: Given) -> Array:
    """The table with the amounts added.

    All rows are written at once. So where a row is visited several times, each of those visits must
    already hold the sum of their amounts.
    """
    old = plans.at[visits.rows].get(mode="clip")
    eras_passed = given.era - old[..., _ERA]
    # A sum that is two eras old is negligible beside a new term, so older ones are scaled alike.
    unit_if_older = jnp.where(eras_passed == 1, _ERA_GROWTH**-1, _ERA_GROWTH**-2)
    unit = jnp.where(eras_passed == 0, 1, unit_if_older)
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
    eras_passed = era - infoset[_ERA]
    with builder.when(eras_passed.differs(0)), builder.loop(actions) as action:
        row = infoset + action * _COLUMNS
        unit = eras_passed.equals(1).pick(builder.like(era, _ERA_GROWTH**-1), _ERA_GROWTH**-2)
        row[_SUM] *= unit
        row[_LOST] *= unit
        row[_ERA] = era

    weight = given.plan_weight[0] * reach
    with builder.loop(actions) as action:
        row = infoset + action * _COLUMNS
        row[_SUM], row[_LOST] = _added(row[_SUM], row[_LOST], weight * policy[action])
