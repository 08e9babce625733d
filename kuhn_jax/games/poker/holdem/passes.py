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
from kuhn_jax.core.passes import Learning, LocalRule, Passes
from kuhn_jax.core.policy import Policy, obeying
from kuhn_jax.core.shape import LOCK
from kuhn_jax.core.treeplex import Backup, Utilities
from kuhn_jax.games.poker.holdem import run_outs
from kuhn_jax.games.poker.holdem.card_removal import ending_values
from kuhn_jax.games.poker.holdem.loops import player_pass as spot_loops
from kuhn_jax.games.poker.holdem.loops import tables as table_loops
from kuhn_jax.games.poker.holdem.loops.card_removal import Lists, SumsMemory
from kuhn_jax.games.poker.holdem.loops.inlined_rule import InlinedRule, places_in_blocks
from kuhn_jax.games.poker.holdem.loops.player_pass import Data, Facts, Memory
from kuhn_jax.games.poker.holdem.operator import SpotRoutine

if TYPE_CHECKING:
    from kuhn_jax.games.poker.holdem.shape import SpotShape


class SpotPasses(Passes):
    shape: "SpotShape"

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

    def iterate(
        self, game: Game, rule: LocalRule, before: Learning, kept: Array, alternating: bool
    ) -> Learning:
        first_policy = obeying(game, before.policy)
        states, policy, plan_sums = list(before.states), list(first_policy), list(before.plan_sums)
        traced, captured = trace_rule(rule, self.shape.treeplexes, before.states)
        for player in (0, 1):
            leaves, structure = jax.tree.flatten(states[player])
            facts = _facts(game, policy if alternating else first_policy, player)
            policy[player], plan_sums[player], *leaves = Learn(self.shape, player, traced)(
                *facts.arrays, kept, plan_sums[player], *captured, *leaves
            )
            states[player] = jax.tree.unflatten(structure, leaves)
            policy[player] = obeying(game, policy)[player]
        return Learning(*(Policy(part, self.shape) for part in (states, policy, plan_sums)))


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
        point = jax.ShapeDtypeStruct((int(self.treeplex.actions.max()), rows.shape[1]), dtype)
        memory = Memory(rows, rows, rows, rows, point, SumsMemory.like(self.facing, dtype))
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
    facts: Facts
    kept: Any  # of the sum of plans
    plan_sum: Any
    captured: list[Any]  # by the rule
    state: list[Any]

    @property
    def updated(self) -> list[Any]:
        return [self.facts.own_policy, self.plan_sum, *self.state]


@dataclasses.dataclass(frozen=True, eq=False)
class Learn(_Pass):
    """The player's share of an iteration. It gives their new policy, sum of plans and state."""

    rule: TracedRule

    def key(self) -> str:
        return f"{super().key()} {self.rule.key}"

    def _operands(self, arrays: Sequence[Any]) -> _LearningOperands:
        facts, (kept, plan_sum, *rest) = Facts.split(arrays)
        count = self.rule.captured
        return _LearningOperands(facts, kept, plan_sum, rest[:count], rest[count:])

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        return shapes_of(self._operands(like).updated)

    def plain(self, *arrays: Any) -> list[Any]:
        facts, kept, plan_sum, captured, state = self._operands(arrays)
        (plan,) = Plan(self.shape, self.player).plain(facts.own_policy)
        state, weights = self.rule.everywhere(self.treeplex, captured, state, self.regrets(facts))
        (policy,) = Normalize(self.shape, self.player).plain(weights)
        return [policy, plan_sum * kept + plan, *state]

    def loop(self, *like: Any) -> Call:
        def write(operands: Any, results: Any, data: Data, memory: Memory, *places: Any) -> None:
            given, (policy, plan_sum, *state) = self._operands(operands), results
            rule = InlinedRule(self.rule, self.treeplex, state, given.captured, *places)
            facts = given.facts._replace(own_policy=policy)
            spot_loops.LearningWalk(facts, data, memory, plan_sum, given.kept[0], rule).write()

        places = [] if self.rule.is_elementwise else [places_in_blocks(self.treeplex)]
        updated = self._operands(range(len(like))).updated
        return self.call(write, like[0].dtype, *places)._replace(in_place=dict(enumerate(updated)))
