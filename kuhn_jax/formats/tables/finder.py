"""Finding one infoset or action by its label, however a person has spelled it."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

from kuhn_jax.core.checks import unknown
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.labels import Labels
from kuhn_jax.formats.tables.cells import (
    Escaped,
    board_of,
    folded,
    history_of,
    text_of,
    whole_number,
)
from kuhn_jax.formats.tables.labels import Menus

_MAX_SUGGESTIONS = 2000  # The nearest label to an unknown one is looked for among so many.


class Finder:
    """Finds a player's infosets and actions by their labels.

    Attributes:
        starts: each infoset's first row in the player's policy, and then the number of rows.
    """

    def __init__(self, player: int, labels: Labels) -> None:
        self.player, self.labels = player, labels
        self.menus = Menus.of(labels)
        self.starts = self.menus.first_rows
        self._infosets = _Index(labels.infosets)
        self._actions = {menu: _Index(menu) for menu in self.menus.actions}

    @property
    def has_cards(self) -> bool:
        """Whether a hand, a board and a history can stand in for an infoset's label."""
        labels = self.labels
        return labels.hand is not None and labels.board is not None and bool(labels.history)

    def name(self, infoset: int) -> str:
        """What a message calls an infoset."""
        return f"player {self.player}'s infoset {self.labels.infosets[infoset]!r}"

    def find(self, cells: dict[str, Any]) -> tuple[int, int]:
        """The infoset that a row names, and the row of its action in the policy."""
        for column in ("action", "probability"):
            if column not in cells:
                raise InputError(f"the column {column!r} is missing")
        if self.has_cards and "hand" in cells and not text_of(cells.get("infoset")):
            infoset = self._infoset_with_cards(cells)
        else:
            infoset = self.infoset(cells.get("infoset"))
        return infoset, self.starts[infoset] + self.action(infoset, cells["action"])

    def infoset(self, name: Any) -> int:
        return self._infosets.find(name, f"infoset of player {self.player} (from 0)")

    def action(self, infoset: int, name: Any) -> int:
        """The action's position among those of the infoset."""
        try:
            return self._actions[self.labels.actions[infoset]].find(name, "action")
        except InputError as error:
            raise InputError(f"{self.name(infoset)}: {error}") from None

    def _infoset_with_cards(self, cells: dict[str, Any]) -> int:
        hand = whole_number("hand", cells["hand"])
        history = history_of(cells.get("history"))
        infoset = self._by_cards.get((hand, board_of(cells.get("board")), history))
        if infoset is None:
            raise InputError(
                f"player {self.player} has no infoset with hand {hand} after {history!r}"
            )
        return infoset

    @functools.cached_property
    def _by_cards(self) -> dict[tuple[int, int, str], int]:
        labels: Any = self.labels
        keys = zip(labels.hand.tolist(), labels.board.tolist(), labels.history)
        return dict(zip(keys, itertools.count()))


class _Index:
    """Labels by their exact spelling, or in any letter case where that is unambiguous."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = labels

    @functools.cached_property
    def _exact(self) -> dict[str, int]:
        return dict(zip(self._labels, itertools.count()))

    @functools.cached_property
    def _loose(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, label in enumerate(self._labels):
            positions.setdefault(folded(label), []).append(position)
        return positions

    def find(self, cell: Any, kind: str) -> int:
        text = text_of(cell)
        # A spreadsheet keeps a cell as text by a leading apostrophe, but a label may have one too.
        # In a CSV file's cell it is more likely the spreadsheet's, so it is first tried without.
        spellings = [text, text.removeprefix("'")]
        if isinstance(cell, Escaped):
            spellings.reverse()
        for spelling in spellings:
            if spelling in self._exact:
                return self._exact[spelling]
        for spelling in spellings:
            matches = self._loose.get(folded(spelling), [])
            if len(matches) == 1:
                return matches[0]
        raise InputError(unknown(kind, text, itertools.islice(self._labels, _MAX_SUGGESTIONS)))
