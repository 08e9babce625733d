"""The columns of a policy table that name its rows."""

from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from kuhn_jax.core.labels import Labels
from kuhn_jax.core.shape import Shape
from kuhn_jax.formats.tables.limits import check_table_fits

BATCH_PREFIX = "batch_"


def batch_columns(names: Container[str]) -> list[str]:
    """Those of `batch_0`, `batch_1`, ... that a table with such columns has."""
    found: list[str] = []
    while f"{BATCH_PREFIX}{len(found)}" in names:
        found.append(f"{BATCH_PREFIX}{len(found)}")
    return found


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

    histories: Sequence[str | None] = [None] * len(labels.infosets)
    if labels.history:
        histories = labels.history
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
