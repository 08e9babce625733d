"""A local rule as traces, which a routine can keep, inline in its loops, and apply in plain JAX.

A *local rule* is what a regret minimizer does at one infoset. From its state and the new regrets it
gives a new state and *weights*, to which the next policy is in proportion.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from kuhn_jax.compiler import closures
from kuhn_jax.compiler.tracing import Trace
from kuhn_jax.core.checks import float_dtype
from kuhn_jax.core.passes import LocalRule
from kuhn_jax.core.treeplex import Treeplex


class TracedRule(NamedTuple):
    """A rule, traced once for each number of actions; or for one action, if it `is_elementwise`.

    A trace takes so many `captured` values, which the rule closes over, then the state's arrays and
    the regrets. It gives the new state's arrays and the weights.
    """

    traces: dict[int, Trace]
    captured: int
    is_elementwise: bool

    @property
    def key(self) -> str:
        return str([trace.fingerprint.digest for trace in self.traces.values()])

    def by_block(self, treeplex: Treeplex, state: Sequence[Any]) -> list[list[Any]]:
        """The arrays of a state that is kept by block, in one list for each block."""
        remaining = iter(state)
        blocks = []
        for block in treeplex.layout.blocks:
            count = len(self.traces[block.actions].outputs) - 1  # The last is the weights.
            blocks.append([next(remaining) for _ in range(count)])
        return blocks

    def everywhere(
        self, treeplex: Treeplex, captured: Sequence[Array], state: Sequence[Array], regrets: Array
    ) -> tuple[list[Array], Array]:
        """The new state's arrays and the table of weights, in plain JAX."""
        if self.is_elementwise:
            columns = (table[:, None] for table in (*state, regrets))
            *learned, weights = jax.vmap(functools.partial(self.traces[1], *captured))(*columns)
            return [table.ravel() for table in learned], weights.ravel()

        learned, blocks = [], []
        for own_state, own_regrets in zip(self.by_block(treeplex, state), treeplex.split(regrets)):
            learn: Any = functools.partial(self.traces[len(own_regrets)], *captured)
            learn = jax.vmap(jax.vmap(learn, in_axes=-1, out_axes=-1), in_axes=-1, out_axes=-1)
            *new_state, weights = learn(*own_state, own_regrets)
            learned += new_state
            blocks.append(weights)
        return learned, treeplex.join(tuple(blocks))


def trace_rule(
    rule: LocalRule, treeplexes: Sequence[Treeplex], states: Sequence[Any]
) -> tuple[TracedRule, list[Array]]:
    """The rule for all players' states, and the traced values that it closes over."""
    traces: dict[int, Trace] = {}
    if rule.is_elementwise:
        at_action = functools.partial(_at_one_action, rule, int(treeplexes[0].actions[0]))
        like = [jax.ShapeDtypeStruct((1,), table.dtype) for table in states[0]]
        traces[1] = _traced(at_action, like, actions=1)
    else:
        for treeplex, state in zip(treeplexes, states):
            for block, arrays in zip(treeplex.layout.blocks, state.blocks):
                if block.actions not in traces:
                    like = [jax.ShapeDtypeStruct(x.shape[:-2], x.dtype) for x in arrays]
                    traces[block.actions] = _traced(rule.at_infoset, like, block.actions)
    captured = closures.captured_by(traces.values())
    opened = {actions: closures.opened(trace, captured) for actions, trace in traces.items()}
    return TracedRule(opened, len(captured), rule.is_elementwise), captured


def _at_one_action(rule: LocalRule, actions: int, state: Any, regrets: Array) -> Any:
    """An elementwise rule at one action.

    The rule was only seen to be elementwise at the game's own numbers of actions. So it is given
    that many copies of the action, and the first result is taken.
    """
    alike = jax.tree.map(lambda x: jnp.broadcast_to(x, (actions,)), (state, regrets))
    return jax.tree.map(lambda x: x[:1], rule.at_infoset(*alike))


def _traced(learn: Callable[[Any, Array], Any], state: Sequence[Any], actions: int) -> Trace:
    """The rule at an infoset with so many actions, as a trace of a flat list of arrays."""

    def on_arrays(*arrays: Array) -> list[Array]:
        *own_state, regrets = arrays
        return jax.tree.leaves(learn(tuple(own_state), regrets))

    return Trace.of(on_arrays, [*state, jax.ShapeDtypeStruct((actions,), float_dtype())])
