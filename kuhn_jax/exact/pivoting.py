"""The sequence-form linear program of small games, by the simplex method on dense tables.

HiGHS takes milliseconds to start on each game, and works in float64. The method here pivots a
whole batch of games at once, and works in any arithmetic that a NumPy array can hold. It checks
nothing: the caller confirms each answer by best responses.
"""

import decimal
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.exact.plans import PlanSpace

MAX_SEQUENCES = 512
"""Of both players together. The tables are dense, so time grows with the cube of this."""

_DIGITS = 200
_PIVOTS_PER_VARIABLE = 20  # About one is usual. Only rounding makes the method go round in circles.


class Optimum(NamedTuple):
    """The solution of a linear program and of its dual, each with a leading axis of games."""

    variables: np.ndarray
    prices: np.ndarray


def fits(spaces: Sequence[PlanSpace]) -> bool:
    return sum(space.size for space in spaces) <= MAX_SEQUENCES


def plans_in_float64(spaces: Sequence[PlanSpace], payoffs: np.ndarray) -> list[np.ndarray]:
    """Both players' equilibrium plans, given player 0's payoffs `[game, sequence, sequence]`."""
    largest = abs(payoffs).max(axis=(1, 2), keepdims=True)
    with np.errstate(all="ignore"):
        return _plans(spaces, payoffs / np.where(largest > 0, largest, 1), zero=1e-13)


