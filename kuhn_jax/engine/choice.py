"""Which engine runs a recipe: the one that was asked for, or the one that should finish first."""

import functools
import math
from typing import Any, Protocol

import numpy as np

from kuhn_jax.core import checks, table_passes
from kuhn_jax.core.shape import Shape
from kuhn_jax.engine.fused.movement import MOVES
from kuhn_jax.engine.recipe import Recipe, Start
from kuhn_jax.engine.schedule import Legs
from kuhn_jax.engine.xla import Arrays, Xla, XlaInLoops

ENGINES = ("auto", "fused", "xla")

# A kernel iterates faster than XLA's program at any size, but takes about 80 µs an operation to
# build. A small step is built sooner than XLA compiles; a large one must earn its time back.
_SMALL_STEP, _LARGE_STEP = 60_000, 250_000
_MUCH_WORK = 2_000_000  # runs × iterations
_FEW_RUNS = 8  # more of them fill XLA's vectors


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def device(self) -> Any: ...

    @property
    def fixed_lanes(self) -> bool:
        """Whether another number of lanes would need another program, so tiles are padded."""

    def lanes(self, shape: Shape, runs: int, workers: int) -> int:
        """How many of the runs to put in one tile."""

    def put(self, arrays: Any) -> Any:
        """A pytree of the host's arrays, where launches read them with no copy."""

    def start(self, recipe: Start, arguments: Arrays) -> Arrays: ...

    def advance(
        self, recipe: Recipe, inputs: Arrays, carry: Arrays, legs: Legs
    ) -> tuple[Arrays, Arrays, Arrays]:
        """The carry, the record as `[lane, leg]` arrays, and the policies."""


def choose_engine(
    wanted: str, recipe: Recipe, device: Any, runs: int, checkpoints: np.ndarray, calls: int = 1
) -> Engine:
    """The engine for so many runs, where so many `calls` like this one are to be expected.

    On a GPU "auto" keeps to XLA, since the kernel's launch is untried on a card.
    """
    if wanted == "auto":
        limit = _LARGE_STEP if runs * int(checkpoints[-1]) >= _MUCH_WORK else _SMALL_STEP
        if device.platform != "cpu" or _operations(recipe) > limit:
            return _xla(recipe, device, runs)
    if wanted == "xla":
        return _xla(recipe, device, runs)
    from kuhn_jax.engine.fused import launchers  # LLVM is loaded only when it is used

    if not isinstance(found := launchers.launcher(recipe, device, runs, checkpoints, calls), str):
        return found
    if wanted == "fused":
        message = f'the fused engine cannot run this solver on this game: {found}; use "xla"'
        raise checks.ArgumentError(message, "engine")
    return _xla(recipe, device, runs)


def _xla(recipe: Recipe, device: Any, runs: int) -> Xla:
    shape = recipe.setup.build(recipe.setup.arrays).game.shape
    in_loops = device.platform == "cpu" and runs <= _FEW_RUNS and table_passes.suits(shape)
    return XlaInLoops(device) if in_loops else Xla(device)


@functools.lru_cache(maxsize=256)
def _operations(recipe: Recipe) -> int:
    """About how many scalar operations a step has."""
    arithmetic = (
        e for e in recipe.step_trace.equations if e.primitive.name not in (*MOVES, "gather")
    )
    return sum(math.prod(value.shape) for equation in arithmetic for value in equation.outputs)
