"""Linear programs over all of a player's equilibrium plans, which form a *face* of all plans.

The notation is that of `linear_program`. The players' plans are x and y, with E x = e and F y = f,
and x is sure to earn q₀. Payoffs are divided by a *unit*, the size of those that decide the
equilibrium, and are then cut off at a *cap*, since HiGHS fails on huge coefficients.
"""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from kuhn_jax.exact.highs import Bounds, capped, minimize, one_hot, power_of_two, program
from kuhn_jax.exact.linear_program import ACCEPTED, CAPS, SequenceForm, UnsolvedError

T = TypeVar("T")
_LEAST_REACH = 1e-7  # An infoset that no equilibrium reaches more often counts as unreached.
_MISTAKE = 1e-4  # A sequence that gives up more than this part of the unit is in no equilibrium.


class Face:
    """All equilibrium plans of one player, and their multiples, as linear constraints.

    The variables are those of `highs.Program`. Sequences that lose against the other's equilibrium
    are held at 0, and their stakes are left out, since those may be huge.

    Attributes:
        kept: for each sequence, whether it may be in an equilibrium.
        earned: the player's payoffs in the program's unit.
        value: the player's equilibrium payoff in that unit.
        upper: rows that must be at most 0.
        equal: rows that must be 0.
        bounds: the variables' bounds. They leave the empty sequence, variable 0, free to scale.
    """

    def __init__(self, form: SequenceForm, player: int, cap: float) -> None:
        self.form = form
        self.player = player
        self.space = form.spaces[player]

        earned = form.earned(player)
        other_plan = form.equilibrium.plans[1 - player]
        losses = self.space.best_response(earned @ other_plan).losses
        rounding = ACCEPTED * (abs(earned) @ other_plan)
        self.kept = losses <= _MISTAKE * form.unit + rounding
        self.earned = capped(sparse.csr_array(earned * self.kept[:, None]), form.unit, cap)
        self.value = form.equilibrium.guarantees[player] / form.unit

        constraints = program(self.space, form.spaces[1 - player], self.earned)
        self.bounds = constraints.bounds
        for sequence in np.flatnonzero(~self.kept):
            self.bounds[sequence] = (0, 0)
        # One more row says that the guarantee q₀ is at least the value times the plan's scale x₀.
        size = len(self.bounds)
        is_optimal = self.value * one_hot(size, 0) - one_hot(size, self.space.size)
        self.upper = sparse.vstack(
            [constraints.is_guaranteed, sparse.csr_array(is_optimal[None])], format="csr"
        )
        self.equal = constraints.is_plan[1:]

    @property
    def unscaled_bounds(self) -> Bounds:
        """The bounds of a true plan, whose empty sequence has probability 1."""
        return [(1, 1), *self.bounds[1:]]

    def checked(self, result: Any) -> np.ndarray:
        """A program's solution, once its plan is seen to be in an equilibrium."""
        plan = None if result is None else result.x[: self.space.size]
        self.form.confirm(self.player, plan)
        return result.x

    def reaches(self, sequence: int) -> bool:
        """Whether some equilibrium plan takes the sequence."""
        if sequence == 0:
            return True
        most = self._minimize(-one_hot(len(self.bounds), sequence), self.unscaled_bounds)
        return bool(most[sequence] >= _LEAST_REACH)

    def action_ranges(self, infoset: int) -> np.ndarray:
        """`[low, high]` for each action, over the equilibria whose own play reaches the infoset.

        Scaling the plan so that the infoset's reach is 1 makes the ratio linear (Charnes–Cooper).
        """
        count = self.space.actions[infoset]
        parent = self.space.parents[infoset]
        if count == 1:
            return np.ones((1, 2))
        if not self.reaches(parent):
            return np.tile([0.0, 1.0], (count, 1))

        bounds: Bounds = [(0, 1 / _LEAST_REACH), *self.bounds[1:]]
        bounds[parent] = (1, 1)
        first = self.space.first_actions[infoset]
        low = np.full(count, np.inf)
        high = np.full(count, -np.inf)

        def widen(cost: np.ndarray) -> None:
            plan = self._minimize(cost, bounds)
            seen = plan[first : first + count].round(10).clip(0, 1) + 0.0  # -0.0 becomes 0.0.
            np.minimum(low, seen, out=low)
            np.maximum(high, seen, out=high)

        # Of two actions, the range of one decides the other's.
        for action in range(1 if count == 2 else count):
            probability = one_hot(len(bounds), first + action)
            if low[action] != 0:
                widen(probability)
            if high[action] != 1:
                widen(-probability)
        return np.stack([low, high], 1)

    def all_action_ranges(self) -> np.ndarray:
        """`[low, high]` for each row of the player's policy table."""
        by_infoset = [self.action_ranges(infoset) for infoset in range(len(self.space.actions))]
        return np.concatenate(by_infoset) if by_infoset else np.zeros((0, 2))

    def best(self, gains: np.ndarray) -> np.ndarray:
        """The equilibrium plan that earns most, where each sequence earns its `gains`."""
        gains = gains * self.kept
        cost = np.zeros(len(self.bounds))
        cost[: len(gains)] = -gains / (abs(gains).max() or 1)
        found = self._minimize(cost, self.unscaled_bounds)
        return self.form.secured(self.player, found[: self.space.size]).plan

    def _minimize(self, cost: np.ndarray, bounds: Bounds) -> np.ndarray:
        zeros = np.zeros(self.equal.shape[0])
        return self.checked(minimize(cost, self.upper, self.equal, zeros, bounds))


