"""Exact equilibria as a JAX function, which gives the same answers eagerly and when traced.

JAX works out the games' numbers on the history tree in float64, whatever its own precision. The
host then solves them with NumPy and SciPy alone, because JAX can deadlock if a callback runs it.

A game's *numbers* are its parameters as arrays. Its *odds* are those that set chance's
probabilities, and a *lock* holds a player to given probabilities.
"""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.custom_batching import custom_vmap

from kuhn_jax.autodiff.callback import call_in_float64
from kuhn_jax.autodiff.odds import with_odds_raised
from kuhn_jax.core import batch
from kuhn_jax.core.checks import float_dtype
from kuhn_jax.core.exact_numbers import ListedNumbers, in_float64, listed_numbers
from kuhn_jax.core.game import Game
from kuhn_jax.exact.batches import RARE_ODDS, Solved, solve_batch, unsolved

_NUMBERS_IN_A_CHUNK = 2**18


def solve_on_host(game: Game, wanted: Any, rare_odds: tuple[str, ...] = ()) -> Solved:
    """The equilibria of the games that `wanted` marks; NaN elsewhere, and where none is found.

    Args:
        game: a batch that broadcasts to the shape of `wanted`.
        wanted: booleans, `[*batch]`.
        rare_odds: names of the game's odds and locks. Where those make an outcome (nearly)
            impossible, the equilibrium is one that would hold if it happened now and then.
    """
    is_eager = batch.is_eager((game, wanted))
    xp: Any = np if is_eager else jnp
    shape = np.shape(wanted)

    def flattened(numbers: Any, own_axes: int) -> Any:
        """The array with one batch axis. Its last `own_axes` axes belong to a single game."""
        own = np.shape(numbers)[np.ndim(numbers) - own_axes :]
        return xp.broadcast_to(numbers, shape + own).reshape(math.prod(shape), *own)

    games = jax.tree.map(flattened, game, batch.own_axes(game))
    if is_eager or 0 in shape:
        solved = _solve_eagerly(rare_odds, games, flattened(wanted, 0))
    else:
        solved = _solve_traced(rare_odds, games, flattened(wanted, 0))
    solved = batch.unflatten(solved, shape)
    return jax.device_put(solved)


def _solve_eagerly(rare_odds: tuple[str, ...], games: Game, wanted: np.ndarray) -> Solved:
    """Solve concrete games, one chunk after another."""
    solved = unsolved(games.shape, len(wanted))
    size = _chunk_size(games)
    for start in range(0, len(wanted), size):
        chunk = slice(start, start + size)
        if not wanted[chunk].any():
            continue
        with jax.enable_x64(True):
            some = in_float64(jax.tree.map(lambda x, chunk=chunk: x[chunk], games))
            own, raised = jax.tree.map(np.asarray, _numbers(some, rare_odds))
        found = solve_batch(games.shape, own, raised, wanted[chunk])
        for whole, part in zip(jax.tree.leaves(solved), jax.tree.leaves(found)):
            whole[chunk] = part
    with np.errstate(over="ignore"):
        return jax.tree.map(lambda x: x.astype(float_dtype()), solved)


def _solve_traced(rare_odds: tuple[str, ...], games: Game, wanted: Array) -> Solved:
    """A loop over chunks, so that a large batch never has all its trees in memory."""

    def solve_chunk(games: Game, wanted: Array) -> Solved:
        dtype = float_dtype()
        all_nan = jax.tree.map(lambda x: x.astype(dtype), unsolved(games.shape, len(wanted)))

        def call_host() -> Solved:
            with jax.enable_x64(True):
                numbers = _numbers(jax.tree.map(lambda x: x.astype(float), games), rare_odds)
                solve = functools.partial(solve_batch, games.shape)
                solved = call_in_float64(solve, all_nan, *numbers, wanted.astype(float))
                return jax.tree.map(lambda x: x.astype(dtype), solved)

        return lax.cond(wanted.any(), call_host, lambda: all_nan)

    @custom_vmap
    def solve(games: Game, wanted: Array) -> Solved:
        count = len(wanted)
        chunks = math.ceil(count / _chunk_size(games))
        games_in_a_chunk = math.ceil(count / chunks)
        index = np.arange(chunks * games_in_a_chunk).reshape(chunks, games_in_a_chunk)
        # The last chunk is filled up with games that are not wanted.
        games, wanted = jax.tree.map(lambda x: x[np.minimum(index, count - 1)], (games, wanted))
        solved = lax.map(lambda chunk: solve_chunk(*chunk), (games, wanted & (index < count)))
        return jax.tree.map(lambda x: x.reshape(index.size, *x.shape[2:])[:count], solved)

    @solve.def_vmap
    def solve_as_one_batch(size: int, is_mapped: Any, games: Game, wanted: Array) -> Any:
        """Without this rule, `vmap` would run both branches of the `cond` for every game."""
        games, wanted = jax.tree.map(
            lambda x, mapped: x if mapped else jnp.broadcast_to(x, (size, *x.shape)),
            [games, wanted],
            list(is_mapped),
        )
        solved = solve_on_host(games, wanted, rare_odds)
        return solved, jax.tree.map(lambda _: True, solved)

    return solve(games, wanted)


def _chunk_size(games: Game) -> int:
    """How many games the host takes at once."""
    payoff_matrix_size = math.prod(1 + treeplex.size for treeplex in games.shape.treeplexes)
    return max(_NUMBERS_IN_A_CHUNK // max(len(games.shape.tree.parent), payoff_matrix_size), 1)


def _numbers(games: Game, rare_odds: tuple[str, ...]) -> tuple[ListedNumbers, list[ListedNumbers]]:
    """The games' own numbers, and those with the named odds raised."""
    raised = []
    if rare_odds:
        raised = [with_odds_raised(games, rare_odds, least) for least in RARE_ODDS]
    return listed_numbers(games), [listed_numbers(nearby) for nearby in raised]
