"""The equilibrium plan of the highest dilated entropy.

One linear program finds a point well inside the set of equilibrium plans, and with it which
sequences and slacks can be positive at all. Newton's method then climbs, kept off the slacks'
bounds by a barrier that fades.
"""

from typing import Any

import numpy as np
from scipy import optimize, sparse
from scipy.sparse.linalg import splu

from kuhn_jax.exact.linear_program import (
    CAPS,
    SequenceForm,
    UnsolvedError,
    basis,
    capped,
    with_slacks,
)
from kuhn_jax.exact.plans import PlanSpace

_STRETCH = 1e4  # what is smaller than its inverse square throughout counts as 0
_BARRIERS = 10.0 ** -np.arange(1, 11)
_STEPS = 40  # for each barrier


def most_mixed(form: SequenceForm, player: int) -> tuple[np.ndarray, bool]:
    """A policy table with NaN where the plan does not arrive, and whether the climb has ended."""
    own, other = form.spaces[player], form.spaces[1 - player]
    equal = with_slacks(own, other, capped(form.earned(player), form.unit, CAPS[0]))
    size, value = equal.shape[1], form.equilibrium.guarantees[player] / form.unit
    optimal = basis(size, own.size) - value * basis(size, 0)
    equal = sparse.vstack([equal, sparse.csr_array(optimal[None])], format="csr")
    is_free = (np.arange(size) >= own.size) & (np.arange(size) < size - other.size)

    point = _inner_point(equal[1:], is_free)
    if point is None:
        raise UnsolvedError(f"the linear program could not tell all equilibria of {form.name}")
    used = np.flatnonzero(is_free | (point > _STRETCH**-2))
    is_slack, found = used >= size - other.size, np.zeros(size)
    found[used], ended = _climb(own, used, is_slack, equal[:, used], point[used])
    form.confirm(player, plan := found[: own.size])
    return own.policy(plan), ended


def _inner_point(cone: Any, is_free: np.ndarray) -> np.ndarray | None:
    """Stretch a plan, and count how many of its entries and slacks then reach 1."""
    size, counted = len(is_free), np.flatnonzero(~is_free)
    bounds = np.zeros((size + len(counted), 2))
    bounds[:size, 0], bounds[:size, 1], bounds[size:, 1] = np.where(is_free, -np.inf, 0), np.inf, 1
    bounds[0] = _STRETCH - 1
    cost = np.r_[np.zeros(size), -np.ones(len(counted))]
    # Each counted variable is its part up to 1 plus the rest.
    both = sparse.hstack([cone, cone[:, counted]])
    for method in ("highs", "highs-ipm"):  # the simplex method can stall on huge payoffs
        result = optimize.linprog(cost, None, None, both, np.zeros(both.shape[0]), bounds, method)
        if result.success:
            point = result.x[:size]
            point[counted] += result.x[size:]
            return point / point[0]
    return None


def _climb(
    space: PlanSpace, used: np.ndarray, is_slack: np.ndarray, equal: Any, point: np.ndarray
) -> tuple[np.ndarray, bool]:
    """Minimize Σ x log(x / x's parent) − barrier × Σ log(slack), keeping the equalities."""
    moves = np.flatnonzero((used > 0) & (used < space.size))
    parents = np.searchsorted(used, np.repeat(space.parents, space.actions)[used[moves] - 1])
    is_bounded = is_slack | (used < space.size)
    pick, count, decrement = sparse.eye_array(len(used), format="csr"), len(used), 0.0
    for barrier in _BARRIERS:
        for _ in range(_STEPS):
            x, above = point[moves], point[parents]
            slacks = np.where(is_slack, point, np.inf)
            gradient = np.log(x / above) @ pick[moves] - barrier / slacks
            root = sparse.diags_array(x**-0.5) @ (
                pick[moves] - sparse.diags_array(x / above) @ pick[parents]
            )
            hessian = root.T @ root + sparse.diags_array(barrier / slacks**2 + 1e-10)
            # Some equalities are redundant, so the system is nudged off being singular.
            nudge = -1e-13 * sparse.eye_array(equal.shape[0])
            system = sparse.block_array([[hessian, equal.T], [equal, nudge]], format="csc")
            right = np.r_[-gradient, basis(equal.shape[0], 0) - equal @ point]
            step = splu(system).solve(right)[:count]
            shrinks = is_bounded & (step < 0)
            point = point + min(1, 0.9 * np.min(point[shrinks] / -step[shrinks], initial=9)) * step
            if (decrement := step @ hessian @ step) < barrier / 100:
                break
    return point, bool(decrement < 1e-6)
