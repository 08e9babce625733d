"""Both players' counterfactual values at every node of a spot's streets before the river."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from kuhn_jax.compiler.looped import direct
from kuhn_jax.core.checks import float_dtype
from kuhn_jax.core.game import Game, locks, operator, require_single
from kuhn_jax.core.policy import as_policy, in_locked
from kuhn_jax.core.tiling import on_own_device
from kuhn_jax.core.tree import CHANCE, TERMINAL
from kuhn_jax.games.poker.holdem.loops import evaluating
from kuhn_jax.games.poker.holdem.loops.walk import Facts, Strategy
from kuhn_jax.games.poker.holdem.pass_routines import SpotPass
from kuhn_jax.games.poker.holdem.run_outs import Route, Sizes, route, working_rows
from kuhn_jax.games.poker.holdem.shape import SpotShape
from kuhn_jax.games.poker.holdem.slopes import facts_for

ByLine = dict[int, np.ndarray]


def node_values(game: Game, policy: Sequence[Any], best: bool = False) -> list[ByLine]:
    """What each hand is worth at each node before the river, from one pass for each player.

    A value is in chips, weighted as in `kj.counterfactual_values`. If `best`, each player responds
    best to the other's part of the policy.

    Returns:
        For each player, `[run_out, hand]` by line. The run-outs are `shape.nodes.run_outs(street)`.
    """
    require_single(game, "node_values")
    shape, dtype = game.shape, float_dtype()
    assert isinstance(shape, SpotShape)
    if not shape.nodes.last_street:
        return [{}, {}]
    playing = [
        Strategy(np.asarray(own, dtype), None if lock is None else np.asarray(lock, dtype))
        for own, lock in zip(as_policy(game, policy), locks(game))
    ]
    with on_own_device(shape):
        payoffs = jax.device_get(_operator_of(game))
    found = []
    for player in (0, 1):
        leaves = _leaf_values(shape, player, facts_for(payoffs, playing, player), best)
        found.append(_backed_up(shape, player, playing[player], leaves, best))
    return found


@jax.jit
def _operator_of(game: Game) -> Any:
    return operator(game)


class _LeafPass(SpotPass):
    """It has only loops, which the host calls."""

    @functools.cached_property
    def route(self) -> Route:
        return route(self.shape, self.player, by_leaf=self.shape.nodes.last_street)


def _leaf_values(shape: SpotShape, player: int, facts: Facts, best: bool) -> ByLine:
    """The values at the folds, and at the lines that deal the river."""
    nodes = shape.nodes
    (operands, structure) = jax.tree.flatten(facts)
    routine = _LeafPass(shape, player, structure)
    rows = working_rows(nodes, player, by_leaf=nodes.last_street)
    walk = evaluating.BestLeafValuesWalk if best else evaluating.LeafValuesWalk
    length = Sizes(*routine.route.sizes).row_length
    results = [
        np.empty((len(nodes.run_outs(street)), count, length), facts.payoffs.stakes.dtype)
        for street, count in enumerate(np.diff(rows.starts)[: nodes.last_street])
    ]
    direct.Loops(routine.walk_call(walk, facts), operands, results).run(operands, results)

    values = {}
    for street, result in enumerate(results):
        for line in np.concatenate(
            [nodes.lines_of(x, street) for x in (CHANCE, TERMINAL)]
        ).tolist():
            values[line] = result[:, rows.values[line] - rows.starts[street], : nodes.hands[player]]
    return values


def _backed_up(shape: SpotShape, player: int, own: Strategy, leaves: ByLine, best: bool) -> ByLine:
    nodes, values = shape.nodes, dict(leaves)
    for line in np.flatnonzero(nodes.streets < nodes.last_street)[::-1].tolist():
        mover = nodes.tree.player[line]
        street = nodes.streets[line]
        children = list(nodes.lines.children(line))
        if mover == CHANCE and street + 1 < nodes.last_street:
            values[line] = values[children[0]].sum(0, keepdims=True)
        elif mover == 1 - player:
            values[line] = np.sum([values[child] for child in children], axis=0)
        elif mover == player:
            by_action = np.stack([values[child] for child in children], axis=-1)
            rows = nodes.row_numbers(line, nodes.run_outs(street))
            lock = -np.ones(rows.shape, by_action.dtype) if own.lock is None else own.lock[rows]
            played = (in_locked(lock, lock, own.policy[rows]) * by_action).sum(-1)
            values[line] = in_locked(lock[..., 0], played, by_action.max(-1)) if best else played
    return values
