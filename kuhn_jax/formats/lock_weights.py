"""What the weights in a hold'em lock's range mean, as in `"AQs:0.25: bet_1": fold`.

They mean what they do in every range: a quarter of each AQs combo gets here and folds. That is also
how we print an action's range. So the probability of the fold is that weight over the weight with
which the combo gets to the node.
"""

import collections
from collections.abc import Mapping
from typing import Any

import numpy as np

from kuhn_jax.core.checks import is_traced
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, locks
from kuhn_jax.formats.tables import Finder
from kuhn_jax.games.poker.holdem.cards import COMBOS

_ROUNDING = 1e-3  # of a sum of weights, which we print to four decimals
_TAKES_THE_REST = ("check", "call", "fold")
_ADVICE = 'leave the weights out and give probabilities, as in "AQs: bet_1": {fold: 25%}'


class WeightedEntries:
    """Collects the weights in one player's lock, and then turns them into probabilities.

    Infosets and actions are indices. An infoset is one combo at one `point` of the betting tree.
    """

    def __init__(self, game: Game, finder: Finder) -> None:
        self._game, self._finder = game, finder
        self._shape: Any = game.shape
        self._treeplex = game.shape.treeplexes[finder.player]
        self._weights: dict[int, dict[int, float]] = {}  # by infoset and action
        self._places: dict[int, str] = {}
        self._actions_with_a_range: dict[int, set[int]] = collections.defaultdict(set)

    def note_range(self, infoset: int, action: int) -> None:
        """Remember that the lock gives the range of this action, at this infoset's point."""
        self._actions_with_a_range[infoset // self._treeplex.hands].add(action)

    def add(self, infoset: int, weight: float, mix: Mapping[int, Any], place: str) -> None:
        """This much of a combo plays by the probabilities in `mix`."""
        own = self._weights.setdefault(infoset, {})
        for action, probability in mix.items():
            own[action] = weight * _one_number(probability, "its probabilities")
        self._places[infoset] = place

    def forget(self, infoset: int) -> None:
        """A later entry has locked all of the combo."""
        self._weights.pop(infoset, None)

    def resolve(self, mixes: dict[int, list[Any]]) -> None:
        """Put the probabilities into `mixes`, which holds those of the entries without weights."""
        for infoset in sorted(self._weights):  # earlier moves come first
            try:
                mixes[infoset] = self._probabilities(infoset, mixes).tolist()
            except InputError as error:
                name = self._finder.name(infoset)
                raise InputError(f"{self._places[infoset]}: {name}: {error}") from None

    def _probabilities(self, infoset: int, mixes: Mapping[int, list[Any]]) -> np.ndarray:
        named = self._weights[infoset]
        weights = np.zeros(len(self._finder.labels.actions[infoset]))
        weights[list(named)] = list(named.values())
        if self._is_blocked(infoset):
            return np.full(len(weights), 1 / len(weights))

        arriving = self._arriving_weight(infoset, weights.sum(), mixes)
        rest = arriving - weights.sum()
        if rest < -_ROUNDING:
            raise InputError(
                f"the weights add up to {weights.sum():.4g}, but only {arriving:.4g} of the combo "
                f"gets there; {_ADVICE}"
            )
        if rest > _ROUNDING or not weights.any():
            weights += max(rest, _ROUNDING) * self._shares_of_the_rest(infoset, mixes)
        return weights / weights.sum()

    def _is_blocked(self, infoset: int) -> bool:
        """Whether the combo holds a board card, so that its play does not matter."""
        labels, boards = self._finder.labels, self._game.numbers["board"]
        assert labels.hand is not None and labels.board is not None
        own = COMBOS[labels.hand[infoset]]
        on_every_board = not is_traced(boards) and np.isin(boards, own).any(-1).all()
        return bool(on_every_board or labels.board[infoset] in own)

    def _arriving_weight(self, infoset: int, given: float, mixes: Mapping[int, list[Any]]) -> float:
        """The combo's weight in its range, times the probabilities of its own earlier moves."""
        point, hand = divmod(infoset, self._treeplex.hands)
        weights = self._game.numbers[self._shape.odds[self._finder.player]]
        scale = np.maximum(weights.max(-1), 1) if not is_traced(weights) else 1
        start = _one_number(weights[..., hand] / scale, "the combo's weight in the spot")
        reach = self._locked_reach(point, hand, mixes)
        if reach is not None:
            return start * reach

        # An earlier move is free. Then the weights must themselves account for all that arrives.
        has_every_range = len(self._actions_with_a_range[point]) == self._treeplex.actions[point]
        if given > start - _ROUNDING or (has_every_range and infoset not in mixes):
            return min(given, start)
        raise InputError(
            "how much of the combo gets there depends on an earlier move that is not locked. Lock "
            'that too; or give the range of every action here, "none" for an empty one; or '
            f"{_ADVICE}"
        )

    def _locked_reach(self, point: int, hand: int, mixes: Mapping[int, list[Any]]) -> float | None:
        """How often the combo's own moves lead to the point; None if one of them is free."""
        treeplex, old_lock = self._treeplex, locks(self._game)[self._finder.player]
        first_sequences = 1 + np.cumsum(treeplex.actions) - treeplex.actions
        reach = 1.0
        while sequence := treeplex.parent[point]:
            point = int(np.searchsorted(first_sequences, sequence, side="right")) - 1
            infoset, action = point * treeplex.hands + hand, sequence - first_sequences[point]
            if treeplex.actions[point] == 1:
                continue
            if infoset in mixes:
                locked = mixes[infoset][action]
            elif old_lock is not None:
                locked = old_lock[..., self._finder.starts[infoset] + action]
            else:
                return None
            if (probability := _one_number(locked, "the earlier moves' probabilities")) < 0:
                return None
            reach *= probability
        return reach

    def _shares_of_the_rest(self, infoset: int, mixes: Mapping[int, list[Any]]) -> np.ndarray:
        """How the actions without a weight share what is left of the combo."""
        names = self._finder.labels.actions[infoset]
        is_open = np.array([k not in self._weights[infoset] for k in range(len(names))])
        if infoset in mixes:
            earlier = is_open * [_one_number(p, "an earlier entry") for p in mixes[infoset]]
            if earlier.any():
                return earlier / earlier.sum()
        open_names = [name for name, keep in zip(names, is_open) if keep]
        takers = [name for name in _TAKES_THE_REST if name in open_names][:1] or open_names
        if len(takers) != 1:
            cause = f"say how {' and '.join(takers)} share it" if takers else "no action is left"
            raise InputError(f"the weights leave some of the combo over; {cause}")
        return np.array([float(name in takers) for name in names])


def _one_number(value: Any, what: str) -> float:
    if is_traced(value) or np.ptp(value) > 0:
        raise InputError(f"with a weight, {what} can be neither traced nor a batch; {_ADVICE}")
    return float(np.ravel(value)[0])
