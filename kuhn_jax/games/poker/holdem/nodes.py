"""How people spell a node of a hold'em spot, for `--node` and for locks.

A spelling lists the moves and the cards since the spot began, as in "check bet_1 call 2s check".
A card may stand in brackets, as it does in a policy table's labels. A lone `bet_1` may be called
`bet`. In a lock, `*`, `turn` or `river` in place of a card stands for every card.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.core.checks import is_traced
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.core.tree import CHANCE, TERMINAL
from kuhn_jax.games.poker.holdem import cards
from kuhn_jax.games.poker.holdem.cards import CARD_NAMES, STREETS
from kuhn_jax.games.poker.holdem.shape import SpotShape
from kuhn_jax.games.public import PublicTree

ANY_CARD = -1
ANY_MOVES = "..."  # Only a lock takes this word.
_CARDS = {name.lower(): card for card, name in enumerate(CARD_NAMES)}


class SpotNode(NamedTuple):
    """A node of the betting tree, `shape.lines.public`, and the cards dealt on the way to it."""

    line: int
    cards: tuple[int, ...] = ()


class NoSuchMove(InputError):
    """A word fits none of a decision's actions."""


def read_node(game: Game, text: str, *, any_card: bool = False) -> SpotNode:
    """The node that a text spells. It may be a decision, the deal of a card, or an ending.

    With `any_card`, the text may leave a card open, and that card is then `ANY_CARD`.
    """
    tree, node = _betting_tree(game), SpotNode(0)
    for word in words_of(text):
        mover = tree.tree.player[node.line]
        children = tree.children(node.line)
        if mover == TERMINAL:
            raise InputError(f"the hand is over after {spell_node(game, node)!r}")
        if mover == CHANCE:
            card = read_card(game, node, word, any_card)
            node = SpotNode(children[0], (*node.cards, card))
        else:
            node = SpotNode(children[read_move(game, node, word)], node.cards)
    return node


def read_decision(game: Game, text: str, *, any_card: bool = False) -> SpotNode:
    """The node that a text spells, which must be one where a player acts."""
    node = read_node(game, text, any_card=any_card)
    mover = _betting_tree(game).tree.player[node.line]
    if mover == CHANCE:
        cause = f"name the {_next_street(game, node)} card next, as in 2s"
    elif mover == TERMINAL:
        cause = "the hand is over"
    else:
        return node
    raise InputError(f"nobody acts after {spell_node(game, node)!r}: {cause}")


def read_move(game: Game, node: SpotNode, word: str) -> int:
    """Which of a decision's actions a word names."""
    tree = _betting_tree(game)
    children = tree.children(node.line)
    names = [tree.move_names[child] for child in children]
    fitting = moves_named(word, names)
    if len(fitting) == 1:
        return fitting[0]
    if not game.batch_shape and not is_traced(game):
        texts = game.shape.move_texts(game.numbers)  # type: ignore[attr-defined]
        # A size that the stack caps keeps its name, such as bet_1, but the tree shows it as all-in.
        shoves = [place for place, child in enumerate(children) if "all-in" in texts[child]]
        if shoves and words_of(word) == ["all_in"]:
            return shoves[0]
        names = [
            name if texts[child] == name else f"{name} ({texts[child]})"
            for name, child in zip(names, children)
        ]
    advice = f"give {', '.join(names)}"
    if fitting:
        raise InputError(f"{word!r} has several sizes {_where(game, node)}; {advice}")
    raise NoSuchMove(f"no move {word!r} {_where(game, node)}; {advice}")


def move_named(word: str, names: Sequence[str]) -> int | None:
    """The place of a move among `names`. A word without its number must fit only one of them."""
    fitting = moves_named(word, names)
    return fitting[0] if len(fitting) == 1 else None


def moves_named(word: str, names: Sequence[str]) -> list[int]:
    """The places of the moves that fit a word. `bet` fits `bet_1` and `bet_2`."""
    word = "_".join(words_of(word))
    return [place for place, name in enumerate(names) if word in (name, name.partition("_")[0])]


def spell_node(game: Game, node: SpotNode) -> str:
    """A node as labels spell it, such as "bet_1 call [2s] check".

    A card that is open, or that the node does not list, is spelled by its street: "[river]".
    """
    tree, words, dealt = _betting_tree(game), [], 0
    for step in tree.tree.path(node.line):
        if tree.tree.mover[step] != CHANCE:
            words.append(tree.move_names[step])
            continue
        card = node.cards[dealt] if dealt < len(node.cards) else ANY_CARD
        dealt += 1
        words.append(f"[{_streets(game)[dealt] if card == ANY_CARD else CARD_NAMES[card]}]")
    return " ".join(words)


def words_of(text: str) -> list[str]:
    """The moves and cards of a spelling, in lower case."""
    text = re.sub(r"\ball[\s-]?in\b", "all_in", cards.plain(str(text)))
    text = re.sub(r"\b(?:all|any|every)[\s_-]+(turn|river)s?\b", r"\1", text)
    return re.findall(r"[^\s,>\[\]]+", text.replace(ANY_MOVES, f" {ANY_MOVES} "))


def read_card(game: Game, node: SpotNode, word: str, any_card: bool) -> int:
    """The card that a word names at a deal."""
    street = _next_street(game, node)
    if any_card and word in ("*", "any", street, street + "s"):
        return ANY_CARD
    card = _CARDS.get(word.replace("10", "t"))
    if card is None:
        advice = f"a {street} card, such as 2s"
        if any_card:
            advice += f", or * for every {street}"
        raise InputError(f"no move {word!r} {_where(game, node)}; give {advice}")
    boards = game.numbers["board"]
    is_on_every_board = not is_traced(boards) and (np.asarray(boards) == card).any(-1).all()
    if is_on_every_board or card in node.cards:
        raise InputError(f"duplicate card: {CARD_NAMES[card]} is on the board")
    return card


def is_spot(game: Game) -> bool:
    """Hold'em spots have their own locks, analyses and commands. This is the one test for them."""
    return isinstance(game.shape, SpotShape)


def _betting_tree(game: Game) -> PublicTree:
    shape: Any = game.shape
    if not is_spot(game):
        raise InputError(f"nodes and grids belong to hold'em spots, and {game.name} is not one")
    return shape.lines.public


def _streets(game: Game) -> tuple[str, ...]:
    return STREETS[game.numbers["board"].shape[-1] - 3 :]


def _next_street(game: Game, node: SpotNode) -> str:
    return _streets(game)[1 + len(node.cards)]


def _where(game: Game, node: SpotNode) -> str:
    return f"after {spell_node(game, node)!r}" if node.line else "at the start"
