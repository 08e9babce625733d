"""Poker with one private card each, from a deck of ranks."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core.game import Game
from kuhn_jax.core.indexing import take, total
from kuhn_jax.core.operators import ByHands, Kernels, Kinds, Matrices, PayoffOperator, Ranks
from kuhn_jax.core.shape import Numbers
from kuhn_jax.games.poker.amounts import Stakes
from kuhn_jax.games.poker.betting import Betting, Lines
from kuhn_jax.games.poker.shape import PokerShape, unless_lost

_MATRIX_RANKS = 16  # up to here a shared matrix beats a prefix sum


@dataclasses.dataclass(frozen=True)
class Deck:
    """`copies` of each rank exist, or no limit. `held` lists each player's ranks, if not all."""

    names: tuple[str, ...]
    copies: int | None
    held: tuple[tuple[int, ...], ...] = ()


@dataclasses.dataclass(frozen=True)
class Rules:
    """What decides the shape. `sizes` names the numbers of the bet sizes, with their own axes."""

    name: str
    deck: Deck
    lines: Lines
    sizes: tuple[tuple[str, int], ...]
    raked: bool
    is_plain: bool  # limit poker as release 0.1.0 had it, whose key must stay


def stakes_of(betting: Betting, sizes: Sequence[tuple[str, int]], numbers: Numbers) -> Stakes:
    ante, listed = numbers["ante"], []
    for name, own in sizes:
        array = numbers[name]
        listed += [array[..., *index] for index in np.ndindex(array.shape[array.ndim - own :])]
    blinds = [ante + numbers["blinds"][..., k] for k in range(betting.blinds)]
    stack = [numbers["stack"]] if betting.has_stack else []
    return Stakes([ante, *blinds, *stack], listed, betting.has_stack)


@functools.lru_cache(maxsize=256)
def ranks_shape(rules: Rules) -> "RanksShape":
    return RanksShape(rules)


