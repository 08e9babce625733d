"""Solver states as release 0.1.0 stored them, in pickles and in a sweep's checkpoints.

Where a built-in solver now has a `Policy`, it had a list with one tuple of blocks per player.
"""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from kuhn_jax.core.game import Game, treeplexes
from kuhn_jax.core.policy import Policy
from kuhn_jax.core.treeplex import Treeplex
from kuhn_jax.engine.recipe import Form


def in_tables(state: Any, game: Game) -> Any:
    """The state as it is kept today. One that is already so comes back as it is."""
    if not type(state).__module__.startswith("kuhn_jax.solvers."):
        return state

    def is_profile(node: Any) -> bool:
        return type(node) is list and all(type(own) is tuple for own in node)

    def converted(node: Any) -> Any:
        return Policy(map(_table, treeplexes(game), node), game.shape) if is_profile(node) else node

    return jax.tree.map(converted, state, is_leaf=is_profile)


def from_arrays(arrays: Sequence[np.ndarray], game: Game, form: Form) -> Any:
    """The state whose leaves a checkpoint holds."""

    def is_policy(node: Any) -> bool:
        return isinstance(node, Policy)

    def as_stored(node: Any) -> Any:
        return [(0,) * len(t.layout.blocks) for t in treeplexes(game)] if is_policy(node) else 0

    stored = jax.tree.map(as_stored, form.structure.unflatten(form.leaves), is_leaf=is_policy)
    return in_tables(jax.tree.unflatten(jax.tree.structure(stored), arrays), game)


def _table(treeplex: Treeplex, blocks: Sequence[Any]) -> np.ndarray:
    rows = treeplex.layout.table_rows
    if [np.shape(block)[-3:] for block in blocks] != [own.shape for own in rows]:
        raise ValueError("state does not come from this solver on a game of this shape")
    if not blocks:
        return np.zeros(0)
    table = np.empty((*np.shape(blocks[0])[:-3], treeplex.size), blocks[0].dtype)
    for own, block in zip(rows, blocks):
        table[..., own] = block
    return table
