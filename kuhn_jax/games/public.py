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
from kuhn_jax.core.operators import Terminals
from kuhn_jax.core.shape import Shape
from kuhn_jax.core.tree import CHANCE, HistoryTree, TooLargeError, check_size
from kuhn_jax.core.treeplex import Treeplex
from kuhn_jax.games.dealing import Dealt, deal

MAX_PUBLIC_NODES = 600_000


class Turn(NamedTuple):
    """Who moves at a public state, and the state that each named move leads to."""

    player: int
    moves: Sequence[tuple[str, Any]]


@dataclasses.dataclass(frozen=True, eq=False)
class PublicTree:
    """The moves that everyone sees. Chance deals the board.

    Attributes:
        tree: its nodes. Each decision is an infoset of its own.
        states: what the game's rules know at each node.
        move_names: the name of the move into each node.
    """

    tree: HistoryTree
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
        """The tree below a root, where `turn` says what can happen at each state."""
        states = [root]
        names = [""]
        parent = [0]
        depth = [0]
        player: list[int] = []
        infoset: list[int] = []
        actions: list[list[int]] = [[] for _ in range(players)]
        # The list grows while the loop runs, which makes the order breadth first.
        for node, state in enumerate(states):
            mover, moves = turn(state)
            player.append(mover)
            if mover >= 0:
                infoset.append(len(actions[mover]))
                actions[mover].append(len(moves))
            else:
                infoset.append(0)
            for name, following in moves:
                states.append(following)
                names.append(name)
                parent.append(node)
                depth.append(depth[node] + 1)
            check_size(0, depth[-1])
            if len(states) > limit:
                raise TooLargeError(f"the betting tree is too large: the limit is {limit:,} nodes")
        counts = tuple(np.array(own, np.int64) for own in actions)
        no_outcome = np.zeros(len(names), int)
        tree = HistoryTree(
            np.array(parent), np.array(player), np.array(infoset), counts, no_outcome, ()
        )
        return cls(tree, states, names)

    def children(self, node: int) -> range:
        first = self.tree.first_child[node]
        return range(first, first + self.tree.children[node])

    def line(self, node: int, boards: bool = True) -> str:
        """The moves up to a node, such as "bet call [K] check"."""
        words = []
        for step in self.tree.path(node):
            if self.tree.mover[step] != CHANCE:
                words.append(self.move_names[step])
            elif boards:
                words.append(f"[{self.move_names[step]}]")
        return " ".join(words)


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
        nodes = np.flatnonzero(public.tree.player == player)
        names = [self.hand_names[hand] for hand in held]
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
        return deal(self)

    @functools.cached_property
    def endings(self) -> Endings:
        cards = self.dealt.cards
        nodes = self.dealt.public_node
        terminals = np.searchsorted(self.public.tree.terminals, nodes[self.tree.terminals])
        return Endings(cards[self.tree.terminals], terminals)
