"""One node of a solved spot, as the plain values that the page's scripts draw."""

import itertools
import math
from typing import Any

import numpy as np

from kuhn_jax.analysis.holdem import groups
from kuhn_jax.analysis.holdem.groups import Choices, Group
from kuhn_jax.analysis.holdem.next_cards import CardFigures, Move, NextCards
from kuhn_jax.analysis.holdem.node import Node
from kuhn_jax.analysis.holdem.ranges import Range
from kuhn_jax.analysis.holdem.report import Ending, SpotReport
from kuhn_jax.analysis.holdem.spot import PLAYERS
from kuhn_jax.core.tree import CHANCE
from kuhn_jax.games.poker.holdem.cards import CARD_NAMES
from kuhn_jax.games.poker.holdem.nodes import SpotNode, read_node

Record = dict[str, Any]

# Range text rounds a smaller weight to 0. Such weights are what a solver leaves of unused moves.
_LEAST_WEIGHT = 5e-5
_RARE_REACH = 1e-3
_SHARE_DECIMALS, _EQUITY_DECIMALS = 4, 3


def node_record(report: SpotReport, line: str) -> Record:
    """All that the page shows at a node. Its `kind` is "decision", "deal" or "ending"."""
    spot, found = report.spot, report.at(line)
    place = read_node(spot.game, line)
    ranges = found.ranges if isinstance(found, Node) else report.ranges(line)
    is_reached = all(_arrives(own).any() for own in ranges)
    writer = _Writer(found.board, report.pot, is_reached)
    record = {
        "steps": _steps(report, place),
        "board": found.board,
        "pot": found.pot,
        "stacks": spot.stacks_at(place.line),
        "isReached": is_reached,
        "isRare": bool(found.reach * spot.deals(len(place.cards)) < _RARE_REACH),
        "ranges": [writer.range(ranges[p], _choices(found, p)) for p in PLAYERS],
    }
    if isinstance(found, Node):
        return record | writer.decision(found)
    if isinstance(found, Ending):
        return record | {"kind": "ending", "result": found.result}
    if not found.moves:
        return record | {"kind": "ending", "result": "all in"}
    return record | writer.deal(found)


def next_words(record: Record) -> list[str]:
    """The moves or the cards that the page offers at a node."""
    if record["kind"] == "decision":
        return [action["name"] for action in record["actions"]]
    if record["kind"] == "deal":
        return [row["card"] for row in record["cards"]]
    return []


def _steps(report: SpotReport, place: SpotNode) -> list[Record]:
    """The moves and cards that lead to a node. Their words, in a row, spell its line."""
    spot = report.spot
    path = report.spot.path(place)
    steps = []
    for before, after in itertools.pairwise(path):
        mover = spot.mover(before.line)
        if mover == CHANCE:
            steps.append({"word": CARD_NAMES[after.cards[-1]], "isCard": True})
            continue
        is_locked = report.play.is_locked(before.line, spot.only(before.cards)).any()
        steps.append(
            {
                "word": spot.lines.move_names[after.line],
                "player": mover,
                "text": spot.texts[after.line],
                "potShare": _short(spot.pot_share(after.line), _SHARE_DECIMALS),
                "isLocked": bool(is_locked),
            }
        )
    return steps


def _choices(found: Node | NextCards | Ending, player: int) -> Choices:
    if isinstance(found, Node) and found.player == player:
        return Choices(found.actions, found.strategy, found.values)
    return Choices()


def _arrives(own: Range) -> np.ndarray:
    return own.weights > _LEAST_WEIGHT


def _short(numbers: Any, decimals: int) -> Any:
    """A number or an array for JSON, rounded, with None for what has no meaning."""
    rounded = np.array(np.round(numbers, decimals), dtype=object)
    rounded[~np.isfinite(numbers)] = None
    return rounded.tolist()


class _Writer:
    """Writes the parts of one node. A table is a mapping of columns, which keeps a file small."""

    def __init__(self, board: str, pot: float, is_reached: bool) -> None:
        self._board, self._is_reached = board, is_reached
        self._chip_decimals = max(0, 4 - math.floor(math.log10(pot)))

    def range(self, own: Range, choices: Choices) -> Record:
        combos = np.flatnonzero(_arrives(own))
        hands = groups.grid_hands(self._board, own, choices)
        classes = groups.hand_classes(self._board, own, choices)
        return {
            "weight": _short(own.weight, _SHARE_DECIMALS),
            "ev": self._chips(self._if_reached(own.ev)),
            "equity": self._shares(self._if_reached(own.equity)),
            "realization": self._shares(self._if_reached(own.realization)),
            "combos": {
                "number": combos.tolist(),
                "share": self._shares(own.weights[combos]),
                "equity": _short(own.equities[combos], _EQUITY_DECIMALS),
                "ev": self._chips(own.evs[combos]),
                "frequencies": self._shares(choices.strategy[combos]),
                "values": self._chips(choices.values[combos]),
            },
            "hands": self._groups(hands),
            "classes": self._groups(classes),
        }

    def decision(self, node: Node) -> Record:
        frequencies = self._if_reached(node.frequencies)
        actions = [
            {
                "name": name,
                "text": node.texts[index],
                "potShare": self._shares(node.pot_shares[index]),
                "frequency": self._shares(frequencies[index]),
            }
            for index, name in enumerate(node.actions)
        ]
        return {
            "kind": "decision",
            "player": node.player,
            "actions": actions,
            "lockedCombos": np.flatnonzero(node.locked).tolist(),
        }

    def deal(self, table: NextCards) -> Record:
        return {
            "kind": "deal",
            "street": table.street,
            "moves": [self._move(move) for move in table.moves],
            "cards": [self._card(figures) for figures in table.cards],
            "average": self._card(table.average),
        }

    def _move(self, move: Move) -> Record:
        return {
            "player": move.player,
            "name": move.name,
            "text": move.text,
            "potShare": self._shares(move.pot_share),
        }

    def _card(self, figures: CardFigures) -> Record:
        return {
            "card": figures.card,
            "evs": self._chips(self._if_reached(figures.evs)),
            "equities": self._shares(self._if_reached(figures.equities)),
            "frequencies": self._shares(self._if_reached(figures.frequencies)),
        }

    def _groups(self, found: list[Group]) -> Record:
        held = [group for group in found if group.combos > _LEAST_WEIGHT]
        return {
            "name": [group.name for group in held],
            "share": _short([group.share for group in held], _SHARE_DECIMALS + 2),
            "combos": self._shares([group.combos for group in held]),
            "equity": _short([group.equity for group in held], _EQUITY_DECIMALS),
            "ev": self._chips([group.ev for group in held]),
            "frequencies": self._shares([group.frequencies for group in held]),
            "values": self._chips([group.values for group in held]),
        }

    def _if_reached(self, figures: Any) -> Any:
        """An average over a range means nothing where either range is empty."""
        return figures if self._is_reached else np.full(np.shape(figures), np.nan)

    def _chips(self, amounts: Any) -> Any:
        return _short(amounts, self._chip_decimals)

    def _shares(self, shares: Any) -> Any:
        return _short(shares, _SHARE_DECIMALS)
