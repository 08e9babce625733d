"""Broadcasting over batch axes. Users keep them first; programs flatten them into one."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from kuhn_jax.compiler.fingerprint import is_key
from kuhn_jax.core.checks import float_dtype, is_traced
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game


def own_axes(tree: Any, default: int = 0) -> Any:
    """For each leaf, how many trailing axes belong to one run and not to the batch.

    A game's shape knows this for each of its numbers. Any other leaf has `default` such axes.
    """

    def axes_of(node: Any) -> Any:
        if not isinstance(node, Game):
            return default
        numbers = {name: node.shape.own_axes(name) for name in node.numbers}
        return Game(node.shape, numbers, jax.tree.map(np.ndim, node._operator))

    return jax.tree.map(axes_of, tree, is_leaf=lambda node: isinstance(node, Game))


def batch_shape(tree: Any, axes: Any) -> tuple[int, ...]:
    """The shape that the batch axes of all leaves broadcast to."""
    leaves = zip(jax.tree.leaves(tree), jax.tree.leaves(axes))
    shapes = [np.shape(leaf)[: np.ndim(leaf) - own] for leaf, own in leaves]
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        distinct = dict.fromkeys(shape for shape in shapes if shape)
        listed = ", ".join(str(shape) for shape in distinct)
        raise InputError(
            f"the batch shapes {listed} do not broadcast together; "
            "give each its own axis, as in seed=jnp.arange(8)[:, None]"
        ) from None


def flatten(tree: Any, axes: Any, batch: tuple[int, ...], xp: Any = jnp) -> Any:
    """Every leaf broadcast to `batch`, with those axes merged into one, in JAX's precision.

    `xp` is the array library to do it with: `numpy` keeps the arrays on the host.
    """

    def flatten_leaf(leaf: Any, own: int) -> Any:
        library = jnp if is_key(leaf) else xp  # NumPy has no type for random keys.
        leaf = _in_precision(leaf, library)
        own_shape = leaf.shape[leaf.ndim - own :]
        whole = library.broadcast_to(leaf, batch + own_shape)
        return whole.reshape(math.prod(batch), *own_shape)

    return jax.tree.map(flatten_leaf, tree, axes)


def traced_dtype(leaf: Any) -> Any:
    """The dtype that a leaf has in a program."""
    if is_key(leaf):
        return leaf.dtype
    dtype = leaf.dtype if hasattr(leaf, "dtype") else np.asarray(leaf).dtype
    if jnp.issubdtype(dtype, jnp.floating):
        return float_dtype()
    return jax.dtypes.canonicalize_dtype(dtype)


def _in_precision(leaf: Any, xp: Any = jnp) -> Any:
    leaf = xp.asarray(leaf)
    dtype = traced_dtype(leaf)
    return leaf if leaf.dtype == dtype else leaf.astype(dtype)


def unflatten(tree: Any, batch: tuple[int, ...]) -> Any:
    """The inverse of `flatten`: each leaf's first axis becomes the axes of `batch`."""
    return jax.tree.map(lambda leaf: leaf.reshape(batch + leaf.shape[1:]), tree)


def map_runs(function: Callable[..., Any], arguments: tuple, axes: tuple) -> Any:
    """Apply a function of a single run across the broadcast batch axes of its arguments."""
    batch = batch_shape(arguments, axes)
    if not batch:
        return function(*jax.tree.map(_in_precision, arguments))
    results = jax.vmap(function)(*flatten(arguments, axes, batch))
    return unflatten(results, batch)


def is_eager(tree: Any) -> bool:
    """Whether the leaves are concrete and no enclosing `jit` would stage work on them."""
    if is_traced(tree):
        return False
    # Inside a `jit`, even an operation on a constant gives a tracer.
    return not is_traced(jax.device_put(np.float32(0)))
