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
    """The moves that everyone sees. Chance deals the board: its k-th outcome is rank k."""

    tree: HistoryTree  # every decision is an infoset of its own
    states: list[Any]
    move_names: list[str]
    board: np.ndarray  # -1 until it is dealt

    @classmethod
    def grow(cls, root: Hashable, turn: Callable[[Any], Turn], players: int) -> "PublicTree":
        states, names, parent, board, depth = [root], [""], [0], [-1], [0]
        player: list[int] = []
        infoset: list[int] = []
        actions: list[list[int]] = [[] for _ in range(players)]
        for node, state in enumerate(states):
            mover, moves = turn(state)
            player.append(mover)
            infoset.append(len(actions[mover]) if mover >= 0 else 0)
            if mover >= 0:
                actions[mover].append(len(moves))
            for k, (name, following) in enumerate(moves):
                states.append(following)
                names.append(name)
                parent.append(node)
                depth.append(depth[node] + 1)
                board.append(k if mover == CHANCE else board[node])
            check_size(0, depth[-1])
            if len(states) > MAX_PUBLIC_NODES:
                raise TooLargeError(
                    f"the betting tree is too large: the limit is {MAX_PUBLIC_NODES:,} nodes"
                )
        counts = tuple(np.array(a, np.int64) for a in actions)
        boards = np.array(board)
        tree = HistoryTree(
            np.array(parent), np.array(player), np.array(infoset), counts, boards, ()
        )
        return cls(tree, states, names, boards)


class Dealt(NamedTuple):
    """The history tree, with each node's cards (players', then board; -1 if not yet dealt)."""

    tree: HistoryTree
    cards: np.ndarray
    public_node: np.ndarray


class HandsShape(Shape):
    """A public tree times private hands. `copies` of each hand exist; None means no limit."""

    public: PublicTree
    hand_names: Sequence[str]
    copies: int | None

    @property
    def hands(self) -> int:
        return len(self.hand_names)

    @abc.abstractmethod
    def terminal_stakes(self, numbers: Any) -> Any:
        """What each player has put in at each public terminal: `[terminal, player]`."""

    @functools.cached_property
    def treeplexes(self) -> tuple[Treeplex, ...]:
        if self.players != 2:
            return super().treeplexes
        tree = self.public.tree
        return tuple(
            Treeplex(tree.parent_sequences(p), tree.actions[p], self.hands) for p in (0, 1)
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
        return self.rows + len(self.public.tree.terminals) * self.hands

    @functools.cached_property
    def labels(self) -> tuple[Labels, ...]:
        return tuple(map(self._labels, range(self.players)))

    def _labels(self, player: int) -> Labels:
        public, tree = self.public, self.public.tree
        nodes = np.flatnonzero(tree.player == player)
        infosets, actions, history = [], [], []
        for node in nodes.tolist():
            path = [(public.move_names[n], tree.mover[n] == CHANCE) for n in tree.path(node)]
            shown = " ".join(f"[{name}]" if dealt else name for name, dealt in path)
            first = tree.first_child[node]
            infosets += [f"{hand}: {shown}" if shown else hand for hand in self.hand_names]
            actions += [tuple(public.move_names[first : first + tree.children[node]])] * self.hands
            history += [" ".join(name for name, dealt in path if not dealt)] * self.hands
        hand = np.tile(np.arange(self.hands), len(nodes))
        return Labels(infosets, actions, hand, np.repeat(public.board[nodes], self.hands), history)

    @property
    def tree(self) -> HistoryTree:
        return self.dealt.tree

    @functools.cached_property
    def dealt(self) -> Dealt:
        public, size = self.public.tree, len(self.public.states)

        # Chance deals to each player in turn; each deal then gets a copy of the public tree.
        levels, parents = [np.full((1, self.players + 1), -1, np.int32)], [np.zeros(1, int)]
        for player in range(self.players):
            check_size(len(levels[-1]) * max(self.hands - player, 1) * size)
            cards = np.repeat(levels[-1], self.hands, axis=0)
            cards[:, player] = np.tile(np.arange(self.hands), len(levels[-1]))
            possible = self._possible(cards, player)
            parents.append(sum(map(len, levels[:-1])) + np.flatnonzero(possible) // self.hands)
            levels.append(cards[possible])
        deals, deal_parents = levels.pop(), parents.pop()
        dealing = sum(map(len, levels))
        check_size(dealing + len(deals) * size)
        check_memory(dealing + len(deals) * size, self.players)

        node = np.tile(np.arange(size), len(deals))
        cards = np.repeat(deals, size, axis=0)
        cards[:, -1] = self.public.board[node]
        kept = self._possible(cards, self.players)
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
        every = np.arange(len(node))
        infoset = public.infoset[node] * self.hands + cards[every, np.maximum(mover, 0)]
        newest = cards[every, (cards >= 0).sum(1) - 1]
        actions = tuple(np.repeat(a, self.hands) for a in public.actions)
        tree = HistoryTree(parent, mover, infoset, actions, newest, tuple(self.hand_names))
        return Dealt(tree, cards, node)

    def _possible(self, cards: np.ndarray, column: int) -> np.ndarray:
        """Whether the deck holds another copy of the card in `column` after those before it."""
        card = cards[:, column]
        used = (cards[:, :column] == card[:, None]).sum(1)
        return (card < 0) | (used < (self.copies or np.inf))
