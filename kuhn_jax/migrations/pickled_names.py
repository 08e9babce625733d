"""The names in the pickles of releases 0.1.0 and 0.2.0, and what stands in for any that is gone.

A name that still exists gives today's class, which `pickles` then fills from the old attributes. So
modules and classes may move freely. Only a named tuple that keeps an old name and place must still
accept its old fields.
"""

import functools
import pkgutil
import types
from importlib.machinery import ModuleSpec
from typing import Any

import jax

from kuhn_jax.engine.state import StoredRecord
from kuhn_jax.formats.saved import kinds
from kuhn_jax.solvers import optimizers

# By module, the kind that each class is today. None marks bookkeeping, which is computed again.
_KINDS: dict[str, dict[str, str | None]] = {
    "core.blocks": {"Block": None, "Layout": None},
    "core.game": {"Game": "game"},
    "core.labels": {"Labels": "labels"},
    "core.operators": {"Kinds": None, "Terminals": None},
    "core.policy": {"Policy": "policy"},
    "core.rows": {"Gather": None, "SegmentSum": None},
    "core.tree": {"HistoryTree": "tree"},
    "core.treeplex": {"Treeplex": None},
    "engine.hyperparameters": {"Hyperparameters": "solver"},
    "engine.joint_play": {"JointPlay": "joint play", "JointState": "joint play state"},
    "engine.solution": {"History": "history", "Solution": "solution"},
    "engine.state": {"Aside": None, "State": "state"},
    "games.betting": {"Betting": None, "Table": None},
    "games.dice": {"DiceShape": "dice game"},
    "games.normal": {"MatrixShape": "matrix game"},
    "games.poker.amounts": {"Wager": "wager"},
    "games.poker.betting": {
        "Betting": "betting rules",
        "Lines": "betting lines",
        "Menu": "size menu",
        "Size": "size",
        "Table": "table",
    },
    "games.poker.card_removal": {"Facing": None},
    "games.poker.ranks": {"Deck": "deck", "RanksShape": "poker game", "Rules": "poker rules"},
    "games.poker.spot_shape": {"SpotRules": "hold'em rules", "SpotShape": "hold'em spot"},
    "games.poker_shape": {"PokerRules": None, "PokerShape": "poker game"},
    "games.public": {"Dealt": None, "PublicTree": "public tree"},
    "games.trees": {"TreeShape": "tree game"},
    "solvers.fictitious": {
        "FictitiousPlay": "fictitious play",
        "FictitiousState": "fictitious play state",
    },
    "solvers.gradient": {
        "DescentState": "gradient descent state",
        "GradientDescent": "gradient descent",
    },
    "solvers.mirror": {"MMD": "magnetic mirror descent", "MirrorState": "mirror descent state"},
    "solvers.optimistic": {
        "OptimisticMirrorDescent": "optimistic mirror descent",
        "OptimisticState": "optimistic state",
    },
    "solvers.optimizers": {"Ready": None},
    "solvers.projected": {
        "ExploitabilityDescent": "exploitability descent",
        "ExploitabilityDescentState": "exploitability descent state",
        "GradientPlay": "gradient play",
        "PlayState": "gradient play state",
    },
    "solvers.running_sum": {"RunningSum": "running sum"},
    "solvers.solution": {"History": "history", "Solution": "solution"},
}

# The results of analyses are pickled as they are. These have moved to the given module.
_MOVED_RESULTS = {
    "analysis.cutoffs": {"Thresholds": "analysis.explain.cutoffs"},
    "analysis.estimate": {
        "Estimate": "analysis.skill.estimate",
        "SkillLuckEstimate": "analysis.skill.estimate",
    },
    "analysis.explanation": {"Explanation": "analysis.explain.explanation"},
    "analysis.matches": {"Match": "analysis.skill.matches"},
    "analysis.skill": {"SkillLuck": "analysis.skill.leverage"},
    "autodiff.value": {"ValueInfo": "autodiff.equilibrium"},
}

# These states have no class today. They are plain records until a solver goes on from them.
CFR_STATE = ("iteration", "regrets", "policy", "plan_sums", "gamma_slope", "head_start")
SAMPLING_STATE = ("iteration", "key", "regrets", "policy_sums", "banked")


class _CFRState:
    def __new__(cls, *fields: Any) -> Any:
        return StoredRecord(**dict(zip(CFR_STATE, fields)))


class _SamplingState:
    def __new__(cls, *fields: Any) -> Any:
        return StoredRecord(**dict(zip(SAMPLING_STATE, fields)))


class Inert:
    """It takes whatever a pickle gives it, and does nothing."""

    def __new__(cls, *fields: Any) -> "Inert":
        return super().__new__(cls)


class EarlierSolver:
    """A solver whose fields have changed. An object of it turns into one of today's class.

    A pickle may also hold JAX's description of such a solver. JAX checks that against the fields of
    the class that it names, so the old fields are registered below.
    """

    kind: str

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.__class__ = kinds.BY_NAME[self.kind].cls
        self.__setstate__(attributes)


class _CFR(EarlierSolver):
    kind = "regret minimizer"


class _MCCFR(EarlierSolver):
    kind = "sampled regret minimizer"


jax.tree_util.register_dataclass(
    _CFR,
    data_fields=["warm", "alpha", "beta", "gamma", "final_gamma"],
    meta_fields=["start", "alternating", "predictive"],
)
jax.tree_util.register_dataclass(
    _MCCFR, data_fields=["warm", "exploration"], meta_fields=["start", "sampling"]
)

_OTHERS = {
    ("solvers.regret", "CFR"): _CFR,
    ("solvers.sampling", "MCCFR"): _MCCFR,
    ("solvers.regret", "CFRState"): _CFRState,
    ("solvers.sampling", "SamplingState"): _SamplingState,
}
_SCHEDULES = ("_constant", "_cosine", "_exponential", "_linear")


def stand_in(module: str, name: str) -> Any:
    """What a pickle gets for a name that its module no longer has."""
    place = module.removeprefix("kuhn_jax.")
    if (place, name) in _OTHERS:
        return _OTHERS[place, name]
    if name in _KINDS.get(place, {}):
        kind = _KINDS[place][name]
        return Inert if kind is None else kinds.BY_NAME[kind].cls
    if name in _MOVED_RESULTS.get(place, {}):
        return pkgutil.resolve_name(f"kuhn_jax.{_MOVED_RESULTS[place][name]}:{name}")
    if place == "solvers.optimizers" and name in _SCHEDULES:
        return optimizers.schedule_factory(name.removeprefix("_"))
    if place == "solvers.optimizers" and name == "_short_adam":
        return optimizers.optimizer_factory("short_adam")
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


def module_spec(module: str) -> ModuleSpec | None:
    """How to import a module that is gone, if a pickle may name it."""
    if module.removeprefix("kuhn_jax.") not in (*_KINDS, *_MOVED_RESULTS):
        return None
    return ModuleSpec(module, _StandInLoader())  # type: ignore[arg-type]


class _StandInLoader:
    def create_module(self, spec: ModuleSpec) -> None:
        return None  # Python then makes an empty module.

    def exec_module(self, module: types.ModuleType) -> None:
        vars(module)["__getattr__"] = functools.partial(stand_in, module.__name__)
