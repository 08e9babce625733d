"""The aggregate report of a sweep over hold'em spots: by board, and by kind of board."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kuhn_jax.games.poker.holdem.cards import CARD_NAMES, COMBOS, STREETS, read_cards
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.games.poker.holdem.range_text import range_weights
from kuhn_jax.sweep.report import labels, sizes
from kuhn_jax.sweep.report.findings import board_kinds
from kuhn_jax.sweep.report.findings.board_weights import board_weights
from kuhn_jax.sweep.report.summary import Summary, numbered

BOARD = "game.board"
FIGURES = [f"{seat}_{figure}" for seat in SEATS for figure in ("ev", "equity", "realization")]
ALL_BOARDS = "all"
_FREQUENCY = re.compile(r"(?P<seat>oop|ip)_(?P<action>check|all_in|bet_(?P<number>\d+))")
_MOST_SIZE_COLUMNS = 12


class Spots(NamedTuple):
    """The most accurate run of each spot.

    Attributes:
        table: those runs, with more columns. `setup` numbers the spots that differ only in their
            boards. Within a setup, `weight` adds up to 1. `card` is what tells a board from the
            others, and `kinds` are its kinds. `street` is the one on which the spot starts.
        varied: the parameters that differ among the spots, without the board.
        stored_frequencies: the columns of the opening moves as they are stored, as `oop_bet_1`.
        frequencies: the same under their sizes, as "OOP bet 33%".
    """

    table: pd.DataFrame
    varied: list[str]
    stored_frequencies: list[str]
    frequencies: list[str]


class Aggregate(NamedTuple):
    """The boards of one setup.

    Attributes:
        place: the setup's parameters in words; empty if there is only one setup.
        boards: its rows of `Spots.table`, with OOP's best first.
        kinds: the weighted means over all boards, and then over each kind of board.
    """

    place: str
    street: str
    boards: pd.DataFrame
    kinds: pd.DataFrame

    @property
    def earlier_cards(self) -> str:
        """The board of which these are the run-outs; empty if there is no such board."""
        first = self.boards.iloc[0]
        names = [CARD_NAMES[card] for card in read_cards(first[BOARD])]
        return "".join(x for x in names if x != first.card) if first.card in names else ""


def spots(summary: Summary) -> Spots | None:
    """None if the sweep has solved no hold'em spot."""
    if "oop_ev" not in summary.ok or summary.ok.oop_ev.isna().all():
        return None
    runs = summary.ok[summary.ok.oop_ev.notna()]
    table = runs.loc[runs.groupby("variant").nash_conv.idxmin().sort_values()].copy()
    varied = [x for x in summary.varied(table) if x != BOARD]
    if table.game.nunique() > 1:
        varied.insert(0, "game")

    # A spot that was given as an object, or by the user's function, may have no such parameters.
    for column in (BOARD, "game.pot", "game.bet_sizes"):
        if column not in table:
            table[column] = np.nan
    cards = {row: _cards(board) for row, board in table[BOARD].items()}
    table["street"] = [STREETS[len(x) - 3] if x else "" for x in cards.values()]
    table["setup"] = numbered(table, [*varied, "street"])
    table["exploitability_percent"] = 100 * table.exploitability / table["game.pot"]
    described = [
        _described(summary, own, [cards[row] for row in own.index])
        for _, own in table.groupby("setup")
    ]
    table = table.assign(**pd.concat(described))

    stored = [x for x in table if _FREQUENCY.fullmatch(x) and table[x].notna().any()]
    frequencies = _frequencies_by_size(summary, table, stored)
    return Spots(table.join(frequencies), varied, stored, list(frequencies))


def aggregates(spots: Spots) -> list[Aggregate]:
    """One for each setup that has several boards."""
    found = []
    for _, boards in spots.table.groupby("setup"):
        street = boards.street.iloc[0]
        if len(boards) == 1 or not street:
            continue
        rows = {ALL_BOARDS: weighted_mean(boards, spots.frequencies)}
        for kind in board_kinds.FLOP_KINDS if street == "flop" else board_kinds.RUN_OUT_KINDS:
            own = boards[[kind in kinds for kinds in boards.kinds]]
            if len(own):
                rows[kind] = weighted_mean(own, spots.frequencies)
        place = labels.place(boards.iloc[0], spots.varied)
        best_first = boards.sort_values("oop_ev", ascending=False, kind="stable")
        found.append(Aggregate(place, street, best_first, pd.DataFrame.from_dict(rows, "index")))
    return found


