"""One sampled traversal in plain JAX. `traversal_loops` is the same in scalar loops.

It walks down one level at a time, with a frontier as wide as the widest sample can be, and then
carries the values back up.

With baselines (Schmid et al., 2019), an action that was not drawn is worth its baseline and not 0.
The drawn one is worth its baseline too, plus the amount by which its sampled value is higher,
divided by the probability of drawing it. The estimates are unbiased whatever the baselines are.

The *traverser* is the player whose regrets are estimated. A *slot* is a position in a level's
frontier. A *surprise* is the amount by which a sampled value is above its baseline.
"""

import functools
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from kuhn_jax.core import simplex
from kuhn_jax.core.game import Game
from kuhn_jax.core.indexing import take
from kuhn_jax.core.policy import in_locked
from kuhn_jax.core.tree import CHANCE, TERMINAL
from kuhn_jax.solvers.sampling.arrays import Given, Tables, Visits
from kuhn_jax.solvers.sampling.walk import Walk


class Sample(NamedTuple):
    """Unbiased estimates of the traverser's regrets, and of the next player's plan."""

    regrets: Visits
    plan: Visits
    baselines: Array | None  # after they have learned from this sample
    touched: Array


class _Frontier(NamedTuple):
    """The sample's nodes at one level of the tree. Arrays are `[slot]`."""

    node: Array  # -1 in an empty slot
    regret_weight: Array  # the others' reach, over the probability of sampling the node
    average_weight: Array  # the same for the player whose plan is estimated


class _Level(NamedTuple):
    """What the way down leaves for the way up. Arrays are `[action, slot]` or `[slot]`."""

    frontier: _Frontier
    mover: Array
    rows: Array  # past the table where there is no such action
    children: Array  # past the last node where there is no such action
    policy: Array
    child_slot: Array
    child_weight: Array  # 1 over the probability of following the action; 0 if it was not


def traverse(
    game: Game, walk: Walk, player: int, tables: Tables, given: Given, draws: Array
) -> Sample:
    """Sample play in proportion to the weights, with one of the `draws` for each slot."""
    first = jnp.where(jnp.arange(walk.width) == 0, 0, -1).astype(jnp.int32)
    root = _Frontier(first, jnp.ones(walk.width), jnp.ones(walk.width))
    descend = functools.partial(_descend, game, walk, player, tables.weights, given)
    last, levels = lax.scan(descend, root, draws)

    def payoffs(node: Array) -> Array:
        node = jnp.maximum(node, 0)
        is_terminal = take(walk.by_node.mover, node) == TERMINAL
        terminal = jnp.where(is_terminal, take(walk.by_node.first_row, node), 0)
        return game.shape.payoffs(game.numbers, terminal)[:, player]

    # Only a drawn move has baselines. The deal needs none, since no regret depends on its value.
    is_below_deal = np.arange(walk.depth)[:, None] >= walk.deal_levels
    has_baseline = (is_below_deal & ~walk.expands(levels.mover, player))[:, None]
    baselines = None
    if tables.baselines is not None:
        stored = tables.baselines.at[player, levels.children].get(mode="fill", fill_value=0)
        baselines = jnp.where(has_baseline, stored, 0)

    def ascend(below: Array, step: tuple[_Level, Array | None]) -> tuple[Array, Any]:
        level, baseline = step
        surprise = take(below, level.child_slot)
        if baseline is None:
            actions = level.child_weight * surprise
        else:
            surprise -= baseline
            actions = baseline + level.child_weight * surprise
        value = (level.policy * actions).sum(0)
        regrets = level.frontier.regret_weight[None] * (actions - value[None])
        value = jnp.where(level.mover == TERMINAL, payoffs(level.frontier.node), value)
        return value, (regrets, surprise)

    _, (regrets, surprises) = lax.scan(
        ascend, payoffs(last.node), (levels, baselines), reverse=True
    )
    plan = levels.frontier.average_weight[:, None] * levels.policy

    def visits(mover: int, amounts: Array) -> Visits:
        """The mover's decisions in the sample, with their part of the `amounts`."""
        level, slot = walk.slots(mover, player)
        action = np.arange(walk.actions)[:, None]
        places = np.ravel_multi_index((level, action, slot), amounts.shape)
        rows = jnp.where(levels.mover[:, None] == mover, levels.rows, len(tables.weights))
        return Visits(take(rows.ravel(), places), take(amounts.ravel(), places))

    new_baselines = tables.baselines
    if new_baselines is not None:
        moved = baselines + given.baseline_rate * surprises
        children = jnp.where(
            has_baseline & (levels.child_weight != 0), levels.children, len(walk.nodes)
        )
        new_baselines = new_baselines.at[player, children].set(moved, mode="drop")
    touched = (levels.frontier.node >= 0).sum(dtype=np.int32) + (last.node >= 0).sum(dtype=np.int32)
    own_regrets = visits(player, regrets)
    return Sample(own_regrets, visits(_averaged(game, player), plan), new_baselines, touched)


