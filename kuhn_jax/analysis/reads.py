"""A read: how one player is thought to play, at some of their decisions or at all of them."""

from typing import Any

import numpy as np

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, locks, require_single
from kuhn_jax.core.policy import in_locked
from kuhn_jax.core.shape import LOCK
from kuhn_jax.formats.locks import lock
from kuhn_jax.games.poker.holdem.figures import SEATS
from kuhn_jax.games.poker.holdem.nodes import is_spot


class ExploitValues:
    """What the exploit of a read on `player` is worth to the other, to within `error`."""

    player: int
    equilibrium_value: float
    value: float
    countered_value: float
    error: float

    @property
    def gain(self) -> float:
        """Over the equilibrium."""
        return self.value - self.equilibrium_value

    @property
    def risk(self) -> float:
        """What the exploit loses against the equilibrium's value if it is countered."""
        return self.equilibrium_value - self.countered_value


def read_on(game: Game, given: Any, player: int, usual: Any = None) -> np.ndarray:
    """The player's part of anything that `kj.lock` takes, as a lock's table.

    A hold'em read on a whole range starts from the `usual` policy.
    """
    numbers = {name: x for name, x in game.numbers.items() if not name.startswith(LOCK)}
    locked = lock(Game(game.shape, numbers), given, usual=usual)
    table = locks(locked)[player]
    if table is None and is_spot(game):
        own, other = SEATS[player], SEATS[1 - player]
        raise InputError(
            f"the read says nothing of {own}; name the player whom it is about, such as {other}"
        )
    if table is None:
        raise InputError(f"the policy has no infoset of player {player} (counting from 0)")
    require_single(locked, "exploit")
    return np.asarray(table)


def with_read(game: Game, read: np.ndarray, player: int) -> Game:
    """The game with the read as a lock. A lock that the game has already comes first."""
    given = locks(game)[player]
    table = read if given is None else in_locked(given, given, read)
    return Game(game.shape, game.numbers | {f"{LOCK}{player}": table})
