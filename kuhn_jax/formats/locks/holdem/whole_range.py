"""A frequency for a whole range, as in `"range: bet_2": {fold: 60%}`.

The range that gets to the node is lined up from its weakest hand to its strongest, and the actions
take their shares of it in order: the folds first, then the checks or calls, then the bets as they
are listed. Hands of equal strength play alike. A hand counts by its weight in the range, times the
probabilities of its own earlier moves.

The frequency must still hold once the locked game is solved. So those earlier moves are locked too,
at the usual play wherever they were free. Hands that other entries name keep their play, and count
toward the frequency.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.core.checks import is_traced, joined, numpy_for
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.validity import TOLERANCE
from kuhn_jax.formats.locks.holdem.seat_lock import SeatLock
from kuhn_jax.formats.locks.holdem.usual_play import UsualPlay, mix_within
from kuhn_jax.formats.locks.probabilities import Given, completed
from kuhn_jax.games.poker.holdem.hand_order import hand_order

_PURPOSE = "a frequency for the whole range"
# Every hand counts a little, so that the range has an order even at a node that it never gets to.
_LEAST_REACH = 1e-9
_LEAST_SHARE = 1e-15


class Frequencies(NamedTuple):
    """A `range` entry. Its `name` and `place` are for messages."""

    line: int
    run_outs: np.ndarray
    given: dict[int, Given]
    name: str
    place: str


class _Slice(NamedTuple):
    """Neighbouring actions, and the share of the range that they take: `[*batch, run_out]`."""

    actions: list[int]
    share: Any


def fill_range(lock: SeatLock, entry: Frequencies, usual: UsualPlay) -> None:
    """Lock the hands that are still free at a line, so that the range has the frequencies."""
    boards = lock.boards(entry.line, entry.run_outs, _PURPOSE)
    shares = _shares_of_the_range(lock, entry, boards, usual)
    fixed = lock.table(entry.line)[..., entry.run_outs, :, :]
    xp = numpy_for(shares, fixed, entry.given)
    is_free = fixed[..., 0] < 0
    free_shares = xp.where(is_free, shares, 0)

    # What the other entries' hands already do is taken off what is asked of the free ones.
    already = (shares[..., None] * xp.maximum(fixed, 0)).sum(axis=-2)
    asked = _asked(entry, lock.actions(entry.line))
    wanted = {action: value[..., None] - already[..., action] for action, value in asked.items()}
    rest = free_shares.sum(axis=-1) - sum(wanted.values())
    is_impossible = _check_possible(lock, entry, [*wanted.values(), rest], shares, already)

    actions = range(len(lock.actions(entry.line)))
    unnamed = [
        list(neighbours)
        for is_named, neighbours in itertools.groupby(actions, key=lambda action: action in asked)
        if not is_named
    ]
    slices = [_Slice([action], share) for action, share in wanted.items()]
    usual_mix = None
    if unnamed:
        usual_mix = usual.at(lock.player, entry.line, lock.dealt(entry.line)[entry.run_outs])
        slices += _slices_of_the_rest(unnamed, rest, free_shares, usual_mix)
    slices.sort(key=lambda own: own.actions)

    parts = _parts_in_slices(slices, free_shares, _order(lock, boards))
    mix = [part[..., None] * mix_within(own.actions, usual_mix) for own, part in zip(slices, parts)]
    xp = numpy_for(mix)
    probabilities = xp.where(is_impossible[..., None, None], np.nan, joined(mix))
    lock.fix(entry.line, entry.run_outs, is_free, probabilities)


def _shares_of_the_range(
    lock: SeatLock, entry: Frequencies, boards: np.ndarray, usual: UsualPlay
) -> Any:
    """Each hand's share of what gets to the line. This locks the earlier moves that are free."""
    reach: Any = 1.0
    for move in lock.earlier_moves(entry.line, entry.run_outs):
        run_outs, places = np.unique(move.run_outs, return_inverse=True)
        played = lock.table_over_old_lock(move.line)[..., run_outs, :, :]
        is_free = lock.table_over_old_lock(move.line, on_host=True)[..., run_outs, :, 0] < 0
        is_live = lock.is_live(lock.boards(move.line, run_outs, _PURPOSE))
        if (is_free & is_live).any():
            as_usual = usual.at(lock.player, move.line, lock.dealt(move.line)[run_outs])
            lock.fix(move.line, run_outs, is_free, as_usual)
            played = numpy_for(played, as_usual).where(is_free[..., None], as_usual, played)
        reach = reach * played[..., move.action][..., places, :]

    in_range = lock.on_host(lock.shape.odds[lock.player], _PURPOSE)[..., None, :]
    xp = numpy_for(reach)
    weights = xp.where(lock.is_live(boards), in_range * xp.maximum(reach, _LEAST_REACH), 0)
    totals = weights.sum(axis=-1, keepdims=True)
    return weights / xp.where(totals > 0, totals, 1)