def plans_in_long_decimals(spaces: Sequence[PlanSpace], payoffs: np.ndarray) -> list[np.ndarray]:
    """The same, with enough digits for payoffs of very different sizes. It is 100 times slower."""
    with decimal.localcontext(decimal.Context(prec=_DIGITS)):
        decimals = np.frompyfunc(decimal.Decimal, 1, 1)(payoffs)
        zero = decimal.Decimal(10) ** (-_DIGITS // 2)
        plans = _plans(spaces, decimals / (abs(decimals).max() or 1), zero)
    return [plan.astype(float) for plan in plans]


def _plans(spaces: Sequence[PlanSpace], payoffs: np.ndarray, zero: Any) -> list[np.ndarray]:
    """Write the game as a program with inequalities alone, and solve that.

    In the coordinates u ≥ 0 and v ≥ 0 of `PlanSpace.coordinates`, the plans are those with
    P u ≤ p and Q v ≤ q, and player 0 earns a constant + aᵀu + bᵀv + uᵀB v. With player 1's best
    response replaced by its dual, player 0 maximizes aᵀu − qᵀw over u ≥ 0 and w ≥ 0, subject to
    P u ≤ p and −Bᵀu − Qᵀw ≤ b. The prices of those last constraints are v.
    """
    first, second = (space.coordinates.astype(payoffs.dtype) for space in spaces)
    own_limits = first[spaces[0].first_actions]
    other_limits = second[spaces[1].first_actions]
    P, p = -own_limits[:, 1:], own_limits[:, 0]
    Q, q = -other_limits[:, 1:], other_limits[:, 0]
    earned = first.T @ payoffs @ second
    a = earned[:, 1:, 0]
    b = earned[:, 0, 1:]
    B = earned[:, 1:, 1:]

    def for_each_game(array: np.ndarray) -> np.ndarray:
        return np.broadcast_to(array, (len(payoffs), *array.shape))

    unused = np.zeros((len(p), len(q)), payoffs.dtype)
    constraints = np.block(
        [[for_each_game(P), for_each_game(unused)], [-B.mT, for_each_game(-Q.T)]]
    )
    gains = np.hstack([a, for_each_game(-q)])
    limits = np.hstack([for_each_game(p), b])
    optimum = _maximize(gains, constraints, limits, zero)
    u = optimum.variables[:, : a.shape[1]]
    v = optimum.prices[:, len(p) :]
    return [first[:, 0] + u @ first[:, 1:].T, second[:, 0] + v @ second[:, 1:].T]


def _maximize(gains: np.ndarray, constraints: np.ndarray, limits: np.ndarray, zero: Any) -> Optimum:
    """For each game, maximize gains · x over x ≥ 0 with constraints @ x ≤ limits.

    This is Dantzig's parametric self-dual simplex method. Add μ times a positive shift to each
    limit, and take it off each gain. For a large μ the optimum is x = 0, and one pivot at a time
    keeps the basis optimal as μ falls to 0. The shifts are irregular, so that no two pivots tie.
    Numbers no larger than `zero` are taken for rounding.
    """
    games, rows, columns = constraints.shape
    shifts = np.random.default_rng(0).integers(2**30, 2**31, rows + columns)

    # The last two columns hold the limits and their shifts, and the last two rows the costs and
    # theirs. Adding a zero of the gains' own type keeps Python's ints out of a table of decimals.
    table = np.full((games, rows + 2, columns + 2), 0 * zero)
    table[:, :rows, :columns] += constraints
    table[:, :rows, columns] += limits
    table[:, :rows, columns + 1] += shifts[:rows]
    table[:, rows, :columns] -= gains
    table[:, rows + 1, :columns] += shifts[rows:]

    # Each row and then each column stands for a variable. Slacks are numbered before x.
    variables = np.tile(np.arange(rows + columns), (games, 1))
    unfinished = np.arange(games)
    for _ in range(_PIVOTS_PER_VARIABLE * (rows + columns)):
        is_optimal, row, column = _next_pivots(table[unfinished], zero)
        unfinished = unfinished[~is_optimal]
        row = row[~is_optimal]
        column = column[~is_optimal]
        if not len(unfinished):
            break
        table[unfinished] = _pivoted(table[unfinished], row, column)
        leaving = variables[unfinished, row]
        variables[unfinished, row] = variables[unfinished, rows + column]
        variables[unfinished, rows + column] = leaving

    values, prices = np.zeros((2, games, rows + columns), table.dtype)
    np.put_along_axis(values, variables[:, :rows], table[:, :rows, columns], axis=1)
    np.put_along_axis(prices, variables[:, rows:], table[:, rows, :columns], axis=1)
    return Optimum(values[:, rows:], prices[:, :rows])


def _next_pivots(table: np.ndarray, zero: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each game: whether it is finished, and else the row and the column to pivot on."""
    game = np.arange(len(table))
    rows = table.shape[1] - 2
    body = table[:, :-2, :-2]
    levels = np.hstack([table[:, :-2, -2], table[:, -2, :-2]])
    shifts = np.hstack([table[:, :-2, -1], table[:, -1, :-2]])

    # As μ falls, one of the limits and costs is the first to turn negative.
    turns = (levels < -zero) & (shifts > 0)
    thresholds = np.where(turns, -levels / np.where(turns, shifts, 1), 0)
    blocking = thresholds.argmax(axis=1)
    is_row = blocking < rows
    room = levels + thresholds[game, blocking, None] * shifts

    # That fixes the pivot's row or its column, and the ratio test finds the other.
    rates = np.zeros_like(levels)
    rates[is_row, rows:] = -body[game[is_row], blocking[is_row], :]
    rates[~is_row, :rows] = body[game[~is_row], :, blocking[~is_row] - rows]
    is_limited = rates > zero
    partner = np.where(is_limited, room / np.where(is_limited, rates, 1), np.inf).argmin(axis=1)

    is_finished = ~turns.any(axis=1) | ~is_limited.any(axis=1)
    return is_finished, np.minimum(blocking, partner), np.maximum(blocking, partner) - rows


def _pivoted(table: np.ndarray, row: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Each game's table after its row's variable and its column's have changed places."""
    game = np.arange(len(table))
    pivot = table[game, row, column, None]
    pivot_row = table[game, row, :] / pivot
    pivot_column = table[game, :, column]
    table = table - pivot_column[:, :, None] * pivot_row[:, None, :]
    table[game, row, :] = pivot_row
    table[game, :, column] = -pivot_column / pivot
    table[game, row, column] = 1 / pivot[:, 0]
    return table
