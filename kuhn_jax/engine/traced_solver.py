"""One run as pure functions of flat lists of arrays, which is all that an engine sees of it.

`Start` gives the first state, and `TracedSolver` the loop that goes on from it. What that loop
hands from one step to the next is its `Carry`.
"""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from kuhn_jax.compiler import closures
from kuhn_jax.compiler.programs import Function, Loop
from kuhn_jax.compiler.tracing import Trace
from kuhn_jax.core import validity
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.evaluation import Figures
from kuhn_jax.core.game import Game, operator
from kuhn_jax.core.policy import Policy, as_policy, obeying
from kuhn_jax.engine.memo import compiling
from kuhn_jax.engine.metrics import Effort
from kuhn_jax.engine.pytree_layout import PytreeLayout, plain_arrays
from kuhn_jax.engine.run_data import COUNTERS, Carry, Record, Setup
from kuhn_jax.engine.step_check import check_step
from kuhn_jax.solvers import running_sum
from kuhn_jax.solvers.minimizer import RegretMinimizer

TIDY_EVERY = 256
KEY = jax.ShapeDtypeStruct((2,), np.uint32)


class Start:
    """The solver's `init`, which alone depends on the horizon.

    Attributes:
        function: it takes the setup's arrays and then the key, and gives the state's arrays.
        state: the layout of that state.
    """

    def __init__(self, setup: PytreeLayout, horizon: int) -> None:
        self.setup, self.horizon = setup, horizon
        self.function = Function(Trace.of(self._state, [*setup.arrays, KEY]))

    def _state(self, *arguments: Array) -> list[Array]:
        *inputs, words = arguments
        setup = self.setup.build(inputs)
        key = jax.random.wrap_key_data(words, impl="threefry2x32")
        state = setup.hyperparameters.solver.init(setup.game, key, self.horizon)
        state = jax.tree.map(jnp.asarray, state)
        self.state = PytreeLayout.of(state)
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
        game = self.setup.game
        method = getattr(self.solver, name, self.solver.policy)
        policy = as_policy(game, method(game, self.state), f"the solver's {name}")
        if any(own.ndim != 1 for own in policy):
            shapes = [own.shape for own in policy]
            raise InputError(f"the solver's {name} must be that of one run, not of shapes {shapes}")
        return obeying(game, [jnp.asarray(own).astype(float) for own in policy])


class TracedSolver:
    """Everything after `init`, as the functions of a `Loop`.

    Each but `prepare` takes the constants that `prepare` gave, and then the carry. A run that has
    met its target is frozen, and steps leave it as it is.
    """

    def __init__(self, setup: PytreeLayout, state: PytreeLayout) -> None:
        self.setup, self.state = setup, state
        metrics = setup.shapes.metrics.each
        self.records = len(Record(0, 0, 0, metrics).arrays)  # how many arrays a measurement has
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
        """What no iteration changes: the setup, with the game's payoff operator."""
        setup = self.setup.build(inputs)
        game = dataclasses.replace(setup.game, _operator=_operator_of(setup.game))
        constants = jax.tree.map(jnp.asarray, setup._replace(game=game))
        self._constants = PytreeLayout.of(constants)
        return plain_arrays(constants)

    def step(self, *arguments: Array) -> list[Array]:
        run = self._run(arguments)
        state = self._checked(run, run.solver.step(run.setup.game, run.state))
        moved = run._replace(state=state, iterations=run.iterations + 1)
        if run.setup.target is None:
            return moved.carry
        return [jnp.where(run.frozen, old, new) for old, new in zip(run.carry, moved.carry)]

    def due(self, *arguments: Array) -> list[Array]:
        """Whether it is time to `tidy`."""
        run = self._run(arguments)
        since_tidy = run.iterations & (TIDY_EVERY - 1)  # The remainder, without a division.
        return [(since_tidy == 0) & ~run.frozen]

    def tidy(self, *arguments: Array) -> list[Array]:
        """The carry after the solver's work that can wait, if that is due."""
        run = self._run(arguments)
        (due,) = self.due(*arguments)
        if not hasattr(run.solver, "tidy"):
            return Carry(_with_sums_tidied(due, run.state), run.iterations, run.frozen).arrays
        tidied = run._replace(state=self._checked(run, run.solver.tidy(run.state)))
        return [jnp.where(due, new, old) for old, new in zip(run.carry, tidied.carry)]

    def assess(self, *arguments: Array) -> list[Array]:
        """Whether the run is frozen from now on, and then its `Record`."""
        run = self._run(arguments)
        game, target = run.setup.game, run.setup.target
        policy = run.policy()
        value, nash_conv = _figures(run, policy)
        if run.setup.offset is not None:
            value += run.setup.offset
        frozen = run.frozen
        if callable(target):
            target = target(game, policy)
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
        count = len(self._constants.leaves)
        setup = self._constants.build(arguments[:count])
        carry = Carry.of(arguments[count:])
        return _Run(setup, self.state.build(carry.state), carry.iterations, carry.frozen)

    def _checked(self, run: _Run, state: Any) -> Any:
        state = jax.tree.map(jnp.asarray, state)
        if PytreeLayout.of(state) != self.state:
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


# These three call none of the user's code, so JAX may keep their traces from one call to the next.

_operator_of = jax.jit(operator)


@jax.jit
def _with_sums_tidied(due: Array, state: Any) -> list[Array]:
    pairs = zip(plain_arrays(state), plain_arrays(running_sum.tidy_all(state)))
    return [jnp.where(due, new, old) for old, new in pairs]


@jax.jit
def _flaw_and_figures(game: Game, policy: Policy) -> tuple[Array, Figures]:
    return game.shape.passes.flaw(policy), game.shape.passes.measure(game, policy)


def is_built_in(setup: PytreeLayout) -> bool:
    """Whether runs with this setup call none of the user's code."""
    return setup.shapes.hyperparameters.is_built_in and setup.shapes.metrics.are_built_in
