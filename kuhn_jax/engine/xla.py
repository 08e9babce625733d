"""The XLA engine: a loop as one JAX function of many runs. It takes any step, on any device."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from kuhn_jax.compiler import closures
from kuhn_jax.compiler.programs import Function, Loop
from kuhn_jax.compiler.tracing import Trace
from kuhn_jax.core import checks
from kuhn_jax.core.shape import Shape
from kuhn_jax.engine import runs_last
from kuhn_jax.engine.devices import tile_lanes
from kuhn_jax.engine.memo import built_once
from kuhn_jax.engine.protocol import Advanced, Arrays, Relaunched, Running, before_any_step
from kuhn_jax.engine.pytree_layout import PytreeLayout
from kuhn_jax.engine.run_data import Carry
from kuhn_jax.engine.schedule import Legs, legs_through
from kuhn_jax.engine.traced_solver import TIDY_EVERY, Start, TracedSolver

if TYPE_CHECKING:
    from kuhn_jax.engine.runs import Runs

# XLA leaves half of an AVX-512 register idle unless asked.
_OPTIONS: dict[str, Any] = {"cpu": {"xla_cpu_prefer_vector_width": 512}}


def mapped(function: Function, arguments: Arrays) -> Arrays:
    return jax.vmap(function.trace)(*arguments)


_mapped = jax.jit(mapped, static_argnums=0)


def for_each_run(trace: Trace, arguments: Arrays) -> Arrays:
    """A function of one run, for all of them. It may have closed over traced values."""
    if checks.is_traced(arguments) or closures.captured_by([trace]):
        # A program that is remembered by what it computes may hold another custom derivative.
        return jax.vmap(trace)(*arguments)
    return _mapped(Function(trace), arguments)


def advance(loop: Loop, platform: str, inputs: Arrays, carry: Arrays, legs: Legs) -> Advanced:
    """Run the legs. They are data, so one program serves any number of iterations."""
    assess: Any = jax.vmap(loop.assess)
    if runs_last.suits(loop.assess):
        assess = functools.partial(runs_last.once, loop.assess, platform)
    repeat = functools.partial(_repeat, loop, platform)
    return _through_legs(loop, repeat, jax.jit(assess), inputs, carry, legs)


def advance_reversibly(loop: Loop, inputs: Arrays, carry: Arrays, legs: Legs) -> Advanced:
    """As `advance`, in a form that JAX can differentiate, with memory for about 2√n of n steps.

    A loop of unknown length cannot be reversed. So the legs are cut to at most √n steps, and each
    takes that many, of which some do nothing.
    """
    stops = np.cumsum(legs.steps)
    longest = max(math.isqrt(stops[-1]), 1)
    cuts = np.union1d(stops, np.arange(longest, stops[-1], longest))

    def repeat(constants: Arrays, carry: Arrays, steps: Array) -> Arrays:
        def step(carry: Arrays) -> Arrays:
            carry = jax.vmap(loop.step)(*constants, *carry)
            return jax.vmap(loop.tidy)(*constants, *carry) if loop.tidy else carry

        def step_unless_done(taken: Array, carry: Arrays) -> Arrays:
            return lax.cond(taken < steps, step, lambda carry: carry, carry)

        return lax.fori_loop(0, longest, step_unless_done, carry)

    short = legs_through(cuts, stops[legs.measured], 0)
    found = _through_legs(loop, repeat, jax.vmap(loop.assess), inputs, carry, short)
    return found._replace(records=[x[:, np.searchsorted(cuts, stops)] for x in found.records])


def _through_legs(
    loop: Loop,
    repeat: Callable[[Arrays, Arrays, Array], Arrays],
    assess: Callable[..., Arrays],
    inputs: Arrays,
    carry: Arrays,
    legs: Legs,
) -> Advanced:
    """Prepare, take each leg with `repeat` and perhaps `assess`, and finish."""
    runs = len(carry[0])
    constants = jax.vmap(loop.prepare, axis_size=runs)(*inputs)

    def skip(*arguments: Array) -> Arrays:
        frozen = Carry.of(arguments[len(constants) :]).frozen
        return [frozen, *(jnp.zeros((runs, *x.shape), x.dtype) for x in loop.records)]

    @functools.partial(jax.checkpoint, prevent_cse=False)
    def take(carry: Arrays, leg: Legs) -> tuple[Arrays, Arrays]:
        steps = jnp.where(Carry.of(carry).frozen.all(), 0, leg.steps)
        carry = repeat(constants, carry, steps)
        frozen, *record = lax.cond(leg.measured, assess, skip, *constants, *carry)
        return Carry.of(carry)._replace(frozen=frozen).arrays, record

    carry, records = lax.scan(take, list(carry), legs)
    return Advanced(carry, jax.vmap(loop.finish)(*constants, *carry), [x.T for x in records])


class _Underway(NamedTuple):
    carry: Arrays
    steps_left: Array


def _repeat(loop: Loop, platform: str, constants: Arrays, carry: Arrays, steps: Array) -> Arrays:
    """Take so many steps, and tidy the runs whenever one of them is due."""

    def stepped(carry: Arrays, steps: Array) -> Arrays:
        if runs_last.suits(loop.step):
            return runs_last.repeat(loop.step, platform, constants, carry, steps)
        return runs_last.iterate(
            lambda xs: jax.vmap(loop.step)(*constants, *xs), carry, steps, platform
        )

    tidy = loop.tidy
    if tidy is None:
        return stepped(carry, steps)

    def until_tidy(place: _Underway) -> _Underway:
        counted = Carry.of(place.carry)
        since_tidy = jnp.where(counted.frozen, 0, counted.iterations % TIDY_EVERY).max()
        steps = jnp.minimum(place.steps_left, TIDY_EVERY - since_tidy)
        tidied = jax.vmap(tidy)(*constants, *stepped(place.carry, steps))
        return _Underway(tidied, place.steps_left - steps)

    end = lax.while_loop(lambda place: place.steps_left > 0, until_tidy, _Underway(carry, steps))
    return end.carry


@dataclasses.dataclass(frozen=True)
class Xla:
    """Launches programs that are compiled for one device and one number of lanes."""

    device: Any
    name: ClassVar[str] = "xla"
    fixed_lanes: ClassVar[bool] = True

    def lanes(self, shape: Shape, runs: int, workers: int) -> int:
        return tile_lanes(shape, runs, self.device, workers)

    def begin(self, runs: "Runs", carry: Carry | None) -> Running:
        *inputs, keys = jax.device_put([*runs.inputs, runs.keys], self.device)
        if carry is None:
            carry = before_any_step(self.start(runs.start, [*inputs, keys]), len(runs))
        return Relaunched.at(carry, functools.partial(self.advance, runs.traced_solver, inputs))

    def start(self, start: Start, arguments: Arrays) -> Arrays:
        return launch(self.device, mapped, (start.function,), arguments)

    def advance(self, traced: TracedSolver, inputs: Arrays, carry: Arrays, legs: Legs) -> Advanced:
        return launch(
            self.device, advance, (traced.loop, self.device.platform), inputs, carry, legs
        )


def launch(device: Any, function: Callable[..., Any], static: tuple, *arguments: Any) -> Any:
    """`function(*static, *arguments)` on the device."""
    return compiled(device, function, static, PytreeLayout.of(arguments))(*arguments)


@built_once
def compiled(
    device: Any, function: Callable[..., Any], static: tuple, arguments: PytreeLayout
) -> Any:
    place = jax.sharding.make_single_device_sharding(device)
    abstract = arguments.structure.unflatten(x.update(sharding=place) for x in arguments.leaves)
    lowered = jax.jit(function, static_argnums=range(len(static))).lower(*static, *abstract)
    return lowered.compile(_OPTIONS.get(device.platform))
