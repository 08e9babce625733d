"""Poker with one private card each, from a deck of ranks."""

import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core.game import Game
from kuhn_jax.core.indexing import take, total
from kuhn_jax.core.operators import ByHands, Kernels, Kinds, Matrices, PayoffOperator, Ranks
from kuhn_jax.core.shape import Numbers
from kuhn_jax.games.narrators.ranks import RanksNarrator
from kuhn_jax.games.poker.amounts import Stakes
from kuhn_jax.games.poker.betting import Betting, Lines
from kuhn_jax.games.poker.heads_up import HeadsUp
from kuhn_jax.games.poker.shape import PokerShape, unless_lost

OWN_AXES = {"weights": 1, "blinds": 1, "ranges": 2}
_MATRIX_RANKS = 16  # Up to so many ranks, a shared matrix is faster than a prefix sum.


@dataclasses.dataclass(frozen=True)
class Deck:
    """`copies` of each rank exist, or no limit. `held` lists each player's ranks, if not all."""

    names: tuple[str, ...]
    copies: int | None
    held: tuple[tuple[int, ...], ...] = ()

    def ranks_needed(self, cards: int) -> int:
        """How many ranks it takes to deal so many cards."""
        return 1 if self.copies is None else math.ceil(cards / self.copies)


@dataclasses.dataclass(frozen=True)
class Rules:
    """What decides the shape. `sizes` names the numbers of the bet sizes, with their own axes."""

    name: str
    deck: Deck
    lines: Lines
    sizes: tuple[tuple[str, int], ...]
    raked: bool
    is_plain: bool  # Plain limit poker has a shorter key, on which stored run ids depend.


def stakes_of(betting: Betting, sizes: Sequence[tuple[str, int]], numbers: Numbers) -> Stakes:
    """The stakes in a game's numbers. `sizes` are as in `Rules`."""
    ante, listed = numbers["ante"], []
    for name, own_axes in sizes:
        array = numbers[name]
        own_shape = array.shape[array.ndim - own_axes :]
        listed += [array[..., *index] for index in np.ndindex(own_shape)]
    blinds = [ante + numbers["blinds"][..., k] for k in range(betting.blinds)]
    stack = [numbers["stack"]] if betting.has_stack else []
    return Stakes([ante, *blinds, *stack], listed, betting.has_stack)


def _key(rules: Rules) -> tuple:
    """The shape's key. Stored run ids depend on it, so it must not change."""
    deck, betting = rules.deck, rules.lines.betting
    key = (
        rules.name,
        len(deck.names),
        deck.copies,
        rules.sizes,
        betting.players,
        tuple(len(menus[0].bets) for menus in betting.menus),
        betting.max_raises[0],
        betting.check_ends_round,
    )
    if rules.is_plain:
        return key
    return (*key, (rules.lines.digest, deck.held, rules.raked))


@functools.lru_cache(maxsize=256)
def ranks_shape(rules: Rules) -> "RanksShape":
    return RanksShape(rules)


