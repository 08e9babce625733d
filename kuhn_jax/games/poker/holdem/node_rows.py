"""Where each node of a spot lies in the policy table, by arithmetic.

A node is a *line* of the betting tree and a *run-out*: the cards that have been dealt since the
spot began. The table lists the nodes breadth first. Every card leads to an equal subtree, so the
same line on the next card is always the same distance away. A flop has up to millions of nodes,
and none of them has to be listed.
"""

import functools
import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.core.blocks import Layout
from kuhn_jax.core.tree import CHANCE, TERMINAL, TooLargeError
from kuhn_jax.core.treeplex import Treeplex
from kuhn_jax.games.public import PublicTree

MOST_CARDS = 2
"""So many cards are still to come on a flop."""

MAX_PLAIN_ROWS = 30_000_000
"""Plain JAX needs an index for each row, and the values at all terminals at once."""


class Numbering(NamedTuple):
    """A count that runs over all nodes, breadth first.

    Attributes:
        first: `[line]`, the count before the line's node on its first run-out.
        strides: `[line, card]`, what is added for each place that a dealt card lies further on.
    """

    first: np.ndarray
    strides: np.ndarray

    def at(self, lines: Any, places: np.ndarray) -> np.ndarray:
        """The count before some nodes, whose cards are given as `Nodes.places`."""
        return self.first[lines] + (self.strides[lines] * places).sum(-1)


