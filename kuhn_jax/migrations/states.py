"""Solver states as releases 0.1.0 and 0.2.0 stored them, in pickles and in a sweep's files.

In 0.2.0 the CFR family had one state for all variants, and Monte Carlo CFR another. In 0.1.0,
besides, each `Policy` was a list with one tuple of blocks per player, each `RunningSum` was a sum
or a mean, and some fields were missing.

Throughout, `fresh` is today's state of one run, with shapes and dtypes for leaves.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, treeplexes
from kuhn_jax.core.policy import Policy
from kuhn_jax.core.treeplex import Treeplex
from kuhn_jax.engine.pytree_layout import PytreeLayout, plain_arrays
from kuhn_jax.engine.run_data import Setup
from kuhn_jax.engine.runs import are_batches_of
from kuhn_jax.engine.state import StoredRecord
from kuhn_jax.migrations.pickled_names import CFR_STATE, SAMPLING_STATE
from kuhn_jax.solvers import rules
from kuhn_jax.solvers.building_blocks import policy_from_plan
from kuhn_jax.solvers.fictitious import FictitiousState
from kuhn_jax.solvers.gradient import DescentState
from kuhn_jax.solvers.minimizer_states import CompactState, Earlier, MinimizerState
from kuhn_jax.solvers.running_sum import RunningSum
from kuhn_jax.solvers.sampling import average
from kuhn_jax.solvers.sampling.arrays import Tables
from kuhn_jax.solvers.sampling.solver import Count, SampledState


class CFRState(NamedTuple):
    iteration: Any
    regrets: Any
    policy: Any
    plans: Any
    gamma_slope: Any
    head_start: Any = None


class SamplingState(NamedTuple):
    iteration: Any
    key: Any
    regrets: Any
    policy_sums: Any
    banked: Any = None


def upgraded(state: Any, game: Game, solver: Any, fresh: Any) -> Any:
    """A state of either release, as the solver keeps it today."""
    state = jax.tree.map(_with_old_class, state, is_leaf=lambda x: isinstance(x, StoredRecord))
    # Of release 0.1.0's states, only those of the built-in solvers have changed.
    if type(state).__module__.startswith(("kuhn_jax.solvers.", "kuhn_jax.migrations.")):
        state = _from_0_1(state, game)
    targets = iter(_find(fresh, MinimizerState | CompactState))
    is_linear = bool(_find(solver, rules.LinearCFR))

    def converted(node: Any) -> Any:
        if isinstance(node, SamplingState):
            return _sampled_state(node)
        target = next(targets, None) if isinstance(node, CFRState) else None
        if target is not None:
            return _minimizer_state(node, game, target, is_linear)
        return node

    return jax.tree.map(converted, state, is_leaf=lambda x: isinstance(x, CFRState | SamplingState))


def current_arrays(
    arrays: Sequence[np.ndarray], setup: Setup, form: PytreeLayout, release: str = "0.2.0"
) -> list[Any]:
    """The same for a state's leaves, as a sweep stores them. Any others come back as they are."""
    if are_batches_of(arrays, form.arrays):
        return list(arrays)
    outline = _outline_in_0_2(form.shapes)
    if release == "0.1.0":
        outline = _outline_in_0_1(outline, setup.game)
    if len(jax.tree.leaves(outline)) != len(arrays):
        return list(arrays)
    state = jax.tree.unflatten(jax.tree.structure(outline), arrays)
    return plain_arrays(upgraded(state, setup.game, setup.hyperparameters.solver, form.shapes))


def _with_old_class(node: Any) -> Any:
    """A pickle gives these two states as plain records. Release 0.1.0 lacked their last field."""
    if isinstance(node, StoredRecord):
        for cls, names in ((CFRState, CFR_STATE), (SamplingState, SAMPLING_STATE)):
            if tuple(vars(node)) in (names, names[:-1]):
                return cls(*vars(node).values())
    return node


def _find(tree: Any, kind: Any) -> list[Any]:
    nodes = jax.tree.leaves(tree, is_leaf=lambda node: isinstance(node, kind))
    return [node for node in nodes if isinstance(node, kind)]


# From 0.2.0 to today


