"""The shape of a hold'em spot: its lines, each player's combos, and the rivers to come."""

import dataclasses
import functools
import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core.indexing import take
from kuhn_jax.core.operators import Terminals
from kuhn_jax.core.shape import Numbers, Shape
from kuhn_jax.games.poker.amounts import Stakes
from kuhn_jax.games.poker.betting import Lines
from kuhn_jax.games.poker.holdem import figures as spot_figures
from kuhn_jax.games.poker.holdem import run_outs
from kuhn_jax.games.poker.holdem.card_removal import Endings, Facing, Ranking
from kuhn_jax.games.poker.holdem.cards import CARD_NAMES, COMBO_NAMES, COMBOS
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.games.poker.holdem.operator import CardRemoval, EndingValues, Rank
from kuhn_jax.games.poker.holdem.passes import SpotPasses
from kuhn_jax.games.poker.holdem.range_text import range_weights
from kuhn_jax.games.poker.shape import PokerShape

UNSEEN = 44  # cards that the river can be, given a turn and two hands
_QUICK_HISTORIES = 200_000
_WORK_OF_A_TILE = 2000
_FEW_PAIRS = 1000  # times rounding: where no more pairs of combos fit, card removal cancels


@dataclasses.dataclass(frozen=True)
class SpotRules:
    lines: Lines
    held: tuple[tuple[int, ...], ...]
    rivers: tuple[int, ...]  # none, if the board is whole
    raked: bool


def spot_stakes(numbers: Numbers) -> Stakes:
    """Each player has put in half of the pot."""
    half, sizes = numbers["pot"] / 2, (numbers["bet_sizes"], numbers["raise_sizes"])
    listed = [x[..., k] for x in sizes for k in range(x.shape[-1])]
    return Stakes([half, half + numbers["stack"]], listed, True, numbers.get("all_in_threshold"))


@functools.lru_cache(maxsize=32)
def spot_shape(rules: SpotRules) -> "SpotShape":
    return SpotShape(rules)


