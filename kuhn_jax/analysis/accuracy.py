"""How far a policy is from an equilibrium, measured in float64 whatever precision found it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.analysis.holdem import solving as spot_solving
from kuhn_jax.analysis.holdem.spot import is_spot
from kuhn_jax.analysis.holdem.stored import report_from
from kuhn_jax.core.evaluation import best_values, play_values
from kuhn_jax.core.exact_numbers import in_float64
from kuhn_jax.core.game import Game, centred, plans, prepared
from kuhn_jax.core.policy import to_blocks


class Accuracy(NamedTuple):
    """A policy's figures, each by player.

    Attributes:
        values: the expected payoff.
        gains: what a best response would add to it.
        stakes: the size of the player's payoffs in play; in a hold'em spot, the pot.
    """

    values: np.ndarray
    gains: np.ndarray
    stakes: np.ndarray

    @property
    def nash_conv(self) -> float:
        return float(self.gains.sum())

    @property
    def exploitability(self) -> float:
        return float(self.gains.mean())

    @property
    def error(self) -> float:
        """The exploitability as a share of what is at stake, each player by their own stakes."""
        return float((self.gains / self.stakes).mean())


def usual_tolerance(game: Game) -> float:
    """The largest `Accuracy.error` of a policy that we call an equilibrium."""
    return spot_solving.USUAL_TOLERANCE if is_spot(game) else 1e-4


def accuracy_of(game: Game, policy: Sequence[Any]) -> Accuracy:
    """The figures of one policy in one game."""
    if is_spot(game):
        return _in_a_spot(game, policy)
    with jax.enable_x64(True):
        plain, offsets = centred(in_float64(game))
        tables = [np.asarray(table, np.float64) for table in policy]
        values, gains, stakes = jax.device_get(_by_player(plain, tables))
    if offsets is not None:
        values = values + offsets
    return Accuracy(values, gains, stakes)


def _in_a_spot(game: Game, policy: Sequence[Any]) -> Accuracy:
    report = report_from(game, [np.asarray(table) for table in policy], {})
    played, best = np.transpose(report.evs)
    return Accuracy(played, np.maximum(best - played, 0), np.full(game.players, report.pot))


@jax.jit
def _by_player(game: Game, policy: list[Array]) -> tuple[Array, Array, Array]:
    """Each player's value, their gain from a best response, and the size of their payoffs."""
    game, players = prepared(game), range(game.players)
    blocks = to_blocks(game, policy)
    reach = plans(game, blocks)
    values = jnp.stack([backup.value for backup in play_values(game, blocks)])
    best = jnp.stack([best_values(game, player, reach).value for player in players])
    stakes = [game.shape.scale_in_play(game.numbers, reach, player) for player in players]
    return values, jnp.maximum(best - values, 0), jnp.stack(stakes)
