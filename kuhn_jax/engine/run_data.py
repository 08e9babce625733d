"""What a run is given, what it hands from step to step, and what is measured of it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import numpy as np

from kuhn_jax.core.game import Game
from kuhn_jax.engine.hyperparameters import Hyperparameters
from kuhn_jax.engine.metrics import Metrics

ITERATIONS = jax.ShapeDtypeStruct((), np.int32)
FROZEN = jax.ShapeDtypeStruct((), bool)
COUNTERS = (ITERATIONS, FROZEN)
"""The shapes of the two arrays that follow the state in a `Carry`."""


class Setup(NamedTuple):
    """What a run is given.

    Attributes:
        target: the exploitability to freeze at; or a pytree that gives it for a game and a policy.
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
