"""Games in which each player holds one private hand and every move is public.

Such a game is a public tree times a deal. The sequence form needs only the public tree; the
history tree is derived from the same two things on demand, so the rules exist once.
"""

import abc
import dataclasses
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.core.checks import one_of
from kuhn_jax.core.labels import Labels
from kuhn_jax.core.memory import check_memory
from kuhn_jax.core.operators import Terminals
from kuhn_jax.core.shape import Shape
from kuhn_jax.core.tree import CHANCE, HistoryTree, TooLargeError, breadth_first, check_size
from kuhn_jax.core.treeplex import Treeplex

MAX_PUBLIC_NODES = 600_000


class Turn(NamedTuple):
    """Who moves at a public state, and the state that each named move leads to."""

    player: int
    moves: Sequence[tuple[str, Any]]


@dataclasses.dataclass(frozen=True, eq=False)
class PublicTree:
    """The moves that everyone sees. Chance deals the board."""

    tree: HistoryTree  # every decision is an infoset of its own
    states: list[Any]
    move_names: list[str]

    @classmethod
    def grow(
        cls,
        root: Hashable,
        turn: Callable[[Any], Turn],
        players: int,
        limit: int = MAX_PUBLIC_NODES,
    ) -> "PublicTree":
        states, names, parent, depth = [root], [""], [0], [0]
        player: list[int] = []
        infoset: list[int] = []
        actions: list[list[int]] = [[] for _ in range(players)]
        for node, state in enumerate(states):
            mover, moves = turn(state)
            player.append(mover)
            infoset.append(len(actions[mover]) if mover >= 0 else 0)
            if mover >= 0:
                actions[mover].append(len(moves))
            for name, following in moves:
                states.append(following)
                names.append(name)
                parent.append(node)
                depth.append(depth[node] + 1)
            check_size(0, depth[-1])
            if len(states) > limit:
                raise TooLargeError(f"the betting tree is too large: the limit is {limit:,} nodes")
        counts, no_outcome = (
            tuple(np.array(a, np.int64) for a in actions),
            np.zeros(len(names), int),
        )
        tree = HistoryTree(
            np.array(parent), np.array(player), np.array(infoset), counts, no_outcome, ()
        )
        return cls(tree, states, names)

    def children(self, node: int) -> range:
        first = self.tree.first_child[node]
        return range(first, first + self.tree.children[node])

    def line(self, node: int, boards: bool = True) -> str:
        """The moves up to a node, such as "bet call [K] check"."""
        path = [(self.move_names[n], self.tree.mover[n] == CHANCE) for n in self.tree.path(node)]
        return " ".join(f"[{x}]" if dealt else x for x, dealt in path if boards or not dealt)


class Dealt(NamedTuple):
    """The history tree, with each node's cards (players', then board; -1 if not yet dealt)."""

    tree: HistoryTree
    cards: np.ndarray
    public_node: np.ndarray


class Endings(NamedTuple):
    """For each terminal history: its cards, and its place among the public terminals."""

    cards: np.ndarray
    terminals: np.ndarray


