"""DCFR+ and predictive DCFR+ (Xu et al., arXiv 2404.13891).

With d = (t − 1)ᵅ/((t − 1)ᵅ + 1) and the iteration's regrets r, both keep R ← max(d R + r, 0), and
weigh iteration t by tᵞ in the average. That is `CFR`'s rule with negative regrets forgotten.
"""

import math

from jax.typing import ArrayLike

from kuhn_jax.solvers.regret import CFR, discounted
from kuhn_jax.solvers.start import Init


def dcfr_plus(
    alpha: ArrayLike = 1.5,
    gamma: ArrayLike = 4.0,
    *,
    updates: str = "alternating",
    init: Init = "uniform",
) -> CFR:
    """DCFR+ (Xu et al., 2024): discounted regrets, floored at 0.

    Returns:
        A solver, batched over `alpha` and `gamma`. Its policy is the average in which iteration t
        weighs tᵞ.
    """
    return discounted(alpha, -math.inf, gamma, updates, init)


def pdcfr_plus(
    alpha: ArrayLike = 2.3,
    gamma: ArrayLike = 5.0,
    *,
    updates: str = "alternating",
    init: Init = "uniform",
) -> CFR:
    """Predictive DCFR+ (Xu et al., 2024): DCFR+ that expects the last regret to repeat.

    Returns:
        A solver, batched over `alpha` and `gamma`. Its policy is the average in which iteration t
        weighs tᵞ.
    """
    return discounted(alpha, -math.inf, gamma, updates, init, predictive=True)
