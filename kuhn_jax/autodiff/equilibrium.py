"""The equilibria that `game_value` rests on.

A small game is solved exactly. A larger one is iterated, and solved exactly only where that falls
short. The choice depends on the game's shape alone, so it is the same inside and outside `jit`.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int

from kuhn_jax.autodiff.odds import has_rare_odds, with_odds_raised
from kuhn_jax.core import batch
from kuhn_jax.core.checks import float_dtype
from kuhn_jax.core.evaluation import nash_conv, payoff_scale
from kuhn_jax.core.game import Game
from kuhn_jax.core.policy import Policy
from kuhn_jax.core.shape import Shape
from kuhn_jax.engine.hyperparameters import Hyperparameters
from kuhn_jax.engine.run_data import Setup
from kuhn_jax.engine.schedule import Measurements
from kuhn_jax.engine.seeds import key_words
from kuhn_jax.engine.solve import drive
from kuhn_jax.games.public import HandsShape

RELATIVE_TOLERANCE = 2e-6
LARGE_GAMES_TOLERANCE = 2e-5  # On a flop the usual one would take ten times as long.
_RARE = 1e-3  # of a common outcome's odds: what an iterative solver can still make out
_PIVOTING_BUDGET = 500  # iterations' worth of `Shape.work`; pivoting is slower for each number
_MAX_DEALT_HISTORIES = 300_000  # A traced call builds the tree before it knows that it is needed.


class ValueInfo(NamedTuple):
    """The accuracy reached. The true value lies within `nash_conv` of the one returned.

    Attributes:
        exploitability: that of the policy behind the value, in payoff units.
        nash_conv: its NashConv, in the same units.
        iterations: how many the solver ran; 0 for a game that was solved exactly at once.
        converged: whether the tolerance was met.
    """

    exploitability: Float[Array, "*batch"]
    nash_conv: Float[Array, "*batch"]
    iterations: Int[Array, "*batch"]
    converged: Bool[Array, "*batch"]


class Found(NamedTuple):
    """An equilibrium, its value for player 0, and its accuracy."""

    value: Float[Array, "*batch"]
    info: ValueInfo
    policy: Policy


def by_best_method(game: Game, solver: Hyperparameters, iterations: int, tolerance: Any) -> Found:
    """An equilibrium from the linear program or from the solver, whichever suits the game."""
    if not _fits_linear_program(game.shape):
        return iterated(game, solver, iterations, tolerance)
    if _is_small(game.shape):
        shape = np.broadcast_shapes(game.batch_shape, np.shape(tolerance))
        return _exact(game, np.ones(shape, bool), tolerance)

    rough = iterated(game, solver, iterations, tolerance)
    is_unsettled = ~rough.info.converged
    if tolerance is not None:
        # An exploitability below the rounding of the payoffs may be measured as 0 by chance.
        is_unsettled |= tolerance < np.finfo(float_dtype()).eps * game.payoff_range
    exact = _exact(game, is_unsettled, tolerance)
    exact = exact._replace(info=exact.info._replace(iterations=rough.info.iterations))
    return _where(jnp.isnan(exact.value), rough, exact)


def iterated(
    game: Game,
    solver: Hyperparameters,
    iterations: int,
    tolerance: Any = None,
    share: Any = None,
) -> Found:
    """Iterate to `tolerance`, or else to a share of the payoffs in play."""
    if share is None:
        share = _usual_share(game.shape)
    # Fewer checkpoints early on keep a lucky dip in exploitability from ending the run.
    checkpoints = np.unique(np.geomspace(min(iterations, 200), iterations, 24).round().astype(int))
    goal = jax.tree_util.Partial(target, share) if tolerance is None else tolerance
    found = drive(Setup(game, solver, goal), key_words(0), Measurements.at(checkpoints), iterations)
    if tolerance is None:  # with room for the rounding of another program
        tolerance = 1.001 * share * payoff_scale(game, found.policy)
    converged = found.ok & (found.exploitability <= tolerance)
    info = ValueInfo(found.exploitability, found.nash_conv, found.iterations, converged)
    return Found(found.value, info, found.policy)


def _usual_share(shape: Shape) -> float:
    """The default tolerance, as a share of the payoffs in play."""
    return LARGE_GAMES_TOLERANCE if shape.is_large else RELATIVE_TOLERANCE


def target(share: Array, game: Game, policy: Policy) -> Array:
    """The exploitability at which a run stops: this share of the payoffs in play."""
    return share * game.shape.passes.scale_in_play(game, policy)


def careful_policy(
    game: Game, odds: tuple[str, ...], solver: Hyperparameters, iterations: int, policy: Policy
) -> Policy:
    """The equilibrium at which to take slopes in the named odds; NaN if none is found.

    It is `policy` itself, except in games where those odds make some outcome very rare.
    """
    is_rare = jnp.broadcast_to(has_rare_odds(game, odds, _RARE), policy[0].shape[:-1])
    if batch.is_eager(is_rare) and not is_rare.any():
        return policy
    if _fits_linear_program(game.shape):
        return _where(is_rare, _exact(game, is_rare, None, odds).policy, policy)

    share = jnp.where(is_rare, _usual_share(game.shape) / 16, jnp.inf)
    careful = iterated(with_odds_raised(game, odds, _RARE), solver, iterations, share=share).policy
    is_near = nash_conv(game, careful) <= 10 * _RARE * payoff_scale(game, careful)
    unknown = jax.tree.map(lambda table: jnp.full_like(table, jnp.nan), careful)
    return _where(is_rare, _where(is_near, careful, unknown), policy)


def _fits_linear_program(shape: Shape) -> bool:
    from kuhn_jax.exact.linear_program import MAX_TERMINALS  # SciPy is slow to import

    if isinstance(shape, HandsShape):
        deals = math.prod(len(hands) for hands in shape.held)
        return deals * shape.public_nodes <= _MAX_DEALT_HISTORIES
    return len(shape.tree.terminals) <= MAX_TERMINALS


def _is_small(shape: Shape) -> bool:
    """Whether the simplex method, which pivots about once for each action, beats iterating."""
    payoff_matrix_size = math.prod(1 + treeplex.size for treeplex in shape.treeplexes)
    return payoff_matrix_size * shape.rows <= _PIVOTING_BUDGET * shape.work


def _exact(game: Game, wanted: Any, tolerance: Any, rare_odds: tuple[str, ...] = ()) -> Found:
    """The `wanted` games' equilibria by the linear program, with NaN for the other games."""
    from kuhn_jax.autodiff.on_host import solve_on_host

    solved = solve_on_host(game, wanted, rare_odds)
    exploitability = solved.nash_conv / game.players
    converged = exploitability <= (np.inf if tolerance is None else tolerance)
    iterations = jnp.zeros(converged.shape, np.int32)
    info = ValueInfo(exploitability, solved.nash_conv, iterations, converged)
    return Found(solved.value, info, Policy(solved.policy, game.shape))


def _where(mask: Bool[Array, "*batch"], there: Any, elsewhere: Any) -> Any:
    """Choose between two pytrees, game by game."""

    def choose(first: Array, second: Array) -> Array:
        return jnp.where(jnp.expand_dims(mask, range(mask.ndim, first.ndim)), first, second)

    return jax.tree.map(choose, there, elsewhere)
