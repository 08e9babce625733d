"""Goofspiel, the game of pure strategy (Ross, 1971)."""

import functools
import math
from typing import Any

import jax.numpy as jnp
import numpy as np

from kuhn_jax.core import checks
from kuhn_jax.core.game import Game, make_game
from kuhn_jax.core.registry import Vector
from kuhn_jax.core.tree import CHANCE, check_size
from kuhn_jax.games.levels import LevelBuilder
from kuhn_jax.games.narrators.tallied import GoofspielNarrator

_RESULTS = ("lost", "tied", "won")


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
    checks.one_of("order", order, ("descending", "ascending", "random"))
    check_size(math.factorial(cards) ** (3 if order == "random" else 2))
    worth = np.arange(1.0, cards + 1) if prizes is None else checks.real("prizes", prizes)
    if worth.shape[-1:] != (cards,):
        raise checks.ArgumentError(
            f"prizes must hold {cards} numbers, not shape {worth.shape}", "prizes"
        )
    shape, chance, takers = _tree(cards, checks.one_of("bids", bids, ("hidden", "open")), order)
    xp: Any = jnp if checks.is_traced(worth) else np
    lead = (takers * worth[..., None, :]).sum(-1)
    won = lead / 2
    if checks.one_of("scoring", scoring, ("win", "points")) == "win":
        won = xp.sign(lead) * (abs(lead) > 1e-6 * abs(worth).max(-1, keepdims=True))
    return make_game(shape, chance=chance, payoffs=xp.stack([won, -won], -1))


@functools.lru_cache(maxsize=8)
def _tree(cards: int, bids: str, order: str) -> tuple:
    """Its tallies say who took each prize: 1 for player 0, −1 for player 1, 0 for neither."""
    builder, names = LevelBuilder("goofspiel", 2), [str(k + 1) for k in range(cards)]
    unused = np.ones((1, 3, cards), bool)  # each player's cards, and the prizes
    takers, latest = np.zeros((1, cards), np.int8), np.zeros((1, 3), int)

    def pick(row: int, mover: int) -> None:
        nonlocal unused, takers, latest
        source, card = builder.move(mover, names, unused[:, row])
        unused, takers, latest = unused[source], takers[source], latest[source]
        unused[np.arange(len(card)), row, card], latest[:, row] = False, card

    for turn in range(cards):
        if turn == cards - 1:
            latest = unused.argmax(2)
        else:
            if order == "random":
                pick(2, CHANCE)
                for player in (0, 1):
                    builder.show(player, [f"[{name}]" for name in names], latest[:, 2])
            else:
                latest[:, 2] = turn if order == "ascending" else cards - 1 - turn
                unused[:, 2, latest[0, 2]] = False
            pick(0, 0)
            pick(1, 1)
        result = np.sign(latest[:, 0] - latest[:, 1])
        takers[np.arange(len(result)), latest[:, 2]] = result
        for player in (0, 1) * (turn < cards - 2):
            if bids == "open":
                builder.show(player, [f"against {name}" for name in names], latest[:, 1 - player])
            else:
                builder.show(player, _RESULTS, 1 + result * (1 - 2 * player))
    builder.end(takers)
    return builder.build(functools.partial(GoofspielNarrator, bids=bids, order=order))
