"""General games: a history tree with a number on every chance edge and terminal."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core.indexing import take
from kuhn_jax.core.labels import Labels
from kuhn_jax.core.magnitudes import is_constant, payoff_offsets
from kuhn_jax.core.memory import check_memory
from kuhn_jax.core.narrator import Narrator
from kuhn_jax.core.shape import Numbers, Shape
from kuhn_jax.core.tree import HistoryTree


class TreeShape(Shape):
    """Its numbers are `chance`, by chance edge, and `payoffs`, by terminal and player."""

    odds = ("chance",)
    # A built-in game puts a narrator here that knows its rules.
    make_narrator: Callable[[Shape, Numbers], Narrator] = Narrator

    def __init__(
        self,
        name: str,
        tree: HistoryTree,
        labels: Sequence[Labels],
        player_names: Sequence[str] = (),
    ) -> None:
        self.name = name
        self.players = len(labels)
        self.axes = {"chance": 1, "payoffs": 2}
        check_memory(len(tree.parent), self.players)
        self._tree, self._labels = tree, tuple(labels)
        self.player_names = tuple(player_names)
        self.key = self._digest()

    def _digest(self) -> str:
        """A hash of the whole tree and its labels. Stored run ids depend on it."""
        tree = self._tree
        digest = hashlib.sha256(repr((self.name, self.player_names, tree.outcome_names)).encode())
        for part in (tree.parent, tree.player, tree.infoset, tree.outcome):
            digest.update(part.astype(np.int32).tobytes())
        for own in self._labels:
            digest.update(repr((own.infosets, own.actions)).encode())
            if own.hand is not None:
                digest.update(repr((own.hand.tolist(), own.history)).encode())
        return digest.hexdigest()

    @property
    def tree(self) -> HistoryTree:
        return self._tree

    @property
    def labels(self) -> tuple[Labels, ...]:
        return self._labels

    def narrator(self, numbers: Numbers) -> Narrator:
        return self.make_narrator(self, numbers)

    def chance(self, numbers: Numbers, edges: Any) -> Array:
        return take(numbers["chance"], edges)

    def payoffs(self, numbers: Numbers, terminals: Any) -> Array:
        return take(numbers["payoffs"], terminals)

    def constant_sum(self, numbers: Numbers) -> Any:
        return is_constant(self.payoff_table(numbers), self._offsets(numbers))

    def payoff_table(self, numbers: Numbers) -> Any:
        """`[*batch, terminal, player]`."""
        return numbers["payoffs"]

    def listed(self, numbers: Numbers) -> tuple[Any, Any]:
        payoffs = self.payoff_table(numbers)
        return numbers.get("chance", np.zeros((*payoffs.shape[:-2], 0))), payoffs

    def _offsets(self, numbers: Numbers) -> Any:
        chance = numbers.get("chance", np.zeros(0))
        return payoff_offsets(self.tree, chance, self.payoff_table(numbers))

    def centred(self, numbers: Numbers) -> tuple[Numbers, Any]:
        offsets = self._offsets(numbers)
        return {**numbers, "payoffs": numbers["payoffs"] - offsets[..., None, :]}, offsets

    def raised_odds(self, numbers: Numbers, name: str, least: float) -> Any:
        chance = jnp.asarray(numbers["chance"])
        parents = self.tree.parent[self.tree.chance_edges]
        _, node, outcomes = np.unique(parents, return_inverse=True, return_counts=True)
        # Rare outcomes are lifted, and then each chance node's odds are scaled to add up to 1.
        added = jnp.maximum(least / outcomes[node] - chance, 0)
        sums = jnp.zeros((*chance.shape[:-1], len(outcomes))).at[..., node].add(added)
        return (chance + added) / (1 + sums[..., node])


@functools.lru_cache(maxsize=8)
def shared(shape: TreeShape) -> TreeShape:
    """The first of equal shapes, so that games built in a loop share its bookkeeping."""
    return shape
