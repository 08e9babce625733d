"""The routines that walk a whole spot for one player. Their plain forms are here.

Each takes `Facts`, and names the `Walk` that is its form in loops.
"""

import dataclasses
import functools
from typing import TYPE_CHECKING, Any, ClassVar

import jax
import jax.numpy as jnp
from jax import Array

from kuhn_jax.compiler.routine import Call
from kuhn_jax.compiler.tracing import shapes_of
from kuhn_jax.core import simplex
from kuhn_jax.core.evaluation import choosing
from kuhn_jax.core.game import Game
from kuhn_jax.core.loops.traced_rule import TracedRule
from kuhn_jax.core.policy import in_locked
from kuhn_jax.core.shape import LOCK
from kuhn_jax.core.treeplex import Backup, Blocks, Treeplex, Utilities
from kuhn_jax.games.poker.holdem import run_outs
from kuhn_jax.games.poker.holdem.loops import evaluating
from kuhn_jax.games.poker.holdem.loops.inlined_rule import places_in_blocks
from kuhn_jax.games.poker.holdem.loops.learning import Learner, LearningWalk
from kuhn_jax.games.poker.holdem.loops.walk import Facts, Strategy, Walk
from kuhn_jax.games.poker.holdem.operator import ending_values
from kuhn_jax.games.poker.holdem.routines import SpotRoutine
from kuhn_jax.games.poker.holdem.table_routines import Normalize, Plan

if TYPE_CHECKING:
    from kuhn_jax.games.poker.holdem.shape import SpotShape


@dataclasses.dataclass(frozen=True, eq=False)
class SpotPass(SpotRoutine):
    """Its operands are the leaves of `Facts` with this `structure`."""

    structure: Any
    walk: ClassVar[type[Walk]]

    @classmethod
    def on(cls, shape: "SpotShape", player: int, facts: Facts, *fields: Any) -> list[Array]:
        """The results for these facts."""
        arrays, structure = jax.tree.flatten(facts)
        return cls(shape, player, structure, *fields)(*arrays)

    def key(self) -> str:
        return f"{super().key()} {self.structure}"

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        dtype = self.structure.unflatten(like).payoffs.stakes.dtype
        return [jax.ShapeDtypeStruct(shape, dtype) for shape in self.result_shapes()]

    def result_shapes(self) -> list[tuple[int, ...]]:
        """One table, unless a subclass gives something else."""
        return [(self.treeplex.size,)]

    def loop(self, *like: Any) -> Call:
        return self.walk_call(self.walk, self.structure.unflatten(like))

    def plain(self, *arrays: Any) -> list[Any]:
        return self.in_jax(self.structure.unflatten(arrays))

    def in_jax(self, facts: Facts) -> list[Array]:
        raise NotImplementedError

    def earned(self, facts: Facts) -> Utilities:
        terminals = self.shape.terminals
        other = self.shape.treeplexes[1 - self.player]
        reach = terminals.reach(1 - self.player, other.plan(_blocks(other, facts.other)))
        values = ending_values(self.shape, self.player, reach, facts.payoffs)
        return terminals.collect(self.player, values)

    def played(self, facts: Facts, earned: Utilities) -> Backup:
        return self.treeplex.backup(earned, simplex.expectation, _blocks(self.treeplex, facts.own))

    def value(self, facts: Facts) -> Array:
        return self.played(facts, self.earned(facts)).value

    def responded(self, facts: Facts, earned: Utilities) -> Backup:
        game = Game(self.shape, {f"{LOCK}{self.player}": facts.own.lock})
        return choosing(game, self.player, earned)


def _blocks(treeplex: Treeplex, strategy: Strategy) -> Blocks:
    policy = strategy.policy
    if policy is None:
        shapes = ((x.actions, x.points, treeplex.hands) for x in treeplex.layout.blocks)
        policy = treeplex.join(tuple(jnp.zeros(shape).at[0].set(1) for shape in shapes))
    if strategy.lock is not None:
        policy = in_locked(strategy.lock, strategy.lock, policy)
    return treeplex.split(policy)


class Measure(SpotPass):
    """The player's expected payoff, and what a best response would add to it."""

    walk = evaluating.MeasuringWalk

    def result_shapes(self) -> list[tuple[int, ...]]:
        return [(), ()]

    def in_jax(self, facts: Facts) -> list[Array]:
        earned = self.earned(facts)
        value = self.played(facts, earned).value
        return [value, self.responded(facts, earned).value - value]


class Regrets(SpotPass):
    """The player's table of regrets."""

    walk = evaluating.RegretsWalk

    def in_jax(self, facts: Facts) -> list[Array]:
        return [self.treeplex.join(self.played(facts, self.earned(facts)).regrets)]


