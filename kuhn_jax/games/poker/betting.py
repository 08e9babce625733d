"""The betting rules of every poker game here, and the tree of lines that they allow."""

import collections
import dataclasses
import functools
import hashlib
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.core.checks import is_traced
from kuhn_jax.core.tree import CHANCE, TERMINAL, TooLargeError
from kuhn_jax.games.poker.amounts import SAME_AMOUNT, Stakes, Wager, amount_of
from kuhn_jax.games.poker.sizes import ALL_IN, CHIPS, Unit, is_geometric
from kuhn_jax.games.public import MAX_PUBLIC_NODES, PublicTree, Turn

PASSIVE = ("fold", "check", "call")


class Size(NamedTuple):
    """One size that a player may choose."""

    suffix: str  # of the action's name, as in bet_2
    unit: Unit
    place: int  # in `Stakes.sizes`


SHOVE = Size("", ALL_IN, 0)  # the one that `all_in` adds to the sizes


class Menu(NamedTuple):
    """What one player may wager on one street.

    `donks` replace the bets where the player opens the street, and ended the last one by calling.
    If they are None, the bets are offered there too.
    """

    bets: tuple[Size, ...]
    raises: tuple[Size, ...]
    donks: tuple[Size, ...] | None = None


def offered(units: Sequence[Unit], first: int, numbered: bool, all_in: bool) -> tuple[Size, ...]:
    """Sizes whose numbers lie in a row from the place `first` on, and perhaps a shove."""
    sizes = [Size(f"_{k + 1}" if numbered else "", unit, first + k) for k, unit in enumerate(units)]
    if all_in:
        sizes.append(SHOVE)
    return tuple(sizes)


@dataclasses.dataclass(frozen=True)
class Betting:
    """The rules of the betting. Stacks are equal, so there are no side pots.

    Attributes:
        menus: by street and player.
        max_raises: the cap on each street's wagers, its opening bet included.
        check_ends_round: whether the first check ends the street.
        board_cards: how many streets open with one, from the second on.
        blinds: how many players post one. The next acts first, and player 0 on later streets.
        limp: whether a blind may be called.
        min_raise: whether a raise is lifted to the size of the wager before it.
    """

    players: int
    menus: tuple[tuple[Menu, ...], ...]
    max_raises: tuple[int, ...]
    check_ends_round: bool = False
    board_cards: int = 0
    blinds: int = 0
    has_stack: bool = False
    limp: bool = True
    min_raise: bool = False


class Table(NamedTuple):
    """The public state of a hand.

    It holds no number of chips, since those may be traced. `chips`, `highest`, `previous` and
    `start` are places in the list of amounts, which `amounts.all_amounts` works out.
    """

    street: int
    waiting: tuple[int, ...]  # who still has to act on this street, in order
    active: tuple[int, ...]  # who has not folded
    raises: int  # on this street, its opening bet included
    chips: tuple[int, ...]  # what each player has put in
    highest: int  # the most that anyone has put in
    previous: int  # the most before the last wager
    start: int  # what everyone had put in as the street began
    caller: int | None = None  # who made the last move, if that was a call


@dataclasses.dataclass(frozen=True)
class Lines:
    """The betting tree, with one move for the deal of any board card. Equal trees are equal."""

    betting: Betting
    digest: str
    public: PublicTree = dataclasses.field(compare=False)
    wagers: tuple[Wager, ...] = dataclasses.field(compare=False)
    has_geometric_reraise: bool = dataclasses.field(default=False, compare=False)


def lines_of(betting: Betting, stakes: Stakes, limit: int = MAX_PUBLIC_NODES) -> Lines:
    """The tree that the rules allow, or a refusal if it has more than `limit` nodes.

    Where there is a stack, wagers that reach it are all-in, and those of one amount merge. That
    takes concrete numbers, and must hold in every game of their batch. Otherwise the wager stays in
    the tree, capped at the stack, which leaves the game's value as it is.
    """
    if not betting.has_stack or is_traced(stakes):
        return _unmerged_lines(betting, limit)
    # Merging only makes a tree smaller, so the quicker count without it usually settles the matter.
    if not _Dealer(betting, None).fits(limit):
        _refuse_unless(_Dealer(betting, stakes).fits(limit), limit)
    return _Dealer(betting, stakes).lines(limit)


