"""Reading and checking `holdem`'s board and ranges, each of which may be a batch."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from kuhn_jax.core import checks
from kuhn_jax.core.checks import ArgumentError, joined
from kuhn_jax.core.errors import InputError
from kuhn_jax.games.poker.holdem import cards
from kuhn_jax.games.poker.holdem.cards import COMBOS
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.games.poker.holdem.range_text import range_weights
from kuhn_jax.games.poker.holdem.showdowns import Meetings


class GivenRange(NamedTuple):
    weights: Any  # `[*batch, 1326]`, perhaps traced
    is_named: np.ndarray  # whether each combo may have a weight anywhere in the batch


def read_boards(given: Any) -> np.ndarray:
    """`[*batch, card]`. A list of single cards is one board."""
    texts = np.array(given, object)
    if not texts.size or not all(isinstance(text, str) for text in texts.flat):
        raise ArgumentError(f'board must be text such as "AhTd7c4d2s", not {given!r}', "board")
    try:
        boards = [cards.read_cards(text) for text in texts.flat]
    except InputError as error:
        raise ArgumentError(f"board: {error}", "board") from None
    lengths = {len(board) for board in boards}
    if texts.ndim == 1 and lengths == {1}:
        return read_boards(" ".join(texts))
    for text, board in zip(texts.flat, boards):
        if len(board) not in (3, 4, 5):
            cause = "give a flop (3 cards), a turn (4) or a river (5)"
            raise ArgumentError(f"board: {text!r} has {len(board)} cards; {cause}", "board")
    if len(lengths) > 1:
        raise ArgumentError("board: a batch must be all flops, all turns or all rivers", "board")
    return np.reshape(boards, (*texts.shape, -1))


def on_every_board(boards: np.ndarray) -> np.ndarray:
    """For each of the 52 cards, whether all boards of the batch have it."""
    return np.all(_has_card(boards).reshape(-1, 52), axis=0)


def live_on_some_board(boards: np.ndarray) -> np.ndarray:
    """For each of the 1,326 combos, whether any board of the batch leaves both its cards."""
    return np.any(_is_live(boards).reshape(-1, len(COMBOS)), axis=0)


def _has_card(boards: np.ndarray) -> np.ndarray:
    return (boards[..., None] == np.arange(52)).any(axis=-2)


def _is_live(boards: np.ndarray) -> np.ndarray:
    return ~np.any(_has_card(boards)[..., COMBOS], axis=-1)


def read_range(name: str, given: Any) -> GivenRange:
    """The argument `name`: text, a list of ranges, weights, or a mapping from text to weights."""
    try:
        if isinstance(given, Mapping):
            return _scaled_parts(given)
        if isinstance(given, str | int):
            weights = range_weights(str(given))
        elif isinstance(given, list | tuple) and any(isinstance(x, str | list) for x in given):
            weights = joined([read_range(name, member).weights for member in given], 0, new=True)
        else:
            weights = checks.real("its weights", given, at_least=0)
        if weights.shape[-1:] != (len(COMBOS),):
            raise InputError(f"give text, or weights for 1,326 combos, not shape {weights.shape}")
    except InputError as error:
        cause = str(error).removeprefix(f"{name}: ")
        raise ArgumentError(f"{name}: {cause}", name) from None
    if checks.is_traced(weights):
        return GivenRange(weights, np.ones(len(COMBOS), bool))
    return GivenRange(weights, np.any(weights.reshape(-1, len(COMBOS)), axis=0))


def _scaled_parts(parts: Mapping[Any, Any]) -> GivenRange:
    """A combo is named even if its scale is 0, so that there is a derivative in that scale."""
    weights: Any = np.zeros(len(COMBOS))
    is_named = np.zeros(len(COMBOS), bool)
    for text, given_scale in parts.items():
        own = range_weights(text)
        scale = checks.real(str(text), given_scale, at_least=0)
        weights = checks.numpy_for(weights, scale).where(own > 0, scale[..., None] * own, weights)
        is_named |= own > 0
    return GivenRange(weights, is_named)


def check_ranges(boards: np.ndarray, held: list[np.ndarray], weights: list[Any]) -> None:
    """Refuse a spot in which, on some board, no pair of hands can be dealt."""
    is_live = _is_live(boards)
    can_hold = []
    for combos, own in zip(held, weights):
        has_weight = True if checks.is_traced(own) else own > 0
        can_hold.append(is_live[..., combos] & has_weight)

    def first_board(is_wrong: np.ndarray) -> str:
        board = np.broadcast_to(boards, (*is_wrong.shape, boards.shape[-1]))[is_wrong][0]
        return "".join(cards.CARD_NAMES[card] for card in board)

    for seat, own in zip(SEATS, can_hold):
        is_empty = ~own.any(axis=-1)
        if is_empty.any():
            cause = f"no combo with a weight is left on the board {first_board(is_empty)}"
            raise ArgumentError(f"{seat}_range is empty: {cause}", f"{seat}_range")

    meets_another = Meetings(*held).met(can_hold[1].astype(float)) > 0
    has_no_pair = ~(can_hold[0] & meets_another).any(axis=-1)
    if has_no_pair.any():
        raise ArgumentError(
            f"the ranges have no compatible pair on the board {first_board(has_no_pair)}: "
            "all their combos share a card",
            "ip_range",
        )
