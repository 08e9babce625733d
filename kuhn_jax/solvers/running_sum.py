"""A running sum that stays accurate in float32, however many terms it has."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike


class RunningSum(NamedTuple):
    """A sum of pytrees for a solver's state, such as that of the plans behind an average policy.

    A plain sum of millions of terms stops absorbing them. So new terms go to `recent`, which `tidy`
    moves to `settled` now and then. The sum is `settled * scale + recent`. `solve` tidies every sum
    in a state by itself, unless the solver has a `tidy` method of its own, which must then do so.

    >>> halving = kj.solvers.RunningSum.of(4.0).add(1.0, kept=0.5)
    >>> float(halving.total())
    3.0
    """

    settled: Any
    scale: Any
    recent: Any

    @classmethod
    def of(cls, first: Any) -> "RunningSum":
        """Start a sum.

        Returns:
            The sum of one term, which may be all zeros.
        """
        return cls(jax.tree.map(jnp.zeros_like, first), jnp.ones(()), first)

    def add(self, term: Any, kept: ArrayLike = 1.0) -> "RunningSum":
        """Shrink the earlier terms by the factor `kept`, and add one of the same structure.

        Returns:
            The new sum.
        """
        recent = jax.tree.map(lambda past, x: past * kept + x, self.recent, term)
        return RunningSum(self.settled, self.scale * kept, recent)

    def tidy(self) -> "RunningSum":
        """Settle the recent terms. Only what rounding would lose stays recent (Kahan, 1965).

        Returns:
            The same sum.
        """
        # Applying the scale to the settled terms rounds them, so it is done seldom.
        is_small = self.scale < 0.5
        applied = jnp.where(is_small, self.scale, 1)
        scale = jnp.where(is_small, 1, self.scale)
        before = jax.tree.map(lambda x: x * applied, self.settled)
        after = jax.tree.map(lambda x, more: x + more * (1 / scale), before, self.recent)
        lost = jax.tree.map(lambda x, y, more: (x - y) * scale + more, before, after, self.recent)
        return RunningSum(after, scale, lost)

    def total(self) -> Any:
        """Read the sum.

        Returns:
            A pytree like the terms.
        """
        return jax.tree.map(lambda x, more: x * self.scale + more, self.settled, self.recent)


def is_in(state: Any) -> bool:
    """Whether a pytree holds a running sum."""
    return any(map(_is_sum, jax.tree.leaves(state, is_leaf=_is_sum)))


def tidy_all(state: Any) -> Any:
    """The pytree, with each running sum in it tidied."""
    return jax.tree.map(lambda x: x.tidy() if _is_sum(x) else x, state, is_leaf=_is_sum)


def _is_sum(node: Any) -> bool:
    return isinstance(node, RunningSum)
