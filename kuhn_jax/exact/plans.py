"""One player's plans, in float64 on the host. Sequence k is row k − 1 of the policy table."""

import numpy as np
from scipy import sparse


class PlanSpace:
    """Made from each infoset's parent sequence and number of actions.

    Attributes:
        constraints: row 0 picks the empty sequence; each other is an infoset's actions less its
            parent.
    """

    def __init__(self, parents: np.ndarray, actions: np.ndarray) -> None:
        self.parents, self.actions, self.size = parents, actions, 1 + int(actions.sum())
        infosets = np.arange(len(actions))
        self._infoset = np.repeat(infosets, actions)
        rows = np.concatenate([[0], self._infoset + 1, infosets + 1])
        columns = np.concatenate([np.arange(self.size), parents])
        signs = np.where(np.arange(len(rows)) < self.size, 1.0, -1.0)
        self.constraints = sparse.csr_array((signs, (rows, columns)))

        self._levels, above = [], np.zeros(1, int)  # the sequences after so many own moves
        while len(above := 1 + np.flatnonzero(np.isin(parents[self._infoset], above))):
            self._levels.append(above)
        self.depths = np.zeros(self.size, int)
        for depth, level in enumerate(self._levels, 1):
            self.depths[level] = depth

    def policy(self, plan: np.ndarray) -> np.ndarray:
        """The table in proportion to a plan; NaN where that does not arrive."""
        mass = np.bincount(self._infoset, plan[1:], len(self.actions))
        return plan[1:] / np.where(mass > 0, mass, np.nan)[self._infoset]

    def mended(self, rough: np.ndarray, noise: float) -> np.ndarray:
        """A true plan close to a rough one, whose entries up to `noise` are taken for 0."""
        return self.plan(self.policy(np.where(rough > noise * rough[0], rough, 0)))

    def filled(self, policy: np.ndarray) -> np.ndarray:
        """The table with even play in place of NaN."""
        return np.where(np.isnan(policy), 1 / self.actions[self._infoset], policy)

    def plan(self, policy: np.ndarray) -> np.ndarray:
        plan = np.r_[1, self.filled(policy)]
        for level in self._levels:
            plan[level] *= plan[self.parents[self._infoset[level - 1]]]
        return plan

    def best_response(self, utilities: np.ndarray) -> tuple[float, np.ndarray]:
        """The most that a plan can earn, and what each sequence gives up at its infoset."""
        values, best = utilities.copy(), np.full(len(self.actions), -np.inf)
        for level in reversed(self._levels):
            np.maximum.at(best, owners := self._infoset[level - 1], values[level])
            np.add.at(values, self.parents[infosets := np.unique(owners)], best[infosets])
        return float(values[0]), np.r_[0, best[self._infoset] - values[1:]]
