"""Every way that a small game can go, with what it pays. In poker that is the betting tree."""

from collections.abc import Iterator
from typing import NamedTuple

from kuhn_jax.analysis.explain.words import narrator_of
from kuhn_jax.core.game import Game
from kuhn_jax.core.tree import CHANCE, TERMINAL


class Move(NamedTuple):
    """`is_last_choice` says that no other move follows it in the list of those on offer."""

    mover: str
    name: str
    is_last_choice: bool


class Step(NamedTuple):
    """A node of the tree. `then` is who moves next, or at an ending what it pays."""

    moves: tuple[Move, ...]
    then: str
    is_ending: bool


def steps(game: Game, limit: int) -> list[Step]:
    """The nodes, depth first; none if there are more than `limit`."""
    narrator = narrator_of(game)
    outline = narrator.outline(limit)
    if outline is None:
        return []
    tree = outline.tree

    def from_node(node: int, moves: tuple[Move, ...]) -> Iterator[Step]:
        player = int(tree.player[node])
        if player == TERMINAL:
            yield Step(moves, outline.results[node], is_ending=True)
            return
        mover = "chance" if player == CHANCE else narrator.players[player]
        yield Step(moves, mover, is_ending=False)
        children = range(tree.first_child[node], tree.first_child[node] + tree.children[node])
        for child in children:
            move = Move(mover, outline.moves[child], is_last_choice=child == children[-1])
            yield from from_node(child, (*moves, move))

    return list(from_node(0, ()))
