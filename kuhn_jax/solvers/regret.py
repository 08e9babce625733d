"""Counterfactual regret minimization (Zinkevich et al., 2007) and its faster variants.

CFR, CFR+, linear and discounted CFR are one rule with different discounts, so they share one
compiled program. Their iterates are OpenSpiel's.
"""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from kuhn_jax.core import checks
from kuhn_jax.core.game import Game
from kuhn_jax.core.operators import STATIC
from kuhn_jax.core.policy import Policy
from kuhn_jax.solvers.building_blocks import (
    policy_from_plan,
    realization_plan,
    regret_matching,
    regrets,
)
from kuhn_jax.solvers.running_sum import RunningSum
from kuhn_jax.solvers.start import HasStart, Init, head_start
from kuhn_jax.solvers.warm import ITERATIONS_AHEAD, warm_regrets

_NAMES = {
    (math.inf, math.inf, 0): "cfr",
    (math.inf, -math.inf, 1): "cfr_plus",
    (1, 1, 1): "linear_cfr",
}


class CFRState(NamedTuple):
    iteration: Array
    regrets: Policy
    policy: Policy
    plans: RunningSum
    gamma_slope: Array  # the change in the average's exponent per iteration
    head_start: Array | None = None  # the iterations that a warm start stands for


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class CFR(HasStart):
    """After iteration t, positive regrets shrink by tᵅ/(tᵅ + 1) and negative ones by tᵝ/(tᵝ + 1).
    Iteration t weighs tᵞ in the average.
    """

    alpha: Array
    beta: Array
    gamma: Array
    final_gamma: Array | None
    alternating: bool = dataclasses.field(metadata=STATIC)
    predictive: bool = dataclasses.field(metadata=STATIC)

    def init(self, game: Game, key: Array, horizon: int) -> CFRState:
        policy = self.first_policy(game, key)
        zeros = jax.tree.map(jnp.zeros_like, policy)
        change = 0.0 if self.final_gamma is None else self.final_gamma - self.gamma
        slope = jnp.asarray(change / max(horizon, 1))
        if self.warm is None:
            return CFRState(jnp.int32(0), zeros, policy, RunningSum.of(zeros), slope)
        ahead = head_start(game, policy)
        fades = self.alpha <= 1  # such regrets would not last, and so start later and larger
        skipped = ITERATIONS_AHEAD * (ahead - 1) * jnp.where(fades, 8, 1)
        weight = skipped / (self.gamma + 1)  # of all those iterations, in that of the last
        plans = RunningSum.of(jax.tree.map(lambda x: weight * x, realization_plan(game, policy)))
        caution = jnp.where(fades, 100, 1) * (5 if self.predictive else 1)  # which steps twice
        sums = warm_regrets(game, policy, ahead * caution)
        return CFRState(jnp.int32(0), sums, policy, plans, slope, skipped)

    def step(self, game: Game, state: CFRState, is_plus: bool = False) -> CFRState:
        done = (state.iteration + 1).astype(float)
        t = done if state.head_start is None else done + state.head_start
        kept = _kept(1.0 if is_plus else self._gamma(state, done), t)
        plans = state.plans.add(realization_plan(game, state.policy), kept)

        positive, negative = _discount(self.alpha, t), _discount(self.beta, t)
        sums, policy = list(state.regrets), list(state.policy)
        for p in range(game.players):
            instant = regrets(game, policy if self.alternating else state.policy)[p]
            sums[p] += instant
            discounted = sums[p] * jnp.where(sums[p] > 0, positive, negative)
            sums[p] = jnp.maximum(sums[p], 0) if is_plus else discounted
            forecast = [*sums[:p], sums[p] + instant, *sums[p + 1 :]] if self.predictive else sums
            policy[p] = (policy_from_plan if is_plus else regret_matching)(game, forecast)[p]
        return state._replace(
            iteration=state.iteration + 1,
            regrets=Policy(sums, game.shape),
            policy=Policy(policy, game.shape),
            plans=plans,
        )

    def tidy(self, state: CFRState) -> CFRState:
        return state._replace(plans=state.plans.tidy())

    def policy(self, game: Game, state: CFRState) -> Policy:
        pairs = zip(state.policy, state.plans.total())
        return policy_from_plan(game, [jnp.where(state.iteration == 0, *pair) for pair in pairs])

    def last_policy(self, game: Game, state: CFRState) -> Policy:
        return state.policy

    def _gamma(self, state: CFRState, t: Array) -> Array:
        if self.final_gamma is None:
            return self.gamma
        ends = jnp.minimum(self.gamma, self.final_gamma), jnp.maximum(self.gamma, self.final_gamma)
        return jnp.clip(self.gamma + state.gamma_slope * t, *ends)

    @property
    def uses_horizon(self) -> bool:
        return self.final_gamma is not None

    @property
    def name(self) -> str:
        if checks.is_traced(self):
            return ""
        alpha, beta, gamma = (np.ravel(x)[0].item() for x in (self.alpha, self.beta, self.gamma))
        if self.predictive:
            return "pcfr_plus" if alpha == math.inf else "pdcfr_plus"
        return _NAMES.get((alpha, beta, gamma), "dcfr_plus" if beta == -math.inf else "dcfr")


