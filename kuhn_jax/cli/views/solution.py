"""What `kuhn-jax solve` prints of a game that is not a hold'em spot."""

from pathlib import Path
from typing import Any

import numpy as np

import kuhn_jax as kj
from kuhn_jax.analysis.accuracy import usual_tolerance
from kuhn_jax.analysis.any_method import Answer, is_strictly_competitive
from kuhn_jax.analysis.explain import words
from kuhn_jax.cli import terminal
from kuhn_jax.cli.opening import Opened, is_saved_solution
from kuhn_jax.cli.request import Request
from kuhn_jax.cli.solving import as_cutoffs, find_answer
from kuhn_jax.cli.terminal import say
from kuhn_jax.cli.views import outcome, policies
from kuhn_jax.core.game import Game
from kuhn_jax.display import numbers
from kuhn_jax.engine.solution import Solution
from kuhn_jax.formats.saved.solutions import write_solution


def solve_game(opened: Opened, request: Request, output: Path | None, as_json: bool) -> None:
    game = opened.game
    answer = find_answer(opened, request)
    solution = answer.solution(game)
    if output is not None and is_saved_solution(output):
        write_solution(game, solution, output, facts={"method": answer.method})
    elif output is not None:
        kj.save_policy(game, answer.policy, output)
    if as_json:
        terminal.print_json(_facts(opened, answer, solution))
        return

    is_solved = answer.accuracy.error <= usual_tolerance(game)
    outcome.show_title(
        policies.titled(opened.name, game), answer.method, answer.iterations, is_solved
    )
    shown = as_cutoffs(game, answer) if is_solved else answer
    policies.show_policy(game, shown.policy, hint="; --output saves them all")
    if not np.allclose(np.concatenate(shown.policy), np.concatenate(answer.policy), atol=1e-3):
        say(
            "Indifferent hands are sorted into cut-offs here, but not in --output or --json.", "dim"
        )
    _show_figures(game, answer)
    if is_solved:
        policies.show_others(game, answer.policy)
    else:
        outcome.show_shortfall(opened, request)
    if solution.note:
        say(solution.note)
    outcome.show_output(output)


def _facts(opened: Opened, answer: Answer, solution: Solution) -> dict[str, Any]:
    accuracy = answer.accuracy
    facts: dict[str, Any] = {
        "game": opened.name,
        "solver": answer.method,
        "iterations": answer.iterations,
        "status": "ok",
        "value": accuracy.values[0],
        "exploitability": accuracy.exploitability,
        "nash_conv": accuracy.nash_conv,
        "note": solution.note,
        "engine": solution.engine,
    }
    if not is_strictly_competitive(opened.game):
        facts["values"] = accuracy.values
    return facts | {"policy": outcome.policy_rows(opened.game, answer.policy)}


def _show_figures(game: Game, answer: Answer) -> None:
    accuracy = answer.accuracy
    each = words.unit_per_play(game)
    shown_players = 1 if is_strictly_competitive(game) else game.players
    for player in range(shown_players):
        label = "value" if player == 0 else ""
        # The figures are measured in float64, so only a far smaller part than usual is rounding.
        value = numbers.amount(
            accuracy.values[player], numbers.ROUNDING * accuracy.stakes[player], 6
        )
        say(f"{label:<16}{value} {each} to {words.narrator_of(game).players[player]}")
    exploitability, nash_conv = (
        numbers.error_size(error, accuracy.stakes.min())
        for error in (accuracy.exploitability, accuracy.nash_conv)
    )
    say(f"exploitability  {exploitability} {each} (NashConv {nash_conv})")
