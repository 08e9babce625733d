"""Exact equilibria of two-player zero-sum games, and how far they may differ from each other."""

import dataclasses
import functools
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np

from kuhn_jax.core.batch import batch_shape, own_axes
from kuhn_jax.core.checks import float_dtype, is_traced, one_of
from kuhn_jax.core.evaluation import best_response
from kuhn_jax.core.exact_numbers import in_float64
from kuhn_jax.core.game import Game, locks, make_game, require_single
from kuhn_jax.core.policy import Policy, in_locked, obeying
from kuhn_jax.core.tree import TooLargeError
from kuhn_jax.core.underflow import underflows
from kuhn_jax.core.validity import checked_policy
from kuhn_jax.engine.solution import History, Solution, from_history
from kuhn_jax.exact import selection
from kuhn_jax.exact.faces import action_ranges
from kuhn_jax.exact.linear_program import SequenceForm
from kuhn_jax.exact.most_mixed import most_mixed
from kuhn_jax.formats.tables import action_table

if TYPE_CHECKING:
    import pandas as pd

MAX_RANGE_ACTIONS = 4_000


class _Selected(NamedTuple):
    """An equilibrium. Its policy has NaN where the player's own play never arrives."""

    value: Any
    nash_conv: Any
    policy: list[np.ndarray]
    is_as_asked: Any


def solve_exact(game: Game, select: str | Sequence[Any] | None = None) -> Solution:
    """An equilibrium by the sequence-form linear program; a batch is solved game by game.

    Where a player's own play never arrives, the policy is a best response. The program runs in
    float64 on the host, so it cannot be traced, and results are rounded to JAX's precision.
    Best responses confirm the answer, or else it raises.

    Args:
        select: which equilibrium, where there are many. "mixed" has the highest dilated entropy,
            and so takes every action that any takes. "perfect" is quasi-perfect (Miltersen and
            Sørensen, 2010): its play is rational off the path too. A policy asks for the one in
            which each player earns most against the other's part of it.

    Returns:
        A `Solution` with figures `[*batch]` in payoff units. It has 0 `iterations`, no `state`, and
        a history of one checkpoint.

    >>> round(float(kj.solve_exact(kj.games.kuhn()).value) * 18, 5)
    -1.0
    """
    against = None
    if isinstance(select, str):
        one_of("select", select, ("mixed", "perfect"))
    elif select is not None:
        game, against = _broadcast_together(game, obeying(game, checked_policy(game, select)))
        select = None
    solve = functools.partial(_equilibrium, select=select)
    found = _each_game(game, "solve_exact", solve, against)

    # The rest is NumPy too, so that a matrix of a new size compiles nothing.
    dtype = float_dtype()
    value = np.where(underflows(game), np.nan, found.value)

    def at_one_checkpoint(figure: Any) -> Any:
        with np.errstate(over="ignore"):  # A value too large for float32 fails its own game.
            return np.asarray(figure, dtype)[..., None]

    no_iterations: Any = np.zeros((*game.batch_shape, 1), np.int32)
    history = History(
        no_iterations,
        value=at_one_checkpoint(value),
        exploitability=at_one_checkpoint(found.nash_conv / game.players),
        nash_conv=at_one_checkpoint(found.nash_conv),
    )
    tables = _with_best_responses(in_float64(game), found.policy)
    policy = Policy((np.asarray(table, dtype) for table in tables), game.shape)
    solution = from_history(history, policy, policy, None)
    if not found.is_as_asked.all():
        note = "This is an exact equilibrium, but the search for the most mixed did not settle."
        solution = dataclasses.replace(solution, note=note)
    return jax.device_put(solution)


def equilibrium_ranges(game: Game) -> "pd.DataFrame":
    """The policy table with each action's `low` and `high` probability over all equilibria.

    Only equilibria in which the player's own play reaches the infoset count; where there is none,
    the range is 0 to 1. A narrow range belongs to the game, and a wide one to the solver.

    Returns:
        One row per action, and per game of a batch, with the probabilities `low` and `high` in
        place of the table's `probability`.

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


def _with_best_responses(game: Game, tables: list[np.ndarray]) -> Policy:
    """The policy that obeys the locks, and has a best response in place of each NaN."""
    even = []
    for table, treeplex in zip(tables, game.shape.treeplexes):
        actions_by_row = np.repeat(treeplex.actions, treeplex.actions * treeplex.hands)
        even.append(np.where(np.isnan(table), 1 / actions_by_row, table))
    filled = []
    for player, table in enumerate(tables):
        if np.isnan(table).any():
            with jax.enable_x64(True):
                response = best_response(game, even, player)[player]
            table = np.where(np.isnan(table), response, table)
        filled.append(table)
    return obeying(game, filled)


def _broadcast_together(game: Game, policy: Policy) -> tuple[Game, list[np.ndarray]]:
    """The game and the policy, each with the batch axes of both."""
    batch = batch_shape((game, policy), (own_axes(game), own_axes(policy, 1)))
    numbers = {}
    for name, number in game.numbers.items():
        own_shape = number.shape[number.ndim - game.shape.own_axes(name) :]
        numbers[name] = np.broadcast_to(number, batch + own_shape)
    tables = [np.broadcast_to(table, batch + table.shape[-1:]) for table in policy]
    return make_game(game.shape, **numbers), tables


def _each_game(game: Game, purpose: str, function: Callable[..., Any], *more: Any) -> Any:
    """`function(game, *more)` of each member of a batch, with the results stacked."""
    if is_traced(game):
        require_single(game, purpose)
    arguments = (in_float64(game), *more)
    results = []
    for index in np.ndindex(game.batch_shape):
        results.append(function(*jax.tree.map(operator.itemgetter(index), arguments)))

    def stack(*leaves: Any) -> np.ndarray:
        return np.reshape(leaves, game.batch_shape + np.shape(leaves[0]))

    return jax.tree.map(stack, *results)


def _equilibrium(game: Game, against: Any, select: str | None) -> _Selected:
    """One game's equilibrium: the best one `against` a policy, or the one that `select` names."""
    form = SequenceForm.of(game)
    # A game for one player has an opponent who never moves, and whose table is empty.
    missing_tables = [np.zeros(0)] if game.players == 1 else []
    tables = []
    is_as_asked = True
    for player, space in enumerate(form.spaces[: game.players]):
        if against is not None:
            other = 1 - player
            other_plan = form.spaces[other].plan([*against, *missing_tables][other])
            table = selection.best_against(form, player, other_plan)
        elif select == "mixed":
            table, has_settled = most_mixed(form, player)
            is_as_asked = is_as_asked and has_settled
        elif select == "perfect":
            table = selection.quasi_perfect(form, player)
            form.confirm(player, space.plan(table))
        else:
            table = space.policy(form.equilibrium.plans[player])
        tables.append(table)

    plans = [space.plan(table) for space, table in zip(form.spaces, tables + missing_tables)]
    return _Selected(form.value, form.endings.score(plans).nash_conv, tables, is_as_asked)


def _ranges(game: Game) -> list[np.ndarray]:
    """For each player, `[row, (low, high)]`. A locked row's range is its lock."""
    form = SequenceForm.of(game)
    by_player = []
    for player, lock in enumerate(locks(game)):
        ranges = action_ranges(form, player)
        if lock is not None:
            ranges = in_locked(lock[:, None], lock[:, None], ranges)
        by_player.append(ranges)
    return by_player
