"""The poker family: one builder of betting rules, and four presets of it."""

import functools
from typing import Any

import numpy as np
from jax.typing import ArrayLike

from kuhn_jax.core import checks
from kuhn_jax.core.game import Game, make_game
from kuhn_jax.core.registry import Vector
from kuhn_jax.games.betting import Betting
from kuhn_jax.games.poker_shape import PokerRules, poker_shape

MAX_RANKS = 1_000_000
MAX_RANKS_WITH_BOARD = 50
MAX_POKER_PLAYERS = 6


def poker(
    ranks: int = 3,
    suits: int = 1,
    ante: ArrayLike = 1.0,
    bets: Vector = (1.0,),
    *,
    rounds: int = 1,
    board_bets: Vector | None = None,
    max_raises: int = 1,
    check_ends_round: bool = False,
    replacement: bool = False,
    weights: Vector | None = None,
    players: int = 2,
) -> Game:
    """Limit poker with one private card each. The defaults are Kuhn poker.

    Args:
        ranks: how many ranks the deck has; the higher wins, and equal ones split the pot.
        suits: how many cards there are of each rank.
        ante: what everyone pays to play.
        bets: the sizes that a bet or a raise may have, along the last axis.
        rounds: 1, or 2 with a board card in between. A pair with the board beats any other hand.
        board_bets: the sizes in the second round, if they differ from `bets`.
        max_raises: the cap in each round, the opening bet included.
        check_ends_round: whether the first check ends the round at once.
        replacement: whether each card goes back into the deck once it is dealt.
        weights: one per rank, along the last axis. A deal's probability is in proportion to the
            product of its private cards' weights, and the board's to its weight among those left.
        players: how many play.

    >>> kj.policy_table(game := kj.games.poker(bets=[1, 2]), kj.uniform_policy(game)).action[2]
    'bet_2'
    """
    rounds = checks.count("rounds", rounds, 1, 2)
    if board_bets is not None and rounds == 1:
        raise checks.ArgumentError("board_bets needs rounds=2", "board_bets")
    stakes = {"bets": bets, "board_bets": bets if board_bets is None else board_bets}
    return _build(
        "poker",
        ("ranks", ranks),
        ante,
        dict(list(stakes.items())[:rounds]),
        suits=suits,
        max_raises=max_raises,
        check_ends_round=checks.flag("check_ends_round", check_ends_round),
        replacement=checks.flag("replacement", replacement),
        weights=weights,
        players=players,
    )


def kuhn(
    cards: int | None = None,
    ante: ArrayLike = 1.0,
    bet: ArrayLike = 1.0,
    weights: Vector | None = None,
    players: int = 2,
) -> Game:
    """Kuhn poker (Kuhn, 1950): one card each, one bet, no raise.

    As in OpenSpiel, the default deck has one card more than there are players: 3 for two.
    `weights` are as in `poker`.

    >>> kj.games.kuhn(cards=5, bet=2)
    <kuhn: players 2, infosets (10, 10), ante 1, bet 2>
    """
    cards = checks.count("players", players, 2, MAX_POKER_PLAYERS) + 1 if cards is None else cards
    return _build("kuhn", ("cards", cards), ante, {"bet": bet}, weights=weights, players=players)


def akq(cards: int = 3, ante: ArrayLike = 10.0, bet: ArrayLike = 10.0) -> Game:
    """The AKQ game: Kuhn poker in which a check goes straight to the showdown."""
    return _build("akq", ("cards", cards), ante, {"bet": bet}, check_ends_round=True)


def von_neumann(cards: int = 100, ante: ArrayLike = 10.0, bet: ArrayLike = 10.0) -> Game:
    """Von Neumann's poker: the AKQ betting, with two draws from `cards` equal cells of [0, 1]."""
    stakes = {"bet": bet}
    return _build(
        "von_neumann", ("cards", cards), ante, stakes, check_ends_round=True, replacement=True
    )


def leduc(
    ranks: int = 3,
    suits: int = 2,
    ante: ArrayLike = 1.0,
    bet1: ArrayLike = 2.0,
    bet2: ArrayLike = 4.0,
    max_raises: int = 2,
) -> Game:
    """Leduc hold'em: two rounds and a board card. Hands are ranks, as suits never matter."""
    stakes = {"bet1": bet1, "bet2": bet2}
    return _build("leduc", ("ranks", ranks), ante, stakes, suits=suits, max_raises=max_raises)


def _build(
    name: str,
    deck: tuple[str, int],
    ante: Any,
    stakes: dict[str, Any],
    *,
    suits: int = 1,
    max_raises: int = 1,
    check_ends_round: bool = False,
    replacement: bool = False,
    weights: Any = None,
    players: int = 2,
) -> Game:
    """`deck` names and counts the ranks; `stakes` holds each round's bet sizes by name."""
    has_board = len(stakes) == 2
    ranks = checks.count(*deck, 2, MAX_RANKS_WITH_BOARD if has_board else MAX_RANKS)
    suits = checks.count("suits", suits, 1, 1000)
    players = checks.count("players", players, 2, MAX_POKER_PLAYERS)
    needed = 1 if replacement else -(-(players + has_board) // suits)  # ranks, to deal one hand
    if ranks < needed:
        raise checks.ArgumentError(f"{deck[0]} must be at least {needed} to deal a hand", deck[0])

    own = int(name == "poker")
    stakes = {key: checks.real(key, size, above=0) for key, size in stakes.items()}
    stakes = {key: x.reshape(1) if x.ndim < own else x for key, x in stakes.items()}
    for key, sizes in stakes.items():
        if own and sizes.shape[-1] == 0:
            raise checks.ArgumentError(f"{key} must hold at least one size", key)
    names = _card_names(name, ranks)
    betting = Betting(
        players,
        tuple(sizes.shape[-1] if own else 1 for sizes in stakes.values()),
        checks.count("max_raises", max_raises, 1, 100),
        check_ends_round,
        names if has_board else (),
    )
    rules = PokerRules(
        name, names, None if replacement else suits, betting, tuple((k, own) for k in stakes)
    )
    ante = checks.real("ante", ante, above=0)
    return make_game(
        poker_shape(rules), ante=ante, **stakes, weights=_weights(weights, ranks, needed)
    )


def _weights(weights: Any, ranks: int, needed: int) -> Any:
    if weights is None:
        return None
    weights = checks.real("weights", weights, at_least=0)
    if weights.shape[-1:] != (ranks,):
        message = (
            f"weights must hold one number for each of the {ranks} ranks, not shape {weights.shape}"
        )
        raise checks.ArgumentError(message, "weights")
    if not checks.is_traced(weights) and np.any((weights > 0).sum(-1) < needed):
        message = f"weights must be positive for at least {needed} ranks, to deal a hand"
        raise checks.ArgumentError(message, "weights")
    return weights


@functools.lru_cache(maxsize=64)
def _card_names(game: str, ranks: int) -> tuple[str, ...]:
    if ranks > 13 or game == "von_neumann":
        return tuple(map(str, range(ranks)))
    return tuple(("23456789TJQKA" if game == "akq" or ranks == 13 else "23456789TJQK")[-ranks:])
