"""The words for a game's infosets and actions. Labels are for people: they identify nothing."""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np


@dataclasses.dataclass(frozen=True, eq=False)
class Labels:
    """One player's labels, by infoset. Games without cards have no hand, board or history."""

    infosets: Sequence[str]
    actions: Sequence[tuple[str, ...]]
    hand: np.ndarray | None = None
    board: np.ndarray | None = None  # -1 before the board card is dealt
    history: Sequence[str] | None = None

    @property
    def row_infosets(self) -> np.ndarray:
        """For each row of the policy table, its infoset."""
        counts = np.fromiter(map(len, self.actions), np.int64, len(self.actions))
        return np.repeat(np.arange(len(counts)), counts)

    @property
    def row_actions(self) -> list[str]:
        """For each row of the policy table, its action."""
        return [action for actions in self.actions for action in actions]


def distinct(labels: Iterable[str], fallback: str) -> tuple[str, ...]:
    """One-line labels that differ from each other. Empty ones become `fallback` and a number."""
    cleaned = [" ".join(label.split()) or f"{fallback} {i + 1}" for i, label in enumerate(labels)]
    taken = set(cleaned)
    if len(taken) == len(cleaned):
        return tuple(cleaned)
    # The second "bet" becomes "bet #2", or "bet #3" if that label is in use too.
    copies: dict[str, int] = {}
    for i, label in enumerate(cleaned):
        copies[label] = copies.get(label, 0) + 1
        if copies[label] == 1:
            continue
        while f"{label} #{copies[label]}" in taken:
            copies[label] += 1
        cleaned[i] = f"{label} #{copies[label]}"
        taken.add(cleaned[i])
    return tuple(cleaned)
