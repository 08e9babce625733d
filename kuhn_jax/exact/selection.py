"""Choosing one of a player's equilibrium plans, as a policy table with NaN where play is open."""

import numpy as np
from scipy import optimize

from kuhn_jax.exact.faces import Face, with_some_cap
from kuhn_jax.exact.highs import Equalities, capped, one_hot, with_slacks
from kuhn_jax.exact.linear_program import CAPS, SequenceForm, UnsolvedError

_ZERO = 1e-8


def best_against(form: SequenceForm, player: int, other_plan: np.ndarray) -> np.ndarray:
    """The equilibrium plan that earns most against a plan of the other player."""

    def solved(cap: float) -> np.ndarray:
        face = Face(form, player, cap)
        return face.space.policy(face.best(face.earned @ other_plan))

    return with_some_cap(solved)


def quasi_perfect(form: SequenceForm, player: int) -> np.ndarray:
    """A quasi-perfect equilibrium strategy (Miltersen and Sørensen, 2010).

    It is the limit, as ε goes to 0, of the equilibria in which every sequence of k moves has
    probability εᵏ or more. No ε is chosen. The plan is a power series in ε, and its terms are found
    one after another. An infoset's play is that of the first term to reach it.
    """
    own = form.spaces[player]
    other = form.spaces[1 - player]
    equalities = with_slacks(own, other, capped(form.earned(player), form.unit, CAPS[0]))
    size = equalities.rows.shape[1]

    # The objective is a series too. First comes the guarantee. Then comes what the other gives up
    # by the sequences of one move that they are forced to play, then by those of two, and so on.
    objectives = [one_hot(size, own.size)]
    for depth in range(1, other.depths.max() + 1):
        objective = np.zeros(size)
        objective[equalities.is_slack] = other.depths == depth
        objectives.append(objective)

    # A variable that an earlier term lifted above its bound may go either way in the later ones.
    is_free = equalities.is_dual.copy()
    policy = np.full(own.size - 1, np.nan)
    for power in range(own.depths.max(initial=0)):
        least = np.zeros(size)
        right = np.zeros(equalities.rows.shape[0])
        if power == 0:
            right[0] = 1
        else:
            least[: own.size] = own.depths == power
        lower_bounds = np.where(is_free, -np.inf, least)
        term = _best_in_turn(form, objectives, equalities, right, lower_bounds)
        policy = np.where(np.isnan(policy), own.policy(term[: own.size].clip(0)), policy)
        is_free |= term > least + _ZERO
        if not np.isnan(policy).any():
            break
    return policy


def _best_in_turn(
    form: SequenceForm,
    objectives: list[np.ndarray],
    equalities: Equalities,
    right: np.ndarray,
    lower_bounds: np.ndarray,
) -> np.ndarray:
    """Maximize each objective among the points that are best for all those before it."""
    upper_bounds = np.full(len(lower_bounds), np.inf)
    for objective in objectives:
        bounds = np.stack([lower_bounds, upper_bounds], axis=1)
        result = optimize.linprog(-objective, A_eq=equalities.rows, b_eq=right, bounds=bounds)
        if not result.success:
            raise UnsolvedError(
                f"the linear program found no perfect equilibrium of {form.name}: its payoffs "
                "or odds are too far apart in size for float64"
            )
        # A variable whose bound has a price lies on that bound at every optimum.
        is_tight = result.lower.marginals > _ZERO
        upper_bounds[is_tight] = lower_bounds[is_tight]
    return np.where(abs(result.x) > _ZERO, result.x, 0)