@functools.lru_cache(maxsize=256)
def _unmerged_lines(betting: Betting, limit: int) -> Lines:
    _refuse_unless(_Dealer(betting, None).fits(limit), limit)
    return _Dealer(betting, None).lines(limit)


def _refuse_unless(fits: bool, limit: int) -> None:
    if not fits:
        raise TooLargeError(
            f"the betting tree is too large: the limit is {limit:,} nodes; "
            "use fewer sizes or raises"
        )


class _Dealer:
    """Says whose turn it is and what they may do, and lists the wagers as they come up.

    With `stakes`, it works out their amounts too, and merges those that are equal.
    """

    def __init__(self, betting: Betting, stakes: Stakes | None) -> None:
        self._betting, self._stakes = betting, stakes
        # The list of amounts opens with the ante, each blind, and any stack.
        self._given = 1 + betting.blinds
        self._stack = -1
        if betting.has_stack:
            self._stack = self._given
            self._given = self._given + 1
        self._places: dict[Wager, int] = {}
        self._amounts: list[Any] = [] if stakes is None else list(stakes.given)
        self._has_geometric_reraise = False

    def lines(self, limit: int) -> Lines:
        public = PublicTree.grow(self._first_table(), self._turn, self._betting.players, limit)
        chips = [table.chips for table in public.states]
        facts = (public.move_names, chips, [_in_digest(wager) for wager in self._places])
        digest = hashlib.sha256(repr(facts).encode()).hexdigest()
        wagers = tuple(self._places)
        return Lines(self._betting, digest, public, wagers, self._has_geometric_reraise)

    def fits(self, limit: int) -> bool:
        """Whether the tree has at most so many nodes. Alike subtrees are counted only once."""
        level, nodes = [(self._first_table(), 1)], 1
        while level:
            examples: dict[Hashable, Table] = {}
            copies: collections.Counter[Hashable] = collections.Counter()
            for table, count in level:
                for _, following in self._turn(table).moves:
                    kind = self._kind_of(following)
                    examples.setdefault(kind, following)
                    copies[kind] += count
                    nodes += count
                if nodes > limit:
                    return False
            level = [(table, copies[kind]) for kind, table in examples.items()]
        return True

    def _kind_of(self, table: Table) -> Hashable:
        """All that decides the shape of the tree below a table."""
        places = (*table.chips, table.previous, table.start, self._stack)
        is_highest = tuple(place == table.highest for place in places)
        kind = (table.street, table.waiting, table.active, table.raises, table.caller, is_highest)
        if self._stakes is None:
            return kind
        amounts = (np.asarray(self._amounts[place], np.float32).tobytes() for place in places)
        return kind, tuple(amounts)

    def _first_table(self) -> Table:
        """The blinds are in, and the player after them is to act."""
        players = self._betting.players
        blinds = self._betting.blinds
        everyone = tuple(range(players))
        return Table(
            street=0,
            waiting=everyone[blinds:] + everyone[:blinds],
            active=everyone,
            raises=0,
            chips=tuple(player + 1 if player < blinds else 0 for player in everyone),
            highest=blinds,
            previous=0,
            start=0,
        )

    def _turn(self, table: Table) -> Turn:
        if len(table.active) == 1:
            return Turn(TERMINAL, ())
        if table.waiting:
            player = table.waiting[0]
            table_after = table._replace(waiting=table.waiting[1:], caller=None)
            moves = self._passive_moves(table_after, player)
            return Turn(player, moves + self._wagering_moves(table, player))
        if table.street + 1 == len(self._betting.menus):
            return Turn(TERMINAL, ())

        is_all_in = table.highest == self._stack
        next_street = table._replace(
            street=table.street + 1,
            waiting=() if is_all_in else table.active,
            raises=0,
            previous=table.highest,
            start=table.highest,
        )
        if table.street < self._betting.board_cards:
            return Turn(CHANCE, [("board", next_street)])
        return self._turn(next_street)

    def _passive_moves(self, passed: Table, player: int) -> list[tuple[str, Table]]:
        """A check, or else a fold and a call. In `passed` the player has had their turn."""
        if passed.chips[player] == passed.highest:
            if self._betting.check_ends_round:
                return [("check", passed._replace(waiting=()))]
            return [("check", passed)]
        others = tuple(other for other in passed.active if other != player)
        moves = [("fold", passed._replace(active=others))]
        if passed.raises or self._betting.limp:
            moves.append(("call", _pay(passed._replace(caller=player), player, passed.highest)))
        return moves

    def _wagering_moves(self, table: Table, player: int) -> list[tuple[str, Table]]:
        if table.raises >= self._betting.max_raises[table.street] or table.highest == self._stack:
            return []
        seat = table.active.index(player)
        raised = table._replace(
            waiting=table.active[seat + 1 :] + table.active[:seat],
            raises=table.raises + 1,
            previous=table.highest,
            caller=None,
        )
        return [
            (name, _pay(raised._replace(highest=place), player, place))
            for place, name in self._wagers(table, player).items()
        ]

    def _wagers(self, table: Table, player: int) -> dict[int, str]:
        """The name of each bet or raise, by the place of its amount."""
        menu = self._betting.menus[table.street][player]
        if table.highest != table.start:
            word, sizes = "raise", menu.raises
        elif table.caller == player and menu.donks is not None:
            word, sizes = "bet", menu.donks
        else:
            word, sizes = "bet", menu.bets

        names: dict[int, str] = {}
        for size in sizes:
            if size.unit == ALL_IN:
                # A shove replaces any size that has reached the stack, and takes a later place.
                names.pop(self._stack, None)
                names[self._stack] = "all_in"
            else:
                place = self._place(self._wager(table, player, size), siblings=names)
                names.setdefault(place, word + size.suffix)
        return names

    def _wager(self, table: Table, player: int, size: Size) -> Wager:
        called = _pay(table, player, table.highest)
        return Wager(
            unit=size.unit,
            size=size.place,
            streets=len(self._betting.menus) - table.street,
            highest=table.highest,
            previous=table.previous if self._betting.min_raise else table.highest,
            start=table.start,
            table=() if size.unit == CHIPS else called.chips,
            earlier_raises=self._raises_made(table) if is_geometric(size.unit) else 0,
        )

    def _raises_made(self, table: Table) -> int:
        """A street's first wager is a bet and not a raise, unless the blinds have opened it."""
        if self._betting.blinds and table.street == 0:
            return table.raises
        return max(table.raises - 1, 0)

    def _place(self, wager: Wager, siblings: Iterable[int]) -> int:
        """A wager's place in the list of amounts: the stack's, an equal sibling's, or its own."""
        if wager.earlier_raises:
            self._has_geometric_reraise = True
        if self._stakes is not None:
            size = self._stakes.sizes[wager.size]
            amount = amount_of(wager, self._stakes, size, self._amounts.__getitem__)
            for place in (self._stack, *siblings):
                if np.all(abs(amount - self._amounts[place]) <= SAME_AMOUNT * amount):
                    return place
            if wager not in self._places:
                self._amounts.append(amount)
        return self._places.setdefault(wager, self._given + len(self._places))


def _in_digest(wager: Wager) -> tuple:
    """Stored run ids depend on the digest, so `earlier_raises` enters it only where it counts."""
    fields = wager._asdict()
    if not wager.earlier_raises:
        del fields["earlier_raises"]
    return tuple(fields.values())


def _pay(table: Table, player: int, place: int) -> Table:
    """The table once a player has put in the amount at that place."""
    chips = list(table.chips)
    chips[player] = place
    return table._replace(chips=tuple(chips))
