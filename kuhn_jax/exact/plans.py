"""One player's plans, in float64 on the host. Sequence k is row k − 1 of the policy table."""

import functools
from typing import NamedTuple

import numpy as np
from scipy import sparse


class Response(NamedTuple):
    """The most that a plan can earn, and what each sequence gives up at its infoset."""

    value: np.ndarray
    losses: np.ndarray


class PlanSpace:
    """All plans of one player, given each infoset's parent sequence and number of actions.

    Plans, policies and utilities may have batch axes before their last.

    Attributes:
        first_actions: the sequence that ends in each infoset's first action.
        depths: how many own moves each sequence has.
    """

    def __init__(self, parents: np.ndarray, actions: np.ndarray) -> None:
        self.parents = parents
        self.actions = actions
        self.size = 1 + int(actions.sum())
        self.first_actions = 1 + np.cumsum(actions) - actions
        self._infoset = np.repeat(np.arange(len(actions)), actions)

        # Level k holds the sequences of k + 1 own moves.
        self._levels = []
        parent_by_row = parents[self._infoset]
        level = 1 + np.flatnonzero(parent_by_row == 0)
        while len(level):
            self._levels.append(level)
            level = 1 + np.flatnonzero(np.isin(parent_by_row, level))
        self.depths = np.zeros(self.size, int)
        for depth, level in enumerate(self._levels, 1):
            self.depths[level] = depth

    @functools.cached_property
    def constraints(self) -> sparse.csr_array:
        """Row 0 picks the empty sequence; each other is an infoset's actions less its parent."""
        rows = np.concatenate([[0], self._infoset + 1, np.arange(len(self.actions)) + 1])
        columns = np.concatenate([np.arange(self.size), self.parents])
        signs = np.where(np.arange(len(rows)) < self.size, 1.0, -1.0)
        return sparse.csr_array((signs, (rows, columns)))

    @functools.cached_property
    def coordinates(self) -> np.ndarray:
        """The matrix that makes a whole plan from a 1 and the sequences that are no first action.

        An infoset's first action takes what the others leave of the parent sequence.
        """
        matrix = np.delete(np.eye(self.size, dtype=int), self.first_actions, axis=1)
        for infoset in np.argsort(self.depths[self.first_actions]):
            first = self.first_actions[infoset]
            others = matrix[first + 1 : first + self.actions[infoset]]
            matrix[first] = matrix[self.parents[infoset]] - others.sum(axis=0)
        return matrix

    def policy(self, plan: np.ndarray) -> np.ndarray:
        """The table in proportion to a plan; NaN where that does not arrive."""
        mass = np.add.reduceat(plan, self.first_actions, axis=-1)
        return plan[..., 1:] / np.where(mass > 0, mass, np.nan)[..., self._infoset]

    def mended(self, rough: np.ndarray, noise: float) -> np.ndarray:
        """A true plan close to a rough one, whose entries up to `noise` are taken for 0."""
        return self.plan(self.policy(np.where(rough > noise * rough[..., :1], rough, 0)))

    def filled(self, policy: np.ndarray) -> np.ndarray:
        """The table with even play in place of NaN."""
        return np.where(np.isnan(policy), 1 / self.actions[self._infoset], policy)

    def plan(self, policy: np.ndarray) -> np.ndarray:
        """Each sequence's probability under the table, with even play in place of NaN."""
        plan = np.ones((*np.shape(policy)[:-1], self.size))
        plan[..., 1:] = self.filled(policy)
        for level in self._levels:
            plan[..., level] *= plan[..., self.parents[self._infoset[level - 1]]]
        return plan

    def best_response(self, utilities: np.ndarray) -> Response:
        """Backward induction, where each sequence earns its own entry of `utilities`."""
        values = utilities.copy()
        losses = np.zeros_like(utilities)
        for level in reversed(self._levels):
            infosets, starts = np.unique(self._infoset[level - 1], return_index=True)
            best = np.maximum.reduceat(values[..., level], starts, axis=-1)
            losses[..., level] = best.repeat(self.actions[infosets], axis=-1) - values[..., level]
            np.add.at(values.T, self.parents[infosets], best.T)
        return Response(values[..., 0], losses)