def _averaged(game: Game, player: int) -> int:
    """The player whose plan this traversal adds to the average.

    The traverser explores all own moves, so the next player's plan is the unbiased one.
    """
    return (player + 1) % game.players


def _descend(
    game: Game,
    walk: Walk,
    player: int,
    weights: Array,
    given: Given,
    frontier: _Frontier,
    draw: Array,
) -> tuple[_Frontier, _Level]:
    """One level of the way down: the next frontier, and what happened at this one."""
    node = jnp.maximum(frontier.node, 0)
    mover = jnp.where(frontier.node < 0, TERMINAL, take(walk.by_node.mover, node))
    count = jnp.where(mover == TERMINAL, 0, take(walk.by_node.children, node))
    action = jnp.arange(walk.branching, dtype=jnp.int32)[:, None]
    legal = action < count[None]
    rows = take(walk.by_node.first_row, node)[None] + action
    policy = _policy(game, walk, weights, given.lock, mover, legal, rows)

    # Follow every action of some movers, and draw one for the others.
    explore = jnp.where(mover == player, given.exploration, 0)[None]
    odds = (1 - explore) * policy + explore * simplex.normalize(legal.astype(float))
    cumulative_odds = jnp.cumsum(odds, axis=0)
    is_past_draw = cumulative_odds > draw[None] * cumulative_odds[-1:]
    drawn = jnp.argmax(is_past_draw, axis=0).astype(jnp.int32)
    expand = walk.expands(mover, player)
    followed = legal & (expand[None] | (action == drawn[None]))
    weight = jnp.where(followed, 1 / jnp.where(expand[None] | ~followed, 1, odds), 0)

    # Pack the followed children into the next frontier, in order.
    slots = jnp.arange(walk.width, dtype=jnp.int32)
    followed_count = jnp.where(expand, count, jnp.minimum(count, 1))
    ends = jnp.cumsum(followed_count)
    starts = ends - followed_count
    parent = _parent_slots(ends)
    taken = jnp.where(expand[parent], slots - starts[parent], drawn[parent])
    first_child = take(walk.by_node.first_child, node)
    children = jnp.where(slots < ends[-1], first_child[parent] + taken, -1)

    # A child's weights are its parent's, times what the move adds to each.
    actor = mover[parent]
    averaged = _averaged(game, player)
    chosen = policy[taken, slots[parent]]
    inverse_odds = weight[taken, slots[parent]]
    affects_average = (actor == player) | (actor == averaged)
    own_probability = jnp.where(actor == averaged, chosen, 1)
    for_average = jnp.where(affects_average, inverse_odds * own_probability, 1)
    following = _Frontier(
        children.astype(jnp.int32),
        frontier.regret_weight[parent] * inverse_odds * jnp.where(actor == player, 1, chosen),
        frontier.average_weight[parent] * for_average,
    )
    child_slot = jnp.where(followed, starts[None] + jnp.where(expand[None], action, 0), 0)
    rows = jnp.where(legal & (mover >= 0)[None], rows, len(weights))
    all_children = jnp.where(legal, first_child[None] + action, len(walk.nodes))
    return following, _Level(frontier, mover, rows, all_children, policy, child_slot, weight)


def _parent_slots(ends: Array) -> Array | slice:
    """Each next slot's parent slot, given where each parent's children end."""
    width = len(ends)
    if width == 1:
        return slice(None)
    method = "compare_all" if width <= 32 else "scan"
    slots = jnp.arange(width, dtype=jnp.int32)
    return jnp.minimum(jnp.searchsorted(ends, slots, side="right", method=method), width - 1)


def _policy(
    game: Game,
    walk: Walk,
    weights: Array,
    lock: Array | None,
    mover: Array,
    legal: Array,
    rows: Array,
) -> Array:
    """The probabilities of each slot's moves, be they a player's or chance's."""
    decides = legal & (mover >= 0)[None]
    own_rows = jnp.where(decides, rows, 0)
    own = jnp.where(decides, take(weights, own_rows), 0)
    policy = jnp.where(own.sum(0, keepdims=True) == 0, legal.astype(float), own)
    if lock is not None:
        fixed = jnp.where(decides, take(lock, own_rows), -1)
        policy = in_locked(fixed, fixed, policy)
    if walk.has_chance:
        is_chance = legal & (mover == CHANCE)[None]
        chance = game.shape.chance(game.numbers, jnp.where(is_chance, rows, 0).ravel())
        policy = jnp.where(is_chance, chance.reshape(rows.shape), policy)
    return simplex.normalize(policy)
