"""The sequence-form linear program (Koller, Megiddo and von Stengel, 1994), solved by HiGHS.

Plans x and y satisfy E x = e and F y = f, and player 0 earns xᵀ A y. Player 0's equilibrium plans
are those for which some q has Fᵀ q ≤ Aᵀ x and q₀ equal to the game's value. Sequences are numbered
as 1 + their row in the policy table. Everything here is float64, on the host.
"""

import functools
from typing import Any

import numpy as np
from scipy import optimize, sparse

from kuhn_jax.core.exact_numbers import exact_numbers
from kuhn_jax.core.game import Game, is_zero_sum
from kuhn_jax.core.tree import TooLargeError

MAX_TERMINALS = 1_000_000
_LEAST_REACH = 1e-7  # an infoset that no equilibrium reaches more often counts as unreached
_TOLERANCES = {"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9}


def check_solvable(game: Game) -> None:
    """Refuse, before any work, a game that the linear program does not fit."""
    if game.players > 2 or (game.players == 2 and not is_zero_sum(game)):
        kind = f"has {game.players} players" if game.players > 2 else "is not constant-sum"
        raise ValueError(f"exact answers need a two-player zero-sum game, and {game.name} {kind}")
    if len(game.shape.tree.terminals) > MAX_TERMINALS:
        raise TooLargeError(
            f"{game.name} is too large for the linear program: the limit is {MAX_TERMINALS:,} "
            "terminal histories"
        )


class SequenceForm:
    """One game's linear program. A game for one player gets an opponent who never moves."""

    def __init__(self, game: Game) -> None:
        check_solvable(game)
        tree, numbers = game.shape.tree, exact_numbers(game)
        nobody = np.zeros(0, int)
        self.actions = [*tree.actions, nobody][:2]
        self.parents = [*map(tree.parent_sequences, range(game.players)), nobody][:2]
        self.constraints = list(map(_plan_constraints, self.parents, self.actions))
        self._last = [tree.last_move(player)[tree.terminals] for player in (0, 1)]

        # HiGHS's tolerances are absolute, so payoffs are centred and scaled to be near 1.
        payoffs = numbers.payoffs[:, 0]
        self._offset = 0.0 if payoffs.min() <= 0 <= payoffs.max() else float(np.median(payoffs))
        weighted = (payoffs - self._offset) * numbers.chance_reach
        self._scale = 2.0 ** np.ceil(np.log2(np.abs(weighted).max() or 1.0))
        self._payoffs = self.matrix(weighted / self._scale)

    def matrix(self, by_terminal: np.ndarray) -> sparse.csr_array:
        """Numbers summed by the two players' last sequences."""
        shape = tuple(constraints.shape[1] for constraints in self.constraints)
        return sparse.csr_array((by_terminal, tuple(self._last)), shape=shape)

    @property
    def value(self) -> float:
        return float(self._offset - self._solved.fun * self._scale)

    @functools.cached_property
    def _solved(self) -> Any:
        plans, guarantee, bounds = self._program(0)
        cost = -_unit(len(bounds), self.constraints[0].shape[1])
        return _minimize(cost, guarantee, plans, _unit(plans.shape[0], 0), bounds)

    def plans(self) -> tuple[np.ndarray, np.ndarray]:
        """An equilibrium: player 0's plan is the solution, and player 1's is its dual."""
        x, y = self._solved.x[: self.constraints[0].shape[1]], -self._solved.ineqlin.marginals
        return np.maximum(x, 0), np.maximum(y, 0)

    def _program(self, player: int) -> tuple[Any, Any, list[tuple]]:
        """In the variables (plan, q): the plan's equalities, Fᵀ q − Aᵀ x, and the bounds."""
        own, other = self.constraints[player], self.constraints[1 - player]
        earned = -self._payoffs if player else self._payoffs.T
        plans = sparse.hstack([own, sparse.csr_array((own.shape[0], other.shape[0]))], format="csr")
        bounds = [(0, None)] * own.shape[1] + [(None, None)] * other.shape[0]
        return plans, sparse.hstack([-earned, other.T], format="csr"), bounds

    def _equilibria(self, player: int) -> tuple[Any, Any, list[tuple]]:
        """The cone of equilibrium plans: rows that are ≤ 0, rows that are 0, bounds."""
        plans, guarantee, bounds = self._program(player)
        value = self._solved.fun if player else -self._solved.fun
        optimal = value * _unit(len(bounds), 0) - _unit(
            len(bounds), self.constraints[player].shape[1]
        )
        return (
            sparse.vstack([guarantee, sparse.csr_array(optimal[None])], format="csr"),
            plans[1:],
            bounds,
        )

    def action_ranges(self, player: int, infoset: int) -> np.ndarray:
        """`[low, high]` for each action, over the equilibria whose own play reaches the infoset.

        Scaling the plan so that the infoset's reach is 1 makes the ratio linear (Charnes–Cooper).
        """
        count, parent = self.actions[player][infoset], self.parents[player][infoset]
        upper, equal, bounds = self._equilibria(player)
        size, zeros = len(bounds), np.zeros(equal.shape[0])
        if count == 1:
            return np.ones((1, 2))
        if (
            parent
            and -_minimize(-_unit(size, parent), upper, equal, zeros, [(1, 1), *bounds[1:]]).fun
            < _LEAST_REACH
        ):
            return np.tile([0.0, 1.0], (count, 1))

        bounds[0], bounds[parent] = (0, 1 / _LEAST_REACH), (1, 1)
        first = 1 + self.actions[player][:infoset].sum()
        ranges = np.tile([np.inf, -np.inf], (count, 1))
        for action in range(1 if count == 2 else count):  # of two, one decides the other
            for side, sign in enumerate((1, -1)):
                if ranges[action, side] != side:  # else an earlier plan has reached 0 or 1
                    plan = _minimize(
                        sign * _unit(size, first + action), upper, equal, zeros, bounds
                    ).x
                    seen = plan[first : first + count].round(10).clip(0, 1) + 0.0
                    ranges = np.stack(
                        [np.minimum(ranges[:, 0], seen), np.maximum(ranges[:, 1], seen)], 1
                    )
        return ranges

    def slope(self, change: np.ndarray) -> float:
        """The value's one-sided derivative as the chance-weighted payoffs move by `change`.

        It is the max over player 0's equilibrium plans of the min over player 1's of xᵀ D y
        (Mills, 1956). The inner program is replaced by its dual, whose variables are r, for
        F y = f, and a multiple z of a plan, for y's optimality.
        """
        unit = np.abs(change).max() or 1.0
        upper, equal, bounds = self._equilibria(0)
        own, other = self.constraints
        upper = sparse.block_array(
            [
                [upper, None, None],
                [
                    sparse.hstack(
                        [
                            -self.matrix(change / unit).T,
                            sparse.csr_array((other.shape[1], other.shape[0])),
                        ]
                    ),
                    other.T,
                    -self._payoffs.T,
                ],
            ]
        )
        equal = sparse.block_diag([equal, sparse.csr_array((0, other.shape[0])), own[1:]])
        cost = np.concatenate(
            [
                np.zeros(len(bounds)),
                -_unit(other.shape[0], 0),
                -self._solved.fun * _unit(own.shape[1], 0),
            ]
        )
        bounds = (
            [(1, 1), *bounds[1:]] + [(None, None)] * other.shape[0] + [(0, None)] * own.shape[1]
        )
        return float(-_minimize(cost, upper, equal, np.zeros(equal.shape[0]), bounds).fun * unit)


def _plan_constraints(parents: np.ndarray, actions: np.ndarray) -> sparse.csr_array:
    """Row 0 picks the empty sequence; each other row is an infoset's actions less its parent."""
    infosets = np.arange(len(actions)) + 1
    rows = np.concatenate([[0], np.repeat(infosets, actions), infosets])
    columns = np.concatenate([np.arange(1 + actions.sum()), parents])
    signs = np.where(np.arange(len(rows)) <= actions.sum(), 1.0, -1.0)
    return sparse.csr_array((signs, (rows, columns)))


def _unit(size: int, index: int) -> np.ndarray:
    return (np.arange(size) == index).astype(float)


def _minimize(
    cost: np.ndarray, upper: Any, equal: Any, right: np.ndarray, bounds: list[tuple]
) -> Any:
    """Minimize `cost` subject to `upper` ≤ 0 and `equal` = `right`."""
    for options in (
        _TOLERANCES,
        {"presolve": False},
    ):  # optimal faces are thin enough to fool presolve
        result = optimize.linprog(
            cost, upper, np.zeros(upper.shape[0]), equal, right, bounds, options=options
        )
        if result.success:
            return result
    raise ValueError(f"HiGHS could not solve the linear program: {result.message}")
