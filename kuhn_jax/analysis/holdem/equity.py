"""What each hand would win if both players checked to the end."""

import numpy as np
from jaxtyping import Float

from kuhn_jax.analysis.holdem.spot import DECK, WHOLE_BOARD, Spot


def pots_won(
    spot: Spot, player: int, dealt: tuple[int, ...], reach: Float[np.ndarray, " other"]
) -> Float[np.ndarray, "card hand"]:
    """How much of the range `reach` each hand beats, if each card of the deck comes next.

    A tie counts half. On the river no card comes, and there is a single row.
    """
    boards = spot.to_the_river(dealt)
    won = boards.showdowns(player).won(reach * boards.live[1 - player]) * boards.live[player]
    new_cards = boards.dealt[:, len(dealt) :]
    if new_cards.size == 0:
        return won
    by_card = (new_cards == np.arange(DECK)[:, None, None]).any(axis=2) @ won
    if new_cards.shape[1] == 2:
        # Either of two new cards can be the turn, and the other is then one river among many.
        by_card /= spot.unseen(len(dealt) + 1)
    return by_card


def whatever_comes(
    spot: Spot, dealt: tuple[int, ...], won: Float[np.ndarray, "card hand"]
) -> Float[np.ndarray, " hand"]:
    """The mean of `pots_won` over the next card."""
    if len(spot.board) + len(dealt) == WHOLE_BOARD:
        return won[0]
    return won.sum(axis=0) / spot.unseen(len(dealt))
