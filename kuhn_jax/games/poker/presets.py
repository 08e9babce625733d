"""Poker with one private card each: the general game, and the classic toy games."""

from typing import Any, NamedTuple

import numpy as np
from jax.typing import ArrayLike

from kuhn_jax.core import checks
from kuhn_jax.core.checks import ArgumentError, joined
from kuhn_jax.core.game import Game
from kuhn_jax.core.registry import Matrix, Vector
from kuhn_jax.games.poker.building import MAX_POKER_PLAYERS, MAX_ROUNDS, build, in_chips
from kuhn_jax.games.poker.ranks import Deck
from kuhn_jax.games.poker.sizes import CHIPS, POT, Sizes, read_sizes


class _ForTwo(int):
    """A default that is right for two players, and grows by one with each further player."""


_LEDUC_RANKS = _ForTwo(3)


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
    ranges: Matrix | None = None,
    blinds: Vector | None = None,
    stack: ArrayLike | None = None,
    all_in: bool = False,
    sizing: str = "chips",
    round_bets: Matrix | None = None,
    board_cards: int | None = None,
    rake: ArrayLike = 0.0,
    rake_cap: ArrayLike | None = None,
) -> Game:
    """Poker with one private card each. The defaults are Kuhn poker.

    Args:
        ranks: how many ranks the deck has; the higher wins, and equal ones split the pot.
        suits: how many cards there are of each rank.
        ante: what everyone pays to play. With blinds it may be 0.
        bets: the sizes that a bet or a raise may have, along the last axis. Text such as "50%",
            "2c", "e" or "a" gives a size a unit of its own, as in `holdem`.
        rounds: how many rounds of betting there are.
        board_bets: the sizes after the first round, if they differ from `bets`.
        max_raises: the cap in each round, the opening bet included.
        check_ends_round: whether the first check ends the round at once.
        replacement: whether each card goes back into the deck once it is dealt.
        weights: one per rank, along the last axis. A deal's probability is in proportion to the
            product of its private cards' weights, and a board card's to its weight among those
            left.
        players: how many play.
        ranges: `[player, rank]`, which multiply the weights of each player's private card. In a
            tuple, each player's may have its own batch axes.
        blinds: what player 0, player 1, ... post beside the ante. The next player acts first,
            and player 0 opens later rounds.
        stack: the most that a player can put in, ante and blind included; the same for all. A
            wager that reaches it is all-in.
        all_in: whether to add a shove wherever a bet or a raise is allowed.
        sizing: what plain numbers in the sizes are: "chips" on top of a call, or parts of the
            "pot" after a call.
        round_bets: `[round, size]`, in place of `bets` and `board_bets`. It sets `rounds`.
        board_cards: how many rounds open with a board card, from the second on; by default all.
            The hand that matches the most board cards wins.
        rake: the part of the final pot that its winner gives up. An uncalled bet is not raked.
        rake_cap: the most that is raked from one pot.

    Returns:
        A game that pays each player's net chips, batched over the amounts, sizes, weights, ranges
        and rake. Without rake it is zero-sum.

    >>> kj.policy_table(game := kj.games.poker(bets=[1, 2]), kj.uniform_policy(game)).action[2]
    'bet_2'
    """
    rounds = checks.count("rounds", rounds, 1, MAX_ROUNDS)
    unit = checks.one_of("sizing", sizing, (CHIPS, POT))
    if board_bets is not None and (rounds == 1 or round_bets is not None):
        raise ArgumentError("board_bets needs rounds=2 or more, and no round_bets", "board_bets")
    if round_bets is None:
        schedule = _first_and_later_rounds(bets, board_bets, rounds, unit)
    else:
        schedule = _round_by_round(round_bets, rounds, unit)
    for name, sizes in schedule.sizes.items():
        if not sizes.units and not all_in:
            raise ArgumentError(f"{name} must hold at least one size", name)
    rounds = len(schedule.streets)
    board_cards = rounds - 1 if board_cards is None else board_cards
    return build(
        "poker",
        ranks=ranks,
        ante=ante,
        sizes=schedule.sizes,
        size_axes=schedule.size_axes,
        streets=schedule.streets,
        suits=suits,
        max_raises=max_raises,
        check_ends_round=checks.flag("check_ends_round", check_ends_round),
        replacement=checks.flag("replacement", replacement),
        players=players,
        board_cards=checks.count("board_cards", board_cards, 0, rounds - 1),
        all_in=checks.flag("all_in", all_in),
        rake=rake,
        rake_cap=rake_cap,
        weights=weights,
        ranges=ranges,
        blinds=blinds,
        stack=stack,
    )