class HandsShape(Shape):
    """A public tree times private hands. Hands and board cards are indices into their names."""

    public: PublicTree
    hand_names: Sequence[str]
    board_names: Sequence[str] = ()

    @property
    def hands(self) -> int:
        return len(self.hand_names)

    @property
    def public_nodes(self) -> int:
        return len(self.public.states)

    @functools.cached_property
    def held(self) -> Sequence[np.ndarray]:
        """For each player, the hands that they may hold, in ascending order."""
        return [np.arange(self.hands)] * self.players

    @functools.cached_property
    def boards(self) -> np.ndarray:
        """The board at each public node, `[node, card]`, with -1 for a card that is to come."""
        return np.zeros((len(self.public.states), 0), int)

    @functools.cached_property
    def board_numbers(self) -> np.ndarray:
        """Each node's board as one number: -1 for none, a lone card's own, and so on upward."""
        number = np.full(len(self.boards), -1)
        for card in self.boards.T:
            number = np.where(card < 0, number, (number + 1) * len(self.board_names) + card)
        return number

    @property
    def ranks_its_hands(self) -> bool:
        return False

    def hand_name(self, hand: int) -> str:
        return self.hand_names[hand]

    def can_deal(self, cards: np.ndarray, column: int) -> np.ndarray:
        """For each row of hands and board cards: whether one may follow those to its left."""
        return np.ones(len(cards), bool)

    def weights_named(self, text: str) -> np.ndarray:
        """Each hand's weight in a list such as "J, Q": 1 or 0. "*" names all hands."""
        if text.strip() == "*":
            return np.ones(self.hands)
        known = {name.casefold(): k for k, name in enumerate(self.hand_names)}
        weights = np.zeros(self.hands)
        for word in text.split(","):
            weights[known[one_of("hand", word.strip().casefold(), known)]] = 1
        return weights

    @abc.abstractmethod
    def terminal_stakes(self, numbers: Any) -> Any:
        """What each player has put in at each public terminal: `[terminal, player]`."""

    @functools.cached_property
    def treeplexes(self) -> tuple[Treeplex, ...]:
        if self.players != 2:
            return super().treeplexes
        tree = self.public.tree
        return tuple(
            Treeplex(tree.parent_sequences(p), tree.actions[p], len(self.held[p])) for p in (0, 1)
        )

    @functools.cached_property
    def terminals(self) -> Terminals:
        if self.players != 2:
            return super().terminals
        tree = self.public.tree
        return Terminals(self.treeplexes, [tree.last_move(p)[tree.terminals] for p in (0, 1)])

    @property
    def work(self) -> int:
        if self.players != 2:
            return super().work
        return self.rows + len(self.public.tree.terminals) * max(map(len, self.held))

    @functools.cached_property
    def labels(self) -> tuple[Labels, ...]:
        return self.labels_with(self.public.move_names)

    def labels_with(self, move_names: list[str]) -> tuple[Labels, ...]:
        """The labels, given a name for the move into each public node."""
        public = dataclasses.replace(self.public, move_names=move_names)
        return tuple(self._labels(public, player) for player in range(self.players))

    def _labels(self, public: PublicTree, player: int) -> Labels:
        held = self.held[player]
        nodes, names = (
            np.flatnonzero(public.tree.player == player),
            [self.hand_names[k] for k in held],
        )
        infosets, actions, history = [], [], []
        for node in nodes.tolist():
            shown = public.line(node)
            infosets += [f"{hand}: {shown}" if shown else hand for hand in names]
            actions += [tuple(public.move_names[n] for n in public.children(node))] * len(held)
            history += [public.line(node, boards=False)] * len(held)
        board = np.repeat(self.board_numbers[nodes], len(held))
        return Labels(infosets, actions, np.tile(held, len(nodes)), board, history)

    @property
    def tree(self) -> HistoryTree:
        return self.dealt.tree

    @functools.cached_property
    def dealt(self) -> Dealt:
        public, size = self.public.tree, len(self.public.states)

        # Chance deals to each player in turn; each deal then gets a copy of the public tree.
        columns = self.players + self.boards.shape[1]
        levels, parents = [np.full((1, columns), -1, np.int32)], [np.zeros(1, int)]
        for player, held in enumerate(self.held):
            check_size(len(levels[-1]) * max(len(held) - player, 1) * size)
            cards = np.repeat(levels[-1], len(held), axis=0)
            cards[:, player] = np.tile(held, len(levels[-1]))
            possible = self.can_deal(cards, player)
            parents.append(sum(map(len, levels[:-1])) + np.flatnonzero(possible) // len(held))
            levels.append(cards[possible])
        deals, deal_parents = levels.pop(), parents.pop()
        dealing = sum(map(len, levels))
        check_size(dealing + len(deals) * size)
        check_memory(dealing + len(deals) * size, self.players)

        node = np.tile(np.arange(size), len(deals))
        cards = np.repeat(deals, size, axis=0)
        cards[:, self.players :], kept = self.boards[node], np.ones(len(node), bool)
        for column in range(self.players, columns):
            kept &= (cards[:, column] < 0) | self.can_deal(cards, column)
        above = np.arange(len(node)) - node + public.parent[node]
        parent = (dealing + np.cumsum(kept) - 1)[above]
        parent[node == 0] = deal_parents
        public_depth = np.concatenate(
            [np.full(s.stop - s.start, d) for d, s in enumerate(public.levels)]
        )
        depth = [np.full(len(level), d) for d, level in enumerate(levels)]

        order, parent = breadth_first(
            np.concatenate([*parents, parent[kept]]),
            np.concatenate([*depth, self.players + public_depth[node[kept]]]),
        )
        cards = np.concatenate([*levels, cards[kept]])[order]
        node = np.concatenate([np.full(dealing, -1), node[kept]])[order]
        mover = np.where(node < 0, CHANCE, public.player[node])
        infoset = np.zeros(len(node), int)
        for player, held in enumerate(self.held):
            own = np.flatnonzero(mover == player)
            place = np.searchsorted(held, cards[own, player])
            infoset[own] = public.infoset[node[own]] * len(held) + place
        last = (cards >= 0).sum(1) - 1
        newest = cards[np.arange(len(node)), last] + self.hands * (last >= self.players)
        actions = tuple(np.repeat(a, len(held)) for a, held in zip(public.actions, self.held))
        names = (*self.hand_names, *self.board_names)
        return Dealt(HistoryTree(parent, mover, infoset, actions, newest, names), cards, node)

    @functools.cached_property
    def endings(self) -> Endings:
        cards, nodes = self.dealt.cards, self.dealt.public_node
        terminals = np.searchsorted(self.public.tree.terminals, nodes[self.tree.terminals])
        return Endings(cards[self.tree.terminals], terminals)
