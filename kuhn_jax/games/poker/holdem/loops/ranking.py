"""`Ranking.of` as the compiler's loops, for each final board of a spot. It is a counting sort."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from kuhn_jax.compiler.builder import Pointer, Register
from kuhn_jax.games.poker.holdem.card_removal import (
    ALL_COMBOS,
    LISTS,
    NO_STRONGER,
    TIERS,
    WEAKER,
    Ranking,
)
from kuhn_jax.games.poker.holdem.loops.hand_rows import read
from kuhn_jax.games.poker.holdem.run_outs import Hand, Route, Sizes
from kuhn_jax.games.poker.holdem.strength_tables import LEVELS, Holding, StrengthTables

_BOARD_CARDS = 5


class RankingData(NamedTuple):
    route: Route
    tables: StrengthTables
    boards: Any  # the number of final boards, and then `final_boards`
    starts: Any  # of the `Facing`


class Sorting(NamedTuple):
    """Working memory for one player's hands."""

    strengths: Any  # by hand
    next_places: Any  # by strength
    order: Any


class RankingMemory(NamedTuple):
    own: Sorting
    other: Sorting
    last_slots: Any  # that are filled so far, by list


class RankingWriter:
    def __init__(self, given: Pointer, data: RankingData, memory: RankingMemory) -> None:
        self.builder = given.builder
        self.given = given
        self.data = data
        self.memory = memory
        self.sizes = read(Sizes, data.route.sizes)

    def write(self, results: Ranking) -> None:
        builder = self.builder
        sizes = self.sizes
        memory = self.memory
        route = self.data.route
        with builder.loop(self.data.boards[0].astype("i8")) as number:
            ranking = Ranking(
                order=results.order + number * sizes.slots,
                ends=results.ends + number * sizes.own_hands * 6,
                own_order=results.own_order + number * sizes.own_hands,
                tiers=results.tiers + number * TIERS * 2,
            )
            board = self._board(number)
            self._count(board, route.own_hands, sizes.own_hands, memory.own)
            self._count(board, route.other_hands, sizes.other_hands, memory.other)
            self._find_tiers(ranking.tiers)
            self._sort(sizes.own_hands, memory.own, ranking.own_order)
            self._sort(sizes.other_hands, memory.other, memory.other.order)
            self._fill_lists(ranking)

    def _board(self, number: Register) -> Holding:
        to_come = self.sizes.last_street
        board, known = Holding(), _BOARD_CARDS - to_come
        dealt = self.data.boards + 1 + number * to_come
        for place in range(_BOARD_CARDS):
            card = self.builder.allocate("i4")
            for is_given in self.builder.branches(known > place):
                card[0] = self.given[place] if is_given else dealt[place - known]
            board = board.with_card(self.data.tables, card[0])
        return board

    def _count(self, board: Holding, hands: Pointer, count: Register, sorting: Sorting) -> None:
        """Find each hand's strength, and how many hands have each strength."""
        tables = self.data.tables
        with self.builder.loop(LEVELS) as strength:
            sorting.next_places[strength] = 0
        with self.builder.loop(count) as index:
            hand = read(Hand, hands, index)
            seven = board.with_card(tables, hand.high_card).with_card(tables, hand.low_card)
            strength = seven.strength(tables, lambda a, b: (a > b).pick(a, b))
            sorting.strengths[index] = strength
            sorting.next_places[strength] += 1

    def _find_tiers(self, tiers: Pointer) -> None:
        """Turn the count of each strength into the place of its first hand."""
        builder = self.builder
        counts = (self.memory.own.next_places, self.memory.other.next_places)
        tier = builder.variable(builder.constant(0, "i8"))
        totals = [builder.variable(builder.constant(0, "i4")) for _ in counts]
        with builder.loop(LEVELS) as strength:
            is_held = (counts[0][strength] | counts[1][strength]).differs(0)
            with builder.when(is_held):
                for player, total in enumerate(totals):
                    count = counts[player][strength]
                    counts[player][strength] = total[0]
                    total[0] += count
                    tiers[tier[0] * 2 + player] = total[0]
                tier[0] += 1
        with builder.loop(TIERS, tier[0]) as unused:
            for player, total in enumerate(totals):
                tiers[unused * 2 + player] = total[0]

    def _sort(self, count: Register, sorting: Sorting, order: Pointer) -> None:
        with self.builder.loop(count) as hand:
            place = sorting.next_places + sorting.strengths[hand]
            order[place[0]] = hand.astype("i4")
            place[0] += 1

    def _fill_lists(self, ranking: Ranking) -> None:
        builder = self.builder
        route = self.data.route
        last_slots = self.memory.last_slots
        with builder.loop(LISTS) as number:
            last_slots[number] = self.data.starts[number]
            ranking.order[last_slots[number]] = self.sizes.other_hands.astype("i4")

        def note_ends(tier: "Tier", end: int) -> None:
            with builder.loop(tier.own_stop, tier.first_own) as place:
                hand = ranking.own_order[place].astype("i8")
                for k, number in enumerate(_lists_of(read(Hand, route.own_hands, hand))):
                    ranking.ends[(hand * 3 + k) * 2 + end] = last_slots[number]

        for tier in each_tier(ranking.tiers, self.sizes):
            note_ends(tier, WEAKER)
            with builder.loop(tier.other_stop, tier.first_other) as place:
                hand = self.memory.other.order[place]
                for number in _lists_of(read(Hand, route.other_hands, hand)):
                    last_slots[number] += 1
                    ranking.order[last_slots[number]] = hand
            note_ends(tier, NO_STRONGER)


def _lists_of(hand: Hand) -> list[Any]:
    return [ALL_COMBOS, hand.high_card, hand.low_card]


class Tier(NamedTuple):
    """The hands of one strength, as a range of each player's hands in order of strength."""

    first_own: Register
    own_stop: Register
    first_other: Register
    other_stop: Register


def each_tier(tiers: Pointer, sizes: Sizes) -> Iterator[Tier]:
    """A loop over one board's tiers, from the weakest."""
    builder = tiers.builder
    number, own, other = (builder.variable(builder.constant(0, "i8")) for _ in range(3))
    with builder.loop_while(lambda: (own[0] < sizes.own_hands) | (other[0] < sizes.other_hands)):
        own_stop, other_stop = (tiers[number[0] * 2 + player].astype("i8") for player in (0, 1))
        yield Tier(own[0], own_stop, other[0], other_stop)
        own[0], other[0] = own_stop, other_stop
        number[0] += 1
