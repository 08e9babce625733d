"""Heads-up no-limit hold'em, from the flop, the turn or the river on."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from jax.typing import ArrayLike

from kuhn_jax.core import checks
from kuhn_jax.core.game import Game, make_game
from kuhn_jax.core.registry import FREE_FORM, ONE_OWN_AXIS, Vector
from kuhn_jax.core.tree import TooLargeError
from kuhn_jax.games.poker.betting import lines_of
from kuhn_jax.games.poker.holdem.boards_and_ranges import (
    check_ranges,
    live_on_some_board,
    on_every_board,
    read_boards,
    read_range,
)
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.games.poker.holdem.node_rows import MOST_CARDS, Nodes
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
_VECTORS = ("board", "bet_sizes", "raise_sizes", "oop_weights", "ip_weights")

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
    boards = read_boards(board)
    streets = streets_from(boards.shape[-1])
    keeps_blocked = checks.flag("keep_blocked", keep_blocked)
    can_come = np.ones(52, bool) if keeps_blocked else ~on_every_board(boards)

    numbers = {
        "pot": checks.real("pot", pot, above=0),
        "stack": checks.real("stack", stack, above=0),
    }
    numbers = with_rake(numbers, rake, rake_cap)
    held = []
    for seat, given in zip(SEATS, (oop_range, ip_range)):
        own = read_range(f"{seat}_range", given)
        has_rows = own.is_named if keeps_blocked else own.is_named & live_on_some_board(boards)
        held.append(np.flatnonzero(has_rows))
        numbers[f"{seat}_weights"] = own.weights[..., has_rows]

    options = read_tree_options(streets, bet_sizes, raise_sizes, raises, all_in, donk)
    numbers |= {"bet_sizes": options.bet_sizes, "raise_sizes": options.raise_sizes}
    numbers |= threshold_numbers(all_in_threshold)
    numbers |= {"dead_money": numbers["pot"] / 2, "board": boards.astype(float)}
    checks.broadcastable(numbers, dict.fromkeys(_VECTORS, 1))
    check_ranges(boards, held, [numbers[f"{seat}_weights"] for seat in SEATS])

    lines = lines_of(options.betting, spot_stakes(numbers), MAX_LINES)
    deck = tuple(np.flatnonzero(can_come).tolist()) if len(streets) > 1 else ()
    combos = tuple(tuple(own.tolist()) for own in held)
    shape = spot_shape(SpotRules(lines, combos, deck, raked="rake" in numbers))
    check_spot_size(shape.nodes)
    return make_game(shape, **numbers)


# A sweep's runs must not depend on which other boards it has.
holdem.in_sweeps = {"keep_blocked": True}  # type: ignore[attr-defined]
# A sweep turns a config's numbers into arrays, so it checks them first, as they were typed.
holdem.check_typed = check_typed_sizes  # type: ignore[attr-defined]


def check_spot_size(nodes: Nodes) -> None:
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
