"""The columns of a policy table that name its rows, and the check that they fit in memory."""

import math
from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from kuhn_jax.core.labels import Labels
from kuhn_jax.core.shape import Shape
from kuhn_jax.core.tree import TooLargeError
from kuhn_jax.machine import room_in_bytes

BATCH_PREFIX = "batch_"

# This was measured on hold'em turns, whose labels are long. It includes the labels themselves.
_BYTES_PER_ROW = 500
_SURELY_FITS = 10**7  # bytes


def batch_columns(names: Container[str]) -> list[str]:
    """Those of `batch_0`, `batch_1`, ... that a table with such columns has."""
    found: list[str] = []
    while f"{BATCH_PREFIX}{len(found)}" in names:
        found.append(f"{BATCH_PREFIX}{len(found)}")
    return found


def check_table_fits(shape: Shape, batch: tuple[int, ...] = ()) -> None:
    """Refuse a policy table that is too large for memory, before any label is made."""
    rows = shape.rows * math.prod(batch)
    check_room(rows * _BYTES_PER_ROW, f"a policy table of {rows:,} rows")


def check_room(needed: int, table: str) -> None:
    """Refuse if `needed` bytes are not to be had. The message calls the table `table`."""
    if needed <= _SURELY_FITS:
        return
    room = max(room_in_bytes(), 0)
    if needed > room:
        raise TooLargeError(
            f"{table} needs about {needed / 1e9:.1f} GB of memory, and {room / 1e9:.1f} GB are "
            "within reach; keep the solution as an .npz file instead, with --output FILE.npz or "
            "kj.save_solution"
        )


class Menus(NamedTuple):
    """A player's different lists of actions. Even a large game has few."""

    actions: list[tuple[str, ...]]
    of_infoset: np.ndarray  # Each infoset's position in `actions`.

    @classmethod
    def of(cls, labels: Labels) -> "Menus":
        actions = list(dict.fromkeys(labels.actions))
        positions = {menu: position for position, menu in enumerate(actions)}
        return cls(actions, np.fromiter(map(positions.__getitem__, labels.actions), np.int32))

    @property
    def lengths(self) -> np.ndarray:
        return np.array([len(menu) for menu in self.actions], np.int64)

    @property
    def first_rows(self) -> np.ndarray:
        """Where each infoset starts in the player's policy, and last of all the policy's length."""
        return np.concatenate([[0], np.cumsum(self.lengths[self.of_infoset])])


def label_columns(shape: Shape) -> dict[str, pa.Array]:
    """The policy table without its probabilities. Text is stored as categories.

    What a game lacks, such as a board, is null.
    """
    check_table_fits(shape)
    parts = [_columns_of(player, labels) for player, labels in enumerate(shape.labels)]
    return {name: pa.concat_arrays([part[name] for part in parts]) for name in parts[0]}


def _columns_of(player: int, labels: Labels) -> dict[str, pa.Array]:
    menus = Menus.of(labels)
    first_rows = menus.first_rows
    infosets = np.repeat(np.arange(len(labels.infosets), dtype=np.int32), np.diff(first_rows))

    # With all menus listed end to end, a row's action is so many places after its menu's start.
    menu_starts = np.cumsum(menus.lengths) - menus.lengths
    places = np.arange(len(infosets)) - first_rows[infosets]
    actions = menu_starts[menus.of_infoset[infosets]] + places
    action_names = [action for menu in menus.actions for action in menu]

    histories = labels.history or [None] * len(labels.infosets)
    return {
        "player": pa.array(np.full(len(infosets), player, np.int64)),
        "infoset": pa.DictionaryArray.from_arrays(infosets, pa.array(labels.infosets, pa.string())),
        "hand": _cards(labels.hand, infosets),
        "board": _cards(labels.board, infosets),
        "history": _categories(histories).take(infosets),
        "action": _categories(action_names).take(actions),
    }


def _categories(texts: Sequence[str | None]) -> pa.DictionaryArray:
    return pa.array(texts, pa.string()).dictionary_encode()


def _cards(cards: np.ndarray | None, infosets: np.ndarray) -> pa.Array:
    if cards is None:
        return pa.nulls(len(infosets), pa.int64())
    return pa.array(cards, pa.int64(), mask=cards < 0).take(infosets)
