"""From what users pass to flat arrays with one leading axis of runs."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from kuhn_jax.compiler import closures
from kuhn_jax.compiler.tracing import Trace
from kuhn_jax.core import batch, checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game, centred
from kuhn_jax.core.policy import adopted
from kuhn_jax.core.shape import Shape
from kuhn_jax.core.underflow import underflows, with_nan_stakes
from kuhn_jax.engine import xla
from kuhn_jax.engine.joint_play import JointPlay, JointState
from kuhn_jax.engine.outlines import outlined
from kuhn_jax.engine.pytree_layout import PytreeLayout, plain_arrays
from kuhn_jax.engine.retracing import BUILT_IN, made_for, users_code
from kuhn_jax.engine.run_data import ITERATIONS, Carry, Setup
from kuhn_jax.engine.state import State, has_stored_records, with_classes_of
from kuhn_jax.engine.traced_solver import Start, TracedSolver

_AXES_OF_A_KEY = 1


@dataclasses.dataclass(frozen=True)
class Runs:
    """Runs that share a program. Arrays have one leading axis of runs.

    Attributes:
        inputs: the leaves of the `Setup`.
        keys: each run's random key, as two words.
        resumed: the state's arrays and the iterations behind them; none for a fresh start.
    """

    start: Start
    traced_solver: TracedSolver
    inputs: list[Any]
    keys: Any
    resumed: list[Any]

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, some: slice | np.ndarray) -> "Runs":
        inputs = [array[some] for array in self.inputs]
        resumed = [array[some] for array in self.resumed]
        return Runs(self.start, self.traced_solver, inputs, self.keys[some], resumed)

    def extended(self, iterations: int) -> "Runs":
        """Resumed runs, once their solver has been told how many iterations are to come."""
        if not (self.resumed and hasattr(self.setup.hyperparameters.solver, "extend")):
            return self
        traced = self.traced_solver
        *state, count = self.resumed

        def extend(to_come: Any, *arrays: Any) -> list[Any]:
            inputs = arrays[: len(self.inputs)]
            state = arrays[len(self.inputs) :]
            solver = traced.setup.build(inputs).hyperparameters.solver
            return plain_arrays(solver.extend(traced.state.build(state), to_come))

        trace = Trace.of(extend, [np.int32(0), *traced.setup.arrays, *traced.state.arrays])
        to_come = np.full(len(self), iterations, np.int32)
        state = xla.for_each_run(trace, [to_come, *self.inputs, *state])
        if isinstance(count, np.ndarray) and not checks.is_traced(state):
            state = jax.device_get(state)
        return dataclasses.replace(self, resumed=[*state, count])

    @property
    def is_concrete(self) -> bool:
        """Whether no value is traced, not even one that the user's code closes over."""
        in_start = closures.captured_by([self.start.function.trace])
        arrays = (self.inputs, self.keys, self.resumed)
        return not (in_start or self.traced_solver.captured or checks.is_traced(arrays))

    @property
    def setup(self) -> Setup:
        return self.traced_solver.setup.build(self.inputs)

    @functools.cached_property
    def shape(self) -> Shape:
        return self.setup.game.shape

    @functools.cached_property
    def target(self) -> Any:
        """Each run's target, if that is a number; otherwise None."""
        target = self.setup.target
        return None if callable(target) else target

    @property
    def resumed_carry(self) -> Carry | None:
        """None for a fresh start."""
        return Carry.of([*self.resumed, np.zeros(len(self), bool)]) if self.resumed else None


