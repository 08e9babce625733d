"""Payoffs of very different sizes, which float32 cannot hold side by side.

Two cases matter. All payoffs may share a large *offset*, as 1,000,001 and 1,000,002 do; it is taken
off before they are rounded. Or a few payoffs may be huge but never in play, such as a forfeit;
accuracy is then judged against the *scale in play*, and not against the range.
"""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from kuhn_jax.core.checks import is_traced
from kuhn_jax.core.tree import CHANCE, HistoryTree

HEADROOM = 32
"""A payoff range is an ordinary one if it is at most this many times the payoffs in play."""

_FAR = 256
"""An offset of this many times the payoffs' differences costs 8 of float32's 24 bits."""


def payoff_offsets(tree: HistoryTree, chance: Any, payoffs: Any) -> Any:
    """For each player, a constant to take off the payoffs before they are rounded; usually 0.

    It is the payoff nearest to the value of the game with all cards face up, which no dominated
    action moves. Payoffs are `[*batch, terminal, player]`. Traced ones must all lie close together.
    """
    if is_traced((chance, payoffs)):
        return _traced_offsets(payoffs)
    payoffs = np.asarray(payoffs, np.float64)
    with np.errstate(invalid="ignore", over="ignore"):
        values = _face_up_values(tree, np.asarray(chance), payoffs)
        nearest_terminal = abs(payoffs - values[..., None, :]).argmin(-2, keepdims=True)
    centre = np.take_along_axis(payoffs, nearest_terminal, -2)
    return _if_shared(centre, payoffs)


def matrix_offsets(matrices: Sequence[Any]) -> Any:
    """`payoff_offsets` for a matrix game, `[*batch, matrix]`.

    A zero-sum game has only the row player's matrix. With all cards face up, the column player sees
    the row and answers it.
    """
    *batch, rows, columns = matrices[0].shape
    as_terminals = (*batch, rows * columns, 1)
    if is_traced(matrices):
        return jnp.concatenate([_traced_offsets(x.reshape(as_terminals)) for x in matrices], -1)

    matrices = [np.asarray(matrix, np.float64) for matrix in matrices]
    column_payoffs = matrices[1] if len(matrices) == 2 else -matrices[0]
    answers = _last_best(column_payoffs)
    payoffs_by_row = [np.take_along_axis(matrix, answers, -1)[..., 0] for matrix in matrices]
    best_row = _last_best(payoffs_by_row[0])
    offsets = []
    for matrix, by_row in zip(matrices, payoffs_by_row):
        centre = np.take_along_axis(by_row, best_row, -1)[..., None]
        offsets.append(_if_shared(centre, matrix.reshape(as_terminals)))
    return np.concatenate(offsets, -1)


def _last_best(values: np.ndarray) -> np.ndarray:
    """The index of the last of the highest entries along the last axis, which is kept."""
    return values.shape[-1] - 1 - values[..., ::-1].argmax(-1, keepdims=True)


def _traced_offsets(payoffs: Any) -> Any:
    """Each player's lowest payoff, if all of the player's payoffs are close to it; else 0."""
    low = lax.stop_gradient(jnp.min(payoffs, axis=-2))
    high = lax.stop_gradient(jnp.max(payoffs, axis=-2))
    return jnp.where(_FAR * (high - low) < abs(low), low, 0)


def _if_shared(centre: np.ndarray, payoffs: np.ndarray) -> np.ndarray:
    """The centre, `[*batch, 1, player]`, where many other payoffs lie close to it; else 0."""
    with np.errstate(invalid="ignore", over="ignore"):
        distance = abs(payoffs - centre)
        is_other = distance > 0
        is_close = is_other & (_FAR * distance < abs(centre))
    others = is_other.sum(-2)
    # "Many" is a sixteenth of the others, and at least two if there are two.
    many = np.maximum(others / 16, np.clip(others, 1, 2))
    return np.where(is_close.sum(-2) >= many, centre[..., 0, :], 0.0)


