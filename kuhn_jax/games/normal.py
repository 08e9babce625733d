"""Games in normal form: everyone picks one strategy without seeing the others' choices."""

import functools
import math
from collections.abc import Sequence
from typing import Any, cast

import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core import checks, magnitudes
from kuhn_jax.core.game import Game, make_game
from kuhn_jax.core.indexing import take
from kuhn_jax.core.labels import Labels, distinct
from kuhn_jax.core.loops.product import Product
from kuhn_jax.core.memory import check_memory
from kuhn_jax.core.operators import PayoffOperator
from kuhn_jax.core.passes import Passes
from kuhn_jax.core.registry import Matrix
from kuhn_jax.core.shape import Numbers
from kuhn_jax.core.tree import TERMINAL, HistoryTree, check_size
from kuhn_jax.core.treeplex import Blocks, Treeplex
from kuhn_jax.games.narrators.matrix import MatrixNarrator
from kuhn_jax.games.trees import TreeShape

_MATRICES = ("payoffs", "column_payoffs")
_FEW_ENTRIES = 1024  # A matrix with no more is unrolled, like any other small game.


def matrix(payoffs: Matrix, column_payoffs: Matrix | None = None) -> Game:
    """A matrix game: player 0 picks the row and wins `payoffs`, player 1 picks the column.

    The game is zero-sum unless `column_payoffs` gives player 1's own. Both own their last two
    axes; any before those are the batch's.

    Returns:
        A game whose policies are `[*batch, rows]` for player 0 and `[*batch, columns]` for player
        1.

    >>> round(float(kj.solve_exact(kj.games.matrix([[2, -1], [-1, 1]])).value), 6)
    0.2
    """
    rows = checks.real("payoffs", payoffs)
    if rows.ndim < 2 or 0 in rows.shape[-2:]:
        raise checks.ArgumentError(
            f"payoffs must be a matrix, not of shape {rows.shape}", "payoffs"
        )
    columns = None if column_payoffs is None else checks.real("column_payoffs", column_payoffs)
    if columns is not None and columns.shape[-2:] != rows.shape[-2:]:
        message = (
            f"column_payoffs must have shape {rows.shape[-2:]} like payoffs, not {columns.shape}"
        )
        raise checks.ArgumentError(message, "column_payoffs")
    shape = matrix_shape(*rows.shape[-2:], columns is None)
    return make_game(shape, payoffs=rows, column_payoffs=columns)


def normal_form(
    name: str, players: Sequence[str], strategies: Sequence[Sequence[str]], payoffs: np.ndarray
) -> Game:
    """A game from `payoffs[strategy of player 0, ..., strategy of the last, player]`."""
    shape = TreeShape(name, _tree(list(map(len, strategies))), _labels(strategies), players)
    return make_game(shape, chance=np.zeros(0), payoffs=payoffs.reshape(-1, len(strategies)))


def _tree(counts: Sequence[int]) -> HistoryTree:
    """The players move in turn, and all of a player's nodes are one infoset."""
    widths = [math.prod(counts[:depth]) for depth in range(len(counts) + 1)]
    check_size(sum(widths))
    player = np.repeat([*range(len(counts)), TERMINAL], widths)
    parent = np.repeat(np.arange(sum(widths[:-1])), np.repeat(counts, widths[:-1]))
    zeros = np.zeros_like(player)
    actions = tuple(np.array([count]) for count in counts)
    return HistoryTree(np.concatenate([[0], parent]), player, zeros, actions, zeros, ())


def _labels(strategies: Sequence[Sequence[str]]) -> tuple[Labels, ...]:
    return tuple(Labels(("start",), [distinct(names, "action")]) for names in strategies)


@functools.lru_cache(maxsize=32)
def matrix_shape(rows: int, columns: int, zero_sum: bool) -> "MatrixShape":
    return MatrixShape(rows, columns, zero_sum)


class MatrixShape(TreeShape):
    """Its numbers are the matrices themselves, so a gradient comes back as a matrix.

    Solving it needs no history tree, so that is built only when something asks for it.
    """

    def __init__(self, rows: int, columns: int, zero_sum: bool) -> None:
        self.name = "matrix"
        self.players = 2
        self.zero_sum = zero_sum
        self.key = ("matrix", rows, columns, zero_sum)
        self.axes = {"payoffs": 2, "column_payoffs": 2}

    @property
    def size(self) -> tuple[int, int]:
        _, rows, columns, _ = cast(tuple, self.key)
        return rows, columns

    @functools.cached_property
    def _tree(self) -> HistoryTree:  # type: ignore[override]
        check_memory(math.prod(self.size), self.players)
        return _tree(self.size)

    @functools.cached_property
    def _labels(self) -> tuple[Labels, ...]:  # type: ignore[override]
        rows, columns = self.size
        return _labels([[f"row {k}" for k in range(rows)], [f"column {k}" for k in range(columns)]])

    @functools.cached_property
    def treeplexes(self) -> tuple[Treeplex, ...]:
        return tuple(Treeplex(np.zeros(1, int), np.array([count])) for count in self.size)

    @functools.cached_property
    def passes(self) -> Passes:
        """Each player has one infoset, so the only heavy work is the operator's product."""
        return Passes(self)

    @property
    def work(self) -> int:
        return self.rows + math.prod(self.size) * self.players

    def narrator(self, numbers: Numbers) -> MatrixNarrator:
        return MatrixNarrator(self, numbers)

    def operator(self, numbers: Numbers) -> PayoffOperator:
        if math.prod(self.size) <= _FEW_ENTRIES:
            return super().operator(numbers)
        matrices = tuple(map(jnp.asarray, _matrices(numbers)))
        spread = jnp.stack([matrix.max() - matrix.min() for matrix in matrices]).max()
        return Product(matrices, jnp.where(spread == 0, 1, spread))

    def scale_in_play(self, numbers: Numbers, plans: Sequence[Blocks], player: int = 0) -> Array:
        (rows,), (columns,) = plans
        payoffs = _both_matrices(numbers)[player]
        reach = jnp.outer(rows.ravel(), columns.ravel())
        return magnitudes.scale_in_play(jnp.ravel(payoffs), reach.ravel())

    def chance(self, numbers: Numbers, edges: Any) -> Array:
        return jnp.zeros(0)

    def payoffs(self, numbers: Numbers, terminals: Any) -> Array:
        both = jnp.stack(_both_matrices(numbers), axis=2)
        return take(both.reshape(-1, 2), terminals)

    def payoff_table(self, numbers: Numbers) -> Any:
        both = checks.numpy_for(numbers).stack(_both_matrices(numbers), -1)
        return both.reshape(*both.shape[:-3], -1, 2)

    def _offsets(self, numbers: Numbers) -> Any:
        offsets = magnitudes.matrix_offsets(_matrices(numbers))
        if self.zero_sum:  # The one matrix has one offset, and player 1's is its opposite.
            return offsets * np.array([1, -1], offsets.dtype)
        return offsets

    def centred(self, numbers: Numbers) -> tuple[Numbers, Any]:
        offsets = self._offsets(numbers)
        centred = dict(numbers)
        for player, name in enumerate(_MATRICES):
            if name in numbers:
                centred[name] = numbers[name] - offsets[..., player, None, None]
        return centred, offsets


def _both_matrices(numbers: Numbers) -> list[Any]:
    """Each player's own payoffs."""
    return [numbers["payoffs"], numbers.get("column_payoffs", -numbers["payoffs"])]


def _matrices(numbers: Numbers) -> list[Any]:
    """The matrices that the game holds: one if it is zero-sum, and else two."""
    return [numbers[name] for name in _MATRICES if name in numbers]
