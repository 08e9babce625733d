"""Monte Carlo CFR (Lanctot et al., 2009): chance, external and outcome sampling.

A traversal walks down the history tree one level at a time, with a frontier as wide as the widest
sample can be. It reads and writes only the infosets that it visits, so its cost does not depend on
the rest of the game. Unlike the other solvers, it has to scatter.
"""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from kuhn_jax.core import checks, simplex
from kuhn_jax.core.game import Game, locks
from kuhn_jax.core.indexing import take
from kuhn_jax.core.operators import STATIC
from kuhn_jax.core.policy import Policy, in_locked
from kuhn_jax.core.tree import CHANCE, TERMINAL
from kuhn_jax.solvers.building_blocks import policy_from_plan, realization_plan, regret_matching
from kuhn_jax.solvers.randomness import uniform
from kuhn_jax.solvers.sampling_walk import Walk, walk_for
from kuhn_jax.solvers.start import HasStart, Init, head_start
from kuhn_jax.solvers.warm import warm_regrets

_UNTOUCHED = 2.0**-60  # of the payoff range: regrets that carry the first policy, yet round to 0


class SamplingState(NamedTuple):
    """Tables hold all players' rows, end to end."""

    iteration: Array
    key: Array
    regrets: Array
    policy_sums: Array
    banked: Any = None  # the sums' whole thousands, since a large sum stops absorbing its terms


class _Frontier(NamedTuple):
    node: Array  # -1 in an empty slot
    regret_weight: Array  # the others' reach, over the probability of sampling the node
    average_weight: Array  # the same for the player whose average is updated


