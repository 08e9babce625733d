"""The two forms in which CFR keeps its tables, and one iteration on each.

`MinimizerState` is the textbook's. `CompactState` gives the same iterates from half of the memory,
for games whose passes can work out a policy at the moment when they need it.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from kuhn_jax.core.game import Game
from kuhn_jax.core.passes import CompactIteration, CompactLearning, Learning
from kuhn_jax.core.policy import Policy
from kuhn_jax.solvers import local_rule
from kuhn_jax.solvers.averaging import average_policy
from kuhn_jax.solvers.building_blocks import policy_from_plan
from kuhn_jax.solvers.rules import Rule
from kuhn_jax.solvers.running_sum import RunningSum


class Iteration(NamedTuple):
    """How one iteration is done.

    Attributes:
        t: its number, with the iterations that a warm start stands for.
        kept: the factor by which it shrinks the weights of the earlier ones in the average.
    """

    rule: Rule
    t: Array
    kept: Array
    alternating: bool


class MinimizerState(NamedTuple):
    """The rule's state, the current policy, and the weighted sum of the plans so far."""

    iteration: Array
    regrets: Policy  # for each player, the rule's state at all of their infosets
    policy: Policy
    plans: RunningSum
    gamma_slope: Array | None  # how far the average's exponent moves in an iteration
    head_start: Array | None  # the iterations that a warm start stands for

    def after(self, game: Game, iteration: Iteration) -> "MinimizerState":
        rule = local_rule.for_iteration(iteration.rule, self.regrets, iteration.t)
        before = Learning(self.regrets, self.policy, self.plans.recent)
        after = game.shape.passes.iterate(game, rule, before, iteration.kept, iteration.alternating)
        plans = self.plans._replace(scale=self.plans.scale * iteration.kept, recent=after.plan_sums)
        return self._replace(
            iteration=self.iteration + 1, regrets=after.states, policy=after.policy, plans=plans
        )

    def tidied(self) -> "MinimizerState":
        return self._replace(plans=self.plans.tidy())

    def average_policy(self, game: Game) -> Policy:
        return average_policy(game, self.plans, self.iteration, self.policy)

    def current_policy(self, game: Game, rule: Rule) -> Policy:
        return self.policy


class Earlier(NamedTuple):
    """The plans of the iterations that have been moved out of a `CompactState`'s average.

    Their weights have shrunk by the factor `kept` since the last of those moves.
    """

    plans: RunningSum
    kept: Array


class CompactState(NamedTuple):
    """Two tables: the rule's state, and the average policy.

    The current policy follows from the rule's state. The sum of plans is the plan of the `average`
    times its `weight`. Before the first iteration, the `average` is the first policy.

    Each iteration rounds the average, and in float32 that adds up to about 1e-5 of a probability
    in 10,000 iterations. A large game is not run for so long, and so it has nothing `earlier`: its
    `average` is the answer itself. Any other game moves its average there now and then.

    Rows that repeat others under the `symmetries` are not updated, and are filled in when read.
    """

    iteration: Array
    regrets: Policy
    average: Policy
    weight: Array
    earlier: Earlier | None
    gamma_slope: Array | None
    head_start: Array | None
    symmetries: Array | None = None

    @staticmethod
    def nothing_earlier(policy: Policy) -> Earlier | None:
        """What `earlier` is at the start, in the game of this policy."""
        if policy._shape.is_large:
            return None
        return Earlier(RunningSum.of(jax.tree.map(jnp.zeros_like, policy)), jnp.ones(()))

    def after(self, game: Game, iteration: Iteration) -> "CompactState":
        before, symmetries = self._tables_for(game)
        how = CompactIteration(
            updating=local_rule.for_iteration(
                iteration.rule, self.regrets, iteration.t, keeps_weights=True
            ),
            reading=local_rule.for_reading(iteration.rule, self.regrets),
            past_weight=self.weight * iteration.kept,
            is_first=self.iteration == 0,
            alternating=iteration.alternating,
            symmetries=symmetries,
        )
        after = game.shape.passes.iterate_compactly(game, how, before)

        earlier = self.earlier
        if earlier is not None:
            earlier = earlier._replace(kept=earlier.kept * iteration.kept)
        return self._replace(
            iteration=self.iteration + 1,
            regrets=after.states,
            average=after.average,
            weight=how.past_weight + 1,
            earlier=earlier,
            symmetries=symmetries,
        )

    def tidied(self) -> "CompactState":
        if self.earlier is None:
            return self
        earlier = Earlier(self._all_plans(self.earlier).tidy(), kept=jnp.ones(()))
        return self._replace(weight=jnp.zeros(()), earlier=earlier)

    def average_policy(self, game: Game) -> Policy:
        if self.earlier is None:
            return game.shape.passes.mirrored(self.average, self.symmetries)
        return average_policy(game, self._all_plans(self.earlier), self.iteration, self.average)

    def current_policy(self, game: Game, rule: Rule) -> Policy:
        by_player = zip(game.shape.treeplexes, self.regrets, self.average)
        weights = [
            jnp.where(self.iteration == 0, first, local_rule.all_weights(rule, treeplex, state))
            for treeplex, state, first in by_player
        ]
        passes = game.shape.passes
        return policy_from_plan(game, passes.mirrored(Policy(weights, game.shape), self.symmetries))

    def _tables_for(self, game: Game) -> tuple[CompactLearning, Array | None]:
        """The tables to go on from, and the symmetries that also hold in this game.

        A state may be resumed in a game with fewer, such as one with a new lock. The rows that were
        skipped so far are then filled in.
        """
        passes = game.shape.passes
        in_game = passes.symmetries(game)
        if self.symmetries is None or in_game is None:
            return CompactLearning(self.regrets, self.average), None
        symmetries = self.symmetries & in_game
        # The lowest bit is the symmetry that changes nothing, under which there is nothing to fill.
        lost = jnp.where(symmetries == self.symmetries, 1, self.symmetries)
        tables = (passes.mirrored(own, lost) for own in (self.regrets, self.average))
        return CompactLearning(*tables), symmetries

    def _all_plans(self, earlier: Earlier) -> RunningSum:
        plans = self.average._shape.passes.plans(self.average)
        return earlier.plans.add(jax.tree.map(lambda x: self.weight * x, plans), earlier.kept)