class Nodes:
    """The lines of a spot times its run-outs.

    A line is known by its number in the betting `tree`. A player's *sequence* is one action at one
    of their decisions, and their *treeplex* is the tree of those. Sequence 0 is "no move yet".

    Attributes:
        deck: the cards that can be dealt, in ascending order.
        hands: how many combos each player has.
        streets: `[line]`, how many cards have been dealt.
        last_street: how many have been dealt at a showdown.
    """

    def __init__(self, lines: PublicTree, deck: np.ndarray, hands: tuple[int, ...]) -> None:
        self.lines = lines
        self.tree = lines.tree
        self.deck = deck
        self.hands = hands
        self.streets = np.array([table.street for table in lines.states])
        self.last_street = int(self.streets.max())
        counts = [math.perm(len(deck), street) for street in range(self.last_street + 1)]
        self._copies = np.array(counts)[self.streets]

    def __len__(self) -> int:
        return int(self._copies.sum())

    def count(self, mover: int) -> int:
        """At how many nodes a player, `CHANCE` or `TERMINAL` moves."""
        return int(self._copies[self.tree.player == mover].sum())

    def rows(self, player: int) -> int:
        """How many rows the player's table has: one for each decision, hand and action."""
        is_own = self.tree.player == player
        return int((self._copies * self.tree.children)[is_own].sum()) * self.hands[player]

    def run_outs(self, street: int) -> np.ndarray:
        """All ways to deal the `street` cards since the spot began: `[run_out, card]`."""
        dealt = list(itertools.permutations(self.deck.tolist(), int(street)))
        return np.array(dealt, int).reshape(len(dealt), street)

    def places(self, dealt: Any) -> np.ndarray:
        """Each card's place among those that were left to deal, and 0 for cards to come."""
        dealt = np.asarray(dealt, int)
        places = np.zeros((*dealt.shape[:-1], MOST_CARDS), int)
        places[..., : dealt.shape[-1]] = np.searchsorted(self.deck, dealt)
        # The first card has left the deck, so a second card that lay beyond it moves up by one.
        places[..., 1] -= places[..., 1] > places[..., 0]
        return places

    def first_rows(self, line: int, dealt: Any = ()) -> np.ndarray:
        """Where a decision's rows start in its player's table, for run-outs `[..., card]`."""
        player = self.tree.player[line]
        return self.moves[player].at(line, self.places(dealt)) * self.hands[player]

    def row_numbers(self, line: int, dealt: Any = ()) -> np.ndarray:
        """All of a decision's rows in its player's table: `[..., hand, action]`."""
        hands = self.hands[self.tree.player[line]]
        actions = self.tree.children[line]
        within = np.arange(hands * actions).reshape(hands, actions)
        return np.add.outer(self.first_rows(line, dealt), within)

    def lines_of(self, mover: int, street: int) -> np.ndarray:
        return np.flatnonzero((self.tree.player == mover) & (self.streets == street))

    @functools.cached_property
    def is_showdown(self) -> np.ndarray:
        """`[line]`, whether it ends the hand with both players still in."""
        nobody_folded = np.array([len(table.active) == 2 for table in self.lines.states])
        return (self.tree.player == TERMINAL) & nobody_folded

    @functools.cached_property
    def endings(self) -> np.ndarray:
        """The lines that end the hand, street by street. A street's folds come last."""
        lines = self.tree.terminals
        return lines[np.lexsort((~self.is_showdown[lines], self.streets[lines]))]

    @functools.cached_property
    def points(self) -> list[Numbering]:
        """For each player, the count of their decisions."""
        return [self._numbering(np.where(self.tree.player == p, 1, 0)) for p in (0, 1)]

    @functools.cached_property
    def moves(self) -> list[Numbering]:
        """For each player, the count of their decisions' actions."""
        tree = self.tree
        return [self._numbering(np.where(tree.player == p, tree.children, 0)) for p in (0, 1)]

    @functools.cached_property
    def last_moves(self) -> list[np.ndarray]:
        """For each player and line, the line that the player's last move led to; 0 for none."""
        return [self._last_entered_by(player) for player in (0, 1)]

    def last_sequences(self, player: int, lines: np.ndarray, street: int) -> np.ndarray:
        """The player's last sequence in their treeplex, at a street's nodes: `[run_out, line]`."""
        entered = self.last_moves[player][lines]
        decision = self.tree.parent[entered]
        action = entered - self.tree.first_child[decision]
        places = self.places(self.run_outs(street))[:, None]
        return np.where(entered > 0, 1 + self.moves[player].at(decision, places) + action, 0)

    def decisions(self, player: int) -> tuple[np.ndarray, np.ndarray]:
        """For each of the player's decisions, the sequence before it and its number of actions."""
        parents, actions = np.zeros((2, self.count(player)), np.int64)
        for street in range(self.last_street + 1):
            lines = self.lines_of(player, street)
            points = self.points[player].at(lines, self.places(self.run_outs(street))[:, None])
            parents[points] = self.last_sequences(player, lines, street)
            actions[points] = self.tree.children[lines]
        return parents, actions

    def _last_entered_by(self, mover: int) -> np.ndarray:
        """`[line]`, the line that the mover's last move or deal led to; 0 if there was none."""
        last = np.where(self.tree.mover == mover, np.arange(len(self.streets)), 0)
        for level in self.tree.levels[1:]:
            last[level] = np.where(last[level] > 0, last[level], last[self.tree.parent[level]])
        return last

    @functools.cached_property
    def _groups(self) -> list[np.ndarray]:
        """For each card to come, a label that lines share if they repeat together for that card.

        Those are the lines of one depth below one deal. They lie side by side.
        """
        lines = np.arange(len(self.streets))
        levels = self.tree.levels
        depths = np.repeat(np.arange(len(levels)), [level.stop - level.start for level in levels])
        last_deal = self._last_entered_by(CHANCE)
        groups = []
        for card in range(self.last_street):
            deal_before = last_deal[self.tree.parent[last_deal]]
            deal = np.where(self.streets == card + 1, last_deal, deal_before)
            # A line that comes before this card is a group by itself.
            groups.append(np.where(self.streets > card, depths * len(lines) + deal, -1 - lines))
        return groups

    def _numbering(self, counted: np.ndarray) -> Numbering:
        """The running sum of a number for each line, with each line once for each run-out."""
        totals = counted * self._copies
        before = np.cumsum(totals) - totals
        first = np.zeros_like(before)
        covered = np.zeros_like(before)
        strides = np.zeros((len(before), MOST_CARDS), np.int64)
        run_outs = 1
        for card, labels in enumerate(self._groups):
            # On the way to a line's first node, the groups before its own are passed whole, but
            # only on one of the run-outs so far.
            is_start = np.append(True, labels[1:] != labels[:-1])
            starts = np.flatnonzero(is_start)
            group = np.cumsum(is_start) - 1
            first += (before[starts[group]] - covered) // run_outs
            covered = before[starts[group]]

            # From one card to the next, the count grows by one copy of the group.
            run_outs *= len(self.deck) - card
            one_copy = np.add.reduceat(totals, starts)[group] // run_outs
            strides[:, card] = np.where(self.streets > card, one_copy, 0)
        return Numbering(first + (before - covered) // run_outs, strides)


class SpotTreeplex(Treeplex):
    """A player's tree of decisions. It lists them only when asked, since a flop has millions."""

    def __init__(self, nodes: Nodes, player: int) -> None:
        self._nodes, self._player = nodes, player
        self.hands = nodes.hands[player]
        self.size = nodes.rows(player)

    @functools.cached_property
    def _decisions(self) -> tuple[np.ndarray, np.ndarray]:
        return self._nodes.decisions(self._player)

    @functools.cached_property
    def parent(self) -> np.ndarray:  # type: ignore[override]
        parents, _ = self._decisions
        return parents

    @functools.cached_property
    def actions(self) -> np.ndarray:  # type: ignore[override]
        _, actions = self._decisions
        return actions

    @functools.cached_property
    def layout(self) -> Layout:
        rows = self._nodes.rows(0) + self._nodes.rows(1)
        if rows > MAX_PLAIN_ROWS:
            raise TooLargeError(
                f"this spot is too large for that: its policy has {rows:,} rows, and the limit is "
                f"{MAX_PLAIN_ROWS:,}. At this size you can solve on a CPU with a variant of CFR "
                "whose rule treats each action by itself, evaluate a policy, and differentiate "
                "kj.expected_value and kj.game_value"
            )
        return super().layout