class _Visit(NamedTuple):
    """One level of a traversal. Arrays are `[action, slot]` or `[slot]`."""

    frontier: _Frontier
    mover: Array
    rows: Array  # out of bounds where there is no such action
    policy: Array
    child_slot: Array
    child_weight: Array  # 1 over the probability of following the action; 0 if it was not


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class MCCFR(HasStart):
    exploration: Array
    sampling: str = dataclasses.field(metadata=STATIC)

    @property
    def uses_seed(self) -> bool:
        return True

    def init(self, game: Game, key: Array, horizon: int) -> SamplingState:
        policy, key = self.first_policy(game, key), jax.random.key_data(key)
        first = jnp.concatenate(policy)
        regrets, sums = first * _UNTOUCHED * game.payoff_range, first * _UNTOUCHED
        if self.warm is None:
            return SamplingState(jnp.int32(0), key, regrets, sums, 0 * first)
        ahead = head_start(game, policy) ** 2  # sampling's error falls only as the root
        regrets += jnp.concatenate(warm_regrets(game, policy, ahead))
        banked = (ahead - 1) * jnp.concatenate(realization_plan(game, policy))
        return SamplingState(jnp.int32(0), key, regrets, sums, banked)

    def step(self, game: Game, state: SamplingState) -> SamplingState:
        regrets, sums, banked = state[2:]
        if len(regrets):
            walk = walk_for(game.shape, self.sampling)
            counter = np.arange(game.players * walk.depth * walk.width)
            # Streams below the number of players belong to the first policy.
            draws = uniform(state.key, game.players + state.iteration, counter)
            draws = draws.reshape(game.players, walk.depth, walk.width)
            for player in range(game.players):
                regrets, sums = self._traverse(game, walk, player, draws[player], regrets, sums)
            row = state.iteration % len(sums)  # in turn, so that a step's cost stays small
            whole = 1024 * jnp.floor(sums[row] / 1024)
            sums, banked = sums.at[row].add(-whole), banked.at[row].add(whole)
        return SamplingState(state.iteration + 1, state.key, regrets, sums, banked)

    def _traverse(
        self, game: Game, walk: Walk, player: int, draws: Array, regrets: Array, sums: Array
    ) -> tuple[Array, Array]:
        # The traverser explores all own moves, so the next player's average is the unbiased one.
        averaged = (player + 1) % game.players
        first = jnp.where(jnp.arange(walk.width) == 0, 0, -1).astype(jnp.int32)
        root = _Frontier(first, jnp.ones(walk.width), jnp.ones(walk.width))
        descend = functools.partial(self._descend, game, walk, player, averaged, regrets)
        last, visits = lax.scan(descend, root, draws)

        def payoffs(node: Array) -> Array:
            terminal = take(walk.terminal, jnp.maximum(node, 0))
            return game.shape.payoffs(game.numbers, terminal)[:, player]

        def ascend(below: Array, visit: _Visit) -> tuple[Array, Array]:
            actions = visit.child_weight * take(below, visit.child_slot)
            value = (visit.policy * actions).sum(0)
            regret = visit.frontier.regret_weight[None] * (actions - value[None])
            return jnp.where(visit.mover == TERMINAL, payoffs(visit.frontier.node), value), regret

        _, instant = lax.scan(ascend, payoffs(last.node), visits, reverse=True)

        def add(table: Array, mover: int, amounts: Array) -> Array:
            rows = jnp.where(visits.mover[:, None] == mover, visits.rows, len(table))
            return table.at[rows[:, : walk.actions]].add(amounts[:, : walk.actions], mode="drop")

        played = visits.frontier.average_weight[:, None] * visits.policy
        return add(regrets, player, instant), add(sums, averaged, played)

    def _descend(
        self,
        game: Game,
        walk: Walk,
        player: int,
        averaged: int,
        regrets: Array,
        frontier: _Frontier,
        draw: Array,
    ) -> tuple[_Frontier, _Visit]:
        node, slots = jnp.maximum(frontier.node, 0), jnp.arange(walk.width, dtype=jnp.int32)
        mover = jnp.where(frontier.node < 0, TERMINAL, take(walk.mover, node))
        count = jnp.where(mover == TERMINAL, 0, take(walk.children, node))
        action = jnp.arange(walk.branching, dtype=jnp.int32)[:, None]
        legal, rows = action < count[None], take(walk.first_row, node)[None] + action
        decides, is_chance = legal & (mover >= 0)[None], legal & (mover == CHANCE)[None]

        positive = jnp.where(decides, jnp.maximum(take(regrets, jnp.where(decides, rows, 0)), 0), 0)
        even = legal.astype(float)
        policy = jnp.where(positive.sum(0, keepdims=True) == 0, even, positive)
        if (lock := _lock(game)) is not None:
            fixed = jnp.where(decides, take(lock, jnp.where(decides, rows, 0)), -1)
            policy = in_locked(fixed, fixed, policy)
        if walk.has_chance:
            chance = game.shape.chance(game.numbers, jnp.where(is_chance, rows, 0).ravel())
            policy = jnp.where(is_chance, chance.reshape(rows.shape), policy)
        policy = simplex.normalize(policy)

        explore = jnp.where(mover == player, self.exploration, 0)[None]
        odds = (1 - explore) * policy + explore * simplex.normalize(even)
        passed = jnp.cumsum(odds, axis=0)
        drawn = jnp.argmax(passed > draw[None] * passed[-1:], axis=0).astype(jnp.int32)
        expand = walk.expands(mover, player)
        followed = legal & (expand[None] | (action == drawn[None]))
        weight = jnp.where(followed, 1 / jnp.where(expand[None] | ~followed, 1, odds), 0)

        # Pack the followed children into the next frontier, in order.
        number = jnp.where(expand, count, jnp.minimum(count, 1))
        ends = jnp.cumsum(number)
        method = "compare_all" if walk.width <= 32 else "scan"
        source = jnp.minimum(
            jnp.searchsorted(ends, slots, side="right", method=method), walk.width - 1
        )
        taken = jnp.where(expand[source], slots - (ends - number)[source], drawn[source])
        filled, actor = slots < ends[-1], mover[source]
        chosen, boost = policy[taken, source], weight[taken, source]
        counted = (actor == player) | (actor == averaged)
        following = _Frontier(
            jnp.where(filled, take(walk.first_child, node[source]) + taken, -1).astype(jnp.int32),
            frontier.regret_weight[source] * boost * jnp.where(actor == player, 1, chosen),
            frontier.average_weight[source]
            * jnp.where(counted, boost * jnp.where(actor == averaged, chosen, 1), 1),
        )
        child_slot = (ends - number)[None] + jnp.where(expand[None], action, 0)
        rows = jnp.where(decides, rows, len(regrets))
        return following, _Visit(
            frontier, mover, rows, policy, jnp.where(followed, child_slot, 0), weight
        )

    def policy(self, game: Game, state: SamplingState) -> Policy:
        return policy_from_plan(game, _by_player(game, state.banked + state.policy_sums))

    def last_policy(self, game: Game, state: SamplingState) -> Policy:
        return regret_matching(game, _by_player(game, state.regrets))


def _lock(game: Game) -> Array | None:
    """All players' locks, end to end."""
    if all(lock is None for lock in locks(game)):
        return None
    pairs = zip(locks(game), game.shape.treeplexes)
    return jnp.concatenate([-jnp.ones(t.size) if lock is None else lock for lock, t in pairs])


def _by_player(game: Game, table: Array) -> list[Array]:
    return jnp.split(table, np.cumsum([treeplex.size for treeplex in game.shape.treeplexes])[:-1])


def mccfr(
    sampling: str = "external", *, exploration: ArrayLike = 0.6, init: Init = "uniform"
) -> MCCFR:
    """Monte Carlo CFR. One iteration samples one traversal for each player.

    Args:
        sampling: what is sampled: "chance" moves only, "external" ones (chance and the other
            players), or the whole "outcome".
        exploration: in outcome sampling, the share of uniform play in the traverser's own moves.
        init: the first policy: "uniform", "random", or a policy.

    Returns:
        A solver, batched over `exploration`. Its policy is the average, and depends on the seed.
    """
    sampling = checks.one_of("sampling", sampling, ("chance", "external", "outcome"))
    return MCCFR(init, checks.real("exploration", exploration, above=0, at_most=1), sampling)
