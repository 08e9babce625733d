"""One player's lock on a hold'em spot, kept by the decisions of the betting tree.

A *line* is such a decision, whatever cards were dealt before it. A *run-out* is those cards. The
arrays here are `[*batch, run_out, hand, action]`, or have the first of those axes.
"""

import collections
from typing import Any, NamedTuple, cast

import jax.numpy as jnp
import numpy as np

from kuhn_jax.core.checks import float_dtype, is_traced, numpy_for
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, locks
from kuhn_jax.core.policy import in_locked
from kuhn_jax.formats.locks.probabilities import FREE
from kuhn_jax.games.poker.holdem.cards import COMBOS
from kuhn_jax.games.poker.holdem.nodes import ANY_CARD, SpotNode, spell_node
from kuhn_jax.games.poker.holdem.shape import SpotShape

_ROWS_KEPT_IN_FLOAT64 = 30_000_000


class Move(NamedTuple):
    """One of the player's own moves on the way to a line."""

    line: int
    action: int
    run_outs: np.ndarray  # for each of the later line's run-outs, the one that it continues


class _Fixing(NamedTuple):
    """At some of a line's run-outs, some hands play by these probabilities."""

    run_outs: np.ndarray
    hands: Any
    probabilities: Any


class SeatLock:
    """Collects what the entries fix. Later ones win."""

    def __init__(self, game: Game, player: int) -> None:
        self.game, self.player = game, player
        self.shape = cast(SpotShape, game.shape)
        self.held: np.ndarray = self.shape.held[player]
        self._betting = self.shape.lines.public
        self._fixings: dict[int, list[_Fixing]] = collections.defaultdict(list)

    @property
    def lines(self) -> list[int]:
        """Those at which anything is fixed."""
        return sorted(self._fixings)

    def actions(self, line: int) -> list[str]:
        return [self._betting.move_names[child] for child in self._betting.children(line)]

    def dealt(self, line: int) -> np.ndarray:
        """The cards of all the line's run-outs: `[run_out, card]`."""
        return self.shape.nodes.run_outs(self._betting.states[line].street)

    def run_outs_of(self, node: SpotNode) -> np.ndarray:
        """The run-outs that have the node's cards, where it names any."""
        cards = np.array(node.cards, int)
        return np.flatnonzero(((self.dealt(node.line) == cards) | (cards == ANY_CARD)).all(axis=1))

    def spelling(self, line: int, run_out: int) -> str:
        return spell_node(self.game, SpotNode(line, tuple(self.dealt(line)[run_out])))

    def on_host(self, number: str, purpose: str) -> np.ndarray:
        """One of the game's numbers, where the lock has to read it."""
        if is_traced(self.game.numbers[number]):
            raise InputError(f"{purpose} needs the spot's {number}, which cannot be traced")
        return np.asarray(self.game.numbers[number])

    def boards(self, line: int, run_outs: np.ndarray, purpose: str) -> np.ndarray:
        """The whole board at some run-outs: `[*batch, run_out, card]`."""
        first = self.on_host("board", purpose).astype(int)[..., None, :]
        dealt = self.dealt(line)[run_outs]
        shape = np.broadcast_shapes(first.shape[:-1], dealt.shape[:-1])
        parts = [np.broadcast_to(part, (*shape, part.shape[-1])) for part in (first, dealt)]
        return np.concatenate(parts, axis=-1)

    def is_live(self, boards: np.ndarray) -> np.ndarray:
        """Whether each hand can be held: no card may be there twice, in the board or beside it."""
        copies = (boards[..., None] == np.arange(52)).sum(axis=-2)
        is_possible = copies.max(axis=-1, keepdims=True) == 1
        return is_possible & (copies[..., COMBOS[self.held]].sum(axis=-1) == 0)

    def earlier_moves(self, line: int, run_outs: np.ndarray) -> list[Move]:
        """The player's own choices on the way to a line, the latest first."""
        tree = self._betting.tree
        dealt = self.dealt(line)[run_outs]
        moves = []
        for step in reversed(tree.path(line)):
            before = int(tree.parent[step])
            if tree.mover[step] != self.player or tree.children[before] == 1:
                continue
            earlier = self.dealt(before)
            place_of = {tuple(cards): place for place, cards in enumerate(earlier.tolist())}
            places = [place_of[tuple(cards)] for cards in dealt[:, : earlier.shape[1]].tolist()]
            moves.append(Move(before, int(step - tree.first_child[before]), np.array(places)))
        return moves

    def fix(self, line: int, run_outs: np.ndarray, hands: Any, probabilities: Any) -> None:
        """Where the mask `hands` is true, play by `probabilities`. Both may be broadcast."""
        self._fixings[line].append(_Fixing(run_outs, hands, probabilities))

    def table(self, line: int, *, on_host: bool = False) -> Any:
        """What the entries have fixed so far. With `on_host`, traced probabilities are NaN."""
        table: Any = np.full((len(self.dealt(line)), len(self.held), len(self.actions(line))), FREE)
        for fixing in self._fixings.get(line, []):
            probabilities = fixing.probabilities
            if on_host and is_traced(probabilities):
                probabilities = np.nan
            xp = numpy_for(table, fixing.hands, probabilities)
            index = np.s_[..., fixing.run_outs, :, :]
            new = xp.where(fixing.hands[..., None], probabilities, table[index])
            table = _with(table, index, new, own_axes=3)
        return table

    def table_over_old_lock(self, line: int, *, on_host: bool = False) -> Any:
        """The `table`, with the lock that the game already has where the entries say nothing."""
        table = self.table(line, on_host=on_host)
        old_lock = locks(self.game)[self.player]
        if old_lock is None:
            return table
        old: Any = np.nan
        if not is_traced(old_lock):
            old = self.shape.rows_at(old_lock, line, self.dealt(line))
        elif not on_host:
            old = old_lock[..., self.shape.nodes.row_numbers(line, self.dealt(line))]
        return in_locked(table, table, old)

    def as_rows(self) -> Any:
        """The lock in the layout of the player's policy."""
        size = self.shape.treeplexes[self.player].size
        # A flop's lock is as large as its policy, so it is kept in the precision of the solve.
        dtype = np.float64 if size <= _ROWS_KEPT_IN_FLOAT64 else float_dtype()
        rows: Any = np.full(size, FREE, dtype)
        for line in self.lines:
            index = np.s_[..., self.shape.nodes.row_numbers(line, self.dealt(line))]
            rows = _with(rows, index, self.table(line), own_axes=1)
        return rows


def _with(array: Any, index: tuple, values: Any, own_axes: int) -> Any:
    """`array` with `values` at `index`. It is written in place unless they bring batch axes."""
    batches = (array.shape[:-own_axes], values.shape[:-3])
    try:
        shape = np.broadcast_shapes(*batches) + array.shape[-own_axes:]
    except ValueError:
        shapes = " and ".join(map(str, batches))
        raise InputError(f"numbers of the shapes {shapes} do not broadcast together") from None
    if is_traced((array, values)):
        return jnp.broadcast_to(array, shape).at[index].set(values)
    if shape != array.shape:
        array = np.broadcast_to(array, shape).copy()
    array[index] = values
    return array
