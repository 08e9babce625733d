"""`solve`, `explain` and `cut` on a hold'em spot."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

import kuhn_jax as kj
from kuhn_jax.analysis.holdem import solving
from kuhn_jax.analysis.holdem.next_cards import NextCards
from kuhn_jax.analysis.holdem.node import Node
from kuhn_jax.analysis.holdem.report import Ending, SpotReport
from kuhn_jax.analysis.holdem.stored import arrays_to_store
from kuhn_jax.cli import terminal
from kuhn_jax.cli.holdem import decision
from kuhn_jax.cli.holdem.as_json import spot_facts
from kuhn_jax.cli.holdem.kept_work import without_last_policy
from kuhn_jax.cli.holdem.overview import show_spot
from kuhn_jax.cli.holdem.solved import SolvedSpot, solved_spot, solving_spot
from kuhn_jax.cli.opening import Opened, is_saved_solution
from kuhn_jax.cli.request import Request
from kuhn_jax.cli.terminal import say
from kuhn_jax.cli.views import outcome
from kuhn_jax.core.policy import Policy, obeying
from kuhn_jax.display import numbers
from kuhn_jax.formats.saved.solutions import write_solution
from kuhn_jax.games.poker.holdem.nodes import read_decision

_MOST_ROWS_IN_JSON = 1_000_000


def solve(
    opened: Opened, request: Request, node: str | None, output: Path | None, as_json: bool
) -> None:
    if output is not None and not is_saved_solution(output):
        outcome.check_table_fits(opened.game)
    with solving_spot(opened, request) as solved:
        report = solved.report
        found = _shown_at(solved.report, node)
        if output is not None:
            _save(opened, solved, output)
    if as_json:
        terminal.print_json(_solve_facts(opened, solved, found))
        return

    tolerance = solving.USUAL_TOLERANCE if request.tolerance is None else request.tolerance
    is_solved = report.accuracy <= 100 * tolerance
    outcome.show_title(opened.name, solved.method, int(solved.solution.iterations), is_solved)
    show_spot(report, found, with_tree=True, with_ranges=node is not None)
    if not is_solved:
        outcome.show_shortfall(opened, request)
    if solved.solution.note:
        say(solved.solution.note)
    outcome.show_output(output)


def _save(opened: Opened, solved: SolvedSpot, output: Path) -> None:
    if is_saved_solution(output):
        save_solution(opened, solved, output, {})
    else:
        kj.save_policy(opened.game, whole_policy(solved.report), output)


def save_solution(opened: Opened, solved: SolvedSpot, output: Path, facts: dict[str, str]) -> None:
    policy = whole_policy(solved.report)
    solution = dataclasses.replace(without_last_policy(solved.solution), policy=policy)
    facts = facts | {"method": solved.method}
    extras = arrays_to_store(solved.report)
    write_solution(opened.game, solution, output, facts=facts, extras=extras)


def whole_policy(report: SpotReport) -> Policy:
    return Policy(map(np.asarray, report.play.tables), report.spot.shape)


def _solve_facts(opened: Opened, solved: SolvedSpot, found: Node | NextCards) -> dict[str, Any]:
    report, solution = solved.report, solved.solution
    facts = {"game": opened.name, "solver": solved.method, "iterations": solution.iterations}
    facts |= {"status": "ok", "note": solution.note, "engine": solution.engine}
    facts |= spot_facts(report, found)
    if opened.game.shape.rows > _MOST_ROWS_IN_JSON:
        return facts | {"policy": None}
    return facts | {"policy": outcome.policy_rows(opened.game, whole_policy(report))}


def explain(
    opened: Opened,
    request: Request,
    policy: Path | None,
    node: str | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    if policy is None:
        report = solved_spot(opened, request).report
    else:
        report = _report_of_file(opened, request, policy, as_json)
    found = _shown_at(report, node)
    if as_json:
        terminal.print_json({"game": opened.name} | spot_facts(report, found))
    else:
        say(opened.name, "bold")
        show_spot(report, found, with_tree=not found.line, with_ranges=True)
        if isinstance(found, Node):
            decision.show_hand_values(found)
    if plot is not None:
        from kuhn_jax.plot import files, ranges

        files.save(ranges.figure_of(found), plot)
        if not as_json:
            say(f"Plot: {plot}")


def _report_of_file(opened: Opened, request: Request, file: Path, is_quiet: bool) -> SpotReport:
    """A table must be whole, since a missing row is likely a slip. A mapping lists changes."""
    from kuhn_jax.formats.locks import read_mapping

    game, changes = opened.game, read_mapping(file)
    if changes is None:
        return kj.spot_report(game, kj.policy_from_table(game, file))
    usual = whole_policy(solved_spot(opened, request).report)
    if not is_quiet:
        say(f"Wherever {file} gives no play, it is the equilibrium's.")
    return kj.spot_report(game, obeying(kj.lock(game, changes, usual=usual), usual))


def _shown_at(report: SpotReport, node: str | None) -> Node | NextCards:
    found = report.at(node or "")
    assert not isinstance(found, Ending), "`open_game` refuses the line of an ending."
    return found


def cut(opened: Opened, node: str, output: Path) -> None:
    from kuhn_jax.analysis.holdem.cut import spot_file

    read_decision(opened.game, node)
    spot_file(output)
    report = solved_spot(opened).report
    piece = report.cut(node)
    piece.save(output)

    here = report.node(node)
    ev = numbers.amount(here.ranges[0].ev, here.pot, digits=6)
    error = numbers.error_size(here.nash_conv, here.pot)
    pot, stack = (numbers.given(piece.arguments[name]) for name in ("pot", "stack"))
    say(f"Board {piece.arguments['board']}, pot {pot}, stacks {stack}")
    say(f"In {opened.name}, OOP's EV at this node is {ev}, to within {error}.")
    if piece.line:
        say(f'The new spot starts with the street, and locks lead it to --node "{piece.line}".')
    if piece.paid:
        say(f"Its value is that EV less the {numbers.given(piece.paid)} that OOP has bet by then.")
    say(f"Spot: {output}")
