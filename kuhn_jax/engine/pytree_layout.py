"""Engines see only flat lists of plain arrays. This takes pytrees there and back."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax

from kuhn_jax.core.batch import is_key


class PytreeLayout(NamedTuple):
    """A pytree's structure, with the shape and dtype of each leaf for one run."""

    structure: Any
    leaves: tuple[jax.ShapeDtypeStruct, ...]

    @classmethod
    def of(cls, tree: Any, batch_axes: int = 0) -> "PytreeLayout":
        leaves, structure = jax.tree.flatten(tree)
        shapes = (jax.ShapeDtypeStruct(x.shape[batch_axes:], x.dtype) for x in leaves)
        return cls(structure, tuple(shapes))

    @property
    def arrays(self) -> list[Any]:
        """The leaves as engines hold them."""
        return [jax.eval_shape(jax.random.key_data, x) if is_key(x) else x for x in self.leaves]

    @property
    def shapes(self) -> Any:
        """The pytree, with shapes for leaves."""
        return self.structure.unflatten(self.leaves)

    def build(self, arrays: Sequence[Any]) -> Any:
        """The pytree, from `plain_arrays`."""
        pairs = zip(arrays, self.leaves, strict=True)
        return self.structure.unflatten(
            jax.random.wrap_key_data(x, dtype=like.dtype) if is_key(like) else x
            for x, like in pairs
        )


def plain_arrays(tree: Any) -> list[Any]:
    """The leaves, with random keys as their words."""
    return [jax.random.key_data(x) if is_key(x) else x for x in jax.tree.leaves(tree)]
