"""Everything that can be stored: the name of each kind, and how it is taken apart into fields.

These names and fields are the format. Classes may move and be renamed freely. A record may gain a
field that has a default. Any other change needs a new `VERSION`, and a step in `migrations/`.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

from kuhn_jax import __version__
from kuhn_jax.core.game import Game
from kuhn_jax.core.labels import Labels
from kuhn_jax.core.policy import Policy
from kuhn_jax.core.tree import HistoryTree
from kuhn_jax.engine.hyperparameters import Hyperparameters
from kuhn_jax.engine.joint_play import JointPlay, JointState
from kuhn_jax.engine.last_policy import NotYetComputed
from kuhn_jax.engine.solution import History, Solution
from kuhn_jax.engine.state import State, StoredRecord, Uncompared
from kuhn_jax.games.dice import DiceShape, dice_shape
from kuhn_jax.games.free_payoffs import FreePayoffsShape, with_free_payoffs
from kuhn_jax.games.normal import MatrixShape, matrix_shape
from kuhn_jax.games.poker.amounts import Wager
from kuhn_jax.games.poker.betting import Betting, Lines, Menu, Size, Table
from kuhn_jax.games.poker.holdem.shape import SpotRules, SpotShape, spot_shape
from kuhn_jax.games.poker.ranks import Deck, RanksShape, Rules, ranks_shape
from kuhn_jax.games.poker.sizes import CappedGeometric
from kuhn_jax.games.public import PublicTree
from kuhn_jax.games.trees import TreeShape, shared
from kuhn_jax.solvers import optimizers, projected, rules
from kuhn_jax.solvers.averaging import Fixed
from kuhn_jax.solvers.fictitious import FictitiousPlay, FictitiousState
from kuhn_jax.solvers.gradient import DescentState, GradientDescent
from kuhn_jax.solvers.local_rule import ByBlock
from kuhn_jax.solvers.minimizer import RegretMinimizer
from kuhn_jax.solvers.minimizer_states import CompactState, Earlier, MinimizerState
from kuhn_jax.solvers.mirror import MMD, MirrorState
from kuhn_jax.solvers.optimistic import OptimisticMirrorDescent, OptimisticState
from kuhn_jax.solvers.running_sum import RunningSum
from kuhn_jax.solvers.sampling.arrays import Tables
from kuhn_jax.solvers.sampling.average import PlanWeight
from kuhn_jax.solvers.sampling.learning import ByActions
from kuhn_jax.solvers.sampling.solver import Count, SampledMinimizer, SampledState

VERSION = 1

Fields = dict[str, Any]


def too_new(version: int) -> str:
    """Why something of a later version is refused."""
    return (
        f"is in version {version} of the format, from a newer release. Release {__version__} reads "
        f"up to version {VERSION}: upgrade kuhn_jax"
    )


@dataclasses.dataclass(frozen=True)
class Kind:
    """One class as it is stored. `build(**fields(value))` gives the value again."""

    name: str
    cls: type
    fields: Callable[[Any], Fields]
    build: Callable[..., Any]


def _record(name: str, cls: type) -> Kind:
    """A named tuple or a dataclass, which is stored by the names of its own fields."""
    return Kind(name, cls, _own_fields, cls)


def _own_fields(record: Any) -> Fields:
    if isinstance(record, tuple):
        return record._asdict()  # type: ignore[attr-defined]
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}


def _made_by(name: str, cls: type, function: Callable[..., Any], *attributes: str) -> Kind:
    """A class that `function` makes again from these attributes, in this order."""

    def fields(value: Any) -> Fields:
        return {attribute: getattr(value, attribute) for attribute in attributes}

    def build(**stored: Any) -> Any:
        return function(*(stored[attribute] for attribute in attributes))

    return Kind(name, cls, fields, build)


def _matrix_shape(size: tuple[int, int], zero_sum: bool) -> MatrixShape:
    rows, columns = size
    return matrix_shape(rows, columns, zero_sum)


def _tree_shape(name: str, tree: HistoryTree, labels: Any, player_names: Any) -> TreeShape:
    return shared(TreeShape(name, tree, labels, player_names))


def _policy_fields(policy: Policy) -> Fields:
    return {"tables": tuple(policy), "shape": policy._shape}


def _history_fields(history: History) -> Fields:
    return history._asdict() | {"metrics": dict(history.metrics)}


def _solution_fields(solution: Solution) -> Fields:
    figures = ("value", "exploitability", "nash_conv", "iterations", "ok", "history")
    fields = {name: getattr(solution, name) for name in ("policy", *figures, "state", "note")}
    last_policy = solution._last_policy
    if isinstance(last_policy, NotYetComputed) and solution.state is None:
        last_policy = None  # A large game's last policy can only be computed from the state.
    return fields | {"last_policy": last_policy, "engine": solution.engine}


def _solution(engine: str, last_policy: Any, **fields: Any) -> Solution:
    return Solution(**fields, _last_policy=last_policy, _engine=Uncompared(engine))


def _state_fields(state: State) -> Fields:
    return {
        "own": state._own,
        "iterations": state._iterations,
        "solver": state._hyperparameters,
        "horizon": state._horizon.fact,
        "shape": state._origin,
    }


def _state(own: Any, iterations: Any, solver: Any, horizon: int, shape: Any) -> State:
    return State(own, iterations, solver, Uncompared(horizon), shape)


def _hyperparameters(solver: Any, own_axes: tuple[int, ...]) -> Hyperparameters:
    return dataclasses.replace(Hyperparameters.of(solver), own_axes=own_axes)


def _descent_fields(solver: GradientDescent) -> Fields:
    return _own_fields(solver) | {
        "optimizer": optimizers.optimizer_name(solver.optimizer),
        "schedule": optimizers.schedule_name(solver.schedule),
    }


def _descent(optimizer: Any, schedule: Any, **fields: Any) -> GradientDescent:
    return GradientDescent(
        **fields,
        optimizer=optimizers.optimizer_factory(optimizer),
        schedule=optimizers.schedule_factory(schedule),
    )


_GAMES = [
    _made_by("game", Game, Game, "shape", "numbers"),
    _made_by("tree game", TreeShape, _tree_shape, "name", "tree", "labels", "player_names"),
    _made_by("free payoffs", FreePayoffsShape, with_free_payoffs, "original"),
    _made_by("matrix game", MatrixShape, _matrix_shape, "size", "zero_sum"),
    _made_by("dice game", DiceShape, dice_shape, "sides", "wild"),
    _made_by("poker game", RanksShape, ranks_shape, "rules"),
    _made_by("hold'em spot", SpotShape, spot_shape, "rules"),
    _record("tree", HistoryTree),
    _record("labels", Labels),
    _record("poker rules", Rules),
    _record("hold'em rules", SpotRules),
    _record("deck", Deck),
    _record("betting rules", Betting),
    _record("size menu", Menu),
    _record("size", Size),
    _record("capped geometric unit", CappedGeometric),
    _record("betting lines", Lines),
    _record("public tree", PublicTree),
    _record("table", Table),
    _record("wager", Wager),
]

_RESULTS = [
    Kind("solution", Solution, _solution_fields, _solution),
    Kind("policy", Policy, _policy_fields, lambda tables, shape: Policy(tables, shape)),
    Kind("history", History, _history_fields, History),
    _record("last policy to compute", NotYetComputed),
    Kind("state", State, _state_fields, _state),
]

_SOLVERS = [
    _made_by("solver", Hyperparameters, _hyperparameters, "solver", "own_axes"),
    Kind("gradient descent", GradientDescent, _descent_fields, _descent),
    _made_by("fixed exponent", Fixed, Fixed, "real"),
    _record("regret minimizer", RegretMinimizer),
    _record("sampled regret minimizer", SampledMinimizer),
    _record("fictitious play", FictitiousPlay),
    _record("magnetic mirror descent", MMD),
    _record("optimistic mirror descent", OptimisticMirrorDescent),
    _record("gradient play", projected.GradientPlay),
    _record("exploitability descent", projected.ExploitabilityDescent),
    _record("joint play", JointPlay),
    _record("cfr rule", rules.CFR),
    _record("cfr+ rule", rules.CFRPlus),
    _record("linear cfr rule", rules.LinearCFR),
    _record("dcfr rule", rules.DCFR),
    _record("dcfr+ rule", rules.DCFRPlus),
    _record("pcfr+ rule", rules.PCFRPlus),
    _record("pdcfr+ rule", rules.PDCFRPlus),
]

_STATES = [
    Kind("record", StoredRecord, lambda record: dict(vars(record)), StoredRecord),
    _record("regret minimizer state", MinimizerState),
    _record("compact regret minimizer state", CompactState),
    _record("earlier plans", Earlier),
    _record("sampled state", SampledState),
    _record("fictitious play state", FictitiousState),
    _record("gradient descent state", DescentState),
    _record("mirror descent state", MirrorState),
    _record("optimistic state", OptimisticState),
    _record("gradient play state", projected.PlayState),
    _record("exploitability descent state", projected.ExploitabilityDescentState),
    _record("joint play state", JointState),
    _record("running sum", RunningSum),
    _record("prediction", rules.Prediction),
    _record("rule states by block", ByBlock),
    _record("rule states by actions", ByActions),
    _record("sampled tables", Tables),
    _record("plan weight", PlanWeight),
    _record("count", Count),
]

BY_NAME = {kind.name: kind for kind in (*_GAMES, *_RESULTS, *_SOLVERS, *_STATES)}
BY_CLASS = {kind.cls: kind for kind in BY_NAME.values()}
