"""A running sum that stays accurate in float32, however many terms it has."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike


class RunningSum(NamedTuple):
    """`settled * scale + recent`, for pytrees.

    A sum of millions of terms stops absorbing them. So they go to `recent`, which a solver's `tidy`
    empties now and then.
    """

    settled: Any
    scale: Any
    recent: Any

    @classmethod
    def of(cls, first: Any) -> "RunningSum":
        return cls(jax.tree.map(jnp.zeros_like, first), jnp.ones(()), first)

    def add(self, term: Any, kept: ArrayLike = 1.0) -> "RunningSum":
        """The sum once the earlier terms have shrunk by `kept`."""
        recent = jax.tree.map(lambda past, x: past * kept + x, self.recent, term)
        return RunningSum(self.settled, self.scale * kept, recent)

    def tidy(self) -> "RunningSum":
        """The same sum. Only what rounding would lose stays recent (Kahan, 1965)."""
        applied = jnp.where(self.scale < 0.5, self.scale, 1)  # seldom, since it rounds
        scale = jnp.where(self.scale < 0.5, 1, self.scale)
        before = jax.tree.map(lambda x: x * applied, self.settled)
        after = jax.tree.map(lambda x, more: x + more * (1 / scale), before, self.recent)
        lost = jax.tree.map(lambda x, y, more: (x - y) * scale + more, before, after, self.recent)
        return RunningSum(after, scale, lost)

    def signed_total(self) -> Any:
        return jax.tree.map(lambda x, more: x * self.scale + more, self.settled, self.recent)

    def total(self) -> Any:
        """Of terms that are never negative, so that rounding does not make it so."""
        return jax.tree.map(abs, self.signed_total())
