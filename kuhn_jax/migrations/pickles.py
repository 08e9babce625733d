"""The objects in the pickles of releases 0.1.0 and 0.2.0, made into today's.

`pickle` makes an empty object of today's class, and offers it the attributes that it had then. Each
function here reads those as plain data, and builds the object as a saved solution would.
"""

import dataclasses
import math
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from kuhn_jax import solvers
from kuhn_jax.formats.saved import kinds
from kuhn_jax.games.poker.building import build
from kuhn_jax.games.poker.sizes import CHIPS, Sizes
from kuhn_jax.migrations.pickled_names import EarlierSolver, Inert
from kuhn_jax.solvers.schedules import number_or_schedule

Attributes = dict[str, Any]


def current_attributes(cls: type, old: Attributes) -> Attributes:
    """The attributes that an object of this class has today, given those that it had."""
    kind = kinds.BY_CLASS.get(cls)
    if kind is None or kind.name not in _CONVERTERS:
        return old
    return vars(_CONVERTERS[kind.name](old))


def _made(kind: str, /, **fields: Any) -> Any:
    return kinds.BY_NAME[kind].build(**fields)


def _from_tuple(kind: str, names: str, old: tuple) -> Any:
    """A named tuple whose first fields had these names."""
    return _made(kind, **dict(zip(names.split(), old)))


# Games


def _game(old: Attributes) -> Any:
    # A hold'em spot listed its hands' strengths, which today follow from the board.
    numbers = {name: x for name, x in old["numbers"].items() if not name.endswith("_strengths")}
    return _made("game", shape=old["shape"], numbers=numbers)


def _tree(old: Any) -> Any:
    names = ("parent", "player", "infoset", "actions", "outcome", "outcome_names")
    return _made("tree", **{name: vars(old)[name] for name in names})


def _tree_shape(old: Attributes) -> Any:
    return _made(
        "tree game",
        name=old["name"],
        tree=_tree(old["_tree"]),
        labels=[_made("labels", **vars(labels)) for labels in old["_labels"]],
        player_names=old["player_names"],
    )


def _matrix_shape(old: Attributes) -> Any:
    _, rows, columns, zero_sum = old["key"]
    return _made("matrix game", size=(rows, columns), zero_sum=zero_sum)


def _dice_shape(old: Attributes) -> Any:
    _, sides, *not_wild = old["key"]
    return _made("dice game", sides=sides, wild=not not_wild)


def _ranks_shape(old: Attributes) -> Any:
    if "lines" not in old:
        return _limit_poker_shape(*old["key"])
    rules = vars(old["rules"])
    parts = {"deck": _made("deck", **vars(rules["deck"])), "lines": _lines(rules["lines"])}
    return _made("poker game", rules=_made("poker rules", **rules | parts))


def _limit_poker_shape(
    name: str,
    ranks: int,
    copies: int | None,
    stakes: tuple[tuple[str, int], ...],
    players: int,
    size_counts: tuple[int, ...],
    max_raises: int,
    check_ends_round: bool,
) -> Any:
    """Release 0.1.0 had only limit poker, and a shape's key said all about it."""
    sizes = {}
    for (stake, own_axes), count in zip(stakes, size_counts):
        sizes[stake] = Sizes((CHIPS,) * count, np.ones((count,) * own_axes))
    game = build(
        name,
        ranks=ranks,
        ante=1.0,
        sizes=sizes,
        size_axes=own_axes,
        suits=copies or 1,
        max_raises=max_raises,
        check_ends_round=check_ends_round,
        replacement=copies is None,
        players=players,
        board_cards=len(size_counts) - 1,
    )
    return game.shape


def _spot_shape(old: Attributes) -> Any:
    rules = vars(old["rules"])
    lines = _lines(rules["lines"])
    return _made("hold'em spot", rules=_made("hold'em rules", **rules | {"lines": lines}))


def _lines(old: Any) -> Any:
    """The betting tree just as it was grown, even where today's rules would grow another."""
    lines = vars(old)
    public = vars(lines["public"])
    betting = vars(lines["betting"])
    table = "street waiting active raises chips highest previous start"
    wager = "unit size streets highest previous start table"
    # One cap held for all streets.
    max_raises = (betting["max_raises"],) * len(betting["menus"])
    return _made(
        "betting lines",
        betting=_made("betting rules", **betting | {"max_raises": max_raises}),
        digest=lines["digest"],
        public=_made(
            "public tree",
            tree=_tree(public["tree"]),
            states=[_from_tuple("table", table, state) for state in public["states"]],
            move_names=public["move_names"],
        ),
        wagers=tuple(_from_tuple("wager", wager, fields) for fields in lines["wagers"]),
    )


# Solvers


