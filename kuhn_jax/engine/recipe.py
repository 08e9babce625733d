"""One run as pure functions of flat lists of arrays, which is all that an engine sees of it.

constants = prepare(*inputs)
carry = [*start(*inputs, key), iterations, frozen]
carry = step(*constants, *carry)  # many times, with `tidy` when it is `due`; at each checkpoint:
frozen, *record = assess(*constants, *carry)
tables = policies(*constants, *carry)
"""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.core import table_passes, validity
from kuhn_jax.core.batch import is_key
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.evaluation import measure
from kuhn_jax.core.game import Game, prepared
from kuhn_jax.core.policy import Policy, as_policy, obeying, to_blocks
from kuhn_jax.engine.contract import check_step
from kuhn_jax.engine.hyperparameters import Hyperparameters
from kuhn_jax.engine.memo import built_once
from kuhn_jax.engine.metrics import Metrics
from kuhn_jax.engine.tracing import Trace

TIDY_EVERY = 256
KEY = jax.ShapeDtypeStruct((2,), np.uint32)
COUNTERS = (jax.ShapeDtypeStruct((), np.int32), jax.ShapeDtypeStruct((), bool))


class Setup(NamedTuple):
    """What a run is given.

    Attributes:
        target: the exploitability to freeze at; or a pytree that gives it for a game and blocks.
        offset: what was taken off player 0's payoffs, and is added to the value.
    """

    game: Game
    hyperparameters: Hyperparameters
    target: Any = None
    offset: Any = None
    metrics: Metrics = Metrics()


class Record(NamedTuple):
    """What is measured at a checkpoint."""

    iterations: Any
    value: Any
    nash_conv: Any
    metrics: tuple[Any, ...] = ()

    @classmethod
    def of(cls, arrays: Iterable[Any]) -> "Record":
        iterations, value, nash_conv, *metrics = arrays
        return cls(iterations, value, nash_conv, tuple(metrics))

    @property
    def arrays(self) -> list[Any]:
        return [*self[:3], *self.metrics]


class Form(NamedTuple):
    """A pytree's structure, with the shape and dtype of each leaf for one run."""

    structure: Any
    leaves: tuple[jax.ShapeDtypeStruct, ...]

    @classmethod
    def of(cls, tree: Any, batch_axes: int = 0) -> "Form":
        leaves, structure = jax.tree.flatten(tree)
        shapes = (jax.ShapeDtypeStruct(x.shape[batch_axes:], x.dtype) for x in leaves)
        return cls(structure, tuple(shapes))

    @property
    def arrays(self) -> list[Any]:
        """The leaves as engines hold them."""
        return [jax.eval_shape(jax.random.key_data, x) if is_key(x) else x for x in self.leaves]

    def build(self, arrays: Sequence[Any]) -> Any:
        """The pytree, from `plain_arrays`."""
        pairs = zip(arrays, self.leaves, strict=True)
        return self.structure.unflatten(
            jax.random.wrap_key_data(x, dtype=like.dtype) if is_key(like) else x
            for x, like in pairs
        )


def plain_arrays(tree: Any) -> list[Any]:
    """The leaves, with random keys as their words."""
    return [jax.random.key_data(x) if is_key(x) else x for x in jax.tree.leaves(tree)]


class Start:
    """`init`, which alone depends on the horizon."""

    def __init__(self, setup: Form, horizon: int) -> None:
        self.setup, self.horizon = setup, horizon
        self.trace = Trace.of(self, [*setup.arrays, KEY])

    def __call__(self, *arguments: Array) -> list[Array]:
        game, hyperparameters, *_ = self.setup.build(arguments[:-1])
        key = jax.random.wrap_key_data(arguments[-1], impl="threefry2x32")
        state = jax.tree.map(jnp.asarray, hyperparameters.solver.init(game, key, self.horizon))
        self.state = Form.of(state)
        return plain_arrays(state)


