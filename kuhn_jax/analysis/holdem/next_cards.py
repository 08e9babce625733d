"""All the cards that can come at the end of a street, side by side."""

import dataclasses
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from jaxtyping import Float

from kuhn_jax.analysis.holdem.play import Play
from kuhn_jax.analysis.holdem.spot import PLAYERS, RunOuts, Spot
from kuhn_jax.analysis.holdem.values import ratio
from kuhn_jax.display import notebook
from kuhn_jax.games.poker.holdem.cards import CARD_NAMES
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.games.poker.holdem.nodes import SpotNode

if TYPE_CHECKING:
    import pandas as pd


class Move(NamedTuple):
    """An action that a table of next cards has a column for. A check's `pot_share` is NaN."""

    player: int
    name: str
    text: str
    pot_share: float


class CardFigures(NamedTuple):
    """One card's row, or the average of all rows.

    Attributes:
        odds: how often the card comes here. The cards that the ranges hold come less often.
        evs: by player, in chips from here on.
        equities: by player.
        frequencies: of each of the table's `moves`.
    """

    card: str
    odds: float
    evs: Float[np.ndarray, " player"]
    equities: Float[np.ndarray, " player"]
    frequencies: Float[np.ndarray, " move"]


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class NextCards:
    """The table of all turns, or of all rivers, after one line.

    Attributes:
        line: the moves that ended the street.
        board: the cards so far.
        street: "turn" or "river".
        pot: the chips in the middle.
        stacks: what each player has behind.
        reach: how often a hand gets here.
        moves: OOP's first actions, and IP's after a check. There are none after an all-in.
        cards: a row for each card, from the aces down.
        average: over the cards, each weighed by how often it comes.
    """

    line: str
    board: str
    street: str
    pot: float
    stacks: tuple[float, ...]
    reach: float
    moves: tuple[Move, ...]
    cards: tuple[CardFigures, ...]
    average: CardFigures

    def rows(self) -> list[dict[str, object]]:
        """The cards and then the average, under the column names of a sweep over boards.

        Returns:
            For each a mapping with `card`, `odds`, `oop_ev`, `ip_equity`, `oop_check` and so on.
        """
        return [self._row(figures) for figures in (*self.cards, self.average)]

    def _row(self, figures: CardFigures) -> dict[str, object]:
        row: dict[str, object] = {"card": figures.card, "odds": figures.odds}
        for seat, ev, equity in zip(SEATS, figures.evs, figures.equities):
            row |= {f"{seat}_ev": ev, f"{seat}_equity": equity}
        for move, frequency in zip(self.moves, figures.frequencies):
            row[f"{SEATS[move.player]}_{move.name}"] = frequency
        return row

    @property
    def table(self) -> "pd.DataFrame":
        """`rows()` as a table, by card."""
        import pandas as pd  # It is slow to import, and the commands do without it.

        return pd.DataFrame(self.rows()).set_index("card")

    def __repr__(self) -> str:
        evs = [(f"{seat} EV", f"{ev:.6g}") for seat, ev in zip(SEATS, self.average.evs)]
        return notebook.text(f"{len(self.cards)} {self.street}s after {self.line}", evs)


def next_cards(
    play: Play, place: SpotNode, values: list[np.ndarray], won_by_oop: np.ndarray
) -> NextCards:
    """The table at a deal. It takes each player's values after the deal, and OOP's `pots_won`."""
    spot = play.spot
    run_outs = play.spot.after(place.cards)
    (line,) = spot.lines.children(place.line)
    weights = play.ranges(line, run_outs)

    # Each figure is a sum over the pairs of hands that get here, divided by the weight of those.
    pairs = _pairs(spot, 0, weights).sum(axis=1)
    chips = np.stack([(weights[p] * values[p]).sum(axis=1) for p in PLAYERS], 1)
    chips += pairs[:, None] * spot.put_in[line]
    won = (weights[0] * won_by_oop[run_outs.dealt[:, -1]]).sum(axis=1)
    pots = np.stack([won, pairs - won], axis=1)
    moves, taken, offered = _first_moves(play, line, run_outs)

    def figures(name: str, rows: slice) -> CardFigures:
        total = pairs[rows].sum()
        return CardFigures(
            card=name,
            odds=float(ratio(total, pairs.sum())),
            evs=ratio(chips[rows].sum(axis=0), total),
            equities=ratio(pots[rows].sum(axis=0), total).clip(0, 1),
            frequencies=ratio(taken[rows].sum(axis=0), offered[rows].sum(axis=0)),
        )

    names = [CARD_NAMES[card] for card in run_outs.dealt[:, -1]]
    rows = [figures(name, slice(row, row + 1)) for row, name in enumerate(names)]
    return NextCards(
        line=spot.name(place),
        board=spot.board_text(place.cards),
        street=spot.street_name(line),
        pot=spot.pot_at(line),
        stacks=spot.stacks_at(line),
        reach=float(pairs.sum() / spot.pairs / spot.deals(len(place.cards) + 1)),
        moves=moves,
        cards=tuple(reversed(rows)),
        average=figures("average", slice(None)),
    )


def _pairs(spot: Spot, player: int, weights: list[np.ndarray]) -> Float[np.ndarray, "card hand"]:
    """The weight of the pairs of hands in which the player holds each hand."""
    return weights[player] * spot.meetings[player].met(weights[1 - player])


def _first_moves(
    play: Play, line: int, run_outs: RunOuts
) -> tuple[tuple[Move, ...], np.ndarray, np.ndarray]:
    """The moves of a street until someone bets; and by card, how much takes and is offered each."""
    spot, moves, taken, offered = play.spot, [], [], []
    while spot.mover(line) in PLAYERS:
        player = spot.mover(line)
        children = spot.lines.children(line)
        pairs = _pairs(spot, player, play.ranges(line, run_outs))
        for child, strategy in zip(children, play.strategy(line, run_outs)):
            name = spot.lines.move_names[child]
            moves.append(Move(player, name, spot.texts[child], spot.pot_share(child)))
            taken.append((pairs * strategy).sum(axis=1))
            offered.append(pairs.sum(axis=1))
        line = children[0]  # The first action is the check.
    shape = (len(moves), len(run_outs))
    return tuple(moves), np.reshape(taken, shape).T, np.reshape(offered, shape).T
