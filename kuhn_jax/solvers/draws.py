"""Random numbers as a hash of a key, a stream and a counter, in NumPy or in JAX alike.

`jax.random` would do, but on a CPU its loop costs more to compile than a CFR step and more to run
than a sampled traversal. This also keeps a seed's meaning from changing with JAX.
"""

from typing import Any

import jax
import numpy as np

from kuhn_jax.core.checks import float_dtype
from kuhn_jax.core.rows import lift

_GOLDEN = np.uint32(0x9E3779B9)


def key_words(key: Any) -> Any:
    """A key as its two 32-bit words, `[2, *lanes]`."""
    return key if key.dtype == np.uint32 else jax.random.key_data(key)


def uniform(words: Any, stream: Any, counter: np.ndarray) -> Any:
    """A number in (0, 1) for each counter and lane, the same in either precision."""
    seed = _mix(_mix(words[:1] + _GOLDEN) ^ words[1:2])
    inner = _mix(seed + _GOLDEN * (stream + np.ones(seed.shape, np.int32)).astype(np.uint32))
    bits = _mix(_mix(inner + _GOLDEN * lift(counter.astype(np.uint32).ravel(), words.ndim)) ^ seed)
    draws = ((bits >> 9).astype(float_dtype()) + 0.5) * 2.0**-23
    return draws.reshape(counter.shape + words.shape[1:])


def _mix(x: Any) -> Any:
    """The finalizer of MurmurHash3."""
    x = (x ^ (x >> 16)) * np.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * np.uint32(0xC2B2AE35)
    return x ^ (x >> 16)
