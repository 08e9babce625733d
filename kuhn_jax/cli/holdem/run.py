"""One run of a solver on a spot: how long it goes on, and whether its end is good enough."""

import threading

import jax

import kuhn_jax as kj
from kuhn_jax.analysis.any_method import most_iterations
from kuhn_jax.analysis.holdem import solving
from kuhn_jax.cli import terminal
from kuhn_jax.cli.holdem.progress import showing_progress
from kuhn_jax.cli.request import USUAL_ITERATIONS, USUAL_SOLVER, FailedRunError, Request
from kuhn_jax.core.errors import InputError, NoEquilibriumError
from kuhn_jax.core.game import Game
from kuhn_jax.engine.progress import Progress
from kuhn_jax.engine.solution import Solution
from kuhn_jax.solvers.default import default_solver
from kuhn_jax.solvers.lookup import find_solver


class Run:
    """What the options ask a solver to do with one spot."""

    def __init__(self, game: Game, request: Request) -> None:
        self._game, self._request = game, request
        if request.names_a_run:
            self.method = request.solver or USUAL_SOLVER
            source = find_solver(self.method)
            self._solver = source.build()
            code = source.code
            self._aim = request.tolerance
        else:
            self._solver, code = default_solver(game), ""
            self.method = self._solver.name
            self._aim = solving.usual_aim(game) if request.tolerance is None else request.tolerance
        self._iterations = self._most_iterations()
        self._target = None if self._aim is None else solving.target_in_chips(game, self._aim)
        # The accuracy only says when to stop, so a command that asks for another goes on too.
        self.settings = (self.method, code, request._replace(tolerance=None))

    def _most_iterations(self) -> int:
        if self._request.iterations is not None:
            return self._request.iterations
        if self._request.tolerance is not None:
            return most_iterations(self._game)
        return USUAL_ITERATIONS if self._request.names_a_run else solving.MOST_ITERATIONS

    def finish(self, earlier: Solution | None, interrupted: threading.Event) -> Solution:
        """Run to the end or to an interruption, from the start or from an `earlier` solution."""
        done, state = 0, None
        if earlier is not None:
            done = int(earlier.iterations)
            state = earlier.state
            terminal.complain(f"Going on from the {done:,} iterations that were kept.")
            if self.is_finished(earlier):
                return earlier

        pot = float(self._game.numbers["pot"])
        request = self._request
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
