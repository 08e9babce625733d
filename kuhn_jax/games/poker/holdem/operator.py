"""A hold'em spot's payoff operator, and the two routines that it is made of."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from kuhn_jax.compiler.routine import Call
from kuhn_jax.core.indexing import take
from kuhn_jax.core.operators import STATIC
from kuhn_jax.core.tree import TERMINAL
from kuhn_jax.core.treeplex import Blocks, Utilities
from kuhn_jax.games.poker.holdem import run_outs
from kuhn_jax.games.poker.holdem.card_removal import (
    LISTS,
    TIERS,
    Payoffs,
    Ranking,
    fold_values,
    showdown_values,
)
from kuhn_jax.games.poker.holdem.cards import COMBOS
from kuhn_jax.games.poker.holdem.loops.card_removal import SumsMemory, write_ending_values
from kuhn_jax.games.poker.holdem.loops.ranking import (
    RankingData,
    RankingMemory,
    RankingWriter,
    Sorting,
)
from kuhn_jax.games.poker.holdem.routines import SpotRoutine, call_with_trees
from kuhn_jax.games.poker.holdem.strength_tables import LEVELS, strength_of, strength_tables

if TYPE_CHECKING:
    from kuhn_jax.games.poker.holdem.shape import SpotShape


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class CardRemoval:
    """The payoff operator of one run. See `Payoffs` for its fields, here for both players."""

    shape: "SpotShape" = dataclasses.field(metadata=STATIC)
    stakes: Float[Array, " ending"]
    levels: Sequence[Float[Array, " ending"]]
    weights: Sequence[Float[Array, " hand"]]
    is_live: Float[Array, " card"]
    rankings: Sequence[Ranking]
    payoff_range: Float[Array, ""]

    def payoffs(self, player: int, payee: int | None = None) -> Payoffs:
        """What the player's hands earn for the `payee`, by default for the player."""
        payee = player if payee is None else payee
        return Payoffs(
            stakes=self.stakes if payee == player else -self.stakes,
            levels=self.levels[payee],
            own_weights=self.weights[player],
            other_weights=self.weights[1 - player],
            is_live=self.is_live,
            ranking=self.rankings[player],
        )

    def __call__(self, player: int, plans: Sequence[Blocks], payee: int) -> Utilities:
        terminals = self.shape.terminals
        reach = terminals.reach(1 - player, plans[1 - player])
        payoffs = jax.tree.leaves(self.payoffs(player, payee))
        (values,) = EndingValues(self.shape, player)(reach, *payoffs)
        return terminals.collect(player, values)


class Rank(SpotRoutine):
    """From the spot's board, as whole numbers, to the player's `Ranking`."""

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        boards = len(run_outs.final_boards(self.shape.nodes))
        hands = self.treeplex.hands
        shapes = [(len(self.facing.slots),), (hands, 3, 2), (hands,), (TIERS, 2)]
        return [jax.ShapeDtypeStruct((boards, *shape), np.int32) for shape in shapes]

    def plain(self, *arrays: Any) -> list[Any]:
        (board,) = arrays
        combos = [COMBOS[self.shape.held[player]] for player in (self.player, 1 - self.player)]

        def rank(dealt: Any) -> Ranking:
            own, other = (strength_of([*board, *dealt, *hands.T]) for hands in combos)
            return Ranking.of(self.facing, own, other)

        return list(jax.vmap(rank)(run_outs.final_boards(self.shape.nodes).astype(np.int32)))

    def loop(self, *like: Any) -> Call:
        def whole_numbers(count: int) -> jax.ShapeDtypeStruct:
            return jax.ShapeDtypeStruct((count,), np.int32)

        def write(operands: Any, results: Any, data: RankingData, memory: RankingMemory) -> None:
            (board,) = operands
            RankingWriter(board, data, memory).write(Ranking(*results))

        boards = run_outs.final_boards(self.shape.nodes)
        listed = np.append(len(boards), boards).astype(np.int32)
        starts = self.facing.starts.astype(np.int32)
        data = RankingData(self.route, strength_tables(), listed, starts)
        by_hand = whole_numbers(len(COMBOS))
        sorting = Sorting(by_hand, whole_numbers(LEVELS), by_hand)
        return call_with_trees(write, data, RankingMemory(sorting, sorting, whole_numbers(LISTS)))


class EndingValues(SpotRoutine):
    """From the other's reach `[terminal, other]` and the `Payoffs`, to `[terminal, hand]`."""

    @property
    def prefers_loops(self) -> bool:
        """Its loops reach past the ends of its arrays, which only our own compiler allows."""
        return False

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        reach = like[0]
        return [jax.ShapeDtypeStruct((reach.shape[0], self.treeplex.hands), reach.dtype)]

    def plain(self, *arrays: Any) -> list[Any]:
        reach, *payoffs = arrays
        return [ending_values(self.shape, self.player, reach, _payoffs_from(payoffs))]

    def loop(self, *like: Any) -> Call:
        def write(operands: Any, results: Any, route: run_outs.Route, memory: SumsMemory) -> None:
            (reach, *payoffs), (values,) = operands, results
            write_ending_values(route, _payoffs_from(payoffs), reach, values, memory)

        # Each ending reads and writes the row of its own terminal.
        count, columns = self.route.endings.shape
        route = self.route._replace(endings=np.arange(count)[:, None].repeat(columns, axis=1))
        row_length = self.rows_like(like[0].dtype).shape[1]
        return call_with_trees(write, route, SumsMemory.like(row_length, like[0].dtype))


def _payoffs_from(leaves: Sequence[Any]) -> Payoffs:
    first_of_ranking = len(leaves) - len(Ranking._fields)
    return Payoffs._make([*leaves[:first_of_ranking], Ranking(*leaves[first_of_ranking:])])


def ending_values(
    shape: "SpotShape", player: int, reach: Float[Array, "terminal other"], payoffs: Payoffs
) -> Float[Array, "terminal hand"]:
    """Each own hand's counterfactual value at each terminal, in plain JAX."""
    nodes = shape.nodes
    facing = shape.facings[player]
    first = 0
    parts = []
    for street in range(nodes.last_street + 1):
        endings = np.flatnonzero(nodes.streets[nodes.endings] == street)
        dealt = nodes.run_outs(street)
        if not len(endings):
            continue
        own_weights, other_weights = (
            jnp.where(run_outs.unblocked(shape.held[p])[dealt].all(1), weights[None], 0)[:, None]
            for p, weights in ((player, payoffs.own_weights), (1 - player, payoffs.other_weights))
        )
        odds = jnp.prod(take(payoffs.is_live, dealt), axis=1)[:, None, None]
        stop = first + len(dealt) * len(endings)
        arriving = reach[first:stop].reshape(len(dealt), len(endings), -1) * (other_weights * odds)
        first = stop

        values = take(payoffs.levels, endings)[None, :, None] * fold_values(facing, arriving)
        if street == nodes.last_street:
            showdowns = int(nodes.is_showdown.sum())  # They come before the street's folds.
            boards = run_outs.board_numbers(nodes)
            ranking = Ranking(*(take(part, boards) for part in payoffs.ranking))
            margins = showdown_values(facing, arriving[:, :showdowns], ranking)
            won = take(payoffs.stakes, endings[:showdowns])[None, :, None] * margins
            values += jnp.pad(won, [(0, 0), (0, len(endings) - showdowns), (0, 0)])
        parts.append(lax.collapse(own_weights * values, 0, 2))
    assert first == nodes.count(TERMINAL)
    return jnp.concatenate(parts)
