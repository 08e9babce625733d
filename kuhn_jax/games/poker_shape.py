"""How poker is dealt and paid: the numbers on the betting tree."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core.game import Game
from kuhn_jax.core.indexing import take, total
from kuhn_jax.core.magnitudes import HEADROOM
from kuhn_jax.core.operators import ByHands, Kinds, Matrices, PayoffOperator, Ranks
from kuhn_jax.core.shape import Numbers
from kuhn_jax.core.treeplex import Blocks
from kuhn_jax.games.betting import Betting
from kuhn_jax.games.public import HandsShape, PublicTree

_MATRIX_RANKS = 16  # up to here a shared matrix beats a prefix sum


@dataclasses.dataclass(frozen=True)
class PokerRules:
    """What decides a poker game's shape. `stakes` names the bet sizes, with their own axes."""

    name: str
    hand_names: tuple[str, ...]
    copies: int | None
    betting: Betting
    stakes: tuple[tuple[str, int], ...]


@functools.lru_cache(maxsize=256)
def poker_shape(rules: PokerRules) -> "PokerShape":
    return PokerShape(rules)


class PokerShape(HandsShape):
    """Private cards are dealt with probability in proportion to the product of their weights;
    the board card then in proportion to its weight among the cards left.
    """

    odds, metrics = "weights", ("bluff_frequency",)

    def __init__(self, rules: PokerRules) -> None:
        self.rules, self.name = rules, rules.name
        self.key = (
            rules.name,
            len(rules.hand_names),
            rules.copies,
            rules.stakes,
            *dataclasses.astuple(rules.betting)[:4],
        )
        self.players, self.zero_sum = rules.betting.players, rules.betting.players == 2
        self.hand_names, self.copies = rules.hand_names, rules.copies
        self.axes = {"ante": 0, "weights": 1, **dict(rules.stakes)}
        self.public = PublicTree.grow(rules.betting.start(), rules.betting.turn, self.players)
        self.rounds = len(rules.betting.sizes)
        self._blocked = 1 / rules.copies if rules.copies else 0.0  # of a rank, per card dealt

        ends = [self.public.states[node] for node in self.public.tree.terminals]
        self._chips = np.array([table.chips for table in ends], np.float32)
        self._active = np.array([[p in t.active for p in range(self.players)] for t in ends])
        # Kinds of terminal: a fold, or a showdown, for no board and then for each board card.
        board = self.public.board[self.public.tree.terminals]
        few = self.players == 2 and (self.rounds == 2 or self.hands <= _MATRIX_RANKS)
        even = self._matrices(np.full(self.hands, 1 / self.hands)) if few else None
        self._kinds = Kinds(2 * (board + 1) + self._active.all(1), even)

    def _sizes(self, numbers: Numbers) -> list[Any]:
        sizes = [numbers["ante"]]
        for name, own in self.rules.stakes:
            sizes += list(numbers[name]) if own else [numbers[name]]
        return sizes

    def terminal_stakes(self, numbers: Numbers) -> Array:
        return self._cost(self._chips, numbers)

    def _cost(self, chips: Any, numbers: Numbers) -> Array:
        sizes = enumerate(self._sizes(numbers))
        return jnp.asarray(sum(chips[..., k] * jnp.asarray(size) for k, size in sizes))

    def _weights(self, numbers: Numbers) -> Any:
        """Each rank's share of the deck's weight. Odds are built from them by sums and products
        alone: beside a heavy rank, a difference would lose the light ones.
        """
        if "weights" not in numbers:
            return np.full(self.hands, 1 / self.hands)
        weights = jnp.asarray(numbers["weights"])
        return weights / weights.sum()

    # The sequence form, for two players

    def operator(self, numbers: Numbers) -> PayoffOperator:
        if self.players != 2:
            return super().operator(numbers)
        # Whoever put in less has folded, and loses that; at a showdown both put in the same.
        stakes = self._cost(self._chips.min(1), numbers)
        spread = 2 * stakes.max(0)
        weights = self._weights(numbers)
        stakes *= np.where(self._active[:, 0], 1.0, -1.0)

        kernels: Matrices | Ranks = Ranks(self._kinds, self._blocked, "weights" in numbers)
        if self._kinds.matrices is not None:  # only the board's odds need matrices per run
            own = self.rounds == 2 and "weights" in numbers
            kernels = Matrices(self._kinds, self._matrices(weights) if own else None)
        if "weights" in numbers:
            folds = Ranks(Kinds(np.zeros(1, int)), self._blocked, True)
            stakes /= _unless_lost((weights * folds(weights[None], 0)[0]).sum())
            return ByHands(self.terminals, kernels, stakes[:, None], weights[None], spread)
        deals = float(self.hands * (self.hands - self._blocked))
        return ByHands(self.terminals, kernels, stakes[:, None] / deals, None, spread)

    def scale_in_play(self, numbers: Numbers, plans: Sequence[Blocks]) -> Array:
        """Anyone can fold, so in equilibrium the mean stake is of the order of the ante."""
        spread = self.players * self.terminal_stakes(numbers).max()
        return jnp.minimum(spread, HEADROOM * self.players * jnp.asarray(numbers["ante"]))

    def raised_odds(self, numbers: Numbers, least: float) -> Any:
        """A weight is common if it is like that of the lightest rank which every deal needs."""
        needed = -(-(self.players + self.rounds - 1) // self.copies) if self.copies else 1
        weights = jnp.asarray(numbers["weights"])
        return jnp.maximum(weights, least * jnp.sort(weights, axis=-1)[..., -needed, None])

    def _matrices(self, weights: Any) -> Any:
        rank = np.arange(self.hands)
        b, i, j = rank[:, None, None], rank[None, :, None], rank[None, None, :]
        pair = 1 - self._blocked * (i == j)
        matrices = np.concatenate([pair, pair * np.sign(i - j)])
        if self.rounds == 1:
            return matrices
        xp = np if isinstance(weights, np.ndarray) else jnp
        copies_left = np.maximum(1 - self._blocked * ((b == i) * 1.0 + (b == j)), 0)
        deck_left = (copies_left * weights[b]).sum(0, keepdims=True)
        fold = pair * copies_left * weights[b] / xp.where(deck_left > 0, deck_left, 1)
        showdown = fold * np.sign(self._strength(i, b) - self._strength(j, b))
        by_board = xp.stack([fold, showdown], axis=1).reshape(2 * self.hands, *fold.shape[1:])
        return xp.concatenate([xp.broadcast_to(matrices, (2, *fold.shape[1:])), by_board])

    def _strength(self, hand: np.ndarray, board: np.ndarray) -> np.ndarray:
        return hand + self.hands * (hand == board)

    # The history tree, for any number of players

    @functools.cached_property
    def _draws(self) -> tuple[list[np.ndarray], np.ndarray]:
        """For each card in turn, the share of its rank that is left: `[cards before, rank]`.

        Also each chance edge's place in those tables, end to end.
        """
        tree, count = self.tree, self.players + self.rounds - 1
        tables, rank = [], np.arange(self.hands)
        for k in range(count):
            earlier = np.indices((self.hands,) * k).reshape(k, self.hands**k, 1)
            tables.append(np.maximum(1 - self._blocked * (earlier == rank).sum(0), 0))
        # Counting cards from 1 numbers the tables' entries in order, and skips cards to come.
        place = np.zeros(len(tree.chance_edges), int)
        for card in self.dealt.cards[tree.chance_edges].T:
            place = np.where(card < 0, place, place * self.hands + card + 1)
        return tables, place - 1

    def chance(self, numbers: Numbers, edges: Any) -> Array:
        """So that whole deals follow the product rule, a private card is drawn in proportion to
        its weight times that of all ways to finish the deal.
        """
        (tables, place), weights = self._draws, self._weights(numbers)
        xp = np if isinstance(weights, np.ndarray) else jnp
        odds, ways = [], xp.ones((1, 1))
        for k, left in reversed(list(enumerate(tables))):
            shares = left.astype(weights.dtype) * weights[None]
            shares *= ways.reshape(left.shape) if k < self.players - 1 else 1
            ways = shares.sum(1, keepdims=True)
            ways = _unless_lost(ways) if k == 0 and xp is jnp else ways
            odds.append((shares / xp.where(ways == 0, 1, ways)).ravel())
        return jnp.asarray(take(xp.concatenate(odds[::-1]), take(place, edges)))

    @functools.cached_property
    def _endings(self) -> tuple[np.ndarray, np.ndarray]:
        """For each terminal history: its public terminal, and who takes a share of the pot."""
        cards, node = (array[self.tree.terminals] for array in self.dealt[1:])
        ending = np.searchsorted(self.public.tree.terminals, node)
        strength = np.where(self._active[ending], self._strength(cards[:, :-1], cards[:, -1:]), -1)
        return ending, strength == strength.max(1, keepdims=True)

    def payoffs(self, numbers: Numbers, terminals: Any) -> Array:
        ending, wins = (take(array, terminals) for array in self._endings)
        paid = take(self.terminal_stakes(numbers), ending)
        lost = jnp.where(wins, 0, paid)  # winners have all paid the same, and share the rest
        return jnp.where(wins, lost.sum(1, keepdims=True) / wins.sum(1, keepdims=True), -paid)


def bluff_frequency(game: Game, policy: Sequence[Array]) -> Array:
    """How often player 0 opens with a bet holding the weakest hand; NaN unless it is poker."""
    if not isinstance(game.shape, PokerShape):
        return jnp.asarray(jnp.nan)
    return total(policy[0][1 : game.shape.treeplexes[0].actions[0]])


def _unless_lost(weight: Array) -> Array:
    """The total weight of all deals; NaN where it is so small that some have underflowed."""
    info = jnp.finfo(weight.dtype)
    return weight + jnp.where(weight > info.tiny / info.eps, 0, jnp.nan)
