"""Writing a player's sequence-form program as sparse matrices, and handing it to HiGHS.

The notation is that of `linear_program`: the player's plan x, the other's constraints F, the
player's payoffs A, and one more variable in q for each row of F.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, sparse

from kuhn_jax.exact.plans import PlanSpace

Bounds = list[tuple[float | None, float | None]]
"""The least and the most that each variable may be, where None is no limit."""

_TOLERANCES = {"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9}


class Program(NamedTuple):
    """A player's constraints, in the variables (x, q).

    Attributes:
        is_plan: the rows of E. The first says that x₀ is 1, and each of the others is 0.
        is_guaranteed: the rows of Fᵀq − Aᵀx, each at most 0. Then x is sure to earn q₀.
        bounds: x is at least 0, and q is free.
    """

    is_plan: Any
    is_guaranteed: Any
    bounds: Bounds


def program(own: PlanSpace, other: PlanSpace, earned: Any) -> Program:
    """The constraints of a player whose payoffs are `earned[own sequence, other's sequence]`."""
    duals = other.constraints.shape[0]
    no_duals = sparse.csr_array((own.constraints.shape[0], duals))
    bounds: Bounds = [(0, None)] * own.size
    bounds += [(None, None)] * duals
    return Program(
        is_plan=sparse.hstack([own.constraints, no_duals], format="csr"),
        is_guaranteed=sparse.hstack([-earned.T, other.constraints.T], format="csr"),
        bounds=bounds,
    )


class Equalities(NamedTuple):
    """A `Program` as equalities alone, in the variables (x, q, slacks).

    There is one slack for each of the other's sequences: what that sequence gives up.

    Attributes:
        rows: the first row is 1, and all others are 0.
        is_dual: for each variable, whether it is in q. All others are at least 0.
        is_slack: for each variable, whether it is a slack.
    """

    rows: Any
    is_dual: np.ndarray
    is_slack: np.ndarray


def with_slacks(own: PlanSpace, other: PlanSpace, earned: Any) -> Equalities:
    """`program`, with a slack added to each inequality."""
    constraints = program(own, other, earned)
    rows = sparse.block_array(
        [[constraints.is_plan, None], [constraints.is_guaranteed, sparse.eye_array(other.size)]]
    )
    variable = np.arange(rows.shape[1])
    is_slack = variable >= len(constraints.bounds)
    return Equalities(rows.tocsr(), is_dual=(variable >= own.size) & ~is_slack, is_slack=is_slack)


def capped(matrix: sparse.csr_array, unit: float, cap: float) -> sparse.csr_array:
    """The matrix measured in `unit`, with its entries cut off at ±`cap`."""
    data = matrix.data.clip(-cap * unit, cap * unit) / unit
    return sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def power_of_two(size: float) -> float:
    """A unit near `size` that dividing by does not round."""
    if size == 0:
        return 1.0
    # Past this exponent, the unit times a cap would overflow.
    return float(2.0 ** min(np.ceil(np.log2(size)), 980))


def one_hot(size: int, index: int) -> np.ndarray:
    """A vector of zeros with a 1 at `index`."""
    vector = np.zeros(size)
    vector[index] = 1
    return vector


def minimize(cost: np.ndarray, upper: Any, equal: Any, right: Any, bounds: Bounds) -> Any:
    """Minimize `cost` subject to `upper` ≤ 0 and `equal` = `right`; None if HiGHS fails."""
    zeros = np.zeros(upper.shape[0])
    # A thin set of optimal points can fool HiGHS's presolve, so the second try does without it.
    for options in (_TOLERANCES, {"presolve": False}):
        result = optimize.linprog(cost, upper, zeros, equal, right, bounds, options=options)
        if result.success:
            return result
    return None