def _regret_minimizer(old: Attributes) -> Any:
    """Every variant of CFR was discounted CFR with some exponents, and perhaps predictive."""
    alpha = old["alpha"]
    beta = old["beta"]
    gamma = old["gamma"]
    updates = "alternating" if old["alternating"] else "simultaneous"

    def has_exponents(*exponents: float) -> bool:
        return all(np.all(own == value) for own, value in zip((alpha, beta, gamma), exponents))

    if old["predictive"] and has_exponents(math.inf):
        solver = solvers.pcfr_plus(gamma, final_gamma=old["final_gamma"], updates=updates)
    elif old["predictive"]:
        solver = solvers.pdcfr_plus(alpha, gamma, updates=updates)
    elif has_exponents(math.inf, math.inf, 0):
        solver = solvers.cfr(updates=updates)
    elif has_exponents(math.inf, -math.inf, 1):
        solver = solvers.cfr_plus(updates=updates)
    elif has_exponents(1, 1, 1):
        solver = solvers.linear_cfr(updates=updates)
    else:
        solver = solvers.dcfr(alpha, beta, gamma, updates=updates)
    return dataclasses.replace(solver, start=old["start"], warm=old.get("warm"))


def _sampled_minimizer(old: Attributes) -> Any:
    solver = solvers.mccfr(old["sampling"], exploration=old["exploration"])
    return dataclasses.replace(solver, start=old["start"], warm=old.get("warm"))


def _gradient_descent(old: Attributes) -> Any:
    if isinstance(old["schedule"], Inert):
        # A schedule that was given as the rate was wrapped, and kept in place of the named one.
        rate = number_or_schedule("learning_rate", vars(old["schedule"])["schedule"])
        old = old | {"learning_rate": rate, "schedule": "cosine"}
    return _made("gradient descent", **old)


# The traced and then the static fields of each solver in release 0.2.0, after `warm` and `start`.
_SOLVER_FIELDS = {
    "regret minimizer": ("alpha beta gamma final_gamma", "alternating predictive"),
    "sampled regret minimizer": ("exploration", "sampling"),
    "gradient descent": ("learning_rate temperature cooling", "optimizer schedule"),
    "gradient play": ("learning_rate adjustment", "method"),
    "exploitability descent": ("learning_rate", ""),
    "magnetic mirror descent": ("temperature learning_rate", ""),
    "optimistic mirror descent": ("learning_rate", ""),
    "fictitious play": ("", ""),
}


def _hyperparameters(old: Attributes) -> Any:
    """A solver that was taken apart into its leaves, and JAX's description of its classes."""
    arrays = iter(old["arrays"])
    leaves = (next(arrays) if other is None else other for other in old["others"])
    solver = _unflattened(old["structure"], leaves)
    # The leaves that are the user's keep their axes. A built-in solver's are found again.
    axes_by_leaf = {id(array): axes for array, axes in zip(old["arrays"], old["own_axes"])}
    current = kinds.BY_NAME["solver"].cls.of(solver)  # type: ignore[attr-defined]
    pairs = zip(current.arrays, current.own_axes)
    own_axes = tuple(axes_by_leaf.get(id(array), axes) for array, axes in pairs)
    return _made("solver", solver=solver, own_axes=own_axes)


def _unflattened(structure: Any, leaves: Iterator[Any]) -> Any:
    """Like `structure.unflatten`, except that each of our solvers is read by its old fields."""
    if structure.node_data() is None:
        return next(leaves)
    cls, static_values = structure.node_data()
    children = [_unflattened(child, leaves) for child in structure.children()]
    kind = kinds.BY_NAME[cls.kind] if issubclass(cls, EarlierSolver) else kinds.BY_CLASS.get(cls)
    if kind is None or kind.name not in _SOLVER_FIELDS:
        leaf = jax.tree.structure(0)
        one_level = type(structure).from_node_data_and_children(
            jax.tree_util.default_registry, structure.node_data(), [leaf] * len(children)
        )
        return one_level.unflatten(children)
    traced, static = _SOLVER_FIELDS[kind.name]
    old = dict(zip(["warm", *traced.split()], children, strict=True))
    old |= dict(zip(["start", *static.split()], static_values, strict=True))
    if kind.name in _CONVERTERS:
        return _CONVERTERS[kind.name](old)
    return _made(kind.name, **old)


# Results


def _state(old: Attributes) -> Any:
    """The solver's own state is converted later, by `states`, when the game is known too."""
    return _made(
        "state",
        own=old["_own"],
        iterations=old["_iterations"],
        solver=old["_hyperparameters"],
        horizon=vars(old["_horizon"])["fact"],
        shape=None,
    )


def _solution(old: Attributes) -> Any:
    fields = {name: value for name, value in old.items() if name != "_engine"}
    engine = vars(old["_engine"])["fact"] if "_engine" in old else ""
    return _made("solution", **fields, engine=engine)


_CONVERTERS: dict[str, Callable[[Attributes], Any]] = {
    "game": _game,
    "tree game": _tree_shape,
    "matrix game": _matrix_shape,
    "dice game": _dice_shape,
    "poker game": _ranks_shape,
    "hold'em spot": _spot_shape,
    "regret minimizer": _regret_minimizer,
    "sampled regret minimizer": _sampled_minimizer,
    "gradient descent": _gradient_descent,
    "solver": _hyperparameters,
    "state": _state,
    "solution": _solution,
}
