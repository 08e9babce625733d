"""What all poker games share: the betting, and the words for it."""

import functools
import re
from typing import TYPE_CHECKING, Any

import numpy as np

from kuhn_jax.core.labels import Labels
from kuhn_jax.core.narrator import Outline, Term
from kuhn_jax.core.tree import CHANCE
from kuhn_jax.display.numbers import given
from kuhn_jax.display.text import listing
from kuhn_jax.games.narrators.hands import HandsNarrator

if TYPE_CHECKING:
    from kuhn_jax.games.poker.shape import PokerShape

_NUMBERED_SIZE = re.compile(r"(bet|raise)_\d+")
_WAGERS = ("bet", "raise", "all_in")
_LISTED_WAGERS = 6
_MOVE_TERMS = {
    "check": Term("Check", "Put nothing in, and stay in the hand."),
    "bet": Term("Bet", "Put more chips into the pot. To stay in, the others must match them."),
    "call": Term("Call", "Match a bet, and so stay in the hand."),
    "raise": Term("Raise", "Match a bet, and bet more on top of it."),
    "all-in": Term("All-in", "Bet all the chips that you have. It is also called a jam."),
    "fold": Term("Fold", "Give up, and lose what you have put into the pot so far."),
}


class PokerNarrator(HandsNarrator):
    shape: "PokerShape"
    unit = "chips"

    @functools.cached_property
    def _move_texts(self) -> list[str]:
        """The move into each node of the betting tree, with its amount: "raise to 4"."""
        return self.shape.move_texts(self.numbers)

    @functools.cached_property
    def labels(self) -> tuple[Labels, ...]:
        """A numbered size gets its amount: "bet_2 (0.5)"."""
        public, names = self.shape.public, []
        for name, (line, _) in zip(public.move_names, public.states):
            names.append(_with_amount(name, self._move_texts[line]))
        return self.shape.labels if names == public.move_names else self.shape.labels_with(names)

    def moment(self, player: int, infoset: int, *, with_amounts: bool = True) -> str:
        public = self.shape.public
        node = self.public_node(player, infoset)
        path = public.tree.path(node)
        events = [self._event(step, with_amounts) for step in path]
        if not events:
            return "acting first"
        wagers = [step for step in path if public.move_names[step].startswith(_WAGERS)]
        if not wagers or "fold" not in self.shape.labels[player].actions[infoset]:
            return f"after {listing(events)}"
        facing = f"facing {self._event(wagers[-1], with_amounts)}"
        # With three players or more, others may have answered the wager already.
        earlier = events[:-1] if wagers[-1] == node else events
        return f"{facing}, after {listing(earlier)}" if earlier else facing

    def _event(self, node: int, with_amounts: bool) -> str:
        """The move into a public node as a noun: "a bet"."""
        public = self.shape.public
        name = public.move_names[node]
        if public.tree.mover[node] == CHANCE:
            return f"{self.board_card(name)} on the board"
        if name == "all_in":
            return "an all-in"
        if not _NUMBERED_SIZE.fullmatch(name):
            return f"a {name}"
        if not with_amounts:
            return name
        line, _ = public.states[node]
        text = self._move_texts[line].replace("bet ", "bet of ").replace("all-in ", "bet of ")
        return f"a {text}"

    def board_card(self, name: str) -> str:
        """A board card in a sentence."""
        return name

    def move(self, node: int) -> str:
        if self.shape.tree.mover[node] == CHANCE:
            return self.shape.move_name(node)
        return self._move_texts[self._lines[node]]

    def pots(self) -> np.ndarray:
        return self.shape.pots(self.numbers)[self._lines]

    @functools.cached_property
    def _lines(self) -> np.ndarray:
        """For each node of the history tree, its node in the betting tree."""
        return self.shape.line_at(np.arange(len(self.shape.tree.parent)))

    def outline(self, limit: int) -> Outline | None:
        """The betting tree, in which the deal of any board card is one move."""
        lines = self.shape.lines.public
        if len(lines.tree.parent) > limit:
            return None
        moves = []
        for name, text in zip(lines.move_names, self._move_texts):
            moves.append(_with_amount(name, text) if _NUMBERED_SIZE.fullmatch(name) else text)
        results = {node: self._result(node) for node in lines.tree.terminals.tolist()}
        return Outline(lines.tree, moves, results)

    def _result(self, line: int) -> str:
        table = self.shape.lines.public.states[line]
        winner = table.active[0]
        paid: Any = np.asarray(self.shape.amounts(self.numbers))[None, list(table.chips)]
        wins = np.arange(self.shape.players)[None] == winner
        won = given(float(self.shape.settled(self.numbers, paid, wins)[0, winner]))
        if len(table.active) == 1:
            return f"{self.players[winner]} wins {won}"
        return f"showdown, the best hand wins {won}"

    def glossary(self) -> list[Term]:
        terms = [
            Term("Hand", "What a player holds. It also means one game, from the deal to the end."),
            Term("Pot", "The chips in the middle, which the winner takes."),
        ]
        if np.any(self.numbers.get("ante", 0)):
            terms.append(Term("Ante", "What every player must put into the pot before the deal."))
        if "blinds" in self.numbers:
            terms.append(Term("Blind", "A bet that a player must make before the deal."))
        made = {text.partition(" ")[0] for text in self._move_texts}
        terms += [term for word, term in _MOVE_TERMS.items() if word in made]
        return [
            *terms,
            Term("Showdown", "When the betting is over, those still in show their cards."),
            Term("Value bet", "A bet with a strong hand, in the hope that a weaker one calls."),
            Term("Bluff", "A bet with a weak hand, in the hope that a stronger one folds."),
        ]

    def betting_rules(self) -> str:
        """Who begins, what may be wagered, and how a round ends."""
        lines = self.shape.lines.public
        rounds = self.shape.rounds
        told = []
        if rounds > 1:
            told.append(f"There are {rounds} rounds of betting.")
        first = lines.tree.player[0]
        if first >= 0:
            options = _choice([self._move_texts[node] for node in lines.children(0)])
            told.append(f"Player {first} acts first, and may {options}.")
        if any(name == "check" for name in lines.move_names):
            told.append(self._after_a_check())
        told.append("A player who faces a bet may fold or call.")
        for street in range(rounds):
            told += self._wagers_in(street)
        if "stack" in self.numbers:
            told.append(f"Each player has a stack of {given(self.numbers['stack'])} to play with.")
        return " ".join(told)

    def _after_a_check(self) -> str:
        ending = "the round" if self.shape.rounds > 1 else "the betting"
        if self.shape.lines.betting.check_ends_round:
            return f"A check ends {ending} at once."
        return f"After a check, the next player may check or bet. If all check, {ending} is over."

    def _wagers_in(self, street: int) -> list[str]:
        """The raises of a round; and its bets, unless the first player's options gave those."""
        lines = self.shape.lines.public
        bets, raises, most = [], [], 0
        for node, name in enumerate(lines.move_names):
            before = lines.states[lines.tree.parent[node]]
            if name.startswith(_WAGERS) and before.street == street:
                most = max(most, before.raises + 1)
                if before.raises:
                    raises.append(self._move_texts[node])
                elif street > 0:
                    bets.append(self._move_texts[node])
        place = f"In round {street + 1}, a" if self.shape.rounds > 1 else "A"
        told = []
        if bets:
            told.append(f"{place} player may {_choice(bets)}.")
            place = "A"
        if raises:
            cap = f"The round has at most {most} bets and raises in all."
            told.append(f"{place} player who faces a bet may also {_choice(raises)}. {cap}")
        return told

    def rake_rules(self) -> list[str]:
        if not self.shape.raked:
            return []
        share = given(100 * self.numbers["rake"])
        cap = self.numbers.get("rake_cap", np.inf)
        limit = f", but at most {given(cap)}" if np.isfinite(cap) else ""
        return [
            f"The house takes {share}% of the pot{limit}. That is the rake. A bet that nobody "
            "calls goes back without being raked."
        ]


class HoldemNarrator(PokerNarrator):
    title = "Texas hold'em"

    def rules(self) -> list[str]:
        return [
            "Each of the two players holds two hidden cards from their range. The pot starts at "
            f"{given(self.numbers['pot'])}. Before each later round, a card is added to the board.",
            self.betting_rules(),
            "If a player folds, the other takes the pot. At a showdown, each makes the best five "
            "cards from their own two and the board. The better hand takes the pot, and equal "
            "hands split it.",
            *self.rake_rules(),
        ]

    def hand(self, hand: int) -> str:
        return self.face(hand)


def _with_amount(name: str, text: str) -> str:
    if not _NUMBERED_SIZE.fullmatch(name):
        return name
    _, _, amount = text.partition(" ")
    return f"{name} ({amount})"


def _choice(moves: list[str]) -> str:
    """Moves as verbs to choose from: "check, bet 1 or go all-in for 5"."""
    verbs = [move.replace("all-in", "go all-in for") for move in dict.fromkeys(moves)]
    if len(verbs) > _LISTED_WAGERS:
        verbs[_LISTED_WAGERS:] = ["wager one of several other amounts"]
    return listing(verbs, "or")
