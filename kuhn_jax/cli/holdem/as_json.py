"""A solved spot as the plain values that `--json` prints."""

from typing import Any

from kuhn_jax.analysis.holdem.groups import as_row
from kuhn_jax.analysis.holdem.next_cards import NextCards
from kuhn_jax.analysis.holdem.node import Node
from kuhn_jax.analysis.holdem.report import SpotReport, totals
from kuhn_jax.analysis.holdem.spot import PLAYERS


def spot_facts(report: SpotReport, found: Node | NextCards) -> dict[str, Any]:
    facts = {
        "value": report.evs[0].played,
        "values": [own.played for own in report.evs],
        "exploitability": report.nash_conv / 2,
        "nash_conv": report.nash_conv,
        "board": report.board,
        "pot": report.pot,
        "stack": report.stack,
        "accuracy_percent_of_pot": report.accuracy,
        "players": totals(report.start),
        "tree": [branch._asdict() for branch in report.branches],
    }
    if isinstance(found, Node):
        return facts | {"node": node_facts(found)}
    *cards, average = found.rows()
    table = _place_facts(found) | {"street": found.street, "cards": cards, "average": average}
    return facts | {"next_cards": table}


def _place_facts(found: Node | NextCards) -> dict[str, Any]:
    return {name: getattr(found, name) for name in ("line", "board", "pot", "stacks", "reach")}


def node_facts(node: Node) -> dict[str, Any]:
    actions = [
        {
            "action": action,
            "amount": node.texts[index],
            "chips": node.sizes[index],
            "pot_share": node.pot_shares[index],
            "frequency": node.frequencies[index],
            "range": node.range_text(action),
        }
        for index, action in enumerate(node.actions)
    ]
    return _place_facts(node) | {
        "player": node.player,
        "nash_conv": node.nash_conv,
        "locked": node.is_locked,
        "players": totals(node.ranges),
        "ranges": [node.range_text(player=player) for player in PLAYERS],
        "actions": actions,
        "grid": [as_row(hand, node.actions, "hand") for hand in node.by_hand()],
        "classes": [as_row(group, node.actions, "class") for group in node.by_class()],
        "other_classes": [as_row(group, (), "class") for group in node.by_class(1 - node.player)],
    }
