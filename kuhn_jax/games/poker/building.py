"""From a poker factory's arguments to a game with a deck of ranks."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kuhn_jax.core import checks
from kuhn_jax.core.checks import ArgumentError, joined
from kuhn_jax.core.game import Game, make_game
from kuhn_jax.core.tree import TooLargeError
from kuhn_jax.games.poker.betting import Betting, Menu, lines_of, offered
from kuhn_jax.games.poker.ranks import OWN_AXES, Deck, Rules, ranks_shape, stakes_of
from kuhn_jax.games.poker.shape import with_rake
from kuhn_jax.games.poker.sizes import ALL_IN, CHIPS, TIMES, Sizes, Unit, is_geometric

MAX_RANKS = 1_000_000
MAX_RANKS_WITH_BOARD = 50
MAX_POKER_PLAYERS = 6
MAX_ROUNDS = 20
_MAX_DEALS = 1_000_000  # of two hands and a whole board


def in_chips(name: str, size: Any) -> Sizes:
    """A number that is one size, and has no axis of its own."""
    return Sizes((CHIPS,), checks.real(name, size, above=0))


def build(
    name: str,
    *,
    ranks: int,
    ante: Any,
    sizes: Mapping[str, Sizes],
    ranks_argument: str = "ranks",
    size_axes: int = 0,
    streets: Sequence[range] | None = None,
    deck: Deck | None = None,
    suits: int = 1,
    replacement: bool = False,
    players: int = 2,
    board_cards: int = 0,
    weights: Any = None,
    ranges: Any = None,
    blinds: Any = None,
    stack: Any = None,
    max_raises: int = 1,
    check_ends_round: bool = False,
    all_in: bool = False,
    limp: bool = True,
    rake: Any = 0.0,
    rake_cap: Any = None,
) -> Game:
    """A poker game with one private card each. Most arguments are those of `kj.games.poker`.

    Args:
        sizes: the bet sizes, by the name that each array of them has among the game's numbers.
        ranks_argument: what the factory calls `ranks`, for messages.
        size_axes: how many axes of each of those arrays are its own, and not the batch's.
        streets: which of all the sizes, laid end to end, each street offers. By default there is
            one street for each array.
        deck: a deck with its own names and hands, in place of the usual one.
        limp: whether a blind may be called.
    """
    ranks = checks.count(
        ranks_argument, ranks, 2, MAX_RANKS_WITH_BOARD if board_cards else MAX_RANKS
    )
    suits = checks.count("suits", suits, 1, 1000)
    players = checks.count("players", players, 2, MAX_POKER_PLAYERS)
    if deck is None:
        deck = Deck(_card_names(name, ranks), copies=None if replacement else suits)
    ranks_needed = deck.ranks_needed(players + board_cards)
    _check_deck(ranks_argument, ranks, ranks_needed, board_cards)

    numbers = _forced_amounts(ante, blinds, stack, players)
    numbers |= {key: own.values for key, own in sizes.items()}
    if weights is not None:
        numbers["weights"] = _weights(weights, ranks, ranks_needed)
    if ranges is not None:
        numbers["ranges"] = _ranges(ranges, numbers.get("weights"), deck, players)
    numbers = with_rake(numbers, rake, rake_cap)

    units = [unit for own in sizes.values() for unit in own.units]
    _check_units(units, all_in, has_stack=stack is not None)
    if streets is None:
        ends = itertools.accumulate((len(own.units) for own in sizes.values()), initial=0)
        streets = list(itertools.starmap(range, itertools.pairwise(ends)))
    betting = Betting(
        players=players,
        menus=tuple((_menu(units, street, all_in),) * players for street in streets),
        max_raises=(checks.count("max_raises", max_raises, 1, 100),) * len(streets),
        check_ends_round=check_ends_round,
        board_cards=board_cards,
        blinds=0 if blinds is None else numbers["blinds"].shape[-1],
        has_stack=stack is not None,
        limp=limp,
    )

    size_names = tuple((key, size_axes) for key in sizes)
    checks.broadcastable(numbers, OWN_AXES | dict(size_names))
    lines = lines_of(betting, stakes_of(betting, size_names, numbers))
    is_plain = (
        not {"blinds", "stack", "rake", "round_bets"} & set(numbers)
        and not deck.held
        and set(units) == {CHIPS}
        and board_cards + 1 == len(streets) <= 2
    )
    rules = Rules(name, deck, lines, size_names, raked="rake" in numbers, is_plain=is_plain)
    return make_game(ranks_shape(rules), **numbers)


def _check_deck(argument: str, ranks: int, ranks_needed: int, board_cards: int) -> None:
    if ranks < ranks_needed:
        raise ArgumentError(f"{argument} must be at least {ranks_needed} to deal a hand", argument)
    if board_cards and ranks ** (2 + board_cards) > _MAX_DEALS:
        raise TooLargeError(
            f"the game is too large: {ranks} ranks and {board_cards} board cards give more than "
            f"the limit of {_MAX_DEALS:,} deals"
        )


def _check_units(units: Sequence[Unit], all_in: bool, has_stack: bool) -> None:
    if TIMES in units:
        raise ArgumentError("a multiple of the last bet cannot open the betting; use % or chips")
    needs_stack = all_in or ALL_IN in units or any(map(is_geometric, units))
    if needs_stack and not has_stack:
        raise ArgumentError("all-ins and geometric sizes need a stack", "stack")


def _menu(units: Sequence[Unit], street: range, all_in: bool) -> Menu:
    """Bets and raises have the same sizes, and a lone size has no number in its name."""
    own = units[street.start : street.stop]
    sizes = offered(own, street.start, numbered=len(own) > 1, all_in=all_in)
    return Menu(bets=sizes, raises=sizes)


def _forced_amounts(ante: Any, blinds: Any, stack: Any, players: int) -> dict[str, Any]:
    """The ante, and any blinds and stack, as the game's numbers."""
    if blinds is None:
        numbers = {"ante": checks.real("ante", ante, above=0)}
    else:
        numbers = {
            "ante": checks.real("ante", ante, at_least=0),
            "blinds": _blinds(blinds, players),
        }
    if stack is None:
        return numbers

    numbers["stack"] = checks.real("stack", stack, above=0)
    checks.broadcastable(numbers, OWN_AXES)
    if not checks.is_traced(numbers):
        largest_blind = 0 if blinds is None else numbers["blinds"][..., -1]
        if (numbers["stack"] < numbers["ante"] + largest_blind).any():
            raise ArgumentError("stack must cover the ante and the largest blind", "stack")
    return numbers


