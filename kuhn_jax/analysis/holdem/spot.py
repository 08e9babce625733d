"""A spot's rules as NumPy arrays: its betting lines, its chips, and the cards that may come."""

import functools
import itertools
import math
from typing import Any, cast

import numpy as np
from jaxtyping import Float, Int
from numpy.lib.stride_tricks import sliding_window_view

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, require_single
from kuhn_jax.core.shape import LOCK
from kuhn_jax.core.tree import CHANCE
from kuhn_jax.games.poker.betting import PASSIVE
from kuhn_jax.games.poker.holdem import cards
from kuhn_jax.games.poker.holdem.cards import CARD_NAMES, COMBOS
from kuhn_jax.games.poker.holdem.nodes import SpotNode, is_spot, spell_node
from kuhn_jax.games.poker.holdem.shape import SpotShape
from kuhn_jax.games.poker.holdem.showdowns import Meetings, Showdowns
from kuhn_jax.games.poker.holdem.tree_options import streets_from

DECK, WHOLE_BOARD, HOLE_CARDS = 52, 5, 4
PLAYERS = (0, 1)
_NUMBERS_AT_A_TIME = 16_000  # Arrays of this size repay a call of NumPy, and stay in the cache.


class Spot:
    """One hold'em game on the host. A *hand* is an index into a player's `held` combos.

    Attributes:
        lines: the betting tree, in which the deal of any card is one move.
        weights: by player, each hand's weight in the range, and 0 if the board blocks it.
        put_in: `[line, player]`, the chips that were added to the starting pot.
        texts: the move into each line with its amount, such as "raise to 157.5".
    """

    def __init__(self, game: Game) -> None:
        if not is_spot(game):
            raise InputError(f"nodes and grids belong to hold'em spots, and {game.name} is not one")
        require_single(game, "a spot's report")
        self.game = game
        self.shape = cast(SpotShape, game.shape)
        self.numbers = {
            name: np.asarray(number, np.float64)
            for name, number in game.numbers.items()
            if not name.startswith(LOCK) and "strengths" not in name
        }
        self.board = tuple(self.numbers["board"].astype(int).tolist())
        self.street_names = streets_from(len(self.board))
        self.pot = float(self.numbers["pot"])
        self.stack = float(self.numbers["stack"])
        self.lines = self.shape.lines.public
        self.held = self.shape.held
        self.texts = self.shape.move_texts(self.numbers)
        chips = np.array([table.chips for table in self.lines.states])
        self.put_in = np.asarray(self.shape.amounts(self.numbers))[chips] - self.pot / 2
        self.meetings = (Meetings(*self.held), Meetings(*self.held[::-1]))

        self.weights = []
        for name, held in zip(self.shape.odds, self.held):
            weights = np.where(np.isin(COMBOS[held], self.board).any(1), 0, self.numbers[name])
            self.weights.append(weights / max(weights.max(), 1))
        self.pairs = float(self.weights[0] @ self.meetings[0].met(self.weights[1]))

        self.first_street = [line for line, at in enumerate(self.lines.states) if at.street == 0]
        self.start = RunOuts(self, np.zeros((1, 0), int))
        # A report asks for the same boards for both players, and often for the next node too.
        self.to_the_river = functools.lru_cache(2)(self._to_the_river)

    def mover(self, line: int) -> int:
        """A player, `CHANCE` or `TERMINAL`."""
        return int(self.lines.tree.player[line])

    def street(self, line: int) -> int:
        """How many cards have been dealt since the spot began."""
        return self.lines.states[line].street

    def street_name(self, line: int) -> str:
        return self.street_names[self.street(line)]

    def is_before_the_river(self, line: int) -> bool:
        return len(self.board) + self.street(line) < WHOLE_BOARD

    def pot_at(self, line: int) -> float:
        """All that is in the middle, with the bets of this street."""
        return self.pot + float(self.put_in[line].sum())

    def stacks_at(self, line: int) -> tuple[float, ...]:
        return tuple(np.maximum(self.stack - self.put_in[line], 0).tolist())

    def size(self, line: int) -> float:
        """The chips of the move into a line: what a call costs, or what a wager is raised to."""
        before = self.lines.tree.parent[line]
        mover = self.mover(before)
        if self.is_wager(line):
            return float(self.put_in[line, mover] - self.put_in[self.street_start(line), mover])
        return float(self.put_in[line, mover] - self.put_in[before, mover])

    def pot_share(self, line: int) -> float:
        """The wager into a line, beyond a call, as a part of the pot after that call; else NaN."""
        if not self.is_wager(line):
            return np.nan
        called = self.put_in[self.lines.tree.parent[line]].max()
        return float((self.put_in[line].max() - called) / (self.pot + 2 * called))

    def is_wager(self, line: int) -> bool:
        return self.lines.move_names[line] not in PASSIVE

    def street_start(self, line: int) -> int:
        """The first node of a line's street."""
        while line and self.mover(self.lines.tree.parent[line]) != CHANCE:
            line = int(self.lines.tree.parent[line])
        return line

    def prize(self, line: int) -> float:
        """What the winner takes at an ending. An uncalled bet comes back unraked."""
        called = self.pot + 2 * self.put_in[line].min()
        rake = min(self.numbers.get("rake", 0) * called, self.numbers.get("rake_cap", np.inf))
        return self.pot_at(line) - float(rake)

    def unseen(self, dealt: int) -> int:
        """How many cards the next one can be, given both hands and so many dealt cards."""
        return DECK - len(self.board) - HOLE_CARDS - dealt

    def deals(self, dealt: int) -> int:
        """In how many ways so many cards can come, given both hands."""
        return math.perm(self.unseen(0), dealt)

    def cards_left(self, dealt: tuple[int, ...]) -> list[int]:
        return [card for card in range(DECK) if card not in self.board + dealt]

    def board_text(self, dealt: tuple[int, ...] = ()) -> str:
        return "".join(CARD_NAMES[card] for card in self.board + dealt)

    def path(self, place: SpotNode) -> list[SpotNode]:
        """The nodes from the start to this one, both included."""
        lines = [0, *map(int, self.lines.tree.path(place.line))]
        return [SpotNode(line, place.cards[: self.street(line)]) for line in lines]

    def name(self, place: SpotNode) -> str:
        """The moves up to a node, such as "bet_1 call [2s] check"."""
        return spell_node(self.game, place)

    def only(self, dealt: tuple[int, ...]) -> "RunOuts":
        return RunOuts(self, np.array([dealt], int))

    def after(self, *dealt: tuple[int, ...]) -> "RunOuts":
        """Each of these sequences of cards, followed by each card that is left."""
        longer = [(*own, card) for own in dealt for card in self.cards_left(own)]
        return RunOuts(self, np.array(longer))

    def every_run_out(self, street: int) -> list["RunOuts"]:
        """All sequences of so many cards, in parts of a size that is quick to work on."""
        parts = [self.start]
        for _ in range(street):
            parts = [longer for part in parts for _, longer in part.with_next_card]
        return parts

    def _to_the_river(self, dealt: tuple[int, ...]) -> "RunOuts":
        """Each way to complete the board, whatever the order of the new cards."""
        missing = WHOLE_BOARD - len(self.board) - len(dealt)
        endings = itertools.combinations(self.cards_left(dealt), missing)
        return RunOuts(self, np.array([dealt + ending for ending in endings], int))

    def rows(
        self, table: Any, line: int, run_outs: "RunOuts"
    ) -> Float[np.ndarray, "action run_out hand"]:
        """What a player's policy or lock says at one of their decisions."""
        nodes, starts = self._nodes_in(table, line, run_outs)
        by_hand = nodes[starts].reshape(len(starts), -1, len(self.lines.children(line)))
        return np.moveaxis(by_hand, -1, 0).astype(np.float64, order="C")

    def set_rows(self, table: np.ndarray, line: int, run_outs: "RunOuts", rows: np.ndarray) -> None:
        nodes, starts = self._nodes_in(table, line, run_outs, writeable=True)
        nodes[starts] = np.moveaxis(rows, 0, -1).reshape(len(starts), -1)

    def _nodes_in(
        self, table: Any, line: int, run_outs: "RunOuts", writeable: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """A view with the rows of a node that would start at each place, and the places that do."""
        starts = self.shape.nodes.first_rows(line, run_outs.dealt)
        length = self._rows_of_a_node(line)
        stretch = table[starts.min() : starts.max() + length]
        return sliding_window_view(stretch, length, writeable=writeable), starts - starts.min()

    def _rows_of_a_node(self, line: int) -> int:
        return len(self.held[self.mover(line)]) * len(self.lines.children(line))

    def lines_with(self, marked: np.ndarray, player: int) -> set[int]:
        """The player's lines that have any of the `marked` rows, which are in ascending order."""
        nodes, found = self.shape.nodes, set()
        dealt = [nodes.run_outs(street) for street in range(len(self.street_names))]
        for line in np.flatnonzero(self.lines.tree.player == player).tolist():
            starts = nodes.first_rows(line, dealt[self.street(line)])
            ends = starts + self._rows_of_a_node(line)
            if (np.searchsorted(marked, ends) > np.searchsorted(marked, starts)).any():
                found.add(line)
        return found


class RunOuts:
    """Some sequences of dealt cards, all of one length, which are worked on side by side."""

    def __init__(self, spot: Spot, dealt: Int[np.ndarray, "run_out card"]) -> None:
        self.spot, self.dealt = spot, dealt
        self._showdowns: dict[int, Showdowns] = {}

    def __len__(self) -> int:
        return len(self.dealt)

    def each(self) -> list[tuple[int, ...]]:
        return list(map(tuple, self.dealt.tolist()))

    @functools.cached_property
    def live(self) -> list[np.ndarray]:
        """By player, `[run_out, hand]`: whether no dealt card is in the hand."""
        is_left = np.ones((len(self), DECK), bool)
        np.put_along_axis(is_left, self.dealt, False, axis=1)
        return [is_left[:, high] & is_left[:, low] for high, low in self._hole_cards]

    @property
    def _hole_cards(self) -> list[np.ndarray]:
        return [meetings.own_cards for meetings in self.spot.meetings]

    @functools.cached_property
    def with_next_card(self) -> list[tuple[slice, "RunOuts"]]:
        """Some of these run-outs at a time, and those followed by each card that is left."""
        step = max(_NUMBERS_AT_A_TIME // (DECK * max(map(len, self.spot.held))), 1)
        parts = [slice(first, first + step) for first in range(0, len(self), step)]
        return [(rows, self.spot.after(*self.each()[rows])) for rows in parts]

    def showdowns(self, player: int) -> Showdowns:
        """The boards must be complete."""
        if player not in self._showdowns:
            own = self._strengths[player]
            other = self._strengths[1 - player]
            self._showdowns[player] = Showdowns(self.spot.meetings[player], own, other)
        return self._showdowns[player]

    @functools.cached_property
    def _strengths(self) -> list[np.ndarray]:
        """By player, `[run_out, hand]`: numbers of which the higher wins."""
        combos = np.union1d(*self.spot.held)
        seven = np.empty((len(self), len(combos), 7), np.int32)
        seven[..., :2] = COMBOS[combos]
        seven[..., 2 : 2 + len(self.spot.board)] = self.spot.board
        seven[..., 2 + len(self.spot.board) :] = self.dealt[:, None]
        strengths = cards.strength(seven).astype(np.int64)
        return [strengths[:, np.searchsorted(combos, held)] for held in self.spot.held]
