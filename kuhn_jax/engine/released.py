"""Solver states as release 0.1.0 stored them, in pickles and in a sweep's checkpoints.

Where a built-in solver now has a `Policy`, it had a list with one tuple of blocks per player.
Where it has a `RunningSum`, it had a sum or a mean. Some fields are new.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, treeplexes
from kuhn_jax.core.policy import Policy
from kuhn_jax.core.treeplex import Treeplex
from kuhn_jax.engine.recipe import Form
from kuhn_jax.solvers.fictitious import FictitiousState
from kuhn_jax.solvers.gradient import DescentState
from kuhn_jax.solvers.regret import CFRState
from kuhn_jax.solvers.running_sum import RunningSum
from kuhn_jax.solvers.sampling import SamplingState


def upgraded(state: Any, game: Game) -> Any:
    """The state as it is kept today. One that is already so comes back as it is."""
    if not type(state).__module__.startswith("kuhn_jax.solvers."):
        return state

    def is_profile(node: Any) -> bool:
        return type(node) is list and all(type(own) is tuple for own in node)

    def converted(node: Any) -> Any:
        return Policy(map(_table, treeplexes(game), node), game.shape) if is_profile(node) else node

    state = jax.tree.map(converted, state, is_leaf=is_profile)
    if isinstance(state, CFRState | FictitiousState) and isinstance(state.plans, Policy):
        return state._replace(plans=_running_sum(state))
    if isinstance(state, SamplingState) and state.banked is None:
        return state._replace(banked=np.zeros_like(state.policy_sums))
    if isinstance(state, DescentState) and state.end is None:
        return dataclasses.replace(state, end=np.int32(state.horizon), pace=1.0)
    return state


def _running_sum(state: Any) -> RunningSum:
    terms = np.asarray(state.iteration + 1, float)
    weight = terms[..., None] if isinstance(state, FictitiousState) else 1
    sums = jax.tree.map(lambda x: np.asarray(x) * weight, state.plans)
    return RunningSum(jax.tree.map(np.zeros_like, sums), np.ones_like(terms), sums)


def from_arrays(arrays: Sequence[np.ndarray], game: Game, form: Form) -> Any:
    """The state whose leaves a checkpoint holds."""

    def is_policy(node: Any) -> bool:
        return isinstance(node, Policy | RunningSum)

    def as_stored(node: Any) -> Any:
        return [(0,) * len(t.layout.blocks) for t in treeplexes(game)] if is_policy(node) else 0

    state = form.structure.unflatten(form.leaves)
    if isinstance(state, SamplingState):
        state = state._replace(banked=None)
    if isinstance(state, DescentState):
        state = dataclasses.replace(state, end=None, pace=None)
    stored = jax.tree.map(as_stored, state, is_leaf=is_policy)
    return upgraded(jax.tree.unflatten(jax.tree.structure(stored), arrays), game)


def _table(treeplex: Treeplex, blocks: Sequence[Any]) -> np.ndarray:
    rows = treeplex.layout.table_rows
    if [np.shape(block)[-3:] for block in blocks] != [own.shape for own in rows]:
        raise InputError("state does not come from this solver on a game of this shape")
    if not blocks:
        return np.zeros(0)
    table = np.empty((*np.shape(blocks[0])[:-3], treeplex.size), blocks[0].dtype)
    for own, block in zip(rows, blocks):
        table[..., own] = block
    return table
