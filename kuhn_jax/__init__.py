"""Solve imperfect-information games by the thousand, and differentiate through them.

Names are imported on first use, so `import kuhn_jax` is instant and loads nothing heavy.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kuhn_jax import games, plot, solvers
    from kuhn_jax.analysis.cutoffs import thresholds
    from kuhn_jax.analysis.estimate import estimate_skill_luck
    from kuhn_jax.analysis.explanation import explain
    from kuhn_jax.analysis.matches import match
    from kuhn_jax.analysis.skill import skill_luck
    from kuhn_jax.autodiff.regularized import regularized_equilibrium
    from kuhn_jax.autodiff.slopes import value_slopes
    from kuhn_jax.autodiff.value import game_value
    from kuhn_jax.core.evaluation import (
        best_response,
        counterfactual_values,
        expected_value,
        exploitability,
        nash_conv,
    )
    from kuhn_jax.core.game import Game
    from kuhn_jax.core.policy import Policy, policy_from_logits, uniform_policy
    from kuhn_jax.formats.load import load_game, save_game
    from kuhn_jax.formats.openspiel import to_openspiel_policy
    from kuhn_jax.formats.table_reader import policy_from_table
    from kuhn_jax.formats.tables import policy_table, save_policy
    from kuhn_jax.solvers.driver import solve
    from kuhn_jax.solvers.exact import equilibrium_ranges, solve_exact
    from kuhn_jax.solvers.solution import Solution
    from kuhn_jax.sweep.results import load_results
    from kuhn_jax.sweep.run import run_sweep

__version__ = "0.1.0"

_PACKAGES = ("games", "plot", "solvers")
_EXPORTS = {
    "analysis.cutoffs": ["thresholds"],
    "analysis.estimate": ["estimate_skill_luck"],
    "analysis.explanation": ["explain"],
    "analysis.matches": ["match"],
    "analysis.skill": ["skill_luck"],
    "autodiff.regularized": ["regularized_equilibrium"],
    "autodiff.slopes": ["value_slopes"],
    "autodiff.value": ["game_value"],
    "core.evaluation": [
        "best_response",
        "counterfactual_values",
        "expected_value",
        "exploitability",
        "nash_conv",
    ],
    "core.game": ["Game"],
    "core.policy": ["Policy", "policy_from_logits", "uniform_policy"],
    "formats.load": ["load_game", "save_game"],
    "formats.openspiel": ["to_openspiel_policy"],
    "formats.table_reader": ["policy_from_table"],
    "formats.tables": ["policy_table", "save_policy"],
    "solvers.driver": ["solve"],
    "solvers.exact": ["equilibrium_ranges", "solve_exact"],
    "solvers.solution": ["Solution"],
    "sweep.results": ["load_results"],
    "sweep.run": ["run_sweep"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = [
    "Game",
    "Policy",
    "Solution",
    "best_response",
    "counterfactual_values",
    "equilibrium_ranges",
    "estimate_skill_luck",
    "expected_value",
    "explain",
    "exploitability",
    "game_value",
    "games",
    "load_game",
    "load_results",
    "match",
    "nash_conv",
    "plot",
    "policy_from_logits",
    "policy_from_table",
    "policy_table",
    "regularized_equilibrium",
    "run_sweep",
    "save_game",
    "save_policy",
    "skill_luck",
    "solve",
    "solve_exact",
    "solvers",
    "thresholds",
    "to_openspiel_policy",
    "uniform_policy",
    "value_slopes",
]


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
