"""Many nodes in one entry of a lock, as in `"top pair: ... river ... bet"`.

The dots stand for any moves. They also pass over cards, until the pattern has named one.
So "... bet" is on any street, and "... turn ... bet" is on the turn alone.
A move without its number, such as `bet`, stands for each of its sizes.
"""

from collections.abc import Iterator

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.tree import CHANCE
from kuhn_jax.formats.locks.holdem.seat_lock import SeatLock
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.games.poker.holdem.nodes import (
    ANY_CARD,
    ANY_MOVES,
    SpotNode,
    moves_named,
    read_card,
    words_of,
)


def is_pattern(text: str) -> bool:
    return ANY_MOVES in words_of(text)


def decisions_matching(lock: SeatLock, text: str) -> list[SpotNode]:
    """The player's decisions that a pattern stands for, in the order of the tree."""
    movers = lock.shape.lines.public.tree.player
    matches = _Matcher(lock).ends(SpotNode(0), tuple(words_of(text)), has_named_a_card=False)
    found = sorted({node for node in matches if movers[node.line] == lock.player})
    if not found:
        raise InputError(
            f"{SEATS[lock.player]} has no decision after {text.strip()!r}; "
            'write the moves as in "... river ... bet"'
        )
    return found


class _Matcher:
    def __init__(self, lock: SeatLock) -> None:
        self._game, self._betting = lock.game, lock.shape.lines.public

    def ends(
        self, node: SpotNode, words: tuple[str, ...], has_named_a_card: bool
    ) -> Iterator[SpotNode]:
        """Each node to which the words lead from this one."""
        if not words:
            yield node
            return
        word, later = words[0], words[1:]
        children = self._betting.children(node.line)
        is_deal = self._betting.tree.player[node.line] == CHANCE

        if word == ANY_MOVES:
            yield from self.ends(node, later, has_named_a_card)
            if not is_deal:
                for child in children:
                    yield from self.ends(SpotNode(child, node.cards), words, has_named_a_card)
            elif not has_named_a_card:
                dealt = SpotNode(children[0], (*node.cards, ANY_CARD))
                yield from self.ends(dealt, words, has_named_a_card)
        elif is_deal:
            card = self._card(node, word)
            if card is not None:
                dealt = SpotNode(children[0], (*node.cards, card))
                yield from self.ends(dealt, later, has_named_a_card=True)
        else:
            names = [self._betting.move_names[child] for child in children]
            for place in moves_named(word, names):
                yield from self.ends(SpotNode(children[place], node.cards), later, has_named_a_card)

    def _card(self, node: SpotNode, word: str) -> int | None:
        """The card that a word names, or None if it is a move or a card that cannot come here."""
        try:
            return read_card(self._game, node, word, any_card=True)
        except InputError:
            return None
