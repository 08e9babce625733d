"""Broadcasting over batch axes. Users keep them first; programs flatten them into lanes."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from kuhn_jax.core.checks import float_dtype, is_traced
from kuhn_jax.core.game import Game


def own_axes(tree: Any, default: int = 0) -> Any:
    """For each leaf, how many trailing axes are not the batch's."""
    if isinstance(tree, Game):
        return Game(tree.shape, {name: tree.shape.axes[name] for name in tree.numbers})
    return jax.tree.map(lambda _: default, tree)


def batch_shape(tree: Any, axes: Any) -> tuple[int, ...]:
    """The shape that the batch axes of all leaves broadcast to."""
    leaves = zip(jax.tree.leaves(tree), jax.tree.leaves(axes))
    shapes = [np.shape(leaf)[: np.ndim(leaf) - own] for leaf, own in leaves]
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        listed = ", ".join(map(str, dict.fromkeys(shape for shape in shapes if shape)))
        raise ValueError(
            f"the batch shapes {listed} do not broadcast together; "
            "give each its own axis, as in seed=jnp.arange(8)[:, None]"
        ) from None


def flatten(tree: Any, axes: Any, batch: tuple[int, ...], xp: Any = jnp) -> Any:
    """Every leaf broadcast to `batch`, with those axes merged into one, in JAX's precision."""

    def one(leaf: Any, own: int) -> Any:
        lib = jnp if is_key(leaf) else xp
        leaf = lib.asarray(leaf)
        if jnp.issubdtype(leaf.dtype, jnp.floating):
            leaf = leaf.astype(float_dtype())
        elif not is_key(leaf):
            leaf = leaf.astype(jax.dtypes.canonicalize_dtype(leaf.dtype))
        tail = leaf.shape[leaf.ndim - own :]
        return lib.broadcast_to(leaf, batch + tail).reshape(math.prod(batch), *tail)

    return jax.tree.map(one, tree, axes)


def unflatten(tree: Any, batch: tuple[int, ...]) -> Any:
    return jax.tree.map(lambda leaf: leaf.reshape(batch + leaf.shape[1:]), tree)


def map_runs(function: Callable[..., Any], arguments: tuple, axes: tuple) -> Any:
    """Apply a function of a single run across the broadcast batch axes of its arguments."""
    batch = batch_shape(arguments, axes)
    arguments = flatten(arguments, axes, batch)
    if not batch:
        return function(*unflatten(arguments, ()))
    return unflatten(jax.vmap(function)(*arguments), batch)


def is_eager(tree: Any) -> bool:
    """Whether the leaves are concrete and no enclosing `jit` would stage work on them."""
    return not is_traced(tree) and not is_traced(jax.device_put(np.float32(0)))


def is_key(leaf: Any) -> bool:
    """Whether a leaf holds random keys, for which NumPy has no type."""
    return hasattr(leaf, "dtype") and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)
