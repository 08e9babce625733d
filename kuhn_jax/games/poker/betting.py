"""The betting rules of every poker game here, and the tree of lines that they allow."""

import dataclasses
import functools
import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.core.checks import is_traced
from kuhn_jax.core.tree import CHANCE, TERMINAL
from kuhn_jax.games.poker.amounts import SAME_AMOUNT, Stakes, Wager, amount_of
from kuhn_jax.games.poker.sizes import ALL_IN, CHIPS, Unit, is_geometric
from kuhn_jax.games.public import MAX_PUBLIC_NODES, PublicTree, Turn

PASSIVE = ("fold", "check", "call")


class Size(NamedTuple):
    suffix: str  # of the action's name, as in bet_2
    unit: Unit
    place: int  # in `Stakes.sizes`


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
    own = (Size(f"_{k + 1}" * numbered, unit, first + k) for k, unit in enumerate(units))
    return (*own, *[Size("", ALL_IN, 0)] * all_in)


@dataclasses.dataclass(frozen=True)
class Betting:
    """Stacks are equal, so there are no side pots.

    Attributes:
        menus: by street and player.
        max_raises: the cap on each street's wagers, its opening bet included.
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
    """The public state of a hand. From `chips` on, its fields are places in the list of amounts."""

    street: int
    waiting: tuple[int, ...]  # who still has to act on this street, in order
    active: tuple[int, ...]  # who has not folded
    raises: int
    chips: tuple[int, ...]  # by player
    highest: int
    previous: int
    start: int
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
    """Where there is a stack, wagers that reach it are all-in, and those of one amount merge.

    That takes concrete numbers, and must hold throughout their batch. Otherwise the wager stays,
    capped at the stack, which leaves the game's value as it is.
    """
    if betting.has_stack and not is_traced(stakes):
        return _Dealer(betting, stakes).lines(limit)
    return _all_lines(betting, limit)


@functools.lru_cache(maxsize=256)
def _all_lines(betting: Betting, limit: int) -> Lines:
    return _Dealer(betting, None).lines(limit)


class _Dealer:
    """Says whose turn it is and what they may do, and lists the wagers as they come up."""

    def __init__(self, betting: Betting, stakes: Stakes | None) -> None:
        self.betting, self.stakes = betting, stakes
        self._given = 1 + betting.blinds + betting.has_stack
        self._stack = self._given - 1 if betting.has_stack else -1
        self._has_geometric_reraise = False
        self._places: dict[Wager, int] = {}
        self._amounts: list[Any] = list(stakes.given) if stakes else []

    def lines(self, limit: int) -> Lines:
        players, blinds = self.betting.players, self.betting.blinds
        everyone = tuple(range(players))
        chips = (*range(1, blinds + 1), *[0] * (players - blinds))
        start = Table(0, everyone[blinds:] + everyone[:blinds], everyone, 0, chips, blinds, 0, 0)
        public = PublicTree.grow(start, self._turn, players, limit)
        facts = (
            public.move_names,
            [x.chips for x in public.states],
            list(map(_in_digest, self._places)),
        )
        digest = hashlib.sha256(repr(facts).encode()).hexdigest()
        return Lines(self.betting, digest, public, tuple(self._places), self._has_geometric_reraise)

    def _turn(self, table: Table) -> Turn:
        rules, is_all_in = self.betting, table.highest == self._stack
        if len(table.active) == 1 or (not table.waiting and table.street + 1 == len(rules.menus)):
            return Turn(TERMINAL, ())
        if not table.waiting:
            waiting, chips = () if is_all_in else table.active, table.highest
            following = Table(table.street + 1, waiting, table.active, 0, table.chips, *[chips] * 3)
            following = following._replace(caller=table.caller)
            if table.street < rules.board_cards:
                return Turn(CHANCE, [("board", following)])
            return self._turn(following)

        player, passed = table.waiting[0], table._replace(waiting=table.waiting[1:], caller=None)
        if table.chips[player] == table.highest:
            moves = [("check", table._replace(waiting=()) if rules.check_ends_round else passed)]
        else:
            moves = [
                ("fold", passed._replace(active=tuple(p for p in table.active if p != player)))
            ]
            if table.raises or rules.limp:
                moves.append(("call", _pay(passed._replace(caller=player), player, table.highest)))
        if table.raises < rules.max_raises[table.street] and not is_all_in:
            seat = table.active.index(player)
            waiting = table.active[seat + 1 :] + table.active[:seat]
            raised = table._replace(
                waiting=waiting, raises=table.raises + 1, previous=table.highest, caller=None
            )
            for place, name in self._wagers(table, player).items():
                moves.append((name, _pay(raised._replace(highest=place), player, place)))
        return Turn(player, moves)

    def _wagers(self, table: Table, player: int) -> dict[int, str]:
        """The name of each bet or raise, by the place of its amount."""
        menu, opens = self.betting.menus[table.street][player], table.highest == table.start
        found: dict[int, str] = {}
        if not opens:
            sizes = menu.raises
        elif table.caller == player and menu.donks is not None:
            sizes = menu.donks
        else:
            sizes = menu.bets
        for size in sizes:
            if size.unit == ALL_IN:
                found.pop(self._stack, None)
                found[self._stack] = "all_in"
            else:
                name = ("bet" if opens else "raise") + size.suffix
                found.setdefault(self._place(self._wager(table, player, size), found), name)
        return found

    def _wager(self, table: Table, player: int, size: Size) -> Wager:
        return Wager(
            size.unit,
            size.place,
            len(self.betting.menus) - table.street,
            table.highest,
            table.previous if self.betting.min_raise else table.highest,
            table.start,
            () if size.unit == CHIPS else _pay(table, player, table.highest).chips,
            self._raises_made(table) if is_geometric(size.unit) else 0,
        )

    def _raises_made(self, table: Table) -> int:
        """A street's first wager is a bet and not a raise, unless the blinds have opened it."""
        if self.betting.blinds and table.street == 0:
            return table.raises
        return max(table.raises - 1, 0)

    def _place(self, wager: Wager, siblings: dict[int, str]) -> int:
        self._has_geometric_reraise |= wager.earlier_raises > 0
        if self.stakes is not None:
            size = self.stakes.sizes[wager.size]
            amount = amount_of(wager, self.stakes, size, self._amounts.__getitem__)
            for place in (self._stack, *siblings):
                if np.all(abs(amount - self._amounts[place]) <= SAME_AMOUNT * amount):
                    return place
            self._amounts += [amount] * (wager not in self._places)
        return self._places.setdefault(wager, self._given + len(self._places))


def _in_digest(wager: Wager) -> tuple:
    """Stored run ids depend on the digest, so `earlier_raises` enters it only where it counts."""
    *fields, earlier_raises = wager
    return tuple(wager) if earlier_raises else tuple(fields)


def _pay(table: Table, player: int, chips: int) -> Table:
    return table._replace(chips=(*table.chips[:player], chips, *table.chips[player + 1 :]))
