"""One player's decision problem in sequence form: a downward pass and an upward pass."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from kuhn_jax.core.blocks import Layout
from kuhn_jax.core.checks import float_dtype
from kuhn_jax.core.indexing import total
from kuhn_jax.core.reorder import Order, join_p, split_p

Blocks = tuple[Float[Array, "action point hand"], ...]
"""One number for each action of each infoset, block by block."""


class Utilities(NamedTuple):
    """What each sequence earns at the terminals it ends in, weighted by the others' reach."""

    root: Float[Array, " hand"]
    blocks: Blocks


class Backup(NamedTuple):
    """The result of an upward pass. All values are counterfactual: weighted by others' reach."""

    actions: Blocks
    infosets: tuple[Float[Array, "point hand"], ...]
    value: Float[Array, ""]

    @property
    def regrets(self) -> Blocks:
        """Each action's value less its infoset's."""
        return tuple(own - infosets[None] for own, infosets in zip(self.actions, self.infosets))


class InfosetTable(NamedTuple):
    """For each infoset: its number of actions, and the own row that leads to it, or -1 for none."""

    actions: np.ndarray
    parent_rows: np.ndarray


class Treeplex:
    """The strategy space of one player: a tree of points, each with an infoset for every hand.

    Attributes:
        parent: for each point, the sequence that leads to it. Sequence 0 is the empty one; the
            others count from 1, point by point.
        actions: for each point, its number of actions.
        hands: the number of infosets at each point.
        size: the number of rows in the player's policy table.
    """

    def __init__(self, parent: np.ndarray, actions: np.ndarray, hands: int = 1) -> None:
        self.parent = parent
        self.actions = actions
        self.hands = hands
        self.size = int(actions.sum()) * hands

    @functools.cached_property
    def layout(self) -> Layout:
        """Which points share an array."""
        return Layout(self.parent, self.actions, self.hands)

    def infoset_table(self) -> InfosetTable:
        """The treeplex with each hand's infosets written out, in the policy table's order."""
        point_of_move = np.repeat(np.arange(len(self.actions)), self.actions)
        first_move = (np.cumsum(self.actions) - self.actions)[point_of_move]
        action = np.arange(len(point_of_move)) - first_move
        hand_offsets = np.outer(self.actions[point_of_move], np.arange(self.hands))
        rows = (first_move * self.hands + action)[:, None] + hand_offsets
        row_of_sequence = np.concatenate([np.full((1, self.hands), -1), rows])
        return InfosetTable(
            np.repeat(self.actions, self.hands), row_of_sequence[self.parent].ravel()
        )

    def plan(self, policy: Blocks) -> Blocks:
        """The downward pass: each sequence's probability under the player's own play."""

        def sweep(previous: Blocks) -> Blocks:
            plan = list(previous)
            for k, block in enumerate(self.layout.blocks):
                decides_first = block.parents.pieces == [0]
                if not decides_first:  # At a first decision, the plan is the policy.
                    reach = block.parents(self.sequences(plan))
                    plan[k] = policy[k] * reach[None]
            return tuple(plan)

        return self._settle(sweep, policy)

    def backup(self, utilities: Utilities, rule: Callable[..., Array], *local: Blocks) -> Backup:
        """The upward pass.

        An action is worth its utility plus the infosets that it leads to, and an infoset is worth
        `rule(action_values, *local)`: an expectation for CFR, a maximum for a best response, a
        log-sum-exp for a soft one.
        """

        def sweep(previous: tuple[Blocks, Blocks]) -> tuple[Blocks, Blocks]:
            actions, infosets = map(list, previous)
            for k, block in reversed(list(enumerate(self.layout.blocks))):
                actions[k] = utilities.blocks[k]
                leads_to_points = bool(block.children.buckets)
                if leads_to_points:
                    actions[k] += jnp.reshape(block.children(infosets), actions[k].shape)
                infosets[k] = rule(actions[k], *(blocks[k] for blocks in local))
            return tuple(actions), tuple(infosets)

        # These stand in for the infosets' values until those are known; only their shapes matter.
        start = tuple(lax.index_in_dim(u, 0, keepdims=False) for u in utilities.blocks)
        actions, infosets = self._settle(sweep, (utilities.blocks, start))
        root = utilities.root[None] + self.layout.root_children(infosets)
        return Backup(actions, infosets, total(root[0]))

    def _settle(self, sweep: Callable[[Any], Any], start: Any) -> Any:
        """Repeat `sweep` until values have crossed all levels. Once is enough for most games."""
        if self.layout.sweeps == 1:
            return sweep(start)
        return lax.fori_loop(0, self.layout.sweeps, lambda _, carry: sweep(carry), start)

    def sequences(self, plan: Sequence[Array]) -> list[Array]:
        """A plan as the pieces `[sequence, hand]`, the empty sequence first."""
        ones = np.ones((1, self.hands), float_dtype())
        return [ones, *(lax.collapse(block, 0, 2) for block in plan)]  # type: ignore[list-item]

    @functools.cached_property
    def order(self) -> Order:
        """Where each entry of the blocks lies in the policy table."""
        return Order(self.layout.table_rows)

    def split(self, table: Float[Array, " row"]) -> Blocks:
        """From the order of the policy table's rows to blocks."""
        if self.size == 0:
            return ()
        return tuple(split_p.bind(table, order=self.order))

    def join(self, blocks: Blocks) -> Float[Array, " row"]:
        """From blocks to the order of the policy table's rows."""
        if self.size == 0:
            return jnp.zeros(0)
        (table,) = join_p.bind(*blocks, order=self.order)
        return table
