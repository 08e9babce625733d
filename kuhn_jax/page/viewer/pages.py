"""The viewer's HTML: with all of a spot's nodes, with its first street, or for a server."""

import base64
import gzip
import json
from typing import Any

import numpy as np

from kuhn_jax.analysis.holdem.report import SpotReport
from kuhn_jax.analysis.holdem.spot import DECK, Spot
from kuhn_jax.core.game import Game
from kuhn_jax.core.tree import CHANCE
from kuhn_jax.display import numbers
from kuhn_jax.display.text import printable
from kuhn_jax.games.poker.holdem import cards
from kuhn_jax.games.poker.holdem.hand_classes import DRAWS
from kuhn_jax.page.assembly import assemble
from kuhn_jax.page.viewer.nodes import Record, next_words, node_record

# Within these limits a file can be mailed, and takes a minute or two to write at the most.
MOST_PROBABILITIES, MOST_NODES = 1_000_000, 10_000
_ROUGH_ACCURACY = 1.0  # In % of the pot. The heading warns of a solution that is worse.


def fits_in_one_file(game: Game) -> bool:
    return game.shape.rows <= MOST_PROBABILITIES and node_count(Spot(game)) <= MOST_NODES


def whole_page(title: str, report: SpotReport) -> str:
    """A file that holds every node."""
    return _page(title, report, _packed_nodes(report, past_deals=True), solution_name=None)


def first_street_page(title: str, report: SpotReport, solution_name: str) -> str:
    """A file that ends where a card is dealt. It names the saved solution that has the rest."""
    return _page(title, report, _packed_nodes(report, past_deals=False), solution_name)


def served_page(title: str, report: SpotReport) -> str:
    """A page that asks its server for each node."""
    return _page(title, report, nodes=None, solution_name=None)


def as_json(record: Record) -> bytes:
    return json.dumps(record, separators=(",", ":"), allow_nan=False).encode()


def _page(
    title: str, report: SpotReport, nodes: dict[str, str] | None, solution_name: str | None
) -> str:
    data = {
        "scale": report.pot,
        "comboNames": cards.COMBO_NAMES,
        "comboCells": cards.grid_cells(np.arange(len(cards.COMBOS))).tolist(),
        "handNames": [cards.cell_name(cell) for cell in range(13 * 13)],
        "draws": DRAWS,
        "nodes": nodes,
        "solutionName": solution_name,
    }
    variables: dict[str, Any] = {
        "title": printable(title),
        "accuracy": numbers.error_size(report.accuracy, 100),
        "is_rough": report.accuracy > _ROUGH_ACCURACY,
        "has_locks": any(lock is not None for lock in report.play.locks),
        "data": data,
    }
    return assemble("viewer", variables)


def _packed_nodes(report: SpotReport, *, past_deals: bool) -> dict[str, str]:
    """The nodes by their lines. Each is compressed alone, so a phone unpacks only what it shows."""
    packed, waiting = {}, [""]
    while waiting:
        line = waiting.pop()
        record = node_record(report, line)
        packed[line] = base64.b64encode(gzip.compress(as_json(record), 6, mtime=0)).decode()
        if past_deals or record["kind"] != "deal":
            waiting += [f"{line} {word}".strip() for word in next_words(record)]
    return packed


def node_count(spot: Spot, line: int = 0) -> int:
    """How many nodes the page has from a line on. No card is dealt after an all-in."""
    below = sum(node_count(spot, child) for child in spot.lines.children(line))
    if spot.mover(line) != CHANCE:
        return 1 + below
    if not any(spot.stacks_at(line)):
        return 1
    return 1 + below * (DECK - len(spot.board) - spot.street(line))
