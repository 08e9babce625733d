"""A player's current policy at a point, which an iteration works out from the rule's state."""

import dataclasses
from typing import Any, NamedTuple

from kuhn_jax.compiler.builder import Register
from kuhn_jax.games.poker.holdem.loops import hand_rows
from kuhn_jax.games.poker.holdem.loops.hand_rows import Rows
from kuhn_jax.games.poker.holdem.loops.inlined_rule import InlinedRule
from kuhn_jax.games.poker.holdem.loops.player_pass import Walk
from kuhn_jax.games.poker.holdem.run_outs import Point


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


@dataclasses.dataclass
class CurrentPolicy:
    """Writes the code that puts the policy at a point into rows. The rule only reads its state."""

    learner: Learner
    rule: InlinedRule

    def __call__(self, walk: Walk, point: Point, rows: Rows, hands: Register) -> None:
        for has_learned in walk.builder.branches(self.learner.has_learned[0]):
            if has_learned:
                self.rule.read_weights(walk, point, rows, hands)
                walk.normalize(point, rows, hands)
            else:
                hand_rows.split(self.learner.average + point.table_row, rows, point.actions, hands)
        if self.learner.lock is not None:
            self._obey_lock(walk, point, rows, hands)

    def _obey_lock(self, walk: Walk, point: Point, rows: Rows, hands: Register) -> None:
        lock = walk.rows_in(walk.memory.point)
        hand_rows.split(self.learner.lock + point.table_row, lock, point.actions, hands)
        with walk.builder.loop(point.actions) as action, walk.each_vector(hands) as hand:
            locked, probability = lock.vector(action, hand)[0], rows.vector(action, hand)
            probability[0] = (locked < 0).pick(probability[0], locked)
