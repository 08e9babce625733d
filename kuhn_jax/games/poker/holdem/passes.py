"""A spot's passes: regrets, the measurement, and a whole iteration of CFR.

Each is one routine for each player. Its plain form is here, and its loops are in `spot_loops`.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.compiler.builder import Builder
from kuhn_jax.compiler.routine import Call
from kuhn_jax.compiler.tracing import shapes_of
from kuhn_jax.core import simplex, validity
from kuhn_jax.core.evaluation import Figures, choosing
from kuhn_jax.core.game import Game, locks, operator
from kuhn_jax.core.loops.traced_rule import TracedRule, trace_rule
from kuhn_jax.core.passes import CompactIteration, CompactLearning, Passes
from kuhn_jax.core.policy import Policy, in_locked, obeying
from kuhn_jax.core.shape import LOCK
from kuhn_jax.core.treeplex import Backup, Utilities
from kuhn_jax.games.poker.holdem import run_outs
from kuhn_jax.games.poker.holdem.card_removal import Payoffs, ending_values
from kuhn_jax.games.poker.holdem.loops import player_pass as spot_loops
from kuhn_jax.games.poker.holdem.loops import tables as table_loops
from kuhn_jax.games.poker.holdem.loops.card_removal import Lists, SumsMemory
from kuhn_jax.games.poker.holdem.loops.current_policy import CurrentPolicy, Learner
from kuhn_jax.games.poker.holdem.loops.inlined_rule import InlinedRule, places_in_blocks
from kuhn_jax.games.poker.holdem.loops.player_pass import Data, Facts, Memory
from kuhn_jax.games.poker.holdem.operator import SpotRoutine

if TYPE_CHECKING:
    from kuhn_jax.games.poker.holdem.shape import SpotShape


class SpotPasses(Passes):
    shape: "SpotShape"
    is_compact = True

    def normalized(self, weights: Sequence[Array]) -> Policy:
        return Policy((Normalize(self.shape, p)(weights[p])[0] for p in (0, 1)), self.shape)

    def plans(self, policy: Sequence[Array]) -> Policy:
        return Policy((Plan(self.shape, p)(policy[p])[0] for p in (0, 1)), self.shape)

    def flaw(self, policy: Sequence[Array]) -> Array:
        return jnp.maximum(*(Flaw(self.shape, p)(policy[p])[0] for p in (0, 1)))

    def regrets(self, game: Game, policy: Sequence[Array]) -> Policy:
        policy = obeying(game, policy)
        tables = (Regrets(self.shape, p)(*_facts(game, policy, p).arrays)[0] for p in (0, 1))
        return Policy(tables, self.shape)

    def values(self, game: Game, policy: Sequence[Array]) -> Array:
        return jnp.stack([value for value, _ in self._values_and_gains(game, policy)])

    def measure(self, game: Game, policy: Sequence[Array]) -> Figures:
        (value, first_gain), (_, second_gain) = self._values_and_gains(game, policy)
        return Figures(value, jnp.maximum(first_gain + second_gain, 0))  # below 0 only by rounding

    def _values_and_gains(self, game: Game, policy: Sequence[Array]) -> list[list[Array]]:
        """Each player's expected payoff, and what a best response would add to it."""
        policy, found = obeying(game, policy), []
        for player, lock in enumerate(locks(game)):
            arrays = _facts(game, policy, player).arrays
            if lock is not None:
                arrays.append(lock)
            found.append(Measure(self.shape, player)(*arrays))
        return found

    def iterate_compactly(
        self, game: Game, how: CompactIteration, before: CompactLearning
    ) -> CompactLearning:
        updating, for_updating = trace_rule(how.updating, self.shape.treeplexes, before.states)
        reading, for_reading = trace_rule(how.reading, self.shape.treeplexes, before.states)
        seen = [
            Learner(average, jax.tree.leaves(state), ~how.is_first, lock)
            for average, state, lock in zip(before.average, before.states, locks(game))
        ]
        states, averages = [], []
        for player in (0, 1):
            operands = _LearningOperands(
                own=seen[player],
                other=seen[1 - player],
                payoffs=operator(game).payoffs(player),  # type: ignore[attr-defined]
                past_weight=how.past_weight,
                for_updating=for_updating,
                for_reading=for_reading,
            )
            arrays, structure = jax.tree.flatten(operands)
            average, *state = Learn(self.shape, player, updating, reading, structure)(*arrays)
            if how.alternating:
                seen[player] = Learner(average, state, jnp.asarray(True), seen[player].lock)
            averages.append(average)
            states.append(jax.tree.structure(before.states[player]).unflatten(state))
        return CompactLearning(Policy(states, self.shape), Policy(averages, self.shape))


