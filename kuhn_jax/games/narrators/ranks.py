"""Poker with one private card each: the deck, the deal and the showdown."""

from typing import TYPE_CHECKING

import numpy as np

from kuhn_jax.core.narrator import Term
from kuhn_jax.display.numbers import amount, fraction, given
from kuhn_jax.display.text import capitalized, listing
from kuhn_jax.games.narrators.poker import PokerNarrator

if TYPE_CHECKING:
    from kuhn_jax.games.poker.ranks import RanksShape

_LISTED_CARDS = 6
_TITLES = {
    "kuhn": "Kuhn poker",
    "akq": "The AKQ game of poker",
    "von_neumann": "Von Neumann's poker",
    "leduc": "Leduc poker",
    "clairvoyance": "The clairvoyance game of poker",
    "jam_or_fold": "Jam-or-fold poker",
}
_SPOKEN = {
    "T": "the 10",
    "J": "the Jack",
    "Q": "the Queen",
    "K": "the King",
    "A": "the Ace",
    "air": "air",
    "catcher": "the bluff-catcher",
    "nuts": "the nuts",
}
_HAND_TERMS = {
    "nuts": Term("The nuts", "A hand that beats every other."),
    "air": Term("Air", "A hand that loses to every other."),
    "catcher": Term("Bluff-catcher", "A hand that beats a bluff, and loses to a value bet."),
}


class RanksNarrator(PokerNarrator):
    shape: "RanksShape"

    @property
    def title(self) -> str:
        return _TITLES.get(self.shape.name, "One-card poker")

    @property
    def kinds_of_card(self) -> int:
        return self.shape.hands

    @property
    def deals_numbers(self) -> bool:
        shape = self.shape
        is_even = not any(name in self.numbers for name in shape.odds)
        is_numbered = shape.hand_names[0] == "0"
        has_board = shape.lines.betting.board_cards > 0
        return is_numbered and is_even and shape.rules.deck.copies is None and not has_board

    def face(self, hand: int) -> str:
        if self.deals_numbers:
            return amount(hand / self.shape.hands)
        name = self.shape.hand_names[hand]
        return "10" if name == "T" else name

    def hand(self, hand: int) -> str:
        if self.deals_numbers:
            return self.face(hand)
        return self.board_card(self.shape.hand_names[hand])

    def board_card(self, name: str) -> str:
        return _SPOKEN.get(name, f"the {name}")

    def hands(self, first: int, last: int) -> str:
        if self.deals_numbers and first != last:
            return f"{self.face(first)} to {self.face(last + 1)}"
        if last > first + 1 and self.face(first).isdecimal() and self.face(last).isdecimal():
            return f"a card from {self.face(first)} to {self.face(last)}"
        return super().hands(first, last)

    def glossary(self) -> list[Term]:
        named = [term for name, term in _HAND_TERMS.items() if name in self.shape.hand_names]
        return super().glossary() + named

    def rules(self) -> list[str]:
        deal = " ".join([self._deck(), *self._weights(), *self._ranges()])
        return [deal, self._forced_bets(), self.betting_rules(), self._ending(), *self.rake_rules()]

    def _deck(self) -> str:
        ranks = self.shape.hands
        copies = self.shape.rules.deck.copies
        everyone = f"Each of the {self.shape.players} players is dealt"
        if self.deals_numbers:
            return (
                f"{everyone} a random number from 0 to 1, which only they see. The higher number "
                f"is the stronger hand. Here the numbers come in {ranks:,} equal steps."
            )
        if ranks <= _LISTED_CARDS:
            cards = f"From weak to strong, they are {listing(list(map(self.hand, range(ranks))))}."
        else:
            cards = f"The weakest is {self.hand(0)}, and the strongest is {self.hand(ranks - 1)}."
        if self.shape.rules.deck.held:
            return f"There are {ranks} possible hands. {cards}"
        if copies is None:
            deck = f"There are {ranks:,} kinds of card, and any number of each may be dealt."
        elif copies == 1:
            deck = f"The deck has {ranks:,} cards."
        else:
            deck = f"The deck has {ranks:,} kinds of card, and {copies} of each kind."
        return f"{deck} {cards} {everyone} one card, which only they see."

    def _weights(self) -> list[str]:
        weights = self.numbers.get("weights")
        if weights is None or np.ptp(weights) == 0:
            return []
        told = "Some cards are dealt more often than others."
        if len(weights) > _LISTED_CARDS:
            return [told]
        each = [f"{fraction(weight)} for {self.hand(hand)}" for hand, weight in enumerate(weights)]
        rule = "The chance of a deal is in proportion to the product of its cards' weights"
        return [told, f"{rule}: {listing(each)}."]

    def _ranges(self) -> list[str]:
        """What each player may hold, in a game that deals them from different ranges."""
        if "ranges" not in self.numbers:
            return []
        chances = np.array(self.shape.hand_weights(self.numbers))
        # If two players may want the same card, one's card changes the other's chances.
        is_shared = (chances > 0).sum(0).max() > 1
        are_true_chances = self.shape.rules.deck.copies is None or not is_shared
        told = []
        for name, own in zip(self.players, chances):
            held = np.flatnonzero(own).tolist()
            if len(held) == 1:
                holds = f"always holds {self.hand(held[0])}"
            elif len(held) > _LISTED_CARDS:
                holds = f"is dealt from a range of {len(held):,} cards"
            elif are_true_chances:
                each = [f"{self.hand(k)} with probability {fraction(own[k])}" for k in held]
                holds = f"secretly holds {listing(each, 'or')}"
            else:
                each = [f"{self.hand(k)} with weight {fraction(own[k])}" for k in held]
                holds = f"secretly holds {listing(each, 'or')}"
            told.append(f"{capitalized(name)} {holds}.")
        return told

    def _forced_bets(self) -> str:
        told, ante = [], self.numbers["ante"]
        if ante:
            chips = "1 chip" if ante == 1 else f"{given(ante)} chips"
            told.append(
                f"Before the deal, each player puts {chips} into the pot. That is the ante."
            )
        blinds = zip(self.players, self.numbers.get("blinds", ()))
        posts = [f"{name} must bet {given(blind)}" for name, blind in blinds]
        if posts:
            name = "That is the blind" if len(posts) == 1 else "Those are the blinds"
            told.append(f"Before the deal, {listing(posts)}. {name}.")
        return " ".join(told)

    def _ending(self) -> str:
        shape = self.shape
        board_cards = self.shape.lines.betting.board_cards
        told = []
        if board_cards:
            rounds = listing([str(number + 2) for number in range(board_cards)])
            noun = "round" if board_cards == 1 else "rounds"
            told.append(f"Before {noun} {rounds}, a card is turned face up on the board.")
        if shape.players == 2:
            told.append("If a player folds, the other takes the pot.")
        else:
            told.append("If all players but one fold, that one takes the pot.")
        told.append("Otherwise there is a showdown.")
        can_match = shape.rules.deck.copies != 1
        if board_cards == 1 and can_match:
            told.append(
                "A card of the same kind as the board's makes a pair, and takes the pot. Without "
                "a pair, the highest card does."
            )
        elif board_cards and can_match:
            told.append(
                "The card that matches the board most often takes the pot. Between cards that "
                "match it equally often, or not at all, the higher one does."
            )
        else:
            told.append("The strongest hand takes the pot.")
        if shape.rules.deck.copies == 1:
            told.append("No two hands are equal, so there is never a tie.")
        else:
            told.append("Equal hands tie, and split the pot.")
        return " ".join(told)
