"""The kinds of flop and of run-out that players speak of."""

import collections
from collections.abc import Sequence

from kuhn_jax.games.poker.holdem.cards import RANKS

_ACE, _TEN = RANKS.index("A"), RANKS.index("T")
_STRAIGHTS = [{_ACE, 0, 1, 2, 3}, *({*range(low, low + 5)} for low in range(9))]

_SUITS = ("rainbow", "two-tone", "monotone")
_PAIRS = ("unpaired", "paired", "trips")
_HIGH_CARDS = ("ace-high", "king-high", "queen-high", "jack-high", "ten-high or lower")
_CONNECTED = ("straight possible", "no straight possible")
FLOP_KINDS = (*_HIGH_CARDS, *_SUITS, *_PAIRS, *_CONNECTED)
RUN_OUT_KINDS = ("flush card", "pairs the board", "straight card", "overcard", "blank")


def flop_kinds(flop: Sequence[int]) -> tuple[str, ...]:
    """A flop's kind by its high card, by its suits, by its pairs, and by its straights."""
    ranks = {card // 4 for card in flop}
    suits = {card % 4 for card in flop}
    return (
        _HIGH_CARDS[_ACE - max(*ranks, _TEN)],
        _SUITS[3 - len(suits)],
        _PAIRS[3 - len(ranks)],
        "straight possible" if _straight_hands(ranks) else "no straight possible",
    )


def run_out_kind(before: Sequence[int], card: int) -> str:
    """The first of `RUN_OUT_KINDS` that fits a card which falls on a board.

    A flush card is at least the third of its suit. A straight card gives a straight to some hand
    that had none.
    """
    ranks = {earlier // 4 for earlier in before}
    suits = collections.Counter(earlier % 4 for earlier in before)
    rank, suit = divmod(card, 4)
    if suits[suit] >= 2:
        return "flush card"
    if rank in ranks:
        return "pairs the board"
    if _straight_hands(ranks | {rank}) > _straight_hands(ranks):
        return "straight card"
    if rank > max(ranks):
        return "overcard"
    return "blank"


def _straight_hands(board: set[int]) -> set[tuple[int, int]]:
    """The pairs of ranks that make a straight with the board's ranks."""
    gaps = [straight - board for straight in _STRAIGHTS if len(straight - board) <= 2]
    hands = ((high, low) for high in range(13) for low in range(high + 1))
    return {hand for hand in hands if any(gap <= {*hand} for gap in gaps)}
