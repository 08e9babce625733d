"""Local rules: maps over the leading (action) axis, applied at every infoset at once."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from kuhn_jax.compiler.tracing import sparse
from kuhn_jax.core.indexing import largest, total

_zeros_like = sparse(lambda array: 0 * array)


def expectation(values: Array, policy: Array) -> Array:
    """The mean of `values` under `policy`."""
    return total(policy * values)


@jax.custom_jvp
def normalize(weights: Array) -> Array:
    """Non-negative weights as probabilities; uniform where all are 0. NaN stays NaN."""
    mass = total(weights)[None]
    weights = jnp.where(mass == 0, 1, weights)
    mass = jnp.where(mass == 0, len(weights), mass)
    # XLA turns a division by a broadcast into a product with the reciprocal. A pure strategy would
    # come out as 0.99999994, which breaks exact ties in CFR. Adding zeros hides the broadcast.
    return weights / (mass + _zeros_like(weights))


@normalize.defjvp
def _normalize_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    # The quotient rule squares the mass, which underflows at barely reached infosets.
    (weights,), (tangent,) = primals, tangents
    policy = normalize(weights)
    mass = total(weights)[None]
    reached = mass > jnp.finfo(mass.dtype).tiny ** 0.5
    scale = jnp.where(reached, 1 / jnp.where(reached, mass, 1), 0)
    return policy, (tangent - policy * total(tangent)[None]) * scale


def greedy(values: Array, slack: Array | float = 0.0) -> Array:
    """Even play over the actions within `slack` of the best."""
    is_worse = values < (largest(values) - slack)[None]
    best = (~is_worse).astype(values.dtype)  # Where a value is NaN, no action is worse.
    return best * (1 / total(best))[None]


def logsumexp(logits: Array) -> Array:
    """log Σ exp, without overflow."""
    peak = lax.stop_gradient(largest(logits))
    return peak + jnp.log(total(jnp.exp(logits - peak[None])))


def softmax(logits: Array) -> Array:
    """Probabilities in proportion to exp(logits)."""
    if len(logits) == 2:  # Two actions need only one exponential.
        gap = logits[:1] - logits[1:]
        odds = jnp.exp(jnp.where(gap < 0, gap, -gap))
        likelier = 1 / (1 + odds)
        is_likelier = jnp.concatenate([gap >= 0, gap < 0])
        return jnp.where(is_likelier, likelier, odds * likelier)
    weights = jnp.exp(logits - lax.stop_gradient(largest(logits))[None])
    return weights / total(weights)[None]


def project(point: Array) -> Array:
    """The nearest point of the simplex: `max(point - shift, 0)` for the shift that sums to 1.

    That shift is the largest of (sum of the k highest entries - 1) / k.
    """
    point = point - lax.stop_gradient(largest(point))[None]
    if len(point) > 20:
        sums = jnp.cumsum(-jnp.sort(-point, axis=0), axis=0)
        counts = lax.broadcasted_iota(point.dtype, point.shape, 0) + 1
    else:  # Comparing all pairs fuses into one kernel, and our compiler has no sort.
        higher = (point[:, None] >= point[None]).astype(point.dtype)
        sums = total(higher * point[:, None])
        counts = total(higher)
    shift = largest((sums - 1) / counts)
    return normalize(jnp.maximum(point - shift[None], 0))


def log_softmax(logits: Array) -> Array:
    """The logarithm of `softmax`."""
    return logits - logsumexp(logits)[None]
