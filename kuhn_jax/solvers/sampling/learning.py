"""Applying a rule at the visited infosets alone, both in plain JAX and in compiled loops.

A *rule*, such as regret matching, turns an infoset's state and its new regrets into a new state and
*weights*, to which the next policy is in proportion. `Tables.regrets` holds that state.

An elementwise rule is traced for one action, and its state is made of tables `[row]`. Any other
rule is traced once for each number of actions, and its state is kept `ByActions`.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.compiler import closures
from kuhn_jax.compiler.builder import Builder, Pointer, Register
from kuhn_jax.compiler.inlining import inline
from kuhn_jax.compiler.tracing import Trace
from kuhn_jax.core.checks import float_dtype
from kuhn_jax.solvers import local_rule
from kuhn_jax.solvers.elementwise import is_elementwise
from kuhn_jax.solvers.local_rule import Stored
from kuhn_jax.solvers.rules import Rule
from kuhn_jax.solvers.sampling.arrays import Given, Tables, VisitList, Visits
from kuhn_jax.solvers.sampling.walk import Groups


class ByActions(NamedTuple):
    """A rule's state in each of the `Groups`. The first axis of each array is the infoset."""

    groups: tuple[Stored, ...]


def first_state(
    rule: Rule, groups: Groups, warm_regrets: Array | None, t: Array
) -> Stored | ByActions:
    """The rule's state before the first update. A warm start counts as iteration `t`."""
    start = functools.partial(local_rule.first_state, rule, is_warm=warm_regrets is not None)

    def start_and_learn(regrets: Array, t: Array) -> Any:
        state = start(regrets, t)
        return state, local_rule.learn(rule, state, regrets, t)

    table = jnp.zeros(len(groups.of_row)) if warm_regrets is None else warm_regrets
    # The game's own sizes come first, since a rule that is not elementwise may take no others.
    sizes = [*(rows.shape[1] for rows in groups.rows), max(len(table), 2), 1]
    if is_elementwise(start_and_learn, sizes):
        return start(table, t)
    return ByActions(tuple(jax.vmap(start, (0, None))(table[rows], t) for rows in groups.rows))


class Learner(NamedTuple):
    """A rule as both forms of an iteration apply it.

    Attributes:
        updates: for each group, or once for an elementwise rule, the function from the rule's
            arguments, `t`, the regrets and the state to the weights and the new state.
        keeps_first_policy: whether the old weights stay after a visit at which all regrets and all
            new weights are 0. A random start would otherwise turn uniform.
    """

    updates: tuple[Trace, ...]
    keeps_first_policy: bool


def learner_for(
    rule: Rule, groups: Groups, state: Stored | ByActions, keeps_first_policy: bool
) -> tuple[Learner, list[Array]]:
    """The learner, and the traced numbers that it takes as the rule's arguments."""

    def update(t: Array, regrets: Array, *stored: Array) -> list[Array]:
        learned = local_rule.learn(rule, stored, regrets, t)
        return [learned.weights, *learned.state]

    def traced(actions: int, stored: Sequence[Any]) -> Trace:
        t, regrets = (jax.ShapeDtypeStruct(shape, float_dtype()) for shape in ((), (actions,)))
        return Trace.of(update, [t, regrets, *stored])

    if isinstance(state, ByActions):
        updates = [
            traced(rows.shape[1], [jax.ShapeDtypeStruct(x.shape[1:], x.dtype) for x in stored])
            for rows, stored in zip(groups.rows, state.groups)
        ]
    else:
        updates = [traced(1, [jax.ShapeDtypeStruct((1,), x.dtype) for x in state])]
    arguments = closures.captured_by(updates)
    opened = tuple(closures.opened(trace, arguments) for trace in updates)
    return Learner(opened, keeps_first_policy), arguments


# In plain JAX


def learn(learner: Learner, groups: Groups, tables: Tables, visits: Visits, given: Given) -> Tables:
    """The tables after one update at each visited infoset.

    All updates are written at once. So where an infoset is visited several times, each of those
    visits must already hold the sum of their regrets.
    """
    rows, regrets = visits
    state: Stored | ByActions
    if isinstance(tables.regrets, ByActions):
        state, weights = _learn_by_actions(learner, groups, tables.regrets, visits, given)
    else:
        (update,) = learner.updates
        state, weights = _updated(update, tables.regrets, rows.ravel(), regrets.ravel(), given)
        weights = weights.reshape(rows.shape)

    past_the_table = len(tables.weights)
    if learner.keeps_first_policy:
        has_learned = ((rows < past_the_table) & ((regrets != 0) | (weights != 0))).any(axis=0)
        rows = jnp.where(has_learned, rows, past_the_table)
    return tables._replace(regrets=state, weights=tables.weights.at[rows].set(weights, mode="drop"))


