"""The CFR family: a solver from any local rule, and one from each built-in rule."""

import dataclasses
from typing import Any

import jax
from jax.typing import ArrayLike

from kuhn_jax.core import checks
from kuhn_jax.solvers import rules
from kuhn_jax.solvers.averaging import Fixed
from kuhn_jax.solvers.minimizer import RegretMinimizer
from kuhn_jax.solvers.sampling import SampledMinimizer
from kuhn_jax.solvers.schedules import Schedule, number_or_schedule
from kuhn_jax.solvers.start import Init


def regret_minimizer(
    rule: rules.Rule,
    gamma: ArrayLike | Schedule = 1.0,
    *,
    sampling: str | None = None,
    updates: str = "alternating",
    init: Init = "uniform",
    exploration: ArrayLike | Schedule = 0.6,
    baseline_rate: ArrayLike | Schedule | None = None,
) -> RegretMinimizer | SampledMinimizer:
    """Counterfactual regret minimization with a rule for what each infoset does with its regrets.

    Args:
        rule: one of `kj.solvers.rules`, or your own `Rule`.
        gamma: iteration t weighs tᵞ in the average. With a schedule, iteration t shrinks the
            earlier ones by ((t − 1)/t)ᵞ for its own γ.
        sampling: None to walk the whole tree. For Monte Carlo CFR, what is sampled: "chance" moves
            only, "external" ones (chance and the other players), or the whole "outcome". The rule
            is then applied only at the infosets that an iteration visits.
        updates: "alternating", where each player sees the earlier players' new policies, or
            "simultaneous".
        init: the first policy: "uniform", "random" for a draw from each simplex by the seed, or a
            policy to go on from.
        exploration: in outcome sampling, the share of uniform play in the traverser's own moves.
        baseline_rate: None for plain sampling. A number up to 1, such as 0.5, reduces the variance
            by baselines (Schmid et al., 2019): each history's baseline moves by this share of the
            way to each value that is sampled for it.

    Returns:
        A solver, batched over `gamma`, `exploration`, `baseline_rate` and the rule's numbers. Its
        policy is the average.

    >>> mccfr_plus = kj.solvers.regret_minimizer(kj.solvers.rules.CFRPlus(), sampling="external")
    >>> bool(kj.solve(kj.games.kuhn(), mccfr_plus, 5000).exploitability < 0.05)
    True
    """
    rule = _checked(rule)
    alternating = _is_alternating(updates)
    if isinstance(gamma, int | float) and gamma in (0, 1):
        gamma = Fixed(gamma)
    if baseline_rate is not None:
        baseline_rate = number_or_schedule("baseline_rate", baseline_rate, at_least=0, at_most=1)
        if sampling is None:
            message = "baselines reduce the variance of samples, so baseline_rate needs a sampling"
            raise checks.ArgumentError(message, "baseline_rate")
    if sampling is None:
        return RegretMinimizer(init, rule, _exponent(gamma), alternating)
    return SampledMinimizer(
        init,
        rule,
        _exponent(gamma),
        alternating,
        checks.one_of("sampling", sampling, ("chance", "external", "outcome")),
        number_or_schedule("exploration", exploration, above=0, at_most=1),
        baseline_rate,
    )


def cfr(*, updates: str = "alternating", init: Init = "uniform") -> RegretMinimizer:
    """Counterfactual regret minimization (Zinkevich et al., 2007).

    Args:
        updates: "alternating", where each player sees the earlier players' new policies, or
            "simultaneous".
        init: the first policy: "uniform", "random" for a draw from each simplex by the seed, or a
            policy to go on from.

    Returns:
        A solver whose policy is the plain average.
    """
    return _variant(rules.CFR(), Fixed(0), updates, init)


def cfr_plus(*, updates: str = "alternating", init: Init = "uniform") -> RegretMinimizer:
    """CFR+ (Tammelin, 2014): regrets floored at 0, and a linear average.

    Returns:
        A solver whose policy is the average in which iteration t weighs t.

    >>> solution = kj.solve(kj.games.kuhn(), kj.solvers.cfr_plus(), iterations=1000)
    >>> round(float(solution.value), 4)
    -0.0556
    """
    return _variant(rules.CFRPlus(), Fixed(1), updates, init)


def linear_cfr(*, updates: str = "alternating", init: Init = "uniform") -> RegretMinimizer:
    """Linear CFR (Brown and Sandholm, 2019): iteration t weighs t in regrets and average.

    Returns:
        A solver whose policy is that average.
    """
    return _variant(rules.LinearCFR(), Fixed(1), updates, init)


def dcfr(
    alpha: ArrayLike | Schedule = 1.5,
    beta: ArrayLike | Schedule = 0.0,
    gamma: ArrayLike | Schedule = 2.0,
    *,
    updates: str = "alternating",
    init: Init = "uniform",
) -> RegretMinimizer:
    """Discounted CFR (Brown and Sandholm, 2019).

    After iteration t, positive regrets shrink by tᵅ/(tᵅ + 1) and negative ones by tᵝ/(tᵝ + 1).
    Iteration t weighs tᵞ in the average. Each exponent may be a schedule, `t -> number`.

    Returns:
        A solver, batched over the three exponents. Its policy is that average.
    """
    return _variant(rules.DCFR(alpha, beta), gamma, updates, init)


