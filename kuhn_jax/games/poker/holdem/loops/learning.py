"""One player's share of an iteration of CFR, which updates their two tables in place."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from kuhn_jax.core.loops.traced_rule import TracedRule
from kuhn_jax.core.treeplex import Treeplex
from kuhn_jax.games.poker.holdem.loops.hand_rows import vector_at
from kuhn_jax.games.poker.holdem.loops.infosets import ByAction, Infosets
from kuhn_jax.games.poker.holdem.loops.inlined_rule import InlinedRule
from kuhn_jax.games.poker.holdem.loops.symmetry import Images
from kuhn_jax.games.poker.holdem.loops.walk import Arrays, Walk, obeying


class Learner(NamedTuple):
    """One player's operands in an iteration.

    Attributes:
        average: the average policy, which is also the current one until the player `has_learned`.
        state: the arrays of the rule's state.
        lock: the player's lock, or None.
    """

    average: Any
    state: list[Any]
    has_learned: Any
    lock: Any


class Settings(NamedTuple):
    """An iteration's operands besides the `Facts`.

    Attributes:
        past_weight: what the average so far weighs, where this iteration's policy weighs 1.
        for_updating, for_reading: the traced values that the two forms of the rule close over.
    """

    past_weight: Any
    for_updating: list[Any]
    for_reading: list[Any]


class LearningWalk(Walk):
    """The average changes on entering a point, and the rule's state on leaving it."""

    keeps_own_plan = True

    def __init__(
        self,
        arrays: Arrays,
        updating: TracedRule,
        reading: TracedRule,
        treeplexes: Sequence[Treeplex],
    ) -> None:
        """The treeplexes are the own player's and then the other's, and so are `arrays.data`."""
        super().__init__(arrays)
        settings = self.facts.settings
        own = self.facts.own
        other = self.facts.other
        self.past_plan = self.extra
        self.inherited.append(self.past_plan)
        own_treeplex, other_treeplex = treeplexes
        own_places, other_places = arrays.data
        self.updater = InlinedRule(
            "updater", updating, settings.for_updating, own_treeplex, own, own_places
        )
        self.own_reader = InlinedRule(
            "own reader", reading, settings.for_reading, own_treeplex, own, own_places
        )
        self.other_reader = InlinedRule(
            "other reader", reading, settings.for_reading, other_treeplex, other, other_places
        )

    def begin(self) -> None:
        super().begin()
        weight = self.facts.settings.past_weight[0].splat(self.width)
        for place in self.each_place(0, 1):
            vector_at(self.past_plan.first, place)[0] = weight

    def policy_of(self, strategy: Learner, infosets: Infosets) -> ByAction:
        reader = self.own_reader if strategy is self.facts.own else self.other_reader
        policy = infosets.new(self.kind)
        for has_learned in self.builder.branches(strategy.has_learned[0]):
            if has_learned:
                found = infosets.normalized(reader.weights(infosets))
            else:
                found = infosets.load(strategy.average)
            for action in infosets.each_action():
                policy[action] = found[action]
        return obeying(strategy.lock, infosets, policy)

    def enter(self, infosets: Infosets) -> None:
        average = self.facts.own.average
        plan = infosets.extend(self.own_plan, self.policy_of(self.facts.own, infosets))
        past_plan = infosets.extend(self.past_plan, infosets.load(average))
        sums = infosets.map(lambda action: past_plan[action] + plan[action])
        infosets.store(average, infosets.normalized(sums))

    def leave(self, infosets: Infosets, images: Images) -> None:
        regrets = self.play(infosets, self.policy_of(self.facts.own, infosets))
        # The values have been counted once for each of the run-out's images.
        share = (1 / images.count.astype(self.kind)).splat(self.width)
        self.updater.update(infosets, infosets.map(lambda action: share * regrets[action]))
