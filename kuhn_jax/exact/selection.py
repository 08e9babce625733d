"""Choosing one of a player's equilibrium plans, as a policy table with NaN where play is open."""

import numpy as np
from scipy import optimize

from kuhn_jax.exact.faces import Face, with_some_cap
from kuhn_jax.exact.linear_program import (
    CAPS,
    SequenceForm,
    UnsolvedError,
    basis,
    capped,
    with_slacks,
)

_ZERO = 1e-8


def best_against(form: SequenceForm, player: int, other_plan: np.ndarray) -> np.ndarray:
    """The equilibrium plan that earns most against a plan of the other player."""

    def solved(cap: float) -> np.ndarray:
        face = Face(form, player, cap)
        return face.space.policy(face.best(face.earned @ other_plan))

    return with_some_cap(solved)


def quasi_perfect(form: SequenceForm, player: int) -> np.ndarray:
    """The limit of the equilibria in which a sequence of k moves has probability εᵏ or more
    (Miltersen and Sørensen, 2010).

    No ε is chosen. The plan is a series in ε, found term by term; and for each term the objective
    is one too, optimized term by term. An infoset's play is that of the first term to reach it.
    """
    own, other = form.spaces[player], form.spaces[1 - player]
    equal = with_slacks(own, other, capped(form.earned(player), form.unit, CAPS[0]))
    size, duals = equal.shape[1], other.constraints.shape[0]
    objectives = [basis(size, own.size)]
    for depth in range(1, other.depths.max() + 1):
        objectives.append(np.r_[np.zeros(own.size + duals), other.depths == depth])

    is_free = np.r_[np.zeros(own.size), np.ones(duals), np.zeros(other.size)] > 0
    policy = np.full(own.size - 1, np.nan)
    for order in range(own.depths.max(initial=0)):
        least = np.r_[(own.depths == order) * (order > 0), np.zeros(size - own.size)]
        bounds = np.stack([np.where(is_free, -np.inf, least), np.full(size, np.inf)], 1)
        for objective in objectives:
            right = basis(equal.shape[0], 0) * (order == 0)
            result = optimize.linprog(-objective, None, None, equal, right, bounds)
            if not result.success:
                raise UnsolvedError(
                    f"the linear program found no perfect equilibrium of {form.name}: its payoffs "
                    "or odds are too far apart in size for float64"
                )
            is_tight = result.lower.marginals > _ZERO
            bounds[is_tight, 1] = bounds[is_tight, 0]
        term = np.where(abs(result.x) > _ZERO, result.x, 0)
        policy = np.where(np.isnan(policy), own.policy(term[: own.size].clip(0)), policy)
        is_free |= term > least + _ZERO
        if not np.isnan(policy).any():
            break
    return policy
