"""The one solution of a spot that all commands show: from its saved file, or else solved now."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import jax

import kuhn_jax as kj
from kuhn_jax.analysis.holdem import solving
from kuhn_jax.analysis.holdem.report import SpotReport
from kuhn_jax.analysis.holdem.stored import report_from
from kuhn_jax.cli import terminal
from kuhn_jax.cli.holdem.kept_work import KeptWork
from kuhn_jax.cli.opening import Opened
from kuhn_jax.cli.request import Request
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.engine.solution import Solution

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
    # A saved solution is answered without the time that these take to import.
    from kuhn_jax.cli.holdem.run import Run
    from kuhn_jax.engine.memory import check_room
    from kuhn_jax.engine.progress import catching_ctrl_c

    check_room(game.shape)
    run = Run(game, request)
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
            except BaseException:
                with contextlib.suppress(InputError, OSError):
                    kept.keep(solution)
                raise
            kept.discard()
            return

    kept.discard()
    if request.names_a_run or solving.is_flop(game):
        raise run.failure(solution)
    yield _by_another_method(game, request)
