"""Host-side tables for sampled traversals: what a node offers, and how wide a sample can get."""

import dataclasses
import functools
import hashlib
import itertools
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.core.shape import Shape
from kuhn_jax.core.tree import HistoryTree


class Node(NamedTuple):
    """What a traversal reads about a node.

    `first_row` is in all players' rows, end to end. For chance it is an index of chance's edges,
    and for a terminal it is the terminal's own index.
    """

    mover: Any
    children: Any
    first_child: Any
    first_row: Any


class Groups(NamedTuple):
    """All players' infosets, grouped by their number of actions.

    Attributes:
        rows: for each group, `[infoset, action]`.
        of_row: `[row, 2]`, each row's group, and its infoset's place in that group.
    """

    rows: tuple[np.ndarray, ...]
    of_row: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False)
class Walk:
    """A game's tree, for one kind of sampling: "outcome", "external" or "chance"."""

    sampling: str
    digest: str  # of the game's shape and the sampling
    nodes: np.ndarray  # [node, field of Node]
    groups: Groups
    is_first_outcome: np.ndarray  # for each of chance's edges
    depth: int
    deal_levels: int  # the levels above the first decision
    width: int  # the most nodes that a sample can have at any level
    branching: int  # the most children of any node
    actions: int  # the most that a player has; chance may branch more
    widths: tuple[np.ndarray, ...]  # for each traverser, the most nodes of a sample at each level
    levels: tuple[np.ndarray, ...]  # for each player, the levels at which they may move

    @property
    def has_chance(self) -> bool:
        return len(self.is_first_outcome) > 0

    @functools.cached_property
    def by_node(self) -> Node:
        """Each field as an array of its own."""
        return Node(*np.ascontiguousarray(self.nodes.T))

    def expands(self, mover: Any, traverser: int) -> Any:
        """Whether the traverser's sample follows all of the mover's actions."""
        return _expands(self.sampling, mover, traverser)

    def slots(self, mover: int, traverser: int) -> tuple[np.ndarray, np.ndarray]:
        """The level and the slot of each place in a traversal where the mover may be met."""
        levels = self.levels[mover]
        which, slot = np.nonzero(np.arange(self.width) < self.widths[traverser][levels, None])
        return levels[which], slot


def _expands(sampling: str, mover: Any, traverser: int) -> Any:
    """Whether a traversal follows all of the mover's actions rather than sampling one."""
    if sampling == "chance":
        return mover >= 0
    return (mover == traverser) & (sampling == "external")


@functools.lru_cache(maxsize=16)
def walk_for(shape: Shape, sampling: str) -> Walk:
    """The tables for a game's shape and one kind of sampling."""
    tree = shape.tree
    offsets = np.cumsum([0, *(actions.sum() for actions in tree.actions)])
    first_child = np.where(tree.children > 0, tree.first_child, 0)
    first_row = tree.move[first_child] + offsets[np.maximum(tree.player, 0)]
    first_row[tree.terminals] = np.arange(len(tree.terminals))
    nodes = Node(tree.player, tree.children, first_child, first_row)
    players = range(shape.players)
    widths = tuple(_widths(tree, _expands(sampling, tree.player, p)) for p in players)
    levels = tuple(
        np.flatnonzero([(tree.player[level] == p).any() for level in tree.levels]) for p in players
    )
    identity = f"{type(shape).__name__} {shape.fingerprint} {sampling}"
    return Walk(
        sampling,
        digest=hashlib.sha256(identity.encode()).hexdigest(),
        nodes=np.stack(nodes, axis=1, dtype=np.int32),
        groups=groups_for(shape),
        is_first_outcome=tree.chance_edges == first_child[tree.parent[tree.chance_edges]],
        depth=len(tree.levels) - 1,
        deal_levels=int(np.concatenate(levels).min()),
        width=int(np.max(widths)),
        branching=int(tree.children.max()),
        actions=int(tree.children[tree.player >= 0].max()),
        widths=widths,
        levels=levels,
    )


@functools.lru_cache(maxsize=16)
def groups_for(shape: Shape) -> Groups:
    actions = np.concatenate(shape.tree.actions).astype(np.int32)
    first_rows = np.cumsum(actions) - actions
    rows = tuple(first_rows[actions == n, None] + np.arange(n) for n in np.unique(actions))
    of_row = np.empty((actions.sum(), 2), np.int32)
    for group, own in enumerate(rows):
        of_row[own, 0] = group
        of_row[own, 1] = np.arange(len(own))[:, None]
    return Groups(rows, of_row)


def _widths(tree: HistoryTree, expanded: np.ndarray) -> np.ndarray:
    """The most nodes that one sample can hold at each level."""
    # `below[node, k]` is the most nodes that a sample can have k levels under this node.
    below = np.ones((tree.levels[-1].stop - tree.levels[-1].start, 1), np.int32)
    for level, following in reversed(list(itertools.pairwise(tree.levels))):
        inner = np.flatnonzero(tree.children[level])
        starts = tree.first_child[level][inner] - following.start
        sums = np.add.reduceat(below, starts)
        peaks = np.maximum.reduceat(below, starts)
        widths = np.zeros((level.stop - level.start, 1 + below.shape[1]), np.int32)
        widths[:, 0] = 1
        widths[inner, 1:] = np.where(expanded[level][inner, None], sums, peaks)
        below = widths
    return below[0]
