"""General games: a history tree with a number on every chance edge and terminal."""

import array
import functools
import hashlib
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core.checks import is_traced
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, make_game
from kuhn_jax.core.indexing import take
from kuhn_jax.core.labels import Labels, distinct
from kuhn_jax.core.magnitudes import is_constant, payoff_offsets
from kuhn_jax.core.memory import check_memory
from kuhn_jax.core.narrator import Narrator
from kuhn_jax.core.number_list import NumberList
from kuhn_jax.core.shape import Numbers, Shape
from kuhn_jax.core.tree import CHANCE, TERMINAL, HistoryTree, breadth_first, check_size

MAX_PLAYERS = 16
PROBABILITY_TOLERANCE = 1e-4
Place = tuple[int, str]
"""An infoset's hand and public history."""


class ForgetfulError(InputError):
    """A game without perfect recall."""


class TreeShape(Shape):
    """Its numbers are `chance`, by chance edge, and `payoffs`, by terminal and player."""

    odds = ("chance",)
    # A built-in game puts a narrator here that knows its rules.
    make_narrator: Callable[[Shape, Numbers], Narrator] = Narrator

    def __init__(
        self,
        name: str,
        tree: HistoryTree,
        labels: Sequence[Labels],
        player_names: Sequence[str] = (),
    ) -> None:
        self.name, self.players, self.axes = name, len(labels), {"chance": 1, "payoffs": 2}
        check_memory(len(tree.parent), self.players)
        self._tree, self._labels = tree, tuple(labels)
        self.player_names = tuple(player_names)
        digest = hashlib.sha256(repr((name, self.player_names, tree.outcome_names)).encode())
        for part in (tree.parent, tree.player, tree.infoset, tree.outcome):
            digest.update(part.astype(np.int32).tobytes())
        for own in labels:
            digest.update(repr((own.infosets, own.actions)).encode())
            if own.hand is not None:
                digest.update(repr((own.hand.tolist(), own.history)).encode())
        self.key = digest.hexdigest()

    @property
    def tree(self) -> HistoryTree:
        return self._tree

    @property
    def labels(self) -> tuple[Labels, ...]:
        return self._labels

    def narrator(self, numbers: Numbers) -> Narrator:
        return self.make_narrator(self, numbers)

    def chance(self, numbers: Numbers, edges: Any) -> Array:
        return take(numbers["chance"], edges)

    def payoffs(self, numbers: Numbers, terminals: Any) -> Array:
        return take(numbers["payoffs"], terminals)

    def constant_sum(self, numbers: Numbers) -> Any:
        return is_constant(self.payoff_table(numbers), self._offsets(numbers))

    def payoff_table(self, numbers: Numbers) -> Any:
        """`[*batch, terminal, player]`."""
        return numbers["payoffs"]

    def listed(self, numbers: Numbers) -> tuple[Any, Any]:
        payoffs = self.payoff_table(numbers)
        return numbers.get("chance", np.zeros((*payoffs.shape[:-2], 0))), payoffs

    def _offsets(self, numbers: Numbers) -> Any:
        chance = numbers.get("chance", np.zeros(0))
        return payoff_offsets(self.tree, chance, self.payoff_table(numbers))

    def centred(self, numbers: Numbers) -> tuple[Numbers, Any]:
        offsets = self._offsets(numbers)
        return {**numbers, "payoffs": numbers["payoffs"] - offsets[..., None, :]}, offsets

    def raised_odds(self, numbers: Numbers, name: str, least: float) -> Any:
        chance, parents = jnp.asarray(numbers["chance"]), self.tree.parent[self.tree.chance_edges]
        _, node, outcomes = np.unique(parents, return_inverse=True, return_counts=True)
        added = jnp.maximum(least / outcomes[node] - chance, 0)
        sums = jnp.zeros((*chance.shape[:-1], len(outcomes))).at[..., node].add(added)
        return (chance + added) / (1 + sums[..., node])


