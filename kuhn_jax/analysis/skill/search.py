"""Monte Carlo tree search on an OpenSpiel game, for one mover against random play."""

import dataclasses
import math
import random
from collections.abc import Callable
from typing import Any

from kuhn_jax.core.errors import InputError
from kuhn_jax.formats.openspiel import require_pyspiel

_EXPLORATION = 0.7  # for scores in [0, 1]


@dataclasses.dataclass(order=True)
class _Tally:
    """How one action has fared. The action that was tried most often is the greatest."""

    visits: int = 0
    total_score: float = 0.0


def random_move(state: Any, generator: random.Random) -> int:
    """Chance's move by its probabilities, or a player's at random."""
    if state.is_chance_node():
        outcomes, probabilities = zip(*state.chance_outcomes())
        return generator.choices(outcomes, probabilities)[0]
    return generator.choice(state.legal_actions())


class Search:
    """UCT at the mover's nodes and sampling at all others, so it tends to a best response.

    A player who cannot see everything starts each simulation from a history redrawn from its
    information state, and keeps its statistics by information state. Nature sees everything.
    """

    def __init__(
        self,
        game: Any,
        mover: int,
        score: Callable[[list[float]], float],
        simulations: int,
        generator: random.Random,
    ) -> None:
        kind = game.get_type()
        self.mover, self.simulations = mover, simulations
        self._score, self._generator = score, generator
        self._bots = [
            require_pyspiel().make_uniform_random_bot(player, generator.getrandbits(31))
            for player in range(game.num_players())
        ]
        self._blind = mover >= 0 and kind.information != kind.Information.PERFECT_INFORMATION
        self._refusal = (
            f"{game} has hidden information, and OpenSpiel cannot redraw it from what a player "
            "knows, so a search would see it"
        )
        if self._blind and not kind.provides_information_state_string:
            raise InputError(self._refusal)

    def playout(self, state: Any) -> float:
        """The score of random play from `state` to the end."""
        seed = self._generator.getrandbits(31)
        return self._score(require_pyspiel().evaluate_bots(state.clone(), self._bots, seed))

    def choose(self, state: Any) -> int:
        actions = _options(state)
        if len(actions) == 1:
            return actions[0]
        tallies: dict[str, dict[int, _Tally]] = {}  # By position, and then by action.
        for _ in range(self.simulations):
            self._simulate(self._redrawn(state) if self._blind else state.clone(), tallies)
        root = tallies[self._key(state)]
        return max(root, key=lambda action: root[action])

    def _simulate(self, state: Any, tallies: dict[str, dict[int, _Tally]]) -> None:
        path = []
        while not state.is_terminal():
            if state.current_player() != self.mover:
                state.apply_action(random_move(state, self._generator))
                continue
            tally = tallies.setdefault(self._key(state), {})
            untried = [action for action in _options(state) if action not in tally]
            action = self._generator.choice(untried) if untried else _most_promising(tally)
            path.append(tally.setdefault(action, _Tally()))
            state.apply_action(action)
            if untried:
                break
        score = self.playout(state)
        for entry in path:
            entry.visits += 1
            entry.total_score += score

    def _key(self, state: Any) -> str:
        return state.information_state_string(self.mover) if self._blind else state.history_str()

    def _redrawn(self, state: Any) -> Any:
        try:
            return state.resample_from_infostate(self.mover, self._generator.random)
        except require_pyspiel().SpielError:
            raise InputError(self._refusal) from None


def _options(state: Any) -> list[int]:
    if state.is_chance_node():
        return [action for action, probability in state.chance_outcomes() if probability > 0]
    return state.legal_actions()


def _most_promising(tallies: dict[int, _Tally]) -> int:
    """The action whose mean score has the highest upper confidence bound."""
    width = _EXPLORATION * math.sqrt(math.log(sum(tally.visits for tally in tallies.values())))

    def upper_bound(action: int) -> float:
        tally = tallies[action]
        return tally.total_score / tally.visits + width / math.sqrt(tally.visits)

    return max(tallies, key=upper_bound)
