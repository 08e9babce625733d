"""From the rows of a policy table back to a policy."""

import itertools
import unicodedata
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from kuhn_jax.core.checks import unknown
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.core.labels import Labels
from kuhn_jax.core.policy import Policy
from kuhn_jax.formats.tables.cells import Escaped, Row, probability, read_rows
from kuhn_jax.formats.tables.frames import BATCH_PREFIX


def policy_from_table(game: Game, table_or_path: Any) -> Policy:
    """A policy from a DataFrame or a .csv, .json or .parquet file laid out like `kj.policy_table`.

    Rows may come in any order. An infoset is named by `infoset`, or else by `hand`, `history` and
    `board`. An action without a row has probability 0. Each infoset's probabilities must sum to 1
    up to the rounding of their digits, and are then rescaled to do so exactly.

    Returns:
        Probabilities `[*batch, row]` for each player. The columns `batch_0`, `batch_1`, ... give
        the batch, if there are any.

    >>> game = kj.games.kuhn()
    >>> table = kj.policy_table(game, kj.uniform_policy(game))
    >>> table.loc[[0, 1], "probability"] = [0.75, 0.25]
    >>> kj.policy_from_table(game, table)[0][:2].tolist()
    [0.75, 0.25]
    """
    source, rows = read_rows(table_or_path)
    finders = [Finder(player, labels) for player, labels in enumerate(game.shape.labels)]
    arrays = by_batch_index(rows, lambda own: _one_policy(finders, own, source))
    return Policy((jnp.asarray(array, float) for array in arrays), game.shape)


def by_batch_index(rows: list[Row], read: Callable[[list[Row]], list[Any]]) -> list[np.ndarray]:
    """Each player's `[*batch, row]`, where `read` gives those of one member of the batch."""
    members: dict[tuple[int, ...], list[Row]] = {}
    for place, cells in rows:
        axes = itertools.takewhile(
            cells.__contains__, (f"{BATCH_PREFIX}{k}" for k in itertools.count())
        )
        try:
            members.setdefault(tuple(_whole(axis, cells[axis]) for axis in axes), []).append(
                (place, cells)
            )
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    batch = tuple(max(axis) + 1 for axis in zip(*members))
    policies = [read(members.get(index, [])) for index in np.ndindex(batch)]
    return [np.stack(own).reshape(*batch, len(own[0])) for own in zip(*policies)]


def player_of(cell: Any, players: int) -> int:
    if cell is None:
        raise InputError("the column 'player' is missing, or its cell is empty")
    if (player := _whole("player", cell)) >= players:
        raise InputError(f"there is no player {player}: they count from 0 to {players - 1}")
    return player


def allowance(sums: Any, count: Any, decimals: Any) -> Any:
    """How far rounding may move a sum of so many probabilities from 1.

    Halves round up, so it can be over by the whole allowance but never under by it.
    """
    return count * np.maximum(0.5 * 10.0**-decimals, 1e-6) + np.where(sums > 1, 1e-12, -1e-12)


def _one_policy(finders: list["Finder"], rows: list[Row], source: str) -> list[np.ndarray]:
    values = [np.full(finder.starts[-1], np.nan) for finder in finders]
    decimals = [np.full(len(finder.labels.infosets), 2) for finder in finders]
    for place, cells in rows:
        try:
            player = player_of(cells.get("player"), len(finders))
            infoset, row = finders[player].find(cells)
            if not np.isnan(values[player][row]):
                raise InputError(
                    f"{finders[player].name(infoset)} has the action {cells['action']!r} twice"
                )
            values[player][row], digits = probability(cells["probability"])
            decimals[player][infoset] = max(decimals[player][infoset], digits)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    return [_normalized(*parts, source) for parts in zip(finders, values, decimals)]


