"""What the host asks of an engine, when it drives concrete runs."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from kuhn_jax.core.shape import Shape
from kuhn_jax.engine.run_data import COUNTERS, Carry
from kuhn_jax.engine.schedule import Legs
from kuhn_jax.engine.traced_solver import Start

if TYPE_CHECKING:
    from kuhn_jax.engine.runs import Runs

Arrays = list[Any]
"""Each has one leading axis of runs."""


class Advanced(NamedTuple):
    """Where runs stand after some legs. The finals are their policies; records are `[run, leg]`."""

    carry: Arrays
    finals: Arrays
    records: Arrays


class Running(Protocol):
    """Runs that an engine has begun, and that it launches together."""

    @property
    def carry(self) -> Carry: ...

    @property
    def records(self) -> Arrays:
        """What the last launch measured, `[run, leg]`."""

    def advanced(self, legs: Legs) -> "Running":
        """The runs after one more launch."""

    def policies(self) -> Arrays:
        """What the loop's `finish` gives, after the last launch."""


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

    def start(self, start: Start, arguments: Arrays) -> Arrays:
        """The arrays of the runs' first state."""

    def begin(self, runs: "Runs", carry: Carry | None) -> Running:
        """The runs, ready to go on from the carry, or else from their start."""


@dataclasses.dataclass(frozen=True)
class Relaunched:
    """Runs whose every launch reads one carry and writes a new one. A failure loses nothing."""

    launch: Callable[[Arrays, Legs], Advanced]
    last: Advanced

    @classmethod
    def at(cls, carry: Carry, launch: Callable[[Arrays, Legs], Advanced]) -> "Relaunched":
        return cls(launch, Advanced(carry.arrays, finals=[], records=[]))

    @property
    def carry(self) -> Carry:
        return Carry.of(self.last.carry)

    @property
    def records(self) -> Arrays:
        return self.last.records

    def advanced(self, legs: Legs) -> "Relaunched":
        return Relaunched(self.launch, self.launch(self.last.carry, legs))

    def policies(self) -> Arrays:
        return self.last.finals


def before_any_step(state: Arrays, runs: int) -> Carry:
    iterations, frozen = (np.zeros(runs, counter.dtype) for counter in COUNTERS)
    return Carry(state, iterations, frozen)
