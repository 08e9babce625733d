"""What the weights in a hold'em lock's range mean, as in `"AQs:0.25: bet_1": fold`.

They mean what they do in every range: a quarter of each AQs combo gets here and folds. That is also
how we print an action's range. So the probability of the fold is that weight over the weight with
which the combo gets to the node.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from kuhn_jax.core.checks import ArgumentError, is_traced
from kuhn_jax.core.errors import InputError
from kuhn_jax.formats.locks.holdem.seat_lock import SeatLock
from kuhn_jax.formats.locks.probabilities import Given
from kuhn_jax.formats.locks.reading import Entry
from kuhn_jax.games.poker.holdem.cards import COMBO_NAMES

_ROUNDING = 1e-3  # of a sum of weights, which we print to four decimals
_TAKES_THE_REST = ("check", "call", "fold")
_ADVICE = 'leave the weights out and give probabilities, as in "AQs: bet_1": {fold: 25%}'


class WeightedRanges:
    """Collects the weights in one player's lock, and then turns them into probabilities."""

    def __init__(self, lock: SeatLock) -> None:
        self._lock = lock
        self._by_line: dict[int, _WeightsAtLine] = {}
        self._has_range: dict[int, np.ndarray] = {}  # by line, `[run_out, action]`

    @property
    def lines(self) -> list[int]:
        return list(self._by_line)

    def add(
        self,
        entry: Entry,
        line: int,
        run_outs: np.ndarray,
        weights: np.ndarray,
        is_whole: np.ndarray,
        given: Mapping[int, Given],
    ) -> None:
        """Note an entry's `weights` by hand. The hands that it locks whole lose earlier ones."""
        if line not in self._has_range:
            shape = (len(self._lock.dealt(line)), len(self._lock.actions(line)))
            self._has_range[line] = np.zeros(shape, bool)
        if isinstance(entry.actions, str):
            self._has_range[line][run_outs, next(iter(given))] = True

        is_whole = np.any(is_whole.reshape(-1, *is_whole.shape[-2:]), axis=0)
        is_partial = (weights > 0) & ~is_whole
        if is_partial.any() and line not in self._by_line:
            self._by_line[line] = _WeightsAtLine(self._lock, line)
        if line not in self._by_line:
            return

        own = self._by_line[line]
        rows, hands = np.nonzero(is_whole)
        own.named[run_outs[rows], hands] = np.nan
        if is_partial.any():
            rows, hands = np.nonzero(is_partial)
            own.places[run_outs[rows], hands] = entry.place
            for action, probability in given.items():
                if is_traced(probability.value) or np.ptp(probability.value) > 0:
                    raise InputError(_must_be_one_number("its probabilities"))
                share = np.ravel(probability.value)[0]
                own.named[run_outs[rows], hands, action] = weights[hands] * share

    def resolve(self, line: int) -> None:
        """Fix the probabilities at a line. Those of earlier lines must be fixed by now."""
        if line in self._by_line:
            self._by_line[line].resolve(np.all(self._has_range[line], axis=-1, keepdims=True))


