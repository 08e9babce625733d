"""Games in which no outcome is very rare.

Play after an outcome that hardly happens barely counts, so an equilibrium may be careless there.
But that play decides the value's slope in the outcome's odds. So for that slope, the game is solved
again with such odds raised a little.
"""

import functools

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool

from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import in_locked, uniform_policy
from kuhn_jax.core.shape import LOCK


def sets_odds(game: Game, name: str) -> bool:
    """Whether one of the game's numbers is a weight, a probability or a lock."""
    return name in game.shape.odds or name.startswith(LOCK)


@functools.partial(jax.jit, static_argnums=1)
def with_odds_raised(game: Game, names: tuple[str, ...], least: float) -> Game:
    """The game in which the named numbers make no outcome rarer than `least` times a common one."""
    return Game(game.shape, game.numbers | {name: _raised(game, name, least) for name in names})


@functools.partial(jax.jit, static_argnums=(1, 2))
def has_rare_odds(game: Game, names: tuple[str, ...], least: float) -> Bool[Array, "*batch"]:
    """Which games of a batch `with_odds_raised` would change."""
    is_changed = jnp.zeros(game.batch_shape, bool)
    for name in names:
        axes = tuple(range(-game.shape.own_axes(name), 0))
        is_changed |= (_raised(game, name, least) > game.numbers[name]).any(axes)
    return is_changed


def _raised(game: Game, name: str, least: float) -> Array:
    """One of the game's numbers with its rare odds raised. A lock is mixed with uniform play."""
    if not name.startswith(LOCK):
        return game.shape.raised_odds(game.numbers, name, least)
    lock = game.numbers[name]
    even = uniform_policy(Game(game.shape, {}))[int(name.removeprefix(LOCK))]
    has_rare = in_locked(lock, lock < least * even, False).any(-1, keepdims=True)
    return in_locked(lock, lock + has_rare * least * (even - lock), lock)