@functools.lru_cache(maxsize=8)
def shared(shape: TreeShape) -> TreeShape:
    """The first of equal shapes, so that games built in a loop share its bookkeeping."""
    return shape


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
        self._chance, self._payoffs = NumberList(), NumberList()
        self._infosets: list[dict[Hashable, int]] = [{} for _ in range(players)]
        self._labels: list[list[str]] = [[] for _ in range(players)]
        self._actions: list[list[tuple[str, ...]]] = [[] for _ in range(players)]
        self._places: list[list[Place | None]] = [[] for _ in range(players)]
        self._outcome_names: dict[str, int] = {}
        self._open: list[tuple[int, int, int, Any]] = [(0, 0, 0, None)]  # edges awaiting a node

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
        ids = [self._outcome_names.setdefault(name, len(self._outcome_names)) for name in names]
        self._open += [(node, depth, *edge) for edge in zip(ids[::-1], probabilities[::-1])]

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
        known = self._infosets[player]
        infoset = known.setdefault(key, len(known))
        if infoset == len(self._labels[player]):
            self._labels[player].append(label)
            self._actions[player].append(_action_names(tuple(actions)))
            self._places[player].append(place)
        elif place != (declared := self._places[player][infoset]):
            raise InputError(
                f"player {player}'s infoset {self._labels[player][infoset]!r} has the hand and "
                f"history {place} here but {declared} before"
            )
        elif _action_names(tuple(actions)) != (first := self._actions[player][infoset]):
            raise InputError(
                f"player {player}'s infoset {self._labels[player][infoset]!r} has the actions "
                f"{list(actions)} here but {list(first)} before"
            )
        node, depth = self._add(player, infoset)
        self._open += [(node, depth, 0, None)] * len(actions)

    def _add(self, player: int, infoset: int) -> tuple[int, int]:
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
        counts = tuple(np.array([len(a) for a in own], np.int64) for own in self._actions)
        tree = HistoryTree(parent, player, infoset, counts, outcome, tuple(self._outcome_names))
        labels = list(map(self._labelled, range(self.players)))
        for p in range(self.players):
            if (node := tree.forgetful_node(p)) is not None:
                raise ForgetfulError(
                    f"the game lacks perfect recall: player {p} (counting from 0) reaches the "
                    f"infoset {labels[p].infosets[infoset[node]]!r} after different own moves"
                )

        def rank(nodes: np.ndarray) -> np.ndarray:
            return np.argsort(np.argsort(order[nodes]))  # from breadth-first to depth-first

        by_player = rank(tree.terminals)[:, None] * self.players + np.arange(self.players)
        shape = shared(TreeShape(self.name, tree, labels, player_names))
        chance = self._chance.gather(rank(tree.chance_edges))
        payoffs = self._payoffs.gather(by_player)
        if not is_traced(payoffs) and not np.isfinite(payoffs).all():
            raise InputError("payoffs must be finite numbers")
        return make_game(shape, chance=chance, payoffs=payoffs)

    def _labelled(self, player: int) -> Labels:
        names, places = distinct(self._labels[player], "infoset"), self._places[player]
        if not any(places):
            return Labels(names, self._actions[player])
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
        return Labels(names, self._actions[player], np.array(hands), no_board, histories)


@functools.lru_cache(maxsize=4096)
def _action_names(actions: tuple[str, ...]) -> tuple[str, ...]:
    return distinct(actions, "action")


def _normalized(probabilities: Sequence[Any]) -> list[Any]:
    """Probabilities that sum to 1, given ones that do so up to rounding."""
    mass = sum(probabilities)
    if type(mass) is float and min(probabilities) >= 0 and abs(mass - 1) <= PROBABILITY_TOLERANCE:
        return [p / mass for p in probabilities] if abs(mass - 1) > 1e-14 else list(probabilities)
    if is_traced(mass):
        return list(probabilities)
    if any(np.any(np.asarray(p) < 0) for p in probabilities):
        raise InputError("chance probabilities must not be negative")
    off = np.asarray(mass, float)[~(abs(np.asarray(mass, float) - 1) <= PROBABILITY_TOLERANCE)]
    if off.size:
        raise InputError(f"chance probabilities sum to {off.flat[0]:.6g}, not 1")
    return [p / mass for p in probabilities]