class SpotShape(PokerShape):
    """The board is a number, as are the combos' weights and their strengths `[river, hand]`.

    Each player's payoffs include `dead_money`, their half of the pot, which counts as nobody's.
    """

    name, hand_names, board_names = "holdem", COMBO_NAMES, CARD_NAMES
    odds = tuple(f"{seat}_weights" for seat in SEATS)
    how_to_shrink = (
        "Cut bet sizes or raises, on the river first and then on the turn; set donk to false or an "
        "all_in_threshold; or narrow the ranges."
    )

    def __init__(self, rules: SpotRules) -> None:
        self.rules = rules
        super().__init__(rules.lines, rules.rivers, rules.raked)
        facts = (rules.lines.digest, rules.held, rules.rivers, rules.raked)
        self.key = (self.name, hashlib.sha256(repr(facts).encode()).hexdigest())
        self.axes = dict.fromkeys(("pot", "stack", "dead_money", "rake", "rake_cap"), 0)
        self.axes["all_in_threshold"] = 0
        self.axes |= dict.fromkeys(("board", "bet_sizes", "raise_sizes", *self.odds), 1)
        self.axes |= {f"{seat}_strengths": 2 for seat in SEATS}
        self.facings = (Facing(*self.held), Facing(*self.held[::-1]))
        pairs = len(self.held[0]) * len(self.held[1])
        self.fills_vectors = self.work >= _WORK_OF_A_TILE
        self.quick_to_walk = pairs * len(self.public.states) <= _QUICK_HISTORIES

        ends = self.public.tree.terminals
        lines = [self.public.states[node][0] for node in ends]
        self._order = np.lexsort((lines, self.board_numbers[ends]))  # as `Payoffs` asks
        self._rivers = self.board_numbers[ends][self._order]

    @functools.cached_property
    def held(self) -> Sequence[np.ndarray]:
        return list(map(np.array, self.rules.held))

    @functools.cached_property
    def terminals(self) -> Terminals:
        tree = self.public.tree
        ends = tree.terminals[self._order]
        return Terminals(self.treeplexes, [tree.last_move(p)[ends] for p in (0, 1)])

    @property
    def terminal_order(self) -> np.ndarray:
        """The public terminals in the order of `Payoffs`."""
        return self._order

    @functools.cached_property
    def public_endings(self) -> Endings:
        run_outs = np.searchsorted([-1, *self.rules.rivers], self._rivers)
        first, second = self.active[self._order].T
        return Endings(run_outs, is_shown=first & second)

    @functools.cached_property
    def routes(self) -> tuple[run_outs.Route, ...]:
        return tuple(run_outs.route(self, player) for player in (0, 1))

    @functools.cached_property
    def passes(self) -> SpotPasses:
        return SpotPasses(self)

    @property
    def metrics(self) -> Mapping[str, Any]:
        return spot_figures.metrics(self)

    def weights_named(self, text: str) -> np.ndarray:
        return range_weights(text)

    def row_difference(self, other: Shape) -> str | None:
        """A spot's rows stand for its combos, rivers and moves, so those must be the same."""
        if not isinstance(other, SpotShape):
            return super().row_difference(other)
        for seat, own, theirs in zip(SEATS, self.held, other.held):
            if len(unshared := np.setxor1d(own, theirs)):
                combo = COMBO_NAMES[unshared[-1]]
                return f"the ranges or the boards differ: {seat} holds {combo} in only one of them"
        if self.rules.rivers != other.rules.rivers:
            return "the boards differ, and so do the rivers to come"
        if self.lines.public.move_names != other.lines.public.move_names:
            return "the betting trees differ"
        return super().row_difference(other)

    def stakes(self, numbers: Numbers) -> Stakes:
        return spot_stakes(numbers)

    def centred(self, numbers: Numbers) -> tuple[Numbers, Any]:
        rest = {name: x for name, x in numbers.items() if name != "dead_money"}
        share = numbers.get("dead_money")
        return rest, None if share is None else share[..., None].repeat(2, axis=-1)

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

    def _river_odds(self, numbers: Numbers, cards: Any) -> Array:
        """1 where no river is dealt."""
        on_board = (jnp.asarray(numbers["board"])[None] == cards[:, None]).any(1)
        return jnp.where(cards < 0, 1.0, jnp.where(on_board, 0, 1 / UNSEEN))

    def _unblocked_weights(self, weights: Sequence[Array]) -> list[Array]:
        """Each player's `[run_out, hand]`: before any card is dealt, and then on each river."""
        dealt = np.array([-1, *self.rules.rivers])[:, None, None]
        unblocked = ((COMBOS[held] != dealt).all(-1) for held in self.held)
        return [jnp.where(is_left, own[None], 0) for is_left, own in zip(unblocked, weights)]

    def operator(self, numbers: Numbers) -> CardRemoval:
        (stakes, levels, spread), weights = self.heads_up(numbers), self.hand_weights(numbers)
        odds = self._river_odds(numbers, self._rivers) / self.pairs(weights)
        stakes = take(stakes[:, 0], self._order) * odds
        is_shown = self.public_endings.is_shown

        # What a fold pays depends on neither hand, and so is part of each player's level.
        folds = jnp.where(is_shown, 0, stakes)
        own_levels = [folds, -folds]
        for player, level in enumerate(levels):
            own_levels[player] += take(level[:, 0], self._order) * odds
        if "dead_money" in numbers:
            own_levels = [level + numbers["dead_money"] * odds for level in own_levels]

        strengths = [jnp.asarray(numbers[f"{seat}_strengths"]) for seat in SEATS]
        return CardRemoval(
            shape=self,
            stakes=jnp.where(is_shown, stakes, 0),
            levels=own_levels,
            weights=self._unblocked_weights(weights),
            rankings=[Ranking(*Rank(self, p)(strengths[p], strengths[1 - p])) for p in (0, 1)],
            payoff_range=spread,
        )

    def equity(self, numbers: Numbers) -> Array:
        """Player 0's share of the pot if the hand were checked down."""
        weights, rivers = self.hand_weights(numbers), self._rivers
        odds = self._river_odds(numbers, rivers) / self.pairs(weights)
        # Each river's first showdown pays 1 to the winner, and nothing else pays anything.
        showdowns = np.flatnonzero(self.public_endings.is_shown)
        _, firsts = np.unique(rivers[showdowns], return_index=True)
        is_counted = np.isin(np.arange(len(rivers)), showdowns[firsts])
        payoffs = self.operator(numbers).payoffs(0)
        payoffs = payoffs._replace(stakes=jnp.where(is_counted, odds, 0), levels=0 * odds)
        reach = jnp.ones((len(rivers), len(self.held[1])))
        (margins,) = EndingValues(self, 0)(reach, *payoffs)
        return (1 + margins.sum()) / 2

    # The history tree, for spots that are small enough

    def can_deal(self, cards: np.ndarray, column: int) -> np.ndarray:
        earlier = COMBOS[cards[:, :column]].reshape(len(cards), -1, 1)
        own = COMBOS[cards[:, column]] if column < 2 else cards[:, column:]
        return (earlier != own[:, None]).all((1, 2))

    @functools.cached_property
    def _draws(self) -> np.ndarray:
        """Each chance edge's place among the first hands, the pairs, and the rivers."""
        cards, (first, second) = self.dealt.cards[self.tree.chance_edges], self.held
        i, j = np.searchsorted(first, cards[:, 0]), np.searchsorted(second, cards[:, 1])
        places = [
            i,
            len(first) + i * len(second) + j,
            len(first) * (1 + len(second)) + cards[:, -1],
        ]
        return np.choose((cards >= 0).sum(1) - 1, places)

    def chance(self, numbers: Numbers, edges: Any) -> Array:
        (first, second), (i, j) = self.hand_weights(numbers), np.ix_(*self.held)
        fits = (COMBOS[i][..., None] != COMBOS[j][..., None, :]).all((2, 3)) * second[None]
        ways = fits.sum(1)
        odds = [first * ways / (first * ways).sum(), fits / jnp.where(ways > 0, ways, 1)[:, None]]
        odds.append(self._river_odds(numbers, np.arange(len(CARD_NAMES))))
        return take(jnp.concatenate([x.ravel() for x in odds]), take(self._draws, edges))

    @functools.cached_property
    def _places(self) -> list[np.ndarray]:
        """For each player, where each terminal history's strength lies among theirs."""
        cards, rivers = self.endings[0], self.rules.rivers
        river = np.searchsorted(rivers, cards[:, -1]) if rivers else 0
        return [river * len(x) + np.searchsorted(x, cards[:, p]) for p, x in enumerate(self.held)]

    def strengths(self, numbers: Numbers, terminals: Any) -> Array:
        own = (jnp.ravel(numbers[f"{seat}_strengths"]) for seat in SEATS)
        return jnp.stack([take(x, take(at, terminals)) for x, at in zip(own, self._places)], 1)

    def payoffs(self, numbers: Numbers, terminals: Any) -> Array:
        return super().payoffs(numbers, terminals) + numbers.get("dead_money", 0)
