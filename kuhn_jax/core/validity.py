"""Whether arrays are a policy: no probability below 0, and a sum of 1 in each infoset."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core.checks import is_traced, real
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, treeplexes
from kuhn_jax.core.indexing import largest, total
from kuhn_jax.core.policy import Policy, as_policy
from kuhn_jax.core.treeplex import Blocks, Treeplex

TOLERANCE = 1e-4
"""How far arithmetic may move a sum from 1, or a probability below 0."""

_MOST_ROUNDING = 0.1  # No rounding excuses a sum that is further from 1.


def checked_policy(game: Game, policy: Sequence[Any], skipped: int | None = None) -> Policy:
    """The policy, refused if a concrete part of it is not probabilities.

    One that is off by the rounding of its digits, as 0.33 three times is, is rescaled. NaN, which a
    failed run leaves, passes, and scores NaN.
    """
    arrays = list(as_policy(game, policy))
    for player in range(game.players):
        if player != skipped:
            arrays[player] = _checked(game, player, arrays[player], _rounding(policy[player]))
    return Policy(arrays, game.shape)


def checked_part(game: Game, player: int, given: Any) -> Any:
    """One player's part of a policy, checked in the same way."""
    array = real(f"player {player}'s policy", given)
    size = treeplexes(game)[player].size
    if array.shape[-1:] != (size,):
        raise InputError(f"player {player}'s policy must have {size} rows, not shape {array.shape}")
    return _checked(game, player, array, _rounding(given))


def _rounding(given: Any) -> float:
    dtype = getattr(given, "dtype", np.dtype(float))
    return float(jnp.finfo(dtype).eps) if jnp.issubdtype(dtype, jnp.floating) else 0.0


def _checked(game: Game, player: int, given: Any, eps: float) -> Any:
    if is_traced(given) or not treeplexes(game)[player].size:
        return given
    if game.shape.passes.is_surely_valid(player, given):
        return given
    array = np.asarray(given, np.float64)
    treeplex = treeplexes(game)[player]
    counts = _counts(treeplex)
    sums = _per_infoset(np.add, treeplex, array)
    lowest = _per_infoset(np.minimum, treeplex, array)
    off = abs(sums - 1)
    if not ((off > TOLERANCE) | (lowest < -TOLERANCE)).any():
        return given
    allowed = np.maximum(max(eps, TOLERANCE), _rounding_of_digits(treeplex, array))
    is_wrong = (off > np.minimum(allowed, _MOST_ROUNDING)) | (lowest < -TOLERANCE)
    if is_wrong.any():
        place = tuple(np.argwhere(is_wrong)[0].tolist())
        *batch, infoset = place
        fault = f"holds {lowest[place]:g}" if lowest[place] < 0 else f"sums to {sums[place]:g}"
        if batch:
            fault += f" at batch index {tuple(batch)}"
        name = infoset if game.shape.is_large else game.shape.labels[player].infosets[infoset]
        raise InputError(
            "policy must hold probabilities that sum to 1 in each infoset, but player "
            f"{player}'s infoset {name!r} {fault}"
        )
    return array / np.repeat(sums, counts, axis=-1)


def _rounding_of_digits(treeplex: Treeplex, array: np.ndarray) -> np.ndarray:
    """For each infoset, how far its sum may be off if it was typed with 2 to 4 decimals."""
    allowed = np.zeros(())
    for scale in (1e4, 1e3, 1e2):
        with np.errstate(invalid="ignore"):
            remainders = abs(array * scale - np.rint(array * scale))
        is_rounded = _per_infoset(np.maximum, treeplex, remainders) <= 1e-7 * scale
        half_a_digit_each = _counts(treeplex) / 2 / scale + 1e-6
        allowed = np.where(is_rounded, half_a_digit_each, allowed)
    return allowed


def is_invalid(game: Game, policy: Sequence[Any]) -> np.ndarray:
    """For each of a batch of concrete policies, whether it is numbers but not probabilities."""
    invalid = np.zeros(np.shape(policy[0])[:-1], bool)
    for treeplex, array in zip(treeplexes(game), map(np.asarray, policy)):
        if treeplex.size:
            off = abs(_per_infoset(np.add, treeplex, array) - 1)
            invalid |= (off > TOLERANCE).any(-1) | (array < -TOLERANCE).any(-1)
    return invalid


def flaw(policies: Sequence[Blocks]) -> Array:
    """In a program, for one run: the figure that `TOLERANCE` bounds."""
    flaws = [
        jnp.maximum(abs(total(block) - 1), largest(-block)).ravel()
        for blocks in policies
        for block in blocks
    ]
    return jnp.concatenate([jnp.zeros(1), *flaws]).max()


def _counts(treeplex: Treeplex) -> np.ndarray:
    return np.repeat(treeplex.actions, treeplex.hands)


def _per_infoset(combine: np.ufunc, treeplex: Treeplex, array: np.ndarray) -> np.ndarray:
    counts = _counts(treeplex)
    with np.errstate(invalid="ignore"):
        return combine.reduceat(array, np.cumsum(counts) - counts, axis=-1)
