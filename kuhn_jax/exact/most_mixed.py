"""The equilibrium plan of the highest dilated entropy.

That is the sum of each infoset's entropy times the player's own probability of reaching it. A
*slack* is the amount by which one of the linear program's inequalities is met.

One linear program finds a point well inside the set of equilibrium plans, and with it which
sequences and slacks can be positive at all. Newton's method then climbs, kept off the slacks'
bounds by a barrier that fades.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, sparse
from scipy.sparse.linalg import splu

from kuhn_jax.exact.highs import capped, one_hot, with_slacks
from kuhn_jax.exact.linear_program import CAPS, SequenceForm, UnsolvedError
from kuhn_jax.exact.plans import PlanSpace

_STRETCH = 1e4  # `_inner_point` scales the plan by this factor.
_ALWAYS_ZERO = _STRETCH**-2  # A variable that stays below this at the inner point counts as 0.
_BARRIERS = 10.0 ** -np.arange(1, 11)
_STEPS_PER_BARRIER = 40


class Climb(NamedTuple):
    """Where the climb ended, and whether it had reached the top.

    The `point` holds the program's variables, or a policy table once `most_mixed` returns it.
    """

    point: np.ndarray
    has_settled: bool


def most_mixed(form: SequenceForm, player: int) -> Climb:
    """The climb's end as a policy table, with NaN where the plan does not arrive."""
    own = form.spaces[player]
    other = form.spaces[1 - player]
    equalities = with_slacks(own, other, capped(form.earned(player), form.unit, CAPS[0]))
    size = equalities.rows.shape[1]
    # One more row says that the guarantee q₀ is the value times the plan's scale x₀.
    value = form.equilibrium.guarantees[player] / form.unit
    is_optimal = one_hot(size, own.size) - value * one_hot(size, 0)
    rows = sparse.vstack([equalities.rows, sparse.csr_array(is_optimal[None])], format="csr")

    # The first row sets the plan's scale. Without it, all multiples of a solution are solutions.
    start = _inner_point(rows[1:], equalities.is_dual)
    if start is None:
        raise UnsolvedError(f"the linear program could not tell all equilibria of {form.name}")
    used = np.flatnonzero(equalities.is_dual | (start > _ALWAYS_ZERO))
    climb = _climb(own, used, equalities.is_slack[used], rows[:, used], start[used])

    top = np.zeros(size)
    top[used] = climb.point
    plan = top[: own.size]
    form.confirm(player, plan)
    return Climb(own.policy(plan), climb.has_settled)


def _inner_point(cone: Any, is_free: np.ndarray) -> np.ndarray | None:
    """A point with `cone @ point = 0` at which every variable that can be positive is.

    The plan is stretched by a large factor, and the program counts how many of the bounded
    variables then reach 1. For that, each is split into a part up to 1 and the rest.
    """
    size = len(is_free)
    counted = np.flatnonzero(~is_free)
    rest_bounds = np.stack([np.where(is_free, -np.inf, 0), np.full(size, np.inf)], axis=1)
    rest_bounds[0] = _STRETCH - 1  # With its part of 1, the empty sequence has the whole stretch.
    bounds = np.concatenate([rest_bounds, np.tile([0, 1], (len(counted), 1))])
    cost = np.concatenate([np.zeros(size), -np.ones(len(counted))])
    rows = sparse.hstack([cone, cone[:, counted]])

    # The simplex method can stall on huge payoffs, so the interior-point method is tried next.
    for method in ("highs", "highs-ipm"):
        zeros = np.zeros(rows.shape[0])
        result = optimize.linprog(cost, A_eq=rows, b_eq=zeros, bounds=bounds, method=method)
        if result.success:
            point = result.x[:size]
            point[counted] += result.x[size:]
            return point / point[0]
    return None


def _climb(
    space: PlanSpace, used: np.ndarray, is_slack: np.ndarray, equal: Any, point: np.ndarray
) -> Climb:
    """Minimize Σ x log(x / x's parent) − barrier × Σ log(slack), keeping the equalities.

    `point` holds only the `used` variables, and so do the columns of `equal`.
    """
    is_sequence = used < space.size
    moves = np.flatnonzero(is_sequence & (used > 0))
    parent_by_row = np.repeat(space.parents, space.actions)
    parents = np.searchsorted(used, parent_by_row[used[moves] - 1])
    identity = sparse.eye_array(len(used), format="csr")
    pick_moves = identity[moves]
    pick_parents = identity[parents]
    is_bounded = is_sequence | is_slack

    decrement = 0.0
    for barrier in _BARRIERS:
        for _ in range(_STEPS_PER_BARRIER):
            probabilities = point[moves] / point[parents]
            slacks = np.where(is_slack, point, np.inf)
            gradient = np.log(probabilities) @ pick_moves - barrier / slacks
            # The entropy's Hessian is this matrix's transpose times itself.
            root = sparse.diags_array(point[moves] ** -0.5) @ (
                pick_moves - sparse.diags_array(probabilities) @ pick_parents
            )
            hessian = root.T @ root + sparse.diags_array(barrier / slacks**2 + 1e-10)
            step = _newton_step(gradient, hessian, equal, point)

            # A step goes at most nine tenths of the way to the nearest bound.
            shrinks = is_bounded & (step < 0)
            room = np.min(point[shrinks] / -step[shrinks], initial=np.inf)
            point = point + min(1, 0.9 * room) * step
            decrement = step @ hessian @ step
            if decrement < barrier / 100:
                break
    return Climb(point, has_settled=bool(decrement < 1e-6))


def _newton_step(gradient: np.ndarray, hessian: Any, equal: Any, point: np.ndarray) -> np.ndarray:
    """The step to the minimum of a quadratic, among the points that meet the equalities."""
    # Some equalities are redundant, so the system is nudged off being singular.
    nudge = -1e-13 * sparse.eye_array(equal.shape[0])
    system = sparse.block_array([[hessian, equal.T], [equal, nudge]], format="csc")
    violation = one_hot(equal.shape[0], 0) - equal @ point
    solution = splu(system).solve(np.concatenate([-gradient, violation]))
    return solution[: len(point)]
