"""Random numbers as a hash of a key, a stream and a counter.

`jax.random` would do, but on a CPU its loop costs more to compile than a CFR step and more to run
than a sampled traversal. This also keeps a seed's meaning from changing with JAX.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core.checks import float_dtype

_GOLDEN = np.uint32(0x9E3779B9)  # 2³² over the golden ratio, which spreads neighbours far apart.


class Stream(NamedTuple):
    """The part of the hash that all counters share."""

    seed: Any
    start: Any

    @classmethod
    def of(cls, words: Array, number: Any) -> "Stream":
        """Stream `number` of the key whose two 32-bit `words` are given."""
        seed = _mix(_mix(words[0] + _GOLDEN) ^ words[1])
        return cls(seed, _mix(seed + _GOLDEN * jnp.asarray(number + 1).astype(np.uint32)))

    def uniform(self, counter: Any) -> Array:
        """A number in (0, 1) for each counter. Its 23 bits fit float32 exactly."""
        bits = _mix(_mix(self.start + _GOLDEN * counter.astype(np.uint32)) ^ self.seed)
        return ((bits >> 9).astype(float_dtype()) + 0.5) * 2.0**-23


def uniform(words: Array, stream: Any, counter: np.ndarray) -> Array:
    """A number in (0, 1) for each counter, from a key's two words; the same in either precision."""
    return Stream.of(words, stream).uniform(counter)


@jax.jit  # It is then traced once for each shape, and not once for each call.
def _mix(x: Any) -> Any:
    """The finalizer of MurmurHash3."""
    x = (x ^ (x >> 16)) * np.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * np.uint32(0xC2B2AE35)
    return x ^ (x >> 16)