class RanksShape(PokerShape):
    """Private cards are dealt with probability in proportion to the product of their weights;
    each board card then in proportion to its weight among the cards left.

    The hand that matches the most board cards wins, and of those the highest.
    """

    odds = ("weights", "ranges")

    def __init__(self, rules: Rules) -> None:
        self.rules, self.name, deck, betting = rules, rules.name, rules.deck, rules.lines.betting
        self.hand_names = self.board_names = deck.names
        super().__init__(rules.lines, rules.raked)
        counts = tuple(len(street[0].bets) for street in betting.menus)
        self.key = (
            *(rules.name, self.hands, deck.copies, rules.sizes, self.players, counts),
            *(betting.max_raises[0], betting.check_ends_round),
            *[(rules.lines.digest, deck.held, rules.raked)] * (not rules.is_plain),
        )
        self.axes = dict.fromkeys(("ante", "stack", "rake", "rake_cap"), 0)
        self.axes |= {"weights": 1, "blinds": 1, "ranges": 2, **dict(rules.sizes)}
        self._blocked = 1 / deck.copies if deck.copies else 0.0  # of a rank, per card dealt
        self._board_cards = betting.board_cards

        # Kinds of terminal: a fold, or a showdown, for no board and then for each board.
        folds = 2 * (self.board_numbers[self.public.tree.terminals] + 1)
        few = self.players == 2 and (self._board_cards or self.hands <= _MATRIX_RANKS)
        even = self._matrices(np.full(self.hands, 1 / self.hands)) if few else None
        self._kinds, self._folds = Kinds(folds + self.active.all(1), even), Kinds(folds, even)

    @functools.cached_property
    def held(self) -> Sequence[np.ndarray]:
        return list(map(np.array, self.rules.deck.held)) or super().held

    @property
    def opens_or_not(self) -> bool:
        """Whether player 0 begins, and wagers with every action but the first."""
        betting = self.lines.betting
        return not betting.blinds or (self.players == 2 and not betting.limp)

    @property
    def metrics(self) -> Mapping[str, Any]:
        return {"bluff_frequency": "bluff_frequency", **super().metrics}

    def stakes(self, numbers: Numbers) -> Stakes:
        return stakes_of(self.lines.betting, self.rules.sizes, numbers)

    def _deck_weights(self, numbers: Numbers) -> Any:
        """Each rank's share of the deck's weight. Odds are built from them by sums and products
        alone: beside a heavy rank, a difference would lose the light ones.
        """
        if "weights" not in numbers:
            return np.full(self.hands, 1 / self.hands)
        weights = jnp.asarray(numbers["weights"])
        return weights / weights.sum()

    def hand_weights(self, numbers: Numbers) -> list[Any]:
        """The same for each player, within their range."""
        deck = self._deck_weights(numbers)
        if "ranges" not in numbers:
            return [deck] * self.players
        masks = (np.isin(np.arange(self.hands), held) for held in self.held)
        own = (jnp.asarray(numbers["ranges"])[p] * mask * deck for p, mask in enumerate(masks))
        return [weights / weights.sum() for weights in own]

    def raised_odds(self, numbers: Numbers, name: str, least: float) -> Any:
        """A weight is common if it is like that of the lightest rank which every deal needs."""
        copies, weights = self.rules.deck.copies, jnp.asarray(numbers[name])
        if name == "ranges":
            floor = least * weights.mean(-1, keepdims=True)
            held = np.array([np.isin(np.arange(self.hands), own) for own in self.held])
            return jnp.maximum(weights, floor * held)
        needed = -(-(self.players + self._board_cards) // copies) if copies else 1
        return jnp.maximum(weights, least * jnp.sort(weights, axis=-1)[..., -needed, None])

    def _left(self, dealt: int) -> np.ndarray:
        """The share of each rank that is left after so many cards: `[cards before, rank]`."""
        earlier = np.indices((self.hands,) * dealt).reshape(dealt, self.hands**dealt, 1)
        return np.maximum(1 - self._blocked * (earlier == np.arange(self.hands)).sum(0), 0)

    def _strength(self, hand: np.ndarray, board: np.ndarray) -> np.ndarray:
        return hand + self.hands * sum(hand == card for card in board)

    # The sequence form, for two players

    def operator(self, numbers: Numbers) -> PayoffOperator:
        if self.players != 2:
            return super().operator(numbers)
        stakes, levels, spread = self.heads_up(numbers, self.terminal_lines)
        weighted = any(name in numbers for name in self.odds)
        weights = None
        deals: Any = float(self.hands * (self.hands - self._blocked))
        if weighted:
            first, second = self.hand_weights(numbers)
            folds = Ranks(Kinds(np.zeros(1, int)), self._blocked, True)
            deals = unless_lost((first * folds(second[None], 0)[0]).sum())
            pairs = zip((first, second), self.held)
            weights = [(take(x, held) if self.rules.deck.held else x)[None] for x, held in pairs]
        own = self._board_cards and "weights" in numbers  # only the board's odds differ by run
        matrices = self._matrices(self._deck_weights(numbers)) if own else None

        def kernels(kinds: Kinds) -> Kernels:
            if kinds.matrices is None:
                return Ranks(kinds, self._blocked, weighted)
            return Matrices(kinds, matrices)

        rest = (kernels(self._folds), [x / deals for x in levels]) if levels else ()
        return ByHands(self.terminals, kernels(self._kinds), stakes / deals, weights, spread, *rest)

    def _matrices(self, weights: Any) -> Any:
        """`[kind, hand, hand]`: the odds of the board, and for a showdown who wins on it."""
        xp: Any = np if isinstance(weights, np.ndarray) else jnp
        hands, (first, second) = self.hands, np.ix_(*self.held)
        fold, matrices = self._left(1).reshape(1, hands, hands), []
        for count in range(self._board_cards + 1):
            if count:
                left = self._left(count + 1).reshape(-1, hands, hands, hands).transpose(0, 3, 1, 2)
                by_rank = weights[None, :, None, None]
                deck_left = (left * by_rank).sum(1, keepdims=True)
                fold = fold[:, None] * left * by_rank / xp.where(deck_left > 0, deck_left, 1)
                fold = fold.reshape(-1, hands, hands)
            board = np.indices((hands,) * count).reshape(count, hands**count, 1, 1)
            wins = np.sign(self._strength(first[None], board) - self._strength(second[None], board))
            odds = fold[:, first, second] if self.rules.deck.held else fold
            matrices.append(xp.stack([odds, odds * wins], 1).reshape(-1, *odds.shape[1:]))
        return xp.concatenate(matrices)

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
        """So that whole deals follow the product rule, a private card is drawn in proportion to
        its weight times that of all ways to finish the deal.
        """
        tables, place = self._draws
        weights = self.hand_weights(numbers) + [self._deck_weights(numbers)] * self._board_cards
        xp: Any = np if isinstance(weights[0], np.ndarray) else jnp
        odds, ways = [], xp.ones((1, 1))
        for k, left in reversed(list(enumerate(tables))):
            shares = xp.asarray(left, weights[0].dtype) * weights[k][None]
            shares *= ways.reshape(left.shape) if k < self.players - 1 else 1
            ways = shares.sum(1, keepdims=True)
            ways = unless_lost(ways) if k == 0 and xp is jnp else ways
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
    if not (isinstance(game.shape, RanksShape) and game.shape.opens_or_not):
        return jnp.asarray(jnp.nan)
    return total(policy[0][1 : game.shape.treeplexes[0].actions[0]])
