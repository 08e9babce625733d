"""All extreme equilibria of a bimatrix game, in exact arithmetic.

They are the pairs of vertices of the two best-response polytopes at which every strategy is
unplayed or a best response. The vertices come from the double description method, which degeneracy
does not trouble.
"""

import math
from fractions import Fraction

import jax.numpy as jnp
import numpy as np

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.exact_numbers import exact_numbers
from kuhn_jax.core.game import Game, locks, require_single
from kuhn_jax.core.policy import Policy
from kuhn_jax.core.tree import TooLargeError

MAX_STRATEGIES = 24  # of both players together


def equilibria(game: Game) -> list[Policy]:
    """All extreme Nash equilibria of a game in which two players choose once, at the same time.

    Every equilibrium is a mixture of some of these; in a game that is not degenerate they are all
    there are. A payoff that is a simple fraction up to rounding, as 0.1 is, is taken for it. The
    limit is 24 strategies in all.

    Returns:
        One policy for each, the pure ones first: probabilities `[rows]` and `[columns]`.

    >>> battle = kj.games.matrix([[3, 0], [0, 1]], [[1, 0], [0, 3]])
    >>> [policy[0].tolist() for policy in kj.equilibria(battle)]
    [[1.0, 0.0], [0.0, 1.0], [0.75, 0.25]]
    """
    first, second = _matrices(game)
    rows, columns = first.shape
    xs, x_labels = _vertices(second.T)
    ys, y_labels = _vertices(first)
    y_labels = y_labels >> columns | (y_labels & (1 << columns) - 1) << rows  # rows first
    everything = (1 << rows + columns) - 1
    pairs = [
        (x, ys[j])
        for x, own in zip(xs, x_labels)
        for j in np.flatnonzero(own | y_labels == everything)
    ]
    found = [[(v / v.sum()).astype(float) for v in pair] for pair in pairs]
    found.sort(
        key=lambda xy: (np.count_nonzero(np.concatenate(xy)), (-np.concatenate(xy)).tolist())
    )
    return [Policy((jnp.asarray(x, float) for x in pair), game.shape) for pair in found]


def _matrices(game: Game) -> list[np.ndarray]:
    """Each player's payoffs as positive whole numbers."""
    require_single(game, "equilibria")
    shape = game.shape
    if [len(t.actions) * t.hands for t in shape.treeplexes] != [1, 1]:
        raise InputError(
            f"equilibria needs two players with one infoset each, which {game.name} has not; "
            "save_game writes a two-player game's normal form as .nfg"
        )
    if any(lock is not None for lock in locks(game)):
        raise InputError("equilibria takes no locks: a locked player leaves only best responses")
    if shape.rows > MAX_STRATEGIES:
        raise TooLargeError(
            f"{game.name} has {shape.rows:,} strategies in all; the limit of equilibria is "
            f"{MAX_STRATEGIES}"
        )
    numbers, tree = exact_numbers(game), shape.tree
    cells = tuple(tree.last_move(player)[tree.terminals] for player in (0, 1))
    found = []
    for payoffs in numbers.payoffs.T:
        table = np.zeros([1 + t.size for t in shape.treeplexes], object)
        for *cell, payoff, odds in zip(*cells, payoffs, numbers.chance_reach):
            table[*cell] += _simple(payoff) * _simple(odds)
        table = table[1:, 1:] + table[:1, 1:] + table[1:, :1]  # where one of them never moved
        table = (table - table.min()) * math.lcm(*(Fraction(x).denominator for x in table.flat))
        found.append(np.frompyfunc(int, 1, 1)(table) + 1)
    return found


def _simple(number: float) -> Fraction:
    near = Fraction(number).limit_denominator(10**6)
    return near if abs(near - Fraction(number)) <= 4 * math.ulp(number) else Fraction(number)


def _vertices(payoffs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The vertices of {x ≥ 0: payoffs x ≤ 1} but 0, scaled to whole numbers, and their labels.

    A label has a bit for each x that is 0, and then for each row that holds with equality.
    """
    count, size = payoffs.shape
    rays = np.identity(size + 1, int).astype(object)  # of the cone over the polytope: (x, scale)
    at_infinity = 1 << size + count
    labels = np.array(
        [(1 << size) - 1 ^ 1 << k | at_infinity for k in range(size)] + [(1 << size) - 1]
    )
    for k, row in enumerate(payoffs):
        slack = rays @ np.append(-row, 1)
        inside, outside = np.flatnonzero(slack > 0), np.flatnonzero(slack < 0)
        new_rays, new_labels = [], []
        for j in outside:
            near = np.flatnonzero(np.bitwise_count(labels & labels[j]) >= size - 1)
            shared = labels[near] & labels[j]
            is_edge = (shared[:, None] & shared == shared[:, None]).sum(1) == 2
            for i in np.intersect1d(near[is_edge], inside):
                ray = slack[i] * rays[j] - slack[j] * rays[i]
                new_rays.append(ray // math.gcd(*ray))
                new_labels.append(labels[i] & labels[j] | 1 << size + k)
        labels = labels | (slack == 0).astype(np.int64) << size + k
        rays = np.array([*rays[slack >= 0], *new_rays], object)
        labels = np.array([*labels[slack >= 0], *new_labels])
    is_played = (rays[:, :-1] != 0).any(1)
    return rays[is_played, :-1], labels[is_played]