def flatten_runs(
    setup: Setup, keys: Any, horizon: int, state: Any = None, xp: Any = np, outline: bool = False
) -> tuple[Runs, tuple[int, ...]]:
    """The runs that the arguments broadcast to, in JAX's precision, and their batch shape.

    With `outline`, fresh runs of a built-in solver are traced only if needed: see `outlines`.
    """
    setup = _with_joint_play(_with_centred_game(setup), state)
    own_axes = Setup(*map(batch.own_axes, setup))
    own_axes = own_axes._replace(hyperparameters=setup.hyperparameters.axes)
    layout = PytreeLayout.of(jax.tree.map(_one_run, setup, own_axes))
    code = users_code(layout, is_concrete=xp is np)
    uses_horizon = getattr(setup.hyperparameters.solver, "uses_horizon", True)
    horizon = horizon if uses_horizon else 0

    resumed, resumed_like = list[Any](), list[Any]()
    if outline and code == BUILT_IN and state is None:
        start, traced = outlined(layout, horizon)
    else:
        start = made_for(Start, code, layout, horizon)
        state_layout = start.state
        if state is not None:
            state_layout, resumed = _resumed(state, setup, start.state)
            resumed_like = [*state_layout.arrays, ITERATIONS]
        traced = made_for(TracedSolver, code, layout, state_layout)

    given = (setup, keys, resumed)
    axes = (own_axes, _AXES_OF_A_KEY, [len(like.shape) for like in resumed_like])
    batch_shape = batch.batch_shape(given, axes)
    if math.prod(batch_shape) == 0:
        raise InputError(f"there is nothing to solve: the batch has shape {batch_shape}")
    with np.errstate(over="ignore"):  # A number too large for float32 fails only its own run.
        setup, keys, resumed = batch.flatten(given, axes, batch_shape, xp)
    resumed = [array.astype(like.dtype, copy=False) for array, like in zip(resumed, resumed_like)]
    return Runs(start, traced, plain_arrays(setup), keys, resumed), batch_shape


def _with_centred_game(setup: Setup) -> Setup:
    """With any large constant moved from the payoffs to the `offset`.

    A game whose payoffs are all too small for the precision gets NaN for them, so its run fails.
    """
    whole = Game(setup.game.shape, setup.game.numbers) if setup.game._operator else setup.game
    game, offsets = centred(whole)
    is_lost = underflows(whole)
    if is_lost.any():
        game = with_nan_stakes(game, is_lost)
    return setup._replace(game=game, offset=None if offsets is None else offsets[..., 0])


def _with_joint_play(setup: Setup, state: Any) -> Setup:
    """With the solver made to sum over its iterates, if a metric needs that or the state has it."""
    state = state._own if isinstance(state, State) else state
    solver = setup.hyperparameters.solver
    is_asked = any(metric.of_play for metric in setup.metrics.each)
    if is_asked and state is not None and not isinstance(state, JointState):
        raise InputError("cce_gap counts every iterate, so the run behind this state needs it too")
    if isinstance(solver, JointPlay) or not (is_asked or isinstance(state, JointState)):
        return setup
    return setup._replace(hyperparameters=setup.hyperparameters.wrapped(JointPlay))


def _one_run(leaf: Any, own: int) -> jax.ShapeDtypeStruct:
    """The shape and dtype of a leaf for one run, if so many of its last axes are its `own`."""
    shape = np.shape(leaf)
    return jax.ShapeDtypeStruct(shape[len(shape) - own :], batch.traced_dtype(leaf))


def _resumed(state: Any, setup: Setup, fresh: PytreeLayout) -> tuple[PytreeLayout, list[Any]]:
    """A state's layout and arrays. One that is a solver's bare state counts by its `iteration`."""
    if isinstance(state, State):
        state, iterations = state._own, state._iterations
    else:
        iterations = getattr(state, "iteration", 0)
    state = with_classes_of(fresh.shapes, adopted(setup.game, state, "state"))
    if not _fits(state, fresh):
        from kuhn_jax.migrations import states  # An earlier release may have stored it.

        state = states.upgraded(state, setup.game, setup.hyperparameters.solver, fresh.shapes)
    if not _fits(state, fresh):
        raise InputError("state does not come from this solver on a game of this shape")
    return PytreeLayout(jax.tree.structure(state), fresh.leaves), [*plain_arrays(state), iterations]


def _fits(state: Any, fresh: PytreeLayout) -> bool:
    """Whether a state is a batch of those that the solver starts from."""
    leaves, structure = jax.tree.flatten(state)
    if has_stored_records(state) or _outer_fields(structure) != _outer_fields(fresh.structure):
        return False
    return are_batches_of(leaves, fresh.leaves)


def are_batches_of(arrays: Sequence[Any], wanted: Sequence[Any]) -> bool:
    """Whether each array has the shape that is wanted, after any batch axes."""
    if len(arrays) != len(wanted):
        return False
    for array, like in zip(arrays, wanted):
        batch_axes = max(np.ndim(array) - len(like.shape), 0)
        if np.shape(array)[batch_axes:] != like.shape:
            return False
    return True


def _outer_fields(structure: Any) -> Any:
    """The names of the outermost fields, which a class that is defined again keeps."""
    if structure.node_data() is None:
        return None
    kind, _ = structure.node_data()
    return getattr(kind, "_fields", None)
