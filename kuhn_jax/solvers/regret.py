"""Counterfactual regret minimization (Zinkevich et al., 2007) and its faster variants.

CFR, CFR+, linear and discounted CFR are one rule with different discounts, so they share one
compiled program. Their iterates are OpenSpiel's.
"""

import dataclasses
import math
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from kuhn_jax.core import checks, simplex
from kuhn_jax.core.evaluation import own_values
from kuhn_jax.core.game import Game, plans, treeplexes
from kuhn_jax.core.operators import STATIC
from kuhn_jax.solvers.base import BuiltIn, Profile, per_lane, zeros_like
from kuhn_jax.solvers.draws import key_words


class CFRState(NamedTuple):
    iteration: Array
    regrets: Profile
    policy: Profile
    plan_sums: Profile
    gamma_slope: Array  # the change in the average's exponent per iteration


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class CFR(BuiltIn):
    """After iteration t, positive regrets shrink by tᵅ/(tᵅ + 1) and negative ones by tᵝ/(tᵝ + 1).
    Iteration t weighs tᵞ in the average.
    """

    alpha: Array
    beta: Array
    gamma: Array
    final_gamma: Array | None
    alternating: bool = dataclasses.field(metadata=STATIC)
    predictive: bool = dataclasses.field(metadata=STATIC)

    starts_on_host: ClassVar[bool] = True

    @property
    def uses_horizon(self) -> bool:  # type: ignore[override]
        return self.final_gamma is not None

    def init(self, game: Game, key: Array, horizon: int) -> CFRState:
        policy = self.first_policy(game, key)
        iteration = (0 * key_words(key)[0]).astype(np.int32)
        change = 0 * self.gamma if self.final_gamma is None else self.final_gamma - self.gamma
        slope = change / max(horizon, 1)
        return CFRState(iteration, zeros_like(policy), policy, zeros_like(policy), slope)

    def step(self, game: Game, state: CFRState) -> CFRState:
        t = (state.iteration + 1).astype(float)
        positive, negative = _discount(self.alpha, t), _discount(self.beta, t)
        gamma = self.gamma
        if self.final_gamma is not None:
            gamma = jnp.maximum(gamma + state.gamma_slope * t, jnp.minimum(gamma, self.final_gamma))
            gamma = jnp.minimum(gamma, jnp.maximum(self.gamma, self.final_gamma))
        # Weights tᵞ would overflow, so the running sum shrinks by ((t - 1)/t)ᵞ instead.
        kept = per_lane(jnp.exp(gamma * jnp.log(jnp.maximum(t - 1, 1) / t)))

        def update(regret: Array, action_values: Array, value: Array) -> tuple[Array, Array]:
            instant = action_values - value[None]
            regret = regret + instant
            regret *= jnp.where(regret > 0, positive, negative)
            forecast = regret + instant if self.predictive else regret
            return regret, simplex.normalize(jnp.where(forecast <= 0, 0, forecast))

        regrets, policy, reach = list(state.regrets), list(state.policy), plans(game, state.policy)
        plan_sums = jax.tree.map(lambda past, plan: past * kept + plan, state.plan_sums, reach)
        for player, treeplex in enumerate(treeplexes(game)):
            values = own_values(game, player, policy[player], reach)
            updated = list(map(update, regrets[player], values.actions, values.infosets))
            regrets[player], policy[player] = (tuple(u[i] for u in updated) for i in (0, 1))
            if self.alternating:
                reach[player] = treeplex.plan(policy[player])
        return CFRState(state.iteration + 1, regrets, policy, plan_sums, state.gamma_slope)

    def profile(self, game: Game, state: CFRState) -> Profile:
        def average(plan_sum: Array, first: Array) -> Array:
            return simplex.normalize(jnp.where(per_lane(state.iteration) == 0, first, plan_sum))

        return jax.tree.map(average, state.plan_sums, state.policy)

    def last_profile(self, game: Game, state: CFRState) -> Profile:
        return state.policy


def _discount(exponent: Array, t: Array) -> Array:
    """tᵉ/(tᵉ + 1). An infinite exponent keeps everything (+) or nothing (−), even at t = 1."""
    infinite = jnp.isinf(exponent)
    slope, offset = jnp.where(infinite, 0, exponent), jnp.where(infinite, exponent, 0)
    return per_lane(jax.lax.logistic(slope * jnp.log(t) + offset))


def _cfr(
    alpha: ArrayLike,
    beta: ArrayLike,
    gamma: ArrayLike,
    updates: str,
    init: str,
    final_gamma: ArrayLike | None = None,
    predictive: bool = False,
) -> CFR:
    return CFR(
        init,
        checks.real("alpha", alpha, infinite=True),
        checks.real("beta", beta, infinite=True),
        checks.real("gamma", gamma, at_least=0),
        None if final_gamma is None else checks.real("final_gamma", final_gamma, at_least=0),
        checks.one_of("updates", updates, ("alternating", "simultaneous")) == "alternating",
        predictive,
    )


def cfr(*, updates: str = "alternating", init: str = "uniform") -> CFR:
    """Counterfactual regret minimization (Zinkevich et al., 2007).

    Args:
        updates: "alternating", where each player sees the earlier players' new policies, or
            "simultaneous".
        init: the first policy: "uniform", or "random" for a draw from each simplex by the seed.
    """
    return _cfr(math.inf, math.inf, 0.0, updates, init)


def cfr_plus(*, updates: str = "alternating", init: str = "uniform") -> CFR:
    """CFR+ (Tammelin, 2014): regrets floored at 0, and a linear average.

    >>> solution = kj.solve(kj.games.kuhn(), kj.solvers.cfr_plus(), iterations=1000)
    >>> round(float(solution.value), 4)
    -0.0556
    """
    return _cfr(math.inf, -math.inf, 1.0, updates, init)


def linear_cfr(*, updates: str = "alternating", init: str = "uniform") -> CFR:
    """Linear CFR (Brown and Sandholm, 2019): iteration t weighs t in regrets and average."""
    return _cfr(1.0, 1.0, 1.0, updates, init)


def dcfr(
    alpha: ArrayLike = 1.5,
    beta: ArrayLike = 0.0,
    gamma: ArrayLike = 2.0,
    *,
    updates: str = "alternating",
    init: str = "uniform",
) -> CFR:
    """Discounted CFR (Brown and Sandholm, 2019).

    After iteration t, positive regrets shrink by tᵅ/(tᵅ + 1) and negative ones by tᵝ/(tᵝ + 1).
    Iteration t weighs tᵞ in the average.
    """
    return _cfr(alpha, beta, gamma, updates, init)


def pcfr_plus(
    gamma: ArrayLike = 2.0,
    *,
    final_gamma: ArrayLike | None = None,
    updates: str = "alternating",
    init: str = "uniform",
) -> CFR:
    """Predictive CFR+ (Farina, Kroer and Sandholm, 2021): expects the last regret to repeat.

    Iteration t weighs tᵞ in the average. With `final_gamma`, γ moves there linearly over the
    horizon; Zhang, McAleer and Sandholm (arXiv 2404.09097) go from 30 to 25.
    """
    return _cfr(math.inf, -math.inf, gamma, updates, init, final_gamma, predictive=True)
