"""Applying a rule, which is written for one infoset, at all of a player's infosets.

An elementwise rule is called once, on the player's whole table, and its state is made of tables.
Any other rule is mapped over the infosets of each block, and its state is kept `ByBlock`.
"""

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core.checks import float_dtype
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, treeplexes
from kuhn_jax.core.passes import LocalRule
from kuhn_jax.core.policy import Policy
from kuhn_jax.core.treeplex import Treeplex
from kuhn_jax.solvers.elementwise import is_elementwise
from kuhn_jax.solvers.rules import FACTORY_NAMES, Rule

Stored = tuple[Array, ...]
"""The arrays of a rule's state that `update` reads. Others need no room between iterations.

A predictive rule's forecast is left out, since it only carries numbers from `update` to `weights`.
But a solver that stores no policy `keeps_weights`: it also stores the arrays that `weights` reads.
"""


class ByBlock(NamedTuple):
    """A rule's state in each block of a treeplex. Each array ends in the axes `[point, hand]`."""

    blocks: tuple[Stored, ...]


class Learned(NamedTuple):
    """A rule's state, and the weights that it gives the actions."""

    state: Any
    weights: Array


class _Layout(NamedTuple):
    """An infoset's `first` state, and for each of that state's arrays whether it `is_stored`."""

    first: Any
    is_stored: list[bool]

    @classmethod
    def of(cls, rule: Rule, actions: int, keeps_weights: bool) -> "_Layout":
        first = _as_arrays(rule.init(actions))
        regrets = jax.ShapeDtypeStruct((actions,), float_dtype())
        t = jax.ShapeDtypeStruct((), float_dtype())
        is_stored = _is_read(rule.update, first, regrets, t)
        if keeps_weights:
            is_stored = list(map(operator.or_, is_stored, _is_read(rule.weights, first)))
        return cls(first, is_stored)

    def stored(self, state: Any) -> Stored:
        return tuple(itertools.compress(jax.tree.leaves(state), self.is_stored))

    def whole(self, stored: Stored) -> Any:
        """The state, with the first state's arrays in place of those that nothing reads."""
        leaves, structure = jax.tree.flatten(self.first)
        arrays = iter(stored)
        pairs = zip(leaves, self.is_stored)
        whole = [next(arrays) if is_stored else first for first, is_stored in pairs]
        return jax.tree.unflatten(structure, whole)


def first_state(
    rule: Rule, regrets: Array, t: Array, is_warm: bool, keeps_weights: bool = False
) -> Stored:
    """One infoset's state before the first update. Only a warm start reads the regrets."""
    layout = _Layout.of(rule, len(regrets), keeps_weights)
    if not is_warm:
        return layout.stored(layout.first)
    if hasattr(rule, "start"):
        return layout.stored(_as_arrays(rule.start(regrets)))
    return learn(rule, layout.stored(layout.first), regrets, t, keeps_weights).state


def first_states(
    rule: Rule, game: Game, warm_regrets: Policy | None, t: Array, keeps_weights: bool = False
) -> Policy:
    """Each player's state before the first update. A warm start counts as iteration `t`."""

    def start(regrets: Array, t: Array) -> Stored:
        return first_state(rule, regrets, t, warm_regrets is not None, keeps_weights)

    def start_and_learn(regrets: Array, t: Array) -> Any:
        state = start(regrets, t)
        return state, learn(rule, state, regrets, t, keeps_weights)

    tables = warm_regrets or [jnp.zeros(treeplex.size) for treeplex in treeplexes(game)]
    if is_elementwise(start_and_learn, _sizes(game)):
        return Policy((start(table, t) for table in tables), game.shape)
    start_block = _over_block(functools.partial(start, t=t))
    states = []
    for treeplex, table in zip(treeplexes(game), tables):
        if warm_regrets is None:
            shapes = [(x.actions, x.points, treeplex.hands) for x in treeplex.layout.blocks]
            blocks = tuple(map(jnp.zeros, shapes))
        else:
            blocks = treeplex.split(table)
        states.append(ByBlock(tuple(map(start_block, blocks))))
    return Policy(states, game.shape)


def try_out(rule: Rule, game: Game, t: Array) -> list[Array]:
    """A cold start and one update for each number of actions, which runs all of the rule's code."""
    results = []
    for actions in _sizes(game):
        layout = _Layout.of(rule, actions, keeps_weights=False)
        # The copies keep the state's arrays apart in the trace, even where `init` repeats one.
        first = layout.stored(jax.tree.map(jnp.copy, layout.first))
        results += jax.tree.leaves(learn(rule, first, jnp.full(actions, t), t))
    return results


def for_iteration(rule: Rule, states: Policy, t: Array, keeps_weights: bool = False) -> LocalRule:
    """The rule in iteration `t`, as a game's passes take it."""
    return _local_rule(functools.partial(learn, rule, t=t, keeps_weights=keeps_weights), states)


