"""Building a history tree one level at a time, with arrays in place of a walk."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kuhn_jax.core.labels import Labels
from kuhn_jax.core.narrator import Narrator
from kuhn_jax.core.tree import CHANCE, TERMINAL, HistoryTree, check_size
from kuhn_jax.games.trees import TreeShape


class LevelBuilder:
    """The *frontier* is the nodes of the deepest level at which play goes on.

    The caller keeps the game's state as arrays by frontier node. `move` and `end` give the index
    that carries those over to the next frontier.
    """

    def __init__(self, name: str, players: int) -> None:
        self.name, self.size = name, 1
        self._levels = [[np.zeros(1, np.int32) for _ in range(4)]]  # `HistoryTree`'s node arrays
        self._frontier, self._start = np.zeros(1, int), 0
        self._views = np.zeros((players, 1), int)  # all that each player has seen, in `_texts`
        self._texts: list[list[str]] = [[""] for _ in range(players)]
        self._labels: list[tuple[list[str], list[Any]]] = [([], []) for _ in range(players)]
        self._outcomes: list[str] = []
        self._chance: list[np.ndarray] = [np.zeros(0)]
        self._tallies: list[np.ndarray] = []

    def move(self, player: int, names: Sequence[str], legal: Any = True) -> tuple[np.ndarray, ...]:
        """A player, or chance evenly, picks among the `legal[node, action]`; a player remembers it.

        Returns each new node's place in the old frontier, and its action.
        """
        legal = np.broadcast_to(legal, (len(self._frontier), len(names)))
        check_size(self.size + int(legal.sum()), len(self._levels))
        _, players, infosets, _ = self._levels[-1]
        players[self._frontier] = player
        source, action = np.nonzero(legal)
        outcome = np.zeros(len(action), np.int32)
        if player == CHANCE:
            self._chance.append(1 / legal.sum(1)[source])
            outcome += len(self._outcomes) + action
            self._outcomes += names
        else:
            titles, actions = self._labels[player]
            views, first, which = np.unique(self._views[player], True, True)
            infosets[self._frontier] = len(titles) + which
            titles += [self._texts[player][view] or "start" for view in views.tolist()]
            menus, kind = np.unique(legal[first], axis=0, return_inverse=True)
            named = [tuple(x for x, is_legal in zip(names, menu) if is_legal) for menu in menus]
            actions += [named[k] for k in kind.ravel().tolist()]

        parent = (self._start + self._frontier[source]).astype(np.int32)
        self._levels.append([parent, np.zeros_like(parent), np.zeros_like(parent), outcome])
        self._start, self.size = self.size, self.size + len(source)
        self._frontier, self._views = np.arange(len(source)), self._views[:, source]
        if player != CHANCE:
            self.show(player, names, action)
        return source, action

    def show(self, player: int, words: Sequence[str], which: np.ndarray) -> None:
        """At each frontier node, the player learns one of the words."""
        seen, self._views[player] = np.unique(self._views[player] * len(words) + which, False, True)
        pairs = (divmod(key, len(words)) for key in seen.tolist())
        self._texts[player] = [f"{self._texts[player][k]} {words[w]}".strip() for k, w in pairs]

    def end(self, tallies: np.ndarray, where: Any = True) -> np.ndarray:
        """End the game `where` it is over. `tallies[node, ...]` are what payoffs are made from."""
        where = np.broadcast_to(where, self._frontier.shape)
        self._levels[-1][1][self._frontier[where]] = TERMINAL
        self._tallies.append(tallies[where])
        self._frontier, self._views = self._frontier[~where], self._views[:, ~where]
        return np.flatnonzero(~where)

    def build(self, narrator: Callable[..., Narrator]) -> tuple[TreeShape, np.ndarray, np.ndarray]:
        """The shape, each chance edge's probability, and each terminal's tallies.

        The shape's words come from `narrator(shape, numbers, tallies=tallies)`.
        """
        parent, player, infoset, outcome = map(np.concatenate, zip(*self._levels))
        counts = tuple(np.array(list(map(len, own)), np.int64) for _, own in self._labels)
        tree = HistoryTree(parent, player, infoset, counts, outcome, tuple(self._outcomes))
        shape = TreeShape(self.name, tree, [Labels(*own) for own in self._labels])
        tallies = np.concatenate(self._tallies)
        shape.make_narrator = functools.partial(narrator, tallies=tallies)
        return shape, np.concatenate(self._chance), tallies