class _Schedule(NamedTuple):
    """The sizes of every round, in the form that `build` takes."""

    sizes: dict[str, Sizes]
    size_axes: int
    streets: list[range]


def _first_and_later_rounds(bets: Any, board_bets: Any, rounds: int, unit: str) -> _Schedule:
    sizes = {"bets": read_sizes("bets", bets, unit)}
    first_round = range(len(sizes["bets"].units))
    streets = [first_round]
    if rounds > 1:
        later = read_sizes("board_bets", bets if board_bets is None else board_bets, unit)
        sizes["board_bets"] = later
        streets += [range(first_round.stop, first_round.stop + len(later.units))] * (rounds - 1)
    return _Schedule(sizes, 1, streets)


def _round_by_round(round_bets: Any, rounds: int, unit: str) -> _Schedule:
    units, table = read_sizes("round_bets", round_bets, unit)
    if table.ndim < 2 or rounds not in (1, table.shape[-2]):
        raise ArgumentError("round_bets must hold a list of sizes for each round", "round_bets")
    rounds = checks.count("rounds", table.shape[-2], 1, MAX_ROUNDS)
    streets = [range(k * len(units), (k + 1) * len(units)) for k in range(rounds)]
    return _Schedule({"round_bets": Sizes(units * rounds, table)}, 2, streets)


def kuhn(
    cards: int | None = None,
    ante: ArrayLike = 1.0,
    bet: ArrayLike = 1.0,
    weights: Vector | None = None,
    players: int = 2,
    *,
    rake: ArrayLike = 0.0,
    rake_cap: ArrayLike | None = None,
) -> Game:
    """Kuhn poker (Kuhn, 1950): one card each, one bet, no raise.

    As in OpenSpiel, the default deck has one card more than there are players: 3 for two.
    `weights` and `rake` are as in `poker`.

    Returns:
        A game in net chips, batched over `ante`, `bet`, `weights` and the rake.

    >>> kj.games.kuhn(cards=5, bet=2)
    <kuhn: players 2, infosets (10, 10), ante 1, bet 2>
    """
    if cards is None:
        cards = checks.count("players", players, 2, MAX_POKER_PLAYERS) + 1
    return build(
        "kuhn",
        ranks=cards,
        ranks_argument="cards",
        ante=ante,
        sizes={"bet": in_chips("bet", bet)},
        weights=weights,
        players=players,
        rake=rake,
        rake_cap=rake_cap,
    )


def akq(
    cards: int = 3,
    ante: ArrayLike = 10.0,
    bet: ArrayLike = 10.0,
    *,
    rake: ArrayLike = 0.0,
    rake_cap: ArrayLike | None = None,
) -> Game:
    """The AKQ game: Kuhn poker in which a check goes straight to the showdown.

    Returns:
        A game in net chips, batched over `ante`, `bet` and the rake.
    """
    return build(
        "akq",
        ranks=cards,
        ranks_argument="cards",
        ante=ante,
        sizes={"bet": in_chips("bet", bet)},
        check_ends_round=True,
        rake=rake,
        rake_cap=rake_cap,
    )


def von_neumann(
    cards: int = 100,
    ante: ArrayLike = 10.0,
    bet: ArrayLike = 10.0,
    *,
    rake: ArrayLike = 0.0,
    rake_cap: ArrayLike | None = None,
) -> Game:
    """Von Neumann's poker: the AKQ betting, with two draws from `cards` equal cells of [0, 1].

    Returns:
        A game in net chips, batched over `ante`, `bet` and the rake.
    """
    return build(
        "von_neumann",
        ranks=cards,
        ranks_argument="cards",
        ante=ante,
        sizes={"bet": in_chips("bet", bet)},
        check_ends_round=True,
        replacement=True,
        rake=rake,
        rake_cap=rake_cap,
    )


