"""The numbers on a game's history tree, on the host and in float64 whatever JAX's precision."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core.game import Game, locks
from kuhn_jax.core.indexing import take
from kuhn_jax.core.policy import in_locked
from kuhn_jax.core.tree import CHANCE, HistoryTree


class TreeNumbers(NamedTuple):
    chance: np.ndarray  # by chance edge
    payoffs: np.ndarray  # by terminal and player
    chance_reach: np.ndarray  # by terminal, locked moves included


@jax.jit
def tree_numbers(game: Game) -> tuple[Array, Array, Array]:
    """The fields of `TreeNumbers` for one game, traced."""
    shape, numbers = game.shape, game.numbers
    chance, reach = jnp.asarray(shape.all_chance(numbers)), shape.chance_reach(numbers)
    if any(lock is not None for lock in locks(game)):
        moves = [
            jnp.ones(treeplex.size) if lock is None else in_locked(lock, lock, 1)
            for treeplex, lock in zip(shape.treeplexes, locks(game))
        ]
        tree = shape.tree
        reach *= take(tree.reach(tree.probabilities(jnp.ones_like(chance), moves)), tree.terminals)
    return chance, jnp.asarray(shape.all_payoffs(numbers)), reach


def free_tree(game: Game) -> HistoryTree:
    """The history tree with locked decisions as chance's. Their infosets stay, without nodes."""
    tree = game.shape.tree
    for player, lock in enumerate(locks(game)):
        if lock is not None:
            actions, nodes = tree.actions[player], np.flatnonzero(tree.player == player)
            is_locked = np.asarray(lock)[np.cumsum(actions) - actions] >= 0
            movers = tree.player.copy()
            movers[nodes[is_locked[tree.infoset[nodes]]]] = CHANCE
            tree = dataclasses.replace(tree, player=movers)
    return tree


def in_float64(game: Game) -> Game:
    return jax.tree.map(lambda x: np.asarray(x, np.float64), game)


def exact_numbers(game: Game) -> TreeNumbers:
    with jax.enable_x64(True):
        return TreeNumbers(*map(np.asarray, tree_numbers(in_float64(game))))
