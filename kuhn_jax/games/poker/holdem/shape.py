"""The shape of a hold'em spot: its lines, each player's combos, and the cards to come."""

import dataclasses
import functools
import hashlib
import math
from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core.indexing import take
from kuhn_jax.core.labels import Labels
from kuhn_jax.core.operators import Terminals
from kuhn_jax.core.shape import Numbers, Shape
from kuhn_jax.core.tree import MAX_HISTORIES, TERMINAL, TooLargeError
from kuhn_jax.core.treeplex import Treeplex
from kuhn_jax.games.dealing import Dealt
from kuhn_jax.games.narrators.poker import HoldemNarrator
from kuhn_jax.games.poker.amounts import Stakes
from kuhn_jax.games.poker.betting import Lines
from kuhn_jax.games.poker.holdem import figures as spot_figures
from kuhn_jax.games.poker.holdem import run_outs
from kuhn_jax.games.poker.holdem.card_removal import Facing, Ranking
from kuhn_jax.games.poker.holdem.cards import CARD_NAMES, COMBO_NAMES, COMBOS
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.games.poker.holdem.loops.walk import Strategy
from kuhn_jax.games.poker.holdem.node_rows import MAX_PLAIN_ROWS, MOST_CARDS, Nodes, SpotTreeplex
from kuhn_jax.games.poker.holdem.operator import CardRemoval, Rank
from kuhn_jax.games.poker.holdem.passes import SpotPasses
from kuhn_jax.games.poker.holdem.range_text import range_weights
from kuhn_jax.games.poker.holdem.slopes import expected_payoff
from kuhn_jax.games.poker.holdem.strength_tables import strength_of
from kuhn_jax.games.poker.holdem.suits import NO_CARD
from kuhn_jax.games.poker.shape import PokerShape
from kuhn_jax.games.public import MAX_PUBLIC_NODES, PublicTree

_UNSEEN = 44  # The river can be so many cards, given a turn and two hands.
_INSTEAD_OF_A_LIST = "Save its solution with kj.save_solution, and read it with kj.spot_report"
_QUICK_HISTORIES = 200_000
_WORK_OF_A_TILE = 2000
_FEW_PAIRS = 1000  # This is in units of rounding. With no more pairs that fit, the sums cancel.


@dataclasses.dataclass(frozen=True)
class SpotRules:
    lines: Lines
    held: tuple[tuple[int, ...], ...]
    rivers: tuple[int, ...]  # the cards that can come, also as the turn; none if the board is whole
    raked: bool


def spot_stakes(numbers: Numbers) -> Stakes:
    """Each player has put in half of the pot."""
    half = numbers["pot"] / 2
    sizes = (numbers["bet_sizes"], numbers["raise_sizes"])
    listed = [x[..., k] for x in sizes for k in range(x.shape[-1])]
    return Stakes([half, half + numbers["stack"]], listed, True, numbers.get("all_in_threshold"))


@functools.lru_cache(maxsize=32)
def spot_shape(rules: SpotRules) -> "SpotShape":
    return SpotShape(rules)