def _learn_by_actions(
    learner: Learner, groups: Groups, state: ByActions, visits: Visits, given: Given
) -> tuple[ByActions, Array]:
    """The new state of a rule that is not elementwise, and the weights `[action, visit]`."""
    first_rows = visits.rows[0]
    # An empty visit has a row past the table, and so gets the group -1.
    group, place = jnp.asarray(groups.of_row).at[first_rows].get(mode="fill", fill_value=-1).T
    states = []
    weights = jnp.zeros_like(visits.amounts)
    for k, (update, stored, rows) in enumerate(zip(learner.updates, state.groups, groups.rows)):
        # Visits to other groups point past the end of this one, so their results are dropped.
        infosets, actions = rows.shape
        places = jnp.where(group == k, place, infosets)
        stored, own = _updated(update, stored, places, visits.amounts[:actions].T, given)
        states.append(stored)
        padded = jnp.pad(own.T, ((0, len(weights) - actions), (0, 0)))
        weights = jnp.where(group == k, padded, weights)
    return ByActions(tuple(states)), weights


def _updated(
    update: Trace, stored: Stored, places: Array, regrets: Array, given: Given
) -> tuple[Stored, Array]:
    """The state after an update at each of some places along its first axis, and their weights."""
    shared = [*given.rule_arguments, given.t]

    def at_place(*own: Array) -> list[Array]:
        shapes = update.inputs[len(shared) :]
        return update(*shared, *(x.reshape(like.shape) for x, like in zip(own, shapes)))

    before = (array.at[places].get(mode="clip") for array in stored)
    weights, *after = jax.vmap(at_place)(regrets, *before)
    state = (
        array.at[places].set(new.reshape(len(places), *array.shape[1:]), mode="drop")
        for array, new in zip(stored, after)
    )
    return tuple(state), weights


# In loops


def write_learning(
    builder: Builder,
    learner: Learner,
    group_of_row: Pointer,
    tables: Tables,
    visits: VisitList,
    given: Given,
) -> None:
    """The loops for one update at each infoset of the list. One with no actions is passed over."""
    with builder.loop(visits.count[0]) as visit, builder.when(visits.actions[visit] > 0):
        first_row = visits.first_row[visit]
        actions = visits.actions[visit]
        regrets = visits.regrets_of(visit)
        weights = tables.weights + first_row
        has_learned = builder.variable(builder.constant(False, "b1"))

        def apply(update: Trace, stored: Any, place: Register, first_action: Any) -> None:
            own = regrets + first_action
            for k, weight in enumerate(_write_update(builder, update, stored, place, own, given)):
                if learner.keeps_first_policy:
                    has_learned[0] |= own[k].differs(0) | weight.differs(0)
                    own[k] = weight  # It waits here until all actions have been seen.
                else:
                    weights[first_action + k] = weight

        if isinstance(tables.regrets, ByActions):
            # `group_of_row` has two columns: the group, and the infoset's place in that group.
            group = group_of_row[2 * first_row]
            place = group_of_row[2 * first_row + 1]
            for k in builder.switch(group, len(learner.updates)):
                apply(learner.updates[k], tables.regrets.groups[k], place.astype("i8"), 0)
        else:
            with builder.loop(actions) as action:
                apply(learner.updates[0], tables.regrets, first_row + action, action)

        if learner.keeps_first_policy:
            with builder.when(has_learned[0]), builder.loop(actions) as action:
                weights[action] = regrets[action]


def _write_update(
    builder: Builder, update: Trace, stored: Any, place: Register, regrets: Pointer, given: Given
) -> np.ndarray:
    """Update the state at one place along its first axis, and give the weights."""
    sizes = [math.prod(like.shape) for like in update.outputs[1:]]
    state = [array + place * size for array, size in zip(stored, sizes)]
    pointers = [*given.rule_arguments, given.t, regrets, *state]
    arguments = [
        [pointer[k] for k in range(math.prod(like.shape))]
        for pointer, like in zip(pointers, update.inputs, strict=True)
    ]
    weights, *after = inline(builder, update, arguments, width=1)
    for pointer, new in zip(state, after):
        for k, value in enumerate(new.ravel()):
            pointer[k] = value
    return weights


def write_merging(builder: Builder, visits: VisitList, last_visit: Pointer) -> None:
    """The loops that add up the regrets of each infoset in its last visit, and empty the others.

    `last_visit` is scratch `[row]`, of which only the visited rows are written and read.
    """
    with builder.loop(visits.count[0]) as visit:
        last_visit[visits.first_row[visit]] = visit
    with builder.loop(visits.count[0]) as visit:
        last = last_visit[visits.first_row[visit]]
        with builder.when(last.differs(visit)):
            with builder.loop(visits.actions[visit]) as action:
                visits.regrets_of(last)[action] += visits.regrets_of(visit)[action]
            visits.actions[visit] = 0
