"""A game: a static shape and traced numbers."""

import dataclasses
import weakref
from collections.abc import MutableMapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core import forks
from kuhn_jax.core.checks import broadcastable, is_traced
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.operators import STATIC, PayoffOperator
from kuhn_jax.core.shape import LOCK, Shape
from kuhn_jax.core.treeplex import Blocks, Treeplex, Utilities
from kuhn_jax.display import notebook


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Game:
    """A game, or a batch of games of one shape. Build one with `kj.games` or `kj.load_game`.

    A game is a pytree whose leaves are its `numbers` (stakes, card weights, payoffs), batch axes
    first, so it passes through `jit`, `vmap` and `grad`.

    >>> kj.games.kuhn(bet=[0.5, 1.0, 2.0]).batch_shape
    (3,)
    """

    shape: Shape = dataclasses.field(metadata=STATIC)
    numbers: dict[str, Any]
    _operator: Any = None

    @property
    def name(self) -> str:
        """What tables and messages call the game."""
        return self.shape.name

    @property
    def players(self) -> int:
        """The number of players."""
        return self.shape.players

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The batch axes of its numbers; `()` for one game."""
        shapes = ((np.shape(x), self.shape.own_axes(name)) for name, x in self.numbers.items())
        return np.broadcast_shapes(*(shape[: len(shape) - own] for shape, own in shapes))

    @property
    def payoff_range(self) -> Array:
        """The widest gap between a player's highest and lowest payoff; 1 if there is none.

        It is `[*batch]`. Divide by it to make a step size independent of the stakes.
        """
        return _payoff_range(self) if self._operator is None else self._operator.payoff_range

    def __repr__(self) -> str:
        return notebook.text(self.name, self._facts())

    def _repr_html_(self) -> str:
        return notebook.html(self.name, self._facts())

    def _facts(self) -> list[tuple[str, str]]:
        infosets = ", ".join(f"{len(t.actions) * t.hands:,}" for t in self.shape.treeplexes)
        numbers = [(name, notebook.number(x)) for name, x in self.numbers.items()]
        return [("players", str(self.players)), ("infosets", f"({infosets})"), *numbers]


@jax.jit
def _payoff_range(game: Game) -> Array:
    def one(*numbers: Array) -> Array:
        return game.shape.operator(dict(zip(game.numbers, numbers))).payoff_range

    counts = {name: game.shape.own_axes(name) for name in game.numbers}
    own = (",".join(f"{name}_{k}" for k in range(count)) for name, count in counts.items())
    signature = ",".join(f"({axes})" for axes in own) + "->()"
    return jnp.vectorize(one, signature=signature)(*game.numbers.values())


def make_game(shape: Shape, **numbers: Any) -> Game:
    """A game whose numbers are broadcast to one batch shape. Those that are None are left out."""
    forks.check()
    numbers = {name: x for name, x in numbers.items() if x is not None}
    broadcastable(numbers, {name: shape.own_axes(name) for name in numbers})
    batch = Game(shape, numbers).batch_shape
    for name, x in numbers.items():
        xp = jnp if is_traced(x) else np
        numbers[name] = xp.broadcast_to(x, batch + x.shape[x.ndim - shape.own_axes(name) :])
    return Game(shape, numbers)


def operator(game: Game) -> PayoffOperator:
    """The payoff operator of a single run."""
    return game._operator or game.shape.operator(game.numbers)


def prepared(game: Game) -> Game:
    """The game with its payoff operator attached, so that a loop does not build it again."""
    return dataclasses.replace(game, _operator=operator(game))


def centred(game: Game) -> tuple[Game, Any]:
    """The game less the constants that would swamp its payoffs, and those: `[*batch, player]`.

    Strategies, regrets and NashConv are the same in both. The constants are None for a game that
    cannot have any, and for one that an engine has prepared.
    """
    forks.check()
    if game._operator is not None:
        return game, None
    if (found := _centred.get(game)) is None:
        # Concrete numbers are kept in NumPy, so that a surrounding `jit` does not round them.
        numbers = {k: x if is_traced(x) else np.asarray(x) for k, x in game.numbers.items()}
        found = game.shape.centred(numbers)
        if not is_traced(game):
            _centred[game] = found
    # JAX remembers an array's conversion by its identity, in whichever precision came first.
    numbers, offsets = jax.tree.map(lambda x: x.view() if type(x) is np.ndarray else x, found)
    return Game(game.shape, {name: numbers[name] for name in found[0]}), offsets


_centred: MutableMapping[Game, tuple[Any, Any]] = weakref.WeakKeyDictionary()


def locks(game: Game) -> list[Any]:
    """Each player's lock, or None."""
    return [game.numbers.get(f"{LOCK}{player}") for player in range(game.players)]


def plans(game: Game, policies: Sequence[Blocks]) -> list[Blocks]:
    """Every player's realization plan."""
    return [treeplex.plan(policy) for treeplex, policy in zip(treeplexes(game), policies)]


def treeplexes(game: Game) -> tuple[Treeplex, ...]:
    return game.shape.treeplexes


def utilities(
    game: Game, player: int, plans: Sequence[Blocks], payee: int | None = None
) -> Utilities:
    """The gradient in the player's plan of `payee`'s expected payoff, by default their own."""
    return operator(game)(player, plans, player if payee is None else payee)


def require_single(game: Game, purpose: str) -> None:
    """Refuse a batch or a traced game where host code has to read the numbers."""
    if is_traced(game):
        raise InputError(f"{purpose} runs on the host, so it cannot be traced by jit, vmap or grad")
    if game.batch_shape:
        raise InputError(
            f"{purpose} takes one game, not a batch of shape {game.batch_shape}; "
            "use a sweep for several, or in Python pick one with jax.tree.map(lambda x: x[0], game)"
        )


def is_zero_sum(game: Game) -> bool | None:
    """Whether two players' payoffs add up to a constant, throughout a batch; None if unknowable."""
    if game.shape.zero_sum or game.players != 2:
        return game.shape.zero_sum
    if game not in _zero_sum and not is_traced(found := game.shape.constant_sum(game.numbers)):
        _zero_sum[game] = bool(np.all(found))  # it costs as much as a hundred iterations
    return _zero_sum.get(game)


_zero_sum: MutableMapping[Game, bool] = weakref.WeakKeyDictionary()
