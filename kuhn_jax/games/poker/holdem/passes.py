"""A spot's passes: values, regrets, the measurement, and a whole iteration of CFR.

Each is one routine for each player, from `table_routines` or `pass_routines`.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core.evaluation import TREMBLE, Figures, careful_choice
from kuhn_jax.core.game import Game, locks, operator
from kuhn_jax.core.loops.traced_rule import trace_rule
from kuhn_jax.core.passes import CompactIteration, CompactLearning, Passes
from kuhn_jax.core.policy import Policy, obeying
from kuhn_jax.core.tiling import on_own_device
from kuhn_jax.core.validity import TOLERANCE
from kuhn_jax.games.poker.holdem import suits
from kuhn_jax.games.poker.holdem.loops.learning import Learner, Settings
from kuhn_jax.games.poker.holdem.loops.walk import Facts, Strategy
from kuhn_jax.games.poker.holdem.pass_routines import (
    ActionValues,
    BestValues,
    Learn,
    Measure,
    Regrets,
    SpotPass,
)
from kuhn_jax.games.poker.holdem.slopes import expected_payoff, facts_for
from kuhn_jax.games.poker.holdem.table_routines import (
    EachInfoset,
    Flaw,
    KeepSymmetries,
    Mirror,
    Normalize,
    Plan,
)

if TYPE_CHECKING:
    from kuhn_jax.games.poker.holdem.shape import SpotShape


class SpotPasses(Passes):
    shape: "SpotShape"
    is_compact = True

    def normalized(self, weights: Sequence[Array]) -> Policy:
        return Policy((Normalize(self.shape, p)(weights[p])[0] for p in (0, 1)), self.shape)

    def plans(self, policy: Sequence[Array]) -> Policy:
        return Policy((Plan(self.shape, p)(policy[p])[0] for p in (0, 1)), self.shape)

    def at_each_infoset(self, rule: Callable[[Array], Array], tables: Sequence[Array]) -> Policy:
        if not self.shape.is_large:  # Then the rule may use what our compiler lacks.
            return super().at_each_infoset(rule, tables)
        return Policy((EachInfoset.on(self.shape, p, rule, tables[p]) for p in (0, 1)), self.shape)

    def flaw(self, policy: Sequence[Array]) -> Array:
        return jnp.maximum(*(Flaw(self.shape, p)(policy[p])[0] for p in (0, 1)))

    def is_surely_valid(self, player: int, table: Any) -> bool:
        routine = Flaw(self.shape, player)
        if not routine.prefers_loops:
            return False
        with jax.core.eval_context(), on_own_device(self.shape):
            tables = np.asarray(table).reshape(-1, table.shape[-1])
            return not any(float(routine(own)[0]) > TOLERANCE for own in tables)

    def regrets(self, game: Game, policy: Sequence[Array]) -> Policy:
        return Policy((self._table(Regrets, game, policy, p) for p in (0, 1)), self.shape)

    def action_values(self, game: Game, policy: Sequence[Array]) -> Policy:
        return Policy((self._table(ActionValues, game, policy, p) for p in (0, 1)), self.shape)

    def values(self, game: Game, policy: Sequence[Array]) -> Array:
        playing = strategies(game, policy)
        payoffs = _operator(game)
        return jnp.stack([expected_payoff(payoffs, playing, payee) for payee in (0, 1)])

    def measure(
        self, game: Game, policy: Sequence[Array], symmetries: Array | None = None
    ) -> Figures:
        (value, first_gain), (_, second_gain) = (
            Measure.on(self.shape, p, _facts(game, policy, p)._replace(symmetries=symmetries))
            for p in (0, 1)
        )
        # The gain is below 0 only by rounding.
        return Figures(value, jnp.maximum(first_gain + second_gain, 0))

    def best_response(self, game: Game, policy: Sequence[Array], player: int) -> Policy:
        policy = obeying(game, policy)
        even = self.normalized(jax.tree.map(jnp.zeros_like, policy))
        slipping = jax.tree.map(lambda own, even: own + TREMBLE * (even - own), policy, even)
        # The other slips even where they are locked.
        exact = _facts(game, policy, player)
        with_slips = exact._replace(other=Strategy(slipping[1 - player]))
        values = (BestValues.on(self.shape, player, facts)[0] for facts in (exact, with_slips))
        tables = list(policy)
        tables[player] = EachInfoset.on(self.shape, player, careful_choice, *values)
        return obeying(game, tables)

    def scale_in_play(self, game: Game, policy: Sequence[Array]) -> Array:
        """In poker it does not depend on the policy."""
        return self.shape.scale_in_play(game.numbers, plans=())

    def symmetries(self, game: Game, tables: Sequence[Array] | None = None) -> Array | None:
        """Only a flop has enough run-outs to repay looking for them."""
        if not self.shape.is_flop:
            return None
        shape, numbers = self.shape, game.numbers
        weights = shape.hand_weights(numbers)
        found = suits.symmetries_of(
            shape.nodes.deck, shape.held, shape.live_cards(numbers), weights
        )
        for player, lock in enumerate(locks(game)):
            if lock is not None:
                (found,) = KeepSymmetries(shape, player)(lock, found)
            if tables is not None:
                (found,) = KeepSymmetries(shape, player)(tables[player], found)
        return found

    def mirrored(self, tables: Policy, symmetries: Array | None) -> Policy:
        if symmetries is None:
            return tables

        def mirror(player: int) -> Any:
            routine = Mirror(self.shape, player)
            return jax.tree.map(lambda table: routine(table, symmetries)[0], tables[player])

        return Policy(map(mirror, (0, 1)), self.shape)

    def iterate_compactly(
        self, game: Game, how: CompactIteration, before: CompactLearning
    ) -> CompactLearning:
        updating, for_updating = trace_rule(how.updating, self.shape.treeplexes, before.states)
        reading, for_reading = trace_rule(how.reading, self.shape.treeplexes, before.states)
        settings = Settings(how.past_weight, for_updating, for_reading)
        seen = [
            Learner(average, jax.tree.leaves(state), ~how.is_first, lock)
            for average, state, lock in zip(before.average, before.states, locks(game))
        ]
        states, averages = [], []
        for player in (0, 1):
            facts = facts_for(_operator(game), seen, player)
            facts = facts._replace(symmetries=how.symmetries, settings=settings)
            average, *state = Learn.on(self.shape, player, facts, updating, reading)
            if how.alternating:
                seen[player] = Learner(average, state, jnp.asarray(True), seen[player].lock)
            averages.append(average)
            states.append(jax.tree.unflatten(jax.tree.structure(before.states[player]), state))
        return CompactLearning(Policy(states, self.shape), Policy(averages, self.shape))

    def _table(
        self, routine: type[SpotPass], game: Game, policy: Sequence[Array], player: int
    ) -> Array:
        (table,) = routine.on(self.shape, player, _facts(game, policy, player))
        return table


def strategies(game: Game, policy: Sequence[Array]) -> list[Strategy]:
    return [Strategy(own, lock) for own, lock in zip(policy, locks(game))]


def _operator(game: Game) -> Any:
    """The game's `CardRemoval`."""
    return operator(game)


def _facts(game: Game, policy: Sequence[Array], player: int) -> Facts:
    return facts_for(_operator(game), strategies(game, policy), player)