def _minimizer_state(
    old: CFRState, game: Game, target: MinimizerState | CompactState, is_linear: bool
) -> MinimizerState | CompactState:
    regrets = list(old.regrets)
    if is_linear:  # the release kept the sum of t × regrets, divided by the next t
        t = old.iteration + (0 if old.head_start is None else old.head_start)
        regrets = [own * (t + 1).astype(own.dtype)[..., None] for own in regrets]
    slope = None if target.gamma_slope is None else old.gamma_slope
    if isinstance(target, MinimizerState):
        states = Policy(((own,) for own in regrets), game.shape)
        return MinimizerState(old.iteration, states, old.policy, old.plans, slope, old.head_start)

    # A predictive rule also stores its forecast. Only its proportions matter, which the policy has.
    by_player = zip(regrets, old.policy, target.regrets)
    states = Policy(((own, policy)[: len(like)] for own, policy, like in by_player), game.shape)
    zeros: Any = np.zeros_like(old.plans.scale)
    if target.earlier is None:
        average, weight = _average_and_weight(old, game)
        return CompactState(old.iteration, states, average, weight, None, slope, old.head_start)
    earlier = Earlier(old.plans, kept=zeros + 1)
    return CompactState(old.iteration, states, old.policy, zeros, earlier, slope, old.head_start)


def _average_and_weight(old: CFRState, game: Game) -> tuple[Policy, Any]:
    """A sum of plans as the policy whose plan it is a multiple of, and that multiple."""
    scale = np.asarray(old.plans.scale)
    has_played = np.asarray(old.iteration)[..., None] > 0
    pairs = zip(old.plans.settled, old.plans.recent)
    sums = [abs(settled * scale[..., None] + recent) for settled, recent in pairs]
    weights = [np.where(has_played, own, first) for own, first in zip(sums, old.policy)]
    # Player 0's first infoset is reached in every iteration, so its sums add up to the weight.
    weight = sums[0][..., : treeplexes(game)[0].actions[0]].sum(-1)
    return policy_from_plan(Game(game.shape, {}), weights), weight


def _sampled_state(old: SamplingState) -> SampledState:
    regrets = np.asarray(old.regrets)
    batch = np.shape(old.iteration)
    zeros: Any = np.zeros(batch, regrets.dtype)
    plans = average.first_sums(old.banked, old.policy_sums, np)
    tables = Tables((regrets,), np.maximum(regrets, 0), plans, baselines=None)
    # The releases did not count the nodes.
    touched = Count(np.full(batch, np.iinfo(np.int32).min, np.int32), np.zeros(batch, np.int32))
    weight = average.PlanWeight(zeros + 1, lost=zeros, era=zeros)
    return SampledState(old.iteration, old.key, tables, weight, zeros, touched)


def _outline_in_0_2(fresh: Any) -> Any:
    """A pytree with the structure that the state had."""

    def as_stored(node: Any) -> Any:
        if isinstance(node, SampledState):
            return SamplingState(*[node.iteration] * len(SamplingState._fields))
        if isinstance(node, MinimizerState):
            leaf, tables = node.iteration, node.policy
            return CFRState(leaf, tables, tables, node.plans, leaf, node.head_start)
        if isinstance(node, CompactState):
            leaf, tables = node.iteration, node.average
            plans = RunningSum(tables, leaf, tables)
            return CFRState(leaf, tables, tables, plans, leaf, node.head_start)
        return node

    return jax.tree.map(
        as_stored,
        fresh,
        is_leaf=lambda x: isinstance(x, MinimizerState | CompactState | SampledState),
    )


# From 0.1.0 to 0.2.0


def _from_0_1(state: Any, game: Game) -> Any:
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


def _outline_in_0_1(state: Any, game: Game) -> Any:
    def is_policy(node: Any) -> bool:
        return isinstance(node, Policy | RunningSum)

    def as_stored(node: Any) -> Any:
        return [(0,) * len(t.layout.blocks) for t in treeplexes(game)] if is_policy(node) else 0

    if isinstance(state, SamplingState):
        state = state._replace(banked=None)
    if isinstance(state, DescentState):
        state = dataclasses.replace(state, end=None, pace=None)
    return jax.tree.map(as_stored, state, is_leaf=is_policy)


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
