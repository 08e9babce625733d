"""Payoff operators: the other players' plans in, one utility per sequence out.

Both kinds here gather the others' reach at each terminal, weigh it, and sum by the player's own
last sequence. *Sparse* does so for every terminal history. *By hands* does so for every terminal of
the public tree, for all private hands at once.

A *plan* gives each of a player's sequences its probability under that player's own play, which is
also called its *reach*. The *payee* is the player whose payoffs are summed.
"""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from kuhn_jax.compiler.tracing import sparse
from kuhn_jax.core.indexing import Gather, SegmentSum, take
from kuhn_jax.core.treeplex import Blocks, Treeplex, Utilities

STATIC = {"static": True}
"""Metadata for a dataclass field that is part of a pytree's structure rather than a leaf."""

# In these products, the compiler may leave out each term that has a constant factor of 0.
_sparse_product = sparse(jnp.multiply)
_sparse_in_blocks = sparse(functools.partial(jnp.einsum, "ij,tbj->tbi", precision="highest"))


class PayoffOperator(Protocol):
    """A pytree of one run's payoffs."""

    @property
    def payoff_range(self) -> Array: ...

    def __call__(self, player: int, plans: Sequence[Blocks], payee: int) -> Utilities:
        """What each of the player's sequences earns for the `payee`, against the others' plans."""


class Terminals:
    """Links terminals to sequences, given each player's last sequence at each terminal."""

    def __init__(self, treeplexes: Sequence[Treeplex], last: Sequence[np.ndarray]) -> None:
        self.treeplexes, self.last = treeplexes, last

    @functools.cached_property
    def _gathers(self) -> list[Gather]:
        """For each player, what picks each terminal's last sequence out of all sequences."""
        gathers = []
        for treeplex, last in zip(self.treeplexes, self.last):
            layout = treeplex.layout
            gathers.append(Gather(layout.row[last], layout.sizes))
        return gathers

    @functools.cached_property
    def _sums(self) -> list[list[SegmentSum]]:
        """For each player, what adds terminals up by sequence: the root's, then each block's."""
        sums = []
        for treeplex, last in zip(self.treeplexes, self.last):
            layout = treeplex.layout
            sums.append(layout.sums_by_piece(layout.row[last], [len(last)]))
        return sums

    def reach(self, player: int, plan: Blocks) -> Array:
        """The player's own probability of each terminal: `[terminal, hand]`."""
        return self._gathers[player](self.treeplexes[player].sequences(plan))

    def collect(self, player: int, values: Float[Array, "terminal hand"]) -> Utilities:
        """Add each terminal's values to the player's last sequence."""

        def add_up(segment_sum: SegmentSum, sequences: tuple[int, ...]) -> Array:
            shape = sequences + values.shape[1:]
            if not segment_sum.buckets:  # No terminal comes right after these sequences.
                return jnp.zeros(shape)
            return jnp.reshape(segment_sum([values]), shape)

        root_sum, *block_sums = self._sums[player]
        root = add_up(root_sum, ())
        blocks = []
        for block, block_sum in zip(self.treeplexes[player].layout.blocks, block_sums):
            blocks.append(add_up(block_sum, (block.actions, block.points)))
        return Utilities(root, tuple(blocks))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Sparse:
    """The operator of any game, with any number of players: one term for each terminal history."""

    terminals: Terminals = dataclasses.field(metadata=STATIC)
    weighted_payoffs: tuple[Float[Array, "terminal 1"], ...]  # times chance's reach
    payoff_range: Float[Array, ""]

    def __call__(self, player: int, plans: Sequence[Blocks], payee: int) -> Utilities:
        values = self.weighted_payoffs[payee]
        for other, plan in enumerate(plans):
            if other != player:
                values = values * self.terminals.reach(other, plan)
        return self.terminals.collect(player, values)


