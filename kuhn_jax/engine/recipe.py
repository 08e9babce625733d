"""One run as pure functions of flat lists of arrays, which is all that an engine sees of it.

`Start` gives the first state, and `Recipe` the loop that goes on from it. What that loop hands from
one step to the next is its `Carry`.

A user's code can read anything, and so can change unseen between two calls. It is therefore traced
afresh at every call, and all that is built from it is remembered by what it traced to.
"""

import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.compiler import closures
from kuhn_jax.compiler.programs import Function, Loop
from kuhn_jax.compiler.tracing import Trace
from kuhn_jax.core import validity
from kuhn_jax.core.batch import is_key
from kuhn_jax.core.checks import float_dtype
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.evaluation import Figures
from kuhn_jax.core.game import Game, prepared
from kuhn_jax.core.policy import Policy, as_policy, obeying, to_blocks
from kuhn_jax.engine.hyperparameters import Hyperparameters
from kuhn_jax.engine.memo import built_once, compiling
from kuhn_jax.engine.metrics import Effort, Metrics
from kuhn_jax.engine.step_check import check_step
from kuhn_jax.solvers import running_sum
from kuhn_jax.solvers.minimizer import RegretMinimizer

Traced = TypeVar("Traced")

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


class Carry(NamedTuple):
    """The state's arrays, the count of iterations, and whether the run has met its target."""

    state: list[Any]
    iterations: Any
    frozen: Any

    @classmethod
    def of(cls, arrays: Iterable[Any]) -> "Carry":
        *state, iterations, frozen = arrays
        return cls(state, iterations, frozen)

    @property
    def arrays(self) -> list[Any]:
        return [*self.state, self.iterations, self.frozen]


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
        return [self.iterations, self.value, self.nash_conv, *self.metrics]

    def columns(self, chosen: np.ndarray) -> "Record":
        """Some measurements, by position, where the arrays are `[run, measurement]`."""
        return Record.of(array[:, chosen] for array in self.arrays)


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

    @property
    def shapes(self) -> Any:
        """The pytree, with shapes for leaves."""
        return self.structure.unflatten(self.leaves)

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
    """`init`, which alone depends on the horizon. It takes the inputs, and then the key."""

    def __init__(self, setup: Form, horizon: int) -> None:
        self.setup, self.horizon = setup, horizon
        self.function = Function(Trace.of(self._state, [*setup.arrays, KEY]))

    def _state(self, *arguments: Array) -> list[Array]:
        *inputs, words = arguments
        setup, key = self.setup.build(inputs), jax.random.wrap_key_data(words, impl="threefry2x32")
        state = setup.hyperparameters.solver.init(setup.game, key, self.horizon)
        state = jax.tree.map(jnp.asarray, state)
        self.state = Form.of(state)
        return plain_arrays(state)


class _Run(NamedTuple):
    """The arguments of a step, as what they stand for."""

    setup: Setup
    state: Any
    iterations: Array
    frozen: Array

    @property
    def solver(self) -> Any:
        return self.setup.hyperparameters.solver

    @property
    def carry(self) -> list[Array]:
        return Carry(plain_arrays(self.state), self.iterations, self.frozen).arrays

    def policy(self, name: str = "policy") -> Policy:
        """What the solver's method of this name gives, with the game's locks."""
        game, method = self.setup.game, getattr(self.solver, name, self.solver.policy)
        policy = as_policy(game, method(game, self.state), f"the solver's {name}")
        if any(own.ndim != 1 for own in policy):
            shapes = [own.shape for own in policy]
            raise InputError(f"the solver's {name} must be that of one run, not of shapes {shapes}")
        return obeying(game, [jnp.asarray(own).astype(float) for own in policy])


