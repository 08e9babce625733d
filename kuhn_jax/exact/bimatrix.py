"""All extreme equilibria of a bimatrix game, in exact arithmetic.

Each player has a *best-response polytope*, whose vertices are candidate strategies. A vertex has a
*label* for each of the player's own strategies that it does not play, and for each of the other's
strategies that is a best response to it. Two vertices are an equilibrium if between them they have
every label. The vertices come from the double description method (Motzkin et al., 1953), which
degeneracy does not trouble.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from kuhn_jax.core.errors import InputError
from kuhn_jax.core.exact_numbers import exact_numbers
from kuhn_jax.core.game import Game, locks, require_single
from kuhn_jax.core.policy import Policy
from kuhn_jax.core.tree import TooLargeError

MAX_STRATEGIES = 24  # of both players together


class _Vertices(NamedTuple):
    """A polytope's vertices, as weights on the player's strategies, and their labels as bits."""

    weights: np.ndarray
    labels: np.ndarray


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
    row_payoffs, column_payoffs = _matrices(game)
    rows, columns = row_payoffs.shape
    # Each row has one of the low bits, and each column one of the bits above those.
    row_bits = [1 << row for row in range(rows)]
    column_bits = [1 << (rows + column) for column in range(columns)]
    every_label = sum(row_bits) + sum(column_bits)

    first = _vertices(column_payoffs.T, row_bits, column_bits)
    second = _vertices(row_payoffs, column_bits, row_bits)
    found = []
    for row_weights, labels in zip(first.weights, first.labels):
        for column_weights in second.weights[(labels | second.labels) == every_label]:
            found.append([_probabilities(row_weights), _probabilities(column_weights)])
    found.sort(key=_pure_ones_first)
    return [Policy((jnp.asarray(x, float) for x in pair), game.shape) for pair in found]


def _probabilities(weights: np.ndarray) -> np.ndarray:
    return (weights / weights.sum()).astype(float)


def _pure_ones_first(pair: list[np.ndarray]) -> tuple[int, list[float]]:
    """Sorts by the number of strategies played, and then with the earlier strategies first."""
    probabilities = np.concatenate(pair)
    return int(np.count_nonzero(probabilities)), (-probabilities).tolist()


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
    numbers = exact_numbers(game)
    tree = shape.tree
    # Strategies count from 1 here. Index 0 is for the endings where that player never moved.
    row_of = tree.last_move(0)[tree.terminals]
    column_of = tree.last_move(1)[tree.terminals]
    matrices = []
    for payoffs in numbers.payoffs.T:
        table = np.zeros([1 + treeplex.size for treeplex in shape.treeplexes], object)
        for row, column, payoff, odds in zip(row_of, column_of, payoffs, numbers.chance_reach):
            table[row, column] += _simple_fraction(payoff) * _simple_fraction(odds)
        table = table[1:, 1:] + table[:1, 1:] + table[1:, :1]
        # Shifting and scaling a player's payoffs changes no equilibrium.
        denominator = math.lcm(*(Fraction(payoff).denominator for payoff in table.flat))
        table = (table - table.min()) * denominator
        matrices.append(np.frompyfunc(int, 1, 1)(table) + 1)
    return matrices


def _simple_fraction(number: float) -> Fraction:
    """1/10 for 0.1. A number that is no simple fraction is taken exactly as it is."""
    exact = Fraction(number)
    simple = exact.limit_denominator(10**6)
    return simple if abs(simple - exact) <= 4 * math.ulp(number) else exact


def _vertices(payoffs: np.ndarray, own_bits: list[int], other_bits: list[int]) -> _Vertices:
    """The vertices of {x ≥ 0: payoffs @ x ≤ 1} other than 0, scaled to whole numbers.

    The method works on the cone of the points (x, scale) with payoffs @ x ≤ scale. It starts from
    the rays of the positive orthant, and cuts the cone by one row of `payoffs` at a time. A ray's
    label has a bit for each inequality that holds there with equality.
    """
    size = len(own_bits)
    all_own = sum(own_bits)
    scale_bit = 1 << (size + len(other_bits))  # This label is for scale = 0.
    rays = np.identity(size + 1, int).astype(object)
    labels = np.array([all_own - bit + scale_bit for bit in own_bits] + [all_own])

    for row, row_bit in zip(payoffs, other_bits):
        slack = rays @ np.append(-row, 1)
        inside = np.flatnonzero(slack > 0)
        # A new ray arises where an edge from an inside ray to an outside one crosses the cut.
        new_rays, new_labels = [], []
        for outer in np.flatnonzero(slack < 0):
            for inner in np.intersect1d(_neighbours(labels, int(outer), size), inside):
                ray = slack[inner] * rays[outer] - slack[outer] * rays[inner]
                new_rays.append(ray // math.gcd(*ray))
                new_labels.append((labels[inner] & labels[outer]) | row_bit)
        labels = np.where(slack == 0, labels | row_bit, labels)
        rays = np.array([*rays[slack >= 0], *new_rays], object)
        labels = np.array([*labels[slack >= 0], *new_labels])

    weights = rays[:, :size]
    is_played = (weights != 0).any(axis=1)
    return _Vertices(weights[is_played], labels[is_played])


def _neighbours(labels: np.ndarray, ray: int, size: int) -> np.ndarray:
    """The rays that share an edge with this one: no third ray has all the labels that both have."""
    near = np.flatnonzero(np.bitwise_count(labels & labels[ray]) >= size - 1)
    shared = labels[near] & labels[ray]
    has_them_all = (shared[:, None] & shared) == shared[:, None]
    return near[has_them_all.sum(axis=1) == 2]
