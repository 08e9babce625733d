"""One policy on one game's history tree, on the host: reach, values and sampled hands."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.exact_numbers import exact_numbers
from kuhn_jax.core.game import Game, require_single
from kuhn_jax.core.magnitudes import scale_in_play
from kuhn_jax.core.policy import obeying
from kuhn_jax.core.tree import TERMINAL
from kuhn_jax.core.validity import checked_policy
from kuhn_jax.games.public import HandsShape


def host_policy(game: Game, policy: Sequence[Any], purpose: str) -> list[np.ndarray]:
    """One valid policy in float64, with each infoset summing to 1 exactly."""
    require_single(game, purpose)
    arrays = []
    for array, treeplex in zip(obeying(game, checked_policy(game, policy)), game.shape.treeplexes):
        array = np.maximum(np.asarray(array, np.float64), 0)
        if array.ndim != 1:
            raise InputError(f"{purpose} takes one policy, not a batch of shape {array.shape[:-1]}")
        counts = np.repeat(treeplex.actions, treeplex.hands)
        sums = np.repeat(np.bincount(np.repeat(np.arange(len(counts)), counts), array), counts)
        if np.isnan(sums).any():
            raise InputError(f"{purpose} needs a policy of probabilities, and this one holds NaN")
        arrays.append(array / sums)
    return arrays


class Playout:
    """Arrays are by node, in float64."""

    def __init__(self, game: Game, policy: Sequence[np.ndarray]) -> None:
        self.game, self.policy, self.tree = game, policy, game.shape.tree
        self.numbers = exact_numbers(game)
        pieces = [np.ones(1), self.numbers.chance, *policy]
        self.probabilities = np.concatenate(pieces)[self.tree.edge_index]

    def reach(self, movers: np.ndarray | bool = True) -> np.ndarray:
        """Each node's probability, counting only the moves into the nodes marked in `movers`."""
        reach = np.where(movers, self.probabilities, 1.0)
        for level in self.tree.levels[1:]:
            reach[level] *= reach[self.tree.parent[level]]
        return reach

    @functools.cached_property
    def values(self) -> np.ndarray:
        """Each player's expected payoff from each node on: `[node, player]`."""
        tree, values = self.tree, np.zeros((len(self.probabilities), self.game.players))
        values[tree.terminals] = self.numbers.payoffs
        for level in tree.levels[:0:-1]:
            np.add.at(values, tree.parent[level], self.probabilities[level, None] * values[level])
        return values

    @functools.cached_property
    def scale(self) -> float:
        """The size of the payoffs in play."""
        reach = self.reach()[self.tree.terminals]
        varied = (own for own in self.numbers.payoffs.T if np.ptp(own))
        return max((float(scale_in_play(own, reach)) for own in varied), default=1.0)

    @functools.cached_property
    def _cumulative(self) -> np.ndarray:
        return np.cumsum(self.probabilities)

    def step(self, nodes: Any, generator: np.random.Generator) -> Any:
        """A random child of each node."""
        first = self.tree.first_child[nodes]
        point = self._cumulative[first - 1] + generator.random(np.shape(nodes))
        drawn = np.searchsorted(self._cumulative, point, side="right")
        return np.minimum(drawn, first + self.tree.children[nodes] - 1)

    def sample(self, count: int, generator: np.random.Generator) -> np.ndarray:
        """The terminal nodes of so many hands, played move by move."""
        nodes = np.zeros(count, np.int64)
        while (going := self.tree.player[nodes] != TERMINAL).any():
            nodes[going] = self.step(nodes[going], generator)
        return nodes

    def history_name(self, node: int) -> str:
        return " ".join(map(self.game.shape.move_name, self.tree.path(node)))

    def hidden_states(self, nodes: np.ndarray, player: int) -> list[str]:
        """What the player cannot see at each node: the others' hands, or else the whole history."""
        shape = self.game.shape
        if not isinstance(shape, HandsShape):
            return [self.history_name(node) or "start" for node in nodes]
        others = np.delete(shape.dealt.cards[nodes, : shape.players], player, axis=1)
        return list(map(" ".join, np.array(shape.hand_names, object)[others].tolist()))
