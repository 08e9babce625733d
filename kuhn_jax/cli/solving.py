"""Which methods `kuhn-jax solve` runs on a game that is not a hold'em spot, and for how long."""

import contextlib
from collections.abc import Sequence
from typing import Any

import jax

import kuhn_jax as kj
from kuhn_jax.analysis.accuracy import usual_tolerance
from kuhn_jax.analysis.any_method import (
    Answer,
    accurate_equilibrium,
    answer_from_policy,
    answer_from_run,
)
from kuhn_jax.analysis.central import central, is_quickly_exact
from kuhn_jax.analysis.explain.cutoffs import accurate_cutoffs
from kuhn_jax.cli.opening import Opened
from kuhn_jax.cli.request import USUAL_ITERATIONS, USUAL_SOLVER, FailedRunError, Request
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.engine.solution import Solution
from kuhn_jax.solvers.default import default_solver
from kuhn_jax.solvers.lookup import find_solver

_DOUBT_IN_VALUE = 0.005  # NashConv bounds the value's error. This much of the value is let pass.


def find_answer(opened: Opened, request: Request) -> Answer:
    game, saved = opened.game, opened.saved
    if request.is_exact:
        return _by_linear_program(game)
    if request.names_a_run:
        method = request.solver or USUAL_SOLVER
        run = _run(game, method, request)
        if not run.ok:
            raise FailedRunError(method, run)
        return answer_from_run(game, run, method)
    if saved is not None:
        return answer_from_run(game, saved.solution, saved.facts.get("method", ""))

    # A short run is enough for most games. The others go on to stronger methods.
    method = default_solver(game).name
    run = _run(game, method, request)
    if run.ok:
        answer = answer_from_run(game, run, method)
        if _is_good_enough(game, answer):
            return as_cutoffs(game, answer)
    return as_cutoffs(game, exact_or_accurate(game, request))


def as_cutoffs(game: Game, answer: Answer) -> Answer:
    """With many ranked hands, the same equilibrium as cut-offs if it has them; else the answer."""
    cutoffs = accurate_cutoffs(game, answer.policy)
    if cutoffs is None:
        return answer
    return answer_from_policy(game, cutoffs.policy, answer.method)._replace(run=answer.run)


def exact_or_accurate(game: Game, request: Request) -> Answer:
    if request.is_exact:
        return _by_linear_program(game)
    if is_quickly_exact(game):
        with contextlib.suppress(InputError):  # Iterating may succeed where the program gives up.
            return _by_linear_program(game)
    return accurate_equilibrium(game, request.tolerance)


def _is_good_enough(game: Game, answer: Answer) -> bool:
    accuracy = answer.accuracy
    # An error that is small beside the stakes can still swamp a value that is near 0. Where the
    # exact answer is at hand, there is no reason to accept that.
    if is_quickly_exact(game) and accuracy.nash_conv > _DOUBT_IN_VALUE * abs(accuracy.values[0]):
        return False
    return accuracy.error <= usual_tolerance(game)


def _by_linear_program(game: Game) -> Answer:
    """The exact answer. In a small game it is the equilibrium that `explain` shows."""
    with jax.enable_x64(True):
        policy: Sequence[Any] = kj.solve_exact(game).policy
        if is_quickly_exact(game) and central(game).is_exact:
            policy = central(game).policy
    return answer_from_policy(game, policy, "exact")


def _run(game: Game, method: str, request: Request) -> Solution:
    run = kj.solve(
        game,
        find_solver(method).build(),
        USUAL_ITERATIONS if request.iterations is None else request.iterations,
        request.seed,
        engine=request.engine,
    )
    if run.value.ndim:
        raise InputError("solve takes one value for each hyperparameter; use a sweep for several")
    return run