def action_ranges(form: SequenceForm, player: int) -> np.ndarray:
    """`[low, high]` for each row of the player's policy table."""
    return with_some_cap(lambda cap: Face(form, player, cap).all_action_ranges())


def first_action_range(form: SequenceForm) -> np.ndarray:
    """`[low, high]` for the first row of player 0's policy table alone."""
    return with_some_cap(lambda cap: Face(form, 0, cap).action_ranges(0)[0])


def slope(form: SequenceForm, change: np.ndarray) -> float:
    """The value's one-sided derivative as the chance-weighted payoffs move by `change`.

    It is the max over player 0's equilibrium plans of the min over player 1's of xᵀ D y
    (Mills, 1956). The inner program is replaced by its dual, whose variables are r, for
    F y = f, and a multiple z of a plan, for y's optimality.
    """
    return with_some_cap(lambda cap: _slope(form, change, cap))


def _slope(form: SequenceForm, change: np.ndarray, cap: float) -> float:
    """`slope` as one program, in the variables (those of player 0's face, r, z)."""
    first = Face(form, 0, cap)
    second = Face(form, 1, cap)
    E, F = (space.constraints for space in form.spaces)
    r_size, z_size = F.shape[0], form.spaces[0].size

    D = sparse.csr_array(form.matrix(change) * first.kept[:, None] * second.kept[None])
    sizes = abs(D.data[D.data != 0])
    unit = power_of_two(np.sqrt(sizes.max() * np.median(sizes))) if sizes.size else 1.0

    # The dual has one inequality for each of player 1's sequences that may be played.
    of_first_face = sparse.hstack([-D.T / unit, sparse.csr_array(F.T.shape)])
    dual_rows = sparse.hstack([of_first_face, F.T, second.earned], format="csr")
    first_face_rows = sparse.block_diag([first.upper, sparse.csr_array((0, r_size + z_size))])
    upper = sparse.vstack([first_face_rows, dual_rows[np.flatnonzero(second.kept)]])
    equal = sparse.block_diag([first.equal, sparse.csr_array((0, r_size)), E[1:]])

    gain = np.concatenate(
        [np.zeros(len(first.bounds)), one_hot(r_size, 0), second.value * one_hot(z_size, 0)]
    )
    bounds = first.unscaled_bounds
    bounds += [(None, None)] * r_size
    bounds += [(0, None)] * z_size
    result = minimize(-gain, upper, equal, np.zeros(equal.shape[0]), bounds)
    return float(gain @ first.checked(result) * unit)


def with_some_cap(answer: Callable[[float], T]) -> T:
    """The answer for the first of `CAPS` with which the programs succeed."""
    for cap in CAPS[:-1]:
        with contextlib.suppress(UnsolvedError):
            return answer(cap)
    return answer(CAPS[-1])
