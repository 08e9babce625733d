"""Whether some belief makes the play at an unreached infoset rational.

For a belief over the infoset's histories, a deviation's gain is linear. A linear program finds the
belief that keeps all known deviations least tempting; a best response to that belief then either
confirms it or adds a deviation (cutting planes).
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy import optimize

from kuhn_jax.analysis.playout import Playout
from kuhn_jax.core.exact_numbers import free_tree
from kuhn_jax.core.tree import TERMINAL

_ROUNDS = 50
_MAX_ENTRIES = 5_000_000
_MAX_PROGRAMS = 5_000


class Support(NamedTuple):
    """The verdict is "pass", "fail" or "undetermined". The belief supports the play best."""

    verdict: str
    belief: np.ndarray


class _Sequences(NamedTuple):
    """One player's sequences. Sequence 0 is the empty one, and k is row k − 1 of their table."""

    last: np.ndarray  # by node
    parent: np.ndarray  # by infoset
    first: np.ndarray  # by infoset
    infoset: np.ndarray  # by sequence


class _Subgame(NamedTuple):
    """The player's sequences from an infoset on, and what each earns: `[history, sequence]`."""

    sequences: np.ndarray
    utilities: np.ndarray


class _Compromise(NamedTuple):
    """The belief that keeps the known deviations least tempting, and the most that one gains."""

    belief: np.ndarray
    temptation: float


class BeliefSearch:
    """Searches one player's infosets, within a budget of linear programs for all of them."""

    def __init__(self, playout: Playout, player: int, tolerance: float) -> None:
        self.playout = playout
        self.player = player
        self.tolerance = tolerance
        self._tree = free_tree(playout.game)
        self._programs_left = _MAX_PROGRAMS

    def support(self, nodes: np.ndarray, guess: np.ndarray) -> Support:
        """Look for a belief over an infoset's histories, `nodes`, starting from a `guess`."""
        subgame = self._subgame(nodes)
        if subgame is None:
            return Support("undetermined", guess)
        usual = self.playout.values[nodes, self.player]
        belief, deviations = guess, []
        for _ in range(_ROUNDS):
            plan = self._best_plan(subgame.sequences, belief @ subgame.utilities)
            gains = subgame.utilities @ plan - usual
            if belief @ gains <= self.tolerance * (1 + 1e-6):
                return Support("pass", belief)
            if len(nodes) == 1:
                return Support("fail", belief)
            deviations.append(gains)
            if self._programs_left == 0:
                break
            compromise = _least_tempting(np.array(deviations))
            if compromise is None:
                break
            self._programs_left -= 1
            belief = compromise.belief
            if compromise.temptation > self.tolerance:
                return Support("fail", belief)
        return Support("undetermined", belief)

    @functools.cached_property
    def _sequences(self) -> _Sequences:
        actions = self._tree.actions[self.player]
        return _Sequences(
            last=self._tree.last_move(self.player),
            parent=self._tree.parent_sequences(self.player),
            first=np.cumsum(actions) - actions + 1,
            infoset=np.repeat(np.arange(-1, len(actions)), [1, *actions]),
        )

    def _subgame(self, nodes: np.ndarray) -> _Subgame | None:
        """What follows the nodes; None if its table would be too large."""
        tree, playout = self._tree, self.playout
        # The walk goes down a level at a time. Each node remembers which of `nodes` it is below,
        # and how likely chance and the other players are to lead from there to it.
        level = nodes
        origin = np.arange(len(nodes))
        weight = np.ones(len(nodes))
        levels, origins, weights = [], [], []
        while len(level):
            counts = tree.children[level]
            places = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
            level = np.repeat(tree.first_child[level], counts) + places
            by_others = np.where(tree.mover[level] == self.player, 1, playout.probabilities[level])
            origin = np.repeat(origin, counts)
            weight = np.repeat(weight, counts) * by_others
            levels.append(level)
            origins.append(origin)
            weights.append(weight)
        below, origin, weight = map(np.concatenate, (levels, origins, weights))

        last = self._sequences.last[below]
        sequences = np.unique(last)
        if len(nodes) * len(sequences) > _MAX_ENTRIES:
            return None
        ends = tree.player[below] == TERMINAL
        cells = (origin[ends], np.searchsorted(sequences, last[ends]))
        utilities = np.zeros((len(nodes), len(sequences)))
        np.add.at(utilities, cells, weight[ends] * playout.values[below[ends], self.player])
        return _Subgame(sequences, utilities)

    def _best_plan(self, sequences: np.ndarray, utilities: np.ndarray) -> np.ndarray:
        """The pure plan over some sequences that earns most, from their first infoset on."""
        known, values = self._sequences, utilities.copy()
        # An infoset is numbered before those that it leads to.
        infosets = np.unique(known.infoset[sequences]).tolist()
        root, later = infosets[0], infosets[1:]
        parent = dict(zip(later, np.searchsorted(sequences, known.parent[later])))

        best = {}
        for infoset in reversed(infosets):
            first = np.searchsorted(sequences, known.first[infoset])
            count = self._tree.actions[self.player][infoset]
            best[infoset] = first + values[first : first + count].argmax()
            if infoset != root:
                values[parent[infoset]] += values[best[infoset]]

        plan = np.zeros(len(sequences))
        plan[best[root]] = 1
        for infoset in later:
            plan[best[infoset]] = plan[parent[infoset]]
        return plan


def _least_tempting(gains: np.ndarray) -> _Compromise | None:
    """The belief that minimizes the largest of `gains[deviation, history]`."""
    deviations, histories = gains.shape
    scale = np.abs(gains).max()
    # The variables are the belief, and then a bound on what any deviation gains under it.
    result = optimize.linprog(
        c=[0] * histories + [1],
        A_ub=np.hstack([gains / scale, -np.ones((deviations, 1))]),
        b_ub=np.zeros(deviations),
        A_eq=[[1] * histories + [0]],
        b_eq=[1],
        bounds=[(0, None)] * histories + [(None, None)],
    )
    return _Compromise(result.x[:histories], result.fun * scale) if result.success else None
