"""How poker is dealt and paid: the numbers on the betting tree."""

import dataclasses
import functools
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core.operators import ByHands, Kinds, Matrices, PayoffOperator, Ranks
from kuhn_jax.core.rows import take, total
from kuhn_jax.core.shape import Numbers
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
        """Each rank's share of the deck's weight."""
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
        stakes /= 1 - self._blocked * (weights * weights).sum()

        kernels: Matrices | Ranks = Ranks(self._kinds, self._blocked)
        if self._kinds.matrices is not None:  # only the board's odds need matrices per run
            own = self.rounds == 2 and "weights" in numbers
            kernels = Matrices(self._kinds, self._matrices(weights) if own else None)
        if "weights" in numbers:
            return ByHands(self.terminals, kernels, stakes[:, None], weights[None], spread)
        return ByHands(self.terminals, kernels, stakes[:, None] / self.hands**2, None, spread)

    def _matrices(self, weights: Any) -> Any:
        rank = np.arange(self.hands)
        b, i, j = rank[:, None, None], rank[None, :, None], rank[None, None, :]
        pair = 1 - self._blocked * (i == j)
        matrices = np.concatenate([pair, pair * np.sign(i - j)])
        if self.rounds == 1:
            return matrices
        xp = np if isinstance(weights, np.ndarray) else jnp
        copies_left = np.maximum(1 - self._blocked * ((b == i) * 1.0 + (b == j)), 0)
        deck_left = 1 - self._blocked * (weights[i] + weights[j])
        fold = pair * copies_left * weights[b] / xp.where(deck_left > 0, deck_left, 1)
        showdown = fold * np.sign(self._strength(i, b) - self._strength(j, b))
        by_board = xp.stack([fold, showdown], axis=1).reshape(2 * self.hands, *fold.shape[1:])
        return xp.concatenate([xp.broadcast_to(matrices, (2, *fold.shape[1:])), by_board])

    def _strength(self, hand: np.ndarray, board: np.ndarray) -> np.ndarray:
        return hand + self.hands * (hand == board)

    # The history tree, for any number of players

    @functools.cached_property
    def _draws(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each chance edge: the cards before it, its card, and the share of its rank left."""
        tree, cards = self.tree, self.dealt.cards
        before, card = cards[tree.parent[tree.chance_edges], :-1], tree.outcome[tree.chance_edges]
        return before, card, 1 - self._blocked * (before == card[:, None]).sum(1)

    def chance(self, numbers: Numbers, edges: Any) -> Array:
        if "weights" not in numbers:
            before, _, left = self._draws
            even = take(left / (self.hands - self._blocked * (before >= 0).sum(1)), edges)
            return jnp.asarray(even)
        before, card, left = (take(array, edges) for array in self._draws)
        weights = self._weights(numbers)
        # So that whole deals follow the product rule, a card is drawn in proportion to its weight
        # times that of all ways to finish the deal, which power sums of the deck's weights give.
        gone = jnp.where(before >= 0, take(weights, abs(before)), 0)
        drawn = take(weights, card)
        powers = range(1, self.players + 1)
        deck = [(weights**k).sum() - self._blocked * (gone**k).sum(1) for k in powers]
        after = [rest - self._blocked * drawn**k for k, rest in zip(powers, deck)]
        to_deal = self.players - (before >= 0).sum(1)  # 0 for the board
        ways_before = self._ways(deck, jnp.maximum(to_deal, 1))
        ways_after = self._ways(after, jnp.maximum(to_deal - 1, 0))
        share = left * drawn * ways_after
        return share / jnp.where(ways_before > 0, ways_before, 1)

    def _ways(self, power_sums: list[Array], cards: Array) -> Array:
        """The total weight of all ordered deals of so many cards, by Newton's identities."""
        ways = [jnp.ones_like(power_sums[0])]
        for n in range(1, self.players + 1):
            factors = np.cumprod([1, *(-self._blocked * (n - k) for k in range(1, n))])
            ways.append(
                jnp.asarray(
                    sum(float(f) * power_sums[k] * ways[n - 1 - k] for k, f in enumerate(factors))
                )
            )
        return total(jnp.stack([jnp.where(cards == n, w, 0) for n, w in enumerate(ways)]))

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