class SpotShape(PokerShape):
    """The board is a number, as are the combos' weights.

    Each player's payoffs include `dead_money`, their half of the pot, which counts as nobody's.
    """

    name = "holdem"
    hand_names = COMBO_NAMES
    board_names = CARD_NAMES
    odds = tuple(f"{seat}_weights" for seat in SEATS)
    how_to_shrink = (
        "Cut bet sizes or raises, on the river first and then on the turn; set donk to false or an "
        "all_in_threshold; or narrow the ranges."
    )

    def __init__(self, rules: SpotRules) -> None:
        self.rules = rules
        super().__init__(rules.lines, rules.raked)
        facts = (rules.lines.digest, rules.held, rules.rivers, rules.raked)
        self.key = (self.name, hashlib.sha256(repr(facts).encode()).hexdigest())
        self.axes = dict.fromkeys(("pot", "stack", "dead_money", "rake", "rake_cap"), 0)
        self.axes["all_in_threshold"] = 0
        self.axes |= dict.fromkeys(("board", "bet_sizes", "raise_sizes", *self.odds), 1)
        self.fills_vectors = self.work >= _WORK_OF_A_TILE
        self.quick_to_walk = math.prod(self.nodes.hands) * len(self.nodes) <= _QUICK_HISTORIES

    @functools.cached_property
    def held(self) -> Sequence[np.ndarray]:
        return list(map(np.array, self.rules.held))

    @functools.cached_property
    def facings(self) -> tuple[Facing, Facing]:
        first, second = self.held
        return Facing(first, second), Facing(second, first)

    @functools.cached_property
    def nodes(self) -> Nodes:
        deck = np.array(self.rules.rivers, int)
        return Nodes(self.lines.public, deck, tuple(map(len, self.held)))

    @property
    def is_flop(self) -> bool:
        return self.nodes.last_street == MOST_CARDS

    @property
    def is_large(self) -> bool:
        return self.is_flop or super().is_large

    @property
    def needs_cpu(self) -> bool:
        return self.is_flop

    @property
    def public_nodes(self) -> int:
        return len(self.nodes)

    @property
    def work(self) -> int:
        return self.rows + self.nodes.count(TERMINAL) * max(self.nodes.hands)

    def rows_at(self, table: Any, line: int, dealt: Any = ()) -> np.ndarray:
        """A decision's part of its player's table, on some run-outs: `[..., hand, action]`."""
        return np.asarray(table)[..., self.nodes.row_numbers(line, dealt)]

    @functools.cached_property
    def treeplexes(self) -> tuple[Treeplex, ...]:
        return tuple(SpotTreeplex(self.nodes, player) for player in (0, 1))

    @functools.cached_property
    def terminals(self) -> Terminals:
        """They go by street, then by run-out, and then as in `Nodes.endings`."""
        nodes = self.nodes
        streets = range(self.nodes.last_street + 1)
        lines = [nodes.endings[nodes.streets[nodes.endings] == street] for street in streets]
        last = [
            np.concatenate([nodes.last_sequences(p, lines[k], k).ravel() for k in streets])
            for p in (0, 1)
        ]
        return Terminals(self.treeplexes, last)

    @functools.cached_property
    def routes(self) -> tuple[run_outs.Route, ...]:
        return tuple(run_outs.route(self, player) for player in (0, 1))

    @functools.cached_property
    def passes(self) -> SpotPasses:
        return SpotPasses(self)

    @property
    def metrics(self) -> Mapping[str, Any]:
        return spot_figures.metrics(self)

    @property
    def suits_prediction(self) -> bool:
        return False

    def weights_named(self, text: str) -> np.ndarray:
        return range_weights(text)

    def row_difference(self, other: Shape) -> str | None:
        """A spot's rows stand for its combos, rivers and moves, so those must be the same."""
        if not isinstance(other, SpotShape):
            return super().row_difference(other)
        for seat, own, theirs in zip(SEATS, self.held, other.held):
            unshared = np.setxor1d(own, theirs)
            if len(unshared):
                combo = COMBO_NAMES[unshared[-1]]
                return f"the ranges or the boards differ: {seat} holds {combo} in only one of them"
        if self.rules.rivers != other.rules.rivers:
            return "the boards differ, and so do the rivers to come"
        if self.lines.public.move_names != other.lines.public.move_names:
            return "the betting trees differ"
        return None

    def narrator(self, numbers: Numbers) -> HoldemNarrator:
        return HoldemNarrator(self, numbers)

    def stakes(self, numbers: Numbers) -> Stakes:
        return spot_stakes(numbers)

    def centred(self, numbers: Numbers) -> tuple[Numbers, Any]:
        rest = {name: x for name, x in numbers.items() if name != "dead_money"}
        if "dead_money" not in numbers:
            return rest, None
        return rest, numbers["dead_money"][..., None].repeat(2, axis=-1)

    def raised_odds(self, numbers: Numbers, name: str, least: float) -> Any:
        """A combo's own weight scales all its regrets alike, so the slightest is enough."""
        weights = jnp.asarray(numbers[name])
        return jnp.maximum(weights, least / 1000 * weights.mean(-1, keepdims=True))

    def hand_weights(self, numbers: Numbers) -> list[Array]:
        """Each player's share of each combo, without those that the board blocks."""
        board, found = jnp.asarray(numbers["board"]), []
        for name, held in zip(self.odds, self.held):
            blocked = (COMBOS[held][:, :, None] == board[None, None]).any((1, 2))
            weights = jnp.where(blocked, 0, numbers[name])
            found.append(weights / weights.sum())
        return found

    def pairs(self, weights: Sequence[Array]) -> Array:
        """The weight of all pairs of combos that fit; NaN if it is lost in rounding."""
        total = (weights[0] * self.facings[0].compatible(weights[1])).sum()
        return total + jnp.where(total > _FEW_PAIRS * jnp.finfo(total.dtype).eps, 0, jnp.nan)

    def live_cards(self, numbers: Numbers) -> Array:
        """0 for each card of the board, and 1 for the others and for `NO_CARD`."""
        is_on_board = jnp.asarray(numbers["board"])[None] == np.arange(NO_CARD + 1)[:, None]
        return jnp.where(is_on_board.any(1), 0.0, 1.0)

    def _ending_odds(self, weights: Sequence[Array]) -> Array:
        """For each ending, the probability of a run-out and a pair of hands whose weights are 1."""
        ways = np.cumprod([1, *self._unseen_cards])
        return 1 / ways[self.nodes.streets[self.nodes.endings]] / self.pairs(weights)

    @property
    def _unseen_cards(self) -> np.ndarray:
        """For each card to come, how many it can be."""
        return _UNSEEN + np.arange(self.nodes.last_street)[::-1]

    def operator(self, numbers: Numbers) -> CardRemoval:
        endings = self.nodes.endings
        weights = self.hand_weights(numbers)
        payoffs = self.heads_up(numbers, endings)
        odds = self._ending_odds(weights)
        stakes = payoffs.stakes[:, 0] * odds
        is_showdown = self.nodes.is_showdown[endings]

        # What a fold pays depends on neither hand, and so is part of each player's level.
        folds = jnp.where(is_showdown, 0, stakes)
        levels = [folds, -folds]
        for player, level in enumerate(payoffs.levels):
            levels[player] += level[:, 0] * odds
        if "dead_money" in numbers:
            levels = [level + numbers["dead_money"] * odds for level in levels]

        board = _cards_of(numbers)
        return CardRemoval(
            shape=self,
            stakes=jnp.where(is_showdown, stakes, 0),
            levels=levels,
            weights=weights,
            is_live=self.live_cards(numbers),
            rankings=[Ranking(*Rank(self, player)(board)) for player in (0, 1)],
            payoff_range=payoffs.payoff_range,
        )

    def equity(self, numbers: Numbers) -> Array:
        """Player 0's share of the pot if the hand were checked down."""
        operator = self.operator(numbers)
        odds = self._ending_odds(operator.weights)
        # A showdown pays 1 to the winner, and nothing else pays anything.
        stakes = jnp.where(self.nodes.is_showdown[self.nodes.endings], odds, 0)
        unit = dataclasses.replace(operator, stakes=stakes, levels=[jnp.zeros_like(stakes)] * 2)
        return (1 + expected_payoff(unit, [Strategy(policy=None)] * 2, payee=0)) / 2

    # The public tree and the history tree, for spots that are small enough

    def cards_after(self, board: tuple[int, ...]) -> Sequence[int]:
        return [card for card in self.rules.rivers if card not in board]

    @functools.cached_property
    def public(self) -> PublicTree:  # type: ignore[override]
        if len(self.nodes) > MAX_PUBLIC_NODES:
            raise TooLargeError(
                f"this spot is too large to list node by node: it has {len(self.nodes):,} nodes, "
                f"and the limit is {MAX_PUBLIC_NODES:,}. {_INSTEAD_OF_A_LIST}"
            )
        return super().public

    @functools.cached_property
    def labels(self) -> tuple[Labels, ...]:
        if self.rows > MAX_PLAIN_ROWS:
            raise TooLargeError(
                f"this spot is too large to list row by row: its policy has {self.rows:,} rows, "
                f"and the limit is {MAX_PLAIN_ROWS:,}. {_INSTEAD_OF_A_LIST}"
            )
        return super().labels

    @functools.cached_property
    def dealt(self) -> Dealt:
        first, second = self.nodes.hands
        histories = first * max(second - 1, 1) * len(self.nodes)
        if self.is_flop and histories > MAX_HISTORIES:
            raise TooLargeError(
                f"this flop is too large to list each way that it can be played: it has about "
                f"{histories:,} histories, and the limit is {MAX_HISTORIES:,}. The linear program, "
                "sampling and export need that list; kj.solve with a variant of CFR does not"
            )
        return super().dealt

    def can_deal(self, cards: np.ndarray, column: int) -> np.ndarray:
        earlier = COMBOS[cards[:, : min(column, 2)]].reshape(len(cards), -1, 1)
        own = COMBOS[cards[:, column]] if column < 2 else cards[:, column, None]
        return (earlier != own[:, None]).all((1, 2))

    @functools.cached_property
    def _draws(self) -> np.ndarray:
        """Each chance edge's place among the first hands, the pairs, and each street's cards."""
        cards = self.dealt.cards[self.tree.chance_edges]
        (first, second) = self.held
        first_hand = np.searchsorted(first, cards[:, 0])
        second_hand = np.searchsorted(second, cards[:, 1])
        places = [first_hand, len(first) + first_hand * len(second) + second_hand]
        for street, card in enumerate(cards[:, 2:].T):
            places.append(len(first) * (1 + len(second)) + street * (NO_CARD + 1) + card)
        return np.choose((cards >= 0).sum(1) - 1, places)

    def chance(self, numbers: Numbers, edges: Any) -> Array:
        first, second = self.hand_weights(numbers)
        first_cards, second_cards = (COMBOS[held] for held in self.held)
        fits = (first_cards[:, None, :, None] != second_cards[None, :, None, :]).all((2, 3))
        pairs = fits * second[None]
        ways = pairs.sum(1)
        odds = [first * ways / (first * ways).sum(), pairs / jnp.where(ways > 0, ways, 1)[:, None]]
        odds += [self.live_cards(numbers) / int(unseen) for unseen in self._unseen_cards]
        return take(jnp.concatenate([x.ravel() for x in odds]), take(self._draws, edges))

    def strengths(self, numbers: Numbers, terminals: Any) -> Array:
        # A hand that ends in a fold lacks some cards, and any will do in their place.
        cards = take(np.maximum(self.endings.cards, 0), terminals)
        board = [*_cards_of(numbers), *cards[:, 2:].T]
        hands = (take(COMBOS, cards[:, player]).T for player in (0, 1))
        return jnp.stack([strength_of([*board, *hand]) for hand in hands], axis=1)

    def payoffs(self, numbers: Numbers, terminals: Any) -> Array:
        return super().payoffs(numbers, terminals) + numbers.get("dead_money", 0)


def _cards_of(numbers: Numbers) -> Array:
    """The board as whole numbers. They index tables, so they are cards whatever is given."""
    return jnp.clip(jnp.asarray(numbers["board"]).astype(np.int32), 0, NO_CARD - 1)
