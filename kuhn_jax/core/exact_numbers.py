"""The numbers on a game's history tree, on the host and in float64 whatever JAX's precision."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from kuhn_jax.core.batch import map_runs, own_axes
from kuhn_jax.core.checks import is_traced
from kuhn_jax.core.game import Game, locks
from kuhn_jax.core.indexing import take
from kuhn_jax.core.shape import LOCK, Shape
from kuhn_jax.core.tree import CHANCE, HistoryTree, path_products


class TreeNumbers(NamedTuple):
    """What host code needs to know of a game beside its history tree.

    Attributes:
        chance: the probability of each chance edge.
        payoffs: `[terminal, player]`.
        chance_reach: for each terminal, the probability of chance's moves and the locked ones.
    """

    chance: np.ndarray
    payoffs: np.ndarray
    chance_reach: np.ndarray


class ListedNumbers(NamedTuple):
    """A game's numbers written out on its history tree, with the game's batch axes first."""

    chance: Any  # by chance edge
    payoffs: Any  # by terminal and player
    locks: dict[str, Any]  # as in the game's own numbers


def listed_numbers(game: Game) -> ListedNumbers:
    """The game's numbers on its history tree, in JAX's precision. They may be traced."""
    # A game that was given as a tree holds these lists already, so nothing need be compiled.
    lists = game.shape.listed(game.numbers)
    if lists is None:
        lists = _worked_out(game)
    chance, payoffs = lists
    own_locks = {name: x for name, x in game.numbers.items() if name.startswith(LOCK)}
    return ListedNumbers(chance, payoffs, own_locks)


@jax.jit
def _worked_out(game: Game) -> tuple[Any, Any]:
    def one(game: Game) -> tuple[Any, Any]:
        return game.shape.all_chance(game.numbers), game.shape.all_payoffs(game.numbers)

    return map_runs(one, (game,), (own_axes(game),))


def with_reach(shape: Shape, listed: ListedNumbers) -> TreeNumbers:
    """Add how likely chance and the locks make each terminal. Host arrays stay on the host."""
    xp: Any = jnp if is_traced(listed) else np
    tree, batch = shape.tree, listed.payoffs.shape[:-2]
    # The root, chance's edges, and each player's rows, in the order of `tree.edge_index`.
    moves = [np.ones((*batch, 1)), listed.chance]
    for player, actions in enumerate(tree.actions):
        lock = listed.locks.get(f"{LOCK}{player}", np.ones((*batch, actions.sum())))
        moves.append(xp.where(lock < 0, 1, lock))  # A free move counts as certain.
    by_node = take(xp.concatenate(moves, axis=-1).T, tree.edge_index)
    reach = take(path_products(by_node, tree.parent), tree.terminals).T
    return TreeNumbers(listed.chance, listed.payoffs, reach)


def free_tree(game: Game) -> HistoryTree:
    """The history tree with locked decisions as chance's. Their infosets stay, without nodes."""
    tree = game.shape.tree
    for player, lock in enumerate(locks(game)):
        if lock is None:
            continue
        first_rows = np.cumsum(tree.actions[player]) - tree.actions[player]
        infoset_is_locked = np.asarray(lock)[first_rows] >= 0
        own_nodes = np.flatnonzero(tree.player == player)
        locked_nodes = own_nodes[infoset_is_locked[tree.infoset[own_nodes]]]
        movers = tree.player.copy()
        movers[locked_nodes] = CHANCE
        tree = dataclasses.replace(tree, player=movers)
    return tree


def in_float64(game: Game) -> Game:
    """The game with its numbers as NumPy arrays of float64."""
    return jax.tree.map(lambda x: np.array(x, np.float64), game)


def listed_in_float64(game: Game) -> ListedNumbers:
    """`listed_numbers` on the host, in float64."""
    with jax.enable_x64(True):
        return jax.tree.map(np.asarray, listed_numbers(in_float64(game)))


def exact_numbers(game: Game) -> TreeNumbers:
    """The odds, the payoffs and each terminal's chance reach, on the host and in float64."""
    return with_reach(game.shape, listed_in_float64(game))
