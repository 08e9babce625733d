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


def host_policy(game: Game, policy: Sequence[Any], purpose: str) -> list[np.ndarray]:
    """One valid policy in float64, with each infoset summing to 1 exactly."""
    require_single(game, purpose)
    tables = []
    for table, treeplex in zip(obeying(game, checked_policy(game, policy)), game.shape.treeplexes):
        table = np.maximum(np.asarray(table, np.float64), 0)
        if table.ndim != 1:
            raise InputError(f"{purpose} takes one policy, not a batch of shape {table.shape[:-1]}")
        actions = np.repeat(treeplex.actions, treeplex.hands)
        infoset_of_row = np.repeat(np.arange(len(actions)), actions)
        sums = np.bincount(infoset_of_row, table)
        if np.isnan(sums).any():
            raise InputError(f"{purpose} needs a policy of probabilities, and this one holds NaN")
        tables.append(table / sums[infoset_of_row])
    return tables


class Playout:
    """A game played by a policy. Arrays are by node of the history tree, in float64.

    Attributes:
        probabilities: of the move into each node.
    """

    def __init__(self, game: Game, policy: Sequence[np.ndarray]) -> None:
        self.game = game
        self.policy = policy
        self.tree = game.shape.tree
        self.numbers = exact_numbers(game)
        at_the_root = np.ones(1)
        moves = np.concatenate([at_the_root, self.numbers.chance, *policy])
        self.probabilities = moves[self.tree.edge_index]

    def reach(self, movers: np.ndarray | bool = True) -> np.ndarray:
        """Each node's probability, counting only the moves into the nodes marked in `movers`."""
        reach = np.where(movers, self.probabilities, 1.0)
        for level in self.tree.levels[1:]:
            reach[level] *= reach[self.tree.parent[level]]
        return reach

    @functools.cached_property
    def values(self) -> np.ndarray:
        """Each player's expected payoff from each node on: `[node, player]`."""
        return self.expected(self.numbers.payoffs)

    def expected(self, at_endings: np.ndarray) -> np.ndarray:
        """The expectation from each node on, of numbers that are given as `[terminal, player]`."""
        tree = self.tree
        values = np.zeros((len(tree.parent), self.game.players))
        values[tree.terminals] = at_endings
        for level in reversed(tree.levels[1:]):
            np.add.at(values, tree.parent[level], self.probabilities[level, None] * values[level])
        return values

    def by_row(self, player: int, weights: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For each of the player's actions, the sum of the `values` at the nodes that it leads to.

        Each counts with the weight of the node at which the action is taken.
        """
        tree = self.tree
        moves = np.flatnonzero(tree.mover == player)
        weighted = weights[tree.parent[moves]] * values[moves]
        return np.bincount(tree.move[moves], weighted, len(self.policy[player]))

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
        # Siblings are neighbours, so they fill one unit of the running sum of all probabilities.
        point = self._cumulative[first - 1] + generator.random(np.shape(nodes))
        drawn = np.searchsorted(self._cumulative, point, side="right")
        return np.minimum(drawn, first + self.tree.children[nodes] - 1)

    def sample(self, count: int, generator: np.random.Generator) -> np.ndarray:
        """The terminal nodes of so many hands, played move by move."""
        nodes = np.zeros(count, np.int64)
        while (self.tree.player[nodes] != TERMINAL).any():
            going = self.tree.player[nodes] != TERMINAL
            nodes[going] = self.step(nodes[going], generator)
        return nodes
