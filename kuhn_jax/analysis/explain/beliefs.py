"""Whether some belief makes the play at an unreached infoset rational.

For a belief over the infoset's histories, a deviation's gain is linear. A linear program finds the
belief that keeps all known deviations least tempting; a best response to that belief then either
confirms it or adds a deviation (cutting planes).
"""

import functools

import numpy as np
from scipy import optimize

from kuhn_jax.analysis.playout import Playout
from kuhn_jax.core.exact_numbers import free_tree
from kuhn_jax.core.tree import TERMINAL

_ROUNDS = 50
_MAX_ENTRIES = 5_000_000
_MAX_PROGRAMS = 5_000


class BeliefSearch:
    """Searches one player's infosets, within a budget of linear programs for all of them."""

    def __init__(self, playout: Playout, player: int, tolerance: float) -> None:
        self.playout, self.player, self.tolerance = playout, player, tolerance
        self._tree, self._budget = free_tree(playout.game), _MAX_PROGRAMS

    @functools.cached_property
    def _sequences(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Last own sequence by node; parent and first sequence by infoset; infoset by sequence."""
        tree = self._tree
        actions = tree.actions[self.player]
        owner = np.repeat(np.arange(-1, len(actions)), [1, *actions])
        return (
            tree.last_move(self.player),
            tree.parent_sequences(self.player),
            np.cumsum(actions) - actions + 1,
            owner,
        )

    def support(self, nodes: np.ndarray, guess: np.ndarray) -> tuple[str, np.ndarray]:
        """ "pass", "fail" or "undetermined", with the belief that supports the play best."""
        below = self._below(nodes)
        if below is None:
            return "undetermined", guess
        sequences, utilities = below
        own = self.playout.values[nodes, self.player]
        belief, gains = guess, []
        for _ in range(_ROUNDS):
            gains.append(utilities @ self._best_plan(sequences, belief @ utilities) - own)
            if belief @ gains[-1] <= self.tolerance * (1 + 1e-6):
                return "pass", belief
            if len(nodes) == 1:
                return "fail", belief
            if self._budget == 0 or (found := _calmest_belief(np.array(gains))) is None:
                break
            self._budget -= 1
            belief, temptation = found
            if temptation > self.tolerance:
                return "fail", belief
        return "undetermined", belief

    def _below(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """The own sequences from here on, and what each earns from each of the histories."""
        tree, playout = self._tree, self.playout
        origin, weight, ends = np.arange(len(nodes)), np.ones(len(nodes)), []
        level, visited = nodes, []
        while len(level):
            counts = tree.children[level]
            offsets = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
            level = np.repeat(tree.first_child[level], counts) + offsets
            others = np.where(tree.mover[level] == self.player, 1, playout.probabilities[level])
            origin, weight = np.repeat(origin, counts), np.repeat(weight, counts) * others
            over = tree.player[level] == TERMINAL
            ends.append((origin[over], level[over], weight[over]))
            visited.append(level)
        last = self._sequences[0]
        sequences = np.unique(last[np.concatenate(visited)])
        if len(nodes) * len(sequences) > _MAX_ENTRIES:
            return None
        origin, terminal, weight = map(np.concatenate, zip(*ends))
        utilities = np.zeros((len(nodes), len(sequences)))
        np.add.at(
            utilities,
            (origin, np.searchsorted(sequences, last[terminal])),
            weight * playout.values[terminal, self.player],
        )
        return sequences, utilities

    def _best_plan(self, sequences: np.ndarray, utilities: np.ndarray) -> np.ndarray:
        """The pure plan, from the first infoset on, that earns most."""
        _, parents, firsts, owner = self._sequences
        tree, values = self._tree, utilities.copy()
        # An infoset is numbered before those it leads to.
        root, *later = np.unique(owner[sequences])
        choices = []
        for infoset in [*later[::-1], root]:
            first = np.searchsorted(sequences, firsts[infoset])
            best = first + values[first : first + tree.actions[self.player][infoset]].argmax()
            parent = -1 if infoset == root else np.searchsorted(sequences, parents[infoset])
            if parent >= 0:
                values[parent] += values[best]
            choices.append((parent, best))
        plan = np.zeros(len(sequences))
        for parent, best in choices[::-1]:
            plan[best] = 1 if parent < 0 else plan[parent]
        return plan


def _calmest_belief(gains: np.ndarray) -> tuple[np.ndarray, float] | None:
    """The belief that minimizes the largest of `gains[deviation, history]`, and that gain."""
    deviations, histories = gains.shape
    scale = np.abs(gains).max()
    result = optimize.linprog(
        [0] * histories + [1],
        np.hstack([gains / scale, -np.ones((deviations, 1))]),
        np.zeros(deviations),
        [[1] * histories + [0]],
        [1],
        [(0, None)] * histories + [(None, None)],
    )
    return (result.x[:-1], result.fun * scale) if result.success else None