def _asked(entry: Frequencies, actions: list[str]) -> dict[int, Any]:
    """The frequency of each action, but for those that share the rest as they usually do."""
    values = {action: own.value for action, own in entry.given.items()}
    total = sum(values.values())
    leaves_nothing = not is_traced(total) and np.all(total > 1 - TOLERANCE)
    if len(values) >= len(actions) - 1 or leaves_nothing:
        values = dict(enumerate(completed(entry.given, actions, entry.name)))
    elif not values:
        raise InputError(f"{entry.name} needs a frequency, as in {{fold: 60%}}")
    elif not is_traced(total) and np.any(total > 1 + TOLERANCE):
        raise InputError(f"the frequencies of {entry.name} sum to {np.max(total):.6g}, over 1")
    return {action: numpy_for(value).asarray(value) for action, value in values.items()}


def _check_possible(
    lock: SeatLock, entry: Frequencies, wanted: list[Any], shares: Any, already: Any
) -> Any:
    """Refuse frequencies that other entries rule out. If they are traced, say where that is so."""
    xp = numpy_for(wanted)
    lowest = xp.stack(xp.broadcast_arrays(*wanted)).min(axis=0)
    is_impossible = (lowest < -TOLERANCE) & (shares.sum(axis=-1) > 0)
    if is_traced(is_impossible) or not is_impossible.any():
        return is_impossible
    first = tuple(np.argwhere(is_impossible)[0])
    taken = np.broadcast_to(already, (*is_impossible.shape, already.shape[-1]))[first]
    names = lock.actions(entry.line)
    listed = ", ".join(f"{name} {share:.1%}" for name, share in zip(names, taken) if share > 0)
    moves = lock.spelling(entry.line, entry.run_outs[first[-1]])
    where = f"after {moves!r}" if moves else "at the start"
    raise InputError(
        f"{entry.name} cannot hold: {where} other entries already fix {listed} of the range"
    )


def _slices_of_the_rest(
    unnamed: list[list[int]], rest: Any, free_shares: Any, usual_mix: Any
) -> list[_Slice]:
    """The groups of actions without a frequency share the rest in their usual proportions."""
    usual_shares = [
        (free_shares * usual_mix[..., group].sum(axis=-1)).sum(axis=-1) + _LEAST_SHARE
        for group in unnamed
    ]
    total = sum(usual_shares)
    return [_Slice(group, rest * own / total) for group, own in zip(unnamed, usual_shares)]


def _order(lock: SeatLock, boards: np.ndarray) -> np.ndarray:
    """Whole numbers that order the hands from the weakest: `[*batch, run_out, hand]`."""
    other = 1 - lock.player
    other_weights = lock.on_host(lock.shape.odds[other], _PURPOSE)
    order = np.empty((*boards.shape[:-1], len(lock.held)), int)
    for member in np.ndindex(boards.shape[:-2]):
        order[member] = hand_order(
            boards[member], lock.held, lock.shape.held[other], other_weights[member]
        )
    return order


def _parts_in_slices(slices: list[_Slice], shares: Any, order: np.ndarray) -> list[Any]:
    """How much of each hand lies in each slice, when the range is lined up by `order`."""
    xp = numpy_for(shares, slices)
    shape = np.broadcast_shapes(shares.shape, order.shape)
    shares = xp.broadcast_to(shares, shape)
    order = np.broadcast_to(order, shape)
    by_strength = np.argsort(order, axis=-1)
    running = xp.cumsum(xp.take_along_axis(shares, by_strength, axis=-1), axis=-1)
    running = xp.concatenate([xp.zeros((*shape[:-1], 1)), running], axis=-1)

    # A hand and its equals span the stretch of the range from `weaker` to `no_stronger`.
    counts = np.apply_along_axis(np.bincount, -1, order, minlength=shape[-1])
    stops = np.take_along_axis(counts.cumsum(axis=-1), order, axis=-1)
    starts = stops - np.take_along_axis(counts, order, axis=-1)
    weaker = xp.take_along_axis(running, starts, axis=-1)
    no_stronger = xp.take_along_axis(running, stops, axis=-1)
    span = xp.maximum(no_stronger - weaker, _LEAST_SHARE)

    edge, below_edges = 0.0, [xp.zeros(shape)]
    for own in slices[:-1]:
        edge = edge + xp.where(own.share < 0, 0, own.share)[..., None]
        below_edges.append(xp.clip((edge - weaker) / span, 0, 1))
    below_edges.append(xp.ones(shape))
    return [upper - lower for lower, upper in itertools.pairwise(below_edges)]