class Recipe:
    """Everything after `init`. A run that has met its target is frozen, and steps leave it be."""

    def __init__(self, setup: Form, state: Form) -> None:
        self.setup, self.state = setup, state
        self.records = len(Record(0, 0, 0).arrays) + len(setup.shapes.metrics.each)
        self._prepare = Trace.of(self.prepare, setup.arrays)
        self._arguments = [*self._constants.arrays, *state.arrays, *COUNTERS]
        self.step_function = Function(Trace.of(self.step, self._arguments))

    @functools.cached_property
    def loop(self) -> Loop:
        def traced(method: Any) -> Trace:
            return Trace.of(method, self._arguments)

        has_tidy = hasattr(self.setup.shapes.hyperparameters.solver, "tidy")
        tidies = has_tidy or running_sum.is_in(self.state.shapes)
        with compiling():
            return Loop(
                prepare=self._prepare,
                step=self.step_function.trace,
                assess=traced(self.assess),
                finish=traced(self.policies),
                due=traced(self.due) if tidies else None,
                tidy=traced(self.tidy) if tidies else None,
            )

    @functools.cached_property
    def captured(self) -> list[Any]:
        """The traced values that the user's code closes over."""
        if is_built_in(self.setup):
            return []
        return closures.captured_by(self.loop.parts.values())

    @functools.cached_property
    def open_loop(self) -> Loop:
        """The loop with the `captured` values as its first inputs."""
        return closures.opened_loop(self.loop, self.captured)

    def prepare(self, *inputs: Array) -> list[Array]:
        setup = self.setup.build(inputs)
        constants = jax.tree.map(jnp.asarray, setup._replace(game=prepared(setup.game)))
        self._constants = Form.of(constants)
        return plain_arrays(constants)

    def step(self, *arguments: Array) -> list[Array]:
        run = self._run(arguments)
        state = self._checked(run, run.solver.step(run.setup.game, run.state))
        moved = run._replace(state=state, iterations=run.iterations + 1)
        if run.setup.target is None:
            return moved.carry
        return [jnp.where(run.frozen, old, new) for old, new in zip(run.carry, moved.carry)]

    def due(self, *arguments: Array) -> list[Array]:
        run = self._run(arguments)
        since_tidy = run.iterations & (TIDY_EVERY - 1)  # The remainder, without a division.
        return [(since_tidy == 0) & ~run.frozen]

    def tidy(self, *arguments: Array) -> list[Array]:
        run, (due,) = self._run(arguments), self.due(*arguments)
        tidy = getattr(run.solver, "tidy", running_sum.tidy_all)
        tidied = run._replace(state=self._checked(run, tidy(run.state)))
        return [jnp.where(due, new, old) for old, new in zip(run.carry, tidied.carry)]

    def assess(self, *arguments: Array) -> list[Array]:
        run = self._run(arguments)
        game, target = run.setup.game, run.setup.target
        policy = run.policy()
        value, nash_conv = _figures(run, policy)
        if run.setup.offset is not None:
            value += run.setup.offset
        frozen = run.frozen
        if callable(target):
            target = target(game, to_blocks(game, policy))
        if target is not None:
            frozen |= nash_conv / game.players <= target
        last_policy = functools.cache(lambda: run.policy("last_policy"))
        more = run.setup.metrics(game, policy, last_policy, Effort(run.state, run.iterations))
        return [frozen, *Record(run.iterations, value, nash_conv, tuple(more)).arrays]

    def policies(self, *arguments: Array) -> list[Array]:
        """Each player's policy, and then each one's last. A large game's last is left for later."""
        run = self._run(arguments)
        if run.setup.game.shape.is_large:
            return [*run.policy()]
        return [*run.policy(), *run.policy("last_policy")]

    def _run(self, arguments: Sequence[Array]) -> _Run:
        *arrays, iterations, frozen = arguments
        count = len(self._constants.leaves)
        setup, state = self._constants.build(arrays[:count]), self.state.build(arrays[count:])
        return _Run(setup, state, iterations, frozen)

    def _checked(self, run: _Run, state: Any) -> Any:
        state = jax.tree.map(jnp.asarray, state)
        if Form.of(state) != self.state:
            check_step(run.solver, run.state, state)
        return state


def _figures(run: _Run, policy: Policy) -> Figures:
    """The value and NashConv of the run's policy. They are NaN if it is not probabilities."""
    if isinstance(run.solver, RegretMinimizer):
        figures = run.solver.measure(run.setup.game, run.state)
        if figures is not None:
            return figures
    flaw, figures = _flaw_and_figures(run.setup.game, policy)
    spoiler = jnp.where(flaw <= validity.TOLERANCE, 0, jnp.nan)
    return Figures(figures.value + spoiler, figures.nash_conv + spoiler)


@jax.jit
def _flaw_and_figures(game: Game, policy: Policy) -> tuple[Array, Figures]:
    """This is none of the user's code, so JAX may keep its trace from one call to the next."""
    return game.shape.passes.flaw(policy), game.shape.passes.measure(game, policy)


def is_built_in(setup: Form) -> bool:
    """Whether runs with this setup call none of the user's code."""
    return setup.shapes.hyperparameters.is_built_in and setup.shapes.metrics.are_built_in


def users_code(setup: Form, is_concrete: bool) -> Hashable | None:
    """A key that changes whenever the user's code does; or None, if only whole traces can tell.

    A local rule is far quicker to trace than the solver around it. But its trace does not show its
    custom derivatives, so it only serves runs that are concrete.
    """
    if is_built_in(setup):
        return ()
    solver, metrics = setup.shapes.hyperparameters.solver, setup.shapes.metrics
    is_local_rule = type(solver) is RegretMinimizer and solver.warm is None
    if not (is_concrete and is_local_rule and metrics.are_built_in):
        return None

    def try_out(t: Array, *inputs: Array) -> list[Array]:
        game, hyperparameters, *_ = setup.build(inputs)
        return hyperparameters.solver.try_users_code(game, t)

    with compiling():
        trace = Trace.of(try_out, [jax.ShapeDtypeStruct((), float_dtype()), *setup.arrays])
    return None if closures.captured_by([trace]) else trace.fingerprint


def made_for(kind: Callable[..., Traced], code: Hashable | None, *arguments: Hashable) -> Traced:
    """A `Start` or a `Recipe`: an earlier one with the same `users_code`, or else a new one."""
    if code is not None:
        return _remembered(kind, code, *arguments)
    with compiling():
        return kind(*arguments)


_remembered = built_once(lambda kind, code, *arguments: kind(*arguments))
