"""The passes of a game with many decisions and few hands.

Its blocks cost XLA some kernels each, which for a deep game take half a minute to compile, and one
run with few hands cannot fill their vectors.
"""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core.evaluation import Figures
from kuhn_jax.core.game import Game, locks, operator
from kuhn_jax.core.loops.learning import in_loops
from kuhn_jax.core.loops.payoffs import has_loop, payoffs_of
from kuhn_jax.core.loops.points import Points
from kuhn_jax.core.loops.tables import Flaw, Normalize, Plan
from kuhn_jax.core.loops.values import Operands, Regrets, Values
from kuhn_jax.core.passes import Learning, LocalRule, Passes
from kuhn_jax.core.policy import Policy, obeying
from kuhn_jax.core.shape import Shape

_MANY_ROWS = 2_000
_FEW_HANDS = 16  # More of them fill the vectors of XLA's own kernels.
# The loops add terms one by one, so rounding grows with their count; most of all with equal ones.
_MOST_ACTIONS = 64
_MOST_TERMS = 1024  # These are the terminals and points that follow one sequence directly.


def passes_for(shape: Shape) -> Passes:
    """The passes in loops where those suit the game, and otherwise those in plain JAX."""
    return PassesInLoops(shape) if _suits_loops(shape) else Passes(shape)


def _suits_loops(shape: Shape) -> bool:
    """Whether the loops are the faster for this game, and accurate on it."""
    hands = max(treeplex.hands for treeplex in shape.treeplexes)
    if shape.rows < _MANY_ROWS or hands > _FEW_HANDS or shape.fills_vectors:
        return False
    for treeplex, last in zip(shape.treeplexes, shape.terminals.last):
        terms = np.bincount(np.concatenate([last, treeplex.parent]))
        if treeplex.actions.max(initial=0) > _MOST_ACTIONS or terms.max() > _MOST_TERMS:
            return False
    return True


class PassesInLoops(Passes):
    """Each player's part of a pass is a routine of its own, so an unused part costs nothing."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self._players = [Points(shape, player) for player in range(shape.players)]

    def normalized(self, weights: Sequence[Array]) -> Policy:
        return Policy(self._for_each_player(Normalize, weights), self.shape)

    def plans(self, policy: Sequence[Array]) -> Policy:
        return Policy(self._for_each_player(Plan, policy), self.shape)

    def flaw(self, policy: Sequence[Array]) -> Array:
        return jnp.stack(self._for_each_player(Flaw, policy)).max()

    def regrets(self, game: Game, policy: Sequence[Array]) -> Policy:
        if not has_loop(operator(game)):
            return super().regrets(game, policy)
        tables = [table for (table,) in self._against_others(Regrets, game, policy)]
        return Policy(tables, self.shape)

    def measure(
        self, game: Game, policy: Sequence[Array], symmetries: Array | None = None
    ) -> Figures:
        if not has_loop(operator(game)):
            return super().measure(game, policy)
        played, best = zip(*self._against_others(Values, game, policy))
        return Figures.of(game, played, best)

    def iterate(
        self, game: Game, rule: LocalRule, before: Learning, kept: Array, alternating: bool
    ) -> Learning:
        if not rule.is_elementwise:
            rule = in_loops(rule, self._players, before.states)
        return super().iterate(game, rule, before, kept, alternating)

    def _for_each_player(self, routine: Any, tables: Sequence[Array]) -> list[Array]:
        return [routine(points)(table)[0] for points, table in zip(self._players, tables)]

    def _against_others(self, routine: Any, game: Game, policy: Sequence[Array]) -> list[Any]:
        """The routine's results for each player."""
        policy = obeying(game, policy)
        payoff_operator = operator(game)
        results = []
        for own, lock in zip(self._players, locks(game)):
            players = [own, *(other for other in self._players if other is not own)]
            operands = Operands(
                policies=[policy[points.player] for points in players],
                payoffs=payoffs_of(payoff_operator, own.player, own.width),
                lock=lock,
                operator=payoff_operator,
            )
            arrays, structure = jax.tree.flatten(operands)
            bound = routine(self.shape, tuple(game.numbers), players, structure)
            results.append(bound(*map(jnp.asarray, arrays)))
        return results
