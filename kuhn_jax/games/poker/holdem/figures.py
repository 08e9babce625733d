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

_NO_EQUITY = 1e-6  # Less is rounding, of which nothing can be realized.
_CHECK = 0  # Where nobody has bet, it is the first action.


class Figure(NamedTuple):
    """A metric: one of `FIGURES`, for one player."""

    kind: str
    player: int

    def __call__(self, game: Game, policy: Sequence[Array]) -> Array:
        if self.kind == "ev":
            return expected_value(game, policy)[self.player]
        equity = _equity(game) if self.player == 0 else 1 - _equity(game)
        if self.kind == "equity":
            return equity
        ev = expected_value(game, policy)[self.player]
        return jnp.where(equity > _NO_EQUITY, ev / (equity * game.numbers["pot"]), jnp.nan)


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
        other = weights[1 - self.player]
        if self.player == 1:
            other = other * _opening(shape, policy, 0)[:, _CHECK]
        meets = weights[self.player] * shape.facings[self.player].compatible(other)
        return (meets * _opening(shape, policy, self.player)[:, self.action]).sum() / meets.sum()


def _opening(shape: Any, policy: Sequence[Array], player: int) -> Array:
    """The player's first decision, `[hand, action]`. It opens their table."""
    hands = len(shape.held[player])
    actions = len(_opening_moves(shape, player))
    return policy[player][: hands * actions].reshape(hands, actions)


def _opening_moves(shape: Any, player: int) -> list[str]:
    lines = shape.lines.public
    opening = np.flatnonzero(lines.tree.player == player)[0]
    return [lines.move_names[child] for child in lines.children(opening)]


def metrics(shape: Any) -> dict[str, Callable[..., Array]]:
    """By the names of a sweep's columns, such as `oop_ev` and `ip_bet_1`."""
    found: dict[str, Any] = {}
    for player, seat in enumerate(SEATS):
        found |= {f"{seat}_{kind}": Figure(kind, player) for kind in FIGURES}
    for player, seat in enumerate(SEATS):
        for action, name in enumerate(_opening_moves(shape, player)):
            found[f"{seat}_{name}"] = Frequency(player, action)
    return found
