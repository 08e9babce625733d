"""Running a compiled function on a batch of any size, without compiling it for each size."""

import contextlib
import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from kuhn_jax.core.batch import batch_shape, is_eager, own_axes, traced_dtype
from kuhn_jax.core.shape import Shape

_WORK_IN_A_TILE = 2**18  # of `Shape.work`: about a millisecond, which hides the cost of a call
_MOST_RUNS_IN_A_TILE = 1024


def on_own_device(shape: Shape) -> contextlib.AbstractContextManager:
    """Where to work on a game's tables. One that `needs_cpu` is kept off a GPU."""
    if shape.needs_cpu and jax.default_backend() != "cpu":
        with contextlib.suppress(RuntimeError):  # The user may have switched the CPU off.
            return jax.default_device(jax.local_devices(backend="cpu")[0])
    return contextlib.nullcontext()


def call_in_tiles(program: Callable[..., Any], shape: Shape, *arguments: Any) -> Any:
    """`program(*arguments)`, where the arguments are games and policies that it broadcasts.

    Compiling takes as long as scoring 100,000 policies, and a population that grows has a new batch
    shape at every call. So on a CPU a concrete batch is cut into tiles, whose size depends only on
    the game's `shape`.
    """
    axes = own_axes(arguments, 1)
    batch = batch_shape(arguments, axes)
    runs = math.prod(batch)
    if not batch or not runs or not is_eager(arguments) or jax.default_backend() != "cpu":
        with on_own_device(shape):
            return program(*arguments)

    def broadcast(leaf: Any, own: int) -> np.ndarray:
        array = np.asarray(leaf, traced_dtype(leaf))
        return np.broadcast_to(array, batch + array.shape[array.ndim - own :])

    def join(*tiles: Any) -> np.ndarray:
        return np.concatenate(tiles)[:runs].reshape(batch + tiles[0].shape[1:])

    whole = jax.tree.map(broadcast, arguments, axes)
    size = min(max(_WORK_IN_A_TILE // shape.work, 1), _MOST_RUNS_IN_A_TILE)
    results = []
    for start in range(0, runs, size):
        # The last tile is filled up with copies of the last run.
        index = np.unravel_index(np.arange(start, start + size).clip(max=runs - 1), batch)
        results.append(program(*jax.tree.map(lambda x, index=index: x[index], whole)))
    return jax.device_put(jax.tree.map(join, *results))
