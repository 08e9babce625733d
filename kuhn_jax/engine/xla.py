"""The XLA engine: a recipe as one JAX function of lanes. It takes any step, on any device."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jax import Array, lax

from kuhn_jax.core.shape import Shape
from kuhn_jax.engine import lanes
from kuhn_jax.engine.devices import tile_lanes
from kuhn_jax.engine.memo import built_once
from kuhn_jax.engine.recipe import TIDY_EVERY, Form, Recipe, Start, recipe_for
from kuhn_jax.engine.schedule import Legs

Arrays = list[Any]
"""Each has one leading axis of lanes."""

# XLA leaves half of an AVX-512 register idle unless asked.
_OPTIONS: dict[str, Any] = {"cpu": {"xla_cpu_prefer_vector_width": 512}}


def start(start: Start, arguments: Arrays) -> Arrays:
    return jax.vmap(start)(*arguments)


def advance(
    recipe: Recipe, platform: str, longest: int, inputs: Arrays, carry: Arrays, legs: Legs
) -> tuple[Arrays, Arrays, Arrays]:
    """Run the legs; return the carry, the record as `[lane, leg]` arrays, and the policies.

    The legs are data, so one program serves any number of iterations. Only reverse-mode
    differentiation needs to know the `longest` of them.
    """
    size = len(carry[-1])
    constants = jax.vmap(recipe.prepare, axis_size=size)(*inputs)
    assess = jax.jit(jax.vmap(recipe.assess))
    if not longest and lanes.suits(recipe.assess_trace):  # a replay has lost custom derivatives
        assess = jax.jit(functools.partial(lanes.once, recipe.assess_trace, platform))

    def skip(*arguments: Array) -> Arrays:
        record = jax.eval_shape(assess, *arguments)[1:]
        return [arguments[-1], *(jnp.zeros(x.shape, x.dtype) for x in record)]

    def leg(carry: Arrays, leg: Legs) -> tuple[Arrays, Arrays]:
        steps = jnp.where(carry[-1].all(), 0, leg.steps)
        carry = _repeat(recipe, platform, longest, constants, carry, steps)
        frozen, *record = lax.cond(leg.measured, assess, skip, *constants, *carry)
        return [*carry[:-1], frozen], record

    carry, record = lax.scan(jax.checkpoint(leg) if longest else leg, list(carry), legs)
    return carry, [x.T for x in record], jax.vmap(recipe.policies)(*constants, *carry)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0, 1, 2))
def _repeat(
    recipe: Recipe, platform: str, longest: int, constants: Arrays, carry: Arrays, steps: Array
) -> Arrays:
    def stepped(carry: Arrays, steps: Array) -> Arrays:
        if lanes.suits(recipe.step_trace):
            return lanes.repeat(recipe.step_trace, platform, constants, carry, steps)
        return lax.fori_loop(0, steps, lambda _, xs: jax.vmap(recipe.step)(*constants, *xs), carry)

    def until_tidy(loop: tuple[Arrays, Array]) -> tuple[Arrays, Array]:
        (*_, iterations, frozen), left = loop
        behind = jnp.where(frozen, 0, iterations % TIDY_EVERY).max()
        steps = jnp.minimum(left, TIDY_EVERY - behind)
        return jax.vmap(recipe.tidy)(*constants, *stepped(loop[0], steps)), left - steps

    if not recipe.tidies:
        return stepped(carry, steps)
    return lax.while_loop(lambda loop: loop[1] > 0, until_tidy, (carry, steps))[0]


@_repeat.defjvp
def _repeat_jvp(
    recipe: Recipe, platform: str, longest: int, primals: tuple, tangents: tuple
) -> tuple[Any, Any]:
    """A loop of unknown length cannot be reversed, so derivatives take a fixed one and skip."""

    def bounded(constants: Arrays, carry: Arrays) -> Arrays:
        def step(carry: Arrays) -> Arrays:
            carry = jax.vmap(recipe.step)(*constants, *carry)
            return jax.vmap(recipe.tidy)(*constants, *carry) if recipe.tidies else carry

        return lax.fori_loop(
            0, longest, lambda i, xs: lax.cond(i < primals[2], step, list, xs), carry
        )

    return jax.jvp(bounded, primals[:2], tangents[:2])


@dataclasses.dataclass(frozen=True)
class Xla:
    """Launches programs that are compiled for one device and one number of lanes."""

    device: Any
    name: ClassVar[str] = "xla"
    fixed_lanes: ClassVar[bool] = True

    def lanes(self, shape: Shape, runs: int, workers: int) -> int:
        return tile_lanes(shape, runs, self.device, workers)

    def put(self, arrays: Any) -> Any:
        return jax.device_put(arrays, self.device)

    def start(self, recipe: Start, arguments: Arrays) -> Arrays:
        return launch(self.device, start, (recipe,), arguments)

    def advance(
        self, recipe: Recipe, inputs: Arrays, carry: Arrays, legs: Legs
    ) -> tuple[Arrays, Arrays, Arrays]:
        return launch(self.device, advance, (recipe, self.device.platform, 0), inputs, carry, legs)


@dataclasses.dataclass(frozen=True)
class XlaInLoops(Xla):
    """For a few runs of a large game on a CPU: one at a time, with loops for the passes."""

    fixed_lanes: ClassVar[bool] = False

    def lanes(self, shape: Shape, runs: int, workers: int) -> int:
        return 1

    def advance(
        self, recipe: Recipe, inputs: Arrays, carry: Arrays, legs: Legs
    ) -> tuple[Arrays, Arrays, Arrays]:
        looped = recipe_for(recipe.setup, recipe.state, recipe.shortcut, True)
        return super().advance(looped, inputs, carry, legs)


def launch(device: Any, function: Callable[..., Any], static: tuple, *arguments: Any) -> Any:
    """`function(*static, *arguments)` on the device."""
    return compiled(device, function, static, Form.of(arguments))(*arguments)


@built_once
def compiled(device: Any, function: Callable[..., Any], static: tuple, arguments: Form) -> Any:
    place = jax.sharding.make_single_device_sharding(device)
    abstract = arguments.structure.unflatten(x.update(sharding=place) for x in arguments.leaves)
    lowered = jax.jit(function, static_argnums=range(len(static))).lower(*static, *abstract)
    return lowered.compile(_OPTIONS.get(device.platform))
