"""Random plays of a game, drawn move by move down its history tree."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Int

from kuhn_jax.core import checks
from kuhn_jax.core.batch import map_runs, own_axes
from kuhn_jax.core.game import Game
from kuhn_jax.core.indexing import take
from kuhn_jax.core.policy import Policy, obeying
from kuhn_jax.core.tree import HistoryTree
from kuhn_jax.core.validity import checked_policy
from kuhn_jax.engine.seeds import key_words


class Plays(NamedTuple):
    """What happened in some random plays of a game.

    Attributes:
        counts: how often each row of the policy table was taken. It is laid out like a policy,
            with one array of whole numbers `[*batch, row]` for each player.
        payoffs: what each play paid, `[*batch, play, player]`, in the game's own units.
    """

    counts: Policy
    payoffs: Float[Array, "*batch play player"]


def sample_plays(game: Game, policy: Sequence[Any], plays: int, seed: Any = 0) -> Plays:
    """Play a game many times, with each player's moves drawn from `policy`.

    Locked infosets follow their locks. The batch axes of the game, the policy and the seed
    broadcast together, and the function works under `jit` and `vmap`.

    Args:
        plays: how many times to play. It decides a shape, so `jit` needs it as a Python number.
        seed: whole numbers or JAX keys, as in `kj.solve`. The members of a batch that share a seed
            share their random numbers.

    Returns:
        `Plays`, with the `counts` of the actions taken and each play's `payoffs`. A play that meets
        a probability of NaN, as a failed run leaves, stops there and pays NaN.

    >>> game = kj.games.kuhn()
    >>> counts, payoffs = kj.sample_plays(game, kj.uniform_policy(game), 1000)
    >>> int(counts[1].sum()), payoffs.shape  # the second player moves once in every play
    (1000, (1000, 2))
    """
    plays = checks.count("plays", plays, 1)
    return _sample_batch(game, checked_policy(game, policy), key_words(seed), plays)


@functools.partial(jax.jit, static_argnames="plays")
def _sample_batch(game: Game, policy: Policy, seed_words: Array, plays: int) -> Plays:
    return map_runs(
        functools.partial(_sample, plays=plays),
        (game, policy, seed_words),
        (own_axes(game), own_axes(policy, 1), 1),
    )


def _sample(game: Game, policy: Policy, seed_words: Array, plays: int) -> Plays:
    """The plays of one game. They all go down the tree together, one level at a time."""
    shape, tree = game.shape, game.shape.tree
    probabilities = tree.probabilities(shape.all_chance(game.numbers), obeying(game, policy))
    cumulative = _cumulative_among_siblings(tree, lax.stop_gradient(probabilities))

    def move(nodes: Array, key: Array) -> tuple[Array, None]:
        return _draw_children(tree, cumulative, nodes, key), None

    key = jax.random.wrap_key_data(seed_words, impl="threefry2x32")
    keys = jax.random.split(key, len(tree.levels) - 1)
    endings, _ = lax.scan(move, jnp.zeros(plays, jnp.int32), keys)

    # Only terminal nodes have payoffs, so a play that stopped short of one pays NaN.
    payoffs = jnp.full((len(tree.parent), game.players), jnp.nan)
    payoffs = payoffs.at[tree.terminals.astype(np.int32)].set(shape.all_payoffs(game.numbers))
    return Plays(Policy(_count_actions(tree, endings), shape), take(payoffs, endings))


def _cumulative_among_siblings(
    tree: HistoryTree, probabilities: Float[Array, " node"]
) -> Float[Array, " node"]:
    """For each node, the probability of a move into it or into an earlier sibling.

    One running sum over the whole tree would be simpler, but float32 would round it too coarsely.
    """
    earlier_siblings = np.arange(len(tree.parent)) - tree.first_child[tree.parent]

    def accumulate(combine: Callable[[Array, Array], Array], values: Array) -> Array:
        distance = 1
        while distance <= earlier_siblings.max():
            combined = combine(values, jnp.roll(values, distance))
            values = jnp.where(earlier_siblings >= distance, combined, values)
            distance *= 2
        return values

    sums = accumulate(jnp.add, jnp.maximum(probabilities, 0))
    # Neighbouring sums are rounded differently, which could leave an impossible move a sliver of
    # probability. So such a move takes the very sum of the move before it.
    return accumulate(jnp.maximum, jnp.where(probabilities <= 0, 0, sums))


def _draw_children(
    tree: HistoryTree, cumulative: Float[Array, " node"], nodes: Int[Array, " play"], key: Array
) -> Int[Array, " play"]:
    """A random child of each node. A node with no move to make stays as it is."""
    children = take(tree.children.astype(np.int32), nodes)
    first = jnp.where(children > 0, take(tree.first_child.astype(np.int32), nodes), nodes)
    last = first + jnp.maximum(children - 1, 0)
    total = take(cumulative, last)

    # The draws are float32 in either precision, so that a seed gives the same plays in both.
    point = total * (1 - jax.random.uniform(key, nodes.shape, jnp.float32))

    # A binary search finds the first child whose cumulative probability reaches the point.
    for _ in range(int(tree.children.max() - 1).bit_length()):
        middle = (first + last) // 2
        is_reached = take(cumulative, middle) >= point
        first = jnp.where(is_reached, first, jnp.minimum(middle + 1, last))
        last = jnp.where(is_reached, middle, last)
    return jnp.where(total > 0, first, nodes)


def _count_actions(tree: HistoryTree, endings: Int[Array, " play"]) -> list[Array]:
    """For each player, how many of the plays took each row of their policy table."""
    ended_here = jnp.zeros(len(tree.parent), jnp.int32).at[endings].add(1)

    def add_level(_: Array, visits: Array) -> Array:
        return ended_here + tree.over_children(visits)

    visits = lax.fori_loop(0, len(tree.levels) - 1, add_level, ended_here)
    counts = []
    for player, actions in enumerate(tree.actions):
        nodes = np.flatnonzero(tree.mover == player)
        counts.append(jax.ops.segment_sum(visits[nodes], tree.move[nodes], int(actions.sum())))
    return counts
