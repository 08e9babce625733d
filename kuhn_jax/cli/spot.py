"""What `kuhn-jax solve` and `explain` print of a hold'em spot."""

from typing import Any

import numpy as np

from kuhn_jax.analysis.holdem.node import Node
from kuhn_jax.analysis.holdem.report import SpotReport
from kuhn_jax.cli import terminal
from kuhn_jax.cli.terminal import percent, say
from kuhn_jax.formats.tables import records
from kuhn_jax.games.poker.holdem.cards import RANKS
from kuhn_jax.games.poker.holdem.figures import SEATS

_TREE_LINES = 250
_FAINT = 5e-4


def facts(report: SpotReport, node: Node) -> dict[str, Any]:
    actions = [
        {"action": name, "amount": text, "frequency": share, "range": node.range_text(name)}
        for name, text, share in zip(node.actions, node.texts, node.frequencies)
    ]
    return {
        "board": report.board,
        "pot": report.pot,
        "stack": report.stack,
        "accuracy_percent_of_pot": report.accuracy,
        "players": records(report.players.reset_index()),
        "tree": records(report.tree),
        "node": {
            "line": node.line,
            "player": node.player,
            "reach": node.reach,
            "ranges": [node.range_text(player=player) for player in (0, 1)],
            "actions": actions,
            "grid": records(node.grid.reset_index()),
        },
    }


def show_spot(report: SpotReport, node: Node, in_full: bool) -> None:
    """`in_full` adds the node's ranges as text."""
    say(f"Board {report.board}, pot {report.pot:g}, stacks {report.stack:g}")
    say()
    _show_tree(report)
    rows = (
        [seat.upper(), f"{x.combos:,.0f}", f"{x.weight:.6g}", f"{x.ev:.6g}", *map(_percent, x[-2:])]
        for seat, x in zip(SEATS, report.players.itertuples())
    )
    terminal.table(["player", "combos", "weight", "EV", "equity", "equity realization"], rows)
    say(
        f"Accuracy: exploitability is {report.accuracy:.2g}% of the pot "
        f"(NashConv {report.nash_conv:.2g} chips)."
    )
    say()
    _show_node(node)
    if not in_full:
        return say('--node "check" shows another decision, with its ranges as text.', "dim")
    say("Ranges to copy", "bold")
    for player, seat in enumerate(SEATS):
        say(f"{seat.upper()} here: {node.range_text(player=player) or 'none'}")
    for name, text in zip(node.actions, node.texts):
        say(f"{SEATS[node.player].upper()} {text}: {node.range_text(name) or 'none'}")


def show_values(node: Node) -> None:
    grid = node.grid[node.grid.share > _FAINT].sort_values("combos", ascending=False, kind="stable")
    rows = (
        [hand, f"{row.combos:.3g}", *(_cell(row[x], row[f"ev_{x}"]) for x in node.actions)]
        for hand, row in grid.iterrows()
    )
    say()
    say("Each hand's frequencies, and the actions' EVs in chips from here on", "bold")
    terminal.table(["hand", "combos", *node.texts], rows, limit=None)


def _cell(frequency: float, value: float) -> str:
    return f"{frequency:4.0%} " + (
        "-" if np.isnan(value) else f"{round(value, 2) + 0.0:.2f}"
    ).rjust(8)


def _percent(share: float) -> str:
    return "-" if np.isnan(share) else percent(share)


def _show_tree(report: SpotReport) -> None:
    tree = report.tree
    deepest = max(
        depth
        for depth in range(tree.depth.max() + 1)
        if (tree.depth <= depth).sum() <= _TREE_LINES or depth < 2
    )
    rows = [
        (
            "  " * (row.depth - 1) + f"{row.seat.upper()} {row.move}".strip(),
            row.line.rpartition(" ")[2] if row.seat else "",
            ""
            if row.next in (*SEATS, "river")
            else row.next.replace("ip", "IP").replace("oop", "OOP"),
            "" if np.isnan(row.frequency) else percent(row.frequency),
            f"{row.pot:.6g}",
        )
        for row in tree[tree.depth.between(1, deepest)].itertuples()
    ]
    terminal.table(["move", "name", "ends", "how often", "pot"], rows, 3, limit=None)
    if left_out := (tree.depth > deepest).sum():
        say(f"{left_out:,} deeper moves are left out; --json has them all.")


def _show_node(node: Node) -> None:
    seat, grid = SEATS[node.player].upper(), node.grid
    if node.line:
        say(f"{seat} after {node.line}, which {100 * node.reach:.3g}% of hands reach", "bold")
        if node.reach < 1e-4:
            say("Play hardly gets here, so the accuracy above says little about this decision.")
    else:
        say(f"{seat} opens", "bold")
    words = {"check": "X", "all_in": "A"}
    codes = [words.get(x) or x[0].upper() + x.partition("_")[2] for x in node.actions]
    rows = zip(codes, node.texts, node.actions, map(_percent, node.frequencies))
    terminal.table(["", "action", "name", "frequency"], rows, 3)

    mixes = grid[list(node.actions)].fillna(0).to_numpy()
    cells = [
        "·"
        if share <= _FAINT
        else codes[mix.argmax()] + f" {100 * mix.max():.0f}" * bool(mix.max() < 0.995)
        for mix, share in zip(mixes, grid.share)
    ]
    say("  " + "".join(f"{rank:<6}" for rank in RANKS[::-1]).rstrip(), "bold")
    for k, rank in enumerate(RANKS[::-1]):
        say(f"{rank} " + "".join(f"{cell:<6}" for cell in cells[13 * k :][:13]).rstrip())
    say(
        "Each hand's commonest action, in % unless always. Suited hands are at the top right.",
        "dim",
    )
    say()
