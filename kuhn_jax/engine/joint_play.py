"""The coarse correlated equilibrium gap of a run's iterates, which no average policy determines."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from kuhn_jax.core import simplex
from kuhn_jax.core.evaluation import choosing
from kuhn_jax.core.game import Game, plans, prepared, treeplexes, utilities
from kuhn_jax.core.policy import as_policy, to_blocks
from kuhn_jax.core.treeplex import Utilities
from kuhn_jax.solvers.running_sum import RunningSum, tidy_all

_PASSED_ON = ("name", "caveat", "uses_seed", "uses_horizon")


class Earnings(NamedTuple):
    """What a player's sequences would have earned against the others' play, and what was earned."""

    by_sequence: Array
    played: Array


class JointState(NamedTuple):
    """A solver's `own` state, whose fields show through.

    `sums` has each player's `Earnings`, summed over so many `iterates`. They are kept as plain
    tuples, which is how saved states hold them.
    """

    own: Any
    iterates: Array
    sums: RunningSum

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.own, name)


class JointPlay(NamedTuple):
    """A solver that also sums over what it plays: the last iterate before each step."""

    solver: Any

    def __getattr__(self, name: str) -> Any:
        if name not in _PASSED_ON:
            raise AttributeError(name)
        if name == "name":
            return getattr(self.solver, "name", type(self.solver).__name__)
        return getattr(self.solver, name)

    def init(self, game: Game, key: Array, horizon: int) -> JointState:
        zeros = [(jnp.zeros(treeplex.size), jnp.zeros(())) for treeplex in treeplexes(game)]
        return JointState(self.solver.init(game, key, horizon), jnp.int32(0), RunningSum.of(zeros))

    def step(self, game: Game, state: JointState) -> JointState:
        sums = state.sums.add([tuple(own) for own in self._earnings(game, state)])
        return JointState(self.solver.step(game, state.own), state.iterates + 1, sums)

    def tidy(self, state: JointState) -> JointState:
        own = getattr(self.solver, "tidy", tidy_all)(state.own)
        return JointState(own, state.iterates, state.sums.tidy())

    def extend(self, state: JointState, iterations: Array) -> JointState:
        if not hasattr(self.solver, "extend"):
            return state
        return state._replace(own=self.solver.extend(state.own, iterations))

    def policy(self, game: Game, state: JointState) -> Any:
        return self.solver.policy(game, state.own)

    def last_policy(self, game: Game, state: JointState) -> Any:
        return getattr(self.solver, "last_policy", self.solver.policy)(game, state.own)

    def _earnings(self, game: Game, state: JointState) -> list[Earnings]:
        """Each player's. Payoffs that come before any move of theirs are left out."""
        game = prepared(game)
        blocks = to_blocks(game, as_policy(game, self.last_policy(game, state)))
        reach, found = plans(game, blocks), []
        for player, treeplex in enumerate(treeplexes(game)):
            earned = utilities(game, player, reach)._replace(root=jnp.zeros(treeplex.hands))
            played = treeplex.backup(earned, simplex.expectation, blocks[player]).value
            found.append(Earnings(treeplex.join(earned.blocks), played))
        return found


def cce_gap(game: Game, state: JointState) -> Array:
    """What the players would gain in all, if each could swap their iterates for one fixed policy.

    A player who would lose by that counts as 0. The gap is 0 before the first iteration.
    """
    count = jnp.maximum(state.iterates, 1).astype(float)
    means = jax.tree.map(lambda total: total / count, state.sums.total())
    gains = []
    for player, treeplex in enumerate(treeplexes(game)):
        mean = Earnings(*means[player])
        earned = Utilities(jnp.zeros(treeplex.hands), treeplex.split(mean.by_sequence))
        gains.append(jnp.maximum(choosing(game, player, earned).value - mean.played, 0))
    return jnp.stack(gains).sum()
