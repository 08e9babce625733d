"""The one solution of a spot that all commands show: from its saved file, or else solved now."""

import contextlib
import threading
from collections.abc import Iterator
from typing import NamedTuple

import jax

import kuhn_jax as kj
from kuhn_jax.analysis.holdem import solving
from kuhn_jax.analysis.holdem.report import SpotReport
from kuhn_jax.analysis.holdem.stored import report_from
from kuhn_jax.cli import terminal
from kuhn_jax.cli.holdem.kept_work import KeptWork
from kuhn_jax.cli.holdem.progress import showing_progress
from kuhn_jax.cli.opening import Opened
from kuhn_jax.cli.request import USUAL_ITERATIONS, USUAL_SOLVER, FailedRunError, Request
from kuhn_jax.core.errors import InputError, NoEquilibriumError
from kuhn_jax.core.game import Game
from kuhn_jax.engine.memory import check_room
from kuhn_jax.engine.progress import Progress, catching_ctrl_c
from kuhn_jax.engine.solution import Solution
from kuhn_jax.solvers.default import default_solver
from kuhn_jax.solvers.lookup import find_solver

_INTERRUPTED = 130  # The exit status that shells give a command after Ctrl-C.


class SolvedSpot(NamedTuple):
    """`method` is a solver's name, or "exact" for the linear program."""

    report: SpotReport
    solution: Solution
    method: str


def solved_spot(opened: Opened, request: Request | None = None) -> SolvedSpot:
    with solving_spot(opened, request or Request()) as solved:
        return solved


@contextlib.contextmanager
def solving_spot(opened: Opened, request: Request) -> Iterator[SolvedSpot]:
    """`solved_spot`, for a caller who saves it: if that fails, the solver's work is kept."""
    saved = _from_the_file(opened, request)
    if saved is not None:
        yield saved
    elif _is_for_the_linear_program(opened.game, request):
        yield _by_another_method(opened.game, request)
    else:
        yield from _by_iterating(opened.game, request)


def _from_the_file(opened: Opened, request: Request) -> SolvedSpot | None:
    """The saved solution, unless the user asks for another run or for more accuracy."""
    saved = opened.saved
    if saved is None or request.names_a_run:
        return None
    report = report_from(opened.game, saved.solution.policy, saved.extras)
    if request.tolerance is not None and report.accuracy > 100 * request.tolerance:
        return None
    return SolvedSpot(report, saved.solution, saved.facts.get("method", ""))


def _is_for_the_linear_program(game: Game, request: Request) -> bool:
    if request.names_a_run:
        return request.is_exact
    from kuhn_jax.analysis.central import is_quickly_exact  # A saved spot needs none of this.

    return is_quickly_exact(game)


def _by_another_method(game: Game, request: Request) -> SolvedSpot:
    """For a tiny spot, and for an accuracy that the usual solver does not reach."""
    from kuhn_jax.cli.solving import exact_or_accurate

    answer = exact_or_accurate(game, request)
    return SolvedSpot(kj.spot_report(game, answer.policy), answer.solution(game), answer.method)


def _by_iterating(game: Game, request: Request) -> Iterator[SolvedSpot]:
    check_room(game.shape)
    run = _Run(game, request)
    kept = KeptWork(game, run.settings)
    # A signal only sets the event, so one that comes during the saving lets that finish.
    with catching_ctrl_c() as interrupted:
        solution = run.finish(kept.load(), interrupted)
        if not run.is_finished(solution):
            kept.keep(solution)
            terminal.complain(
                f"Stopped after {int(solution.iterations):,} iterations. The work is kept in "
                f"{kept.path}, and the same command goes on from it."
            )
            raise SystemExit(_INTERRUPTED)
        if run.is_good_enough(solution):
            report = report_from(game, jax.device_get(tuple(solution.policy)), {})
            try:
                yield SolvedSpot(report, solution, run.method)
            except (InputError, OSError, KeyboardInterrupt):
                with contextlib.suppress(InputError, OSError):
                    kept.keep(solution)
                raise
            kept.discard()
            return

    kept.discard()
    if request.names_a_run or solving.is_flop(game):
        raise run.failure(solution)
    yield _by_another_method(game, request)


