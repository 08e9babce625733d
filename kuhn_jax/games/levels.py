"""Building a history tree one level at a time, with arrays in place of a walk."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.core.labels import Labels
from kuhn_jax.core.narrator import Narrator
from kuhn_jax.core.tree import CHANCE, TERMINAL, HistoryTree, check_size
from kuhn_jax.games.trees import TreeShape


class Moved(NamedTuple):
    """For each new node: its parent's place in the old frontier, and the action."""

    source: np.ndarray
    action: np.ndarray


class TalliedTree(NamedTuple):
    """A game but for its payoffs, which the factory works out from the tallies."""

    shape: TreeShape
    chance: np.ndarray  # the probability of each chance edge
    tallies: np.ndarray  # `[terminal, ...]`


class _Level(NamedTuple):
    """The nodes of one depth, as in `HistoryTree`."""

    parent: np.ndarray
    player: np.ndarray
    infoset: np.ndarray
    outcome: np.ndarray

    @classmethod
    def below(cls, parent: np.ndarray, outcome: np.ndarray) -> "_Level":
        """New nodes. Who moves at them is filled in by the next move."""
        player, infoset = np.zeros((2, len(parent)), np.int32)
        return cls(parent.astype(np.int32), player, infoset, outcome.astype(np.int32))


class LevelBuilder:
    """Builds a game in which all plays take their moves in the same order.

    The *frontier* is the nodes of the deepest level at which play goes on. The caller keeps the
    game's state as arrays by frontier node. `move` and `end` give the index that carries those
    arrays over to the next frontier.
    """

    def __init__(self, name: str, players: int) -> None:
        self.name, self.size = name, 1
        self._levels = [_Level.below(np.zeros(1), np.zeros(1))]
        self._frontier = np.zeros(1, int)  # as places in the last level
        # A view is all that a player has seen. Each frontier node points to the text of one.
        self._views = np.zeros((players, 1), int)
        self._view_texts: list[list[str]] = [[""] for _ in range(players)]
        self._infosets: list[list[str]] = [[] for _ in range(players)]
        self._actions: list[list[tuple[str, ...]]] = [[] for _ in range(players)]
        self._outcomes: list[str] = []
        self._chance: list[np.ndarray] = [np.zeros(0)]
        self._tallies: list[np.ndarray] = []

    def move(self, player: int, names: Sequence[str], legal: Any = True) -> Moved:
        """A player picks among the `legal[node, action]`, and remembers it. Chance picks evenly."""
        legal = np.broadcast_to(legal, (len(self._frontier), len(names)))
        check_size(self.size + int(legal.sum()), len(self._levels))
        level = self._levels[-1]
        level.player[self._frontier] = player
        source, action = np.nonzero(legal)
        if player == CHANCE:
            self._chance.append(1 / legal.sum(axis=1)[source])
            outcome = len(self._outcomes) + action
            self._outcomes += names
        else:
            level.infoset[self._frontier] = self._add_infosets(player, names, legal)
            outcome = np.zeros(len(action), int)

        first_of_level = self.size - len(level.parent)
        self._levels.append(_Level.below(first_of_level + self._frontier[source], outcome))
        self.size += len(source)
        self._frontier = np.arange(len(source))
        self._views = self._views[:, source]
        if player != CHANCE:
            self.show(player, names, action)
        return Moved(source, action)

    def _add_infosets(self, player: int, names: Sequence[str], legal: np.ndarray) -> np.ndarray:
        """Give the player an infoset for each of their views, and return each frontier node's."""
        first_new = len(self._infosets[player])
        views, example, which = np.unique(
            self._views[player], return_index=True, return_inverse=True
        )
        self._infosets[player] += [
            self._view_texts[player][view] or "start" for view in views.tolist()
        ]
        # Many infosets have the same actions, and then share one tuple of names.
        menus, menu_of = np.unique(legal[example], axis=0, return_inverse=True)
        named = [tuple(itertools.compress(names, menu)) for menu in menus]
        self._actions[player] += [named[menu] for menu in menu_of.ravel().tolist()]
        return first_new + which

    def show(self, player: int, words: Sequence[str], which: np.ndarray) -> None:
        """At each frontier node, the player learns one of the words."""
        pairs = self._views[player] * len(words) + which
        distinct_pairs, self._views[player] = np.unique(pairs, return_inverse=True)
        old_texts, texts = self._view_texts[player], []
        for pair in distinct_pairs.tolist():
            view, word = divmod(pair, len(words))
            texts.append(f"{old_texts[view]} {words[word]}".strip())
        self._view_texts[player] = texts

    def end(self, tallies: np.ndarray, where: Any = True) -> np.ndarray:
        """End the game `where` it is over, and return the places at which it goes on.

        `tallies[node, ...]` are what the payoffs will be made from.
        """
        where = np.broadcast_to(where, self._frontier.shape)
        self._levels[-1].player[self._frontier[where]] = TERMINAL
        self._tallies.append(tallies[where])
        self._frontier = self._frontier[~where]
        self._views = self._views[:, ~where]
        return np.flatnonzero(~where)

    def build(self, narrator: Callable[..., Narrator]) -> TalliedTree:
        """The shape, each chance edge's probability, and each terminal's tallies.

        The shape's words come from `narrator(shape, numbers, tallies=tallies)`.
        """
        parent, player, infoset, outcome = map(np.concatenate, zip(*self._levels))
        counts = tuple(np.array(list(map(len, own)), np.int64) for own in self._actions)
        tree = HistoryTree(parent, player, infoset, counts, outcome, tuple(self._outcomes))
        shape = TreeShape(self.name, tree, list(map(Labels, self._infosets, self._actions)))
        tallies = np.concatenate(self._tallies)
        shape.make_narrator = functools.partial(narrator, tallies=tallies)
        return TalliedTree(shape, np.concatenate(self._chance), tallies)