class Recipe:
    """Everything after `init`. A run that has met its target is frozen, and steps leave it be.

    A `shortcut` stands in for the solver's step. A recipe `in_loops` suits only one run at a time,
    on a CPU.
    """

    def __init__(self, setup: Form, state: Form, shortcut: Any, in_loops: bool) -> None:
        self.setup, self.state, self.shortcut, self.in_loops = setup, state, shortcut, in_loops
        self.records = 3 + len(setup.structure.unflatten(setup.leaves).metrics.each)
        self.prepare_trace = Trace.of(self.prepare, setup.arrays)
        self.arguments = [*self._constants.arrays, *state.arrays, *COUNTERS]
        self.step_trace = Trace.of(self.step, self.arguments)
        self.tidies = hasattr(
            setup.structure.unflatten(setup.leaves).hyperparameters.solver, "tidy"
        )

    @functools.cached_property
    def assess_trace(self) -> Trace:
        return Trace.of(self.assess, self.arguments)

    def prepare(self, *inputs: Array) -> list[Array]:
        setup = self.setup.build(inputs)
        game = (table_passes.prepared if self.in_loops else prepared)(setup.game)
        constants = jax.tree.map(jnp.asarray, setup._replace(game=game))
        self._constants = Form.of(constants)
        return plain_arrays(constants)

    def step(self, *arguments: Array) -> list[Array]:
        (game, hyperparameters, target, *_), state = self._build(arguments)
        solver, (iterations, frozen) = hyperparameters.solver, arguments[-2:]
        step = functools.partial(self.shortcut, solver) if self.shortcut else solver.step
        moved = jax.tree.map(jnp.asarray, step(game, state))
        if Form.of(moved) != self.state:
            check_step(solver, state, moved)
        arrays = [*plain_arrays(moved), iterations + 1]
        if target is not None:
            before = arguments[len(self._constants.leaves) : -1]
            arrays = [jnp.where(frozen, old, new) for old, new in zip(before, arrays)]
        return [*arrays, frozen]

    def due(self, *arguments: Array) -> list[Array]:
        iterations, frozen = arguments[-2:]
        return [(iterations & (TIDY_EVERY - 1) == 0) & ~frozen]

    def tidy(self, *arguments: Array) -> list[Array]:
        (_, hyperparameters, *_), state = self._build(arguments)
        solver: Any = hyperparameters.solver
        if Form.of(tidied := jax.tree.map(jnp.asarray, solver.tidy(state))) != self.state:
            check_step(solver, state, tidied)
        (due,), pairs = self.due(*arguments), zip(plain_arrays(tidied), plain_arrays(state))
        return [*(jnp.where(due, new, old) for new, old in pairs), *arguments[-2:]]

    def assess(self, *arguments: Array, with_policies: bool = False) -> list[Array]:
        (game, _, target, offset, metrics), state = self._build(arguments)
        blocks = to_blocks(game, policy := self._policy("policy", arguments))
        if self.in_loops:
            flaw, measured = table_passes.flaw(game, policy), table_passes.measure(game, policy)
        else:
            flaw, measured = validity.flaw(blocks), measure(game, blocks)
        value, nash_conv = (x + jnp.where(flaw <= validity.TOLERANCE, 0, jnp.nan) for x in measured)
        figures = (value if offset is None else value + offset, nash_conv)
        iterations, frozen = arguments[-2:]
        if target is not None:
            target = target(game, blocks) if callable(target) else target
            frozen |= nash_conv / game.players <= target
        last = functools.cache(lambda: self._policy("last_policy", arguments))
        record = Record(iterations, *figures, tuple(metrics(game, policy, last, state)))
        return [frozen, *record.arrays, *([*policy, *last()] if with_policies else [])]

    def policies(self, *arguments: Array) -> list[Array]:
        """Each player's policy, and then each one's last."""
        return [*self._policy("policy", arguments), *self._policy("last_policy", arguments)]

    def _build(self, arguments: Sequence[Array]) -> tuple[Setup, Any]:
        count = len(self._constants.leaves)
        return self._constants.build(arguments[:count]), self.state.build(arguments[count:-2])

    def _policy(self, name: str, arguments: Sequence[Array]) -> Policy:
        (game, hyperparameters, *_), state = self._build(arguments)
        method = getattr(solver := hyperparameters.solver, name, solver.policy)
        policy = as_policy(game, method(game, state), f"the solver's {name}")
        if any(own.ndim != 1 for own in policy):
            shapes = [own.shape for own in policy]
            raise InputError(f"the solver's {name} must be that of one run, not of shapes {shapes}")
        return obeying(game, [jnp.asarray(own).astype(float) for own in policy])


start_for = built_once(Start)
recipe_for = built_once(Recipe)
