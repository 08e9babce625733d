"""An accurate equilibrium by whichever method gets there, for callers who name no solver.

No method is taken at its word: `accuracy_of` measures each answer, and the first that is accurate
enough is the result.
"""

import contextlib
import dataclasses
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from kuhn_jax.analysis.accuracy import Accuracy, accuracy_of, usual_tolerance
from kuhn_jax.analysis.holdem import solving as spot_solving
from kuhn_jax.analysis.holdem.spot import is_spot
from kuhn_jax.analysis.playout import host_policy
from kuhn_jax.autodiff import ConvergenceWarning
from kuhn_jax.core.errors import InputError, NoEquilibriumError
from kuhn_jax.core.exact_numbers import in_float64
from kuhn_jax.core.game import Game, is_zero_sum
from kuhn_jax.core.policy import Policy, uniform_policy
from kuhn_jax.engine.schedule import target_checks
from kuhn_jax.engine.solution import History, Solution, from_history
from kuhn_jax.engine.solve import solve
from kuhn_jax.solvers import dcfr
from kuhn_jax.solvers.default import default_solver
from kuhn_jax.solvers.minimizer import RegretMinimizer

# Up to this `Shape.work`, the linear program is quicker than a long run of CFR.
_SHORT_PROGRAM = 50_000
# Each step along the logit path solves a linear system of `Shape.rows`, which may be this large.
_SHORT_PATH = 3_000
_RATIONALITIES = (1e3, 1e5, 1e7, 1e9, 1e12, 1e15)  # They are per unit of the smallest stakes.
_TARGET_UPDATES = 4
_FIRST_CHECK = 200  # An earlier check could end a run at a lucky dip in its exploitability.


class Answer(NamedTuple):
    """A policy in float64, how accurate it is, and the method and any `run` that it comes from."""

    policy: list[np.ndarray]
    accuracy: Accuracy
    method: str
    run: Solution | None = None

    def solution(self, game: Game) -> Solution:
        """The answer in the form that can be saved, with its figures as they were measured."""
        accuracy = self.accuracy
        policy = Policy(self.policy, game.shape)
        figures = History(
            iteration=np.array([self.iterations]),
            value=accuracy.values[:1],
            exploitability=np.array([accuracy.exploitability]),
            nash_conv=np.array([accuracy.nash_conv]),
        )
        solution = from_history(figures, policy, policy, state=None)
        if self.run is None:
            return solution
        history = self.run.history
        engine = self.run._engine
        return dataclasses.replace(solution, history=history, note=self.run.note, _engine=engine)

    @property
    def iterations(self) -> int:
        return 0 if self.run is None else int(self.run.iterations)


def answer_from_policy(game: Game, policy: Sequence[Any], method: str) -> Answer:
    tables = host_policy(game, policy, method)
    return Answer(tables, accuracy_of(game, tables), method)


def answer_from_run(game: Game, run: Solution, method: str) -> Answer:
    return answer_from_policy(game, run.policy, method)._replace(run=run)


def accurate_equilibrium(game: Game, tolerance: float | None = None) -> Answer:
    """An equilibrium of one game, whose `Accuracy.error` is at most `tolerance`.

    Raises:
        NoEquilibriumError: if no method finds one.
    """
    if tolerance is None:
        tolerance = usual_tolerance(game)
    misses = []
    for method in _methods_for(game):
        answer = method(game, tolerance)
        if answer is None:
            continue
        if answer.accuracy.error <= tolerance:
            return answer
        if np.isfinite(answer.accuracy.error):
            misses.append(answer.accuracy)
    if not misses:
        raise NoEquilibriumError(f"no equilibrium of {game.name} was found: its numbers overflow")
    nearest = min(misses, key=lambda accuracy: accuracy.error)
    raise NoEquilibriumError(
        f"no equilibrium of {game.name} was found. The best attempt has exploitability "
        f"{nearest.exploitability:.2g}, which is {100 * nearest.error:.2g}% of what is at stake, "
        f"and an answer may have {100 * tolerance:.2g}%. To see where one solver ends up, use "
        "`kuhn-jax solve` with --solver"
    )


