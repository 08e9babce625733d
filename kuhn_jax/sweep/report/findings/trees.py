"""What a player gives up by playing a simpler betting tree.

Trees are compared only where everything else is equal, and over the boards that all of them have.
"""

from typing import Any, NamedTuple

import pandas as pd

from kuhn_jax.games.poker.holdem.cards import STREETS
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.sweep.report import labels, sizes
from kuhn_jax.sweep.report.findings.boards import BOARD, Spots, weighted_mean
from kuhn_jax.sweep.report.summary import Summary, numbered

_KINDS_OF_WAGER = {"game.bet_sizes": "bets", "game.raise_sizes": "raises", "game.donk": "donks"}


class Option(NamedTuple):
    """One wager that a player may make, such as a bet of "33%" on the turn."""

    kind: str
    street: str
    size: str


class TreeCost(NamedTuple):
    """One tree beside the fullest of those that it is compared with.

    Attributes:
        place: the other parameters in words, if they vary.
        seat: the player whose sizes differ; None if both players' do. Figures are then OOP's.
        sizes: that player's sizes in words, and `reference` those of the fullest tree.
        against: the other player's sizes in words, if the sweep varies those too.
        ev: that player's EV, and `cost` how much less it is than in the fullest tree.
        accuracy: the NashConvs of the two trees added up. A smaller cost may be no cost at all.
    """

    place: str
    seat: str | None
    sizes: str
    reference: str
    against: str
    ev: float
    cost: float
    accuracy: float
    pot: float

    @property
    def is_reference(self) -> bool:
        return self.sizes == self.reference

    @property
    def is_within_accuracy(self) -> bool:
        return abs(self.cost) <= self.accuracy


class _Tree(NamedTuple):
    run: pd.Series
    options: dict[str, frozenset[Option]]
    figures: dict[str, float]


def tree_costs(summary: Summary, spots: Spots) -> list[TreeCost]:
    """Empty unless the sweep varies the sizes."""
    size_columns = [x for x in sizes.SIZE_COLUMNS if x in spots.varied and x in summary.written]
    if not size_columns:
        return []
    others = [x for x in spots.varied if x not in size_columns]
    costs = []
    for _, runs in spots.table.groupby(numbered(spots.table, [*others, "street"])):
        trees_of_board = runs.groupby(BOARD, observed=True).setup.transform("nunique")
        runs = runs[trees_of_board == runs.setup.nunique()]
        trees = [_tree(summary, own, size_columns) for _, own in runs.groupby("setup")]
        if len(trees) > 1:
            costs += _compare(trees, labels.place(runs.iloc[0], others), size_columns)
    return costs


def _tree(summary: Summary, boards: pd.DataFrame, size_columns: list[str]) -> _Tree:
    run = boards.iloc[0]
    streets = STREETS[STREETS.index(run.street) :]
    options: dict[str, set[Option]] = {seat: set() for seat in SEATS}
    for column in size_columns:
        written = summary.written[column][run[column]]
        for seat in SEATS:
            for street in streets:
                words = _words(column, written, seat, street)
                options[seat].update(Option(_KINDS_OF_WAGER[column], street, x) for x in words)
    frozen = {seat: frozenset(own) for seat, own in options.items()}
    return _Tree(run, frozen, weighted_mean(boards, []))


def _words(column: str, written: Any, seat: str, street: str) -> list[str]:
    if column == "game.donk" and (seat == "ip" or written in (False, "false")):
        return []
    if written in (True, "true"):
        return ["allowed"]
    return sizes.offered(written, seat, street)


def _compare(trees: list[_Tree], place: str, size_columns: list[str]) -> list[TreeCost]:
    """For each player, compare the trees in which the other player's sizes are the same."""
    costs = []
    compared = set()
    for seat, other in (SEATS, SEATS[::-1]):
        for fixed in dict.fromkeys(tree.options[other] for tree in trees):
            rivals = [tree for tree in trees if tree.options[other] == fixed]
            if len({tree.options[seat] for tree in rivals}) == 1:
                continue
            against = _in_words(fixed, size_columns) if len(rivals) < len(trees) else ""
            names = [_in_words(tree.options[seat], size_columns) for tree in rivals]
            costs += [x._replace(against=against) for x in _costs(rivals, names, place, seat)]
            compared |= {tree.run.setup for tree in rivals}

    # Where both players' sizes change, there is a cost to speak of only if some tree is simpler.
    counts = {sum(map(len, tree.options.values())) for tree in trees}
    if len(compared) < len(trees) and len(counts) > 1:
        names = [_both_in_words(tree, size_columns) for tree in trees]
        costs += _costs(trees, names, place, None)
    return costs


def _costs(trees: list[_Tree], names: list[str], place: str, seat: str | None) -> list[TreeCost]:
    """Each tree against the one with the most sizes. Among equals, that with the best EV."""
    seats = SEATS if seat is None else (seat,)
    evs = [tree.figures[f"{seats[0]}_ev"] for tree in trees]
    counts = [sum(len(tree.options[x]) for x in seats) for tree in trees]
    fullest = max(range(len(trees)), key=lambda k: (counts[k], evs[k]))
    costs = [
        TreeCost(
            place=place,
            seat=seat,
            sizes=name,
            reference=names[fullest],
            against="",
            ev=ev,
            cost=evs[fullest] - ev,
            accuracy=tree.figures["nash_conv"] + trees[fullest].figures["nash_conv"],
            pot=tree.figures["game.pot"],
        )
        for tree, name, ev in zip(trees, names, evs)
    ]
    return sorted(costs, key=lambda cost: (not cost.is_reference, cost.cost))


def _both_in_words(tree: _Tree, size_columns: list[str]) -> str:
    """Both players' sizes, as in "no raises", or "OOP bets 33%; IP bets 75%"."""
    oop, ip = (_in_words(tree.options[seat], size_columns) for seat in SEATS)
    return oop if oop == ip else f"OOP {oop}; IP {ip}"


def _in_words(options: frozenset[Option], size_columns: list[str]) -> str:
    """One player's sizes, as in "bets 33%, 75%". Streets are named only where they differ."""
    parts = []
    for kind in (_KINDS_OF_WAGER[column] for column in size_columns):
        by_street = {}
        for street in STREETS:
            words = sorted(x.size for x in options if x.kind == kind and x.street == street)
            if words:
                by_street[street] = ", ".join(labels.in_numeric_order(words))
        is_alike = len(set(by_street.values())) == 1
        if not by_street:
            parts.append(f"no {kind}")
        elif is_alike and tuple(by_street) == STREETS[-len(by_street) :]:
            parts.append(f"{kind} {by_street['river']}")
        else:
            parts += [f"{street} {kind} {text}" for street, text in by_street.items()]
    return " / ".join(parts)
