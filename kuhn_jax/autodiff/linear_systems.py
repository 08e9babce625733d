"""Linear systems whose matrix is known only by its products: by LU if small, or else by GMRES."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.linalg import lu_factor, lu_solve
from jax.scipy.sparse.linalg import gmres

LinearMap = Callable[[Array], Array]

_DENSE_SIZE = 1500  # up to so many unknowns LU is quick enough, and it is safer than GMRES
_COLUMNS_AT_ONCE = 64  # of a dense matrix; computing more side by side takes too much memory
_KRYLOV_VECTORS = 100
_RESTARTS = 20
_ROUGHLY = 1e-3  # the relative residual that is enough for a step of Newton's method


class Solved(NamedTuple):
    """One solution for each right-hand side, and the sign of the determinant (1 if unknown)."""

    solutions: Array
    sign: Array


def solve_each(product: LinearMap, vectors: Array, guesses: Array) -> Solved:
    """Solve for each row of `vectors`. GMRES starts from `guesses`, and finds only a few digits."""
    size = vectors.shape[1]
    if size > _DENSE_SIZE:
        iterate = functools.partial(_iterate, product, accuracy=_ROUGHLY)
        solutions = lax.map(lambda pair: iterate(*pair), (vectors, guesses))
        return Solved(solutions, jnp.ones((), vectors.dtype))

    factors, pivots = lu_factor(_matrix(product, size))
    sign_changes = jnp.sum(pivots != jnp.arange(size)) + jnp.sum(jnp.diagonal(factors) < 0)
    sign = jnp.where(sign_changes % 2 == 0, 1, -1).astype(vectors.dtype)
    return Solved(lu_solve((factors, pivots), vectors.T).T, sign)


def solve_differentiably(product: LinearMap, vector: Array) -> Array:
    """Solve as accurately as the precision allows, in a way that JAX can transpose."""
    if len(vector) <= _DENSE_SIZE:
        return jnp.linalg.solve(_matrix(product, len(vector)), vector)

    def iterate(product: LinearMap, vector: Array) -> Array:
        accuracy = float(jnp.finfo(vector.dtype).eps) ** 0.75
        return _iterate(product, vector, jnp.zeros_like(vector), accuracy)

    return lax.custom_linear_solve(product, vector, solve=iterate, transpose_solve=iterate)


def _matrix(product: LinearMap, size: int) -> Array:
    """The dense matrix, from its products with the columns of the identity."""
    return lax.map(product, jnp.eye(size), batch_size=min(size, _COLUMNS_AT_ONCE)).T


def _iterate(product: LinearMap, vector: Array, guess: Array, accuracy: float) -> Array:
    """The solution by GMRES, or NaN if it has not come close."""
    largest = jnp.maximum(jnp.abs(vector).max(), jnp.finfo(vector.dtype).tiny)
    vector = vector / largest
    solution, _ = gmres(
        product,
        vector,
        guess / largest,
        tol=accuracy,
        restart=_KRYLOV_VECTORS,
        maxiter=_RESTARTS,
        solve_method="incremental",
    )
    # GMRES does not report failure. Rounding may keep it from `accuracy`, so half the digits do.
    missed = jnp.linalg.norm(product(solution) - vector)
    return jnp.where(missed <= accuracy**0.5 * jnp.linalg.norm(vector), largest * solution, jnp.nan)
