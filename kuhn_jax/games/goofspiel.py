"""Goofspiel, the game of pure strategy (Ross, 1971)."""

import functools
import math

import numpy as np

from kuhn_jax.core import checks
from kuhn_jax.core.game import Game, make_game
from kuhn_jax.core.registry import Vector
from kuhn_jax.core.tree import CHANCE, check_size
from kuhn_jax.games.levels import LevelBuilder, Moved, TalliedTree
from kuhn_jax.games.narrators.tallied import GoofspielNarrator

_RESULTS = ("lost", "tied", "won")
_PRIZES = 2  # Their pile comes after the two players' own.


def goofspiel(
    cards: int = 4,
    *,
    bids: str = "hidden",
    order: str = "descending",
    scoring: str = "win",
    prizes: Vector | None = None,
) -> Game:
    """Goofspiel: both bid a card for each prize in turn. The higher takes it, and a tie neither.

    The tree is OpenSpiel's, with player 0 bidding first and unseen. The last, forced round has no
    nodes.

    Args:
        cards: each player has the cards from 1 to this, and there are as many prizes.
        bids: "hidden" if players learn only who won, or "open".
        order: of the prizes: "descending", "ascending" or "random".
        scoring: "win" pays 1, 0 or −1 by total points, and "points" pays half their difference.
        prizes: what the prizes are worth, along the last axis; by default 1, 2, 3, ...

    Returns:
        A zero-sum game in wins or in points, batched over the leading axes of `prizes`.

    >>> kj.games.goofspiel().shape.rows
    348
    """
    cards = checks.count("cards", cards, 2, 13)
    checks.one_of("bids", bids, ("hidden", "open"))
    checks.one_of("order", order, ("descending", "ascending", "random"))
    checks.one_of("scoring", scoring, ("win", "points"))
    shuffles = 3 if order == "random" else 2
    check_size(math.factorial(cards) ** shuffles)
    worth = np.arange(1.0, cards + 1) if prizes is None else checks.real("prizes", prizes)
    if worth.shape[-1:] != (cards,):
        message = f"prizes must hold {cards} numbers, not shape {worth.shape}"
        raise checks.ArgumentError(message, "prizes")

    tree = _tree(cards, bids, order)
    xp = checks.numpy_for(worth)
    lead = (tree.tallies * worth[..., None, :]).sum(-1)
    if scoring == "points":
        won = lead / 2
    else:
        is_only_rounding = abs(lead) <= 1e-6 * abs(worth).max(-1, keepdims=True)
        won = xp.where(is_only_rounding, 0.0, xp.sign(lead))
    return make_game(tree.shape, chance=tree.chance, payoffs=xp.stack([won, -won], -1))


class _Plays:
    """The state at each frontier node. There are three piles: each player's, and the prizes."""

    def __init__(self, cards: int) -> None:
        self.unused = np.ones((1, 3, cards), bool)  # `[node, pile, card]`
        self.latest = np.zeros((1, 3), int)  # the card that last left each pile
        self.takers = np.zeros((1, cards), np.int8)  # by prize

    def draw(self, pile: int, moved: Moved) -> None:
        self.unused = self.unused[moved.source]
        self.latest = self.latest[moved.source]
        self.takers = self.takers[moved.source]
        self.unused[np.arange(len(moved.action)), pile, moved.action] = False
        self.latest[:, pile] = moved.action

    def settle(self) -> np.ndarray:
        """Award the latest prize. The result is 1 if player 0 takes it, −1 if player 1, or 0."""
        result = np.sign(self.latest[:, 0] - self.latest[:, 1])
        self.takers[np.arange(len(result)), self.latest[:, _PRIZES]] = result
        return result


@functools.lru_cache(maxsize=8)
def _tree(cards: int, bids: str, order: str) -> TalliedTree:
    """Its tallies say who took each prize: 1 for player 0, −1 for player 1, 0 for neither."""
    builder = LevelBuilder("goofspiel", 2)
    plays = _Plays(cards)
    names = [str(card + 1) for card in range(cards)]
    for turn in range(cards - 1):
        if order == "random":
            plays.draw(_PRIZES, builder.move(CHANCE, names, plays.unused[:, _PRIZES]))
            for player in (0, 1):
                builder.show(player, [f"[{name}]" for name in names], plays.latest[:, _PRIZES])
        else:
            prize = turn if order == "ascending" else cards - 1 - turn
            plays.latest[:, _PRIZES] = prize
            plays.unused[:, _PRIZES, prize] = False
        for player in (0, 1):
            plays.draw(player, builder.move(player, names, plays.unused[:, player]))
        result = plays.settle()
        if turn == cards - 2:
            break  # No decision follows, so nobody needs to be told.
        for player, own_result in enumerate((result, -result)):
            if bids == "open":
                other_bid = plays.latest[:, 1 - player]
                builder.show(player, [f"against {name}" for name in names], other_bid)
            else:
                builder.show(player, _RESULTS, 1 + own_result)

    # One card is left in each pile.
    plays.latest = plays.unused.argmax(axis=2)
    plays.settle()
    builder.end(plays.takers)
    return builder.build(functools.partial(GoofspielNarrator, bids=bids, order=order))
