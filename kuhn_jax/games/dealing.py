"""From a public tree and the players' hands to the history tree.

Chance deals to each player in turn. Each deal then gets a copy of the public tree, without the
nodes whose board cards cannot follow that deal.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kuhn_jax.core.memory import check_memory
from kuhn_jax.core.tree import CHANCE, HistoryTree, breadth_first, check_size

if TYPE_CHECKING:
    from kuhn_jax.games.public import HandsShape

NOT_YET = -1
"""Stands for a card that has not been dealt, and for the public node while hands are dealt."""


class Dealt(NamedTuple):
    """The history tree, with each node's cards (the players', then the board) and public node."""

    tree: HistoryTree
    cards: np.ndarray
    public_node: np.ndarray


class _Histories(NamedTuple):
    """Some nodes of the history tree. Parents are numbered over all such parts, end to end."""

    cards: np.ndarray
    public_node: np.ndarray
    parent: np.ndarray
    depth: np.ndarray


def deal(shape: "HandsShape") -> Dealt:
    *dealing, deals = _levels_of_the_deal(shape)
    playing = _copies_of_the_public_tree(shape, deals, first=sum(len(x.cards) for x in dealing))
    histories = _Histories(*map(np.concatenate, zip(*dealing, playing)))
    order, parent = breadth_first(histories.parent, histories.depth)
    cards = histories.cards[order]
    node = histories.public_node[order]

    public = shape.public.tree
    mover = np.where(node == NOT_YET, CHANCE, public.player[node])
    infoset = np.zeros(len(node), int)
    for player, held in enumerate(shape.held):
        own = np.flatnonzero(mover == player)
        hand = np.searchsorted(held, cards[own, player])
        infoset[own] = public.infoset[node[own]] * len(held) + hand
    actions = tuple(np.repeat(own, len(held)) for own, held in zip(public.actions, shape.held))

    # An outcome's name is that of the last card dealt. The board's names follow the hands'.
    last_column = (cards != NOT_YET).sum(1) - 1
    last_card = cards[np.arange(len(node)), last_column]
    outcome = np.where(last_column < shape.players, last_card, shape.hands + last_card)
    names = (*shape.hand_names, *shape.board_names)
    return Dealt(HistoryTree(parent, mover, infoset, actions, outcome, names), cards, node)


def _levels_of_the_deal(shape: "HandsShape") -> list[_Histories]:
    """The root, and then the nodes after each player has got a hand."""

    def level(cards: np.ndarray, parent: np.ndarray, depth: int) -> _Histories:
        return _Histories(cards, np.full(len(cards), NOT_YET), parent, np.full(len(cards), depth))

    columns = shape.players + shape.boards.shape[1]
    levels = [level(np.full((1, columns), NOT_YET, np.int32), np.zeros(1, int), 0)]
    first = 0
    for player, held in enumerate(shape.held):
        above = levels[-1].cards
        check_size(len(above) * max(len(held) - player, 1) * shape.public_nodes)
        cards = np.repeat(above, len(held), axis=0)
        cards[:, player] = np.tile(held, len(above))
        possible = np.flatnonzero(shape.can_deal(cards, player))
        levels.append(level(cards[possible], first + possible // len(held), player + 1))
        first += len(above)
    return levels


def _copies_of_the_public_tree(shape: "HandsShape", deals: _Histories, first: int) -> _Histories:
    """A copy of the public tree below each deal. The new nodes are numbered from `first` on."""
    public = shape.public.tree
    size = shape.public_nodes
    check_size(first + len(deals.cards) * size)
    check_memory(first + len(deals.cards) * size, shape.players)

    node = np.tile(np.arange(size), len(deals.cards))
    cards = np.repeat(deals.cards, size, axis=0)
    cards[:, shape.players :] = shape.boards[node]
    is_kept = np.ones(len(node), bool)
    for column in range(shape.players, cards.shape[1]):
        is_kept &= (cards[:, column] == NOT_YET) | shape.can_deal(cards, column)

    numbers = first + np.cumsum(is_kept) - 1
    roots = np.arange(len(node)) - node
    parent = numbers[roots + public.parent[node]]
    parent[node == 0] = deals.parent
    widths = [level.stop - level.start for level in public.levels]
    depth = shape.players + np.repeat(np.arange(len(widths)), widths)
    return _Histories(cards[is_kept], node[is_kept], parent[is_kept], depth[node[is_kept]])
