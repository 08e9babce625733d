"""Sorts a player's decisions into a few arrays, and works out the indices that link those.

A *treeplex* is one player's tree of infosets and *sequences*: the player's own moves up to and
including an action. A *pass* carries probabilities down that tree, or values up it.

A *point* is a place where a player decides, with one infoset for each hand. A point's *height* is
the most decisions that the player may still make after it. Points of one height and one number of
actions form a *block*, which is stored as one array `[action, point, hand]`. A pass then costs a
few whole-array operations for each block, however wide the game is.
"""

import dataclasses
import itertools

import numpy as np

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.indexing import Gather, SegmentSum

MAX_BLOCKS = 256  # A player who would need more is refused.
_MANY_BLOCKS = 24  # A program with more blocks than this is slow to compile.


@dataclasses.dataclass(frozen=True)
class Block:
    """Points that are processed together.

    Attributes:
        actions: the number of actions at each of the points.
        points: the number of points.
        parents: picks each point's parent sequence out of all sequences.
        children: adds up, for each of the block's sequences, the points that it leads to.
    """

    actions: int
    points: int
    parents: Gather
    children: SegmentSum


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
        heights: each point's height.
        sizes: the number of sequences in each *piece*. The first piece is the empty sequence, and
            each block is another.
        row: where each sequence lies when the pieces are put end to end.
        table_rows: for each block, the policy table's row of each of its entries.
        root_children: adds up the points at which the player decides first.
    """

    def __init__(self, parent: np.ndarray, actions: np.ndarray, hands: int) -> None:
        self.hands = hands
        point_of_sequence = np.concatenate([[-1], np.repeat(np.arange(len(actions)), actions)])
        self.heights = _heights(point_of_sequence[parent])
        groups, self.sweeps = _choose_groups(self.heights, actions)
        widths = [int(actions[group[0]]) for group in groups]
        self.sizes = [1, *(len(group) * width for group, width in zip(groups, widths))]

        first_sequence = np.cumsum(actions) - actions + 1
        self.row = np.zeros(len(point_of_sequence), np.int64)
        self.table_rows = []
        for start, group, width in zip(np.cumsum(self.sizes), groups, widths):
            # A block is ordered by action, then point, then hand.
            action = np.arange(width)[:, None]
            sequences = first_sequence[group] + action
            self.row[sequences] = start + action * len(group) + np.arange(len(group))
            # The policy table is ordered by point, then hand, then action.
            first_row = (first_sequence[group, None] - 1) * hands
            self.table_rows.append(first_row + np.arange(hands) * width + action[..., None])

        points_in_order = np.concatenate(groups) if groups else np.zeros(0, int)
        points_by_block = [len(group) for group in groups]
        sums = self.sums_by_piece(self.row[parent[points_in_order]], points_by_block)
        self.root_children = sums[0]
        self.blocks = [
            Block(width, len(group), Gather(self.row[parent[group]], self.sizes), children)
            for group, width, children in zip(groups, widths, sums[1:])
        ]

    def sums_by_piece(self, target: np.ndarray, sizes: list[int]) -> list[SegmentSum]:
        """For each piece, the sum that adds source row `i` to the sequence at row `target[i]`.

        The source rows come as several arrays, of the lengths `sizes`.
        """
        sums = []
        for start, stop in itertools.pairwise(np.cumsum([0, *self.sizes])):
            rows = np.flatnonzero((start <= target) & (target < stop))
            sums.append(SegmentSum(rows, target[rows] - start, int(stop - start), sizes))
        return sums


def _choose_groups(heights: np.ndarray, actions: np.ndarray) -> tuple[list[np.ndarray], int]:
    """The points of each block, and how often a pass must visit the blocks."""
    by_height = _group(heights, actions)
    if len(by_height) <= _MANY_BLOCKS:
        return by_height, 1
    across_heights = _group(np.zeros_like(heights), actions)
    if len(across_heights) > MAX_BLOCKS:
        raise InputError(
            f"a player's infosets have {len(across_heights)} different numbers of actions; "
            f"the limit is {MAX_BLOCKS}"
        )
    merging_halves_them = 2 * len(across_heights) <= len(by_height)
    if merging_halves_them or len(by_height) > MAX_BLOCKS:
        return across_heights, int(heights.max()) + 1
    return by_height, 1


def _heights(above: np.ndarray) -> np.ndarray:
    """Each point's height, given the point above each, or -1 where there is none."""
    heights = np.zeros(len(above), np.int64)
    # In round k, `points` are those that have a chain of at least k points below them.
    points = np.arange(len(above))
    height = 0
    while len(points):
        heights[points] = height
        points = np.unique(above[points])
        points = points[points >= 0]
        height += 1
    return heights


def _group(heights: np.ndarray, actions: np.ndarray) -> list[np.ndarray]:
    """The points of each (height, actions) pair, highest first."""
    if len(heights) == 0:
        return []
    order = np.lexsort((actions, -heights))
    differs_from_next = (np.diff(heights[order]) != 0) | (np.diff(actions[order]) != 0)
    return np.split(order, np.flatnonzero(differs_from_next) + 1)
