"""Words for a game: its rules, its players, and what a player has seen at each decision."""

import dataclasses
import functools
import itertools
import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kuhn_jax.core.labels import Labels, distinct
from kuhn_jax.core.tree import CHANCE, HistoryTree
from kuhn_jax.display.numbers import counted, given
from kuhn_jax.display.text import capitalized, listing

if TYPE_CHECKING:
    from kuhn_jax.core.shape import Numbers, Shape

_NO_TITLES = ("game", "untitled")
_NUMBERED_INFOSET = re.compile(r"infoset \d+")


class Term(NamedTuple):
    """A word that a newcomer to the game may not know."""

    word: str
    meaning: str


class Outline(NamedTuple):
    """A tree of the ways that a game can go: the move into each node, and each ending's result."""

    tree: HistoryTree
    moves: Sequence[str]
    results: dict[int, str]


class Narrator:
    """Tells one game, whose `numbers` are on the host. A shape's `narrator` method makes one.

    This class knows only the history tree and its labels. Built-in games have subclasses, in
    `games/narrators/`, that know their rules.

    Attributes:
        unit: what payoffs are counted in.
        one_play: what one play from start to end is called.
        action_noun: what an action is called if its name is only a number.
        has_public_moves: whether all see each move, so that only the deal is hidden. The first
            moves of the history tree then deal each player's hand.
    """

    unit = "points"
    one_play = "game"
    action_noun = "action"
    has_public_moves = False

    def __init__(self, shape: "Shape", numbers: "Numbers") -> None:
        self.shape = shape
        self.numbers = numbers

    # The game as a whole

    @property
    def title(self) -> str:
        """The game's own title, which may be empty."""
        return "" if self.shape.name in _NO_TITLES else self.shape.name

    @functools.cached_property
    def players(self) -> tuple[str, ...]:
        """Each player's name, as it would stand in the middle of a sentence."""
        names = list(self.shape.player_names) or [""] * self.shape.players
        for player, name in enumerate(names):
            if not name.strip():
                names[player] = f"player {player}"
            elif name.strip().isdecimal():
                names[player] = f"player {name}"
        return distinct(names, "player")

    @property
    def is_simultaneous(self) -> bool:
        """Whether each player makes one choice and sees none of the others', as in a matrix."""
        tree = self.shape.tree
        if len(tree.chance_edges) or any(len(actions) != 1 for actions in tree.actions):
            return False
        choices = math.prod(int(actions[0]) for actions in tree.actions)
        return self.shape.players > 1 and len(tree.terminals) == choices

    def rules(self) -> list[str]:
        """The rules, in short paragraphs."""
        if self.is_simultaneous:
            choices = [
                f"{name} picks one of {counted(len(labels.actions[0]), 'action')}"
                for name, labels in zip(self.players, self.labels)
            ]
            return [f"{capitalized(listing(choices))}. Nobody sees another's choice beforehand."]
        decisions = [
            f"{name} decides in {counted(len(labels.infosets), 'situation')}"
            for name, labels in zip(self.players, self.labels)
        ]
        chance = " Chance moves too." if len(self.shape.tree.chance_edges) else ""
        return [f"{capitalized(listing(decisions))}.{chance}"]

    def glossary(self) -> list[Term]:
        return []

    def outline(self, limit: int) -> Outline | None:
        """Every way that the game can go; None if that takes more than `limit` nodes."""
        tree = self.shape.tree
        listed = self.shape.listed(self.numbers)
        if len(tree.parent) > limit or listed is None:
            return None
        _, payoffs = listed
        results = {}
        for node, paid in zip(tree.terminals.tolist(), np.asarray(payoffs)):
            gains = [f"{name} gets {given(gain)}" for name, gain in zip(self.players, paid)]
            results[node] = ", ".join(gains)
        return Outline(tree, ["", *map(self.move, range(1, len(tree.parent)))], results)

    # Hands

    @property
    def kinds_of_card(self) -> int:
        """If a hand is one card, which a page can draw, how many kinds there are; else 0."""
        return 0

    @property
    def deals_numbers(self) -> bool:
        """Whether the hands stand for equal steps of the numbers from 0 to 1."""
        return False

    def face(self, hand: int) -> str:
        """A hand as it is written on a card or in a table: "J"."""
        return self.shape.hand_name(hand)

    def hand(self, hand: int) -> str:
        """A hand in a sentence: "the Jack"."""
        return f"hand {self.face(hand)}"

    def hands(self, first: int, last: int) -> str:
        """A run of neighbouring hands in a sentence: "the Jack", or "the 2 to the 9"."""
        if first == last:
            return self.hand(first)
        joint = "or" if last == first + 1 else "to"
        return f"{self.hand(first)} {joint} {self.hand(last)}"

    # Decisions

    @functools.cached_property
    def labels(self) -> tuple[Labels, ...]:
        """The shape's labels, in which an action that is only a number gets a noun: "bid 3"."""

        @functools.cache
        def spoken(names: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(f"{self.action_noun} {x}" if x.isdecimal() else x for x in names)

        return tuple(
            dataclasses.replace(own, actions=[spoken(tuple(names)) for names in own.actions])
            for own in self.shape.labels
        )

    def line(self, player: int, infoset: int) -> str:
        """The infoset's label without the hand, such as "check bet"."""
        labels = self.labels[player]
        return labels.history[infoset] if labels.history else labels.infosets[infoset]

    def is_unnamed(self, player: int, infoset: int) -> bool:
        """Whether the label is only a number, because a file gave the infoset no name."""
        return bool(_NUMBERED_INFOSET.fullmatch(self.labels[player].infosets[infoset]))

    def moment(self, player: int, infoset: int, *, with_amounts: bool = True) -> str:
        """When a decision is made, whatever the hand: "facing a bet, after a check"."""
        line = self.line(player, infoset)
        if self.labels[player].history:
            return f"after {line}" if line else "at the start"
        is_named = line != "start" and not self.is_unnamed(player, infoset)
        seen = "" if self.is_simultaneous else self.moves_seen(player, infoset)
        if is_named:
            return f"at “{line}”, after {seen}" if seen else f"at “{line}”"
        return f"after {seen}" if seen else "at the start"

    def situation(self, player: int, infoset: int) -> str:
        """All that the player knows there: "holding the Queen, facing a bet"."""
        labels = self.labels[player]
        moment = self.moment(player, infoset)
        if labels.hand is None:
            return moment
        return f"holding {self.hand(labels.hand[infoset])}, {moment}"

    def moves_seen(self, player: int, infoset: int) -> str:
        """The moves so far, as far as all histories of the infoset agree on them."""
        tree = self.shape.tree
        paths = [tree.path(node) for node in self._members[player][infoset]]
        if len({len(path) for path in paths}) == 1:
            return " → ".join(self._agreed_move(nodes) for nodes in zip(*paths))

        # Histories of several lengths can be compared only at their starts and their ends.
        def agreed(columns: Sequence[Sequence[int]]) -> list[str]:
            told = ({self._move_with_mover(node) for node in nodes} for nodes in columns)
            return [moves.pop() for moves in itertools.takewhile(lambda x: len(x) == 1, told)]

        first = agreed(list(zip(*paths)))
        last = agreed(list(zip(*(reversed(path[len(first) :]) for path in paths))))
        return " → ".join([*first, "some unseen moves", *reversed(last)])

    def _agreed_move(self, nodes: Sequence[int]) -> str:
        if len({self._move_with_mover(node) for node in nodes}) == 1:
            return self._move_with_mover(nodes[0])
        movers = {self._mover(node) for node in nodes}
        return f"an unseen move by {movers.pop()}" if len(movers) == 1 else "an unseen move"

    @functools.cached_property
    def _members(self) -> list[list[list[int]]]:
        """The histories of each infoset, by player."""
        tree = self.shape.tree
        members: list[list[list[int]]] = [[[] for _ in own.infosets] for own in self.labels]
        for node in np.flatnonzero(tree.player >= 0).tolist():
            members[tree.player[node]][tree.infoset[node]].append(node)
        return members

    # Nodes of the history tree

    def move(self, node: int) -> str:
        """The move into a node."""
        tree = self.shape.tree
        parent = self.shape.tree.parent[node]
        choice = node - tree.first_child[parent]
        if tree.mover[node] == CHANCE:
            return self.shape.move_name(node).strip() or f"outcome {choice + 1}"
        return self.labels[tree.mover[node]].actions[tree.infoset[parent]][choice]

    def history(self, node: int) -> str:
        """All moves up to a node, with who made them."""
        return " → ".join(map(self._move_with_mover, self.shape.tree.path(node)))

    def hidden_states(self, nodes: np.ndarray, player: int) -> list[str]:
        """What the player cannot see at each node: the others' hands, or else the whole history."""
        paths = map(self.shape.tree.path, nodes)
        return [" ".join(map(self.shape.move_name, path)) or "start" for path in paths]

    def dealt_hands(self, node: int) -> list[int]:
        """Each player's hand at a node after the deal. Only games with public moves have them."""
        return []

    def pots(self) -> np.ndarray | None:
        """The pot at each node, if the game has one."""
        return None

    def _mover(self, node: int) -> str:
        mover = self.shape.tree.mover[node]
        return "chance" if mover == CHANCE else self.players[mover]

    def _move_with_mover(self, node: int) -> str:
        return f"{self._mover(node)}: {self.move(node)}"