class _WeightsAtLine:
    """The weights at one decision. Arrays are `[run_out, hand]`, and some have an action axis."""

    def __init__(self, lock: SeatLock, line: int) -> None:
        self._lock, self._line = lock, line
        self._run_outs = np.arange(len(lock.dealt(line)))
        self._actions = lock.actions(line)
        self.places = np.full((len(self._run_outs), len(lock.held)), "", object)
        self.named = np.full((*self.places.shape, len(self._actions)), np.nan)

    def resolve(self, has_every_range: np.ndarray) -> None:
        lock = self._lock
        is_named = ~np.isnan(self.named).all(axis=-1)
        is_live = lock.is_live(lock.boards(self._line, self._run_outs, "a weight in a lock"))
        matters = is_named & is_live.reshape(-1, *is_named.shape).any(axis=0)

        weights = np.nan_to_num(self.named)
        given = weights.sum(axis=-1)
        entries = lock.table(self._line, on_host=True)
        has_entry = ~(entries[..., 0] < 0).reshape(-1, *given.shape).all(axis=0)
        arriving = self._arriving(given, matters, has_every_range & ~has_entry)
        rest = arriving - given
        self._refuse(
            matters & (rest < -_ROUNDING),
            lambda at: (
                f"the weights add up to {given[at]:.4g}, but only {arriving[at]:.4g} of the combo "
                f"gets there; {_ADVICE}"
            ),
        )

        has_rest = matters & ((rest > _ROUNDING) | (given == 0))
        left_over = np.where(has_rest, np.maximum(rest, _ROUNDING), 0)
        weights += left_over[..., None] * self._shares_of_the_rest(entries, has_rest)
        # A combo that holds a board card never gets here, so it may as well play evenly.
        weights[~matters] = 1
        lock.fix(self._line, self._run_outs, is_named, weights / weights.sum(-1, keepdims=True))

    def _arriving(self, given: np.ndarray, matters: np.ndarray, is_all_listed: Any) -> np.ndarray:
        """Each combo's weight in its range, times the probabilities of its own earlier moves."""
        lock = self._lock
        in_range = lock.game.numbers[lock.shape.odds[lock.player]]
        if is_traced(in_range):
            in_range = np.full(in_range.shape, np.nan)
        in_range = np.asarray(in_range)
        in_range = in_range / np.maximum(in_range.max(axis=-1, keepdims=True), 1)
        start = self._one_number(in_range[..., None, :], matters, "the combo's weight in the spot")

        reach = np.ones(given.shape)
        is_free = np.zeros(given.shape, bool)
        for move in lock.earlier_moves(self._line, self._run_outs):
            table = lock.table_over_old_lock(move.line, on_host=True)
            locked = table[..., move.action][..., move.run_outs, :]
            locked = self._one_number(locked, matters, "the earlier moves' probabilities")
            is_free |= locked < 0
            reach *= locked

        # If an earlier move is free, the weights must themselves account for all that arrives.
        accounts_for_all = (given > start - _ROUNDING) | is_all_listed
        self._refuse(
            matters & is_free & ~accounts_for_all,
            lambda _: (
                "how much of the combo gets there depends on an earlier move that is not locked. "
                'Lock that too; or give the range of every action here, "none" for an empty one; '
                f"or {_ADVICE}"
            ),
        )
        return np.where(is_free, np.minimum(given, start), start * reach)

    def _shares_of_the_rest(self, entries: np.ndarray, has_rest: np.ndarray) -> np.ndarray:
        """How the actions without a weight share what is left of each combo."""
        is_open = np.isnan(self.named)
        by_action = [
            self._one_number(entries[..., action], has_rest, "an earlier entry")
            for action in range(len(self._actions))
        ]
        earlier = np.stack(by_action, axis=-1)
        shares = np.where(is_open & (earlier > 0), earlier, 0)

        for name in _TAKES_THE_REST:
            if name in self._actions:
                action = self._actions.index(name)
                shares[is_open[..., action] & ~shares.any(axis=-1), action] = 1
        takes_all = ~shares.any(axis=-1) & (is_open.sum(axis=-1) == 1)
        shares[takes_all] = is_open[takes_all]

        def cause(at: tuple[int, int]) -> str:
            names = " and ".join(np.array(self._actions)[is_open[at]])
            advice = f"say how {names} share it" if names else "no action is left"
            return f"the weights leave some of the combo over; {advice}"

        self._refuse(has_rest & ~shares.any(axis=-1), cause)
        totals = shares.sum(axis=-1, keepdims=True)
        return shares / np.where(totals > 0, totals, 1)

    def _one_number(self, values: np.ndarray, matters: np.ndarray, what: str) -> np.ndarray:
        """`[run_out, hand]` from a batch of such arrays, which must all agree where it matters."""
        members = np.broadcast_to(values, values.shape[:-2] + matters.shape)
        members = members.reshape(-1, *matters.shape)
        agrees = (members == members[0]).all(axis=0)
        self._refuse(matters & ~agrees, lambda _: _must_be_one_number(what))
        return members[0]

    def _refuse(self, is_wrong: np.ndarray, cause: Callable[[tuple[int, int]], str]) -> None:
        if not is_wrong.any():
            return
        run_out, hand = np.argwhere(is_wrong)[0]
        moves = self._lock.spelling(self._line, run_out)
        label = f"{COMBO_NAMES[self._lock.held[hand]]}: {moves}".removesuffix(": ")
        infoset = f"player {self._lock.player}'s infoset {label!r}"
        place = self.places[run_out, hand]
        raise ArgumentError(f"{place}: {infoset}: {cause((run_out, hand))}", "lock")


def _must_be_one_number(what: str) -> str:
    return f"with a weight, {what} can be neither traced nor a batch; {_ADVICE}"