class _Run:
    """What the options ask a solver to do with one spot."""

    def __init__(self, game: Game, request: Request) -> None:
        self._game, self._request = game, request
        if request.names_a_run:
            self.method = request.solver or USUAL_SOLVER
            source = find_solver(self.method)
            self._solver, code, self._aim = source.build(), source.code, request.tolerance
        else:
            self._solver, code = default_solver(game), ""
            self.method = self._solver.name
            self._aim = solving.usual_aim(game) if request.tolerance is None else request.tolerance
        self._iterations = self._most_iterations()
        self._target = None if self._aim is None else solving.target_in_chips(game, self._aim)
        # The accuracy only says when to stop, so a command that asks for another goes on too.
        self.settings = (self.method, code, request._replace(tolerance=None))

    def _most_iterations(self) -> int:
        from kuhn_jax.analysis.any_method import most_iterations

        if self._request.iterations is not None:
            return self._request.iterations
        if self._request.tolerance is not None:
            return most_iterations(self._game)
        return USUAL_ITERATIONS if self._request.names_a_run else solving.MOST_ITERATIONS

    def finish(self, earlier: Solution | None, interrupted: threading.Event) -> Solution:
        """Run to the end or to an interruption, from the start or from an `earlier` solution."""
        done, state = 0, None
        if earlier is not None:
            done, state = int(earlier.iterations), earlier.state
            terminal.complain(f"Going on from the {done:,} iterations that were kept.")
            if self.is_finished(earlier):
                return earlier

        pot, request = float(self._game.numbers["pot"]), self._request
        with showing_progress(pot, self._aim) as show, jax.enable_x64(request.dtype == "float64"):

            def wants_to_stop(progress: Progress) -> bool:
                show(progress)
                return interrupted.is_set()

            solution = kj.solve(
                self._game,
                self._solver,
                self._iterations - done,
                request.seed,
                state=state,
                horizon=request.iterations or USUAL_ITERATIONS,
                target_exploitability=self._target,
                engine=request.engine,
                progress=wants_to_stop,
            )
        if solution.value.ndim:
            raise InputError(
                "solve takes one value for each hyperparameter; use a sweep for several"
            )
        return solution

    def is_finished(self, solution: Solution) -> bool:
        if not solution.ok or int(solution.iterations) >= self._iterations:
            return True
        return self._target is not None and float(solution.exploitability) <= self._target

    def is_good_enough(self, solution: Solution) -> bool:
        tolerance = self._tolerance()
        if tolerance is None:
            return bool(solution.ok)
        return float(solution.exploitability) <= tolerance * float(self._game.numbers["pot"])

    def _tolerance(self) -> float | None:
        """What the answer has to reach. A run of a given length is shown wherever it ends."""
        request = self._request
        if request.iterations is not None:
            return None
        if request.tolerance is None and request.solver is None:
            return solving.USUAL_TOLERANCE
        return request.tolerance

    def failure(self, solution: Solution) -> NoEquilibriumError:
        tolerance = self._tolerance()
        if tolerance is None or not solution.ok:
            return FailedRunError(self.method, solution)
        reached = 100 * float(solution.exploitability / self._game.numbers["pot"])
        advice = "Without --solver, other methods are tried"
        if self._request.solver is None:
            advice = "Ask for less with --accuracy, or try --dtype float64"
        return NoEquilibriumError(
            f"after {int(solution.iterations):,} iterations, {self.method} has an exploitability "
            f"of {reached:.2g}% of the pot, and --accuracy asks for {100 * tolerance:.2g}%. "
            f"{advice}"
        )