def _face_up_values(tree: HistoryTree, chance: np.ndarray, payoffs: np.ndarray) -> np.ndarray:
    """Each player's payoff by backward induction. Of equally good moves, the last is taken."""
    *batch, _, players = payoffs.shape
    values = np.zeros((*batch, len(tree.parent), players))
    values[..., tree.terminals, :] = payoffs
    odds = np.zeros((*batch, len(tree.parent)))
    odds[..., tree.chance_edges] = chance

    for level in reversed(tree.levels[1:]):
        # Siblings are adjacent, so `reduceat` from each family's first child reduces over siblings.
        parents, first_children, family = np.unique(
            tree.parent[level], return_index=True, return_inverse=True
        )
        child_values = values[..., level, :]
        mover = tree.mover[level]
        position = np.arange(len(mover))
        movers_value = child_values[..., position, np.maximum(mover, 0)]
        best_value = np.maximum.reduceat(movers_value, first_children, -1)
        best_positions = np.where(movers_value == best_value[..., family], position, 0)
        chosen = np.maximum.reduceat(best_positions, first_children, -1)
        is_chosen = position == chosen[..., family]
        weights = np.where(mover == CHANCE, odds[..., level], is_chosen)
        weighted = weights[..., None] * child_values
        values[..., parents, :] = np.add.reduceat(weighted, first_children, -2)
    return values[..., 0, :]


def scale_in_play(payoffs: Any, reach: Any) -> Any:
    """The size of one player's payoffs where play goes, given each terminal's probability.

    It is their range, unless that is far more than their mean distance from the likeliest payoff.
    Where play is certain, that mean is 0. The distance to the nearest other payoff then stands in
    for it, and 0 counts as one of those payoffs.
    """
    xp: Any = np if isinstance(reach, np.ndarray) else jnp
    is_likeliest = reach == reach.max(-1, keepdims=True)
    likeliest = xp.where(is_likeliest, payoffs, -np.inf).max(-1)
    distance = abs(payoffs - likeliest[..., None])
    mean_distance = (reach * distance).sum(-1)

    to_nearest_other = xp.where(distance > 0, distance, np.inf).min(-1)
    to_zero = xp.where(likeliest == 0, np.inf, abs(likeliest))
    in_play = xp.maximum(mean_distance, xp.minimum(to_nearest_other, to_zero))

    payoff_range = payoffs.max(-1) - payoffs.min(-1)
    return xp.where(payoff_range == 0, 1, xp.minimum(payoff_range, HEADROOM * in_play))


def is_constant(payoffs: Any, offsets: Any) -> Any:
    """Whether payoffs `[..., terminal, player]` have the same sum at every terminal.

    Each terminal's sum may be off by a slack of its own, so that one huge payoff does not excuse a
    real difference among the small ones.
    """
    xp: Any = jnp if is_traced((payoffs, offsets)) else np
    eps = xp.finfo(payoffs.dtype).eps
    centred = payoffs - offsets[..., None, :]
    size = abs(centred).max(-1)
    payoff_range = xp.ptp(centred, axis=-2).max(-1, keepdims=True)

    # A payoff near 0 may be the difference of two typical ones, and then has their rounding error.
    # The typical size is the geometric mean of the sizes that are not 0.
    log_sizes = xp.log(xp.where(size > 0, size, 1))
    typical_size = xp.exp(log_sizes.sum(-1) / xp.maximum((size > 0).sum(-1), 1))
    rounding = eps * (4 * abs(payoffs).max(-1) + 16 * typical_size[..., None])
    # Whatever their type is now, the payoffs may once have been float32.
    earlier_rounding = 5e-7 * xp.minimum(size, payoff_range)

    slack = rounding + earlier_rounding
    sums = centred.sum(-1)
    return (sums - slack).max(-1) <= (sums + slack).min(-1)


def lost_in_float32(payoffs: np.ndarray) -> bool:
    """Whether rounding to float32 would lose more than a quarter of the distinct payoffs."""
    distinct = np.unique(payoffs)
    with np.errstate(over="ignore"):
        rounded = np.unique(distinct.astype(np.float32))
    return len(rounded) < 0.75 * len(distinct)
