"""Liar's dice with one die each."""

import functools
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from kuhn_jax.core import checks
from kuhn_jax.core.game import Game, make_game
from kuhn_jax.core.indexing import take
from kuhn_jax.core.operators import ByHands, Kinds, Matrices
from kuhn_jax.core.shape import Numbers
from kuhn_jax.core.tree import TERMINAL
from kuhn_jax.games.narrators.dice import DiceNarrator
from kuhn_jax.games.public import HandsShape, PublicTree, Turn

MAX_SIDES = 9


def liars_dice(sides: int = 6, stake: ArrayLike = 1.0, *, wild: bool = True) -> Game:
    """Liar's dice with one die each, as in OpenSpiel: the highest face is `wild`.

    The bid `2-3` claims at least two dice showing 3. Players bid ever higher until one says
    `liar`; whoever is wrong then loses `stake`.

    Returns:
        A zero-sum game that pays ±`stake`, batched over it.

    >>> kj.games.liars_dice(sides=3)
    <liars_dice: players 2, infosets (96, 96), stake 1>
    """
    shape = dice_shape(checks.count("sides", sides, 2, MAX_SIDES), checks.flag("wild", wild))
    return make_game(shape, stake=checks.real("stake", stake, above=0))


@functools.cache
def dice_shape(sides: int, wild: bool) -> "DiceShape":
    return DiceShape(sides, wild)


class DiceShape(HandsShape):
    """A public state is (who is next, the last bid, whether it was challenged)."""

    def __init__(self, sides: int, wild: bool = True) -> None:
        self.name, self.key = "liars_dice", ("liars_dice", sides) + (False,) * (not wild)
        self.sides, self.wild = sides, wild
        self.players, self.zero_sum, self.axes = 2, True, {"stake": 0}
        self.hand_names = [str(face + 1) for face in range(sides)]
        self.public = PublicTree.grow((0, -1, False), self._turn, 2)

        ends = np.array([self.public.states[node] for node in self.public.tree.terminals])
        self._sign = np.where(ends[:, 0] == 0, 1.0, -1.0)
        bid, die = np.arange(2 * sides)[:, None], np.arange(sides)
        counts = ((die == bid % sides) | (wild & (die == sides - 1))).astype(int)
        holds = counts[:, :, None] + counts[:, None, :] > bid[..., None] // sides
        self._bidder_wins = np.where(holds, 1.0, -1.0)  # by bid and both dice
        self._kinds = Kinds(ends[:, 1], self._bidder_wins)

    def _turn(self, state: tuple[int, int, bool]) -> Turn:
        player, last, challenged = state
        if challenged:
            return Turn(TERMINAL, ())
        sides = self.hands
        bids = range(last + 1, 2 * sides)
        moves = [(f"{b // sides + 1}-{b % sides + 1}", (1 - player, b, False)) for b in bids]
        return Turn(player, moves + [("liar", (1 - player, last, True))] * (last >= 0))

    def narrator(self, numbers: Numbers) -> DiceNarrator:
        return DiceNarrator(self, numbers, self.wild)

    def terminal_stakes(self, numbers: Numbers) -> Array:
        return jnp.full((len(self._sign), 2), numbers["stake"])

    def operator(self, numbers: Numbers) -> ByHands:
        stake = jnp.asarray(numbers["stake"])
        stakes = self._sign[:, None] * stake / self.hands**2
        kernels = Matrices(self._kinds)
        return ByHands(self.terminals, kernels, stakes, None, 2 * stake)

    def scale_in_play(self, numbers: Numbers, plans: Any, player: int = 0) -> Array:
        return 2 * jnp.asarray(numbers["stake"])

    def chance(self, numbers: Numbers, edges: Any) -> Array:
        return jnp.full(len(edges), 1 / self.hands)

    @functools.cached_property
    def _results(self) -> np.ndarray:
        cards, ending = self.endings
        won = self._sign[ending] * self._bidder_wins[self._kinds.index[ending], *cards[:, :2].T]
        return np.stack([won, -won], axis=1)

    def payoffs(self, numbers: Numbers, terminals: Any) -> Array:
        return take(self._results, terminals) * jnp.asarray(numbers["stake"])