Kernels = Callable[[Float[Array, "terminal hand"], int], Array]
"""A pytree that takes the other's reach by hand and a player, and gives a sum for each own hand."""


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class ByHands:
    """Two-player games in which everything but one private hand each is public.

    At terminal t, with hands i and j, player 0's payoff times the deal's probability is
    `stakes[t] * weights[0][i] * weights[1][j] * K[i, j]`, where K is the kernel of the terminal's
    kind, and player 1's is the opposite. Where payoffs do not add up to 0, each player also gets
    their `levels` times the kernels `deals`, which ignore who wins. So a level is the part of a
    terminal's payoff that is the same for all hands, such as a share of the rake.
    """

    terminals: Terminals = dataclasses.field(metadata=STATIC)
    kernels: Kernels
    stakes: Float[Array, "terminal 1"]
    weights: Sequence[Float[Array, "1 hand"]] | None
    payoff_range: Float[Array, ""]
    deals: Kernels | None = None
    levels: Sequence[Float[Array, "terminal 1"]] = ()

    def __call__(self, player: int, plans: Sequence[Blocks], payee: int) -> Utilities:
        other = 1 - player
        reach = self.terminals.reach(other, plans[other])

        def summed(kernels: Kernels) -> Array:
            if self.weights is None:
                return kernels(reach, player)
            return self.weights[player] * kernels(self.weights[other] * reach, player)

        won = summed(self.kernels)
        values = won * (self.stakes if payee == 0 else -self.stakes)
        if self.deals is not None:
            values += summed(self.deals) * self.levels[payee]
        return self.terminals.collect(player, values)


@dataclasses.dataclass(frozen=True, eq=False)
class Kinds:
    """Each terminal's kind, and the kinds' matrices if no number changes them.

    It is hashed by identity, so that it can be a static field.
    """

    index: np.ndarray
    matrices: Float[np.ndarray, "kind hand0 hand1"] | None = None


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Matrices:
    """Kernels for few hands, as small matrices: the run's own, or else the constant ones."""

    kinds: Kinds = dataclasses.field(metadata=STATIC)
    matrices: Float[Array, "kind hand0 hand1"] | None = None

    @property
    def by_kind(self) -> Any:
        return self.kinds.matrices if self.matrices is None else self.matrices

    def __call__(self, reach: Float[Array, "terminal hand"], player: int) -> Array:
        # Multiply-adds rather than a matrix product: they fuse, and no GPU rounds them to TF32.
        def against(other_hand: int) -> Array:
            if player == 0:
                by_kind = self.by_kind[:, :, other_hand]
            else:
                by_kind = self.by_kind[:, other_hand, :]
            by_terminal = take(by_kind, self.kinds.index).astype(reach.dtype)
            return _sparse_product(by_terminal, lax.index_in_dim(reach, other_hand, axis=1))

        return functools.reduce(lax.add, map(against, range(reach.shape[1])))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Ranks:
    """Kernels for many hands ranked by strength, in time and memory linear in the hands.

    A fold (kind 0) is a sum over the other's hands, less the share `blocked` of one's own rank.
    A showdown (kind 1) is the weaker hands less the stronger ones: a prefix sum. Where hands are
    `weighted`, one may dwarf the rest, so no sum is taken as the difference of two others.
    """

    kinds: Kinds = dataclasses.field(metadata=STATIC)
    blocked: float = dataclasses.field(metadata=STATIC)
    weighted: bool = dataclasses.field(metadata=STATIC)

    def __call__(self, reach: Float[Array, "terminal hand"], player: int) -> Array:
        below = sums_before(reach)
        if self.weighted:
            above = sums_before(reach[:, ::-1])[:, ::-1]
            fold = below + above + (1 - self.blocked) * reach
        else:
            everything = below[:, -1:] + reach[:, -1:]
            above = everything - below - reach
            fold = everything - self.blocked * reach
        showdown = below - above
        if player == 1:  # A kernel gives player 0's payoff, whichever player sums over it.
            showdown = -showdown
        is_fold = (self.kinds.index == 0)[:, None]
        return jnp.where(is_fold, fold, showdown)


def sums_before(x: Float[Array, "terminal hand"], width: int = 16) -> Array:
    """For each hand, the sum over the weaker ones.

    XLA's `cumsum` is not vectorized. So the hands are cut into blocks, each block is summed by a
    triangular matrix, and the totals of the earlier blocks are added in the same way.
    """
    terminals, hands = x.shape
    width = min(width, hands)
    blocks = math.ceil(hands / width)
    grouped = jnp.pad(x, [(0, 0), (0, blocks * width - hands)]).reshape(terminals, blocks, width)
    sums = _sparse_in_blocks(np.tri(width, k=-1, dtype=x.dtype), grouped)
    if blocks > 1:
        block_totals = sums[:, :, -1] + grouped[:, :, -1]
        sums += sums_before(block_totals)[:, :, None]
    return sums.reshape(terminals, -1)[:, :hands]