class RanksShape(PokerShape):
    """Poker in which a hand is one rank.

    A deal of private cards has a probability in proportion to the product of their weights. Each
    board card then comes in proportion to its weight among the cards that are left.

    The hand that matches the most board cards wins, and of those the highest.
    """

    odds = ("weights", "ranges")

    def __init__(self, rules: Rules) -> None:
        deck, betting = rules.deck, rules.lines.betting
        self.rules, self.name = rules, rules.name
        self.hand_names = self.board_names = deck.names
        super().__init__(rules.lines, rules.raked)
        self.key = _key(rules)
        self.axes = dict.fromkeys(("ante", "stack", "rake", "rake_cap"), 0)
        self.axes |= OWN_AXES | dict(rules.sizes)
        self._board_cards = betting.board_cards
        # Each card that is dealt takes this share of its rank out of the deck.
        self._blocked = 1 / deck.copies if deck.copies else 0.0

        # Terminals of one kind pay by the same matrix of hands. The kinds are a fold and then a
        # showdown, first without a board and then on each board.
        as_folds = 2 * (self.board_numbers[self.public.tree.terminals] + 1)
        is_showdown = self.active.all(axis=1)
        matrices = None
        if self.players == 2 and (self._board_cards or self.hands <= _MATRIX_RANKS):
            matrices = self._matrices(np.full(self.hands, 1 / self.hands))
        self._kinds = Kinds(np.where(is_showdown, as_folds + 1, as_folds), matrices)
        self._folds = Kinds(as_folds, matrices)

    @functools.cached_property
    def held(self) -> Sequence[np.ndarray]:
        if not self.rules.deck.held:
            return super().held
        return [np.array(own) for own in self.rules.deck.held]

    @functools.cached_property
    def _may_hold(self) -> np.ndarray:
        """`[player, rank]`."""
        return np.array([np.isin(np.arange(self.hands), own) for own in self.held])

    @property
    def starts_with_weakest_hand(self) -> bool:
        """Whether player 0 begins, and wagers with every action but the first."""
        betting = self.lines.betting
        return not betting.blinds or (self.players == 2 and not betting.limp)

    @property
    def metrics(self) -> Mapping[str, Any]:
        return {"bluff_frequency": "bluff_frequency", **super().metrics}

    def narrator(self, numbers: Numbers) -> RanksNarrator:
        return RanksNarrator(self, numbers)

    @property
    def ranks_its_hands(self) -> bool:
        return self.lines.betting.board_cards == 0

    @property
    def has_cutoffs(self) -> bool:
        return self.players == 2 and self.rounds == 1

    def heads_up_sums(self, numbers: Numbers) -> HeadsUp | None:
        return HeadsUp(self, numbers) if self.players == 2 and self.ranks_its_hands else None

    def stakes(self, numbers: Numbers) -> Stakes:
        return stakes_of(self.lines.betting, self.rules.sizes, numbers)

    def _deck_weights(self, numbers: Numbers) -> Any:
        """Each rank's share of the deck's weight.

        All odds are built from these by sums and products alone. Beside a heavy rank, a difference
        would lose the light ones.
        """
        if "weights" not in numbers:
            return np.full(self.hands, 1 / self.hands)
        weights = jnp.asarray(numbers["weights"])
        return weights / weights.sum()

    def hand_weights(self, numbers: Numbers) -> list[Any]:
        """For each player, each rank's share of the weight of their range."""
        deck = self._deck_weights(numbers)
        if "ranges" not in numbers:
            return [deck] * self.players
        ranges = jnp.asarray(numbers["ranges"])
        shares = []
        for player, may_hold in enumerate(self._may_hold):
            weights = ranges[player] * may_hold * deck
            shares.append(weights / weights.sum())
        return shares

    def raised_odds(self, numbers: Numbers, name: str, least: float) -> Any:
        weights = jnp.asarray(numbers[name])
        if name == "ranges":
            floor = least * weights.mean(-1, keepdims=True)
            return jnp.maximum(weights, floor * self._may_hold)
        # A common weight is that of the lightest rank which no deal can do without.
        needed = self.rules.deck.ranks_needed(self.players + self._board_cards)
        common = jnp.sort(weights, axis=-1)[..., -needed, None]
        return jnp.maximum(weights, least * common)

    def _left(self, dealt: int) -> np.ndarray:
        """The share of each rank that is left after so many cards: `[cards before, rank]`."""
        earlier = np.indices((self.hands,) * dealt).reshape(dealt, self.hands**dealt, 1)
        gone = (earlier == np.arange(self.hands)).sum(axis=0)
        return np.maximum(1 - self._blocked * gone, 0)

    def _strength(self, hand: np.ndarray, board: np.ndarray) -> np.ndarray:
        matches = sum(hand == card for card in board)
        return matches * self.hands + hand

    # The sequence form, for two players

    def operator(self, numbers: Numbers) -> PayoffOperator:
        if self.players != 2:
            return super().operator(numbers)
        stakes, levels, spread = self.heads_up(numbers, self.terminal_lines)
        is_weighted = any(name in numbers for name in self.odds)
        weights = None
        deals: Any = float(self.hands * (self.hands - self._blocked))
        if is_weighted:
            weights, deals = self._weights_and_deals(numbers)
        # The shape's own matrices serve, unless weights change the odds of the board.
        matrices = None
        if self._board_cards and "weights" in numbers:
            matrices = self._matrices(self._deck_weights(numbers))

        def kernels(kinds: Kinds) -> Kernels:
            if kinds.matrices is None:
                return Ranks(kinds, self._blocked, is_weighted)
            return Matrices(kinds, matrices)

        rake = (kernels(self._folds), [level / deals for level in levels]) if levels else ()
        return ByHands(self.terminals, kernels(self._kinds), stakes / deals, weights, spread, *rake)

    def _weights_and_deals(self, numbers: Numbers) -> tuple[list[Any], Array]:
        """Each player's weights for the ranks that they may hold, and the weight of all deals."""
        first, second = self.hand_weights(numbers)
        # A fold's kernel sums the other's weights over the cards that each rank leaves.
        fold = Ranks(Kinds(np.zeros(1, int)), self._blocked, True)
        deals = unless_lost((first * fold(second[None], 0)[0]).sum())
        weights = []
        for own, held in zip((first, second), self.held):
            weights.append((take(own, held) if self.rules.deck.held else own)[None])
        return weights, deals

    def _matrices(self, weights: Any) -> Any:
        """`[kind, hand, hand]`: the odds of the board, and for a showdown who wins on it."""
        xp: Any = np if isinstance(weights, np.ndarray) else jnp
        hands = self.hands
        first, second = np.ix_(*self.held)
        odds = self._left(1).reshape(1, hands, hands)  # `[board, first hand, second hand]`
        matrices = []
        for count in range(self._board_cards + 1):
            if count:
                odds = self._with_one_more_card(odds, weights, count, xp)
            board = np.indices((hands,) * count).reshape(count, hands**count, 1, 1)
            wins = np.sign(self._strength(first[None], board) - self._strength(second[None], board))
            fold = odds[:, first, second] if self.rules.deck.held else odds
            matrices.append(xp.stack([fold, fold * wins], 1).reshape(-1, *fold.shape[1:]))
        return xp.concatenate(matrices)

    def _with_one_more_card(self, odds: Any, weights: Any, count: int, xp: Any) -> Any:
        """The odds of each board of `count` cards, from those of the boards with one less."""
        hands = self.hands
        # The axes are the earlier board, the new card, and the two hands.
        left = self._left(count + 1).reshape(-1, hands, hands, hands).transpose(0, 3, 1, 2)
        by_rank = weights[None, :, None, None]
        deck_left = (left * by_rank).sum(1, keepdims=True)
        odds = odds[:, None] * left * by_rank / xp.where(deck_left > 0, deck_left, 1)
        return odds.reshape(-1, hands, hands)

    # The history tree, for any number of players

    def can_deal(self, cards: np.ndarray, column: int) -> np.ndarray:
        used = (cards[:, :column] == cards[:, column, None]).sum(1)
        return used < (self.rules.deck.copies or np.inf)

    @functools.cached_property
    def _draws(self) -> tuple[list[np.ndarray], np.ndarray]:
        """`_left` before each card in turn, and each chance edge's place in those, end to end."""
        tree = self.tree
        # Counting cards from 1 numbers the tables' entries in order, and skips cards to come.
        place = np.zeros(len(tree.chance_edges), int)
        for card in self.dealt.cards[tree.chance_edges].T:
            place = np.where(card < 0, place, place * self.hands + card + 1)
        return list(map(self._left, range(self.players + self._board_cards))), place - 1

    def chance(self, numbers: Numbers, edges: Any) -> Array:
        """The odds of each card in turn, worked out from the last to the first.

        Whole deals must follow the product of their weights. So a private card is drawn in
        proportion to its own weight, times that of all the ways to deal the other players theirs.
        """
        tables, place = self._draws
        weights = self.hand_weights(numbers) + [self._deck_weights(numbers)] * self._board_cards
        xp: Any = np if isinstance(weights[0], np.ndarray) else jnp
        odds, ways = [], xp.ones((1, 1))
        for card, left in reversed(list(enumerate(tables))):
            shares = xp.asarray(left, weights[0].dtype) * weights[card][None]
            more_hands_follow = card < self.players - 1
            shares *= ways.reshape(left.shape) if more_hands_follow else 1
            ways = shares.sum(1, keepdims=True)
            if card == 0 and xp is jnp:
                ways = unless_lost(ways)
            odds.append((shares / xp.where(ways == 0, 1, ways)).ravel())
        return jnp.asarray(take(xp.concatenate(odds[::-1]), take(place, edges)))

    @functools.cached_property
    def _strengths(self) -> np.ndarray:
        hands, board = np.split(self.endings[0], [self.players], axis=1)
        return self._strength(hands, board.T[..., None]).astype(np.int32)

    def strengths(self, numbers: Numbers, terminals: Any) -> Any:
        return take(self._strengths, terminals)


def bluff_frequency(game: Game, policy: Sequence[Array]) -> Array:
    """How often player 0 opens with a bet holding the weakest hand; NaN in other kinds of game."""
    if not game.shape.starts_with_weakest_hand:
        return jnp.asarray(jnp.nan)
    return total(policy[0][1 : game.shape.treeplexes[0].actions[0]])
