"""Liar's dice with one die each."""

import functools
from typing import Any, NamedTuple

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


class _Bidding(NamedTuple):
    """The public state. Bids are numbered upward: one die of each face, and then two."""

    player: int  # who is next; after a challenge, who made the bid
    last_bid: int | None = None
    is_challenged: bool = False


class DiceShape(HandsShape):
    """A hand is the face of a player's die."""

    def __init__(self, sides: int, wild: bool = True) -> None:
        self.name = "liars_dice"
        self.sides = sides
        self.wild = wild
        # Stored run ids depend on the key, so it names `wild` only where that is not the default.
        self.key = (self.name, sides) if wild else (self.name, sides, False)
        self.players = 2
        self.zero_sum = True
        self.axes = {"stake": 0}
        self.hand_names = [str(face + 1) for face in range(sides)]
        self.public = PublicTree.grow(_Bidding(player=0), self._turn, 2)

        ends = [self.public.states[node] for node in self.public.tree.terminals]
        self._sign = np.array([1.0 if end.player == 0 else -1.0 for end in ends])
        self._bidder_wins = self._who_wins()
        self._kinds = Kinds(np.array([end.last_bid for end in ends]), self._bidder_wins)

    def _who_wins(self) -> np.ndarray:
        """`[bid, first die, second die]`: 1 if the bid holds, and −1 if it is a lie."""
        extra_dice, face = np.divmod(np.arange(2 * self.sides), self.sides)
        die = np.arange(self.sides)
        counts = die == face[:, None]
        if self.wild:
            counts |= die == self.sides - 1
        showing = counts[:, :, None].astype(int) + counts[:, None, :].astype(int)
        return np.where(showing > extra_dice[:, None, None], 1.0, -1.0)

    def _turn(self, state: _Bidding) -> Turn:
        if state.is_challenged:
            return Turn(TERMINAL, ())
        other = 1 - state.player
        lowest_bid = 0 if state.last_bid is None else state.last_bid + 1
        moves = []
        for bid in range(lowest_bid, 2 * self.sides):
            extra_dice, face = divmod(bid, self.sides)
            moves.append((f"{extra_dice + 1}-{face + 1}", _Bidding(other, bid)))
        if state.last_bid is not None:
            moves.append(("liar", _Bidding(other, state.last_bid, is_challenged=True)))
        return Turn(state.player, moves)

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
        """`[terminal history, player]`: 1 for the winner, and −1 for the loser."""
        dice, ending = self.endings
        bid = self._kinds.index[ending]
        won = self._sign[ending] * self._bidder_wins[bid, dice[:, 0], dice[:, 1]]
        return np.stack([won, -won], axis=1)

    def payoffs(self, numbers: Numbers, terminals: Any) -> Array:
        return take(self._results, terminals) * jnp.asarray(numbers["stake"])