class ActionValues(SpotPass):
    """The player's table of counterfactual values."""

    walk = evaluating.ActionValuesWalk

    def in_jax(self, facts: Facts) -> list[Array]:
        return [self.treeplex.join(self.played(facts, self.earned(facts)).actions)]


class BestValues(SpotPass):
    """The same, if the player responds best after each action."""

    walk = evaluating.BestValuesWalk

    def in_jax(self, facts: Facts) -> list[Array]:
        return [self.treeplex.join(self.responded(facts, self.earned(facts)).actions)]


class HandValues(SpotPass):
    """Each own hand's share of the expected payoff."""

    walk = evaluating.HandValuesWalk

    def result_shapes(self) -> list[tuple[int, ...]]:
        return [(self.treeplex.hands,)]

    def in_jax(self, facts: Facts) -> list[Array]:
        def value(weights: Array) -> Array:
            return self.value(facts._replace(payoffs=facts.payoffs._replace(own_weights=weights)))

        weights = facts.payoffs.own_weights
        return [weights * jax.grad(value)(weights)]


class PolicySlopes(SpotPass):
    """The derivative of the expected payoff in each probability that the player plays with."""

    walk = evaluating.PolicySlopesWalk

    def in_jax(self, facts: Facts) -> list[Array]:
        policy = self.treeplex.join(_blocks(self.treeplex, facts.own))
        return [jax.grad(lambda own: self.value(facts._replace(own=Strategy(own))))(policy)]


class EndingShares(SpotPass):
    """Each ending's share of the expected payoff, as rows `[part, ending]` that add up to it."""

    walk = evaluating.EndingSharesWalk

    @functools.cached_property
    def route(self) -> run_outs.Route:
        return run_outs.route(self.shape, self.player, by_leaf=self.shape.nodes.last_street + 1)

    def result_shapes(self) -> list[tuple[int, ...]]:
        return [(1 + len(self.shape.nodes.deck), len(self.shape.nodes.endings))]

    def in_jax(self, facts: Facts) -> list[Array]:
        def value(scales: Array) -> Array:
            stakes = scales * facts.payoffs.stakes
            levels = scales * facts.payoffs.levels
            payoffs = facts.payoffs._replace(stakes=stakes, levels=levels)
            return self.value(facts._replace(payoffs=payoffs))

        shares = jax.grad(value)(jnp.ones_like(facts.payoffs.stakes))
        return [jnp.pad(shares[None], [(0, len(self.shape.nodes.deck)), (0, 0)])]


@dataclasses.dataclass(frozen=True, eq=False)
class Learn(SpotPass):
    """The player's share of an iteration. It gives their new average policy, and their state.

    Both players are given as a `Learner`.
    """

    updating: TracedRule
    reading: TracedRule

    def key(self) -> str:
        return f"{super().key()} {self.updating.key} {self.reading.key}"

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        return shapes_of(self._updated(like))

    def _updated(self, operands: Any) -> list[Any]:
        own = self.structure.unflatten(operands).own
        return [own.average, *own.state]

    def in_jax(self, facts: Facts) -> list[Array]:
        settings, learner = facts.settings, facts.own
        own = self._current(self.player, learner, settings.for_reading)
        other = self._current(1 - self.player, facts.other, settings.for_reading)
        playing = Facts(own, other, facts.payoffs)
        regrets = self.treeplex.join(self.played(playing, self.earned(playing)).regrets)
        state, _ = self.updating.everywhere(
            self.treeplex, settings.for_updating, learner.state, regrets
        )

        plan = self.treeplex.join(self.treeplex.plan(_blocks(self.treeplex, own)))
        (past_plan,) = Plan(self.shape, self.player).plain(learner.average)
        sums = settings.past_weight * past_plan + plan
        return [*Normalize(self.shape, self.player).plain(sums), *state]

    def _current(self, player: int, learner: Learner, captured: list[Any]) -> Strategy:
        treeplex = self.shape.treeplexes[player]
        unused = jnp.zeros_like(learner.average)
        _, weights = self.reading.everywhere(treeplex, captured, learner.state, unused)
        (policy,) = Normalize(self.shape, player).plain(weights)
        return Strategy(jnp.where(learner.has_learned, policy, learner.average), learner.lock)

    def loop(self, *like: Any) -> Call:
        treeplexes = (self.treeplex, self.shape.treeplexes[1 - self.player])
        places: list[Any] = [None, None]
        if not self.updating.is_elementwise:
            places = [places_in_blocks(treeplex) for treeplex in treeplexes]
        make_walk = functools.partial(
            LearningWalk, updating=self.updating, reading=self.reading, treeplexes=treeplexes
        )
        call = self.walk_call(make_walk, self.structure.unflatten(like), places)
        return call._replace(in_place=dict(enumerate(self._updated(range(len(like))))))
