"""A hold'em policy as players read it: EV and equity, the tree, and the ranges at any node."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kuhn_jax.analysis.holdem import next_cards, tree
from kuhn_jax.analysis.holdem.equity import pots_won
from kuhn_jax.analysis.holdem.next_cards import NextCards
from kuhn_jax.analysis.holdem.node import Node
from kuhn_jax.analysis.holdem.play import Play
from kuhn_jax.analysis.holdem.ranges import Range, by_combo, opponents_met, range_at, reach_of
from kuhn_jax.analysis.holdem.spot import PLAYERS, RunOuts
from kuhn_jax.analysis.holdem.tree import Branch
from kuhn_jax.analysis.holdem.values import EarlyValues, Evs, Values, Walk, ratio
from kuhn_jax.core import checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.tree import CHANCE, TERMINAL
from kuhn_jax.display import notebook
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.games.poker.holdem.nodes import SpotNode, read_decision, read_node

if TYPE_CHECKING:
    import pandas as pd

    from kuhn_jax.analysis.holdem.cut import Cut
    from kuhn_jax.analysis.holdem.exploit import SpotExploit


class Ending(NamedTuple):
    """A node at which the hand is over. Its `result` is "showdown", "oop wins" or "ip wins"."""

    line: str
    board: str
    pot: float
    result: str
    reach: float


class SpotReport:
    """A policy on one hold'em spot. Each figure is worked out in float64 when it is asked for.

    Attributes:
        board: the cards as text.
        pot: the chips in the middle at the start.
        stack: what each player has behind then.
    """

    def __init__(
        self, play: Play, early: EarlyValues | None = None, pots: list[Any] | None = None
    ) -> None:
        self._stored_pots = pots
        self.play = play
        self.spot = play.spot
        self._early = early
        self.board = self.spot.board_text()
        self.pot = self.spot.pot
        self.stack = self.spot.stack

    @functools.cached_property
    def start(self) -> tuple[Range, ...]:
        """Each player's `Range` before the first move."""
        return self._ranges(SpotNode(0))

    @property
    def players(self) -> "pd.DataFrame":
        """By seat: the `combos` and their `weight`, `ev`, `equity` and `realization`."""
        import pandas as pd  # It is slow to import, and the commands do without it.

        return pd.DataFrame(totals(self.start)).set_index("seat")

    @functools.cached_property
    def evs(self) -> list[Evs]:
        """Each player's EV as it is `played`, and by a `best` response, in chips."""
        return [Evs.of(self.spot, p, self._values(p, 0, self.spot.start)) for p in PLAYERS]

    @property
    def nash_conv(self) -> float:
        """The sum of what each player would gain by a best response, in chips."""
        return sum(max(own.best - own.played, 0.0) for own in self.evs)

    @property
    def accuracy(self) -> float:
        """The exploitability, which is half of `nash_conv`, in % of the pot."""
        return 100 * self.nash_conv / 2 / self.pot

    @functools.cached_property
    def branches(self) -> list[Branch]:
        """The betting tree, depth first, with any card as one move."""
        return tree.branches(self.play)

    @property
    def tree(self) -> "pd.DataFrame":
        """`branches` as a table: `line`, `depth`, `seat`, `move`, `frequency`, `pot` and `next`."""
        import pandas as pd

        return pd.DataFrame(self.branches)

    def node(self, line: str = "") -> Node:
        """The decision after some moves, such as "check bet_1" or "bet call 2s check".

        Returns:
            The `Node`, with each combo's strategy, and its EVs in chips.
        """
        return self._decision(read_decision(self.spot.game, line))

    def next_cards(self, line: str) -> NextCards:
        """All turns or all rivers after moves that end a street, such as "check bet_1 call".

        Returns:
            The `NextCards`: for each card the EVs, the equities and the first moves' frequencies.
        """
        place = read_node(self.spot.game, line)
        if self.spot.mover(place.line) != CHANCE:
            raise InputError(
                f"no card is dealt after {self.spot.name(place)!r}; give moves that end the flop "
                "or the turn, such as 'check check'"
            )
        return self._next_cards(place)

    def at(self, line: str = "") -> Node | NextCards | Ending:
        """Whatever follows some moves.

        Returns:
            A `Node` at a decision, the `NextCards` at the end of a street, or else an `Ending`.
        """
        spot = self.spot
        place = read_node(self.spot.game, line)
        if spot.mover(place.line) == CHANCE:
            return self._next_cards(place)
        if spot.mover(place.line) != TERMINAL:
            return self._decision(place)
        return Ending(
            line=spot.name(place),
            board=spot.board_text(place.cards),
            pot=spot.pot_at(place.line),
            result=tree.what_follows(spot, place.line),
            reach=reach_of(spot, place, self.play.ranges_at(place)),
        )

    def ranges(self, line: str = "") -> tuple[Range, ...]:
        """Both ranges after any moves, also where a card comes next or the hand is over.

        Returns:
            Each player's `Range`.
        """
        return self._ranges(read_node(self.spot.game, line))

    def cut(self, line: str) -> "Cut":
        """The decision after some moves as a spot of its own, with the ranges that reach it.

        Returns:
            A `Cut`, whose `game` can be solved, and which can `save` a spot's file.
        """
        from kuhn_jax.analysis.holdem.cut import cut  # It imports the readers of all game files.

        return cut(self.play, read_decision(self.spot.game, line))

    def exploit(self, read: Any, player: int) -> "SpotExploit":
        """The best exploit of a player who follows a read, and otherwise keeps to this policy.

        Nothing is solved. `read` is anything that `kj.lock` takes.

        Returns:
            A `SpotExploit`: its `gain` and `risk` in chips, its `leaks`, and a `report` of its own.
        """
        from kuhn_jax.analysis.holdem.exploit import exploit_read  # It builds on this module.
        from kuhn_jax.analysis.reads import read_on

        player = checks.count("player", player, 0, 1)
        return exploit_read(self, read_on(self.spot.game, read, player, self.play.tables), player)

    @property
    def early_values(self) -> EarlyValues:
        """What a saved solution keeps, so that no later question needs the whole policy."""
        if self._early is None:
            self._early = EarlyValues.of(self.play)
        return self._early

    def first_street_pots(self, player: int) -> np.ndarray:
        """A saved solution keeps these too, since a flop's equities take a thousand boards.

        Returns:
            The player's `pots_won` at each of the spot's `first_street` lines.
        """
        return np.array([self._pots_won(player, SpotNode(line)) for line in self.spot.first_street])

    def _pots_won(self, player: int, place: SpotNode) -> np.ndarray:
        if self._stored_pots is not None and not place.cards:
            return self._stored_pots[player][self.spot.first_street.index(place.line)]
        return pots_won(self.spot, player, place.cards, self.play.ranges_at(place)[1 - player])

    def _next_cards(self, place: SpotNode) -> NextCards:
        (line,) = self.spot.lines.children(place.line)
        run_outs = self.spot.after(place.cards)
        values = [self._played(player, line, run_outs) for player in PLAYERS]
        return next_cards.next_cards(self.play, place, values, self._pots_won(0, place))

    def _values(self, player: int, line: int, run_outs: RunOuts) -> Values:
        if self.spot.is_before_the_river(line):
            return self.early_values.get(player, line, run_outs)
        reach = self.play.range(1 - player, line, run_outs)
        return Walk(self.play, player).values(line, run_outs, reach)

    def _played(self, player: int, line: int, run_outs: RunOuts) -> np.ndarray:
        return self._values(player, line, run_outs).played

    def _ranges(self, place: SpotNode) -> tuple[Range, ...]:
        weights = self.play.ranges_at(place)
        here = self.spot.only(place.cards)
        ranges = []
        for player in PLAYERS:
            values = self._values(player, place.line, here)
            won = self._pots_won(player, place)
            ranges.append(range_at(self.spot, place, player, weights, values, won))
        return tuple(ranges)

    def _decision(self, place: SpotNode) -> Node:
        spot = self.spot
        line = place.line
        here = self.spot.only(place.cards)
        player = spot.mover(line)
        children = spot.lines.children(line)
        weights = self.play.ranges_at(place)
        values = np.array([self._played(player, child, here)[0] for child in children])
        evs = ratio(values, opponents_met(spot, place, player, weights)) + spot.put_in[line, player]
        return Node(
            line=spot.name(place),
            board=spot.board_text(place.cards),
            pot=spot.pot_at(line),
            stacks=spot.stacks_at(line),
            player=player,
            actions=tuple(spot.lines.move_names[child] for child in children),
            texts=tuple(spot.texts[child] for child in children),
            sizes=np.array([spot.size(child) for child in children]),
            pot_shares=np.array([spot.pot_share(child) for child in children]),
            reach=reach_of(spot, place, weights),
            frequencies=tree.frequencies(self.play, place),
            ranges=self._ranges(place),
            strategy=by_combo(spot, player, self.play.strategy(line, here)[:, 0].T),
            values=by_combo(spot, player, evs.T),
            locked=by_combo(spot, player, self.play.is_locked(line, here)[0], blank=0) > 0,
        )

    def _facts(self) -> list[tuple[str, str]]:
        evs = [(f"{seat} EV", f"{own.ev:.6g}") for seat, own in zip(SEATS, self.start)]
        return [*evs, ("exploitability", f"{self.accuracy:.2g}% of the pot")]

    def __repr__(self) -> str:
        return notebook.text(self.board, self._facts())

    def _repr_html_(self) -> str:
        return notebook.html(self.board, self._facts())


def totals(ranges: Sequence[Range]) -> list[dict[str, Any]]:
    """Each seat's figures for its whole range."""
    names = ("combos", "weight", "ev", "equity", "realization")
    return [
        {"seat": seat} | {name: getattr(own, name) for name in names}
        for seat, own in zip(SEATS, ranges)
    ]
