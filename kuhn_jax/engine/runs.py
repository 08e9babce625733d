"""From what users pass to flat arrays with one leading axis of runs."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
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
from kuhn_jax.engine.recipe import (
    Carry,
    Form,
    Recipe,
    Setup,
    Start,
    made_for,
    plain_arrays,
    users_code,
)
from kuhn_jax.engine.state import State, has_stored_records, with_classes_of


@dataclasses.dataclass(frozen=True)
class Runs:
    """Runs that share a program. Arrays have one leading axis of runs.

    Attributes:
        inputs: the leaves of the `Setup`.
        keys: each run's random key, as two words.
        resumed: the state's arrays and the iterations behind them; none for a fresh start.
    """

    start: Start
    recipe: Recipe
    inputs: list[Any]
    keys: Any
    resumed: list[Any]

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, some: slice | np.ndarray) -> "Runs":
        inputs, resumed = ([x[some] for x in xs] for xs in (self.inputs, self.resumed))
        return Runs(self.start, self.recipe, inputs, self.keys[some], resumed)

    def extended(self, iterations: int) -> "Runs":
        """Resumed runs, once their solver has been told how many iterations are to come."""
        if not (self.resumed and hasattr(self.setup.hyperparameters.solver, "extend")):
            return self
        recipe, (*state, count) = self.recipe, self.resumed

        def extend(to_come: Any, *arrays: Any) -> list[Any]:
            inputs, state = arrays[: len(self.inputs)], arrays[len(self.inputs) :]
            solver = recipe.setup.build(inputs).hyperparameters.solver
            return plain_arrays(solver.extend(recipe.state.build(state), to_come))

        trace = Trace.of(extend, [np.int32(0), *recipe.setup.arrays, *recipe.state.arrays])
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
        return not (in_start or self.recipe.captured or checks.is_traced(arrays))

    @property
    def setup(self) -> Setup:
        return self.recipe.setup.build(self.inputs)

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
    setup: Setup, keys: Any, horizon: int, state: Any = None, xp: Any = np
) -> tuple[Runs, tuple[int, ...]]:
    """The runs that the arguments broadcast to, in JAX's precision, and their batch shape."""
    whole = Game(setup.game.shape, setup.game.numbers) if setup.game._operator else setup.game
    game, offsets = centred(whole)
    if (lost := underflows(whole)).any():
        game = with_nan_stakes(game, lost)
    setup = setup._replace(game=game, offset=None if offsets is None else offsets[..., 0])
    setup = _with_joint_play(setup, getattr(state, "_own", state))
    given: Any = (setup, keys, [])
    own = Setup(*map(batch.own_axes, setup))._replace(hyperparameters=setup.hyperparameters.axes)
    form = Form.of(jax.tree.map(_one_run, given[0], own))
    wanted = getattr(setup.hyperparameters.solver, "uses_horizon", True)
    code = users_code(form, is_concrete=xp is np)
    start = made_for(Start, code, form, horizon if wanted else 0)

    state_form = start.state
    if state is not None:
        state_form, resumed = _resumed(state, setup, start.state)
        given = (*given[:2], resumed)
    like = [*state_form.arrays, _one_run(np.int32(0), 0)][: len(given[2])]
    axes = (own, 1, [len(x.shape) for x in like])
    shape = batch.batch_shape(given, axes)
    if math.prod(shape) == 0:
        raise InputError(f"there is nothing to solve: the batch has shape {shape}")
    with np.errstate(over="ignore"):  # a number too large for float32 fails its own run
        setup, keys, resumed = batch.flatten(given, axes, shape, xp)
    resumed = [x.astype(own.dtype, copy=False) for x, own in zip(resumed, like)]
    recipe = made_for(Recipe, code, form, state_form)
    return Runs(start, recipe, plain_arrays(setup), keys, resumed), shape


def _with_joint_play(setup: Setup, state: Any) -> Setup:
    """With the solver made to sum over its iterates, if a metric needs that or the state has it."""
    solver, is_asked = setup.hyperparameters.solver, any(x.of_play for x in setup.metrics.each)
    if is_asked and state is not None and not isinstance(state, JointState):
        raise InputError("cce_gap counts every iterate, so the run behind this state needs it too")
    if isinstance(solver, JointPlay) or not (is_asked or isinstance(state, JointState)):
        return setup
    return setup._replace(hyperparameters=setup.hyperparameters.wrapped(JointPlay))


def _one_run(leaf: Any, own: int) -> jax.ShapeDtypeStruct:
    shape = np.shape(leaf)
    return jax.ShapeDtypeStruct(shape[len(shape) - own :], batch.traced_dtype(leaf))


def _resumed(state: Any, setup: Setup, fresh: Form) -> tuple[Form, list[Any]]:
    """A state's form and arrays. One that is a solver's bare state counts by its `iteration`."""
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
    return Form(jax.tree.structure(state), fresh.leaves), [*plain_arrays(state), iterations]


def _fits(state: Any, fresh: Form) -> bool:
    """Whether a state is a batch of those that the solver starts from."""
    leaves, structure = jax.tree.flatten(state)
    if has_stored_records(state) or _kinds(structure) != _kinds(fresh.structure):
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


def _kinds(structure: Any) -> Any:
    """The names of the outermost fields, which a class that is defined again keeps."""
    return getattr((structure.node_data() or [None])[0], "_fields", None)


def key_words(seed: Any) -> Any:
    """Seeds or keys as pairs of uint32, so that a seed means the same in either precision."""
    if isinstance(seed, list | tuple) and seed and all(map(_holds_keys, jax.tree.leaves(seed))):
        return jnp.stack([key_words(keys) for keys in seed])
    if batch.is_key(seed):
        if (words := jax.random.key_data(seed)).shape[-1] != 2:
            raise checks.ArgumentError(f"seed must be a threefry key, not {seed.dtype}", "seed")
        return words
    if _holds_keys(seed):
        return seed
    return from_seeds(jnp.asarray(seed) if checks.is_traced(seed) else _checked(seed))


def _holds_keys(array: Any) -> bool:
    """Whether it has keys of `jax.random.key`, or the pairs of words of `jax.random.PRNGKey`."""
    is_words = getattr(array, "dtype", None) == np.uint32 and array.shape[-1:] == (2,)
    return is_words or batch.is_key(array)


def from_seeds(seeds: Any) -> Any:
    xp = np if isinstance(seeds, np.ndarray) else jnp
    return xp.stack([xp.zeros_like(seeds), seeds], -1).astype(np.uint32)


def _checked(seed: Any) -> np.ndarray:
    try:
        array = np.asarray(seed)
        valid = array.dtype.kind in "iu" and bool(((array >= 0) & (array < 2**32)).all())
    except (TypeError, ValueError):
        valid = False
    if not valid:
        raise checks.ArgumentError(
            f"seed must be whole numbers from 0 to 2**32 - 1, or keys, not {seed!r}", "seed"
        )
    return array
