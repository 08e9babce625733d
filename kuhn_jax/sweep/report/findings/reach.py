"""How often play gets to each infoset, which is its weight in a mean over hands."""

from collections.abc import Sequence
from typing import Any, cast

import jax
import numpy as np

from kuhn_jax.core.exact_numbers import exact_numbers, in_float64
from kuhn_jax.core.game import Game
from kuhn_jax.core.tree import path_products
from kuhn_jax.games.poker.ranks import RanksShape

_ROUNDING = 1e-12  # card removal subtracts sums, which leaves this much where the answer is 0


def row_weights(game: Game, probabilities: np.ndarray) -> np.ndarray:
    """For each row of a policy table, a weight in proportion to how often its infoset is reached.

    Weights can be compared among the infosets that follow the same moves.
    """
    shape = game.shape
    ends = np.cumsum([treeplex.size for treeplex in shape.treeplexes])
    policy = np.split(np.asarray(probabilities, float), ends[:-1])
    reaches = (
        _by_hands(game, policy) if _is_one_card_heads_up(shape) else _by_histories(game, policy)
    )
    return np.concatenate(
        [reach[labels.row_infosets] for reach, labels in zip(reaches, shape.labels)]
    )


def _is_one_card_heads_up(shape: Any) -> bool:
    return (
        isinstance(shape, RanksShape) and shape.players == 2 and not shape.lines.betting.board_cards
    )


def _by_histories(game: Game, policy: Sequence[np.ndarray]) -> list[np.ndarray]:
    tree = game.shape.tree
    moves = np.concatenate([[1.0], exact_numbers(game).chance, *policy])
    reach = path_products(moves[tree.edge_index], tree.parent)
    return [
        np.bincount(tree.infoset[tree.player == player], reach[tree.player == player], len(actions))
        for player, actions in enumerate(tree.actions)
    ]


def _by_hands(game: Game, policy: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Heads-up poker can have too many histories to walk, so this keeps to the betting tree."""
    shape = cast(RanksShape, game.shape)
    with jax.enable_x64(True):
        weights = [np.asarray(own) for own in shape.hand_weights(in_float64(game).numbers)]
    weights = [own[held] for own, held in zip(weights, shape.held)]
    ranges = [_own_reach(shape, player, policy[player]) * weights[player] for player in (0, 1)]

    reaches = []
    for player in (0, 1):
        decisions = shape.public.tree.player == player
        own = ranges[player][decisions]
        other = ranges[1 - player][decisions]
        met = _compatible(shape, player, other)
        met[met < _ROUNDING * other.sum(1, keepdims=True)] = 0
        reaches.append((own * met).ravel())
    return reaches


def _own_reach(shape: RanksShape, player: int, policy: np.ndarray) -> np.ndarray:
    """`[node, hand]`: how often the player's own moves lead to each node of the betting tree."""
    tree, held = shape.public.tree, shape.held[player]
    factors = np.ones((len(tree.parent), len(held)))
    ends = np.cumsum(tree.actions[player]) * len(held)
    for node, rows in zip(np.flatnonzero(tree.player == player), np.split(policy, ends[:-1])):
        factors[shape.public.children(int(node))] = rows.reshape(len(held), -1).T
    return path_products(factors, tree.parent)


def _compatible(shape: RanksShape, player: int, other: np.ndarray) -> np.ndarray:
    """From the other's `[node, hand]` to the sum over the hands that each own hand can meet."""
    by_rank = np.zeros((len(other), shape.hands))
    by_rank[:, shape.held[1 - player]] = other
    blocked = by_rank / (shape.rules.deck.copies or np.inf)
    return (by_rank.sum(1, keepdims=True) - blocked)[:, shape.held[player]]
