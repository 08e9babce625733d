"""A zero-sum game as the linear programs see it: NumPy arrays, with one entry for each ending.

Nothing here runs JAX, so a compiled program may call back into it.
"""

import copy
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.core import magnitudes
from kuhn_jax.core.exact_numbers import ListedNumbers, free_tree, with_reach
from kuhn_jax.core.game import Game
from kuhn_jax.core.shape import Shape
from kuhn_jax.core.tree import HistoryTree
from kuhn_jax.exact.plans import PlanSpace


class Score(NamedTuple):
    """How good a pair of plans is. The game's value is within half of `nash_conv` of `value`."""

    value: np.ndarray
    nash_conv: np.ndarray
    scale: np.ndarray


class Endings:
    """The terminal histories of one game, or of a batch whose games lock the same infosets.

    Locked moves count as chance's. A game for one player gets an opponent who never moves.

    Attributes:
        spaces: each player's plans.
        last: each player's last sequence at each ending.
        odds: chance's probability of each ending.
        offset: a constant that would swamp player 0's payoffs; usually 0.
        centred: player 0's payoff at each ending, less that constant.
    """

    def __init__(self, shape: Shape, listed: ListedNumbers) -> None:
        first_locks = {name: x.reshape(-1, x.shape[-1])[0] for name, x in listed.locks.items()}
        self.name = shape.name
        self.spaces, self.last = _sequences(free_tree(Game(shape, first_locks)))
        self.odds = with_reach(shape, listed).chance_reach
        self.offset = magnitudes.payoff_offsets(shape.tree, listed.chance, listed.payoffs)[..., 0]
        self.centred = listed.payoffs[..., 0] - self.offset[..., None]

    def __getitem__(self, games: Any) -> "Endings":
        """One or some of the batch's games."""
        some = copy.copy(self)
        some.odds = self.odds[games]
        some.offset = self.offset[games]
        some.centred = self.centred[games]
        return some

    def matrices(self) -> np.ndarray:
        """Player 0's payoffs times their odds, as dense arrays `[game, sequence, sequence]`."""
        rows, columns = (space.size for space in self.spaces)
        cells = self.last[0] * columns + self.last[1]
        return _sums(self.centred * self.odds, cells, rows * columns).reshape(-1, rows, columns)

    def scale(self, plans: Sequence[np.ndarray]) -> np.ndarray:
        """The size of the payoffs where the plans lead."""
        reach = self.odds * plans[0][..., self.last[0]] * plans[1][..., self.last[1]]
        return magnitudes.scale_in_play(self.centred, reach)

    def score(self, plans: Sequence[np.ndarray]) -> Score:
        """Judge a pair of true plans by the best response to each."""

        def best_payoff(player: int, payoffs: np.ndarray) -> np.ndarray:
            other = 1 - player
            space = self.spaces[player]
            by_ending = payoffs * self.odds * plans[other][..., self.last[other]]
            return space.best_response(_sums(by_ending, self.last[player], space.size)).value

        # The game's value lies between what player 0 is sure of and what player 1 can hold them to.
        low = -best_payoff(1, -self.centred)
        high = best_payoff(0, self.centred)
        return Score(
            value=self.offset + (low + high) / 2,
            nash_conv=np.maximum(high - low, 0),
            scale=self.scale(plans),
        )


@functools.lru_cache(maxsize=4)
def _sequences(tree: HistoryTree) -> tuple[list[PlanSpace], list[np.ndarray]]:
    """Each player's plans, and their last sequence at each ending."""
    spaces = [PlanSpace(tree.parent_sequences(p), own) for p, own in enumerate(tree.actions)]
    if len(spaces) == 1:
        spaces.append(PlanSpace(np.zeros(0, int), np.zeros(0, int)))
    return spaces, [tree.last_move(player)[tree.terminals] for player in (0, 1)]


def _sums(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Add up the last axis of `values` within each of `count` groups."""
    batch = values.shape[:-1]
    games = int(np.prod(batch))
    places = count * np.arange(games)[:, None] + groups
    return np.bincount(places.ravel(), values.ravel(), games * count).reshape(*batch, count)
