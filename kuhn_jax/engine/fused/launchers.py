"""The fused engine: a recipe's kernels, on a CPU or a GPU."""

import contextlib
import dataclasses
import functools
import math
from typing import Any, ClassVar

import jax
import numpy as np

from kuhn_jax.core.checks import float_dtype
from kuhn_jax.core.shape import Shape
from kuhn_jax.engine import xla
from kuhn_jax.engine.fused import UnsupportedError, cpu, ptx
from kuhn_jax.engine.fused.kernel import Program, control
from kuhn_jax.engine.memo import built_once
from kuhn_jax.engine.recipe import Recipe, Start
from kuhn_jax.engine.schedule import Legs
from kuhn_jax.engine.tracing import Trace
from kuhn_jax.engine.xla import Arrays

# Nanoseconds for one instruction: to compile it, for the interpreter to find it, and on a register.
_COMPILE, _DISPATCH, _REGISTER = 100_000, 3.5, 0.5
_WIDEST = 256  # bytes in an interpreted vector, over which its dispatch is spread
_TILE_WORK = 2**18  # of `Shape.work`: enough to dwarf the host's part in a launch


@built_once
def program_for(recipe: Recipe) -> Program:
    """The last leg of a run always measures, so the policies come with each measurement."""
    assess = Trace.of(functools.partial(recipe.assess, with_policies=True), recipe.arguments)
    due, tidy = (
        Trace.of(f, recipe.arguments) if recipe.tidies else None for f in (recipe.due, recipe.tidy)
    )
    return Program(recipe.prepare_trace, recipe.step_trace, assess, recipe.records, due, tidy)


def launcher(recipe: Recipe, device: Any, runs: int, checkpoints: np.ndarray, calls: int) -> Any:
    """The engine for so many runs, or why there is none. What runs seldom is interpreted."""
    if device.platform != "cpu":
        return _on_gpu(recipe, device)
    size, register = float_dtype().itemsize, cpu.host().vector_bytes
    wide = min(max(1 << (runs * size - 1).bit_length(), 16), _WIDEST)
    narrow = min(wide, register)

    def pays(repeats: int, width: int) -> bool:
        interpreted = math.ceil(runs * size / width) * (_DISPATCH + _REGISTER * width / narrow)
        return calls * repeats * interpreted >= _COMPILE

    if not pays(int(checkpoints[-1]), wide):
        return _on_cpu(recipe, device, wide // size, ())
    compiled = ("step", "assess") if pays(len(checkpoints), narrow) else ("step",)
    return _on_cpu(recipe, device, narrow // size, compiled)


@built_once
def _on_cpu(recipe: Recipe, device: Any, width: int, compiled: tuple[str, ...]) -> Any:
    try:
        return FusedOnCpu(device, width, cpu.Executable(program_for(recipe), width, compiled))
    except UnsupportedError as error:
        return str(error)


@built_once
def _on_gpu(recipe: Recipe, device: Any) -> Any:
    try:
        ptx.assembly(program_for(recipe))
    except UnsupportedError as error:
        return str(error)
    return FusedOnGpu(device)


@built_once
def _starter(start: Start, width: int) -> cpu.Executable | None:
    with contextlib.suppress(UnsupportedError):
        return cpu.Executable(Program(start.trace), width, ())
    return None


@dataclasses.dataclass(frozen=True)
class FusedOnCpu:
    """Results depend on neither the `width` nor which sections of the `loop` are compiled."""

    device: Any
    width: int
    loop: cpu.Executable
    name: ClassVar[str] = "fused"
    fixed_lanes: ClassVar[bool] = False

    def lanes(self, shape: Shape, runs: int, workers: int) -> int:
        share = min(-(-runs // workers), max(_TILE_WORK // max(shape.work, 1), 1))
        return -(-share // self.width) * self.width

    def put(self, arrays: Any) -> Any:
        return jax.tree.map(np.ascontiguousarray, arrays)

    def start(self, recipe: Start, arguments: Arrays) -> Arrays:
        """`init` runs once, so one that the kernel cannot take is no reason to give up the loop."""
        if (starter := _starter(recipe, self.width)) is None:
            return self._start_by_xla(recipe, arguments)
        return starter(control(len(arguments[-1])), arguments)

    def _start_by_xla(self, recipe: Start, arguments: Arrays) -> Arrays:
        """In groups of one size, so that a run's bits do not depend on the size of its tile."""
        runs, engine = len(arguments[-1]), xla.Xla(self.device)
        groups = np.resize(np.arange(runs), (-(-runs // self.width), self.width))
        states = [engine.start(recipe, [x[group] for x in arguments]) for group in groups]
        return [np.concatenate(parts)[:runs] for parts in zip(*states)]

    def advance(
        self, recipe: Recipe, inputs: Arrays, carry: Arrays, legs: Legs
    ) -> tuple[Arrays, Arrays, Arrays]:
        return _parts(recipe, carry, self.loop(control(len(carry[-1]), legs), inputs + carry))


@dataclasses.dataclass(frozen=True)
class FusedOnGpu(xla.Xla):
    """XLA still starts the runs, owns the buffers, and launches the kernel."""

    name: ClassVar[str] = "fused"

    def advance(
        self, recipe: Recipe, inputs: Arrays, carry: Arrays, legs: Legs
    ) -> tuple[Arrays, Arrays, Arrays]:
        arguments = control(len(carry[-1]), legs), inputs + carry
        return _parts(
            recipe, carry, xla.launch(self.device, ptx.call, (program_for(recipe),), *arguments)
        )


def _parts(recipe: Recipe, carry: Arrays, results: Arrays) -> tuple[Arrays, Arrays, Arrays]:
    records = recipe.records
    return results[: len(carry)], results[-records:], results[len(carry) : -records]