def _normalized(
    finder: "Finder", values: np.ndarray, decimals: np.ndarray, source: str
) -> np.ndarray:
    infosets, count = finder.labels.row_infosets, len(decimals)
    given = np.bincount(infosets, ~np.isnan(values), count)
    if len(missing := np.flatnonzero(given == 0)):
        more = f", and {len(missing) - 1} more" if len(missing) > 1 else ""
        raise InputError(f"{source}: {finder.name(missing[0])} is missing{more}")
    sums = np.bincount(infosets, np.nan_to_num(values), count)
    if len(wrong := np.flatnonzero(abs(sums - 1) > allowance(sums, given, decimals))):
        raise InputError(
            f"{source}: the probabilities of {finder.name(wrong[0])} sum to "
            f"{sums[wrong[0]]:.6g}, not 1"
        )
    return np.nan_to_num(values) / sums[infosets]


class Finder:
    """Finds a player's infoset and action by their labels."""

    def __init__(self, player: int, labels: Labels) -> None:
        self.player, self.labels = player, labels
        self.starts = np.cumsum([0, *map(len, labels.actions)])
        self._infosets = _Index(labels.infosets)
        self._actions = {actions: _Index(actions) for actions in set(labels.actions)}
        self._by_cards: dict[Hashable, int] = {}
        if labels.hand is not None and labels.board is not None and labels.history is not None:
            self._by_cards = {
                key: k for k, key in enumerate(zip(labels.hand, labels.board, labels.history))
            }

    def name(self, infoset: int) -> str:
        return f"player {self.player}'s infoset {self.labels.infosets[infoset]!r}"

    def find(self, cells: dict[str, Any]) -> tuple[int, int]:
        """The infoset that a row names, and the row of its action in the policy."""
        for column in (x for x in ("action", "probability") if x not in cells):
            raise InputError(f"the column {column!r} is missing")
        if _text(cells.get("infoset")) or not (self._by_cards and "hand" in cells):
            infoset = self.infoset(cells.get("infoset"))
        else:
            hand = _whole("hand", cells["hand"])
            history = _folded(_text(cells.get("history")).removeprefix("'"))
            board = _whole("board", cells["board"]) if _text(cells.get("board")) else -1
            if (hand, board, history) not in self._by_cards:
                raise InputError(
                    f"player {self.player} has no infoset with hand {hand} after {history!r}"
                )
            infoset = self._by_cards[hand, board, history]
        return infoset, self.starts[infoset] + self.action(infoset, cells["action"])

    def infoset(self, name: Any) -> int:
        return self._infosets.find(name, f"infoset of player {self.player} (from 0)")

    def action(self, infoset: int, name: Any) -> int:
        try:
            return self._actions[self.labels.actions[infoset]].find(name, "action")
        except InputError as error:
            raise InputError(f"{self.name(infoset)}: {error}") from None


class _Index:
    """Labels by their exact spelling, or in any letter case where that is unambiguous."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._exact = {label: k for k, label in enumerate(labels)}
        self._loose: dict[str, list[int]] = {}
        for k, label in enumerate(labels):
            self._loose.setdefault(_folded(label), []).append(k)

    def find(self, cell: Any, kind: str) -> int:
        text = _text(cell)
        spellings = (
            [text.removeprefix("'"), text]
            if isinstance(cell, Escaped)
            else [text, text.removeprefix("'")]
        )
        for spelling in spellings:
            if spelling in self._exact:
                return self._exact[spelling]
        for spelling in spellings:
            if len(found := self._loose.get(_folded(spelling), [])) == 1:
                return found[0]
        raise InputError(unknown(kind, text, itertools.islice(self._exact, 2000)))


def _text(cell: Any) -> str:
    whole = isinstance(cell, float) and cell.is_integer()
    return "" if cell is None else " ".join(str(int(cell) if whole else cell).split())


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _whole(column: str, cell: Any) -> int:
    digits, _, fraction = _text(cell).removeprefix("'").replace(",", ".").partition(".")
    if not digits.isdecimal() or fraction.strip("0") or len(digits) > 18:
        raise InputError(f"{column} must be a whole number from 0, not {cell!r}")
    return int(digits)