def for_reading(rule: Rule, states: Policy) -> LocalRule:
    """The same for a rule that learns nothing, and gives the weights of states that keep them."""
    return _local_rule(functools.partial(_read, rule), states)


def all_weights(rule: Rule, treeplex: Treeplex, state: Any) -> Array:
    """The table of a player's weights, from a state that keeps them."""
    unused = jnp.zeros(treeplex.size)
    return _everywhere(functools.partial(_read, rule), treeplex, state, unused).weights


def _local_rule(at_infoset: Callable[[Stored, Array], Learned], states: Policy) -> LocalRule:
    return LocalRule(
        at_infoset=at_infoset,
        everywhere=functools.partial(_everywhere, at_infoset),
        is_elementwise=not isinstance(states[0], ByBlock),
    )


def _everywhere(
    at_infoset: Callable[[Stored, Array], Learned], treeplex: Treeplex, state: Any, regrets: Array
) -> Learned:
    """The function at each of a player's infosets. The regrets and the weights are tables."""
    if not isinstance(state, ByBlock):
        return at_infoset(state, regrets)
    learned = list(map(_over_block(at_infoset), state.blocks, treeplex.split(regrets)))
    weights = treeplex.join(tuple(block.weights for block in learned))
    return Learned(ByBlock(tuple(block.state for block in learned)), weights)


def learn(
    rule: Rule, stored: Stored, regrets: Array, t: Array, keeps_weights: bool = False
) -> Learned:
    """One update of one infoset, with what the rule gives checked."""
    layout = _Layout.of(rule, len(regrets), keeps_weights)
    state = layout.whole(stored)
    updated = _as_arrays(rule.update(state, regrets, t))
    if _described(updated) != _described(state):
        raise InputError(
            f"{type(rule).__name__}.update changed the state from {_described(state)} to "
            f"{_described(updated)}; it must keep the structure, shapes and dtypes that init "
            "gave it"
        )
    if _is_users(rule):
        updated = jax.tree.map(_computed_once, updated)
    return Learned(layout.stored(updated), _weights(rule, updated, len(regrets)))


def _read(rule: Rule, stored: Stored, regrets: Array) -> Learned:
    """The state as it is, and its weights. The regrets only say how many actions there are."""
    state = _Layout.of(rule, len(regrets), keeps_weights=True).whole(stored)
    return Learned(stored, _weights(rule, state, len(regrets)))


def _weights(rule: Rule, state: Any, actions: int) -> Array:
    weights = rule.weights(state)
    if getattr(weights, "shape", None) != (actions,):
        raise InputError(
            f"{type(rule).__name__}.weights must give an array with one number for each of "
            f"{actions} actions, not {_described(weights)}"
        )
    weights = jnp.asarray(weights).astype(float)
    return jnp.where(weights < 0, 0, weights) if _is_users(rule) else weights


def _is_users(rule: Rule) -> bool:
    """The built-in rules need no guards against negative weights or repeated arithmetic."""
    return type(rule) not in FACTORY_NAMES


def _computed_once(array: Array) -> Array:
    """The same array, behind a selection that XLA will not repeat.

    Otherwise it may redo the update for each use and round it differently, which breaks exact ties.
    """
    return jnp.where(jnp.isnan(array), jnp.nan, array) if array.dtype == float_dtype() else array


def _is_read(function: Callable[..., Any], state: Any, *others: Any) -> list[bool]:
    """For each array of the state, whether `function(state, *others)` uses it."""
    trace = jax.make_jaxpr(function)(state, *others).jaxpr
    operands = [x for equation in trace.eqns for x in equation.invars]
    used = set(map(id, [*operands, *trace.outvars]))
    of_state = trace.invars[: len(jax.tree.leaves(state))]
    return [id(argument) in used for argument in of_state]


def _as_arrays(tree: Any) -> Any:
    return jax.tree.map(jnp.asarray, tree)


def _described(tree: Any) -> Any:
    return jax.tree.map(lambda x: f"{jnp.result_type(x)}{list(jnp.shape(x))}", tree)


def _over_block(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of one infoset, for arrays whose last axes are `[point, hand]`."""
    return jax.vmap(jax.vmap(function, in_axes=-1, out_axes=-1), in_axes=-1, out_axes=-1)


def _sizes(game: Game) -> list[int]:
    """Each number of actions that an infoset has, and then the sizes of the whole tables."""
    counts = np.unique(np.concatenate([treeplex.actions for treeplex in treeplexes(game)]))
    tables = [treeplex.size for treeplex in treeplexes(game) if treeplex.size]
    return list(dict.fromkeys([*map(int, counts), *tables])) or [2]  # A game may have no decision.