def weighted_mean(boards: pd.DataFrame, frequencies: list[str]) -> dict[str, float]:
    """The figures of several boards as one, with their count and their total `weight`."""

    def mean(column: str, weights: pd.Series) -> float:
        if boards[column].isna().all() or not weights.sum() > 0:
            return np.nan
        return float(np.average(boards[column].fillna(0), weights=weights))

    means = {"boards": len(boards), "weight": boards.weight.sum()}
    for column in ("oop_ev", "oop_equity", "ip_ev", "ip_equity", "nash_conv", "game.pot"):
        means[column] = mean(column, boards.weight)
    for seat in SEATS:
        # Realization is a ratio, so it is taken of the means.
        share_of_pot = means[f"{seat}_equity"] * means["game.pot"]
        means[f"{seat}_realization"] = means[f"{seat}_ev"] / (share_of_pot or np.nan)
    for column in frequencies:
        # IP's frequencies are those when checked to, so a board counts by how often that happens.
        weights = boards.weight * boards.oop_check if column.startswith("IP") else boards.weight
        means[column] = mean(column, weights)
    return means


def _cards(board: Any) -> list[int]:
    if not isinstance(board, str):
        return []
    try:
        cards = read_cards(board)
    except ValueError:  # The parameter of a user's own function can be anything.
        return []
    return cards if 3 <= len(cards) <= 5 else []


def _described(summary: Summary, setup: pd.DataFrame, boards: list[list[int]]) -> pd.DataFrame:
    """The `card`, the `kinds` and the `weight` of each board of one setup."""
    if not boards[0]:
        return pd.DataFrame({"card": "", "kinds": [()] * len(setup), "weight": 1.0}, setup.index)
    shared = set.intersection(*map(set, boards))
    names = setup[BOARD].astype(str).tolist()
    if len(boards[0]) == 3:
        dealt = []
        kinds = [board_kinds.flop_kinds(board) for board in boards]
    else:
        dealt = list(shared) if len(shared) >= 3 else []
        last_cards = [board[-1] for board in boards]
        if len(shared) == len(boards[0]) - 1:  # They are the run-outs of one board.
            last_cards = [(set(board) - shared or {board[-1]}).pop() for board in boards]
            names = [CARD_NAMES[card] for card in last_cards]
        kinds = [
            (board_kinds.run_out_kind([x for x in board if x != card], card),)
            for board, card in zip(boards, last_cards)
        ]
    ranges = [_range(_written(summary, setup.iloc[0], f"game.{seat}_range")) for seat in SEATS]
    weights = board_weights(boards, dealt, ranges)
    return pd.DataFrame({"card": names, "kinds": kinds, "weight": weights}, setup.index)


def _written(summary: Summary, run: pd.Series, column: str) -> Any:
    """A run's parameter as its config gave it, or None."""
    return summary.written.get(column, {}).get(run.get(column))


def _range(written: Any) -> np.ndarray:
    """The weights of the 1,326 combos. A range that was not stored counts as any two cards."""
    if isinstance(written, Mapping):
        weights = np.zeros(len(COMBOS))
        for text, scale in written.items():
            own = range_weights(str(text))
            weights = np.where(own > 0, scale * own, weights)
        return weights
    if isinstance(written, str):
        return range_weights(written)
    return np.ones(len(COMBOS))


def _frequencies_by_size(summary: Summary, table: pd.DataFrame, stored: list[str]) -> pd.DataFrame:
    """The opening moves under names such as "OOP bet 33%". Too many sizes are added up as "bet"."""
    parts = []
    for _, setup in table.groupby("setup"):
        run = setup.iloc[0]
        written = _written(summary, run, "game.bet_sizes")
        columns = setup[stored].dropna(axis=1, how="all")
        names = [_move_name(column, written, run.street) for column in columns]
        parts.append(columns.T.groupby(names).sum(min_count=1).T)
    frequencies = pd.concat(parts)
    if sum(" bet " in name for name in frequencies) > _MOST_SIZE_COLUMNS:
        without_sizes = [" ".join(name.split()[:2]) for name in frequencies]
        frequencies = frequencies.T.groupby(without_sizes).sum(min_count=1).T

    def order(name: str) -> tuple[int, int]:
        seat, move = name.split()[:2]
        return SEATS.index(seat.lower()), ("check", "bet", "all-in").index(move)

    return frequencies[sorted(labels.in_numeric_order(frequencies), key=order)]


def _move_name(column: str, written_sizes: Any, street: str) -> str:
    match = _FREQUENCY.fullmatch(column)
    assert match is not None
    seat = match["seat"].upper()
    if match["number"] is None:
        return f"{seat} {match['action'].replace('_', '-')}"
    words = sizes.offered(sizes.spelled(written_sizes), match["seat"], street)
    number = int(match["number"])
    size = words[number - 1] if number <= len(words) else f"no. {number}"
    return f"{seat} all-in" if size == "all-in" else f"{seat} bet {size}"
