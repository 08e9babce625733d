"""A hold'em spot's payoff operator, and the two routines that it is made of."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from jax import Array
from jaxtyping import Float

from kuhn_jax.compiler.graph import MAX_NODES
from kuhn_jax.compiler.routine import Call, Routine
from kuhn_jax.core.operators import STATIC
from kuhn_jax.core.treeplex import Blocks, Treeplex, Utilities
from kuhn_jax.games.poker.holdem import run_outs
from kuhn_jax.games.poker.holdem.card_removal import Facing, Payoffs, Ranking, ending_values
from kuhn_jax.games.poker.holdem.loops import card_removal as loops

if TYPE_CHECKING:
    from kuhn_jax.games.poker.holdem.shape import SpotShape


@dataclasses.dataclass(frozen=True, eq=False)
class SpotRoutine(Routine):
    """Some work for one player of a spot."""

    shape: "SpotShape"
    player: int

    def key(self) -> str:
        return f"{self.shape.fingerprint} {self.player}"

    def operations(self) -> int:
        """Even the smallest spot cannot be unrolled, since the board decides what is gathered."""
        return MAX_NODES

    @property
    def facing(self) -> Facing:
        return self.shape.facings[self.player]

    @property
    def treeplex(self) -> Treeplex:
        return self.shape.treeplexes[self.player]

    def rows_like(self, dtype: Any) -> jax.ShapeDtypeStruct:
        """Working memory with a row for each sequence of the lines."""
        return jax.ShapeDtypeStruct(run_outs.working_rows(self.shape), dtype)


class Rank(SpotRoutine):
    """From the player's strengths and the other's, to the player's `Ranking`."""

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        rivers, hands = like[0].shape
        shapes = [(rivers, len(self.facing.slots)), (rivers, hands, 3, 3)]
        return [jax.ShapeDtypeStruct(shape, np.int32) for shape in shapes]

    def plain(self, *strengths: Any) -> list[Any]:
        return list(Ranking.of(self.facing, *strengths))

    def loop(self, *like: Any) -> Call:
        facing, counts = self.facing, np.array([*like[0].shape, self.facing.others])
        data = loops.RankingData(counts, facing.slots, facing.starts, facing.lists)
        keys = jax.ShapeDtypeStruct(facing.slots.shape, np.int32)
        return Call(loops.write_ranking, [array.astype(np.int32) for array in data], [keys])


class EndingValues(SpotRoutine):
    """From the other's reach `[terminal, other]` and the `Payoffs`, to `[terminal, hand]`."""

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        reach = like[0]
        return [jax.ShapeDtypeStruct((reach.shape[0], len(self.facing.same)), reach.dtype)]

    def plain(self, *arrays: Any) -> list[Any]:
        reach, *payoffs = arrays
        return [ending_values(self.facing, self.shape.public_endings, reach, Payoffs(*payoffs))]

    def loop(self, *like: Any) -> Call:
        route = self.shape.routes[self.player]
        # Each ending reads and writes the row of its own terminal.
        endings = route.endings[:, :1].repeat(route.endings.shape[1], axis=1)
        data = [route.sizes, route.stages, endings, *loops.Lists.of(self.facing)]
        scratch = loops.SumsMemory.like(self.facing, like[0].dtype)
        return Call(loops.write_ending_values, data, scratch)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class CardRemoval:
    """The payoff operator of one run. See `Payoffs` for its fields, here for both players."""

    shape: "SpotShape" = dataclasses.field(metadata=STATIC)
    stakes: Float[Array, " terminal"]
    levels: Sequence[Float[Array, " terminal"]]
    weights: Sequence[Float[Array, "run_out hand"]]
    rankings: Sequence[Ranking]
    payoff_range: Float[Array, ""]

    def payoffs(self, player: int) -> Payoffs:
        weights = (self.weights[player], self.weights[1 - player])
        return Payoffs(self.stakes, self.levels[player], *weights, *self.rankings[player])

    def __call__(self, player: int, plans: Sequence[Blocks], payee: int) -> Utilities:
        payoffs, terminals = self.payoffs(player), self.shape.terminals
        if payee != player:
            payoffs = payoffs._replace(stakes=-self.stakes, levels=self.levels[payee])
        reach = terminals.reach(1 - player, plans[1 - player])
        (values,) = EndingValues(self.shape, player)(reach, *payoffs)
        return terminals.collect(player, values)
