"""Building a general game from its nodes, as a walk or a file gives them: depth first."""

import array
import functools
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.core.checks import is_traced
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, make_game
from kuhn_jax.core.labels import Labels, distinct
from kuhn_jax.core.number_list import NumberList
from kuhn_jax.core.tree import CHANCE, TERMINAL, HistoryTree, breadth_first, check_size
from kuhn_jax.games.trees import TreeShape, shared

MAX_PLAYERS = 16
PROBABILITY_TOLERANCE = 1e-4
Place = tuple[int, str]
"""An infoset's hand and public history."""


class ForgetfulError(InputError):
    """A game without perfect recall."""


class _Infoset(NamedTuple):
    label: str
    actions: tuple[str, ...]
    place: Place | None


# A move that awaits its node: the parent, the depth, the outcome's number, and its probability.
# It is a plain tuple, since there is one for each of up to ten million nodes.
_Edge = tuple[int, int, int, Any]


class TreeBuilder:
    """Takes a game's nodes in depth-first order, each before its children.

    Numbers may be floats, arrays (a batch) or tracers. Errors name the cause; the caller knows
    the place.
    """

    def __init__(self, name: str, players: int) -> None:
        if not 1 <= players <= MAX_PLAYERS:
            raise InputError(f"a game needs from 1 to {MAX_PLAYERS} players, not {players}")
        self.name, self.players = name, players
        self._parent, self._depth, self._player, self._infoset, self._outcome = (
            array.array("i") for _ in range(5)
        )
        self._chance = NumberList()
        self._payoffs = NumberList()
        self._infoset_numbers: list[dict[Hashable, int]] = [{} for _ in range(players)]
        self._infosets: list[list[_Infoset]] = [[] for _ in range(players)]
        self._outcome_names: dict[str, int] = {}
        self._open: list[_Edge] = [(0, 0, 0, None)]  # The next node is that of the last edge.

    @property
    def complete(self) -> bool:
        return not self._open

    def terminal(self, payoffs: Sequence[Any]) -> None:
        if len(payoffs) != self.players:
            raise InputError(f"expected {self.players} payoffs, one per player, not {len(payoffs)}")
        self._add(TERMINAL, 0)
        self._payoffs.extend(payoffs)

    def chance(self, names: Sequence[str], probabilities: Sequence[Any]) -> None:
        probabilities = _normalized(probabilities)
        node, depth = self._add(CHANCE, 0)
        outcomes = [self._outcome_names.setdefault(x, len(self._outcome_names)) for x in names]
        for outcome, probability in zip(reversed(outcomes), reversed(probabilities)):
            self._open.append((node, depth, outcome, probability))

    def decision(
        self,
        player: int,
        key: Hashable,
        label: str,
        actions: Sequence[str],
        place: Place | None = None,
    ) -> None:
        """A move in the infoset that `key` identifies among the player's."""
        if not actions:
            raise InputError("a decision needs at least one action")
        numbers = self._infoset_numbers[player]
        infosets = self._infosets[player]
        infoset = numbers.setdefault(key, len(numbers))
        names = _action_names(tuple(actions))
        if infoset == len(infosets):
            infosets.append(_Infoset(label, names, place))
        first = infosets[infoset]
        if place != first.place:
            raise InputError(
                f"player {player}'s infoset {first.label!r} has the hand and history {place} here "
                f"but {first.place} before"
            )
        if names != first.actions:
            raise InputError(
                f"player {player}'s infoset {first.label!r} has the actions {list(actions)} here "
                f"but {list(first.actions)} before"
            )
        node, depth = self._add(player, infoset)
        self._open += [(node, depth, 0, None)] * len(actions)

    def _add(self, player: int, infoset: int) -> tuple[int, int]:
        """Put a node at the open edge. Returns its number, and the depth of its children."""
        parent, depth, outcome, probability = self._open.pop()
        node = len(self._parent)
        check_size(node + 1 + len(self._open), depth)
        self._parent.append(parent)
        self._depth.append(depth)
        self._player.append(player)
        self._infoset.append(infoset)
        self._outcome.append(outcome)
        if probability is not None:
            self._chance.extend((probability,))
        return node, depth + 1

    def build(self, player_names: Sequence[str] = ()) -> Game:
        order, parent = breadth_first(np.asarray(self._parent), np.asarray(self._depth))
        player, infoset, outcome = (
            np.asarray(a)[order] for a in (self._player, self._infoset, self._outcome)
        )
        counts = tuple(np.array([len(x.actions) for x in own], np.int64) for own in self._infosets)
        tree = HistoryTree(parent, player, infoset, counts, outcome, tuple(self._outcome_names))
        labels = list(map(self._labelled, range(self.players)))
        for p in range(self.players):
            node = tree.forgetful_node(p)
            if node is not None:
                raise ForgetfulError(
                    f"the game lacks perfect recall: player {p} (counting from 0) reaches the "
                    f"infoset {labels[p].infosets[infoset[node]]!r} after different own moves"
                )

        def order_given(nodes: np.ndarray) -> np.ndarray:
            """Where some of the tree's nodes came among each other, as they were added."""
            return np.argsort(np.argsort(order[nodes]))

        by_player = order_given(tree.terminals)[:, None] * self.players + np.arange(self.players)
        shape = shared(TreeShape(self.name, tree, labels, player_names))
        chance = self._chance.gather(order_given(tree.chance_edges))
        payoffs = self._payoffs.gather(by_player)
        if not is_traced(payoffs) and not np.isfinite(payoffs).all():
            raise InputError("payoffs must be finite numbers")
        return make_game(shape, chance=chance, payoffs=payoffs)

    def _labelled(self, player: int) -> Labels:
        names = distinct([own.label for own in self._infosets[player]], "infoset")
        actions = [own.actions for own in self._infosets[player]]
        places = [own.place for own in self._infosets[player]]
        if not any(places):
            return Labels(names, actions)
        first: dict[Place, str] = {}
        for name, place in zip(names, places):
            if place is None:
                raise InputError(f"player {player}'s infoset {name!r} has no hand, as others do")
            if first.setdefault(place, name) != name:
                raise InputError(
                    f"player {player}'s infosets {first[place]!r} and {name!r} have the same hand "
                    "and history; put all that is public, such as a board card, in the history"
                )
        hands, histories = zip(*first)
        no_board = np.full(len(names), -1)
        return Labels(names, actions, np.array(hands), no_board, histories)


@functools.lru_cache(maxsize=4096)
def _action_names(actions: tuple[str, ...]) -> tuple[str, ...]:
    return distinct(actions, "action")


def _normalized(probabilities: Sequence[Any]) -> list[Any]:
    """Probabilities that sum to 1, given ones that do so up to rounding."""
    mass = sum(probabilities)
    # Plain floats are by far the most common, and need no NumPy.
    if type(mass) is float and min(probabilities) >= 0 and abs(mass - 1) <= PROBABILITY_TOLERANCE:
        is_exact = abs(mass - 1) <= 1e-14
        return list(probabilities) if is_exact else [p / mass for p in probabilities]
    if is_traced(mass):
        return list(probabilities)
    if any(np.any(np.asarray(p) < 0) for p in probabilities):
        raise InputError("chance probabilities must not be negative")
    sums = np.asarray(mass, float)
    is_one = abs(sums - 1) <= PROBABILITY_TOLERANCE
    if not is_one.all():
        raise InputError(f"chance probabilities sum to {sums[~is_one].flat[0]:.6g}, not 1")
    return [p / mass for p in probabilities]
