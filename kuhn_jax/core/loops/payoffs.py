"""The payoff operator as one loop over the terminals.

A terminal adds an amount to the player's last sequence, times the others' reach. In a game of
hands, the other's reach is first multiplied by the small matrix of the terminal's kind.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from kuhn_jax.compiler.builder import Builder, Pointer, Register
from kuhn_jax.core.checks import float_dtype
from kuhn_jax.core.loops.points import Points
from kuhn_jax.core.loops.vectors import added
from kuhn_jax.core.operators import ByHands, Matrices, PayoffOperator, Sparse


class Payoffs(NamedTuple):
    """One player's payoffs, as the loop reads them.

    Attributes:
        amounts: `[terminal]`. A game with rake lists its terminals twice.
        matrices: `[kind, other's hand, own lane]`, with the hands' weights; None if there are none.
    """

    amounts: Any
    matrices: Any = None


def has_loop(operator: PayoffOperator) -> bool:
    """Whether `write_earnings` can stand in for this operator."""
    if isinstance(operator, ByHands):
        return isinstance(operator.kernels, Matrices)
    return isinstance(operator, Sparse)


def payoffs_of(operator: Any, player: int, width: int) -> Payoffs:
    """The player's payoffs, with matrices that are padded to vectors of this `width`."""
    if isinstance(operator, Sparse):
        return Payoffs(operator.weighted_payoffs[player].ravel())

    amounts = [operator.stakes if player == 0 else -operator.stakes]
    if operator.deals is not None:
        amounts.append(operator.levels[player])
    matrices = jnp.concatenate([kernels.by_kind for kernels in _kernels(operator)])
    if operator.weights is not None:
        first, second = operator.weights
        matrices = matrices * first[:, :, None] * second[:, None, :]
    if player == 0:
        matrices = matrices.transpose(0, 2, 1)
    matrices = jnp.pad(matrices, [(0, 0), (0, 0), (0, width - matrices.shape[2])])
    return Payoffs(jnp.concatenate(amounts).ravel(), matrices.astype(float_dtype()))


def endings_of(operator: Any, players: Sequence[Points]) -> np.ndarray:
    """For each terminal: these players' last slots, and then its kind, if there are matrices."""
    slots = [points.slots[operator.terminals.last[points.player]] for points in players]
    if isinstance(operator, Sparse):
        endings = np.stack(slots, axis=1)
    else:
        parts, earlier_kinds = [], 0
        for kernels in _kernels(operator):
            parts.append(np.stack([*slots, earlier_kinds + kernels.kinds.index], axis=1))
            earlier_kinds += len(kernels.kinds.matrices)
        endings = np.concatenate(parts)
    # A large game's loop waits for this array to come from memory, so it is kept small.
    return endings.astype(np.uint16 if endings.max() < 2**16 else np.uint32)


def _kernels(operator: ByHands) -> list[Any]:
    """The matrices that say who wins, and then those of the deals, if the game has any."""
    return [kernels for kernels in (operator.kernels, operator.deals) if kernels is not None]


def write_earnings(
    builder: Builder,
    players: Sequence[Points],
    memories: Sequence[Pointer],
    payoffs: Payoffs,
    endings: Pointer,
    terminals: Register,
) -> None:
    """Add the payoffs to the first player's memory. The others' memories hold their reach."""
    earned = players[0].by_slot(memories[0])
    # A terminal's row holds each player's last slot, and then its kind if there are matrices.
    columns = len(players) if payoffs.matrices is None else len(players) + 1
    with builder.loop(terminals) as terminal:
        own_slot, *rest = (endings[terminal * columns + k].astype("i8") for k in range(columns))
        value = payoffs.amounts[terminal]
        if payoffs.matrices is None:
            for reach, slot in zip(memories[1:], rest):
                value *= reach[slot]
        else:
            other = players[1]
            slot, kind = rest
            reach = memories[1] + slot * other.width
            matrix = payoffs.matrices.view(earned.kind, earned.width) + kind * other.hands
            terms = [matrix[k] * reach[k].splat(earned.width) for k in range(other.hands)]
            value = added(terms) * value.splat(earned.width)
        earned[own_slot] += value
