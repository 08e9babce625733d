"""Choosing one of a player's equilibrium plans. Each function gives a policy table, with NaN where
it leaves the play open.
"""

import numpy as np
from scipy import optimize, sparse

from kuhn_jax.exact.faces import Face, with_some_cap
from kuhn_jax.exact.linear_program import CAPS, SequenceForm, UnsolvedError, basis, capped, program

_MOST_CORNERS = 300
_ENTROPY_GAP = 1e-7  # in nats
_ZERO = 1e-8


def best_against(form: SequenceForm, player: int, other_plan: np.ndarray) -> np.ndarray:
    """The equilibrium plan that earns most against a plan of the other player."""

    def solved(cap: float) -> np.ndarray:
        face = Face(form, player, cap)
        return face.space.policy(face.best(face.earned @ other_plan))

    return with_some_cap(solved)


def most_mixed(form: SequenceForm, player: int) -> tuple[np.ndarray, float]:
    """The equilibrium plan of the highest dilated entropy, and by how much it may fall short of it.

    It mixes corners of the set, and adds the one that the entropy's gradient points to (Frank and
    Wolfe, fully corrective). So every step is an exact equilibrium.
    """
    space = form.spaces[player]

    def surprise(plan: np.ndarray) -> np.ndarray:
        return -np.log(np.r_[1, space.filled(space.policy(plan))].clip(1e-14))

    def solved(cap: float) -> tuple[np.ndarray, float]:
        face = Face(form, player, cap)
        corners, weights = form.equilibrium.plans[player][None], np.ones(1)

        def negative_entropy(weights: np.ndarray) -> tuple[float, np.ndarray]:
            slopes = corners @ surprise(weights.clip(0) @ corners)
            return -weights @ slopes, -slopes

        for _ in range(_MOST_CORNERS):
            slope = surprise(plan := weights @ corners)
            if (gap := float(slope @ ((corner := face.best(slope)) - plan))) <= _ENTROPY_GAP:
                break
            corners = np.vstack([corners, corner])
            share = 1 / len(corners)
            weights = optimize.minimize(
                negative_entropy,
                np.r_[weights * (1 - share), share],
                jac=True,
                method="SLSQP",
                bounds=[(0, 1)] * len(corners),
                constraints=optimize.LinearConstraint(np.ones(len(corners)), 1, 1),
                options={"ftol": 1e-15, "maxiter": 100},
            ).x
            corners, weights = corners[weights > 1e-13], weights[weights > 1e-13]
            weights /= weights.sum()
        return space.policy(plan), max(gap, 0)

    return with_some_cap(solved)


def quasi_perfect(form: SequenceForm, player: int) -> np.ndarray:
    """The limit of the equilibria in which a sequence of k moves has probability εᵏ or more
    (Miltersen and Sørensen, 2010).

    No ε is chosen. The plan is a series in ε, found term by term; and for each term the objective
    is one too, optimized term by term. An infoset's play is that of the first term to reach it.
    """
    own, other = form.spaces[player], form.spaces[1 - player]
    plans, guarantee, _ = program(own, other, capped(form.earned(player), form.unit, CAPS[0]))
    # The variables are the plan, the other's values q, and what each of their sequences gives up.
    equal = sparse.bmat([[plans, None], [guarantee, sparse.eye_array(other.size)]], format="csr")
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
