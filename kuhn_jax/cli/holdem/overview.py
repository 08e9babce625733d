"""A solved spot as text: its tree and totals, and then one of its nodes."""

import math

from kuhn_jax.analysis.holdem.next_cards import CardFigures, NextCards
from kuhn_jax.analysis.holdem.node import Node
from kuhn_jax.analysis.holdem.report import SpotReport
from kuhn_jax.analysis.holdem.tree import Branch
from kuhn_jax.cli import terminal
from kuhn_jax.cli.holdem import decision
from kuhn_jax.cli.holdem.decision import SEAT_NAMES, chips, show_totals
from kuhn_jax.cli.terminal import say
from kuhn_jax.display import numbers
from kuhn_jax.display.numbers import percent

_MOST_BRANCHES = 120


def show_spot(
    report: SpotReport, found: Node | NextCards, *, with_tree: bool, with_ranges: bool
) -> None:
    """`with_ranges` adds a decision's ranges as text."""
    pot = numbers.given(report.pot)
    stack = numbers.given(report.stack)
    say(f"Board {report.board}, pot {pot}, stacks {stack}")
    say()
    if with_tree:
        _show_tree(report.branches)
        show_totals(report.start, report.pot)
    accuracy = report.accuracy
    nash_conv = numbers.error_size(report.nash_conv, report.pot)
    say(
        f"Accuracy: exploitability is {numbers.error_size(accuracy, 100)}% of the pot "
        f"(NashConv {nash_conv} chips)."
    )
    say()
    if isinstance(found, NextCards):
        show_next_cards(found)
        return
    decision.show_decision(found)
    if with_ranges:
        decision.show_range_texts(found)
    else:
        say('--node "check" shows another decision, with its ranges as text.', "dim")


def _show_tree(branches: list[Branch]) -> None:
    """As many levels as fit, and at least the first."""
    depths = sorted(branch.depth for branch in branches)
    too_deep = max(depths[_MOST_BRANCHES], 2) if len(depths) > _MOST_BRANCHES else math.inf
    rows = [_tree_row(branch) for branch in branches if 0 < branch.depth < too_deep]
    terminal.table(["move", "name", "ends", "how often", "pot"], rows, 3, limit=None)
    left_out = sum(depth >= too_deep for depth in depths)
    if left_out:
        say(f"{left_out:,} deeper moves are left out; --json has them all.")
        say()


def _tree_row(branch: Branch) -> list[str]:
    endings = {"showdown": "showdown", "oop wins": "OOP wins", "ip wins": "IP wins"}
    return [
        "  " * (branch.depth - 1) + f"{branch.seat.upper()} {branch.move}".strip(),
        branch.line.rpartition(" ")[2] if branch.seat else "",
        endings.get(branch.next, ""),
        "" if math.isnan(branch.frequency) else percent(branch.frequency),
        numbers.given(branch.pot),
    ]


def show_next_cards(table: NextCards) -> None:
    def row(figures: CardFigures) -> list[str]:
        evs = [chips(ev, table.pot) for ev in figures.evs]
        return [figures.card, *evs, *map(percent, (*figures.equities, *figures.frequencies))]

    say(f"Each {table.street} after {table.line}, {decision.how_often(table.reach)}", "bold")
    decision.show_stakes(table.board, table.pot, table.stacks)
    header = [
        table.street,
        *(f"{seat} EV" for seat in SEAT_NAMES),
        *(f"{seat} equity" for seat in SEAT_NAMES),
        *(f"{SEAT_NAMES[move.player]} {move.text}" for move in table.moves),
    ]
    terminal.table(header, map(row, (*table.cards, table.average)), limit=None)
    if table.moves:
        say("IP's frequencies are those after a check.", "dim")
        say(f'--node "{table.line} {table.cards[0].card}" shows the play on one card.', "dim")
