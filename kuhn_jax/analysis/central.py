"""The one equilibrium that explanations, matches, the card table and the page all use.

A linear program's own choice is a corner of the set of equilibria, such as the one in which Kuhn's
first player never bluffs. The central one takes every action that any equilibrium takes, and is
rational where play never arrives.
"""

import weakref
from collections.abc import Iterator, MutableMapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from kuhn_jax.analysis.accuracy import accuracy_of, usual_tolerance
from kuhn_jax.analysis.any_method import accurate_equilibrium, is_strictly_competitive
from kuhn_jax.analysis.explain.cutoffs import Thresholds, accurate_cutoffs
from kuhn_jax.analysis.explain.rationality import Reasons, examine, verdict_on
from kuhn_jax.analysis.holdem.spot import is_spot
from kuhn_jax.analysis.playout import Playout, host_policy
from kuhn_jax.core.evaluation import best_response
from kuhn_jax.core.exact_numbers import in_float64
from kuhn_jax.core.game import Game, require_single

_EXACT = 1e-8  # This is the largest `Accuracy.error` of a policy that we call exact.
_EXACT_WORK = 3_000  # Up to this `Shape.work`, the linear program is quick.
_FEW_HANDS = 100  # The history tree grows with the square of the number of hands.

Arrays = list[np.ndarray]


class Central(NamedTuple):
    """`policy` is in float64, on the host. `cutoffs` are there if they are that policy."""

    policy: Arrays
    exploitability: float
    is_exact: bool
    cutoffs: Thresholds | None


_known: MutableMapping[Game, Central] = weakref.WeakKeyDictionary()


def is_walkable(game: Game) -> bool:
    """Whether the history tree is soon made."""
    if not game.shape.quick_to_walk:
        return False
    return max(treeplex.hands for treeplex in game.shape.treeplexes) <= _FEW_HANDS


def is_quickly_exact(game: Game) -> bool:
    return game.shape.work <= _EXACT_WORK and is_strictly_competitive(game) and is_walkable(game)


def central(game: Game) -> Central:
    """Exact where that is quick, else accurate by any method; as cut-offs where those hold.

    Raises:
        NoEquilibriumError: if no method finds one.
    """
    require_single(game, "the equilibrium")
    if game not in _known:
        _known[game] = _find(game)
    return _known[game]


def adopt(game: Game, policy: Sequence[Any]) -> bool:
    """Let a saved policy stand in for the game's central equilibrium. Returns whether it is one."""
    tables = host_policy(game, policy, "a saved solution")
    is_accurate = accuracy_of(game, tables).error <= usual_tolerance(game)
    _known[game] = _measured(game, tables, accurate_cutoffs(game, tables) if is_accurate else None)
    return is_accurate


def _find(game: Game) -> Central:
    policy = _exact(game) if is_quickly_exact(game) else None
    if policy is not None:
        return _measured(game, policy, accurate_cutoffs(game, policy))

    answer = accurate_equilibrium(game)
    if is_spot(game):
        # All commands show one solution of a spot, so it stays as its solver left it.
        accuracy = answer.accuracy
        return Central(answer.policy, accuracy.exploitability, accuracy.error <= _EXACT, None)
    found = _measured(game, answer.policy, accurate_cutoffs(game, answer.policy))
    if not is_walkable(game):
        return found
    return _measured(game, _mended(game, found.policy), None)._replace(cutoffs=found.cutoffs)


def _measured(game: Game, policy: Arrays, cutoffs: Thresholds | None) -> Central:
    """Any `cutoffs` take the place of the policy that they were read from."""
    if cutoffs is not None:
        policy = host_policy(game, cutoffs.policy, "the equilibrium")
    accuracy = accuracy_of(game, policy)
    return Central(policy, accuracy.exploitability, accuracy.error <= _EXACT, cutoffs)


def _exact(game: Game) -> Arrays | None:
    """The most mixed equilibrium, changed as little as makes it a perfect Bayesian one.

    It is None if the linear program gives up.
    """
    from kuhn_jax.exact.equilibria import solve_exact  # SciPy is slow to import.
    from kuhn_jax.exact.linear_program import UnsolvedError

    def solved(select: str) -> Arrays:
        with jax.enable_x64(True):
            return host_policy(game, solve_exact(game, select).policy, "the equilibrium")

    def stricter(mixed: Arrays, reasons: list[Reasons]) -> Iterator[Arrays]:
        """The perfect equilibrium where the mixed one is stale, then off the path, then whole."""
        perfect = solved("perfect")
        yield _where(game, [_is_stale(own) for own in reasons], perfect, mixed)
        yield _where(game, [~own.on_path for own in reasons], perfect, mixed)
        yield perfect

    def holds(policy: Arrays) -> bool:
        is_exact = accuracy_of(game, policy).error <= _EXACT
        return is_exact and verdict_on(examine(Playout(game, policy))) == "pass"

    try:
        mixed = solved("mixed")
        reasons = examine(Playout(game, mixed))
        if verdict_on(reasons) == "pass":
            return mixed
        return next(filter(holds, stricter(mixed, reasons)), mixed)
    except UnsolvedError:
        return None


def _mended(game: Game, policy: Arrays) -> Arrays:
    """Where play never arrives CFR's average is stale, so a best response stands in if it may."""
    stale = list(map(_is_stale, examine(Playout(game, policy))))
    if not any(map(np.any, stale)):
        return policy
    with jax.enable_x64(True):
        precise = in_float64(game)
        best = [np.asarray(best_response(precise, policy, p)[p]) for p in range(game.players)]
    mended = host_policy(game, _where(game, stale, best, policy), "the equilibrium")
    allowed = min(1.5 * accuracy_of(game, policy).error, usual_tolerance(game))
    return mended if accuracy_of(game, mended).error <= allowed else policy


def _is_stale(reasons: Reasons) -> np.ndarray:
    return (reasons.verdict != "pass") & ~reasons.on_path


def _where(game: Game, infosets: Arrays, there: Arrays, elsewhere: Arrays) -> Arrays:
    """The policy `there` in each player's marked infosets, and `elsewhere` in the others."""
    rows = (marked[labels.row_infosets] for marked, labels in zip(infosets, game.shape.labels))
    return list(map(np.where, rows, there, elsewhere))