def _facts(game: Game, policy: Sequence[Array], player: int) -> Facts:
    payoffs = operator(game).payoffs(player)  # type: ignore[attr-defined]
    return Facts(policy[player], policy[1 - player], payoffs)


class _OfTable(SpotRoutine):
    """Its operand is one of the player's tables."""

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        return shapes_of(like)

    def call(self, write: Callable[..., None], dtype: Any) -> Call:
        def write_call(_: Builder, operands: Any, results: Any, data: Any, scratch: Any) -> None:
            steps = table_loops.PointSteps(run_outs.Route(*data), operands[0].kind)
            write(steps, *operands, *results, steps.rows_in(*scratch))

        return Call(write_call, self.shape.routes[self.player], [self.rows_like(dtype)])


class Normalize(_OfTable):
    def plain(self, *arrays: Any) -> list[Any]:
        return [self.treeplex.join(tuple(map(simplex.normalize, self.treeplex.split(*arrays))))]

    def loop(self, *like: Any) -> Call:
        return self.call(table_loops.write_normalized, like[0].dtype)


class Plan(_OfTable):
    def plain(self, *arrays: Any) -> list[Any]:
        return [self.treeplex.join(self.treeplex.plan(self.treeplex.split(*arrays)))]

    def loop(self, *like: Any) -> Call:
        return self.call(table_loops.write_plan, like[0].dtype)


class Flaw(_OfTable):
    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        return [jax.ShapeDtypeStruct((), like[0].dtype)]

    def plain(self, *arrays: Any) -> list[Any]:
        return [validity.flaw([self.treeplex.split(*arrays)])]

    def loop(self, *like: Any) -> Call:
        return self.call(table_loops.write_flaw, like[0].dtype)


class _Pass(SpotRoutine):
    """Its operands are the `Facts`, and then any of its own."""

    def earned(self, facts: Facts) -> Utilities:
        terminals, other = self.shape.terminals, self.shape.treeplexes[1 - self.player]
        reach = terminals.reach(1 - self.player, other.plan(other.split(facts.other_policy)))
        values = ending_values(self.facing, self.shape.public_endings, reach, facts.payoffs)
        return terminals.collect(self.player, values)

    def played(self, facts: Facts, earned: Utilities) -> Backup:
        policy = self.treeplex.split(facts.own_policy)
        return self.treeplex.backup(earned, simplex.expectation, policy)

    def regrets(self, facts: Facts) -> Array:
        return self.treeplex.join(self.played(facts, self.earned(facts)).regrets)

    def call(self, write: Callable[..., None], dtype: Any, *more_data: np.ndarray) -> Call:
        """`write(operands, results, data, memory, *more_data)` emits the code."""
        rows = self.rows_like(dtype)
        most_actions = max(int(treeplex.actions.max()) for treeplex in self.shape.treeplexes)
        point = jax.ShapeDtypeStruct((most_actions, rows.shape[1]), dtype)
        memory = Memory(rows, rows, rows, rows, rows, point, SumsMemory.like(self.facing, dtype))
        data = Data(self.shape.routes[self.player], Lists.of(self.facing))
        data_arrays, data_structure = jax.tree.flatten((data, more_data))
        scratch_arrays, scratch_structure = jax.tree.flatten(memory)

        def write_call(_: Builder, operands: Any, results: Any, data: Any, scratch: Any) -> None:
            data, more = jax.tree.unflatten(data_structure, data)
            write(operands, results, data, jax.tree.unflatten(scratch_structure, scratch), *more)

        return Call(write_call, data_arrays, scratch_arrays)


class Regrets(_Pass):
    """The player's table of regrets."""

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        return shapes_of(like[:1])

    def plain(self, *arrays: Any) -> list[Any]:
        return [self.regrets(Facts.split(arrays)[0])]

    def loop(self, *like: Any) -> Call:
        def write(operands: Any, results: Any, data: Data, memory: Memory) -> None:
            facts, _ = Facts.split(operands)
            spot_loops.RegretsWalk(facts, data, memory, *results).write()

        return self.call(write, like[0].dtype)


