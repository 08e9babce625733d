"""From a poker factory's arguments to a game with a deck of ranks."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kuhn_jax.core import checks
from kuhn_jax.core.checks import ArgumentError, joined
from kuhn_jax.core.game import Game, make_game
from kuhn_jax.core.tree import TooLargeError
from kuhn_jax.games.poker.betting import Betting, Menu, lines_of, offered
from kuhn_jax.games.poker.ranks import Deck, Rules, ranks_shape, stakes_of
from kuhn_jax.games.poker.shape import with_rake
from kuhn_jax.games.poker.sizes import ALL_IN, CHIPS, TIMES, Sizes, is_geometric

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
    deck: tuple[str, int],
    ante: Any,
    sizes: Mapping[str, Sizes],
    own_axes: int = 0,
    streets: Sequence[range] | None = None,
    *,
    suits: int = 1,
    max_raises: int = 1,
    check_ends_round: bool = False,
    replacement: bool = False,
    players: int = 2,
    board_cards: int = 0,
    all_in: bool = False,
    limp: bool = True,
    hands: Deck | None = None,
    rake: Any = 0.0,
    rake_cap: Any = None,
    **more: Any,
) -> Game:
    """`deck` names and counts the ranks. `more` may hold weights, ranges, blinds and a stack.

    Each of `sizes` becomes a number with so many own axes. `streets` says which of all sizes, end
    to end, each street offers; by default there is one street for each name.
    """
    ranks = checks.count(*deck, 2, MAX_RANKS_WITH_BOARD if board_cards else MAX_RANKS)
    suits = checks.count("suits", suits, 1, 1000)
    players = checks.count("players", players, 2, MAX_POKER_PLAYERS)
    needed = 1 if replacement else -(-(players + board_cards) // suits)  # ranks, to deal one hand
    if ranks < needed:
        raise ArgumentError(f"{deck[0]} must be at least {needed} to deal a hand", deck[0])
    if board_cards and ranks ** (2 + board_cards) > _MAX_DEALS:
        raise TooLargeError(
            f"the game is too large: {ranks} ranks and {board_cards} board cards give more than "
            f"the limit of {_MAX_DEALS:,} deals"
        )
    cards = hands or Deck(_card_names(name, ranks), None if replacement else suits)
    numbers = _forced(ante, more.get("blinds"), more.get("stack"), players)
    numbers |= {key: x.values for key, x in sizes.items()}
    if more.get("weights") is not None:
        numbers["weights"] = _weights(more["weights"], ranks, needed)
    if more.get("ranges") is not None:
        numbers["ranges"] = _ranges(more["ranges"], numbers.get("weights"), cards, players)
    numbers = with_rake(numbers, rake, rake_cap)

    units = [unit for x in sizes.values() for unit in x.units]
    if streets is None:
        ends = np.cumsum([0, *(len(x.units) for x in sizes.values())]).tolist()
        streets = list(map(range, ends, ends[1:]))
    if TIMES in units:
        raise ArgumentError("a multiple of the last bet cannot open the betting; use % or chips")
    if "stack" not in numbers and (all_in or ALL_IN in units or any(map(is_geometric, units))):
        raise ArgumentError("all-ins and geometric sizes need a stack", "stack")
    offers = (offered(units[x.start : x.stop], x.start, len(x) > 1, all_in) for x in streets)
    betting = Betting(
        players,
        tuple((Menu(offer, offer),) * players for offer in offers),
        (checks.count("max_raises", max_raises, 1, 100),) * len(streets),
        check_ends_round,
        board_cards,
        numbers["blinds"].shape[-1] if "blinds" in numbers else 0,
        "stack" in numbers,
        limp,
    )
    named = tuple((key, own_axes) for key in sizes)
    extras = {"blinds", "stack", "rake", "round_bets"} & set(numbers) or hands
    is_plain = not extras and set(units) == {CHIPS} and board_cards + 1 == len(streets) <= 2
    lines = lines_of(betting, stakes_of(betting, named, checks.broadcastable(numbers, _own(named))))
    rules = Rules(name, cards, lines, named, "rake" in numbers, is_plain)
    return make_game(ranks_shape(rules), **numbers)


def _own(sizes: Sequence[tuple[str, int]]) -> dict[str, int]:
    return {"weights": 1, "blinds": 1, "ranges": 2, **dict(sizes)}


def _forced(ante: Any, blinds: Any, stack: Any, players: int) -> dict[str, Any]:
    if blinds is None:
        numbers = {"ante": checks.real("ante", ante, above=0)}
    else:
        blinds = checks.real("blinds", blinds, above=0)
        blinds = blinds.reshape(blinds.shape or 1)
        if not 1 <= blinds.shape[-1] <= players:
            raise ArgumentError(f"blinds must hold from 1 to {players} amounts", "blinds")
        if not checks.is_traced(blinds) and (np.diff(blinds) < 0).any():
            raise ArgumentError("blinds must go from the smallest to the largest", "blinds")
        numbers = {"ante": checks.real("ante", ante, at_least=0), "blinds": blinds}
    if stack is not None:
        numbers["stack"] = checks.real("stack", stack, above=0)
        if not checks.is_traced(checks.broadcastable(numbers, {"blinds": 1})):
            forced = numbers["ante"] + (0 if blinds is None else blinds[..., -1])
            if (numbers["stack"] < forced).any():
                raise ArgumentError("stack must cover the ante and the largest blind", "stack")
    return numbers


def _by_rank(name: str, weights: Any, ranks: int) -> Any:
    weights = checks.real(name, weights, at_least=0)
    if weights.shape[-1:] != (ranks,):
        cause = f"must hold one number for each of the {ranks} ranks, not shape {weights.shape}"
        raise ArgumentError(f"{name} {cause}", name)
    return weights


def _weights(weights: Any, ranks: int, needed: int) -> Any:
    weights = _by_rank("weights", weights, ranks)
    if not checks.is_traced(weights) and np.any((weights > 0).sum(-1) < needed):
        message = f"weights must be positive for at least {needed} ranks, to deal a hand"
        raise ArgumentError(message, "weights")
    return weights


def _ranges(given: Any, weights: Any, deck: Deck, players: int) -> Any:
    """A tuple holds one range for each player, and each may have batch axes of its own."""
    ranks = len(deck.names)
    if isinstance(given, tuple) or (isinstance(given, list) and checks.is_traced(given)):
        ranges = joined([_by_rank("ranges", own, ranks) for own in given], -2, new=True)
    else:
        ranges = _by_rank("ranges", given, ranks)
    if ranges.shape[-2:-1] != (players,):
        raise ArgumentError(
            f"ranges must hold one range for each of the {players} players", "ranges"
        )
    if not checks.is_traced((ranges, weights)):
        checks.broadcastable({"ranges": ranges, "weights": weights}, _own(()))
        has = (ranges > 0) & (weights is None or weights[..., None, :] > 0)
        for some in range(1, 2**players):  # Hall's condition: any players find enough cards
            seats = [p for p in range(players) if some >> p & 1]
            if (has[..., seats, :].any(-2).sum(-1) * (deck.copies or players) < len(seats)).any():
                cause = "is empty" if len(seats) == 1 else "leave no way to deal them a card each"
                who = "the range of player" if len(seats) == 1 else "the ranges of players"
                raise ArgumentError(f"{who} {', '.join(map(str, seats))} {cause}", "ranges")
    return ranges


@functools.lru_cache(maxsize=64)
def _card_names(game: str, ranks: int) -> tuple[str, ...]:
    if ranks > 13 or game in ("von_neumann", "jam_or_fold"):
        return tuple(map(str, range(ranks)))
    return tuple(("23456789TJQKA" if game == "akq" or ranks == 13 else "23456789TJQK")[-ranks:])
