"""Heads-up no-limit hold'em, from the flop, the turn or the river on."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from kuhn_jax.core import checks
from kuhn_jax.core.checks import ArgumentError, joined
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, make_game
from kuhn_jax.core.registry import FREE_FORM, ONE_OWN_AXIS, Vector
from kuhn_jax.core.tree import TooLargeError
from kuhn_jax.games.poker.betting import lines_of
from kuhn_jax.games.poker.holdem import cards
from kuhn_jax.games.poker.holdem.card_removal import Facing
from kuhn_jax.games.poker.holdem.cards import COMBOS
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.games.poker.holdem.node_rows import MOST_CARDS, Nodes
from kuhn_jax.games.poker.holdem.range_text import range_weights
from kuhn_jax.games.poker.holdem.shape import SpotRules, spot_shape, spot_stakes
from kuhn_jax.games.poker.holdem.tree_options import (
    read_tree_options,
    streets_from,
    threshold_numbers,
)
from kuhn_jax.games.poker.holdem.typed_sizes import check_typed_sizes
from kuhn_jax.games.poker.shape import with_rake

MAX_LINES = 10_000
MAX_HANDS_TIMES_NODES = 30_000_000  # on a turn or a river
MAX_FLOP_ROWS = 4_000_000_000

Text = Annotated[str | Sequence[Any] | Mapping[str, Any], FREE_FORM]
BetSizes = Annotated[Vector | str | Mapping[str, Any], FREE_FORM]
Donks = Annotated[bool | str | Sequence[Any] | Mapping[str, Any], FREE_FORM, ONE_OWN_AXIS]
RaiseCaps = Annotated[int | Mapping[str, int], FREE_FORM]


def holdem(
    board: Text,
    oop_range: Text,
    ip_range: Text,
    pot: ArrayLike,
    stack: ArrayLike,
    bet_sizes: BetSizes = (0.75,),
    raise_sizes: BetSizes = (1.0,),
    raises: RaiseCaps = 1,
    all_in: bool = False,
    *,
    donk: Donks = True,
    all_in_threshold: ArrayLike = 0.0,
    rake: ArrayLike = 0.0,
    rake_cap: ArrayLike | None = None,
    keep_blocked: bool = False,
) -> Game:
    """A heads-up hold'em spot on the flop, the turn or the river, with exact card removal.

    Player 0 is out of position, and acts first on each street. A payoff is the chips taken from
    the middle less those put in from here on, so without rake the two add up to the pot.

    Args:
        board: three to five cards, as in "AhTd7c". A list of boards is a batch.
        oop_range: player 0's range: text as in `range_weights`, or a list of texts; or weights
            `[*batch, 1326]`; or a mapping from text to the weight, perhaps traced, that scales it.
        ip_range: player 1's.
        pot: the chips in the middle.
        stack: what each player has behind. A wager that reaches it is all-in.
        bet_sizes: parts of the pot along the last axis, or text: "70%", "100c" for chips, "a" for
            all-in, "e" for geometric, "2e200%" for geometric over two streets but at most 200% of
            the pot. A mapping sets them apart for "oop", "ip", "flop", "turn", "river", or a pair
            such as "ip_river". A typed number from 10 up is refused: write "25%".
        raise_sizes: likewise, on top of a call, where the pot includes that call; "2.5x" raises to
            that multiple of the last bet. A raise is lifted to the minimum raise. A typed 2.5 is
            refused: write "2.5x" or "250%".
        raises: how many may follow a street's opening bet: one number, or a mapping by street.
        all_in: whether to add a shove wherever a bet or a raise is allowed.
        donk: whether player 0 may open a street with a bet after ending the last one by calling.
            It may also be the sizes of such bets, or a mapping by street.
        all_in_threshold: a bet or raise becomes all-in if the stack left after a call would be at
            most this part of the pot after that call.
        rake: the part of the final pot that its winner gives up, as 0.05 or "5%". An uncalled bet
            is not raked.
        rake_cap: the most that is raked from one pot.
        keep_blocked: whether policies keep rows for combos that the board blocks, so that every
            board shares one shape.

    Returns:
        A game in chips, batched over boards, ranges, amounts and rows of sizes. Its `value` is the
        EV of the player out of position.

    >>> spot = kj.games.holdem("Ks9h7d4c2s", "KK,33", "QQ", pot=100, stack=100, bet_sizes=[1])
    >>> round(float(kj.solve(spot, kj.solvers.dcfr()).value), 2)
    50.0
    """
    boards = _boards(board)
    on_board = (boards[..., None] == np.arange(52)).any(-2)
    live = ~on_board[..., COMBOS].any(-1)
    numbers = {
        "pot": checks.real("pot", pot, above=0),
        "stack": checks.real("stack", stack, above=0),
    }
    numbers, held = with_rake(numbers, rake, rake_cap), []
    keeps = checks.flag("keep_blocked", keep_blocked)
    for seat, given in zip(SEATS, (oop_range, ip_range)):
        weights, named = _range(f"{seat}_range", given)
        held.append(np.flatnonzero(named & (keeps | live.reshape(-1, len(COMBOS)).any(0))))
        numbers[f"{seat}_weights"] = weights[..., held[-1]]

    streets = streets_from(boards.shape[-1])
    options = read_tree_options(streets, bet_sizes, raise_sizes, raises, all_in, donk)
    numbers |= {"bet_sizes": options.bet_sizes, "raise_sizes": options.raise_sizes}
    numbers |= threshold_numbers(all_in_threshold)
    numbers |= {"dead_money": numbers["pot"] / 2, "board": boards.astype(float)}
    checks.broadcastable(numbers, {k: 1 for k in numbers if re.search("board|sizes|weights", k)})
    _check_ranges(boards, live, held, [numbers[f"{seat}_weights"] for seat in SEATS])

    lines = lines_of(options.betting, spot_stakes(numbers), MAX_LINES)
    can_come = (keeps | ~on_board.reshape(-1, 52).all(0)) & (len(streets) > 1)
    listed = tuple(tuple(own.tolist()) for own in held)
    rules = SpotRules(lines, listed, tuple(np.flatnonzero(can_come).tolist()), "rake" in numbers)
    shape = spot_shape(rules)
    _check_size(shape.nodes)
    return make_game(shape, **numbers)


# A sweep's runs must not depend on which other boards it has.
holdem.in_sweeps = {"keep_blocked": True}  # type: ignore[attr-defined]
# A sweep turns a config's numbers into arrays, so it checks them first, as they were typed.
holdem.check_typed = check_typed_sizes  # type: ignore[attr-defined]


def _boards(given: Any) -> np.ndarray:
    """`[*batch, card]`. A list of single cards is one board."""
    texts = np.array(given, object)
    if not texts.size or not all(isinstance(text, str) for text in texts.flat):
        raise ArgumentError(f'board must be text such as "AhTd7c4d2s", not {given!r}', "board")
    try:
        boards = list(map(cards.read_cards, texts.flat))
    except InputError as error:
        raise ArgumentError(f"board: {error}", "board") from None
    if texts.ndim == 1 and {*map(len, boards)} == {1}:
        return _boards(" ".join(texts))
    for text, board in zip(texts.flat, boards):
        if len(board) not in (3, 4, 5):
            cause = "give a flop (3 cards), a turn (4) or a river (5)"
            raise ArgumentError(f"board: {text!r} has {len(board)} cards; {cause}", "board")
    if len({*map(len, boards)}) > 1:
        raise ArgumentError("board: a batch must be all flops, all turns or all rivers", "board")
    return np.reshape(boards, (*texts.shape, -1))


def _range(name: str, given: Any) -> tuple[Any, np.ndarray]:
    """The weights `[*batch, 1326]`, and which combos may have any."""
    try:
        if isinstance(given, Mapping):
            weights: Any = np.zeros(len(COMBOS))
            named = weights > 0
            for text, scale in given.items():
                own, scale = range_weights(text), checks.real(str(text), scale, at_least=0)
                xp: Any = jnp if checks.is_traced((weights, scale)) else np
                weights, named = (
                    xp.where(own > 0, scale[..., None] * own, weights),
                    named | (own > 0),
                )
            return weights, named
        if isinstance(given, str | int):
            weights = range_weights(str(given))
        elif isinstance(given, list | tuple) and any(isinstance(x, str | list) for x in given):
            weights = joined([_range(name, x)[0] for x in given] or [np.zeros(0)], 0, new=True)
        else:
            weights = checks.real("its weights", given, at_least=0)
        if weights.shape[-1:] != (len(COMBOS),):
            raise InputError(f"give text, or weights for 1,326 combos, not shape {weights.shape}")
    except InputError as error:
        raise ArgumentError(f"{name}: {str(error).removeprefix(name + ': ')}", name) from None
    if checks.is_traced(weights):
        return weights, np.ones(len(COMBOS), bool)
    return weights, weights.reshape(-1, len(COMBOS)).any(0)


def _check_ranges(
    boards: np.ndarray, live: np.ndarray, held: list[np.ndarray], weights: list[Any]
) -> None:
    has = [live[..., own] & (checks.is_traced(x) or x > 0) for own, x in zip(held, weights)]
    batch = np.broadcast_shapes(*(x.shape[:-1] for x in has))
    has = [np.broadcast_to(x, (*batch, x.shape[-1])) for x in has]

    def refuse(wrong: np.ndarray, name: str, cause: str) -> None:
        if wrong.any():
            board = np.broadcast_to(boards, (*batch, boards.shape[-1]))[wrong][0]
            shown = "".join(cards.CARD_NAMES[card] for card in board)
            raise ArgumentError(cause.format(shown), name)

    for seat, own in zip(SEATS, has):
        cause = f"{seat}_range is empty: no combo with a weight is left on the board {{}}"
        refuse(~own.any(-1), f"{seat}_range", cause)
    meets = Facing(*held).compatible(has[1].T.astype(float)).T
    cause = "the ranges have no compatible pair on the board {}: all their combos share a card"
    refuse(~(has[0] & (meets > 0)).any(-1), "ip_range", cause)


def _check_size(nodes: Nodes) -> None:
    """Whether a solve fits into this machine's memory is checked when it starts."""
    if nodes.last_street == MOST_CARDS:
        rows = nodes.rows(0) + nodes.rows(1)
        if rows > MAX_FLOP_ROWS:
            raise TooLargeError(
                f"the tree is too large: its policy has {rows:,} rows, which would take "
                f"{8 * rows / 1e9:,.0f} GB of memory to solve, and the limit is {MAX_FLOP_ROWS:,}; "
                "use fewer sizes or raises, on the river first"
            )
    elif len(nodes) * max(nodes.hands) > MAX_HANDS_TIMES_NODES:
        raise TooLargeError(
            f"the tree is too large: {max(nodes.hands):,} combos times {len(nodes):,} nodes is "
            f"past the limit of {MAX_HANDS_TIMES_NODES:,}; use fewer sizes or raises"
        )
