"""Hold'em hands by the names that players give them: sets, top pair, flush draws and so on.

A class counts only what the hole cards add to the board. So A7 on K K 7 is second pair and not two
pair, and a hand that plays the board is nothing. Every hand has one made class, and before the
river it may have draws beside it.

- A pair is top pair or second pair by its place among the board's distinct ranks. A pocket pair
  between those two ranks counts as second pair, since it beats that and loses to top pair.
- An open-ender has two or more ranks that give it a straight, so a double gutshot is one.
- A hand has no draw to what it already beats: a flush has no straight draw.
"""

import re
from typing import NamedTuple

import numpy as np

from kuhn_jax.core.errors import InputError
from kuhn_jax.games.poker.holdem import cards
from kuhn_jax.games.poker.holdem.cards import COMBOS, Category

MADE_HANDS = (
    "straight flush",
    "quads",
    "full house",
    "flush",
    "straight",
    "set",
    "trips",
    "two pair",
    "overpair",
    "top pair",
    "second pair",
    "weak pair",
    "ace high",
    "nothing",
)
DRAWS = ("flush draw", "open-ender", "gutshot")
CLASSES = MADE_HANDS + DRAWS
BLOCKED = -1

_OTHER_NAMES = {
    "four of a kind": "quads",
    "boat": "full house",
    "middle pair": "second pair",
    "2nd pair": "second pair",
    "air": "nothing",
    "open-ended": "open-ender",
    "open-ended straight draw": "open-ender",
    "oesd": "open-ender",
}
_ACE = 1 << 12  # as a set of ranks


class HandClasses(NamedTuple):
    """The classes of some combos on some boards. Each field is `[*board, combo]`."""

    made: np.ndarray  # a place in `MADE_HANDS`, or `BLOCKED` if the combo holds a board card
    flush_draw: np.ndarray
    open_ender: np.ndarray
    gutshot: np.ndarray

    def members(self, name: str) -> np.ndarray:
        """Which combos are in one of the `CLASSES`."""
        if name in MADE_HANDS:
            return self.made == MADE_HANDS.index(name)
        return dict(zip(DRAWS, (self.flush_draw, self.open_ender, self.gutshot)))[name]


def classify(board: np.ndarray | list[int], combos: np.ndarray | None = None) -> HandClasses:
    """The classes on a board `[*board, card]` of 3 to 5 cards, of all 1,326 combos or of some."""
    hole = COMBOS if combos is None else COMBOS[combos]
    board = np.asarray(board, int)[..., None, :]
    suits_of_board = cards.ranks_by_suit(board)
    suits_of_hole = cards.ranks_by_suit(hole)
    suits = [shared | own for shared, own in zip(suits_of_board, suits_of_hole)]
    hand = cards.best_five(suits)
    is_live = sum(shared & own for shared, own in zip(suits_of_board, suits_of_hole)) == 0
    made = np.where(is_live, _made_hands(hand, board, hole), BLOCKED)

    can_draw = is_live & (board.shape[-1] < 5)
    has_four_of_a_suit = np.any(
        [(np.bitwise_count(both) == 4) & (own > 0) for both, own in zip(suits, suits_of_hole)], 0
    )
    flush_draw = can_draw & has_four_of_a_suit & (hand.category < Category.FLUSH)
    outs = _ranks_that_give_a_straight(cards.rank_set(board), cards.rank_set(hole))
    outs = np.where(can_draw & (hand.category < Category.STRAIGHT), outs, 0)
    return HandClasses(made, flush_draw, open_ender=outs >= 2, gutshot=outs == 1)


def _made_hands(hand: cards.BestFive, board: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """Sets of ranks are bit masks here, so a higher rank is a larger number."""
    alone = cards.best_five(cards.ranks_by_suit(board))
    improves = (hand.category > alone.category) | (hand.made > alone.made)
    improves |= (hand.category == Category.FULL_HOUSE) & (hand.kickers > alone.kickers)

    def makes(category: Category) -> np.ndarray:
        return improves & (hand.category == category)

    board_ranks = cards.rank_set(board)
    hole_ranks = cards.rank_set(hole)
    top_rank = cards.highest(board_ranks, 1)
    second_rank = cards.highest(board_ranks & ~top_rank, 1)
    has_pairs = np.isin(hand.category, (Category.PAIR, Category.TWO_PAIR))
    own_pairs = np.where(has_pairs, hand.made & hole_ranks, 0)
    is_pocket_pair = np.bitwise_count(hole_ranks) == 1

    # The board makes the rest of these hands, so an ace can only play as a high card.
    high_cards = np.where(hand.category == Category.HIGH_CARD, hand.made, hand.kickers)
    ace_plays = (high_cards & hole_ranks & _ACE) > 0

    conditions = {
        "straight flush": makes(Category.STRAIGHT_FLUSH),
        "quads": makes(Category.QUADS),
        "full house": makes(Category.FULL_HOUSE),
        "flush": makes(Category.FLUSH),
        "straight": makes(Category.STRAIGHT),
        "set": makes(Category.THREE_OF_A_KIND) & is_pocket_pair,
        "trips": makes(Category.THREE_OF_A_KIND),
        "two pair": np.bitwise_count(own_pairs) == 2,
        "overpair": own_pairs > top_rank,
        "top pair": own_pairs == top_rank,
        "second pair": (own_pairs > 0) & (own_pairs >= second_rank),
        "weak pair": own_pairs > 0,
        "ace high": ace_plays,
    }
    places = [MADE_HANDS.index(name) for name in conditions]
    return np.select(list(conditions.values()), places, MADE_HANDS.index("nothing"))


def _ranks_that_give_a_straight(board_ranks: np.ndarray, hole_ranks: np.ndarray) -> np.ndarray:
    """How many ranks would give a better straight than the board would then have alone."""
    count = np.zeros(np.broadcast_shapes(board_ranks.shape, hole_ranks.shape), int)
    for rank in range(len(cards.RANKS)):
        next_board = board_ranks | 1 << rank
        count += cards.straight_height(next_board | hole_ranks) > cards.straight_height(next_board)
    return count


def class_named(text: str) -> str | None:
    """The one of the `CLASSES` that a text such as "Top pairs" or "flush_draw" names, if any."""
    names = {name: name for name in CLASSES} | _OTHER_NAMES
    for spelling, name in names.items():
        letters = _letters(spelling)
        if _letters(text) in (letters, letters + "s", letters + "es"):
            return name
    return None


def classes_named(text: str) -> tuple[str, ...]:
    """The classes in a text such as "sets", "top pair+" or "weak pair or worse"; else none."""
    parts = re.fullmatch(r"(.*?)\s*(\+|or better|or worse)?\s*", text.lower(), re.DOTALL)
    assert parts is not None
    name, extent = class_named(parts[1]), parts[2]
    if name is None:
        return ()
    if extent is None:
        return (name,)
    if name in DRAWS:
        raise InputError(f"{text.strip()!r}: draws have no order; list those that you mean")
    place = MADE_HANDS.index(name)
    return MADE_HANDS[place:] if extent == "or worse" else MADE_HANDS[: place + 1]


def _letters(text: str) -> str:
    return re.sub(r"[\s_-]", "", cards.plain(text))
