"""Exact equilibria of two-player zero-sum games, and how far they may differ from each other."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np

from kuhn_jax.core.checks import float_dtype, is_traced
from kuhn_jax.core.evaluation import best_response, nash_conv
from kuhn_jax.core.exact_numbers import in_float64
from kuhn_jax.core.game import Game, locks, require_single
from kuhn_jax.core.policy import Policy, in_locked, obeying
from kuhn_jax.core.tree import TooLargeError
from kuhn_jax.engine.solution import History, Solution, from_history
from kuhn_jax.exact.faces import action_ranges
from kuhn_jax.exact.linear_program import SequenceForm
from kuhn_jax.formats.tables import action_table

if TYPE_CHECKING:
    import pandas as pd

MAX_RANGE_ACTIONS = 4_000


def solve_exact(game: Game) -> Solution:
    """An equilibrium by the sequence-form linear program; a batch is solved game by game.

    Where a player's own play never arrives, the policy is a best response. The program runs in
    float64 on the host, so it cannot be traced, and results are rounded to JAX's precision.
    Best responses confirm the answer, or else it raises.

    >>> round(float(kj.solve_exact(kj.games.kuhn()).value) * 18, 5)
    -1.0
    """
    value, arrays = _each_game(game, "solve_exact", _equilibrium)
    with jax.enable_x64(True):
        exact = in_float64(game)
        filled = [
            np.where(np.isnan(x), 1 / np.repeat(t.actions, t.actions * t.hands), x)
            for x, t in zip(arrays, game.shape.treeplexes)
        ]
        filled = [
            np.where(np.isnan(x), best_response(exact, filled, p)[p], x)
            for p, x in enumerate(arrays)
        ]
        gap = np.asarray(nash_conv(exact, filled))
    figures = (np.asarray(x, float_dtype())[..., None] for x in (value, gap / game.players, gap))
    history = History(np.zeros((*gap.shape, 1), np.int32), *figures)  # type: ignore[arg-type]
    policy = Policy((jnp.asarray(x, float) for x in obeying(exact, filled)), game.shape)
    return jax.device_put(from_history(history, policy, policy, None))


def equilibrium_ranges(game: Game) -> "pd.DataFrame":
    """The policy table with each action's `low` and `high` probability over all equilibria.

    Only equilibria in which the player's own play reaches the infoset count; where there is none,
    the range is 0 to 1. A narrow range belongs to the game, and a wide one to the solver.

    >>> table = kj.equilibrium_ranges(kj.games.kuhn())
    >>> table.loc[1, ["infoset", "action", "low", "high"]].tolist()
    ['J', 'bet', np.float64(0.0), np.float64(0.3333333333)]
    """
    if game.shape.rows > MAX_RANGE_ACTIONS:
        raise TooLargeError(
            f"{game.name} is too large for equilibrium_ranges: the limit is "
            f"{MAX_RANGE_ACTIONS:,} actions"
        )
    ranges = _each_game(game, "equilibrium_ranges", _ranges)
    return action_table(game, low=[r[..., 0] for r in ranges], high=[r[..., 1] for r in ranges])


def _each_game(game: Game, purpose: str, function: Callable[[Game], Any]) -> Any:
    if is_traced(game):
        require_single(game, purpose)
    game, batch = in_float64(game), game.batch_shape
    results = [function(jax.tree.map(lambda x, i=index: x[i], game)) for index in np.ndindex(batch)]
    return jax.tree.map(lambda *xs: np.reshape(xs, batch + np.shape(xs[0])), *results)


def _equilibrium(game: Game) -> tuple[float, list[np.ndarray]]:
    """The value, and each player's policy with NaN where the own plan does not arrive."""
    form = SequenceForm(game)
    policy = [space.policy(plan) for space, plan in zip(form.spaces, form.equilibrium.plans)]
    return form.value, policy[: game.players]


def _ranges(game: Game) -> list[np.ndarray]:
    form = SequenceForm(game)
    found = (action_ranges(form, player).T for player in range(game.players))
    return [
        (x if lock is None else in_locked(lock, lock, x)).T for x, lock in zip(found, locks(game))
    ]
