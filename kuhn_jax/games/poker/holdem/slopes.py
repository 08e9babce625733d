"""The expected payoffs of a large spot, with derivatives that need no more memory than it does.

JAX would differentiate the passes' plain forms, which hold every terminal's values at once. But a
payoff is linear in the stakes, in the levels, in each player's weights, and in each infoset's
probabilities. So each of its slopes is the result of one more pass.
"""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.custom_derivatives import SymbolicZero

from kuhn_jax.core.indexing import total
from kuhn_jax.core.policy import in_locked
from kuhn_jax.games.poker.holdem.loops.walk import Facts, Strategy
from kuhn_jax.games.poker.holdem.operator import CardRemoval
from kuhn_jax.games.poker.holdem.pass_routines import (
    EndingShares,
    HandValues,
    Measure,
    PolicySlopes,
)
from kuhn_jax.games.poker.holdem.routines import SpotRoutine


def expected_payoff(operator: CardRemoval, strategies: Sequence[Strategy], payee: int) -> Array:
    if SpotRoutine(operator.shape, payee).prefers_loops:
        return _with_slopes(payee, operator, strategies)
    return _payoff(payee, operator, strategies)


def facts_for(
    operator: CardRemoval, strategies: Sequence[Any], player: int, payee: int | None = None
) -> Facts:
    return Facts(strategies[player], strategies[1 - player], operator.payoffs(player, payee))


def _payoff(payee: int, operator: CardRemoval, strategies: Sequence[Strategy]) -> Array:
    value, _ = Measure.on(operator.shape, payee, facts_for(operator, strategies, payee))
    return value


def _payoff_and_slope(payee: int, primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    (operator, strategies) = primals
    (changes, strategy_changes) = tangents
    value = _with_slopes(payee, operator, strategies)
    slope = jnp.zeros_like(value)

    facts = facts_for(operator, strategies, payee)
    ones = jnp.ones_like(operator.stakes)
    zeros = jnp.zeros_like(operator.stakes)
    showdowns = jnp.where(operator.shape.nodes.is_showdown[operator.shape.nodes.endings], ones, 0)
    if _moves(changes.stakes):
        slope += _inner(_ending_shares(operator, payee, facts, showdowns, zeros), changes.stakes)
    if _moves(changes.levels[payee]):
        slope += _inner(_ending_shares(operator, payee, facts, zeros, ones), changes.levels[payee])

    for player in (0, 1):
        facts = facts_for(operator, strategies, player, payee)
        if _moves(changes.weights[player]):
            each_once = facts.payoffs._replace(own_weights=jnp.ones_like(operator.weights[player]))
            (by_hand,) = HandValues.on(operator.shape, player, facts._replace(payoffs=each_once))
            slope += _inner(by_hand, changes.weights[player])
        change = strategy_changes[player]
        if _moves(change.policy) or _moves(change.lock):
            (by_row,) = PolicySlopes.on(operator.shape, player, facts)
            slope += _inner(by_row, _change_in_play(strategies[player], change))
    return value, slope


_with_slopes = jax.custom_jvp(_payoff, nondiff_argnums=(0,))
_with_slopes.defjvp(_payoff_and_slope, symbolic_zeros=True)


def _ending_shares(
    operator: CardRemoval, player: int, facts: Facts, stakes: Array, levels: Array
) -> Array:
    payoffs = facts.payoffs._replace(stakes=stakes, levels=levels)
    (parts,) = EndingShares.on(operator.shape, player, facts._replace(payoffs=payoffs))
    return total(parts)


def _change_in_play(strategy: Strategy, change: Strategy) -> Array:
    if strategy.lock is None:
        return change.policy
    locked, free = (x if _moves(x) else 0.0 for x in (change.lock, change.policy))
    return in_locked(strategy.lock, locked, free)


def _moves(tangent: Any) -> bool:
    return tangent is not None and not isinstance(tangent, SymbolicZero)


def _inner(first: Array, second: Array) -> Array:
    return (first * second).sum()