_step_of_plus = functools.partial(CFR.step, is_plus=True)


def shortcut(solver: Any) -> Callable[..., CFRState] | None:
    """For a concrete batch of CFR+ alone, a step with the same bits and no exponentials."""
    if type(solver) is not CFR or solver.predictive or solver.final_gamma is not None:
        return None
    is_plus = (solver.alpha == math.inf) & (solver.beta == -math.inf) & (solver.gamma == 1)
    return _step_of_plus if is_plus.all() else None


def _kept(gamma: ArrayLike, t: Array) -> Array:
    """Weights tᵞ would overflow, so earlier ones shrink by ((t - 1)/t)ᵞ, exactly if γ is 0 or 1."""
    ratio, is_linear = jnp.maximum(t - 1, 1) / t, jnp.equal(gamma, 1)
    return jnp.where(is_linear, ratio, 1) * jnp.exp((gamma - is_linear) * jnp.log(ratio))


def _discount(exponent: Array, t: Array) -> Array:
    """tᵉ/(tᵉ + 1). An infinite exponent keeps everything (+) or nothing (−), even at t = 1."""
    infinite = jnp.isinf(exponent)
    slope, offset = jnp.where(infinite, 0, exponent), jnp.where(infinite, exponent, 0)
    return jax.lax.logistic(slope * jnp.log(t) + offset)


def discounted(
    alpha: ArrayLike,
    beta: ArrayLike,
    gamma: ArrayLike,
    updates: str,
    init: Init,
    final_gamma: ArrayLike | None = None,
    predictive: bool = False,
) -> CFR:
    """The rule with its arguments checked."""
    return CFR(
        init,
        checks.real("alpha", alpha, infinite=True),
        checks.real("beta", beta, infinite=True),
        checks.real("gamma", gamma, at_least=0),
        None if final_gamma is None else checks.real("final_gamma", final_gamma, at_least=0),
        checks.one_of("updates", updates, ("alternating", "simultaneous")) == "alternating",
        predictive,
    )


def cfr(*, updates: str = "alternating", init: Init = "uniform") -> CFR:
    """Counterfactual regret minimization (Zinkevich et al., 2007).

    Args:
        updates: "alternating", where each player sees the earlier players' new policies, or
            "simultaneous".
        init: the first policy: "uniform", "random" for a draw from each simplex by the seed, or a
            policy to go on from.

    Returns:
        A solver whose policy is the plain average.
    """
    return discounted(math.inf, math.inf, 0.0, updates, init)


def cfr_plus(*, updates: str = "alternating", init: Init = "uniform") -> CFR:
    """CFR+ (Tammelin, 2014): regrets floored at 0, and a linear average.

    Returns:
        A solver whose policy is the average in which iteration t weighs t.

    >>> solution = kj.solve(kj.games.kuhn(), kj.solvers.cfr_plus(), iterations=1000)
    >>> round(float(solution.value), 4)
    -0.0556
    """
    return discounted(math.inf, -math.inf, 1.0, updates, init)


def linear_cfr(*, updates: str = "alternating", init: Init = "uniform") -> CFR:
    """Linear CFR (Brown and Sandholm, 2019): iteration t weighs t in regrets and average.

    Returns:
        A solver whose policy is that average.
    """
    return discounted(1.0, 1.0, 1.0, updates, init)


def dcfr(
    alpha: ArrayLike = 1.5,
    beta: ArrayLike = 0.0,
    gamma: ArrayLike = 2.0,
    *,
    updates: str = "alternating",
    init: Init = "uniform",
) -> CFR:
    """Discounted CFR (Brown and Sandholm, 2019).

    After iteration t, positive regrets shrink by tᵅ/(tᵅ + 1) and negative ones by tᵝ/(tᵝ + 1).
    Iteration t weighs tᵞ in the average.

    Returns:
        A solver, batched over the three exponents. Its policy is that average.
    """
    return discounted(alpha, beta, gamma, updates, init)


def pcfr_plus(
    gamma: ArrayLike = 2.0,
    *,
    final_gamma: ArrayLike | None = None,
    updates: str = "alternating",
    init: Init = "uniform",
) -> CFR:
    """Predictive CFR+ (Farina, Kroer and Sandholm, 2021): expects the last regret to repeat.

    Iteration t weighs tᵞ in the average. With `final_gamma`, γ moves there linearly over the
    horizon; Zhang, McAleer and Sandholm (arXiv 2404.09097) go from 30 to 25.

    Returns:
        A solver, batched over `gamma` and `final_gamma`. Its policy is that average.
    """
    return discounted(math.inf, -math.inf, gamma, updates, init, final_gamma, predictive=True)