def is_strictly_competitive(game: Game) -> bool:
    """Whether all equilibria have one value, which the linear program can find."""
    return game.players == 1 or bool(is_zero_sum(game))


def most_iterations(game: Game) -> int:
    """After so many iterations, a run that has not met its goal is given up."""
    return int(np.clip(2e10 / max(game.shape.work, 1), 50_000, 500_000))


def _methods_for(game: Game) -> Sequence[Callable[[Game, float], Answer | None]]:
    """The cheapest first. Each takes a game and a tolerance, and gives None if it has no answer."""
    if game.shape.work <= _SHORT_PROGRAM:
        methods = [_short_cfr, _exact_method, _long_cfr]
    else:
        methods = [_short_cfr, _long_cfr, _exact_method]
    if not is_strictly_competitive(game) and game.shape.rows <= _SHORT_PATH:
        methods.append(_logit_path)
    return methods


def _short_cfr(game: Game, tolerance: float) -> Answer | None:
    """This aims well past the tolerance, since further digits are cheap in most games."""
    if is_spot(game):
        run = spot_solving.usual_run(game)
        return answer_from_run(game, run, default_solver(game).name) if run.ok else None
    return _iterated(game, default_solver(game), tolerance / 100, most_iterations(game) // 10)


def _long_cfr(game: Game, tolerance: float) -> Answer | None:
    """This takes another variant, which may converge where the first did not."""
    with jax.enable_x64(True):
        return _iterated(in_float64(game), dcfr(), tolerance / 2, most_iterations(game))


def _iterated(game: Game, solver: RegretMinimizer, goal: float, iterations: int) -> Answer | None:
    """Where the solver is once its error is down to `goal`, or else after so many iterations."""
    stakes = accuracy_of(game, uniform_policy(game)).stakes
    state, left = None, iterations
    # The solver stops at an exploitability in payoff units. But the payoffs in play shrink as it
    # learns to avoid a huge loss, and then that target has to come down with them.
    for _ in range(_TARGET_UPDATES):
        checks = target_checks(left)
        checkpoints = checks[checks >= min(left, _FIRST_CHECK)]
        run = solve(
            game,
            solver,
            left,
            state=state,
            checkpoints=checkpoints.tolist(),
            target_exploitability=np.nan_to_num(goal * stakes.min()),
        )
        if not run.ok:
            return None
        answer = answer_from_run(game, run, solver.name)
        stakes = answer.accuracy.stakes
        state = run.state
        left = iterations - answer.iterations
        if answer.accuracy.error <= goal or left == 0:
            break
    return answer


def _exact_method(game: Game, tolerance: float) -> Answer | None:
    """The linear program, or vertex enumeration. Each refuses the games that it does not fit."""
    # SciPy is slow to import, and most games never get here.
    from kuhn_jax.exact.bimatrix import equilibria
    from kuhn_jax.exact.equilibria import solve_exact

    if game.shape.quick_to_walk:
        with contextlib.suppress(InputError), jax.enable_x64(True):
            if is_strictly_competitive(game):
                return answer_from_policy(game, solve_exact(game).policy, "exact")
            most_mixed = equilibria(game)[-1]
            return answer_from_policy(game, most_mixed, "vertex enumeration")
    return None


def _logit_path(game: Game, tolerance: float) -> Answer | None:
    """Ever sharper logit equilibria, which approach a Nash equilibrium where CFR may only circle.

    That holds for almost every game, with any number of players (McKelvey and Palfrey, 1998).
    """
    from kuhn_jax.autodiff.quantal import quantal_response

    answer = None
    stakes = accuracy_of(game, uniform_policy(game)).stakes.min()
    with contextlib.suppress(InputError), jax.enable_x64(True), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The answer is measured in any case.
        for rationality in _RATIONALITIES:
            policy, info = quantal_response(game, rationality / stakes, return_info=True)
            answer = answer_from_policy(game, policy, "the logit path")
            if answer.accuracy.error <= tolerance / 100 or not info.converged:
                break
    return answer
