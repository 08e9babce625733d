"""The betting rules of limit poker, as a public tree."""

import dataclasses
from typing import NamedTuple

from kuhn_jax.core.tree import CHANCE, TERMINAL
from kuhn_jax.games.public import Turn


class Table(NamedTuple):
    """The public state of a hand. Chips are counts of each stake: the ante, then every bet size."""

    round: int
    waiting: tuple[int, ...]  # who still has to act in this round, in order
    active: tuple[int, ...]  # who has not folded
    chips: tuple[tuple[int, ...], ...]  # by player
    highest: tuple[int, ...]
    raises: int


@dataclasses.dataclass(frozen=True)
class Betting:
    """Rules of betting. `sizes` gives the number of bet sizes in each round."""

    players: int
    sizes: tuple[int, ...]
    max_raises: int
    check_ends_round: bool
    board_names: tuple[str, ...]

    def start(self) -> Table:
        everyone, ante = tuple(range(self.players)), (1,) + (0,) * sum(self.sizes)
        return Table(0, everyone, everyone, (ante,) * self.players, ante, 0)

    def turn(self, table: Table) -> Turn:
        if len(table.active) == 1 or (not table.waiting and table.round + 1 == len(self.sizes)):
            return Turn(TERMINAL, ())
        if not table.waiting:
            dealt = table._replace(round=table.round + 1, waiting=table.active, raises=0)
            return Turn(CHANCE, [(name, dealt) for name in self.board_names])

        player, passed = table.waiting[0], table._replace(waiting=table.waiting[1:])
        if table.raises == 0:
            moves = [("check", table._replace(waiting=()) if self.check_ends_round else passed)]
        else:
            folded = passed._replace(active=tuple(p for p in table.active if p != player))
            moves = [("fold", folded), ("call", _pay(passed, player, table.highest))]
        if table.raises < self.max_raises:
            word, sizes = "raise" if table.raises else "bet", self.sizes[table.round]
            for size in range(sizes):
                name = word if sizes == 1 else f"{word}_{size + 1}"
                moves.append((name, self._raise(table, player, size)))
        return Turn(player, moves)

    def _raise(self, table: Table, player: int, size: int) -> Table:
        stake = 1 + sum(self.sizes[: table.round]) + size
        highest = tuple(n + (k == stake) for k, n in enumerate(table.highest))
        seat = table.active.index(player)
        waiting = table.active[seat + 1 :] + table.active[:seat]
        raised = table._replace(waiting=waiting, highest=highest, raises=table.raises + 1)
        return _pay(raised, player, highest)


def _pay(table: Table, player: int, chips: tuple[int, ...]) -> Table:
    return table._replace(chips=(*table.chips[:player], chips, *table.chips[player + 1 :]))
