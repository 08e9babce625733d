"""What players ask of a solved spot: EV, equity, its realization, and how often each line opens."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core.evaluation import expected_value
from kuhn_jax.core.game import Game

SEATS = ("oop", "ip")
FIGURES = ("ev", "equity", "realization")


class Figure(NamedTuple):
    """A metric: one of `FIGURES`, for one player."""

    kind: str
    player: int

    def __call__(self, game: Game, policy: Sequence[Array]) -> Array:
        first = _equity(game)
        ev, equity = expected_value(game, policy)[self.player], (first, 1 - first)[self.player]
        realization = jnp.where(equity > 1e-6, ev / (equity * game.numbers["pot"]), jnp.nan)
        return (ev, equity, realization)[FIGURES.index(self.kind)]


@jax.jit
def _equity(game: Game) -> Array:
    """Several figures need it, and a repeated call of a jitted function is computed once."""
    return game.shape.equity(game.numbers)  # type: ignore[attr-defined]


class Frequency(NamedTuple):
    """A metric: how often player 0 opens with an action, or player 1 does when checked to."""

    player: int
    action: int

    def __call__(self, game: Game, policy: Sequence[Array]) -> Array:
        shape: Any = game.shape
        weights = shape.hand_weights(game.numbers)
        first, second = (
            own[: t.hands * t.actions[0]].reshape(t.hands, -1)
            for own, t in zip(policy, shape.treeplexes)
        )
        other = weights[0] * first[:, 0] if self.player else weights[1]
        meets = weights[self.player] * shape.facings[self.player].compatible(other)
        return (meets * (first, second)[self.player][:, self.action]).sum() / meets.sum()


def metrics(shape: Any) -> dict[str, Callable[..., Array]]:
    """By the names of a sweep's columns, such as `oop_ev` and `ip_bet_1`."""
    found: dict[str, Any] = {
        f"{seat}_{kind}": Figure(kind, p) for p, seat in enumerate(SEATS) for kind in FIGURES
    }
    for player, seat in enumerate(SEATS):
        lines = shape.lines.public
        opening = np.flatnonzero(lines.tree.player == player)[0]
        for k, child in enumerate(lines.children(opening)):
            found[f"{seat}_{lines.move_names[child]}"] = Frequency(player, k)
    return found
