"""Every way that a hand can go, with what it pays: the betting tree, or else the whole tree."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.core.exact_numbers import exact_numbers, in_float64
from kuhn_jax.core.game import Game
from kuhn_jax.core.tree import CHANCE, TERMINAL, HistoryTree
from kuhn_jax.games.poker.shape import PokerShape


class Step(NamedTuple):
    """A node: the moves up to it, whether each was the last choice on offer, and what follows."""

    moves: tuple[str, ...]
    last: tuple[bool, ...]
    then: str
    ends: bool


def steps(game: Game, limit: int) -> list[Step]:
    """Depth first; none if there are more than `limit`. Any board card is one move."""
    shape = game.shape
    tree = shape.lines.public.tree if isinstance(shape, PokerShape) else shape.tree
    if len(tree.parent) > limit:
        return []
    names, endings = _poker(game, shape) if isinstance(shape, PokerShape) else _general(game, tree)

    def below(node: int, moves: tuple[str, ...], last: tuple[bool, ...]) -> Iterator[Step]:
        mover = int(tree.player[node])
        then = endings.get(node) or ("chance" if mover == CHANCE else f"player {mover}")
        yield Step(moves, last, then, mover == TERMINAL)
        children = range(tree.first_child[node], tree.first_child[node] + tree.children[node])
        for child in children:
            yield from below(child, (*moves, names[child]), (*last, child == children[-1]))

    return list(below(0, (), ()))


def _poker(game: Game, shape: PokerShape) -> tuple[list[str], dict[int, str]]:
    numbers, lines, endings = in_float64(game).numbers, shape.lines.public, {}
    amounts = np.asarray(shape.amounts(numbers))
    for node in lines.tree.terminals.tolist():
        table = lines.states[node]
        wins = np.arange(shape.players) == table.active[0]
        paid: Any = amounts[None, list(table.chips)]
        won = shape.settled(numbers, paid, wins[None])[0, wins.argmax()]
        who = f"player {table.active[0]}" if len(table.active) == 1 else "showdown, the best hand"
        endings[node] = f"{who} wins {won:g}"
    names = [
        f"{name} ({text.partition(' ')[2]})" if name[-1:].isdigit() else text
        for name, text in zip(lines.move_names, shape.move_texts(numbers))
    ]
    return names, endings


def _general(game: Game, tree: HistoryTree) -> tuple[list[str], dict[int, str]]:
    paid = (", ".join(f"{x + 0.0:g}" for x in own) for own in exact_numbers(game).payoffs)
    names = ["", *(game.shape.move_name(node) for node in range(1, len(tree.parent)))]
    return names, {node: f"pays {text}" for node, text in zip(tree.terminals.tolist(), paid)}
