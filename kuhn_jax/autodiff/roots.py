"""A root that has been found already, with derivatives of any order that no `scan` can lose.

When JAX differentiates a `scan`, it replaces each custom derivative in it by the plain function.
The plain function of a known root is a constant, so the next derivative would silently be wrong.
Here it is a primitive instead, which remembers how to be differentiated.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax import Array, lax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from kuhn_jax.compiler.routine import jvp_through


def known_root(
    equation: Callable[[Any, Array], Array],
    solve_linear: Callable[[Array, Callable[[Array], Array], Array], Array],
    parameters: Any,
    root: Array,
) -> Array:
    """The `root` of `equation(parameters, x)`, by the implicit function theorem.

    `solve_linear(root, product, vector)` solves a system in the equation's Jacobian.
    """
    leaves, structure = jax.tree.flatten(parameters)

    def differentiable(root: Array, *leaves: Array) -> Array:
        return lax.custom_root(
            lambda x: equation(jax.tree.unflatten(structure, leaves), x),
            root,
            solve=lambda _, known: _root_p.bind(known, *leaves, differentiable=differentiable),
            tangent_solve=lambda product, vector: solve_linear(root, product, vector),
        )

    return differentiable(root, *leaves)


def _batched(arrays: Sequence[Any], axes: Sequence[Any], differentiable: Any) -> tuple[Any, int]:
    """The rule for `vmap`. The first array is the root, and the others are the parameters."""
    size = next(x.shape[axis] for x, axis in zip(arrays, axes) if axis is not None)
    root = batching.bdim_at_front(arrays[0], axes[0], size)
    for_batch = jax.vmap(differentiable, (0, *axes[1:]))
    return _root_p.bind(root, *arrays[1:], differentiable=for_batch), 0


def _unchanged(root: Any, *parameters: Any, differentiable: Any) -> Any:
    return root


_root_p = Primitive("known_root")
_root_p.def_impl(_unchanged)
_root_p.def_abstract_eval(_unchanged)
mlir.register_lowering(_root_p, mlir.lower_fun(_unchanged, multiple_results=False))
batching.primitive_batchers[_root_p] = _batched
ad.primitive_jvps[_root_p] = jvp_through(lambda *arrays, differentiable: differentiable(*arrays))
