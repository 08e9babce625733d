"""From the moves that a user types to a node of a spot."""

import re
from collections.abc import Sequence

from kuhn_jax.analysis.holdem.spot import Place, Spot
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.tree import CHANCE, TERMINAL
from kuhn_jax.games.poker.holdem import cards


def find_place(spot: Spot, line: str) -> Place:
    place = Place(0)
    for word in re.findall(r"[^\s,>\[\]]+", cards.plain(line).replace("all-in", "all_in")):
        children, before = spot.lines.children(place.line), spot.name(place)
        if spot.mover(place.line) == TERMINAL:
            raise InputError(f"the hand is over after {before!r}")
        if spot.mover(place.line) != CHANCE:
            names = [spot.lines.move_names[child] for child in children]
            texts = [spot.texts[child] for child in children]
            place = Place(children[pick_move(word, names, texts, before)], place.dealt)
            continue
        if not re.fullmatch("(10|[2-9tjqka])[cdhs]", word):
            raise InputError(f"no move {word!r} after {before!r}; give a river card, such as 2s")
        (card,) = cards.read_cards(word)
        if card in spot.board + place.dealt:
            raise InputError(f"duplicate card: {cards.CARD_NAMES[card]} is on the board")
        place = Place(children[0], (*place.dealt, card))
    return place


def pick_move(word: str, names: Sequence[str], texts: Sequence[str], line: str) -> int:
    """A move by its name; a lone `bet_1` may be called `bet`."""
    for spellings in (names, [name.partition("_")[0] for name in names]):
        if spellings.count(word) == 1:
            return spellings.index(word)
    known = ", ".join(
        name if text == name else f"{name} ({text})" for name, text in zip(names, texts)
    )
    where = f"after {line!r}" if line else "at the start"
    raise InputError(f"no move {word!r} {where}; give {known}")
