"""Seeds and JAX's random keys as pairs of 32-bit words, which mean the same in either precision."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from kuhn_jax.core import batch, checks


def key_words(seed: Any) -> Any:
    """`[*batch, 2]`, from whole numbers, keys of either kind, or a list of keys."""
    if isinstance(seed, list | tuple) and seed and all(map(_holds_keys, jax.tree.leaves(seed))):
        return jnp.stack([key_words(keys) for keys in seed])
    if batch.is_key(seed):
        words = jax.random.key_data(seed)
        if words.shape[-1] != 2:
            raise checks.ArgumentError(f"seed must be a threefry key, not {seed.dtype}", "seed")
        return words
    if _holds_keys(seed):
        return seed
    return from_seeds(jnp.asarray(seed) if checks.is_traced(seed) else _checked(seed))


def _holds_keys(array: Any) -> bool:
    """Whether it has keys of `jax.random.key`, or the pairs of words of `jax.random.PRNGKey`."""
    is_words = getattr(array, "dtype", None) == np.uint32 and array.shape[-1:] == (2,)
    return is_words or batch.is_key(array)


def from_seeds(seeds: Any) -> Any:
    """The words of `jax.random.key(seed)`, for whole numbers that have been checked."""
    xp = np if isinstance(seeds, np.ndarray) else jnp
    return xp.stack([xp.zeros_like(seeds), seeds], -1).astype(np.uint32)


def _checked(seed: Any) -> np.ndarray:
    try:
        array = np.asarray(seed)
        valid = array.dtype.kind in "iu" and bool(((array >= 0) & (array < 2**32)).all())
    except (TypeError, ValueError):
        valid = False
    if not valid:
        raise checks.ArgumentError(
            f"seed must be whole numbers from 0 to 2**32 - 1, or keys, not {seed!r}", "seed"
        )
    return array
