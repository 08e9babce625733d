"""The equilibria that `game_value` rests on: iterative, and exact where iterating falls short."""

import contextlib
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int

from kuhn_jax.core import batch
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.evaluation import nash_conv, payoff_scale, scale_in_play
from kuhn_jax.core.exact_numbers import in_float64
from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import Policy, in_locked, uniform_policy
from kuhn_jax.core.shape import LOCK
from kuhn_jax.core.tree import TooLargeError
from kuhn_jax.core.treeplex import Blocks
from kuhn_jax.engine.hyperparameters import Hyperparameters
from kuhn_jax.engine.recipe import Setup
from kuhn_jax.engine.runs import key_words
from kuhn_jax.engine.solve import drive

RELATIVE_TOLERANCE = 2e-6
_RARE = 1e-3  # of a common outcome's odds: what an iterative solver can still make out
_RARE_IF_EXACT = (1e-6, 1e-9, 1e-12)


class ValueInfo(NamedTuple):
    """The accuracy reached. The true value lies within `nash_conv` of the one returned.

    Attributes:
        exploitability: that of the policy behind the value, in payoff units.
        nash_conv: its NashConv, in the same units.
        iterations: how many the solver ran.
        converged: whether the tolerance was met.
    """

    exploitability: Float[Array, "*batch"]
    nash_conv: Float[Array, "*batch"]
    iterations: Int[Array, "*batch"]
    converged: Bool[Array, "*batch"]


class Found(NamedTuple):
    value: Float[Array, "*batch"]
    info: ValueInfo
    policy: Policy


def target(share: Array, game: Game, policies: list[Blocks]) -> Array:
    return share * scale_in_play(game, policies)


def iterated(
    game: Game,
    solver: Hyperparameters,
    iterations: int,
    tolerance: Any = None,
    share: Any = RELATIVE_TOLERANCE,
) -> Found:
    """Iterate to `tolerance`, or else to a share of the payoffs in play."""
    # Fewer checkpoints early on keep a lucky dip in exploitability from ending the run.
    checkpoints = np.unique(np.geomspace(min(iterations, 200), iterations, 24).round().astype(int))
    goal = jax.tree_util.Partial(target, share) if tolerance is None else tolerance
    found = drive(
        Setup(game, solver, goal), key_words(0), checkpoints, iterations, reversible=False
    )
    if tolerance is None:  # with room for the rounding of another program
        tolerance = 1.001 * share * payoff_scale(game, found.policy)
    converged = found.ok & (found.exploitability <= tolerance)
    info = ValueInfo(found.exploitability, found.nash_conv, found.iterations, converged)
    return Found(found.value, info, found.policy)


def finished(game: Game, found: Found, tolerance: Any) -> Found:
    """The linear program's answers, where it has them, for the runs that have not converged.

    Without a tolerance, that includes games with stakes that play avoids.
    """
    wanted = ~np.asarray(found.info.converged)
    if tolerance is None:
        wanted |= np.asarray(payoff_scale(game, found.policy) < game.payoff_range / 2)
    if not wanted.any():
        return found
    found = jax.tree.map(np.array, found)
    limits = np.broadcast_to(np.inf if tolerance is None else tolerance, wanted.shape)
    for index, one in _each(game, wanted):
        with contextlib.suppress(InputError):
            exact = _solve_exact(one)
            gap = exact.exploitability
            info = ValueInfo(
                gap, exact.nash_conv, found.info.iterations[index], gap <= limits[index]
            )
            _put(found, index, Found(exact.value, info, exact.policy))
    return jax.device_put(found)


def for_odds(
    game: Game, names: list[str], solver: Hyperparameters, iterations: int, policy: Policy
) -> tuple[Game, Policy]:
    """The game and equilibrium at which to take slopes in odds or locks; NaN if none is found.

    Play after an outcome that hardly happens barely counts, so `policy` may be careless there. But
    it decides the slope in that outcome's odds. So such a game is solved again with them raised.
    """

    def having(game: Game, odds: dict[str, Any]) -> Game:
        return Game(game.shape, game.numbers | odds)

    def raising(game: Game, least: float) -> dict[str, Any]:
        return {name: _raised(game, name, least) for name in names}

    def by_run(mask: Any, name: str) -> Any:
        return mask.reshape(mask.shape + (1,) * game.shape.own_axes(name))

    def is_near(game: Game, policy: Policy, least: float) -> Array:
        return nash_conv(game, policy) <= 10 * least * payoff_scale(game, policy)

    raised, shape = raising(game, _RARE), policy[0].shape[:-1]
    own = {name: x.shape[x.ndim - game.shape.own_axes(name) :] for name, x in raised.items()}
    odds = {name: jnp.broadcast_to(game.numbers[name], shape + own[name]) for name in names}
    changes = [(raised[name] > odds[name]).reshape(*shape, -1).any(-1) for name in names]
    pending: Any = jnp.stack(changes).any(0)
    if batch.is_eager((game, solver)):
        odds, policy, pending = jax.tree.map(np.array, (odds, policy, pending))
        for index, one in _each(game, pending):
            for least in _RARE_IF_EXACT:
                with contextlib.suppress(InputError), jax.enable_x64(True):
                    nearby = raising(in_float64(one), least)
                    exact = _solve_exact(having(one, nearby)).policy
                    if is_near(one, exact, _RARE_IF_EXACT[0]):
                        _put((odds, policy, pending), index, (nearby, exact, False))
                        break
        if not pending.any():
            return having(game, odds), policy

    share = jnp.where(pending, RELATIVE_TOLERANCE / 16, jnp.inf)
    careful = iterated(having(game, raised), solver, iterations, share=share).policy
    doubt = jnp.where(is_near(game, careful, _RARE), 0, jnp.nan)
    odds = {k: jnp.where(by_run(pending, k), raised[k] + by_run(doubt, k), odds[k]) for k in names}
    choose = functools.partial(jnp.where, pending[..., None])
    return having(game, odds), jax.tree.map(choose, careful, policy)


def _raised(game: Game, name: str, least: float) -> Array:
    if not name.startswith(LOCK):
        return game.shape.raised_odds(game.numbers, name, least)
    lock = jnp.asarray(game.numbers[name])
    even = uniform_policy(Game(game.shape, {}))[int(name.removeprefix(LOCK))]
    has_rare = in_locked(lock, lock < least * even, False).any(-1, keepdims=True)
    return in_locked(lock, lock + has_rare * least * (even - lock), lock)


def _solve_exact(game: Game) -> Any:
    from kuhn_jax.exact.equilibria import solve_exact  # SciPy is slow to import

    if not game.shape.quick_to_walk:
        raise TooLargeError(f"{game.name} would keep the linear program too long")
    return solve_exact(game)


def _each(game: Game, wanted: np.ndarray) -> list[tuple[tuple[int, ...], Game]]:
    """The single games at the places that `wanted` marks."""

    def pick(index: tuple[int, ...]) -> Game:
        def one(x: Any, own: int) -> Any:
            return np.broadcast_to(x, wanted.shape + np.shape(x)[np.ndim(x) - own :])[index]

        return jax.tree.map(one, game, batch.own_axes(game))

    return [(index, pick(index)) for index in map(tuple, np.argwhere(wanted))]


def _put(arrays: Any, index: tuple[int, ...], values: Any) -> None:
    for array, value in zip(jax.tree.leaves(arrays), jax.tree.leaves(values), strict=True):
        array[index] = value
