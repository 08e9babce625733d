"""A running mean that stays accurate in float32, however many terms it has."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

_MOST_RECENT = 2.0**22  # float32 stops counting at 2²⁴


class Average(NamedTuple):
    """A sum of millions of terms stops absorbing them. So terms are added as their differences
    from a `settled` mean, which stay small, and that mean catches up whenever the weight doubles.
    """

    settled: Any
    recent: Any
    settled_weight: Any
    recent_weight: Any

    @classmethod
    def of(cls, first: Any, weight: ArrayLike = 0.0) -> "Average":
        """With no weight, `first` is the mean only until there is a term."""
        zeros = jax.tree.map(jnp.zeros_like, first)
        return cls(first, zeros, jnp.asarray(weight, float), jnp.zeros(()))

    def add(self, term: Any, kept: ArrayLike = 1.0) -> "Average":
        """The mean once the earlier weights have shrunk by `kept`, and `term` has weight 1."""
        settles = self.recent_weight >= jnp.minimum(self.settled_weight, _MOST_RECENT)
        share, carried = jnp.where(settles, self._share, 0), jnp.where(settles, 0, kept)
        settled = jax.tree.map(lambda x, d: x + share * d, self.settled, self.recent)
        recent = jax.tree.map(
            lambda d, x, mean: d * carried + (x - mean), self.recent, term, settled
        )
        weight = self.settled_weight + jnp.where(settles, self.recent_weight, 0)
        return Average(settled, recent, weight * kept, self.recent_weight * carried + 1)

    def mean(self) -> Any:
        """Terms are never negative, so neither is this."""
        share = self._share
        return jax.tree.map(lambda x, d: _positive(x + share * d), self.settled, self.recent)

    @property
    def _share(self) -> Array:
        return 1 / jnp.maximum(self.settled_weight + self.recent_weight, 1)


def _positive(x: Array) -> Array:
    return jnp.where(x < 0, 0, x)
