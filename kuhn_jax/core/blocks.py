"""Host-side bookkeeping for a treeplex: which decision points share an array, and who feeds whom.

A *point* is a place where a player decides, with one infoset for each hand. Points with as many
actions, and as many own decisions still ahead, form a *block*, stored `[action, point, hand]`.
A pass then costs a few whole-array operations per block, however wide the game is.
"""

import dataclasses
import itertools

import numpy as np

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.indexing import Gather, SegmentSum

MAX_BLOCKS = 256
_UNROLLED_BLOCKS = 24


@dataclasses.dataclass(frozen=True)
class Block:
    """Points that are processed together."""

    actions: int
    points: int
    parents: Gather  # from sequences: each point's parent sequence
    children: SegmentSum  # from points: the sum over each sequence's child points


class Layout:
    """The blocks of one player, parents before children.

    Args:
        parent: for each point, the sequence that leads to it. Sequence 0 is the empty one; the
            others count from 1, point by point.
        actions: for each point, its number of actions.
        hands: infosets per point.

    Attributes:
        sweeps: how often a pass visits the blocks. It is 1 unless the game is so deep that one
            block per level would take too long to compile. Blocks then span all levels, and the
            pass repeats in a loop until values have crossed them.
        heights: for each point, the longest chain of points below it.
        row: the row of each sequence among the pieces `[empty sequence, *blocks]`.
    """

    def __init__(self, parent: np.ndarray, actions: np.ndarray, hands: int) -> None:
        first = np.cumsum(actions) - actions + 1
        owner = np.repeat(np.arange(len(actions)), actions)
        self.heights = height = _heights(np.concatenate([[-1], owner])[parent])
        groups, self.sweeps = _group(height, actions), 1
        if len(groups) > _UNROLLED_BLOCKS:
            merged = _group(np.zeros_like(height), actions)
            if 2 * len(merged) <= len(groups) or len(groups) > MAX_BLOCKS:
                groups, self.sweeps = merged, int(height.max()) + 1
        if len(groups) > MAX_BLOCKS:
            raise InputError(
                f"a player's infosets have {len(groups)} different numbers of actions; "
                f"the limit is {MAX_BLOCKS}"
            )

        self.hands = hands
        self.sizes = [1, *(len(group) * int(actions[group[0]]) for group in groups)]
        starts = np.cumsum(self.sizes)
        self.row = np.zeros(len(owner) + 1, np.int64)
        self.table_rows = []  # per block: each entry's row in the policy table
        for start, group in zip(starts, groups):
            width = actions[group[0]]
            action = np.arange(width)[:, None]
            self.row[first[group] + action] = start + action * len(group) + np.arange(len(group))
            before = (first[group, None] - 1) * hands
            self.table_rows.append(before + np.arange(hands) * width + action[..., None])

        parent_row = self.row[parent[np.concatenate([np.zeros(0, int), *groups])]]
        points = [len(group) for group in groups]
        self.root_children, *children = self.sums_by_piece(parent_row, points)
        self.blocks = [
            Block(int(actions[g[0]]), len(g), Gather(self.row[parent[g]], self.sizes), below)
            for g, below in zip(groups, children)
        ]

    def sums_by_piece(self, target: np.ndarray, sizes: list[int]) -> list[SegmentSum]:
        """Per piece, the sum that adds source row `i` to the sequence at row `target[i]`."""
        sums = []
        for start, stop in itertools.pairwise(np.cumsum([0, *self.sizes])):
            rows = np.flatnonzero((start <= target) & (target < stop))
            sums.append(SegmentSum(rows, target[rows] - start, int(stop - start), sizes))
        return sums


def _heights(above: np.ndarray) -> np.ndarray:
    """For each point, the longest chain of points below it, given the point above each."""
    height = np.zeros(len(above), np.int64)
    frontier, level = np.arange(len(above)), 0
    while len(frontier):
        height[frontier] = level
        frontier = np.unique(above[frontier])
        frontier, level = frontier[frontier >= 0], level + 1
    return height


def _group(height: np.ndarray, actions: np.ndarray) -> list[np.ndarray]:
    """The points of each (height, actions) pair, highest first."""
    order = np.lexsort((actions, -height))
    edges = np.flatnonzero((np.diff(height[order]) != 0) | (np.diff(actions[order]) != 0)) + 1
    return np.split(order, edges) if len(order) else []
