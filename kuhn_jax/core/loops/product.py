"""The payoffs of a matrix game: the matrix times the other player's mixed strategy."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from kuhn_jax.compiler.builder import Builder, Register
from kuhn_jax.compiler.routine import Call, Routine
from kuhn_jax.core.loops.vectors import Pointers, added, least, vector_at, vector_width
from kuhn_jax.core.treeplex import Blocks, Utilities

_ROWS_AT_ONCE = 8
_TERMS_AT_ONCE = 64  # So many terms are added up before they join a total, which is a float64.


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Product:
    """The payoff operator. A zero-sum game has only player 0's matrix."""

    matrices: tuple[Float[Array, "row column"], ...]
    payoff_range: Float[Array, ""]

    def __call__(self, player: int, plans: Sequence[Blocks], payee: int) -> Utilities:
        (strategy,) = plans[1 - player]
        is_opposite = payee >= len(self.matrices)
        matrix = self.matrices[0 if is_opposite else payee]
        routine = _ByRow if player == 0 else _ByColumn
        (values,) = routine(*matrix.shape)(matrix, strategy.ravel())
        values = -values if is_opposite else values
        return Utilities(jnp.zeros(1), (values.reshape(-1, 1, 1),))


@dataclasses.dataclass(frozen=True, eq=False)
class _MatrixTimesVector(Routine):
    """Both loops read the matrix in the order of its memory, several rows at once."""

    rows: int
    columns: int

    def key(self) -> str:
        return f"{self.rows} {self.columns}"

    def operations(self) -> int:
        return 2 * self.rows * self.columns

    @property
    def _sizes(self) -> np.ndarray:
        return np.array([self.rows, self.columns], np.int64)


class _ByRow(_MatrixTimesVector):
    """`matrix @ vector`."""

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        return [jax.ShapeDtypeStruct((self.rows,), like[0].dtype)]

    def plain(self, *arrays: Array) -> list[Array]:
        matrix, vector = arrays
        return [jnp.matmul(matrix, vector, precision="highest")]

    def loop(self, *like: Any) -> Call:
        return Call(self._write, [self._sizes])

    @staticmethod
    def _write(
        builder: Builder, given: Pointers, results: Pointers, data: Pointers, _: Any
    ) -> None:
        (matrix, vector) = given
        (result,) = results
        (sizes,) = data
        rows = sizes[0]
        columns = sizes[1]
        width = vector_width(matrix)
        columns_in_vectors = columns - columns % width
        sums = builder.allocate(matrix.kind, width, _ROWS_AT_ONCE)
        totals = builder.allocate("f8", 1, _ROWS_AT_ONCE)

        with builder.loop(rows, step=_ROWS_AT_ONCE) as first_row:
            # The last group of rows is filled up with the last row.
            group = [least(first_row + k, rows - 1) for k in range(_ROWS_AT_ONCE)]
            for k in range(_ROWS_AT_ONCE):
                totals[k] = 0
            with builder.loop(columns_in_vectors, step=_TERMS_AT_ONCE * width) as start:
                for k in range(_ROWS_AT_ONCE):
                    sums[k] = 0
                stop = least(start + _TERMS_AT_ONCE * width, columns_in_vectors)
                with builder.loop(stop, start, step=width) as column:
                    weights = vector_at(vector, column, width)[0]
                    for k, row in enumerate(group):
                        entries = vector_at(matrix, row * columns + column, width)[0]
                        sums[k] = builder.apply("muladd", entries, weights, sums[k])
                for k in range(_ROWS_AT_ONCE):
                    totals[k] += _sum_of_lanes(sums[k]).astype("f8")
            with builder.loop(columns, columns_in_vectors) as column:
                for k, row in enumerate(group):
                    totals[k] += (matrix[row * columns + column] * vector[column]).astype("f8")
            for k, row in enumerate(group):
                result[row] = totals[k].astype(result.kind)


class _ByColumn(_MatrixTimesVector):
    """`vector @ matrix`."""

    def results(self, *like: Any) -> list[jax.ShapeDtypeStruct]:
        return [jax.ShapeDtypeStruct((self.columns,), like[0].dtype)]

    def plain(self, *arrays: Array) -> list[Array]:
        matrix, vector = arrays
        return [jnp.matmul(vector, matrix, precision="highest")]

    def loop(self, *like: Any) -> Call:
        # The totals are twice as wide as the results, so the spare bytes may not hold their last.
        totals = jax.ShapeDtypeStruct((self.columns + 16,), np.float64)
        return Call(self._write, [self._sizes], [totals])

    @staticmethod
    def _write(
        builder: Builder, given: Pointers, results: Pointers, data: Pointers, scratch: Pointers
    ) -> None:
        (matrix, vector) = given
        (result,) = results
        (sizes,) = data
        (totals,) = scratch
        rows = sizes[0]
        columns = sizes[1]
        width = vector_width(matrix)

        # A row's last vector reaches into the next row. Those lanes end up in the spare bytes.
        with builder.loop(columns, step=width) as column:
            vector_at(totals, column, width)[0] = 0
        with builder.loop(rows, step=_ROWS_AT_ONCE) as first_row:
            group = [first_row + k for k in range(_ROWS_AT_ONCE)]
            weights = [(row < rows).pick(vector[row], 0).splat(width) for row in group]
            starts = [least(row, rows - 1) * columns for row in group]
            with builder.loop(columns, step=width) as column:
                entries = [vector_at(matrix, start + column, width)[0] for start in starts]
                terms = [entry * weight for entry, weight in zip(entries, weights)]
                vector_at(totals, column, width)[0] += added(terms).astype("f8")
        with builder.loop(columns, step=width) as column:
            total = vector_at(totals, column, width)[0]
            vector_at(result, column, width)[0] = total.astype(result.kind)


def _sum_of_lanes(vector: Register) -> Register:
    """The sum of a vector's lanes, by adding its two halves until one number is left."""
    while vector.width > 2:
        half = vector.width // 2
        low, high = range(half), range(half, 2 * half)
        vector = vector.shuffled(vector, low) + vector.shuffled(vector, high)
    return vector.lane(0) + vector.lane(1)
