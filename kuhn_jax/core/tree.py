"""The history tree as flat host arrays, in breadth-first order, and passes over it."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.indexing import take

CHANCE, TERMINAL = -1, -2
MAX_HISTORIES = 10_000_000
MAX_DEPTH = 2_000


class TooLargeError(InputError):
    """A game past a stated limit."""


def check_size(histories: float, depth: int = 0) -> None:
    """Refuse a tree past the limits."""
    if histories > MAX_HISTORIES:
        raise TooLargeError(f"the game is too large: the limit is {MAX_HISTORIES:,} histories")
    if depth > MAX_DEPTH:
        raise TooLargeError(f"the game is too deep: the limit is {MAX_DEPTH:,} moves in one play")


@dataclasses.dataclass(frozen=True, eq=False)
class HistoryTree:
    """Who moves at each node. A node's children are adjacent, in the order of their actions.

    Attributes:
        parent: each node's parent; the root, node 0, is its own.
        player: who moves there: a player, `CHANCE` or `TERMINAL`.
        infoset: at a decision, the infoset's index among its player's.
        actions: for each player, the number of actions of each infoset.
        outcome: for a child of a chance node, its index in `outcome_names`.
    """

    parent: np.ndarray
    player: np.ndarray
    infoset: np.ndarray
    actions: tuple[np.ndarray, ...]
    outcome: np.ndarray
    outcome_names: tuple[str, ...]

    @functools.cached_property
    def children(self) -> np.ndarray:
        """How many children each node has."""
        return np.bincount(self.parent[1:], minlength=len(self.parent))

    @functools.cached_property
    def first_child(self) -> np.ndarray:
        """Each node's first child. For a terminal, it is where that child would stand."""
        return np.cumsum(self.children) - self.children + 1

    @functools.cached_property
    def levels(self) -> list[slice]:
        """The nodes at each depth."""
        levels = [slice(0, 1)]
        while levels[-1].stop < len(self.parent):
            start = levels[-1].stop
            # A level ends after the children of the last node of the level above.
            last_above = start - 1
            stop = int(self.first_child[last_above] + self.children[last_above])
            levels.append(slice(start, stop))
        return levels

    @functools.cached_property
    def mover(self) -> np.ndarray:
        """Who moved into each node; `TERMINAL` stands for nobody, at the root."""
        return np.concatenate([[TERMINAL], self.player[self.parent[1:]]])

    @functools.cached_property
    def terminals(self) -> np.ndarray:
        """The nodes at which the game ends."""
        return np.flatnonzero(self.player == TERMINAL)

    @functools.cached_property
    def chance_edges(self) -> np.ndarray:
        """The nodes that chance moves into."""
        return np.flatnonzero(self.mover == CHANCE)

    @functools.cached_property
    def move(self) -> np.ndarray:
        """The move into each node: a row of the mover's policy table, or a chance edge's index."""
        move = np.zeros(len(self.parent), np.int64)
        move[self.chance_edges] = np.arange(len(self.chance_edges))
        for player, actions in enumerate(self.actions):
            nodes = np.flatnonzero(self.mover == player)
            parent = self.parent[nodes]
            first_row = (np.cumsum(actions) - actions)[self.infoset[parent]]
            move[nodes] = first_row + nodes - self.first_child[parent]
        return move

    def last_move(self, player: int) -> np.ndarray:
        """For each node, 1 + the last `move` of `player` (or chance) on its path; 0 for none."""
        last = np.where(self.mover == player, self.move + 1, 0)
        for level in self.levels[1:]:
            last[level] = np.where(last[level] > 0, last[level], last[self.parent[level]])
        return last

    def parent_sequences(self, player: int) -> np.ndarray:
        """For each infoset of `player`, the own sequence that leads to it."""
        nodes = np.flatnonzero(self.player == player)
        parents = np.zeros(len(self.actions[player]), np.int64)
        parents[self.infoset[nodes]] = self.last_move(player)[nodes]
        return parents

    def forgetful_node(self, player: int) -> int | None:
        """A node whose infoset `player` also reaches by other own moves, if there is one."""
        nodes = np.flatnonzero(self.player == player)
        expected = self.parent_sequences(player)[self.infoset[nodes]]
        wrong = nodes[self.last_move(player)[nodes] != expected]
        return int(wrong[0]) if len(wrong) else None

    def path(self, node: int) -> list[int]:
        """The nodes from below the root down to `node`."""
        path = []
        while node:
            path.append(node)
            node = int(self.parent[node])
        return path[::-1]

    @property
    def edge_index(self) -> np.ndarray:
        """For each node, the index of the move into it in one list of all moves.

        That list has one entry for the root, then chance's edges, and then each player's rows.
        """
        starts = np.cumsum([0, 1, len(self.chance_edges), *(a.sum() for a in self.actions)])
        # Movers are numbered in the same order: `TERMINAL` for the root, `CHANCE`, 0, 1, ...
        return starts[self.mover - TERMINAL] + self.move

    def probabilities(self, chance: Any, policy: Any) -> Float[Array, " node"]:
        """The probability of the move into each node, given chance's and each player's."""
        return take(jnp.concatenate([jnp.ones(1), chance, *policy]), self.edge_index)

    def reach(self, probabilities: Float[Array, " node"]) -> Float[Array, " node"]:
        """The product of the probabilities on each node's path."""
        return path_products(probabilities, self.parent)

    def over_children(
        self, values: Array, reduce: Callable[..., Array] = jax.ops.segment_sum
    ) -> Array:
        """For each node, the sum (or another segment reduction) of its children's values."""
        return reduce(values[1:], self.parent[1:], len(self.parent), indices_are_sorted=True)

    def backup(self, payoffs: Float[Array, " terminal"], rule: Callable[[Array], Array]) -> Array:
        """Every node's value, where `rule` maps all values to those of their parents.

        The rule is applied to the whole tree once per level, so the program's size is constant.
        """
        is_terminal = self.player == TERMINAL
        terminal_number = np.maximum(np.cumsum(is_terminal) - 1, 0)
        leaves = jnp.where(is_terminal, take(payoffs, terminal_number), 0)

        def one_level_up(_: Array, values: Array) -> Array:
            return jnp.where(is_terminal, leaves, rule(values))

        return lax.fori_loop(0, len(self.levels) - 1, one_level_up, leaves)


def path_products(factors: Any, parent: np.ndarray) -> Any:
    """Products from each entry up to entry 0, whose factor is 1, by pointer doubling."""
    # Each round doubles the length of the path that an entry's factor covers.
    while parent.any():
        factors = factors * take(factors, parent)
        parent = parent[parent]
    return factors


def breadth_first(parent: np.ndarray, depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order that sorts nodes by depth, and each sorted node's parent in the new numbering."""
    order = np.argsort(depth, kind="stable")
    position = np.empty(len(order), np.int32)
    position[order] = np.arange(len(order))
    return order, position[parent[order]]
