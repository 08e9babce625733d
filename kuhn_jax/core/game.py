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
from kuhn_jax.core.pickling import Pickled
from kuhn_jax.core.shape import LOCK, Shape
from kuhn_jax.core.treeplex import Blocks, Treeplex, Utilities
from kuhn_jax.display import notebook


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Game(Pickled):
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
        batches = []
        for name, number in self.numbers.items():
            batch_axes = np.ndim(number) - self.shape.own_axes(name)
            batches.append(np.shape(number)[:batch_axes])
        return np.broadcast_shapes(*batches)

    @property
    def payoff_range(self) -> Array:
        """The widest gap between a player's highest and lowest payoff; 1 if there is none.

        It is `[*batch]`. Divide by it to make a step size independent of the stakes.
        """
        if self._operator is not None:
            return self._operator.payoff_range
        return _payoff_range(self)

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
    def of_one_game(*numbers: Array) -> Array:
        return game.shape.operator(dict(zip(game.numbers, numbers))).payoff_range

    # The signature tells `vectorize` which axes are not the batch's, as in "(),(cards_0)->()".
    inputs = []
    for name in game.numbers:
        own_axes = [f"{name}_{axis}" for axis in range(game.shape.own_axes(name))]
        inputs.append(f"({','.join(own_axes)})")
    signature = ",".join(inputs) + "->()"
    return jnp.vectorize(of_one_game, signature=signature)(*game.numbers.values())


def make_game(shape: Shape, **numbers: Any) -> Game:
    """A game whose numbers are broadcast to one batch shape. Those that are None are left out."""
    forks.check()
    numbers = {name: x for name, x in numbers.items() if x is not None}
    broadcastable(numbers, {name: shape.own_axes(name) for name in numbers})
    batch = Game(shape, numbers).batch_shape
    for name, number in numbers.items():
        xp = jnp if is_traced(number) else np
        own_shape = number.shape[number.ndim - shape.own_axes(name) :]
        numbers[name] = xp.broadcast_to(number, batch + own_shape)
    return Game(shape, numbers)


def operator(game: Game) -> PayoffOperator:
    """The payoff operator of a single run."""
    return game._operator or game.shape.operator(game.numbers)


def prepared(game: Game) -> Game:
    """The game with its payoff operator attached, so that a loop does not build it again."""
    return dataclasses.replace(game, _operator=operator(game))


def centred(game: Game) -> tuple[Game, Any]:
    """The game with a constant taken off each player's payoffs, and those constants.

    Payoffs such as 1,000,001 and 1,000,002 lose their difference in float32, and 1 and 2 do not.
    Strategies, regrets and NashConv are the same in both games. The constants are
    `[*batch, player]`. They are None for a game that cannot have any, and for one that an engine
    has prepared.
    """
    forks.check()
    if game._operator is not None:
        return game, None
    found = _centred.get(game)
    if found is None:
        # Concrete numbers are kept in NumPy, so that a surrounding `jit` does not round them.
        numbers = {k: x if is_traced(x) else np.asarray(x) for k, x in game.numbers.items()}
        found = game.shape.centred(numbers)
        if not is_traced(game):
            _centred[game] = found
    centred_numbers, offsets = found
    views = {name: _new_view(number) for name, number in centred_numbers.items()}
    return Game(game.shape, views), _new_view(offsets)


def _new_view(array: Any) -> Any:
    """JAX converts a NumPy array once, in whichever precision came first. A view is a new array."""
    return array.view() if type(array) is np.ndarray else array


_centred: MutableMapping[Game, tuple[Any, Any]] = weakref.WeakKeyDictionary()


def locks(game: Game) -> list[Any]:
    """Each player's lock, or None."""
    return [game.numbers.get(f"{LOCK}{player}") for player in range(game.players)]


def plans(game: Game, policies: Sequence[Blocks]) -> list[Blocks]:
    """Every player's realization plan."""
    return [treeplex.plan(policy) for treeplex, policy in zip(treeplexes(game), policies)]


def treeplexes(game: Game) -> tuple[Treeplex, ...]:
    """Every player's tree of infosets and sequences."""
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
    # The answer is remembered, since finding it costs as much as a hundred iterations.
    if game not in _zero_sum:
        is_constant = game.shape.constant_sum(game.numbers)
        if is_traced(is_constant):
            return None
        _zero_sum[game] = bool(np.all(is_constant))
    return _zero_sum[game]


_zero_sum: MutableMapping[Game, bool] = weakref.WeakKeyDictionary()
