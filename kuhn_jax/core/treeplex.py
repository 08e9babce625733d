"""One player's decision problem in sequence form: a downward pass and an upward pass.

Arrays here are `[..., hand, *lanes]`. Only leading axes are indexed, so the same code serves one
run, a tile of lanes, and a user's `vmap`.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from kuhn_jax.core.blocks import Layout
from kuhn_jax.core.rows import take, total

Blocks = tuple[Float[Array, "action point hand *lanes"], ...]
"""One number for each action of each infoset, block by block."""


class Utilities(NamedTuple):
    """What each sequence earns at the terminals it ends in, weighted by the others' reach."""

    root: Float[Array, "hand *lanes"]
    blocks: Blocks


class Backup(NamedTuple):
    """The result of an upward pass. All values are counterfactual: weighted by others' reach."""

    actions: Blocks
    infosets: tuple[Float[Array, "point hand *lanes"], ...]
    value: Float[Array, "*lanes"]


class Treeplex:
    """The strategy space of one player. See `Layout` for the arguments."""

    def __init__(self, parent: np.ndarray, actions: np.ndarray, hands: int = 1) -> None:
        self.parent, self.actions, self.hands = parent, actions, hands
        self.size = int(actions.sum()) * hands

    @functools.cached_property
    def layout(self) -> Layout:
        return Layout(self.parent, self.actions, self.hands)

    def plan(self, policy: Blocks) -> Blocks:
        """The downward pass: each sequence's probability under the player's own play."""

        def sweep(previous: Blocks) -> Blocks:
            plan = list(previous)
            for k, block in enumerate(self.layout.blocks):
                if block.parents.pieces != [0]:
                    plan[k] = policy[k] * block.parents(self.sequences(plan))[None]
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
                if block.children.buckets:
                    actions[k] += jnp.reshape(block.children(infosets), actions[k].shape)
                infosets[k] = rule(actions[k], *(blocks[k] for blocks in local))
            return tuple(actions), tuple(infosets)

        start = tuple(lax.index_in_dim(u, 0, keepdims=False) for u in utilities.blocks)
        actions, infosets = self._settle(sweep, (utilities.blocks, start))
        root = utilities.root[None] + self.layout.root_children(infosets)
        return Backup(actions, infosets, total(root[0]))

    def _settle(self, sweep: Callable[[Any], Any], start: Any) -> Any:
        if self.layout.sweeps == 1:
            return sweep(start)
        return lax.fori_loop(0, self.layout.sweeps, lambda _, carry: sweep(carry), start)

    def sequences(self, plan: Sequence[Array], lanes: tuple[int, ...] = ()) -> list[Array]:
        """A plan as the pieces `[sequence, hand, *lanes]`, the empty sequence first."""
        trailing = plan[0].shape[2:] if plan else (self.hands, *lanes)
        return [jnp.ones((1, *trailing)), *(lax.collapse(block, 0, 2) for block in plan)]

    def split(self, table: Float[Array, "row *lanes"]) -> Blocks:
        """From the order of the policy table's rows to blocks."""
        return tuple(take(table, rows) for rows in self.layout.table_rows)

    def join(self, blocks: Blocks, lanes: tuple[int, ...] = ()) -> Float[Array, "row *lanes"]:
        """From blocks to the order of the policy table's rows."""
        if not blocks:
            return jnp.zeros((0, *lanes))
        xp: Any = np if isinstance(blocks[0], np.ndarray) else jnp
        return take(
            xp.concatenate([b.reshape(-1, *b.shape[3:]) for b in blocks]), self._table_order
        )

    @functools.cached_property
    def _table_order(self) -> np.ndarray:
        return np.argsort(np.concatenate([rows.ravel() for rows in self.layout.table_rows]))
