"""The scale from 0 to 1 on which many ranked hands are told, from the weakest to the strongest."""

import weakref
from collections.abc import MutableMapping
from typing import Any

import jax
import numpy as np

from kuhn_jax.analysis.playout import Playout
from kuhn_jax.core.exact_numbers import in_float64
from kuhn_jax.core.game import Game
from kuhn_jax.core.points import points
from kuhn_jax.core.policy import uniform_policy
from kuhn_jax.core.tree import CHANCE

_MANY_HANDS = 20

_decks: MutableMapping[Game, list[np.ndarray]] = weakref.WeakKeyDictionary()


def is_told_on_a_scale(game: Game) -> bool:
    """Whether the hands are ranked, and so many that their places say more than their names."""
    if not game.shape.original.has_cutoffs:
        return False
    return any(len(point.hands) > _MANY_HANDS for point in points(game.shape, 0))


def heads_up_sums(game: Game) -> Any:
    """The game's `HeadsUp`, or None. It computes in float64 where JAX is set to that."""
    return game.shape.heads_up_sums(in_float64(game).numbers)


def deck_of(game: Game, player: int) -> np.ndarray:
    """Each hand's share of the player's deck."""
    if game not in _decks:
        with jax.enable_x64(True):
            sums = heads_up_sums(game)
        _decks[game] = _decks_from_the_tree(game) if sums is None else sums.decks
    return _decks[game][player]


def edges_of(game: Game, player: int) -> np.ndarray:
    """Hand k lies between the edges k and k + 1 on the scale."""
    deck = deck_of(game, player)
    return np.concatenate([[0], np.cumsum(deck) / deck.sum()])


def _decks_from_the_tree(game: Game) -> list[np.ndarray]:
    playout = Playout(game, uniform_policy(game))
    tree, decks = playout.tree, []
    by_chance = playout.reach(tree.mover == CHANCE)
    for player, labels in enumerate(game.shape.labels):
        assert labels.hand is not None
        nodes = np.flatnonzero(tree.player == player)
        by_infoset = np.bincount(tree.infoset[nodes], by_chance[nodes], len(labels.hand))
        # Later moves of chance only divide a hand's probability, so the largest is the deal's.
        deck = np.zeros(labels.hand.max() + 1)
        np.maximum.at(deck, labels.hand, by_infoset)
        decks.append(deck / deck.sum())
    return decks
