"""Exact equilibria of a batch of games, with NaN for each that has none confirmed.

Every array here has one leading axis of games. Nothing runs JAX, so a compiled program may call
back into it.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from kuhn_jax.core.exact_numbers import ListedNumbers
from kuhn_jax.core.shape import Shape
from kuhn_jax.exact import pivoting
from kuhn_jax.exact.endings import Endings
from kuhn_jax.exact.linear_program import EXACT, SequenceForm, UnsolvedError

RARE_ODDS = (1e-9, 1e-6, 1e-12)
"""What an outcome's odds are raised to, as a part of a common outcome's. The first nearly always
serves. The second is for where the program is not precise enough, and the third for huge stakes."""

# Both are NashConv as a part of the payoffs in play.
_NEAR = 1e-5
_ROUNDING = 1e-15


class Solved(NamedTuple):
    """Player 0's value, and a policy with its NashConv. Play is even where it never arrives."""

    value: Any
    nash_conv: Any
    policy: Sequence[Any]


def unsolved(shape: Shape, games: int) -> Solved:
    """The answer for so many games before any is solved."""
    policy = [np.full((games, actions.sum()), np.nan) for actions in shape.tree.actions]
    return Solved(np.full(games, np.nan), np.full(games, np.nan), policy)


def solve_batch(
    shape: Shape, games: ListedNumbers, raised: Sequence[ListedNumbers], wanted: np.ndarray
) -> Solved:
    """Solve the games that `wanted` marks.

    `raised` is empty, or holds the batch with its odds raised to each of `RARE_ODDS`. Then the
    policy is one that also plays well after the rare outcomes.
    """
    solved = unsolved(shape, len(wanted))
    for group in _groups(games, wanted.astype(bool)):
        endings = Endings(shape, _pick(games, group))
        if raised:
            plans = _careful_plans(endings, [Endings(shape, _pick(x, group)) for x in raised])
        else:
            plans = _plans(endings)
        score = endings.score(plans)
        solved.value[group] = score.value
        solved.nash_conv[group] = score.nash_conv
        is_found = ~np.isnan(score.value)
        for table, space, plan in zip(solved.policy, endings.spaces, plans):
            table[group[is_found]] = space.filled(space.policy(plan[is_found]))
    return solved


def _groups(games: ListedNumbers, wanted: np.ndarray) -> Iterator[np.ndarray]:
    """The indices of the wanted games with finite numbers, in groups that lock the same rows."""
    for numbers in jax.tree.leaves(games):
        wanted = wanted & np.isfinite(numbers).reshape(len(wanted), -1).all(axis=1)
    no_rows = np.zeros((len(wanted), 0), bool)
    is_locked = np.hstack([no_rows, *(lock >= 0 for lock in games.locks.values())])
    while wanted.any():
        is_alike = wanted & (is_locked == is_locked[wanted.argmax()]).all(axis=1)
        yield np.flatnonzero(is_alike)
        wanted = wanted & ~is_alike


def _plans(endings: Endings) -> list[np.ndarray]:
    """Both players' plans: by pivoting if the games are small, and by HiGHS for all the rest."""
    plans = _no_plans(endings)
    is_exact = np.zeros(len(endings.odds), bool)
    if pivoting.fits(endings.spaces):
        rough = pivoting.plans_in_float64(endings.spaces, endings.matrices())
        plans = [space.mended(plan, 1e-13) for space, plan in zip(endings.spaces, rough)]
        score = endings.score(plans)
        is_exact = score.nash_conv <= EXACT * score.scale

    for game in np.flatnonzero(~is_exact):
        try:
            plans[0][game], plans[1][game] = SequenceForm(endings[game]).equilibrium.plans
        except UnsolvedError:
            plans[0][game] = plans[1][game] = np.nan
    return plans


def _careful_plans(endings: Endings, raised: Sequence[Endings]) -> list[np.ndarray]:
    """For each game, the first equilibrium with raised odds that passes two tests.

    Its error is far below the raised odds, so the play that follows them is right. And it is nearly
    an equilibrium of the game itself, so they were not raised too far.
    """
    careful = _no_plans(endings)
    pending = np.arange(len(endings.odds))
    for least, nearby in zip(RARE_ODDS, raised):
        plans = _precise_plans(nearby[pending], error=max(least / 10_000, _ROUNDING))
        score = endings[pending].score(plans)
        passes = score.nash_conv <= _NEAR * score.scale
        for kept, plan in zip(careful, plans):
            kept[pending[passes]] = plan[passes]
        pending = pending[~passes]
        if not len(pending):
            break
    return careful


def _precise_plans(endings: Endings, error: float) -> list[np.ndarray]:
    """Plans whose NashConv is at most `error` times the payoffs in play, or else NaN."""

    def is_too_rough() -> np.ndarray:
        score = endings.score(plans)
        return score.nash_conv > error * score.scale

    plans = _plans(endings)
    redone = is_too_rough()
    if redone.any() and pivoting.fits(endings.spaces):
        better = pivoting.plans_in_long_decimals(endings.spaces, endings[redone].matrices())
        for space, plan, new in zip(endings.spaces, plans, better):
            plan[redone] = space.mended(new, 0)
    is_unusable = is_too_rough()[:, None]
    return [np.where(is_unusable, np.nan, plan) for plan in plans]


def _no_plans(endings: Endings) -> list[np.ndarray]:
    return [np.full((len(endings.odds), space.size), np.nan) for space in endings.spaces]


def _pick(games: ListedNumbers, index: np.ndarray) -> ListedNumbers:
    return jax.tree.map(lambda numbers: numbers[index], games)
