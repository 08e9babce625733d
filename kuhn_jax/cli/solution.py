"""What `kuhn-jax solve` prints."""

from typing import Any

import kuhn_jax as kj
from kuhn_jax.analysis.accuracy import usual_tolerance
from kuhn_jax.analysis.any_method import Answer, is_strictly_competitive
from kuhn_jax.analysis.explain import words
from kuhn_jax.cli import terminal, views
from kuhn_jax.cli.terminal import say
from kuhn_jax.core.game import Game
from kuhn_jax.engine.solution import Solution
from kuhn_jax.formats.tables import records
from kuhn_jax.games.poker.holdem.shape import SpotShape


def print_solution(name: str, game: Game, answer: Answer, node: str | None) -> None:
    """The answer as JSON."""
    accuracy = answer.accuracy
    result: dict[str, Any] = {
        "game": name,
        "solver": answer.method,
        "iterations": answer.iterations,
        "status": "ok",
        "value": accuracy.values[0],
        "exploitability": accuracy.exploitability,
        "nash_conv": accuracy.nash_conv,
        "note": answer.note,
        "engine": answer.engine,
    }
    if not is_strictly_competitive(game):
        result["values"] = accuracy.values
    if isinstance(game.shape, SpotShape):
        from kuhn_jax.cli.spot import facts

        report = kj.spot_report(game, answer.policy)
        result |= facts(report, report.node(node or ""))
    terminal.print_json(result | {"policy": records(kj.policy_table(game, answer.policy))})


def print_failure(name: str, game: Game, method: str, run: Solution) -> None:
    """A failed run as JSON, with the keys of a solution."""
    fields = ("iterations", "status", "value", "exploitability", "nash_conv", "note", "engine")
    figures = {field: getattr(run, field) for field in fields}
    policy = records(kj.policy_table(game, run.policy))
    terminal.print_json({"game": name, "solver": method, **figures, "policy": policy})


def show_solution(
    name: str, game: Game, answer: Answer, node: str | None, tolerance: float | None
) -> None:
    """The answer as text. `tolerance` is the share of the pot that the user asked for, if any."""
    is_solved = answer.accuracy.error <= (usual_tolerance(game) if tolerance is None else tolerance)
    say(f"{name}, {_origin(answer, is_solved)}", "bold")
    say()
    if isinstance(game.shape, SpotShape):
        from kuhn_jax.cli.spot import show_spot

        report = kj.spot_report(game, answer.policy)
        show_spot(report, report.node(node or ""), in_full=node is not None)
    else:
        _show_strategy(game, answer)
        if is_solved:
            views.show_others(game, answer.policy)
    if not is_solved:
        goal = "an equilibrium" if tolerance is None else f"{100 * tolerance:g}% of the pot"
        say(f"That falls short of {goal}. Without --solver and --iterations, solving goes on.")
    if answer.note:
        say(answer.note)


def _origin(answer: Answer, is_solved: bool) -> str:
    if answer.method == "exact":
        return "solved by the linear program"
    if not answer.engine:
        return f"solved by {answer.method}"
    if is_solved:
        return f"solved by {answer.method} in {answer.iterations:,} iterations"
    return f"after {answer.iterations:,} iterations of {answer.method}"


def _show_strategy(game: Game, answer: Answer) -> None:
    accuracy, each = answer.accuracy, f"{words.unit(game)} a hand"
    views.show_policy(game, answer.policy, hint="; --output saves them all")
    say(f"value           {accuracy.values[0]:.6g} {each} to player 0")
    if not is_strictly_competitive(game):
        for player in range(1, game.players):
            say(f"                {accuracy.values[player]:.6g} {each} to player {player}")
    say(f"exploitability  {accuracy.exploitability:.2g} {each} (NashConv {accuracy.nash_conv:.2g})")