class Measure(_Pass):
    """The player's expected payoff, and a best response's gain. It takes their lock, if any."""

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        return [jax.ShapeDtypeStruct((), like[0].dtype)] * 2

    def plain(self, *arrays: Any) -> list[Any]:
        facts, own = Facts.split(arrays)
        game = Game(self.shape, {f"{LOCK}{self.player}": lock for lock in own})
        earned = self.earned(facts)
        value = self.played(facts, earned).value
        return [value, choosing(game, self.player, earned).value - value]

    def loop(self, *like: Any) -> Call:
        def write(operands: Any, results: Any, data: Data, memory: Memory) -> None:
            facts, lock = Facts.split(operands)
            spot_loops.MeasuringWalk(facts, data, memory, *lock).write_figures(*results)

        return self.call(write, like[0].dtype)


class _LearningOperands(NamedTuple):
    """The last two are the traced values that the two forms of the rule close over."""

    own: Learner
    other: Learner
    payoffs: Payoffs
    past_weight: Any
    for_updating: list[Any]
    for_reading: list[Any]

    @property
    def updated(self) -> list[Any]:
        return [self.own.average, *self.own.state]


@dataclasses.dataclass(frozen=True, eq=False)
class Learn(_Pass):
    """The player's share of an iteration. It gives their new average policy, and their state.

    Its operands are the leaves of `_LearningOperands` with this `structure`.
    """

    updating: TracedRule
    reading: TracedRule
    structure: Any

    def key(self) -> str:
        return f"{super().key()} {self.updating.key} {self.reading.key} {self.structure}"

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        return shapes_of(self.structure.unflatten(like).updated)

    def plain(self, *arrays: Any) -> list[Any]:
        given: _LearningOperands = self.structure.unflatten(arrays)
        policy = self._current_policy(self.player, given.own, given.for_reading)
        others = self._current_policy(1 - self.player, given.other, given.for_reading)
        regrets = self.regrets(Facts(policy, others, given.payoffs))
        state, _ = self.updating.everywhere(
            self.treeplex, given.for_updating, given.own.state, regrets
        )
        (plan,) = Plan(self.shape, self.player).plain(policy)
        (past_plan,) = Plan(self.shape, self.player).plain(given.own.average)
        (average,) = Normalize(self.shape, self.player).plain(given.past_weight * past_plan + plan)
        return [average, *state]

    def _current_policy(self, player: int, learner: Learner, captured: list[Any]) -> Array:
        treeplex, unused = self.shape.treeplexes[player], jnp.zeros_like(learner.average)
        _, weights = self.reading.everywhere(treeplex, captured, learner.state, unused)
        (policy,) = Normalize(self.shape, player).plain(weights)
        policy = jnp.where(learner.has_learned, policy, learner.average)
        return policy if learner.lock is None else in_locked(learner.lock, learner.lock, policy)

    def loop(self, *like: Any) -> Call:
        def write(operands: Any, results: Any, data: Data, memory: Memory, *places: Any) -> None:
            given: _LearningOperands = self.structure.unflatten(operands)
            average, *state = results
            own = given.own._replace(average=average, state=state)

            def inlined(rule: TracedRule, captured: Any, player: int, state: Any) -> InlinedRule:
                own_places = places[player] if places else None
                return InlinedRule(rule, self.shape.treeplexes[player], state, captured, own_places)

            def current_policy(player: int, learner: Learner) -> CurrentPolicy:
                rule = inlined(self.reading, given.for_reading, player, learner.state)
                return CurrentPolicy(learner, rule)

            steps = spot_loops.LearningSteps(
                own_policy=current_policy(self.player, own),
                other_policy=current_policy(1 - self.player, given.other),
                update=inlined(self.updating, given.for_updating, self.player, state).update,
            )
            facts = Facts(average, given.other.average, given.payoffs)
            spot_loops.LearningWalk(facts, data, memory, given.past_weight[0], steps).write()

        places = []
        if not self.updating.is_elementwise:
            places = [places_in_blocks(treeplex) for treeplex in self.shape.treeplexes]
        updated = self.structure.unflatten(range(len(like))).updated
        return self.call(write, like[0].dtype, *places)._replace(in_place=dict(enumerate(updated)))