def pcfr_plus(
    gamma: ArrayLike | Schedule = 2.0,
    *,
    final_gamma: ArrayLike | None = None,
    updates: str = "alternating",
    init: Init = "uniform",
) -> RegretMinimizer:
    """Predictive CFR+ (Farina, Kroer and Sandholm, 2021): expects the last regret to repeat.

    Iteration t weighs tᵞ in the average. With `final_gamma`, γ moves there linearly over the
    horizon; Zhang, McAleer and Sandholm (arXiv 2404.09097) go from 30 to 25.

    Returns:
        A solver, batched over `gamma` and `final_gamma`. Its policy is that average.
    """
    solver = _variant(rules.PCFRPlus(), gamma, updates, init)
    if final_gamma is None:
        return solver
    if callable(gamma):
        message = "gamma is a schedule already, so leave out final_gamma"
        raise checks.ArgumentError(message, "final_gamma")
    final_gamma = checks.real("final_gamma", final_gamma, at_least=0)
    return dataclasses.replace(solver, final_gamma=final_gamma)


def dcfr_plus(
    alpha: ArrayLike | Schedule = 1.5,
    gamma: ArrayLike | Schedule = 4.0,
    *,
    updates: str = "alternating",
    init: Init = "uniform",
) -> RegretMinimizer:
    """DCFR+ (Xu et al., 2024): discounted regrets, floored at 0.

    After iteration t the regrets shrink by tᵅ/(tᵅ + 1.5), as in the authors' code. For
    tᵅ/(tᵅ + 1), use `dcfr(alpha, -math.inf, gamma)`.

    Returns:
        A solver, batched over `alpha` and `gamma`. Its policy is the average in which iteration t
        weighs tᵞ.
    """
    return _variant(rules.DCFRPlus(alpha), gamma, updates, init)


def pdcfr_plus(
    alpha: ArrayLike | Schedule = 2.3,
    gamma: ArrayLike | Schedule = 5.0,
    *,
    updates: str = "alternating",
    init: Init = "uniform",
) -> RegretMinimizer:
    """Predictive DCFR+ (Xu et al., 2024): DCFR+ that expects the last regret to repeat.

    After iteration t the regrets shrink by tᵅ/(tᵅ + 1), as in the authors' code.

    Returns:
        A solver, batched over `alpha` and `gamma`. Its policy is the average in which iteration t
        weighs tᵞ.
    """
    return _variant(rules.PDCFRPlus(alpha), gamma, updates, init)


def mccfr(
    sampling: str = "external",
    *,
    exploration: ArrayLike | Schedule = 0.6,
    init: Init = "uniform",
    variant: str = "cfr",
    baseline_rate: ArrayLike | Schedule | None = None,
) -> RegretMinimizer | SampledMinimizer:
    """Monte Carlo CFR. One iteration samples one traversal for each player.

    Args:
        sampling: what is sampled: "chance" moves only, "external" ones (chance and the other
            players), or the whole "outcome".
        exploration: in outcome sampling, the share of uniform play in the traverser's own moves.
        init: the first policy: "uniform", "random", or a policy.
        variant: the solver whose rule and average it takes, with their defaults: "cfr_plus" for
            MCCFR+, "linear_cfr" for linear MCCFR, or any other of the CFR family.
        baseline_rate: a number up to 1, such as 0.5, to reduce the variance by baselines. See
            `regret_minimizer`.

    Returns:
        A solver, batched over `exploration` and `baseline_rate`. Its policy is the average, and
        depends on the seed.
    """
    family = (cfr, cfr_plus, linear_cfr, dcfr, pcfr_plus, dcfr_plus, pdcfr_plus)
    factories: dict[str, Any] = {factory.__name__: factory for factory in family}
    whole = factories[checks.one_of("variant", variant, factories)]()
    return regret_minimizer(
        whole.rule,
        whole.gamma,
        sampling=checks.one_of("sampling", sampling, ("chance", "external", "outcome")),
        init=init,
        exploration=exploration,
        baseline_rate=baseline_rate,
    )


def _variant(rule: rules.Rule, gamma: Any, updates: str, init: Init) -> RegretMinimizer:
    return RegretMinimizer(init, _checked(rule), _exponent(gamma), _is_alternating(updates))


def _checked(rule: Any) -> rules.Rule:
    """The rule, with the exponents of a built-in one as arrays or schedules."""
    methods = (getattr(rule, name, None) for name in ("init", "update", "weights"))
    if isinstance(rule, type) or not all(map(callable, methods)):
        raise checks.ArgumentError(
            "rule must be an object with the methods init, update and weights, such as "
            f"kj.solvers.rules.CFRPlus(), not {rule!r}",
            "rule",
        )
    if jax.tree_util.all_leaves([rule]):
        raise checks.ArgumentError(
            f"{type(rule).__name__} must be a pytree: make it a NamedTuple, or a dataclass under "
            "@jax.tree_util.register_dataclass",
            "rule",
        )
    if type(rule) not in rules.FACTORY_NAMES:
        return rule
    exponents = rule._asdict().items()
    return rule._make(number_or_schedule(name, x, infinite=True) for name, x in exponents)


def _exponent(gamma: Any) -> Any:
    if isinstance(gamma, Fixed):
        return gamma
    return number_or_schedule("gamma", gamma, at_least=0)


def _is_alternating(updates: str) -> bool:
    return checks.one_of("updates", updates, ("alternating", "simultaneous")) == "alternating"
