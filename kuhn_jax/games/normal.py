"""Games in normal form: everyone picks one strategy without seeing the others' choices."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core import checks
from kuhn_jax.core.game import Game, make_game
from kuhn_jax.core.indexing import take
from kuhn_jax.core.labels import Labels, distinct
from kuhn_jax.core.registry import Matrix
from kuhn_jax.core.shape import Numbers
from kuhn_jax.core.tree import TERMINAL, HistoryTree, check_size
from kuhn_jax.games.trees import TreeShape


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
    shape = _matrix_shape(*rows.shape[-2:], columns is None)
    return make_game(shape, payoffs=rows, column_payoffs=columns)


def normal_form(
    name: str, players: Sequence[str], strategies: Sequence[Sequence[str]], payoffs: np.ndarray
) -> Game:
    """A game from `payoffs[strategy of player 0, ..., strategy of the last, player]`."""
    shape = TreeShape(name, *_tree(strategies), players)
    return make_game(shape, chance=np.zeros(0), payoffs=payoffs.reshape(-1, len(strategies)))


def _tree(strategies: Sequence[Sequence[str]]) -> tuple[HistoryTree, list[Labels]]:
    counts = [len(names) for names in strategies]
    widths = [math.prod(counts[:depth]) for depth in range(len(counts) + 1)]
    check_size(sum(widths))
    player = np.repeat([*range(len(counts)), TERMINAL], widths)
    parent = np.repeat(np.arange(sum(widths[:-1])), np.repeat(counts, widths[:-1]))
    zeros, actions = np.zeros_like(player), tuple(np.array([count]) for count in counts)
    tree = HistoryTree(np.concatenate([[0], parent]), player, zeros, actions, zeros, ())
    return tree, [Labels(("start",), [distinct(names, "action")]) for names in strategies]


@functools.lru_cache(maxsize=32)
def _matrix_shape(rows: int, columns: int, zero_sum: bool) -> "MatrixShape":
    return MatrixShape(rows, columns, zero_sum)


class MatrixShape(TreeShape):
    """Its numbers are the matrices themselves, so a gradient comes back as a matrix."""

    def __init__(self, rows: int, columns: int, zero_sum: bool) -> None:
        names = [
            [f"{word} {k}" for k in range(n)] for word, n in (("row", rows), ("column", columns))
        ]
        super().__init__("matrix", *_tree(names))
        self.key, self.zero_sum = ("matrix", rows, columns, zero_sum), zero_sum
        self.axes = {"payoffs": 2, "column_payoffs": 2}

    def chance(self, numbers: Numbers, edges: Any) -> Array:
        return jnp.zeros(0)

    def payoffs(self, numbers: Numbers, terminals: Any) -> Array:
        rows = numbers["payoffs"]
        both = jnp.stack([rows, numbers.get("column_payoffs", -rows)], axis=2)
        return take(both.reshape(-1, 2), terminals)

    def payoff_table(self, numbers: Numbers) -> Any:
        xp = jnp if checks.is_traced(numbers) else np
        rows = numbers["payoffs"]
        both = xp.stack([rows, numbers.get("column_payoffs", -rows)], -1)
        return both.reshape(*both.shape[:-3], -1, 2)

    def centred(self, numbers: Numbers) -> tuple[Numbers, Any]:
        offsets = self._offsets(numbers)
        if self.zero_sum:
            offsets = offsets[..., :1] * np.array([1, -1], offsets.dtype)
        seats = (x for x in enumerate(("payoffs", "column_payoffs")) if x[1] in numbers)
        return {
            **numbers,
            **{k: numbers[k] - offsets[..., p, None, None] for p, k in seats},
        }, offsets
