"""The variants of CFR, each as what one infoset does with its regrets.

`kj.solvers.regret_minimizer` makes a solver of any such rule. An exponent may be a schedule.
"""

import math
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from kuhn_jax.solvers.schedules import Schedule, value_at

__all__ = ["CFR", "DCFR", "CFRPlus", "DCFRPlus", "LinearCFR", "PCFRPlus", "PDCFRPlus", "Rule"]


class Rule(Protocol):
    """A frozen pytree of hyperparameters, with three methods that are written for one infoset.

    Its fields are traced and batched like those of a `Solver`.

    A warm start gives each infoset regrets that are in proportion to its policy, as one `update`.
    A rule whose weights would not follow those regrets may have a method `start(regrets)`, which
    gives the state to start from in place of that update.
    """

    def init(self, actions: int) -> Any:
        """The state of an infoset with so many actions: any pytree of arrays."""

    def update(self, state: Any, regrets: Array, t: Array) -> Any:
        """The state after iteration `t`, whose counterfactual regrets are `[action]`.

        `t` is a float, and counts from 1. The state keeps its structure, shapes and dtypes.
        """

    def weights(self, state: Any) -> Array:
        """Numbers `[action]` that the policy is in proportion to, if they are above 0.

        It is uniform where none is.
        """


class CFR(NamedTuple):
    """Regret matching (Zinkevich et al., 2007)."""

    def init(self, actions: int) -> Array:
        return jnp.zeros(actions)

    def update(self, state: Array, regrets: Array, t: Array) -> Array:
        return state + regrets

    def weights(self, state: Array) -> Array:
        return jnp.maximum(state, 0)


class CFRPlus(NamedTuple):
    """Regrets are floored at 0 (Tammelin, 2014)."""

    def init(self, actions: int) -> Array:
        return jnp.zeros(actions)

    def update(self, state: Array, regrets: Array, t: Array) -> Array:
        return _floored(state + regrets)

    def weights(self, state: Array) -> Array:
        return state


class LinearCFR(NamedTuple):
    """The regrets of iteration t weigh t (Brown and Sandholm, 2019)."""

    def init(self, actions: int) -> Array:
        return jnp.zeros(actions)

    def update(self, state: Array, regrets: Array, t: Array) -> Array:
        return state + t * regrets

    def weights(self, state: Array) -> Array:
        return jnp.maximum(state, 0)


class DCFR(NamedTuple):
    """Positive regrets shrink by tᵅ/(tᵅ + 1), and negative ones by tᵝ/(tᵝ + 1) (the same paper)."""

    alpha: ArrayLike | Schedule = 1.5
    beta: ArrayLike | Schedule = 0.0

    def init(self, actions: int) -> Array:
        return jnp.zeros(actions)

    def update(self, state: Array, regrets: Array, t: Array) -> Array:
        total = state + regrets
        return total * jnp.where(total > 0, _discount(self.alpha, t), _discount(self.beta, t))

    def weights(self, state: Array) -> Array:
        return jnp.maximum(state, 0)


class DCFRPlus(NamedTuple):
    """Regrets are floored at 0, and shrink by tᵅ/(tᵅ + 1.5) as in the code of Xu et al. (2024)."""

    alpha: ArrayLike | Schedule = 1.5

    def init(self, actions: int) -> Array:
        return jnp.zeros(actions)

    def update(self, state: Array, regrets: Array, t: Array) -> Array:
        return _floored((state + regrets) * _discount(self.alpha, t, offset=1.5))

    def weights(self, state: Array) -> Array:
        return state


class Prediction(NamedTuple):
    """The sums of the regrets so far, and what they will be if the last regrets repeat."""

    total: Array
    forecast: Array


class PCFRPlus(NamedTuple):
    """CFR+ that expects the last regrets to repeat (Farina, Kroer and Sandholm, 2021)."""

    def init(self, actions: int) -> Prediction:
        return Prediction(jnp.zeros(actions), jnp.zeros(actions))

    def update(self, state: Prediction, regrets: Array, t: Array) -> Prediction:
        total = _floored(state.total + regrets)
        return Prediction(total, _floored(total + regrets))

    def weights(self, state: Prediction) -> Array:
        return state.forecast


class PDCFRPlus(NamedTuple):
    """Predictive CFR+ whose regrets shrink by tᵅ/(tᵅ + 1) (Xu et al., 2024)."""

    alpha: ArrayLike | Schedule = 2.3

    def init(self, actions: int) -> Prediction:
        return Prediction(jnp.zeros(actions), jnp.zeros(actions))

    def update(self, state: Prediction, regrets: Array, t: Array) -> Prediction:
        total = _floored((state.total + regrets) * _discount(self.alpha, t))
        return Prediction(total, _floored(total + regrets))

    def weights(self, state: Prediction) -> Array:
        return state.forecast


FACTORY_NAMES = {
    CFR: "cfr",
    CFRPlus: "cfr_plus",
    LinearCFR: "linear_cfr",
    DCFR: "dcfr",
    DCFRPlus: "dcfr_plus",
    PCFRPlus: "pcfr_plus",
    PDCFRPlus: "pdcfr_plus",
}


@jax.custom_jvp
def _floored(x: Array) -> Array:
    """max(x, 0), in a form that XLA computes once. It would redo a `maximum` for each use."""
    return jnp.where(x < 0, 0, x)


@_floored.defjvp
def _floored_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    # A regret of exactly 0 has no slope. If it had, play that never happens would pile slopes up.
    (x,), (tangent,) = primals, tangents
    return _floored(x), jnp.where(x <= 0, 0, tangent)


def _discount(exponent: ArrayLike | Schedule, t: Array, offset: float = 1.0) -> Array:
    """tᵉ/(tᵉ + offset), as a logistic function, so that no power overflows."""
    e = value_at(exponent, t)
    # An exponent of +∞ keeps everything and one of −∞ nothing, even at t = 1 where log t is 0.
    is_infinite = jnp.isinf(e)
    log_power = jnp.where(is_infinite, e, jnp.where(is_infinite, 0, e) * jnp.log(t))
    return jax.lax.logistic(log_power - math.log(offset))