def _blinds(given: Any, players: int) -> Any:
    blinds = checks.real("blinds", given, above=0)
    blinds = blinds.reshape(blinds.shape or 1)
    if not 1 <= blinds.shape[-1] <= players:
        raise ArgumentError(f"blinds must hold from 1 to {players} amounts", "blinds")
    if not checks.is_traced(blinds) and (np.diff(blinds) < 0).any():
        raise ArgumentError("blinds must go from the smallest to the largest", "blinds")
    return blinds


def _by_rank(name: str, weights: Any, ranks: int) -> Any:
    weights = checks.real(name, weights, at_least=0)
    if weights.shape[-1:] != (ranks,):
        cause = f"must hold one number for each of the {ranks} ranks, not shape {weights.shape}"
        raise ArgumentError(f"{name} {cause}", name)
    return weights


def _weights(weights: Any, ranks: int, ranks_needed: int) -> Any:
    weights = _by_rank("weights", weights, ranks)
    if not checks.is_traced(weights) and np.any((weights > 0).sum(-1) < ranks_needed):
        message = f"weights must be positive for at least {ranks_needed} ranks, to deal a hand"
        raise ArgumentError(message, "weights")
    return weights


def _ranges(given: Any, weights: Any, deck: Deck, players: int) -> Any:
    """`[*batch, player, rank]`. In a tuple, each player's range may have batch axes of its own."""
    ranks = len(deck.names)
    if isinstance(given, tuple) or (isinstance(given, list) and checks.is_traced(given)):
        ranges = joined([_by_rank("ranges", own, ranks) for own in given], -2, new=True)
    else:
        ranges = _by_rank("ranges", given, ranks)
    if ranges.shape[-2:-1] != (players,):
        message = f"ranges must hold one range for each of the {players} players"
        raise ArgumentError(message, "ranges")
    if not checks.is_traced((ranges, weights)):
        checks.broadcastable({"ranges": ranges, "weights": weights}, OWN_AXES)
        may_hold = ranges > 0
        if weights is not None:
            may_hold = may_hold & (weights[..., None, :] > 0)
        _check_dealable(may_hold, deck.copies or players)
    return ranges


def _check_dealable(may_hold: np.ndarray, copies: int) -> None:
    """A deal exists if any group of players may hold as many cards as it has members (Hall)."""
    players = range(may_hold.shape[-2])
    for size in range(1, len(players) + 1):
        for group in itertools.combinations(players, size):
            ranks = may_hold[..., list(group), :].any(axis=-2).sum(axis=-1)
            if (ranks >= math.ceil(size / copies)).all():
                continue
            if size == 1:
                raise ArgumentError(f"the range of player {group[0]} is empty", "ranges")
            names = ", ".join(map(str, group))
            message = f"the ranges of players {names} leave no way to deal them a card each"
            raise ArgumentError(message, "ranges")


@functools.lru_cache(maxsize=64)
def _card_names(game: str, ranks: int) -> tuple[str, ...]:
    """Kuhn's deck ends in the King, and the AKQ game's in the Ace. Large decks are numbered."""
    if ranks > 13 or game in ("von_neumann", "jam_or_fold"):
        return tuple(map(str, range(ranks)))
    names = "23456789TJQKA" if game == "akq" or ranks == 13 else "23456789TJQK"
    return tuple(names[-ranks:])