def leduc(
    ranks: int = _LEDUC_RANKS,
    suits: int = 2,
    ante: ArrayLike = 1.0,
    bet1: ArrayLike = 2.0,
    bet2: ArrayLike = 4.0,
    max_raises: int = 2,
    *,
    players: int = 2,
    rake: ArrayLike = 0.0,
    rake_cap: ArrayLike | None = None,
) -> Game:
    """Leduc hold'em: two rounds and a board card. Hands are ranks, as suits never matter.

    As in OpenSpiel, the default deck has one rank more than there are players: 3 for two.

    Returns:
        A game in net chips, batched over `ante`, `bet1`, `bet2` and the rake.
    """
    if isinstance(ranks, _ForTwo):
        ranks += checks.count("players", players, 2, MAX_POKER_PLAYERS) - 2
    return build(
        "leduc",
        ranks=ranks,
        ante=ante,
        sizes={"bet1": in_chips("bet1", bet1), "bet2": in_chips("bet2", bet2)},
        suits=suits,
        max_raises=max_raises,
        players=players,
        board_cards=1,
        rake=rake,
        rake_cap=rake_cap,
    )


def clairvoyance(
    nuts: ArrayLike = 0.5,
    ante: ArrayLike = 0.5,
    bets: Vector = (1.0,),
    *,
    rake: ArrayLike = 0.0,
    rake_cap: ArrayLike | None = None,
) -> Game:
    """The clairvoyance game: the nuts or air against a bluff-catcher, who can only call or fold.

    From Chen and Ankenman, *The Mathematics of Poker*. Player 0 holds the nuts with probability
    `nuts`. `bets` has one bet in chips for each street, along its last axis.

    Returns:
        A game in net chips, batched over `nuts`, `ante`, `bets` and the rake.

    >>> round(float(kj.solve_exact(kj.games.clairvoyance(0.2, bets=[1, 3, 9])).value), 6)
    0.175
    """
    nuts = checks.real("nuts", nuts, at_least=0, at_most=1)
    polar = checks.numpy_for(nuts).stack([1 - nuts, 0 * nuts, nuts], -1)
    sizes = read_sizes("bets", bets, CHIPS)
    count = checks.count("the number of bets", len(sizes.units), 1, MAX_ROUNDS)
    return build(
        "clairvoyance",
        ranks=3,
        ante=ante,
        sizes={"bets": sizes},
        size_axes=1,
        streets=[range(k, k + 1) for k in range(count)],
        check_ends_round=True,
        deck=Deck(("air", "catcher", "nuts"), copies=1, held=((0, 2), (1,))),
        ranges=joined([polar, np.array([0.0, 1.0, 0.0])], -2, new=True),
        rake=rake,
        rake_cap=rake_cap,
    )


def jam_or_fold(
    stack: ArrayLike = 5.0,
    cards: int = 100,
    *,
    rake: ArrayLike = 0.0,
    rake_cap: ArrayLike | None = None,
) -> Game:
    """Jam or fold: the small blind of 0.5 folds or goes all-in, and the big blind of 1 answers.

    From Chen and Ankenman, *The Mathematics of Poker*. Hands are two draws from `cards` equal
    cells of [0, 1], and `stack` includes the blind.

    Returns:
        A game in net big blinds, batched over `stack` and the rake. Player 0 is the small blind.
    """
    return build(
        "jam_or_fold",
        ranks=cards,
        ranks_argument="cards",
        ante=0.0,
        sizes={},
        streets=[range(0)],
        replacement=True,
        all_in=True,
        limp=False,
        blinds=(0.5, 1.0),
        stack=checks.real("stack", stack, at_least=1),
        rake=rake,
        rake_cap=rake_cap,
    )
